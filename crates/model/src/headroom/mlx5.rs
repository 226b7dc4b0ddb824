//! What the mlx5 driver computes once software owns a ConnectX's buffers. Firmware's own numbers differ.

use super::Link;
use crate::units::Bytes;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mlx5 {
    /// For the cable and both stations' delays.
    pub delay: Bytes,
    /// For the frames under way.
    pub frames: Bytes,
    /// The distance from XOFF down to XON.
    pub hysteresis: Bytes,
}

impl Mlx5 {
    /// Unless firmware reports another.
    pub const CELL: Bytes = Bytes(128);
    /// What the driver assumes until it is told.
    pub const DEFAULT_CABLE_METRES: u16 = 7;

    /// The divisions round down, as the driver's do.
    pub fn new(link: Link) -> Self {
        let metres = link.cable_metres.ceil() as u64;
        let per_gbps = 301 + metres.saturating_mul(216) / 100;
        Self {
            delay: Bytes(per_gbps.saturating_mul(link.speed.mbps().max(40_000)) / 1000),
            frames: Bytes(link.mtu.0.saturating_mul(272) / 100),
            hysteresis: link.mtu.max(Bytes(9216)),
        }
    }

    pub fn headroom(self) -> Bytes {
        Bytes(self.delay.0 + self.frames.0)
    }

    /// The driver refuses a smaller lossless buffer.
    pub fn least_buffer(self, cell: Bytes) -> Bytes {
        Bytes(self.headroom().0.saturating_add(self.hysteresis.0).saturating_add(cell.0))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::link;
    use super::*;

    #[test]
    fn headroom_with_the_default_cable() {
        let headroom = |(gbps, mtu)| Mlx5::new(link(gbps, 7.0, mtu)).headroom().0;
        assert_eq!([(100, 1500), (100, 9000), (400, 9000)].map(headroom), [35_680, 56_080, 150_880]);
        assert_eq!(headroom((25, 1500)), headroom((40, 1500)));
    }

    #[test]
    fn the_least_buffer_holds_more_than_the_headroom() {
        let nic = Mlx5::new(link(100, 7.0, 1500));
        assert_eq!(nic.least_buffer(Mlx5::CELL), Bytes(45_024));
    }
}
