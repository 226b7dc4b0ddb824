//! Splits terminal output into commands and what each printed, on which host and when.

mod block;
pub(crate) mod date;
pub(crate) mod heading;
pub(crate) mod prefix;
pub(crate) mod prompt;
mod session;
mod shell;

pub use block::Block;
pub use prefix::split_host_prefix;
pub use session::Session;
pub use shell::{Invocation, parse_command_line};
