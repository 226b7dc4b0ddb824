//! The frames that matter to RoCE, each parsed and built in a file of its own.

mod cee;
mod ieee;
mod ip;
mod layers;
pub mod lldp;
mod pause;
mod roce;
mod transport;

use rocectl_model::capture::Mac;

pub use layers::{Content, Decoded, LinkType, Vantage, decode};
pub use pause::Pause;
pub use roce::{RocePacket, Vlan};
pub use transport::{Reply, Transport, opcode};

/// Without its checksum.
const SHORTEST_FRAME: usize = 60;

fn ethernet_header(destination: Mac, source: Mac, ether_type: u16) -> Vec<u8> {
    [&destination.0[..], &source.0, &ether_type.to_be_bytes()].concat()
}

fn padded(mut frame: Vec<u8>) -> Vec<u8> {
    frame.resize(frame.len().max(SHORTEST_FRAME), 0);
    frame
}

fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    array_at(bytes, offset).map(u16::from_be_bytes)
}

fn u24_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array_at(bytes, offset).map(|[high, middle, low]| u32::from_be_bytes([0, high, middle, low]))
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array_at(bytes, offset).map(u32::from_be_bytes)
}
