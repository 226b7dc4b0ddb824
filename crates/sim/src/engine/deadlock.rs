//! Finds queues that pause each other in a cycle, and says what holds a flow up.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rocectl_model::units::Picos;

use super::profile::Profile;
use super::{Engine, bits};
use crate::network::{MICROSECOND, peer};
use crate::outcome::{Deadlock, QueueId, Unfinished};

/// How long a queue must have been paused without a break to count as stuck.
pub(super) const STUCK_FOR: u64 = 1_000 * MICROSECOND;
/// A fabric that locks up again after each recovery would otherwise fill the report.
const MOST_REPORTED: usize = 100;

impl<P: Profile> Engine<'_, P> {
    fn is_stuck(&self, port: u32, priority: u8, least: u64) -> bool {
        self.ports[port as usize].paused >> priority & 1 != 0
            && self.pauses[self.index(port, priority)].since + least <= self.now
    }

    /// Records each new cycle of queues that have been stuck for `least`, each holding what pauses the one before.
    pub(super) fn look_for_deadlock(&mut self, least: u64) {
        let mut graph = DiGraph::<usize, ()>::new();
        let mut nodes = BTreeMap::new();
        for (port, state) in (0..self.network.ports.len() as u32).zip(&self.ports) {
            for priority in bits(state.paused & state.waiting as u8) {
                if self.is_stuck(port, priority, least) && !self.network.owner(port).is_host {
                    let queue = self.index(port, priority);
                    nodes.insert(queue, graph.add_node(queue));
                }
            }
        }
        for (&queue, &node) in &nodes {
            let mut groups: Vec<u32> = self.queues[queue].packets.iter().map(|packet| packet.tag).collect();
            groups.sort_unstable();
            groups.dedup();
            for group in groups.into_iter().filter(|&group| self.groups[group as usize].is_pausing) {
                let (ingress, priority) = self.port_and_priority(group as usize);
                let paused = if self.network.config(ingress).global_pause { u8::MAX } else { 1 << priority };
                for upstream in
                    bits(paused).filter_map(|priority| nodes.get(&self.index(peer(ingress), priority)))
                {
                    graph.add_edge(*upstream, node, ());
                }
            }
        }
        for component in kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1) {
            let queues = component.iter().map(|&node| graph[node]);
            if queues.clone().all(|queue| !self.deadlocked_queues.contains(&queue))
                && self.deadlocks.len() < MOST_REPORTED
            {
                let cycle = cycle_within(&graph, &component);
                self.deadlocks.push(Deadlock {
                    since: Picos(cycle.iter().map(|&queue| self.pauses[queue].since).max().unwrap_or(0)),
                    broken_at: None,
                    cycle: cycle.iter().map(|&queue| self.queue_id(queue)).collect(),
                });
                self.deadlocked_queues.extend(queues);
            }
        }
    }

    pub(super) fn queue_id(&self, index: usize) -> QueueId {
        let (port, priority) = self.port_and_priority(index);
        QueueId { port, priority }
    }

    /// A watchdog has emptied this queue.
    pub(super) fn note_recovery(&mut self, queue: usize) {
        let id = self.queue_id(queue);
        for deadlock in self.deadlocks.iter_mut().filter(|deadlock| deadlock.cycle.contains(&id)) {
            deadlock.broken_at.get_or_insert(Picos(self.now));
        }
        if self.deadlocks.iter().all(|deadlock| deadlock.broken_at.is_some()) {
            self.deadlocked_queues.clear();
        }
    }

    /// What stands in the way of a queue pair's data or ACKs, if anything lasting does.
    pub(super) fn obstacle(&self, queue_pair: u32) -> Option<Unfinished> {
        let paths = [self.senders[queue_pair as usize].path, self.receivers[queue_pair as usize].ack_path];
        let obstacles = paths.into_iter().flat_map(|path| self.hops_of(path)).filter_map(|hop| {
            let state = &self.ports[hop.port as usize];
            match self.conditions.get(hop.port as usize) {
                None => (state.paused != 0).then_some(Unfinished::ReceiverStalled),
                Some(condition) if condition.outages > 0 => Some(Unfinished::LinkDown),
                Some(_) if self.deadlocked_queues.contains(&self.index(hop.port, hop.priority)) => {
                    Some(Unfinished::Deadlock)
                }
                Some(_) if state.discarding >> hop.priority & 1 != 0 => Some(Unfinished::Watchdog),
                Some(_) => self.is_stuck(hop.port, hop.priority, STUCK_FOR).then_some(Unfinished::Paused),
            }
        });
        obstacles.min()
    }
}

/// One cycle of a strongly connected component, starting at its lowest queue.
fn cycle_within(graph: &DiGraph<usize, ()>, component: &[NodeIndex]) -> Vec<usize> {
    let mut walk: Vec<NodeIndex> = Vec::new();
    let mut next = component.iter().copied().min();
    while let Some(node) = next {
        if let Some(start) = walk.iter().position(|&seen| seen == node) {
            walk.drain(..start);
            break;
        }
        walk.push(node);
        next = graph.neighbors(node).filter(|onward| component.contains(onward)).min();
    }
    walk.into_iter().map(|node| graph[node]).collect()
}
