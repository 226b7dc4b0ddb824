//! What is counted and remembered for one flow.

use rocectl_model::Tos;
use rocectl_model::capture::{CnpDelay, Ecn, Flow, Marking, MarkingCount, PacketKind};

use super::Sighting;
use super::copies::Original;
use super::sequence::{Arrival, Sequence};
use crate::frame::{Reply, RocePacket, Transport};

const MOST_MARKINGS: usize = 16;
const MANAGEMENT_QP: u32 = 1;
const SECOND_NS: u64 = 1_000_000_000;

pub struct State {
    pub flow: Flow,
    first_time_ns: u64,
    first_bytes: u64,
    /// The latest packet, and its time.
    pub latest: (RocePacket, u64),
    /// Whether its sender counts up IPv4's identification.
    numbers_packets: bool,
    pub copies: u64,
    pub sequence: Option<Sequence>,
    pub opposite: Option<usize>,
    first_mark_ns: Option<u64>,
    pub unanswered_mark_ns: Option<u64>,
    /// How many were measured, and their sum.
    cnp_delays: (u64, u128),
}

impl State {
    pub fn new(packet: &RocePacket, vni: Option<u32>, sighting: Sighting) -> Self {
        Self {
            flow: Flow::new(packet.source, packet.destination, packet.transport.destination_qp, vni),
            first_time_ns: sighting.time_ns,
            first_bytes: packet.frame_bytes.into(),
            latest: (*packet, sighting.time_ns),
            numbers_packets: false,
            copies: 0,
            sequence: None,
            opposite: None,
            first_mark_ns: None,
            unanswered_mark_ns: None,
            cnp_delays: (0, 0),
        }
    }

    /// Judges a packet whose headers equal an earlier one's, from the same vantage.
    pub fn is_copy(
        &self,
        packet: &RocePacket,
        sighting: Sighting,
        original: &Original,
        nak_time_ns: Option<u64>,
    ) -> bool {
        /// Too soon for any retransmission timer.
        const MIRROR_LAG_NS: u64 = 20_000;
        const QUEUEING_LAG_NS: u64 = 2_000_000;
        let lag = sighting.time_ns.abs_diff(original.time_ns);
        let is_doubled_flow = self.copies > 0 && self.copies * 2 >= self.flow.packets;
        let was_asked_for = lag > 0 && !packet.transport.is_nak() && nak_time_ns >= Some(original.time_ns);
        if was_asked_for && !is_doubled_flow {
            false
        } else if self.numbers_packets && packet.identification != 0 {
            // Sent again, it would have a new number.
            true
        } else if original.doubled {
            false
        } else if is_doubled_flow {
            lag <= QUEUEING_LAG_NS
        } else if packet.transport.is_cnp() {
            // All of a flow's CNPs are alike, and may follow each other within microseconds.
            lag == 0
        } else {
            let is_latest = self.latest.0.transport == packet.transport;
            lag <= MIRROR_LAG_NS && (is_latest || self.copies > 0 || original.time_ns == self.first_time_ns)
        }
    }

    pub fn mark(&mut self, sighting: Sighting) {
        self.flow.ce_marked.add(sighting.number);
        self.first_mark_ns.get_or_insert(sighting.time_ns);
        self.unanswered_mark_ns.get_or_insert(sighting.time_ns);
    }

