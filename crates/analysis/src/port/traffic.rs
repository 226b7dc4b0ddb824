//! Which priorities the byte counters show RDMA in.

use rocectl_model::counters::{Counter, Direction};
use rocectl_model::host::HostPort;
use rocectl_model::{Origin, Priority, PrioritySet};

/// Less RDMA than this is set-up chatter.
const LEAST_RDMA_BYTES: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// Between two readings.
    Interval,
    /// Totals, which include traffic from before the last change of settings.
    SinceBoot,
}

/// The bytes in one direction.
#[derive(Debug, Clone)]
pub struct Split<'a> {
    rdma: (u64, &'a Origin),
    /// All traffic of each priority, RDMA or not.
    by_priority: [Option<(u64, &'a Origin)>; 8],
}

impl<'a> Split<'a> {
    /// `None` without RDMA traffic, or without counters for it.
    pub fn of(port: &HostPort<'a>, direction: Direction, span: Span) -> Option<Self> {
        let read = |counter| match span {
            Span::Interval => port
                .growth(counter)
                .filter(|growth| !growth.was_reset)
                .map(|growth| (growth.amount, &growth.last.origin)),
            Span::SinceBoot => port.total(counter).map(|total| (total.value, &total.origin)),
        };
        let rdma = read(Counter::RdmaBytes(direction)).filter(|&(bytes, _)| bytes >= LEAST_RDMA_BYTES)?;
        let mut by_priority = [None; 8];
        Priority::all()
            .for_each(|priority| by_priority[priority.index()] = read(Counter::Bytes(direction, priority)));
        by_priority.iter().any(Option::is_some).then_some(Self { rdma, by_priority })
    }

    fn bytes(&self, priorities: PrioritySet) -> f64 {
        priorities
            .iter()
            .filter_map(|priority| self.by_priority[priority.index()])
            .map(|(bytes, _)| bytes as f64)
            .sum()
    }

    /// The least share of the RDMA bytes that must have been outside `priorities`.
    ///
    /// The other priorities must have carried them too, because RDMA looped back inside the NIC is in none.
    pub fn share_outside(&self, priorities: PrioritySet) -> f64 {
        let rdma = self.rdma.0 as f64;
        let is_counted = priorities.iter().all(|priority| self.by_priority[priority.index()].is_some());
        let accounts_for_all = self.bytes(PrioritySet::ALL) >= rdma;
        let left_over = if is_counted || accounts_for_all { rdma - self.bytes(priorities) } else { 0.0 };
        (left_over.min(self.bytes(PrioritySet::ALL.without(priorities))) / rdma).max(0.0)
    }

    /// Those that carried at least a twentieth as much as RDMA did.
    pub fn busy_priorities(&self) -> PrioritySet {
        Priority::all()
            .filter(|&priority| self.bytes(PrioritySet::NONE.with(priority)) * 20.0 >= self.rdma.0 as f64)
            .collect()
    }

    pub fn evidence(&self, priorities: PrioritySet) -> Vec<&'a Origin> {
        let rows = priorities.iter().filter_map(|priority| self.by_priority[priority.index()]);
        [self.rdma].into_iter().chain(rows).map(|(_, origin)| origin).collect()
    }
}

/// What the port sends: over the interval if there is one, else since boot.
pub fn sent<'a>(port: &HostPort<'a>) -> Option<Split<'a>> {
    Split::of(port, Direction::Tx, Span::Interval).or_else(|| Split::of(port, Direction::Tx, Span::SinceBoot))
}

/// The priorities that must have carried a good part of the RDMA that the port sent.
pub fn rdma_priorities(port: &HostPort<'_>) -> Option<PrioritySet> {
    let split = sent(port)?;
    let is_needed = |&priority: &Priority| {
        split.share_outside(PrioritySet::ALL.without(PrioritySet::NONE.with(priority))) >= 0.25
    };
    Some(Priority::all().filter(is_needed).collect::<PrioritySet>()).filter(|set| !set.is_empty())
}

/// The one priority that carried nearly all of the port's traffic, RDMA or not, between the readings.
pub fn only_busy_priority(port: &HostPort<'_>) -> Option<Priority> {
    let bytes = |priority| {
        Direction::BOTH
            .into_iter()
            .filter_map(|way| port.growth(Counter::Bytes(way, priority)))
            .map(|growth| growth.amount as f64)
            .reduce(|a, b| a + b)
    };
    let all: Vec<f64> = Priority::all().map(bytes).collect::<Option<_>>()?;
    let total: f64 = all.iter().sum();
    Priority::all().find(|priority| all[priority.index()] > 0.99 * total)
}
