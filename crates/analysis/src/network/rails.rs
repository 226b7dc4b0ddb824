//! Rails, inferred from the cabling: each leaf takes the NICs of one name, or of a few, from all its hosts.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::topology::{End, Topology};

/// Fewer NICs of one name than this on a leaf show no habit.
const FEWEST_ON_A_RAIL: usize = 3;

#[derive(Debug, Default)]
pub struct Rails<'a> {
    /// By leaf: the names of the NICs that belong there, with how many of each it has.
    pub by_leaf: HashMap<usize, Vec<(&'a str, usize)>>,
    /// The hosts' ports that are on a leaf of another rail, in order.
    pub strays: Vec<End>,
}

impl<'a> Rails<'a> {
    pub fn new(topology: &Topology<'a>) -> Self {
        let is_switch = |end: End| topology.nodes[end.node].is_switch();
        let mut attached: BTreeMap<usize, BTreeMap<&'a str, Vec<End>>> = BTreeMap::new();
        for link in &topology.links {
            let [a, b] = link.ends;
            let (host, leaf) = if is_switch(a) { (b, a) } else { (a, b) };
            let name = topology.port_name(host);
            if is_switch(leaf) && !is_switch(host) && !name.is_empty() {
                attached.entry(leaf.node).or_default().entry(name).or_default().push(host);
            }
        }
        let mut rails = Self::default();
        let mut rare = Vec::new();
        for (leaf, by_name) in attached {
            let most = by_name.values().map(Vec::len).max().unwrap_or_default();
            for (name, ends) in by_name.into_iter().filter(|_| most >= FEWEST_ON_A_RAIL) {
                if ends.len() == 1 || ends.len() * 4 <= most {
                    rare.extend(ends);
                } else {
                    rails.by_leaf.entry(leaf).or_default().push((name, ends.len()));
                }
            }
        }
        // A name that is rare everywhere belongs to another kind of server, and so does a host with one leaf.
        let usual: foldhash::HashSet<&str> =
            rails.by_leaf.values().flatten().map(|&(name, _)| name).collect();
        let has_other_leaf = |end: End| {
            let leaf = |end: End| Some(topology.link_at(end)?.other(end).node);
            topology.ends(end.node).filter_map(leaf).any(|other| Some(other) != leaf(end))
        };
        rare.retain(|&end| usual.contains(topology.port_name(end)) && has_other_leaf(end));
        rare.sort_unstable();
        // So does a host with far more or fewer links than any that has the name in its usual place.
        let cabled = |node: usize| topology.ends(node).filter(|&end| topology.link_at(end).is_some()).count();
        let mut sizes: HashMap<&str, foldhash::HashSet<usize>> = HashMap::default();
        let ends = topology.links.iter().filter(|_| !rare.is_empty()).flat_map(|link| link.ends);
        for end in ends.filter(|&end| !is_switch(end) && rare.binary_search(&end).is_err()) {
            sizes.entry(topology.port_name(end)).or_default().insert(cabled(end.node));
        }
        rare.retain(|&end| {
            let mut usual = sizes.get(topology.port_name(end)).into_iter().flatten();
            usual.any(|&size| size.abs_diff(cabled(end.node)) * 4 <= size)
        });
        rails.strays = rare;
        rails
    }

    /// Where hosts with the same NICs and leaves are cabled in two ways, and neither is rare: each way's ports that
    /// differ from the other's, the fewer first.
    pub fn disputes(&self, topology: &Topology<'a>) -> Vec<[Vec<End>; 2]> {
        // By the NICs' names and the set of leaves, and then by each NIC's leaf.
        let mut groups: BTreeMap<_, BTreeMap<Vec<usize>, Vec<End>>> = BTreeMap::new();
        for host in (0..topology.nodes.len()).filter(|&node| !topology.nodes[node].is_switch()) {
            let cable =
                |end: End| Some((topology.port_name(end), topology.link_at(end)?.other(end).node, end));
            let mut cables = Vec::from_iter(topology.ends(host).filter_map(cable));
            cables.retain(|&(name, leaf, _)| !name.is_empty() && topology.nodes[leaf].is_switch());
            cables.sort_unstable();
            let names = Vec::from_iter(cables.iter().map(|&(name, ..)| name));
            let leaves = Vec::from_iter(cables.iter().map(|&(_, leaf, _)| leaf));
            let set = BTreeSet::from_iter(leaves.iter().copied());
            // With more NICs than leaves, no leaf is one NIC's own.
            if set.len() > 1 && set.len() == names.len() {
                let ways = groups.entry((names, set)).or_default();
                ways.entry(leaves).or_default().extend(cables.iter().map(|&(.., end)| end));
            }
        }
        let dispute = |ways: BTreeMap<Vec<usize>, Vec<End>>| {
            let [(a, of_a), (b, of_b)] = <[_; 2]>::try_from(Vec::from_iter(ways)).ok()?;
            let differing = |ends: Vec<End>| {
                let differs = a.iter().zip(&b).map(|(a, b)| a != b).cycle();
                Vec::from_iter(
                    ends.into_iter().zip(differs).filter_map(|(end, differs)| differs.then_some(end)),
                )
            };
            let mut sides = [of_a, of_b].map(differing);
            sides.sort_by_key(Vec::len);
            sides.iter().flatten().all(|end| self.strays.binary_search(end).is_err()).then_some(sides)
        };
        groups.into_values().filter_map(dispute).collect()
    }

    pub fn belongs(&self, name: &str, leaf: usize) -> bool {
        self.by_leaf.get(&leaf).is_some_and(|names| names.iter().any(|&(usual, _)| usual == name))
    }
}
