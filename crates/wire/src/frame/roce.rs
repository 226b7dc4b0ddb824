//! A RoCE packet from its Ethernet header to its transport headers.

use std::net::{IpAddr, Ipv6Addr};

use etherparse::{IpNumber, Ipv4Header, Ipv6Header, UdpHeader};
use rocectl_model::capture::{Address, Mac};
use rocectl_model::{Priority, Tos};

use super::{Transport, ethernet_header};

pub(super) const UDP_PORT: u16 = 4791;
pub(super) const V1_ETHER_TYPE: u16 = 0x8915;
/// RoCE v1's global route header, which is laid out like an IPv6 header.
pub(super) const GRH: usize = Ipv6Header::LEN;
const GRH_NEXT_HEADER: IpNumber = IpNumber(0x1b);
const ICRC: usize = 4;
const HOP_LIMIT: u8 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Vlan {
    pub id: u16,
    pub pcp: Priority,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RocePacket {
    /// IP addresses for RoCE v2, MAC addresses for v1.
    pub source: Address,
    pub destination: Address,
    pub vlan: Option<Vlan>,
    /// `None` for RoCE v1.
    pub tos: Option<Tos>,
    /// IPv4's identification, or 0. A sender that counts it up lets a reader tell a packet that was sent
    /// twice from one that was captured twice.
    pub identification: u16,
    pub source_port: u16,
    pub transport: Transport,
    /// The whole Ethernet frame, without its checksum.
    pub frame_bytes: u32,
}

impl RocePacket {
    /// An untagged RoCE v2 packet with no payload.
    pub fn new(source: IpAddr, destination: IpAddr, tos: Tos, transport: Transport) -> Self {
        Self {
            source: Address::Ip(source),
            destination: Address::Ip(destination),
            vlan: None,
            tos: Some(tos),
            identification: 0,
            source_port: 0xc000,
            transport,
            frame_bytes: 0,
        }
    }

    /// The frame, with zeros for its payload and ICRC. It is `frame_bytes` long, or as long as its headers
    /// need. Its MAC addresses are made from its IP addresses.
    pub fn frame(&self) -> Vec<u8> {
        let transport = self.transport.emit();
        let (ether_type, network_bytes) = match (self.source, self.destination) {
            (Address::Ip(IpAddr::V4(_)), Address::Ip(IpAddr::V4(_))) => {
                (0x0800, Ipv4Header::MIN_LEN + UdpHeader::LEN)
            }
            (Address::Ip(_), Address::Ip(_)) => (0x86dd, Ipv6Header::LEN + UdpHeader::LEN),
            _ => (V1_ETHER_TYPE, GRH),
        };
        let outer_type = if self.vlan.is_some() { 0x8100 } else { ether_type };
        let mut frame = ethernet_header(mac_of(self.destination), mac_of(self.source), outer_type);
        if let Some(Vlan { id, pcp }) = self.vlan {
            frame.extend(
                [u16::from(pcp.get()) << 13 | id & 0xfff, ether_type].into_iter().flat_map(u16::to_be_bytes),
            );
        }
        let before_transport = frame.len() + network_bytes;
        let length =
            (self.frame_bytes as usize).clamp(before_transport + transport.len() + ICRC, u16::MAX.into());
        self.emit_network(&mut frame, (length - before_transport) as u16);
        frame.extend(transport);
        frame.resize(length, 0);
        frame
    }

    fn emit_network(&self, frame: &mut Vec<u8>, transport_bytes: u16) {
        let tos = self.tos.unwrap_or(Tos(0));
        let length = transport_bytes + UdpHeader::LEN_U16;
        let ipv6 = |source: Address, destination: Address, next_header, payload_length| Ipv6Header {
            traffic_class: tos.0,
            payload_length,
            next_header,
            hop_limit: HOP_LIMIT,
            source: gid_of(source).octets(),
            destination: gid_of(destination).octets(),
            ..Ipv6Header::default()
        };
        match (self.source, self.destination) {
            (Address::Ip(IpAddr::V4(source)), Address::Ip(IpAddr::V4(destination))) => {
                let mut header = Ipv4Header {
                    dscp: tos.dscp().get().try_into().unwrap_or_default(),
                    ecn: tos.ecn_bits().try_into().unwrap_or_default(),
                    total_len: length + Ipv4Header::MIN_LEN_U16,
                    identification: self.identification,
                    dont_fragment: true,
                    time_to_live: HOP_LIMIT,
                    protocol: IpNumber::UDP,
                    source: source.octets(),
                    destination: destination.octets(),
                    ..Ipv4Header::default()
                };
                header.header_checksum = header.calc_header_checksum();
                frame.extend(header.to_bytes());
            }
            (source @ Address::Ip(_), destination @ Address::Ip(_)) => {
                frame.extend(ipv6(source, destination, IpNumber::UDP, length).to_bytes());
            }
            (source, destination) => {
                return frame.extend(ipv6(source, destination, GRH_NEXT_HEADER, transport_bytes).to_bytes());
            }
        }
        frame.extend(
            UdpHeader { source_port: self.source_port, destination_port: UDP_PORT, length, checksum: 0 }
                .to_bytes(),
        );
    }
}

fn gid_of(address: Address) -> Ipv6Addr {
    match address {
        Address::Ip(IpAddr::V4(address)) => address.to_ipv6_mapped(),
        Address::Ip(IpAddr::V6(address)) => address,
        Address::Mac(Mac([a, b, c, d, e, f])) => {
            [0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f].into()
        }
    }
}

fn mac_of(address: Address) -> Mac {
    let [.., a, b, c, d] = gid_of(address).octets();
    if let Address::Mac(mac) = address { mac } else { Mac([0x02, 0, a, b, c, d]) }
}
