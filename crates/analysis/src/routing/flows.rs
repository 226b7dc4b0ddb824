//! Shortest-path routing towards 64 destinations at once, one to each bit of a word.

use super::Graph;

/// A set of the destinations in one batch.
pub type Destinations = u64;

pub struct Flows {
    /// For each node, the destinations whose distance is 0, 1 and 2 modulo 3. Neighbours differ by one
    /// link at most, so this is enough to tell which is nearer.
    distance: Vec<[Destinations; 3]>,
    /// For each node, the destinations whose traffic starts there or passes it.
    present: Vec<Destinations>,
}

impl Flows {
    /// The traffic from every one of `sources` to `destinations`, in batches.
    pub fn batches<'a>(
        graph: &'a Graph,
        sources: &'a [usize],
        destinations: &'a [usize],
    ) -> impl Iterator<Item = Self> + 'a {
        destinations.chunks(Destinations::BITS as usize).map(|batch| Self::new(graph, sources, batch))
    }

    fn new(graph: &Graph, sources: &[usize], destinations: &[usize]) -> Self {
        let mut distance = vec![[0; 3]; graph.node_count()];
        let mut rings: Vec<Vec<(usize, Destinations)>> = Vec::new();
        let mut ring: Vec<_> = destinations.iter().enumerate().map(|(bit, &node)| (node, 1 << bit)).collect();
        let mut arriving = vec![0; graph.node_count()];
        while !ring.is_empty() {
            let mut reached = Vec::new();
            for &(node, set) in &ring {
                distance[node][rings.len() % 3] |= set;
                for neighbour in graph.neighbours(node) {
                    if arriving[neighbour] == 0 {
                        reached.push(neighbour);
                    }
                    arriving[neighbour] |= set;
                }
            }
            rings.push(ring);
            let newly_reached = |node: usize| {
                let [a, b, c] = distance[node];
                Some((node, std::mem::take(&mut arriving[node]) & !(a | b | c))).filter(|&(_, set)| set != 0)
            };
            ring = reached.into_iter().filter_map(newly_reached).collect();
        }

        let mut present = vec![0; graph.node_count()];
        sources.iter().for_each(|&source| present[source] = Destinations::MAX);
        for (links, ring) in rings.iter().enumerate().skip(1).rev() {
            for &(node, set) in ring {
                let leaving = set & present[node];
                for neighbour in graph.neighbours(node) {
                    present[neighbour] |= leaving & distance[neighbour][(links - 1) % 3];
                }
            }
        }
        Self { distance, present }
    }

    /// The destinations whose traffic goes from a node to its neighbour.
    pub fn across(&self, from: usize, to: usize) -> Destinations {
        let (far, near) = (self.distance[from], self.distance[to]);
        self.present[from] & (far[1] & near[0] | far[2] & near[1] | far[0] & near[2])
    }
}
