//! SONiC's dynamic buffer model for NVIDIA Spectrum-1 to -5.

use super::{Link, SHORTEST_FRAME};
use crate::units::Bytes;

const METRES_PER_SECOND: f64 = 1.98e8;
const MAC_PHY_BYTES: f64 = 819.2;
const XON: u64 = 19_456;
/// Spectrum-4 and -5, which are made of tiles, are the chips with this cell.
const TILED_CELL: Bytes = Bytes(192);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sonic {
    pub link: Link,
    /// 96 bytes on Spectrum-1, 144 on -2 and -3, 192 on -4 and -5.
    pub cell: Bytes,
    pub lossless_mtu: Bytes,
    /// The share of packets that are 64 bytes long, from 0 to 1.
    pub small_packets: f64,
    pub eight_lanes: bool,
    pub shared_headroom_pool: bool,
}

/// A `BUFFER_PROFILE`, and the terms of its `xoff`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SonicProfile {
    pub cable: Bytes,
    /// The MAC, the PHY and the way between tiles.
    pub chip: Bytes,
    pub reaction: Bytes,
    /// The headroom, not a fill level.
    pub xoff: Bytes,
    pub xon: Bytes,
    pub size: Bytes,
}

impl Sonic {
    /// With the traffic pattern that SONiC ships.
    pub fn stock(link: Link, cell: Bytes) -> Self {
        Self {
            link,
            cell,
            lossless_mtu: Bytes(1024),
            small_packets: 0.5,
            eight_lanes: false,
            shared_headroom_pool: false,
        }
    }

    pub fn profile(self) -> SonicProfile {
        let (gbps, mtu, lossless_mtu) =
            (self.link.speed.gbps(), self.link.mtu.0 as f64, self.lossless_mtu.0 as f64);
        let cable = 2.0 * self.link.cable_metres * gbps * 1e9 / (8.0 * METRES_PER_SECOND);
        let chip = MAC_PHY_BYTES + if self.cell == TILED_CELL { 15.0 * gbps } else { 0.0 };
        let reaction = 64.0 * self.link.reaction_quanta() as f64;
        let arriving = mtu + cable + chip + reaction;

        let shortest = SHORTEST_FRAME as f64;
        let worst_factor = self.cell.0.div_ceil(SHORTEST_FRAME).max(2) as f64;
        let small_bytes =
            shortest / (shortest * self.small_packets + (1.0 - self.small_packets) * lossless_mtu);
        let cell_factor = 1.0 + small_bytes * (worst_factor - 1.0);

        let mut xoff = whole_kib(lossless_mtu + cell_factor * arriving);
        if !self.shared_headroom_pool && xoff + 2048.0 < whole_kib(lossless_mtu + worst_factor * arriving) {
            xoff += 2048.0;
        }
        let (xon, lane_margin) = if self.eight_lanes { (2 * XON, mtu) } else { (XON, 0.0) };
        let size =
            if self.shared_headroom_pool { xon as f64 } else { whole_kib(xon as f64 + xoff + lane_margin) };
        let bytes = |amount: f64| Bytes(amount.round() as u64);
        SonicProfile {
            cable: bytes(cable),
            chip: bytes(chip),
            reaction: bytes(reaction),
            xoff: bytes(xoff),
            xon: Bytes(xon),
            size: bytes(size),
        }
    }
}

fn whole_kib(bytes: f64) -> f64 {
    (bytes / 1024.0).ceil() * 1024.0
}

#[cfg(test)]
mod tests {
    use super::super::tests::link;
    use super::*;

    fn xoffs(gbps: u64, mtu: u64, cell: u64) -> [u64; 3] {
        let model =
            |metres| Sonic { small_packets: 1.0, ..Sonic::stock(link(gbps, metres, mtu), Bytes(cell)) };
        [5.0, 40.0, 300.0].map(|metres| model(metres).profile().xoff.0)
    }

    #[test]
    fn reproduces_the_table_shipped_for_the_sn5600() {
        assert_eq!(xoffs(100, 9216, 192), [113_664, 126_976, 225_280]);
        assert_eq!(xoffs(400, 9216, 192), [231_424, 283_648, 677_888]);
        assert_eq!(xoffs(800, 9216, 192), [257_024, 362_496, 1_150_976]);
    }

    #[test]
    fn small_cells_waste_at_most_half() {
        assert_eq!(xoffs(100, 9100, 96), [72_704, 81_920, 147_456]);
    }

    #[test]
    fn a_shared_pool_leaves_only_xon_reserved() {
        let model = Sonic::stock(link(100, 5.0, 9100), Bytes(144));
        let (own, shared) = (model.profile(), Sonic { shared_headroom_pool: true, ..model }.profile());
        assert_eq!((own.size.0, shared.size.0), (own.xoff.0 + XON, XON));
        assert_eq!(own.xoff.0, shared.xoff.0 + 2048);
    }
}
