use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::Address;
use crate::named_values;
use crate::units::{Dscp, Priority};

/// The packets from one address to one queue pair.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Flow {
    pub source: Address,
    pub destination: Address,
    pub destination_qp: u32,
    /// The queue pair that its acknowledgements go to, if they could be told from those of other flows.
    pub source_qp: Option<u32>,
    /// The VXLAN network that carries it.
    pub vni: Option<u32>,
    pub packets: u64,
    /// Of whole Ethernet frames, without the checksum or a tunnel.
    pub bytes: u64,
    pub duration_ns: u64,
    /// Null if all its packets have one time.
    pub throughput_bps: Option<u64>,
    pub markings: Vec<MarkingCount>,
    pub ce_marked: Tally,
    /// How long the capture went on after the first mark.
    pub observed_after_mark_ns: u64,
    /// CNPs that it carries, about the opposite flow.
    pub cnps_sent: u64,
    /// CNPs about this flow.
    pub cnps_received: u64,
    pub cnp_delay: Option<CnpDelay>,
    /// Jumps forward in the sequence numbers.
    pub gaps: Tally,
    /// Packets that were jumped over and came later.
    pub late: u64,
    /// Packets that were jumped over and never seen; without a NAK, it is the capture that lost them.
    pub missing: u64,
    pub retransmitted: Tally,
    /// NAKs that it carries for a packet out of sequence.
    pub sequence_naks_sent: Tally,
    /// NAKs that it carries for an invalid or failed request.
    pub other_naks_sent: Tally,
    /// "Receiver not ready" replies that it carries.
    pub not_ready_sent: Tally,
    /// NAKs of either kind about this flow.
    pub naks_received: u64,
}

impl Flow {
    pub fn new(source: Address, destination: Address, destination_qp: u32, vni: Option<u32>) -> Self {
        Self {
            source,
            destination,
            destination_qp,
            source_qp: None,
            vni,
            packets: 0,
            bytes: 0,
            duration_ns: 0,
            throughput_bps: None,
            markings: Vec::new(),
            ce_marked: Tally::default(),
            observed_after_mark_ns: 0,
            cnps_sent: 0,
            cnps_received: 0,
            cnp_delay: None,
            gaps: Tally::default(),
            late: 0,
            missing: 0,
            retransmitted: Tally::default(),
            sequence_naks_sent: Tally::default(),
            other_naks_sent: Tally::default(),
            not_ready_sent: Tally::default(),
            naks_received: 0,
        }
    }

    /// The markings of data and acknowledgements, which are the ones that the application chose.
    pub fn transport_markings(&self) -> impl Iterator<Item = &MarkingCount> + Clone {
        self.markings.iter().filter(|count| matches!(count.marking.kind, PacketKind::Data | PacketKind::Ack))
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} > {} QP {:#x}", self.source, self.destination, self.destination_qp)
    }
}

/// How often something happened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Tally {
    pub count: u64,
    /// Numbered from 1.
    pub first_packet: Option<u64>,
}

impl Tally {
    pub fn add(&mut self, packet: u64) {
        self.count += 1;
        self.first_packet.get_or_insert(packet);
    }
}

/// From the oldest unanswered CE mark to the CNP, as seen at the point of capture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CnpDelay {
    pub min_ns: u64,
    pub mean_ns: u64,
    pub max_ns: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct MarkingCount {
    #[serde(flatten)]
    pub marking: Marking,
    pub packets: u64,
    pub first_packet: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Marking {
    pub kind: PacketKind,
    /// Null for RoCE v1, as is `ecn`.
    pub dscp: Option<Dscp>,
    pub ecn: Option<Ecn>,
    /// Null if untagged, as is `pcp`.
    pub vlan: Option<u16>,
    pub pcp: Option<Priority>,
    /// Of the VXLAN packet around it.
    pub outer_dscp: Option<Dscp>,
}

impl fmt::Display for Marking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(self.dscp.map_or("RoCE v1".to_owned(), |dscp| format!("DSCP {dscp}"))),
            self.ecn.map(|ecn| ecn.to_string()),
            self.vlan.zip(self.pcp).map(|(vlan, pcp)| format!("VLAN {vlan} PCP {pcp}")),
            self.outer_dscp.map(|dscp| format!("outer DSCP {dscp}")),
        ];
        f.pad(&crate::text::join(parts.into_iter().flatten(), ", "))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PacketKind {
    /// Requests, and responses to reads.
    Data,
    Ack,
    Cnp,
    /// Connection set-up, on queue pair 1.
    Management,
}

/// In the order of their two bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ecn {
    NotEct,
    Ect1,
    Ect0,
    Ce,
}

impl Ecn {
    pub const fn of(tos: crate::Tos) -> Self {
        [Self::NotEct, Self::Ect1, Self::Ect0, Self::Ce][tos.ecn_bits() as usize]
    }
}

named_values!(Ecn { NotEct: "Not-ECT", Ect1: "ECT(1)", Ect0: "ECT(0)", Ce: "CE" });
