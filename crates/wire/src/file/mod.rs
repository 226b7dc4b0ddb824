//! pcap and pcapng files.

mod read;
mod write;

pub use read::{ReadError, is_capture};
pub(crate) use read::{Record, read};
pub use write::PcapWriter;
