//! What sysfs does not say about a netdev: its addresses, its largest MTU and its VLAN settings.

use std::io;
use std::net::IpAddr;

use crate::netlink::Netlink;
use crate::netlink::message::{Attributes, malformed, text_attribute, u32_at};

const LINK_HEADER: usize = 16;
const IFLA_IFNAME: u16 = 3;
const IFLA_LINKINFO: u16 = 18;
const IFLA_MAX_MTU: u16 = 51;
const INFO_KIND: u16 = 1;
const INFO_DATA: u16 = 2;
const VLAN_ID: u16 = 1;
const VLAN_EGRESS_QOS: u16 = 3;
const VLAN_QOS_MAPPING: u16 = 1;

const ADDRESS_HEADER: usize = 8;
const IFA_ADDRESS: u16 = 1;
const IFA_LOCAL: u16 = 2;

pub struct Link {
    pub index: u32,
    pub max_mtu: Option<u32>,
    pub vlan: Option<Vlan>,
}

pub struct Vlan {
    pub id: u16,
    /// Socket priority to PCP. Those that are not listed get 0.
    pub egress_map: Vec<(u32, u32)>,
}

pub struct Address {
    pub link_index: u32,
    pub address: IpAddr,
    pub prefix_length: u8,
}

pub fn link(route: &mut Netlink, netdev: &str) -> io::Result<Link> {
    let request = [vec![0; LINK_HEADER], text_attribute(IFLA_IFNAME, netdev)].concat();
    parse_link(&route.ask(libc::RTM_GETLINK, &request)?).ok_or_else(malformed)
}

/// Those of every netdev.
pub fn addresses(route: &mut Netlink) -> io::Result<Vec<Address>> {
    let replies = route.dump(libc::RTM_GETADDR, &[0; ADDRESS_HEADER])?;
    Ok(replies.iter().filter_map(|reply| parse_address(reply)).collect())
}

fn parse_link(reply: &[u8]) -> Option<Link> {
    let attributes = Attributes::after(LINK_HEADER, reply);
    let info = attributes.nest(IFLA_LINKINFO);
    let is_vlan = info.text(INFO_KIND).is_some_and(|kind| kind == "vlan");
    Some(Link {
        index: u32_at(reply, 4)?,
        max_mtu: attributes.u32(IFLA_MAX_MTU).filter(|&mtu| mtu > 0),
        vlan: is_vlan.then(|| parse_vlan(info.nest(INFO_DATA))).flatten(),
    })
}

fn parse_vlan(data: Attributes<'_>) -> Option<Vlan> {
    let mappings = data.nest(VLAN_EGRESS_QOS).all(VLAN_QOS_MAPPING);
    let egress_map = mappings.filter_map(|pair| u32_at(pair, 0).zip(u32_at(pair, 4))).collect();
    Some(Vlan { id: data.u16(VLAN_ID)?, egress_map })
}

fn parse_address(reply: &[u8]) -> Option<Address> {
    let attributes = Attributes::after(ADDRESS_HEADER, reply);
    // On a point-to-point link, `IFA_ADDRESS` is the peer's.
    let bytes = attributes.bytes(IFA_LOCAL).or_else(|| attributes.bytes(IFA_ADDRESS))?;
    let address = match i32::from(*reply.first()?) {
        libc::AF_INET => IpAddr::from(*bytes.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.first_chunk::<16>()?),
        _ => return None,
    };
    Some(Address { link_index: u32_at(reply, 4)?, address, prefix_length: *reply.get(1)? })
}
