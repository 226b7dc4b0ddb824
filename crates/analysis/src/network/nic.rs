//! A host port as the fabric sees it.

use std::sync::Arc;

use rocectl_model::host::{DcqcnParameter, HostPort, Trust};
use rocectl_model::switch::Packet;
use rocectl_model::{Dscp, Origin, Priority, PrioritySet};

use super::Losslessness;
use crate::engine::Context;
use crate::port::marking::{self, Marking};
use crate::topology::{End, Topology};

pub const USUAL_CNP_DSCP: Dscp = Dscp::of::<48>();
/// IPv4, UDP, the transport headers of an RDMA write, and the checksum.
pub const ROCE_HEADERS: u32 = 60;

#[derive(Debug, Clone)]
pub struct Nic<'a> {
    pub port: HostPort<'a>,
    /// `None` if the evidence does not name its netdev.
    pub end: Option<End>,
    /// Each way that it marks RoCE; none if the evidence does not say.
    pub packets: Arc<[Packet]>,
}

impl<'a> Nic<'a> {
    /// Without the board's id, which `ethtool -i` adds to it.
    pub fn firmware(&self) -> Option<(&str, &Origin)> {
        let version = self.port.rdma.firmware_version.or(&self.port.netdev.firmware_version).known()?;
        Some((version.split_whitespace().next()?, &version.origin))
    }

    pub(super) fn new(port: &HostPort<'a>, topology: &Topology<'a>, context: &Context<'_>) -> Self {
        let end = topology.host_end(port);
        let packet = |marking: &Marking| {
            let dscp = marking.tos.dscp();
            // An application that picks its own PCP is taken to pick the one that has PFC.
            let pcp = port.vlans().next().map(|_| {
                let classified =
                    marking::classify(port, marking).ok().map(|classified| classified.priorities);
                let likely = classified.or(port.netdev.qos.pfc.value().copied());
                likely.and_then(only).unwrap_or(dscp.default_priority())
            });
            Packet { dscp, pcp }
        };
        let markings = marking::markings(context, port);
        let packets = markings.iter().filter(|marking| !marking.is_untouched_default()).map(packet).collect();
        Self { port: port.clone(), end, packets }
    }

    /// With the setting that decides it.
    pub fn priority(&self, packet: Packet) -> Option<(Priority, Origin)> {
        let trust = self.port.netdev.qos.trust.known()?;
        if trust.value == Trust::Pcp {
            let is_tagged = self.port.vlans().next().is_some();
            return Some((if is_tagged { packet.pcp? } else { Priority::of::<0>() }, trust.origin.clone()));
        }
        let classified = marking::classify_dscp(&self.port, packet.dscp).ok()?;
        Some((only(classified.priorities)?, classified.origin))
    }

    pub fn losslessness(&self, packet: Packet) -> Losslessness {
        match (self.port.netdev.qos.pfc.value(), self.priority(packet)) {
            (Some(pfc), Some((priority, origin))) if pfc.contains(priority) => {
                Losslessness::Lossless(priority, origin)
            }
            (Some(pfc), priority) if priority.is_some() || pfc.is_empty() => Losslessness::Lossy,
            _ => Losslessness::Unknown,
        }
    }

    /// Whether its marking is known, and not one that it drops itself.
    pub fn is_sound(&self) -> bool {
        !self.packets.is_empty()
            && !self.packets.iter().any(|&packet| matches!(self.losslessness(packet), Losslessness::Lossy))
    }

    pub fn cnp_dscp(&self) -> Dscp {
        let set = self.port.dcqcn.parameter(DcqcnParameter::CnpDscp).value();
        set.and_then(|&number| Dscp::try_from(u64::from(number)).ok()).unwrap_or(USUAL_CNP_DSCP)
    }

    /// The payload of its full packets.
    pub fn roce_mtu(&self) -> Option<u32> {
        self.port.roce_mtu().map(|(mtu, _)| mtu)
    }
}

fn only(priorities: PrioritySet) -> Option<Priority> {
    priorities.iter().next().filter(|_| priorities.len() == 1)
}
