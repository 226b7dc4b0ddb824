//! The forwarding graph, in plain numbers.

use std::ops::Range;

/// Switches and who neighbours whom. Parallel links count once.
///
/// A channel is one direction of a link. Those that leave a node are numbered consecutively.
#[derive(Debug, Clone)]
pub struct Graph {
    first_channel: Vec<usize>,
    heads: Vec<u32>,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new(0, std::iter::empty())
    }
}

impl Graph {
    pub fn new(nodes: usize, links: impl Iterator<Item = (usize, usize)>) -> Self {
        let both_ways =
            links.filter(|(a, b)| a != b).flat_map(|(a, b)| [(a as u32, b as u32), (b as u32, a as u32)]);
        let mut channels: Vec<(u32, u32)> = both_ways.collect();
        channels.sort_unstable();
        channels.dedup();
        let first_channel =
            (0..=nodes).map(|node| channels.partition_point(|&(tail, _)| (tail as usize) < node)).collect();
        Self { first_channel, heads: channels.into_iter().map(|(_, head)| head).collect() }
    }

    pub fn node_count(&self) -> usize {
        self.first_channel.len() - 1
    }

    pub fn channel_count(&self) -> usize {
        self.heads.len()
    }

    /// Each channel's tail and head, in order.
    pub fn channels(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (0..self.node_count())
            .flat_map(move |node| self.neighbours(node).map(move |neighbour| (node, neighbour)))
    }

    pub fn channels_from(&self, node: usize) -> Range<usize> {
        self.first_channel[node]..self.first_channel[node + 1]
    }

    /// The node that a channel leads to.
    pub fn head(&self, channel: usize) -> usize {
        self.heads[channel] as usize
    }

    pub fn tail(&self, channel: usize) -> usize {
        self.first_channel.partition_point(|&first| first <= channel) - 1
    }

    pub fn channel(&self, from: usize, to: usize) -> Option<usize> {
        let place = self.neighbour_list(from).binary_search(&(to as u32)).ok()?;
        Some(self.first_channel[from] + place)
    }

    /// In ascending order.
    pub fn neighbour_list(&self, node: usize) -> &[u32] {
        &self.heads[self.channels_from(node)]
    }

    pub fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.neighbour_list(node).iter().map(|&neighbour| neighbour as usize)
    }

    /// For each node, the lowest node that it can reach.
    pub fn components(&self) -> Vec<usize> {
        let mut components: Vec<usize> = (0..self.node_count()).collect();
        for lowest in 0..self.node_count() {
            let mut pending = Vec::from_iter((components[lowest] == lowest).then_some(lowest));
            while let Some(node) = pending.pop() {
                let unmarked = |&next: &usize| std::mem::replace(&mut components[next], lowest) != lowest;
                pending.extend(self.neighbours(node).filter(unmarked));
            }
        }
        components
    }

    /// The number of links from each node to the nearest of `starts`.
    pub fn distances(&self, starts: &[usize]) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.node_count()];
        let mut frontier = starts.to_vec();
        for distance in 0.. {
            frontier.retain(|&node| distances[node].is_none() && distances[node].replace(distance).is_none());
            if frontier.is_empty() {
                break;
            }
            let next = frontier.iter().flat_map(|&node| self.neighbours(node));
            frontier = next.filter(|&node| distances[node].is_none()).collect();
        }
        distances
    }
}
