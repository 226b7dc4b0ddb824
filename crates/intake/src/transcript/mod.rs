//! Splits terminal output into commands and what each printed, on which host, under which headings and when.

mod block;
pub mod date;
mod diff;
mod figures;
mod heading;
pub mod prefix;
mod prompt;
mod session;
mod shell;

pub use block::{Block, Start};
pub use figures::is_counter;
pub use heading::{Heading, HeadingKind, announced_host};
pub use prefix::split_host_prefix;
pub use prompt::{IsTool, Mode};
pub use session::Session;
pub use shell::{Invocation, ScriptCommand, TooLong, parse_command_line, parse_script};
