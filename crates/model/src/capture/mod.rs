//! What a packet capture shows. These types are also the JSON of `capture`: fields are only ever added.

mod address;
mod flow;
mod lldp;
mod pause;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use address::{Address, Mac};
pub use flow::{CnpDelay, Ecn, Flow, Marking, MarkingCount, PacketKind, Tally};
pub use lldp::{Advertisement, AppEntry, AppSelector, Dcbx, Ets, LldpPeer, Pfc};
pub use pause::{PauseSender, PausedTime};

use crate::origin::Origin;

/// `packets`, `roce_packets`, `dscp` and `opcodes` count what the file holds. Every other count takes a
/// packet once, however often the capture saw it.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Capture {
    pub source: String,
    pub packets: u64,
    /// Their length before any was cut short.
    pub wire_bytes: u64,
    /// From the earliest packet to the latest.
    pub duration_ns: u64,
    pub roce_packets: u64,
    pub cnp_packets: u64,
    pub pfc_frames: u64,
    /// 802.3x frames, which pause every priority.
    pub global_pause_frames: u64,
    pub lldp_frames: u64,
    /// Not counting "receiver not ready".
    pub naks: u64,
    /// Requests whose sequence number had been seen before.
    pub retransmitted: u64,
    pub ce_marked: u64,
    /// RoCE v2 packets by DSCP.
    pub dscp: BTreeMap<u8, u64>,
    /// RoCE packets by transport opcode.
    pub opcodes: BTreeMap<u8, u64>,
    /// Further sightings of a packet, as on a second interface or both sides of a mirrored switch.
    pub duplicates: u64,
    /// Packets of which the capture kept only the start.
    pub cut_short: u64,
    /// Packets that the capturing program says it dropped.
    pub dropped_by_capture: u64,
    /// In order of first appearance.
    pub flows: Vec<Flow>,
    pub pauses: Vec<PauseSender>,
    pub lldp_peers: Vec<LldpPeer>,
    /// Ways in which the capture is incomplete. They are not faults of the network.
    pub warnings: Vec<String>,
}

impl Capture {
    /// Describes a packet, numbered from 1 as Wireshark does.
    pub fn quote(&self, packet: u64, text: &str) -> Origin {
        Origin::new(self.source.as_str(), None, &format!("packet {packet}: {text}"))
    }
}
