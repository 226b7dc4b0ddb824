//! Sets DCB objects, one a message, since a message stops at its first refusal and keeps the rest.

use std::io;

use super::codec::{self, App, Buffer, Ets, Pfc};
use crate::netlink::Netlink;
use crate::netlink::message::{NESTED, attribute, malformed};

const RTM_SETDCB: u16 = 79;
const IEEE_SET: u8 = 20;
const SET_DCBX: u8 = 23;
const IEEE_DELETE: u8 = 27;

pub enum Object {
    Ets(Ets),
    Pfc(Pfc),
    /// In kbit/s by traffic class.
    Maxrate([u64; 8]),
    Buffer(Buffer),
    App(App),
}

impl Object {
    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Ets(ets) => {
                let tables =
                    [ets.tx_bw, ets.rx_bw, ets.tsa, ets.prio_tc, ets.reco_bw, ets.reco_tsa, ets.reco_prio_tc];
                let head = [ets.willing.into(), ets.ets_cap, ets.cbs];
                attribute(codec::IEEE_ETS, &[&head, tables.as_flattened()].concat())
            }
            Self::Pfc(pfc) => {
                let mut bytes = [[pfc.cap, pfc.enabled], [pfc.mbc, 0], pfc.delay.to_ne_bytes()].concat();
                // The rest is counters, which cannot be set.
                bytes.resize(136, 0);
                attribute(codec::IEEE_PFC, &bytes)
            }
            Self::Maxrate(kbps) => attribute(codec::IEEE_MAXRATE, kbps.map(u64::to_ne_bytes).as_flattened()),
            Self::Buffer(buffer) => {
                let sizes = buffer.sizes.map(u32::to_ne_bytes);
                let parts = [&buffer.prio_buffer, sizes.as_flattened(), &buffer.total.to_ne_bytes()];
                attribute(codec::IEEE_BUFFER, &parts.concat())
            }
            Self::App(app) => {
                let entry = [[app.selector, app.priority], app.protocol.to_ne_bytes()];
                attribute(codec::IEEE_APP_TABLE | NESTED, &attribute(codec::APP_ENTRY, entry.as_flattened()))
            }
        }
    }

    fn request(&self, command: u8, netdev: &str) -> Vec<u8> {
        codec::request(command, netdev, &attribute(codec::ATTR_IEEE | NESTED, &self.encode()))
    }
}

/// Success is also what a driver that lacks the object answers, so the caller must read back.
pub fn set(route: &mut Netlink, netdev: &str, object: &Object) -> io::Result<()> {
    verdict(&route.ask(RTM_SETDCB, &object.request(IEEE_SET, netdev))?)
}

pub fn delete(route: &mut Netlink, netdev: &str, app: App) -> io::Result<()> {
    verdict(&route.ask(RTM_SETDCB, &Object::App(app).request(IEEE_DELETE, netdev))?)
}

pub fn set_dcbx_mode(route: &mut Netlink, netdev: &str, mode: u8) -> io::Result<()> {
    let reply =
        route.ask(RTM_SETDCB, &codec::request(SET_DCBX, netdev, &attribute(codec::ATTR_DCBX, &[mode])))?;
    match codec::attributes(&reply).u8(codec::ATTR_DCBX).ok_or_else(malformed)? {
        0 => Ok(()),
        _ => Err(io::Error::other("the driver refused")),
    }
}

/// The acknowledgement says success whatever the driver did; its answer is one signed byte of the reply.
/// ice answers 1 whether or not it worked.
fn verdict(reply: &[u8]) -> io::Result<()> {
    match codec::attributes(reply).u8(codec::ATTR_IEEE).ok_or_else(malformed)?.cast_signed() {
        0.. => Ok(()),
        // The kernel's own ENOTSUPP, 524, is cut to the same byte as ENOMEM.
        -12 => Err(io::Error::other("a buffer is too small, or the driver does not support the value")),
        errno => Err(io::Error::from_raw_os_error(-i32::from(errno))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dcb::codec::Ieee;

    #[test]
    fn each_object_has_the_kernels_size_and_parses_back() {
        let ets = Ets { willing: true, tx_bw: [9; 8], tsa: [2; 8], reco_prio_tc: [7; 8], ..Ets::default() };
        let pfc = Pfc { cap: 8, enabled: 0b1000, delay: 300, ..Pfc::default() };
        let buffer = Buffer { prio_buffer: [1; 8], sizes: [70_000; 8], total: 1 << 20 };
        let app = App { selector: App::DSCP, protocol: 26, priority: 3 };
        let objects = [
            Object::Ets(ets),
            Object::Pfc(pfc),
            Object::Maxrate([1 << 33; 8]),
            Object::Buffer(buffer),
            Object::App(app),
        ];
        let encoded = objects.map(|object| object.encode());
        assert_eq!(encoded.each_ref().map(|bytes| bytes.len() - 4), [60, 136, 64, 44, 8]);
        let parsed =
            Ieee::parse(&codec::request(0, "eth0", &attribute(codec::ATTR_IEEE, &encoded.concat()))).unwrap();
        assert_eq!((parsed.ets, parsed.pfc, parsed.buffer), (Some(ets), Some(pfc), Some(buffer)));
        assert_eq!((parsed.maxrate, parsed.apps), (Some([1 << 33; 8]), vec![app]));
    }

    #[test]
    fn a_refusal_is_found_inside_a_successful_reply() {
        let reply = |status: i8| [vec![0; 4], attribute(codec::ATTR_IEEE, &status.to_ne_bytes())].concat();
        assert_eq!(verdict(&reply(-22)).unwrap_err().raw_os_error(), Some(libc::EINVAL));
        assert!(verdict(&reply(0)).is_ok() && verdict(&reply(1)).is_ok() && verdict(&[0; 4]).is_err());
    }
}
