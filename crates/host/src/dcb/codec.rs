//! The messages and structures of `linux/dcbnl.h`.

use crate::netlink::message::{Attributes, array_at, text_attribute, u16_at, u32_at};

pub const RTM_GETDCB: u16 = 78;
pub const IEEE_GET: u8 = 21;
pub const GET_DCBX: u8 = 22;

const ATTR_IFNAME: u16 = 1;
pub const ATTR_IEEE: u16 = 13;
pub const ATTR_DCBX: u16 = 14;

pub const IEEE_ETS: u16 = 1;
pub const IEEE_PFC: u16 = 2;
pub const IEEE_APP_TABLE: u16 = 3;
const IEEE_PEER_ETS: u16 = 4;
const IEEE_PEER_PFC: u16 = 5;
pub const IEEE_MAXRATE: u16 = 7;
pub const IEEE_BUFFER: u16 = 10;
pub const APP_ENTRY: u16 = 1;

pub const DCBX_HOST: u8 = 0x01;
pub const DCBX_LLD_MANAGED: u8 = 0x02;
pub const DCBX_CEE: u8 = 0x04;
pub const DCBX_IEEE: u8 = 0x08;
pub const DCBX_STATIC: u8 = 0x10;

/// A request's payload: the command, the device's name, then `attributes`.
pub fn request(command: u8, netdev: &str, attributes: &[u8]) -> Vec<u8> {
    [&[0, command, 0, 0][..], &text_attribute(ATTR_IFNAME, netdev), attributes].concat()
}

pub fn attributes(reply: &[u8]) -> Attributes<'_> {
    Attributes::after(4, reply)
}

/// A port's IEEE state. The kernel leaves out what the driver lacks or failed to read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ieee {
    pub ets: Option<Ets>,
    pub pfc: Option<Pfc>,
    /// In kbit/s by traffic class; 0 is unlimited.
    pub maxrate: Option<[u64; 8]>,
    pub buffer: Option<Buffer>,
    pub apps: Vec<App>,
    pub peer_ets: Option<Ets>,
    pub peer_pfc: Option<Pfc>,
}

impl Ieee {
    pub fn parse(reply: &[u8]) -> Option<Self> {
        let ieee = Attributes(attributes(reply).bytes(ATTR_IEEE)?);
        Some(Self {
            ets: ieee.bytes(IEEE_ETS).and_then(Ets::parse),
            pfc: ieee.bytes(IEEE_PFC).and_then(Pfc::parse),
            maxrate: ieee.bytes(IEEE_MAXRATE).and_then(|bytes| eight(bytes, 0, u64::from_ne_bytes)),
            buffer: ieee.bytes(IEEE_BUFFER).and_then(Buffer::parse),
            apps: ieee.nest(IEEE_APP_TABLE).all(APP_ENTRY).filter_map(App::parse).collect(),
            peer_ets: ieee.bytes(IEEE_PEER_ETS).and_then(Ets::parse),
            peer_pfc: ieee.bytes(IEEE_PEER_PFC).and_then(Pfc::parse),
        })
    }
}

/// `struct ieee_ets`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ets {
    pub willing: bool,
    pub ets_cap: u8,
    pub cbs: u8,
    pub tx_bw: [u8; 8],
    pub rx_bw: [u8; 8],
    /// Strict 0, credit-based 1, ETS 2, vendor 255.
    pub tsa: [u8; 8],
    pub prio_tc: [u8; 8],
    pub reco_bw: [u8; 8],
    pub reco_tsa: [u8; 8],
    pub reco_prio_tc: [u8; 8],
}

impl Ets {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let [willing, ets_cap, cbs] = array_at(bytes, 0)?;
        Some(Self {
            willing: willing != 0,
            ets_cap,
            cbs,
            tx_bw: array_at(bytes, 3)?,
            rx_bw: array_at(bytes, 11)?,
            tsa: array_at(bytes, 19)?,
            prio_tc: array_at(bytes, 27)?,
            reco_bw: array_at(bytes, 35)?,
            reco_tsa: array_at(bytes, 43)?,
            reco_prio_tc: array_at(bytes, 51)?,
        })
    }
}

/// `struct ieee_pfc`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pfc {
    pub cap: u8,
    /// Bit n is priority n.
    pub enabled: u8,
    pub mbc: u8,
    pub delay: u16,
    /// Frames sent.
    pub requests: [u64; 8],
    /// Frames received.
    pub indications: [u64; 8],
}

impl Pfc {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let [cap, enabled, mbc] = array_at(bytes, 0)?;
        Some(Self {
            cap,
            enabled,
            mbc,
            delay: u16_at(bytes, 4)?,
            requests: eight(bytes, 8, u64::from_ne_bytes)?,
            indications: eight(bytes, 72, u64::from_ne_bytes)?,
        })
    }
}

/// `struct dcbnl_buffer`, in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Buffer {
    pub prio_buffer: [u8; 8],
    pub sizes: [u32; 8],
    pub total: u32,
}

impl Buffer {
    fn parse(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            prio_buffer: array_at(bytes, 0)?,
            sizes: eight(bytes, 8, u32::from_ne_bytes)?,
            total: u32_at(bytes, 40)?,
        })
    }
}

/// `struct dcb_app`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct App {
    pub selector: u8,
    pub protocol: u16,
    pub priority: u8,
}

impl App {
    pub const ETHERTYPE: u8 = 1;
    pub const TCP_PORT: u8 = 2;
    pub const UDP_PORT: u8 = 3;
    pub const ANY_PORT: u8 = 4;
    pub const DSCP: u8 = 5;

    fn parse(bytes: &[u8]) -> Option<Self> {
        let [selector, priority] = array_at(bytes, 0)?;
        Some(Self { selector, priority, protocol: u16_at(bytes, 2)? })
    }
}

fn eight<T, const N: usize>(bytes: &[u8], offset: usize, number: fn([u8; N]) -> T) -> Option<[T; 8]> {
    let words: &[[u8; N]; 8] = bytes.get(offset..)?.as_chunks().0.first_chunk()?;
    Some(words.map(number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::netlink::message::attribute;

    fn reply(objects: &[Vec<u8>]) -> Vec<u8> {
        request(IEEE_GET, "eth0", &attribute(ATTR_IEEE, &objects.concat()))
    }

    #[test]
    fn reads_fields_at_the_kernels_offsets() {
        let mut pfc = [0; 136];
        pfc[1] = 0b1000;
        pfc[4..6].copy_from_slice(&7u16.to_ne_bytes());
        pfc[96..104].copy_from_slice(&99u64.to_ne_bytes());
        let app = attribute(APP_ENTRY, &[&[5, 3][..], &26u16.to_ne_bytes()].concat());
        let ieee =
            Ieee::parse(&reply(&[attribute(IEEE_PFC, &pfc), attribute(IEEE_APP_TABLE, &app)])).unwrap();
        assert_eq!(ieee.pfc.map(|pfc| (pfc.enabled, pfc.delay, pfc.indications[3])), Some((0b1000, 7, 99)));
        assert_eq!(ieee.apps, [App { selector: App::DSCP, protocol: 26, priority: 3 }]);
    }

    #[test]
    fn an_absent_or_short_object_is_unknown_and_not_zero() {
        assert_eq!(Ieee::parse(&reply(&[attribute(IEEE_ETS, &[0; 58])])), Some(Ieee::default()));
    }
}
