//! What IPv4 and IPv6 headers have in common. The payload may have been cut short by the capture.

use std::net::IpAddr;

use etherparse::{IpNumber, Ipv4HeaderSlice, Ipv6Header, Ipv6HeaderSlice};
use rocectl_model::Tos;

pub(super) struct Ip<'a> {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub tos: Tos,
    pub hop_limit: u8,
    /// 0 in IPv6.
    pub identification: u16,
    /// The whole packet's length.
    pub bytes: u32,
    pub protocol: IpNumber,
    pub payload: &'a [u8],
}

impl<'a> Ip<'a> {
    /// `None` also for a later fragment, which has no headers of its own.
    #[inline]
    pub fn parse_v4(bytes: &'a [u8]) -> Option<Self> {
        let header = Ipv4HeaderSlice::from_slice(bytes).ok()?;
        (header.fragments_offset().value() == 0).then(|| Self {
            source: header.source().into(),
            destination: header.destination().into(),
            tos: Tos(header.dcp().value() << 2 | header.ecn().value()),
            hop_limit: header.ttl(),
            identification: header.identification(),
            bytes: header.total_len().into(),
            protocol: header.protocol(),
            payload: &bytes[header.slice().len()..],
        })
    }

    /// RoCE has no extension headers, so they are not followed.
    #[inline]
    pub fn parse_v6(bytes: &'a [u8]) -> Option<Self> {
        let header = Ipv6HeaderSlice::from_slice(bytes).ok()?;
        Some(Self {
            source: header.source().into(),
            destination: header.destination().into(),
            tos: Tos(header.traffic_class()),
            hop_limit: header.hop_limit(),
            identification: 0,
            bytes: Ipv6Header::LEN as u32 + u32::from(header.payload_length()),
            protocol: header.next_header(),
            payload: &bytes[Ipv6Header::LEN..],
        })
    }
}
