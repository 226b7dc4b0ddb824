//! Tells a packet that was captured twice from one that was sent twice.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Sighting;

/// At least this many packets are remembered, which covers the deepest queue between two mirror points.
const GENERATION: usize = 7000;
/// No copy takes longer to reach the capture.
const LONGEST_LAG_NS: u64 = 100_000_000;

#[derive(Default)]
pub struct Copies {
    recent: HashMap<u64, Original>,
    older: HashMap<u64, Original>,
}

#[derive(Debug, Clone, Copy)]
pub struct Original {
    pub time_ns: u64,
    /// Whether any sighting of it so far bore a CE mark.
    pub marked: bool,
    /// Whether it was already seen twice from one vantage.
    pub doubled: bool,
    /// Hashes of the latest vantages from which it was seen.
    vantages: [u32; 4],
}

impl Copies {
    /// Returns the original, as it stood, if this is a copy. A packet with the same `identity` is one if
    /// it is seen from a new vantage; from the same vantage, `is_copy` decides.
    pub fn original_of(
        &mut self,
        identity: impl Hash,
        sighting: Sighting,
        marked: bool,
        is_copy: impl FnOnce(&Original) -> bool,
    ) -> Option<Original> {
        let hasher = FixedState::default();
        let (key, vantage) = (hasher.hash_one(identity), hasher.hash_one(sighting.vantage.packed()) as u32);
        if self.recent.len() >= GENERATION {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        let entry = self.recent.entry(key);
        let earlier = match &entry {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(_) => self.older.get(&key).copied(),
        };
        let original = earlier.filter(|original| {
            original.time_ns.abs_diff(sighting.time_ns) <= LONGEST_LAG_NS
                && (!original.vantages.contains(&vantage) || is_copy(original))
        });
        let remembered = match original {
            Some(original @ Original { vantages: [a, b, c, _], .. }) => Original {
                marked: original.marked || marked,
                doubled: original.doubled || original.vantages.contains(&vantage),
                vantages: [vantage, a, b, c],
                ..original
            },
            None => Original { time_ns: sighting.time_ns, marked, doubled: false, vantages: [vantage; _] },
        };
        entry.insert_entry(remembered);
        original
    }
}