    pub fn count(&mut self, packet: &RocePacket, outer_tos: Option<Tos>, sighting: Sighting) {
        let transport = packet.transport;
        self.numbers_packets = packet.identification != self.latest.0.identification;
        self.latest = (*packet, sighting.time_ns.max(self.latest.1));
        let flow = &mut self.flow;
        flow.packets += 1;
        flow.bytes += u64::from(packet.frame_bytes);
        flow.cnps_sent += u64::from(transport.is_cnp());
        match transport.reply {
            Some(Reply::SequenceError) => flow.sequence_naks_sent.add(sighting.number),
            Some(Reply::OtherNak(_)) => flow.other_naks_sent.add(sighting.number),
            Some(Reply::ReceiverNotReady) => flow.not_ready_sent.add(sighting.number),
            Some(Reply::Ack) | None => {}
        }
        let marking = Marking {
            kind: match transport {
                _ if transport.is_cnp() => PacketKind::Cnp,
                _ if transport.is_acknowledgement() => PacketKind::Ack,
                _ if transport.destination_qp == MANAGEMENT_QP && !transport.is_request() => {
                    PacketKind::Management
                }
                _ => PacketKind::Data,
            },
            dscp: packet.tos.map(Tos::dscp),
            ecn: packet.tos.map(Ecn::of),
            vlan: packet.vlan.map(|vlan| vlan.id),
            pcp: packet.vlan.map(|vlan| vlan.pcp),
            outer_dscp: outer_tos.map(Tos::dscp),
        };
        if let Some(count) = flow.markings.iter_mut().find(|count| count.marking == marking) {
            count.packets += 1;
        } else if flow.markings.len() < MOST_MARKINGS {
            flow.markings.push(MarkingCount { marking, packets: 1, first_packet: sighting.number });
        }
    }

    pub fn follow(&mut self, request: Transport, sighting: Sighting) -> Arrival {
        // Programs that always start at one number may get the same queue pair again.
        let idle = sighting.time_ns.saturating_sub(self.latest.1);
        let is_new = |sequence: &Sequence| {
            idle > 120 * SECOND_NS || idle > SECOND_NS / 10 && sequence.starts_again_with(request.psn)
        };
        let Some(sequence) = self.sequence.as_mut().filter(|sequence| !is_new(sequence)) else {
            self.sequence = Some(Sequence::new(request));
            return Arrival::InOrder;
        };
        let arrival = sequence.add(request);
        match arrival {
            Arrival::InOrder | Arrival::Early => {}
            Arrival::Gap(skipped) => {
                self.flow.gaps.add(sighting.number);
                self.flow.missing += skipped;
            }
            Arrival::Late if self.flow.missing == 0 => {}
            Arrival::Late => {
                (self.flow.late, self.flow.missing) = (self.flow.late + 1, self.flow.missing - 1)
            }
            Arrival::Repeated => self.flow.retransmitted.add(sighting.number),
        }
        arrival
    }

    /// Takes a response or CNP that is about this flow.
    pub fn hear(&mut self, transport: Transport, sighting: Sighting) {
        self.flow.naks_received += u64::from(transport.is_nak());
        if let (Some(sequence), Some(Reply::Ack)) = (&mut self.sequence, transport.reply) {
            sequence.acknowledge(transport.psn);
        }
        if !transport.is_cnp() {
            return;
        }
        self.flow.cnps_received += 1;
        if let Some(mark_ns) = self.unanswered_mark_ns.take() {
            let delay = sighting.time_ns.saturating_sub(mark_ns);
            self.cnp_delays = (self.cnp_delays.0 + 1, self.cnp_delays.1 + u128::from(delay));
            let (min_ns, max_ns) = self
                .flow
                .cnp_delay
                .map_or((delay, delay), |so_far| (so_far.min_ns.min(delay), so_far.max_ns.max(delay)));
            let mean_ns = (self.cnp_delays.1 / u128::from(self.cnp_delays.0)) as u64;
            self.flow.cnp_delay = Some(CnpDelay { min_ns, mean_ns, max_ns });
        }
    }

    pub fn finish(self, end_ns: u64) -> Flow {
        let duration_ns = self.latest.1 - self.first_time_ns;
        // The first packet only starts the clock.
        let bits = (self.flow.bytes.saturating_sub(self.first_bytes)) as f64 * 8.0;
        Flow {
            duration_ns,
            throughput_bps: (duration_ns > 0).then(|| (bits * 1e9 / duration_ns as f64) as u64),
            observed_after_mark_ns: self.first_mark_ns.map_or(0, |mark_ns| end_ns - mark_ns),
            ..self.flow
        }
    }
}
