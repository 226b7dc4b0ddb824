//! Peels link headers, mirrors and tunnels off a captured packet.

use std::net::IpAddr;

use etherparse::{EtherType, IpNumber, UdpHeader};
use rocectl_model::capture::{Address, Mac};
use rocectl_model::{Priority, Tos};

use super::ip::Ip;
use super::{Pause, RocePacket, Transport, Vlan, array_at, lldp, pause, roce, u16_at, u24_at, u32_at};

const ETHERNET: usize = 14;
const VLAN_TAG: usize = 4;
const VLAN_TYPES: [u16; 3] = [0x8100, 0x88a8, 0x9100];
const IPV4: u16 = EtherType::IPV4.0;
const IPV6: u16 = EtherType::IPV6.0;
const VXLAN: usize = 8;
/// The standard port, and Linux's older default.
const VXLAN_PORTS: [u16; 2] = [4789, 8472];
const MOST_TUNNELS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkType {
    Ethernet,
    /// What `tcpdump -i any` writes.
    Cooked,
    Cooked2,
    RawIp,
}

impl LinkType {
    /// From the number in a capture file, whose upper bits say other things.
    pub fn from_number(number: u32) -> Option<Self> {
        match number & 0xffff {
            1 => Some(Self::Ethernet),
            113 => Some(Self::Cooked),
            276 => Some(Self::Cooked2),
            12 | 101 | 228 | 229 => Some(Self::RawIp),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded<'a> {
    pub content: Content<'a>,
    pub vantage: Vantage,
    /// The VXLAN network, and the ToS byte of the packet that carried this one.
    pub tunnel: Option<(u32, Tos)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content<'a> {
    Roce(RocePacket),
    Pause(Pause),
    /// Its TLVs, for [`lldp::parse`].
    Lldp(&'a [u8]),
    /// Ours by its port or EtherType, but cut too short or malformed.
    Unreadable,
    Other,
}

/// Whatever may differ between two sightings of one packet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Vantage {
    /// A cooked capture's interface index, or a mirror's sender and session.
    pub interface: u64,
    pub outgoing: bool,
    pub sender: Mac,
    pub vlan: Option<Vlan>,
    pub hop_limit: u8,
}

impl Vantage {
    /// All of it in two words, which are much quicker to hash than its fields.
    pub fn packed(self) -> (u64, u128) {
        let ([a, b, c, d, e, f], outgoing) = (self.sender.0, self.outgoing.into());
        let tag = self.vlan.map_or(0, |vlan| 1 << 16 | u32::from(vlan.pcp.get()) << 12 | u32::from(vlan.id));
        let link = u64::from_le_bytes([a, b, c, d, e, f, self.hop_limit, outgoing]);
        (self.interface, u128::from(tag) << 64 | u128::from(link))
    }
}

/// What is still to be peeled.
struct Layer<'a> {
    ether_type: u16,
    destination: Mac,
    payload: &'a [u8],
}

enum Step<'a> {
    Done(Content<'a>),
    /// An Ethernet frame inside.
    Inner(&'a [u8]),
}

#[inline]
pub fn decode(link: LinkType, bytes: &[u8]) -> Decoded<'_> {
    let mut decoded = Decoded { content: Content::Other, vantage: Vantage::default(), tunnel: None };
    let mut layer = link_header(link, bytes, &mut decoded.vantage);
    for _ in 0..=MOST_TUNNELS {
        match layer.and_then(|layer| peel(&layer, &mut decoded)) {
            Some(Step::Inner(frame)) => layer = link_header(LinkType::Ethernet, frame, &mut decoded.vantage),
            Some(Step::Done(content)) => return Decoded { content, ..decoded },
            None => break,
        }
    }
    decoded
}

fn link_header<'a>(link: LinkType, bytes: &'a [u8], vantage: &mut Vantage) -> Option<Layer<'a>> {
    const OUTGOING: u8 = 4;
    let mut destination = Mac::default();
    let (ether_type, sender, length) = match link {
        LinkType::Ethernet => {
            destination = Mac(array_at(bytes, 0)?);
            (u16_at(bytes, 12)?, array_at(bytes, 6)?, ETHERNET)
        }
        LinkType::Cooked => {
            vantage.outgoing = *bytes.get(1)? == OUTGOING;
            (u16_at(bytes, 14)?, array_at(bytes, 6)?, 16)
        }
        LinkType::Cooked2 => {
            vantage.interface = u32_at(bytes, 4)?.into();
            vantage.outgoing = *bytes.get(10)? == OUTGOING;
            (u16_at(bytes, 0)?, array_at(bytes, 12)?, 20)
        }
        LinkType::RawIp => (if bytes.first()? >> 4 == 6 { IPV6 } else { IPV4 }, [0; 6], 0),
    };
    vantage.sender = Mac(sender);
    Some(Layer { ether_type, destination, payload: bytes.get(length..)? })
}

