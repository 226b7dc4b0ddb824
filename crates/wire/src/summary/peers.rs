//! Keeps the last advertisement of each LLDP sender.

use std::collections::BTreeMap;

use rocectl_model::capture::{Advertisement, LldpPeer, Mac};

use super::Sighting;

const MOST_PEERS: usize = 4096;

#[derive(Default)]
pub struct Peers {
    /// By interface, sender and port: some switches send from one address on every port.
    all: BTreeMap<(u64, Mac, String), LldpPeer>,
    overflowed: bool,
}

impl Peers {
    pub fn add(&mut self, advertisement: Advertisement, sighting: Sighting) {
        let (interface, sender, number) =
            (sighting.vantage.interface, sighting.vantage.sender, sighting.number);
        let key = (interface, sender, advertisement.port_id.clone());
        if let Some(peer) = self.all.get_mut(&key) {
            (peer.frames, peer.last_packet) = (peer.frames + 1, number);
            if peer.advertisement != advertisement {
                (peer.changes, peer.since_packet, peer.advertisement) =
                    (peer.changes + 1, number, advertisement);
            }
        } else if self.all.len() < MOST_PEERS {
            let peer = LldpPeer {
                sender,
                interface,
                frames: 1,
                changes: 0,
                since_packet: number,
                last_packet: number,
                advertisement,
            };
            self.all.insert(key, peer);
        } else {
            self.overflowed = true;
        }
    }

    pub fn warning(&self) -> Option<String> {
        self.overflowed.then(|| format!("only the first {MOST_PEERS} LLDP senders were followed"))
    }

    /// Those of one interface are adjacent.
    pub fn finish(self) -> Vec<LldpPeer> {
        self.all.into_values().collect()
    }
}
