//! Data Center Bridging over netlink. Reading needs no privilege.

pub mod codec;
pub mod write;

use std::io;

use crate::netlink::Netlink;
use crate::netlink::message::malformed;
use codec::Ieee;

pub fn ieee(route: &mut Netlink, netdev: &str) -> io::Result<Ieee> {
    let reply = route.ask(codec::RTM_GETDCB, &codec::request(codec::IEEE_GET, netdev, &[]))?;
    Ieee::parse(&reply).ok_or_else(malformed)
}

/// The `codec::DCBX_*` bits.
pub fn dcbx_mode(route: &mut Netlink, netdev: &str) -> io::Result<u8> {
    let reply = route.ask(codec::RTM_GETDCB, &codec::request(codec::GET_DCBX, netdev, &[]))?;
    codec::attributes(&reply).u8(codec::ATTR_DCBX).ok_or_else(malformed)
}