/// Takes the headers one at a time: etherparse's slicer for whole packets doubles the cost of each.
fn peel<'a>(layer: &Layer<'a>, decoded: &mut Decoded<'a>) -> Option<Step<'a>> {
    let (mut ether_type, mut payload) = (layer.ether_type, layer.payload);
    decoded.vantage.vlan = None;
    while VLAN_TYPES.contains(&ether_type) {
        let tag = u16_at(payload, 0)?;
        // Switches act on the outermost tag.
        decoded.vantage.vlan.get_or_insert(Vlan { id: tag & 0xfff, pcp: Priority::new((tag >> 13) as u8)? });
        (ether_type, payload) = (u16_at(payload, 2)?, &payload[VLAN_TAG..]);
    }
    let link_bytes = (ETHERNET + layer.payload.len() - payload.len()) as u32;
    let ip = match ether_type {
        IPV4 => Ip::parse_v4(payload)?,
        IPV6 => Ip::parse_v6(payload)?,
        pause::ETHER_TYPE => return Pause::parse(payload).map(|pause| Step::Done(Content::Pause(pause))),
        lldp::ETHER_TYPE => return Some(Step::Done(Content::Lldp(payload))),
        roce::V1_ETHER_TYPE => {
            let packet = roce_v1(payload, layer.destination, decoded.vantage, link_bytes);
            return Some(Step::Done(packet.map_or(Content::Unreadable, Content::Roce)));
        }
        _ => return None,
    };
    decoded.vantage.hop_limit = ip.hop_limit;
    if ip.protocol == IpNumber::GRE {
        return gre(ip.payload, ip.source, &mut decoded.vantage).map(Step::Inner);
    }
    let port = u16_at(ip.payload, 2).filter(|_| ip.protocol == IpNumber::UDP)?;
    let payload = ip.payload.get(UdpHeader::LEN..).unwrap_or_default();
    if VXLAN_PORTS.contains(&port) {
        decoded.tunnel = Some((u24_at(payload, 4)?, ip.tos));
        return payload.get(VXLAN..).map(Step::Inner);
    }
    if port != roce::UDP_PORT {
        return None;
    }
    let Some(transport) = Transport::parse(payload) else { return Some(Step::Done(Content::Unreadable)) };
    Some(Step::Done(Content::Roce(RocePacket {
        vlan: decoded.vantage.vlan,
        identification: ip.identification,
        source_port: u16_at(ip.payload, 0)?,
        frame_bytes: link_bytes + ip.bytes,
        ..RocePacket::new(ip.source, ip.destination, ip.tos, transport)
    })))
}

fn roce_v1(bytes: &[u8], destination: Mac, vantage: Vantage, link_bytes: u32) -> Option<RocePacket> {
    Some(RocePacket {
        source: Address::Mac(vantage.sender),
        destination: Address::Mac(destination),
        vlan: vantage.vlan,
        tos: None,
        identification: 0,
        source_port: 0,
        transport: Transport::parse(bytes.get(roce::GRH..)?)?,
        frame_bytes: link_bytes + roce::GRH as u32 + u32::from(u16_at(bytes, 4)?),
    })
}

/// The frame that ERSPAN, or plain Ethernet over GRE, carries.
fn gre<'a>(bytes: &'a [u8], mirror: IpAddr, vantage: &mut Vantage) -> Option<&'a [u8]> {
    const CHECKSUM: u16 = 0x8000;
    const KEY: u16 = 0x2000;
    const SEQUENCE: u16 = 0x1000;
    let flags = u16_at(bytes, 0)?;
    let payload = bytes.get(4 + 4 * (flags & (CHECKSUM | KEY | SEQUENCE)).count_ones() as usize..)?;
    let header_bytes = match u16_at(bytes, 2)? {
        0x6558 => 0,
        // Type I has neither a sequence number nor a header of its own.
        0x88be if flags & SEQUENCE == 0 => 0,
        0x88be => 8,
        // Type III's last bit announces a further, platform-specific header.
        0x22eb => 12 + 8 * usize::from(payload.get(11)? & 1),
        _ => return None,
    };
    let session = if header_bytes > 0 { u16_at(payload, 2)? & 0x3ff } else { 0 };
    let mirror = match mirror {
        IpAddr::V4(address) => address.to_bits(),
        IpAddr::V6(address) => address.to_bits() as u32,
    };
    vantage.interface = u64::from(mirror) << 16 | u64::from(session);
    payload.get(header_bytes..)
}
