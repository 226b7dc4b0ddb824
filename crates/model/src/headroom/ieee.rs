//! The delay model of IEEE 802.1Q's annex on PFC buffers.

use super::{Link, PICOS_PER_METRE, SHORTEST_FRAME};
use crate::units::{BitRate, Bytes};

/// The preamble and the gap between frames.
const FRAMING: u64 = 20;
const BITS_PER_QUANTUM: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DelayModel {
    pub link: Link,
    /// The largest frame in the lossless class.
    pub lossless_frame: Bytes,
    pub picos_per_metre: f64,
    /// Our own transmit and receive delay, in bit times.
    pub interface_bits: u64,
    /// The peer's interface delay and the time that it takes to stop its queue, in bit times.
    pub reaction_bits: u64,
}

/// The time from deciding to pause until the last frame has arrived, term by term, in bit times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delays {
    /// The frame that we had just begun to send, behind which the pause waits.
    pub own_frame: u64,
    pub pause_frame: u64,
    /// There and back.
    pub cable: u64,
    pub interface: u64,
    pub reaction: u64,
    /// The frame that the peer had just begun to send.
    pub peer_frame: u64,
}

impl DelayModel {
    /// With the slowest interfaces that the standards allow.
    pub fn worst_case(link: Link) -> Self {
        const INTERFACE_BITS: [(u64, u64); 4] = [(10, 8192), (25, 6144), (40, 24_576), (100, 122_880)];
        let reaction_bits = link.reaction_quanta().saturating_mul(BITS_PER_QUANTUM);
        let published = INTERFACE_BITS.iter().find(|&&(gbps, _)| link.speed == BitRate::from_gbps(gbps));
        Self {
            link,
            lossless_frame: link.mtu,
            picos_per_metre: PICOS_PER_METRE,
            // A station's reaction includes its interface delay, and so bounds it at other speeds.
            interface_bits: published.map_or(reaction_bits, |&(_, bits)| bits),
            reaction_bits,
        }
    }

    pub fn delays(self) -> Delays {
        let on_wire = |frame: u64| frame.saturating_add(FRAMING).saturating_mul(8);
        let one_way = self.link.cable_metres * self.picos_per_metre * self.link.speed.0 as f64 / 1e12;
        Delays {
            own_frame: on_wire(self.link.mtu.0),
            pause_frame: on_wire(SHORTEST_FRAME),
            cable: (2.0 * one_way).ceil() as u64,
            interface: self.interface_bits,
            reaction: self.reaction_bits,
            peer_frame: on_wire(self.lossless_frame.0),
        }
    }
}

impl Delays {
    pub fn bits(self) -> u64 {
        let Self { own_frame, pause_frame, cable, interface, reaction, peer_frame } = self;
        [own_frame, pause_frame, cable, interface, reaction, peer_frame]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    /// The headroom of a buffer that wastes nothing.
    pub fn headroom(self) -> Bytes {
        Bytes(self.bits().div_ceil(8))
    }

    /// The headroom of a buffer made of cells, if every packet has the size that wastes most.
    pub fn headroom_in_cells(self, cell: Bytes) -> Bytes {
        let cell = cell.0.max(1);
        let taken = |frame: u64| {
            let frames = self.headroom().0.div_ceil(frame.saturating_add(FRAMING));
            frames.saturating_mul(frame.div_ceil(cell)).saturating_mul(cell)
        };
        // The worst is the shortest frame, or the first that spills one byte into a further cell.
        let spilling = SHORTEST_FRAME.next_multiple_of(cell).saturating_add(1);
        let whole_cells = self.headroom().0.div_ceil(cell).saturating_mul(cell);
        Bytes(taken(SHORTEST_FRAME).max(taken(spilling)).max(whole_cells))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::link;
    use super::*;

    fn ten_gbase_t() -> Delays {
        let model = DelayModel::worst_case(link(10, 100.0, 2000));
        DelayModel { picos_per_metre: 5556.0, interface_bits: 37_888, reaction_bits: 37_888 + 6144, ..model }
            .delays()
    }

    #[test]
    fn the_example_of_10gbase_t() {
        assert_eq!((ten_gbase_t().bits(), ten_gbase_t().headroom()), (126_024, Bytes(15_753)));
    }

    #[test]
    fn cells_cover_the_worst_of_all_frame_sizes() {
        let delays = ten_gbase_t();
        for cell in [48, 80, 96, 144, 208, 256] {
            let taken = |frame: u64| delays.headroom().0 / (frame + FRAMING) * frame.next_multiple_of(cell);
            let worst = (64..=2000).map(taken).max().unwrap();
            let computed = delays.headroom_in_cells(Bytes(cell)).0;
            assert!((worst..=worst + 3 * cell).contains(&computed), "{cell}: {computed} against {worst}");
        }
    }
}
