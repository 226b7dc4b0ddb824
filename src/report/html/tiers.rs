//! Sorts devices into rows, hosts at the bottom, in an order that keeps neighbours close.

use std::collections::HashSet;

use rocectl_analysis::routing::Graph;
use rocectl_analysis::topology::Topology;
use rocectl_model::text::natural_order;

/// Switches further from the hosts than this share the top row.
const HIGHEST_TIER: u32 = 5;

/// The nodes of each row, from the bottom. No row is empty.
pub fn rows(topology: &Topology<'_>) -> Vec<Vec<usize>> {
    let graph = Graph::new(
        topology.nodes.len(),
        topology.links.iter().map(|link| (link.ends[0].node, link.ends[1].node)),
    );
    let mut rows = vec![Vec::new(); HIGHEST_TIER as usize + 1];
    for (node, tier) in tiers(topology, &graph).into_iter().enumerate() {
        rows[tier.min(HIGHEST_TIER) as usize].push(node);
    }
    for row in &mut rows {
        row.sort_by(|&a, &b| natural_order(topology.nodes[a].name, topology.nodes[b].name));
    }
    // The lowest switches keep the order of their names, and the other rows follow them.
    let mut place = vec![None; topology.nodes.len()];
    for tier in [1, 0].into_iter().chain(2..rows.len()) {
        if tier != 1 {
            rows[tier].sort_by_cached_key(|&node| {
                graph.neighbours(node).filter_map(|other| place[other]).min().unwrap_or(usize::MAX)
            });
        }
        if tier != 0 {
            place.fill(None);
            rows[tier].iter().enumerate().for_each(|(index, &node)| place[node] = Some(index));
        }
    }
    rows.retain(|row| !row.is_empty());
    rows
}

fn tiers(topology: &Topology<'_>, graph: &Graph) -> Vec<u32> {
    let is_switch = |node: usize| topology.nodes[node].is_switch();
    let switches = || (0..topology.nodes.len()).filter(|&node| is_switch(node));
    let mut leaves: Vec<usize> =
        switches().filter(|&node| graph.neighbours(node).any(|other| !is_switch(other))).collect();
    if leaves.is_empty() {
        // With no host in sight, a leaf is known by having the fewest links.
        let linked = switches().filter(|&node| graph.neighbours(node).next().is_some());
        leaves.extend(linked.min_by_key(|&node| graph.neighbour_list(node).len()));
    }
    // A switch that is cabled like a leaf is one, though its hosts were not seen.
    let uplinks = |node: usize| graph.neighbours(node).filter(|&other| is_switch(other)).collect::<Vec<_>>();
    let known: HashSet<Vec<usize>> = leaves.iter().map(|&leaf| uplinks(leaf)).collect();
    leaves = switches().filter(|&node| known.contains(&uplinks(node))).collect();
    let distances = graph.distances(&leaves);
    (0..topology.nodes.len())
        .map(|node| if is_switch(node) { 1 + distances[node].unwrap_or(0) } else { 0 })
        .collect()
}
