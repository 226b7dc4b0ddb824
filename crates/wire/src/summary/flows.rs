//! Sorts packets into flows, and matches acknowledgements and CNPs with the flow that they are about.

use std::net::IpAddr;

use foldhash::HashMap;
use rocectl_model::Tos;
use rocectl_model::capture::{Address, Capture, Ecn, Flow, Mac};

use super::Sighting;
use super::copies::{Copies, Original};
use super::flow::State;
use super::sequence::{Arrival, Sequence};
use crate::frame::{Reply, RocePacket, Transport};

const MOST_FLOWS: usize = 50_000;
/// Of the flows between two hosts, only the latest are searched for the one that a reply is about.
const MOST_CANDIDATES: usize = 128;

/// Source, destination and VXLAN network.
type Direction = (Address, Address, Option<u32>);

#[derive(Default)]
pub struct Flows {
    all: Vec<State>,
    by_queue_pair: HashMap<(u128, u128, u64), usize>,
    by_direction: HashMap<Direction, Vec<usize>>,
    copies: Copies,
    /// When the latest NAK of any flow was seen.
    nak_time_ns: Option<u64>,
    untracked_packets: u64,
}

impl Flows {
    pub fn add(
        &mut self,
        packet: &RocePacket,
        tunnel: Option<(u32, Tos)>,
        sighting: Sighting,
        totals: &mut Capture,
    ) {
        let direction = (packet.source, packet.destination, tunnel.map(|(vni, _)| vni));
        let transport = packet.transport;
        let marked =
            [packet.tos, tunnel.map(|(_, tos)| tos)].into_iter().flatten().any(|tos| Ecn::of(tos) == Ecn::Ce);
        let Some(index) = self.index_of(direction, packet, sighting) else {
            self.untracked_packets += 1;
            totals.ce_marked += u64::from(marked);
            return count_signals(transport, totals);
        };

        let state = &mut self.all[index];
        let identity = (transport.packed(), (index as u64) << 16 | u64::from(packet.identification));
        let is_copy = |original: &Original| state.is_copy(packet, sighting, original, self.nak_time_ns);
        let original = self.copies.original_of(identity, sighting, marked, is_copy);
        // A switch may mark a packet between two sightings of it.
        if marked && !original.is_some_and(|original| original.marked) {
            totals.ce_marked += 1;
            state.mark(sighting);
        }
        if original.is_some() {
            totals.duplicates += 1;
            state.copies += 1;
            return;
        }

        count_signals(transport, totals);
        if transport.is_request() && state.follow(transport, sighting) == Arrival::Repeated {
            totals.retransmitted += 1;
        }
        state.count(packet, tunnel.map(|(_, tos)| tos), sighting);
        if transport.reply.is_some_and(|reply| reply != Reply::Ack) {
            self.nak_time_ns = Some(sighting.time_ns);
        }
        if (transport.is_response() || transport.is_cnp())
            && let Some(opposite) = self.opposite_of(index, direction, packet)
        {
            self.all[opposite].hear(transport, sighting);
        }
    }

    fn index_of(&mut self, direction: Direction, packet: &RocePacket, sighting: Sighting) -> Option<usize> {
        let key = flow_key(direction, packet.transport.destination_qp);
        let known = self.by_queue_pair.get(&key).copied();
        if known.is_some() || self.all.len() == MOST_FLOWS {
            return known;
        }
        let index = self.all.len();
        self.all.push(State::new(packet, direction.2, sighting));
        self.by_queue_pair.insert(key, index);
        self.by_direction.entry(direction).or_default().push(index);
        Some(index)
    }

    /// A packet names only its destination's queue pair, so the two halves of a connection are matched by
    /// the sequence numbers that one echoes, or else by the UDP port that some NICs give to both.
    fn opposite_of(
        &mut self,
        index: usize,
        (source, destination, vni): Direction,
        packet: &RocePacket,
    ) -> Option<usize> {
        if let Some(opposite) = self.all[index].opposite {
            return Some(opposite);
        }
        let transport = packet.transport;
        let candidates =
            self.by_direction.get(&(destination, source, vni))?.iter().rev().take(MOST_CANDIDATES);
        let candidates = candidates.copied().filter(|&other| {
            let State { opposite, sequence, .. } = &self.all[other];
            let fits = |sequence: &Sequence| transport.is_cnp() || sequence.covers(transport.psn);
            other != index && opposite.is_none() && sequence.as_ref().is_some_and(fits)
        });
        let same_port = |&other: &usize| self.all[other].latest.0.source_port == packet.source_port;
        let found = only(candidates.clone()).or_else(|| only(candidates.clone().filter(same_port)));
        if transport.is_cnp() {
            // A CNP echoes nothing, which is too little to match the flows for good.
            return found
                .or_else(|| only(candidates.filter(|&other| self.all[other].unanswered_mark_ns.is_some())));
        }
        let opposite = found?;
        for (one, other) in [(index, opposite), (opposite, index)] {
            self.all[one].opposite = Some(other);
            self.all[one].flow.source_qp = Some(self.all[other].flow.destination_qp);
        }
        found
    }

    pub fn warning(&self) -> Option<String> {
        let packets = self.untracked_packets;
        (packets > 0).then(|| format!("only the first {MOST_FLOWS} flows were followed; {packets} packets of others are in the totals alone"))
    }

    pub fn finish(self, end_ns: u64) -> Vec<Flow> {
        self.all.into_iter().map(|state| state.finish(end_ns)).collect()
    }
}

/// Three words, which are much quicker to hash than the addresses as they are.
fn flow_key((source, destination, vni): Direction, queue_pair: u32) -> (u128, u128, u64) {
    let number = |address| match address {
        Address::Ip(IpAddr::V4(address)) => address.to_ipv6_mapped().to_bits(),
        Address::Ip(IpAddr::V6(address)) => address.to_bits(),
        // In the multicast range, which no IP source is.
        Address::Mac(Mac([a, b, c, d, e, f])) => {
            u128::MAX << 64 | u128::from(u64::from_be_bytes([0, 0, a, b, c, d, e, f]))
        }
    };
    (number(source), number(destination), u64::from(vni.unwrap_or(u32::MAX)) << 32 | u64::from(queue_pair))
}

fn count_signals(transport: Transport, totals: &mut Capture) {
    totals.cnp_packets += u64::from(transport.is_cnp());
    totals.naks += u64::from(transport.is_nak());
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
