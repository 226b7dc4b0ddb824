//! Buffer dependencies: a channel waits on the next one that any of its traffic takes.

use std::collections::VecDeque;

use super::Graph;
use super::flows::{Destinations, Flows};

/// For each channel, a row of bits: the channels out of its head that it waits on.
pub struct Dependencies<'g> {
    graph: &'g Graph,
    first_word: Vec<usize>,
    words: Vec<u64>,
}

impl<'g> Dependencies<'g> {
    /// Of shortest-path routing between every two of `edges`.
    pub fn new(graph: &'g Graph, edges: &[usize]) -> Self {
        let row_length = |node: usize| graph.channels_from(node).len().div_ceil(64);
        let mut first_word = vec![0];
        for channel in 0..graph.channel_count() {
            first_word.push(first_word[channel] + row_length(graph.head(channel)));
        }
        let mut words = vec![0; first_word[graph.channel_count()]];
        let reverse: Vec<usize> = graph.channels().filter_map(|(from, to)| graph.channel(to, from)).collect();
        let (mut leaving, mut row) = (Vec::new(), Vec::new());
        for flows in Flows::batches(graph, edges, edges) {
            for node in 0..graph.node_count() {
                leaving.clear();
                let onward = graph.neighbours(node).map(|next| flows.across(node, next));
                leaving.extend(onward.enumerate().filter(|&(_, set)| set != 0));
                // Neighbours in one tier bring the same traffic, so a row usually serves many of them.
                let mut row_is_for: Destinations = 0;
                for channel in graph.channels_from(node) {
                    let arriving = flows.across(graph.head(channel), node);
                    if arriving == 0 {
                        continue;
                    }
                    if std::mem::replace(&mut row_is_for, arriving) != arriving {
                        row.clear();
                        row.resize(row_length(node), 0u64);
                        for &(place, _) in leaving.iter().filter(|&(_, set)| set & arriving != 0) {
                            row[place / 64] |= 1 << (place % 64);
                        }
                    }
                    let known = &mut words[first_word[reverse[channel]]..];
                    known.iter_mut().zip(&row).for_each(|(known, new)| *known |= new);
                }
            }
        }
        Self { graph, first_word, words }
    }

    fn awaited(&self, channel: usize) -> impl Iterator<Item = usize> + '_ {
        let first = self.graph.channels_from(self.graph.head(channel)).start;
        let row = &self.words[self.first_word[channel]..self.first_word[channel + 1]];
        row.iter().enumerate().flat_map(move |(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| first + index * 64 + rest.trailing_zeros() as usize)
        })
    }

    /// The nodes of a cycle, from the lowest, among the channels that `can_pause` lists.
    pub fn cycle(&self, can_pause: &[bool]) -> Option<Vec<usize>> {
        let channels = self.shortest_cycle_through(self.channel_on_a_cycle(can_pause)?, can_pause)?;
        let mut nodes: Vec<usize> = channels.into_iter().map(|channel| self.graph.tail(channel)).collect();
        let lowest = (0..nodes.len()).min_by_key(|&place| nodes[place])?;
        nodes.rotate_left(lowest);
        Some(nodes)
    }

    fn channel_on_a_cycle(&self, can_pause: &[bool]) -> Option<usize> {
        let mut drains: Vec<bool> = can_pause.iter().map(|pauses| !pauses).collect();
        let mut on_path = vec![false; drains.len()];
        for start in 0..drains.len() {
            let mut path = Vec::new();
            if !drains[start] {
                on_path[start] = true;
                path.push((start, self.awaited(start)));
            }
            while let Some((channel, awaited)) = path.last_mut() {
                match awaited.find(|&next| !drains[next]) {
                    Some(next) if on_path[next] => return Some(next),
                    Some(next) => {
                        on_path[next] = true;
                        path.push((next, self.awaited(next)));
                    }
                    None => {
                        drains[*channel] = true;
                        path.pop();
                    }
                }
            }
        }
        None
    }

    fn shortest_cycle_through(&self, start: usize, can_pause: &[bool]) -> Option<Vec<usize>> {
        let mut before = vec![None; can_pause.len()];
        let mut pending = VecDeque::from([start]);
        while let Some(channel) = pending.pop_front() {
            for next in self.awaited(channel) {
                if next == start {
                    let mut cycle: Vec<usize> =
                        std::iter::successors(Some(channel), |&it| before[it]).collect();
                    cycle.reverse();
                    return Some(cycle);
                }
                if can_pause[next] && before[next].is_none() {
                    before[next] = Some(channel);
                    pending.push_back(next);
                }
            }
        }
        None
    }
}
