//! Reads and writes the live kernel.

pub mod apply;
pub mod child;
pub mod dcb;
pub mod ethtool;
pub mod netlink;

mod collect;
mod link;
mod rdma;
mod sysroot;
mod topology;

pub use collect::{Extras, LiveHost};
pub use sysroot::Sysroot;
pub use topology::DiscoveryError;
