//! Netlink and ethtool replies, and a module's memory. The decoders are included by path, over a stand-in for the socket.
#![no_main]

use std::cell::RefCell;

#[allow(dead_code)]
#[path = "../../crates/host/src/dcb/mod.rs"]
mod dcb;
#[allow(dead_code)]
#[path = "../../crates/host/src/link.rs"]
mod link;
#[allow(dead_code)]
#[path = "../../crates/host/src/rdma.rs"]
mod rdma;

thread_local!(static REPLY: RefCell<Vec<u8>> = RefCell::default());

#[allow(dead_code)]
#[path = "../../crates/host/src/netlink"]
mod netlink {
    pub mod message;

    use std::io;

    /// Answers every request with the input.
    pub struct Netlink;

    impl Netlink {
        pub fn rdma() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn generic() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn ask(&mut self, _kind: u16, _payload: &[u8]) -> io::Result<Vec<u8>> {
            Ok(super::REPLY.with_borrow(Vec::clone))
        }

        pub fn dump(&mut self, kind: u16, payload: &[u8]) -> io::Result<Vec<Vec<u8>>> {
            self.ask(kind, payload).map(|reply| vec![reply])
        }
    }

    pub fn split(datagram: &[u8]) {
        let _ = message::replies(datagram, 1);
    }
}

#[allow(dead_code)]
#[path = "../../crates/host/src/ethtool"]
mod ethtool {
    mod codec;
    mod module;

    pub fn decode(reply: &[u8]) {
        let _ = (codec::Driver::parse(reply), codec::PauseSettings::parse(reply));
        let _ = (codec::negotiated_pause(reply), codec::stall_prevention(reply), codec::fec(reply));
        let mut memory = reply.iter().copied();
        let _ = module::decode(&mut |_, length| Ok(memory.by_ref().take(length.into()).collect()));
        let _ = codec::count(reply).map(|count| (codec::names(reply, count), codec::values(reply, count)));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    REPLY.set(data.to_vec());
    netlink::split(data);
    ethtool::decode(data);
    let route = &mut netlink::Netlink;
    let _ = (dcb::ieee(route, "eth0"), dcb::dcbx_mode(route, "eth0"));
    let _ = (link::link(route, "eth0"), link::addresses(route));
    if let Ok(mut rdma) = rdma::Rdma::open() {
        let _ = (rdma.netdev("", 1), rdma.queue_pairs(""), rdma.cm_ids(""));
    }
});
