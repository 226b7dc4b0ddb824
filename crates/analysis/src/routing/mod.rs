//! Equal-cost shortest-path routing, and the buffer dependencies that it creates.
//!
//! An *edge* is a switch with hosts on it. Traffic is taken to flow between every two edges.

mod dependencies;
mod flows;
mod graph;

use foldhash::HashMap;

pub use dependencies::Dependencies;
use flows::Flows;
pub use graph::Graph;

/// What routing between the edges does, found without visiting every pair of them.
pub struct Survey {
    /// By channel: whether any traffic crosses it.
    pub is_used: Vec<bool>,
    /// Whether some path comes down towards the edges and then fails to go on down. Every cycle of
    /// dependencies has such a turn at its lowest switch, so without one there is no deadlock.
    pub has_valley: bool,
}

impl Survey {
    pub fn new(graph: &Graph, edges: &[usize]) -> Self {
        // Edges with the same neighbours, such as the leaves of a pod, are routed to alike: one stands for all.
        let mut first_with = HashMap::default();
        let mut stand_in: Vec<usize> = (0..graph.node_count()).collect();
        for &edge in edges {
            stand_in[edge] = *first_with.entry(graph.neighbour_list(edge)).or_insert(edge);
        }
        let destinations: Vec<usize> = edges.iter().copied().filter(|&edge| stand_in[edge] == edge).collect();

        let tier = graph.distances(edges);
        let mut survey = Self { is_used: vec![false; graph.channel_count()], has_valley: false };
        for flows in Flows::batches(graph, edges, &destinations) {
            for node in 0..graph.node_count() {
                let (mut from_above, mut upwards) = (0, 0);
                for channel in graph.channels_from(node) {
                    let neighbour = graph.head(channel);
                    let leaving = flows.across(node, neighbour);
                    survey.is_used[channel] |= leaving != 0;
                    if tier[neighbour] >= tier[node] {
                        upwards |= leaving;
                        from_above |= flows.across(neighbour, node);
                    }
                }
                survey.has_valley |= from_above & upwards != 0;
            }
        }
        survey.share_among_twins(graph, &stand_in);
        survey
    }

    /// A link is used if its counterpart at any twin is.
    fn share_among_twins(&mut self, graph: &Graph, stand_in: &[usize]) {
        let counterpart = |node: usize, channel: usize| {
            let (a, b) = (stand_in[node], stand_in[graph.head(channel)]);
            graph.channel(a.min(b), a.max(b)).unwrap_or(channel)
        };
        let channels =
            (0..graph.node_count()).flat_map(|node| graph.channels_from(node).map(move |it| (node, it)));
        let counterparts: Vec<usize> = channels.map(|(node, channel)| counterpart(node, channel)).collect();
        for (channel, &counterpart) in counterparts.iter().enumerate() {
            self.is_used[counterpart] |= self.is_used[channel];
        }
        for (channel, &counterpart) in counterparts.iter().enumerate() {
            self.is_used[channel] = self.is_used[counterpart];
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn cycle(graph: &Graph, edges: &[usize]) -> Option<Vec<usize>> {
        Dependencies::new(graph, edges).cycle(&vec![true; graph.channel_count()])
    }

    fn ring(nodes: usize) -> Graph {
        Graph::new(nodes, (0..nodes).map(|node| (node, (node + 1) % nodes)))
    }

    #[test]
    fn a_ring_deadlocks_once_traffic_passes_through_every_switch() {
        assert_eq!(cycle(&ring(3), &[0, 1, 2]), None);
        assert_eq!(cycle(&ring(4), &[0, 2]), None);
        assert_eq!(cycle(&ring(5), &[0, 1, 2, 3, 4]), Some(vec![0, 1, 2, 3, 4]));
        assert_eq!(cycle(&ring(200), &Vec::from_iter(0..200)).map(|nodes| nodes.len()), Some(200));
    }

    #[test]
    fn leaves_and_spines_deadlock_only_when_failures_make_traffic_bounce() {
        let leaves = Vec::from_iter(0..100);
        let without = |failed: &[(usize, usize)]| {
            let links = (0..100).flat_map(|leaf| [(leaf, 100), (leaf, 101)]);
            Graph::new(102, links.filter(|link| !failed.contains(link)))
        };
        assert!(!Survey::new(&without(&[(0, 100)]), &leaves).has_valley);
        let bouncing = without(&[(0, 100), (99, 101)]);
        assert!(Survey::new(&bouncing, &leaves).has_valley);
        assert_eq!(cycle(&bouncing, &leaves).map(|nodes| nodes.len()), Some(4));
    }

    /// Every shortest path between edges, the slow and plain way.
    fn all_paths(graph: &Graph, edges: &[usize]) -> Vec<Vec<usize>> {
        let mut complete = Vec::new();
        for &destination in edges {
            let distance = graph.distances(&[destination]);
            let mut partial: Vec<Vec<usize>> = edges.iter().map(|&source| vec![source]).collect();
            while let Some(path) = partial.pop() {
                let last = path[path.len() - 1];
                let nearer = graph.neighbours(last).filter(|&next| distance[next] < distance[last]);
                partial.extend(nearer.map(|next| [&path[..], &[next]].concat()));
                complete.extend((last == destination).then_some(path));
            }
        }
        complete
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

        #[test]
        fn agrees_with_listing_every_path(
            links in prop::collection::vec((0..8usize, 0..8usize), 0..18),
            edges in prop::collection::btree_set(0..8usize, 0..8),
        ) {
            let (graph, edges) = (Graph::new(8, links.into_iter()), Vec::from_iter(edges));
            let paths = all_paths(&graph, &edges);
            let survey = Survey::new(&graph, &edges);
            let used: BTreeSet<_> = paths.iter().flat_map(|path| path.windows(2)).map(|it| graph.channel(it[0], it[1])).collect();
            prop_assert_eq!(&survey.is_used, &Vec::from_iter((0..graph.channel_count()).map(|it| used.contains(&Some(it)))));

            // Turns that lead nowhere drain; any that are left lie on or before a cycle.
            let turns: BTreeSet<&[usize]> = paths.iter().flat_map(|path| path.windows(3)).collect();
            let mut stuck = turns.clone();
            while let Some(&turn) = stuck.iter().find(|turn| stuck.iter().all(|next| next[..2] != turn[1..])) {
                stuck.remove(turn);
            }
            let found = cycle(&graph, &edges);
            prop_assert_eq!(found.is_some(), !stuck.is_empty());
            prop_assert!(survey.has_valley || found.is_none());
            let twice = found.unwrap_or_default().repeat(2);
            prop_assert!(twice.windows(3).all(|turn| turns.contains(turn)));
        }
    }
}
