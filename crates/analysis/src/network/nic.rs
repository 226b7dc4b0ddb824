//! A host port as the fabric sees it.

use std::sync::Arc;

use rocectl_model::host::{DcqcnParameter, HostPort, NetdevKind, Trust};
use rocectl_model::switch::Packet;
use rocectl_model::{Dscp, Origin, Priority};

use super::Stance;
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
    pub(super) fn new(port: HostPort<'a>, topology: &Topology<'a>, dscp: Option<Dscp>) -> Self {
        let end = topology
            .find_node(&port.host.name)
            .zip(port.name)
            .and_then(|(node, name)| topology.find_port(node, name));
        let dscp = dscp.or(port.rdma.forced_tos.value().copied().flatten().map(|tos| tos.dscp()));
        let is_tagged = port.netdevs().any(|netdev| matches!(netdev.kind.value(), Some(NetdevKind::Vlan(_))));
        let packets = dscp
            .into_iter()
            .map(|dscp| Packet { dscp, pcp: is_tagged.then_some(dscp.default_priority()) })
            .collect();
        Self { port, end, packets }
    }

    /// With the setting that decides it.
    pub fn priority(&self, packet: Packet) -> Option<(Priority, &'a Origin)> {
        let qos = &self.port.netdev.qos;
        let trust = qos.trust.known()?;
        match trust.value {
            Trust::Pcp => Some((packet.pcp?, &trust.origin)),
            Trust::Dscp => {
                Some((qos.dscp_map.value()?.priorities(packet.dscp).iter().next()?, qos.dscp_map.origin()?))
            }
        }
    }

    pub fn stance(&self, packet: Packet) -> Stance<'a> {
        match (self.port.netdev.qos.pfc.known(), self.priority(packet)) {
            (Some(pfc), Some((priority, origin))) if pfc.contains(priority) => {
                Stance::Lossless(priority, origin)
            }
            (Some(pfc), priority) if priority.is_some() || pfc.is_empty() => Stance::Lossy(&pfc.origin),
            _ => Stance::Unknown,
        }
    }

    pub fn has_pfc(&self) -> bool {
        self.port.netdev.qos.pfc.value().is_some_and(|pfc| !pfc.is_empty())
    }

    pub fn cnp_dscp(&self) -> Dscp {
        let set = self.port.dcqcn.parameter(DcqcnParameter::CnpDscp).value();
        set.and_then(|&number| Dscp::try_from(u64::from(number)).ok()).unwrap_or(USUAL_CNP_DSCP)
    }

    /// The payload of its full packets.
    pub fn roce_mtu(&self) -> Option<u32> {
        /// What the kernel leaves for headers when it picks the RoCE MTU.
        const ALLOWANCE: u32 = 96;
        let from_interface = || {
            let &mtu = self.port.netdevs().filter_map(|netdev| netdev.mtu.value()).min()?;
            [4096, 2048, 1024, 512, 256].into_iter().find(|payload| payload + ALLOWANCE <= mtu)
        };
        self.port.rdma.active_mtu.value().copied().or_else(from_interface)
    }
}
