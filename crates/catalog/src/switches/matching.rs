//! Some RoCE packets, as a class map or a traffic classifier picks them.

use rocectl_model::PrioritySet;
use rocectl_model::switch::{DscpSet, Packet};

#[derive(Clone, Copy)]
pub struct Match<Doubt> {
    pub dscps: DscpSet,
    pub pcps: Option<PrioritySet>,
    /// Set if it depends on something else too, such as an address.
    pub doubt: Option<Doubt>,
}

impl<Doubt: Clone> Match<Doubt> {
    pub const ALL: Self = Self { dscps: DscpSet::ALL, pcps: None, doubt: None };

    pub fn doubtful(doubt: Doubt) -> Self {
        Self { dscps: DscpSet::ALL, pcps: None, doubt: Some(doubt) }
    }

    /// Those of its packets that have these marks too.
    pub fn and(&self, dscps: DscpSet, pcps: Option<PrioritySet>) -> Self {
        let pcps = self.pcps.into_iter().chain(pcps).reduce(PrioritySet::intersection);
        Self { dscps: DscpSet(self.dscps.0 & dscps.0), pcps, doubt: self.doubt.clone() }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = self.and(other.dscps, other.pcps);
        both.doubt = both.doubt.or_else(|| other.doubt.clone());
        both
    }

    pub fn contains(&self, packet: Packet) -> bool {
        self.dscps.contains(packet.dscp)
            && self.pcps.is_none_or(|pcps| packet.pcp.is_some_and(|pcp| pcps.contains(pcp)))
    }
}
