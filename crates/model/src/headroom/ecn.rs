//! ECN watches an egress queue, and PFC what each ingress port has in the buffer. Marking comes first
//! only if the queue passes its threshold before any port that feeds it passes its own.

use crate::units::Bytes;

/// When an ingress port pauses its peer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PauseThreshold {
    /// At this fill.
    Static(Bytes),
    /// At `alpha` times what is still free of a shared pool.
    Dynamic { pool: Bytes, alpha: f64 },
}

impl PauseThreshold {
    /// What each of `ports` equally busy ports holds when they pause.
    pub fn xoff(self, ports: u32) -> Bytes {
        match self {
            Self::Static(xoff) => xoff,
            Self::Dynamic { pool, alpha } => {
                Bytes((alpha * pool.0 as f64 / (1.0 + alpha * f64::from(ports))) as u64)
            }
        }
    }

    /// The depth of the one queue that `senders` ports feed, when they pause. With two senders, an ECN
    /// threshold at or above it does not mark in time in the mildest incast there is.
    pub fn ecn_bound_in_incast(self, senders: u32) -> Bytes {
        Bytes(self.xoff(senders).0.saturating_mul(senders.into()))
    }

    /// The highest ECN threshold that marks first under any traffic: one ingress port may fill the queues
    /// of all `ports` evenly, on each of the lossless `priorities`. Stock switches exceed it.
    pub fn ecn_bound_for_all_ports(self, ports: u32, priorities: u32) -> Bytes {
        Bytes(self.xoff(priorities).0 / u64::from(ports.max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_static_threshold_adds_up_over_senders_and_divides_among_queues() {
        let threshold = PauseThreshold::Static(Bytes(64_000));
        assert_eq!(threshold.ecn_bound_in_incast(2), Bytes(128_000));
        assert_eq!(threshold.ecn_bound_for_all_ports(32, 1), Bytes(2000));
    }

    #[test]
    fn a_dynamic_threshold_falls_as_the_pool_fills() {
        let threshold = PauseThreshold::Dynamic { pool: Bytes(12_000_000), alpha: 1.0 };
        assert_eq!([1, 2].map(|ports| threshold.xoff(ports).0), [6_000_000, 4_000_000]);
        assert_eq!(threshold.ecn_bound_in_incast(2), Bytes(8_000_000));
        assert_eq!(threshold.ecn_bound_for_all_ports(32, 1), Bytes(187_500));
    }

    #[test]
    fn reproduces_the_bound_of_the_dcqcn_paper() {
        let threshold = PauseThreshold::Dynamic { pool: Bytes(12_000_000 - 8 * 32 * 22_400), alpha: 1.0 };
        assert_eq!(threshold.ecn_bound_for_all_ports(32, 8), Bytes(21_755));
    }
}
