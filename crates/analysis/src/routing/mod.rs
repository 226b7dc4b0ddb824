//! Equal-cost shortest-path routing, and the buffer dependencies that it creates.
//!
//! An *edge* is a switch with hosts on it. Traffic is taken to flow between every two edges. *Twins*
//! are switches with the same neighbours, such as the leaves of a pod. They are routed to alike, which keeps the
//! work on a regular fabric near to linear in its size.

mod dependencies;
mod flows;
mod graph;

use foldhash::HashMap;

use dependencies::Dependencies;
use flows::Flows;
pub use graph::Graph;

/// By channel: whether any traffic crosses it.
pub fn used_channels(graph: &Graph, edges: &[usize]) -> Vec<bool> {
    // One of each set of twins stands for the rest as a destination.
    let mut first_with = HashMap::default();
    let mut stand_in: Vec<usize> = (0..graph.node_count()).collect();
    for &edge in edges {
        stand_in[edge] = *first_with.entry(graph.neighbour_list(edge)).or_insert(edge);
    }
    let destinations: Vec<usize> = edges.iter().copied().filter(|&edge| stand_in[edge] == edge).collect();

    // A link is used if its counterpart at any twin is, in either direction.
    let counterpart = |(from, to): (usize, usize)| {
        let (a, b) = (stand_in[from], stand_in[to]);
        graph.channel(a.min(b), a.max(b))
    };
    let counterparts: Vec<usize> = graph.channels().filter_map(counterpart).collect();
    let mut is_used = vec![false; graph.channel_count()];
    for flows in Flows::batches(graph, edges, &destinations) {
        for ((from, to), &counterpart) in graph.channels().zip(&counterparts) {
            is_used[counterpart] |= flows.across(from, to) != 0;
        }
    }
    counterparts.into_iter().map(|counterpart| is_used[counterpart]).collect()
}

/// The nodes of a cycle of buffer dependencies among the channels that `can_pause` lists. It must say the
/// same of both directions of a link.
pub fn deadlock(graph: &Graph, edges: &[usize], can_pause: &[bool]) -> Option<Vec<usize>> {
    // A cycle can swap any switch for its twin, so long as it never turns straight back. Three always allow that.
    const TWINS_KEPT: usize = 3;
    let mut is_edge = vec![false; graph.node_count()];
    edges.iter().for_each(|&edge| is_edge[edge] = true);
    let mut twins: HashMap<_, usize> = HashMap::default();
    let keep = |node: usize| {
        let likeness = (is_edge[node], graph.neighbour_list(node), &can_pause[graph.channels_from(node)]);
        let earlier = twins.entry(likeness).or_default();
        *earlier += 1;
        *earlier <= TWINS_KEPT
    };
    let is_kept: Vec<bool> = (0..graph.node_count()).map(keep).collect();
    let kept = || graph.channels().zip(can_pause).filter(|&((from, to), _)| is_kept[from] && is_kept[to]);

    let smaller = Graph::new(graph.node_count(), kept().map(|(ends, _)| ends));
    let edges: Vec<usize> = edges.iter().copied().filter(|&edge| is_kept[edge]).collect();
    Dependencies::new(&smaller, &edges).cycle(&Vec::from_iter(kept().map(|(_, &pauses)| pauses)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn cycle(graph: &Graph, edges: &[usize]) -> Option<Vec<usize>> {
        deadlock(graph, edges, &vec![true; graph.channel_count()])
    }

    #[test]
    fn one_lossy_link_opens_a_ring() {
        let graph = ring(5);
        let can_pause = Vec::from_iter(graph.channels().map(|(a, b)| a + b != 1));
        assert_eq!(deadlock(&graph, &[0, 1, 2, 3, 4], &can_pause), None);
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
        assert_eq!(cycle(&without(&[(0, 100)]), &leaves), None);
        let bouncing = without(&[(0, 100), (99, 101)]);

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
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 500, ..Default::default() })]

        #[test]
        fn agrees_with_listing_every_path(
            links in prop::collection::vec((0..8usize, 0..8usize), 0..18),
            edges in prop::collection::btree_set(0..8usize, 0..8),
            twins in 0..6usize,
            lossy in 0..24usize,
        ) {
            // The nodes from 8 on are twins of node 0. One node's links may be lossy.
            let of_twins = links.iter().filter(|link| link.0 == 0 && link.1 != 0).flat_map(|link| (8..8 + twins).map(|twin| (twin, link.1)));
            let graph = Graph::new(8 + twins, links.iter().copied().filter(|link| link.1 != 0).chain(of_twins));
            let edges = Vec::from_iter((0..8 + twins).filter(|&node| edges.contains(if node < 8 { &node } else { &0 })));
            let paths = all_paths(&graph, &edges);

            let used: BTreeSet<_> = paths.iter().flat_map(|path| path.windows(2)).map(|it| graph.channel(it[0], it[1])).collect();
            prop_assert_eq!(&used_channels(&graph, &edges), &Vec::from_iter((0..graph.channel_count()).map(|it| used.contains(&Some(it)))));

            // Turns that lead nowhere drain; any that are left lie on or before a cycle.
            let turns: BTreeSet<&[usize]> = paths.iter().flat_map(|path| path.windows(3)).filter(|turn| !turn.contains(&lossy)).collect();
            let mut stuck = turns.clone();
            while let Some(&turn) = stuck.iter().find(|turn| stuck.iter().all(|next| next[..2] != turn[1..])) {
                stuck.remove(turn);
            }
            let found = deadlock(&graph, &edges, &Vec::from_iter(graph.channels().map(|(a, b)| a != lossy && b != lossy)));
            prop_assert_eq!(found.is_some(), !stuck.is_empty());

            let twice = found.unwrap_or_default().repeat(2);
            prop_assert!(twice.windows(3).all(|turn| turns.contains(turn)));
        }
    }
}
