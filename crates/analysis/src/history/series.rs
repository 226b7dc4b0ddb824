//! A counter's readings as stretches of steady rate.

use rocectl_model::counters::{Counters, step};
use rocectl_model::history::Instant;
use rocectl_model::text::short_host_name;
use rocectl_model::{Known, Subject};

use crate::network::{LinkEnd, Port};

/// From one dated reading to the next.
#[derive(Debug, Clone, Copy)]
pub(super) struct Segment<'a> {
    pub start: Instant,
    pub end: Instant,
    /// After a reset, what was counted since.
    pub amount: u64,
    pub before: &'a Known<u64>,
    pub after: &'a Known<u64>,
}

impl Segment<'_> {
    pub fn seconds(&self) -> f64 {
        self.end.seconds_since(self.start)
    }

    pub fn rate(&self) -> f64 {
        self.amount as f64 / self.seconds()
    }

    /// What it counted between two times, at its steady rate.
    pub fn within(&self, start: Instant, end: Instant) -> f64 {
        self.rate() * end.min(self.end).seconds_since(start.max(self.start)).max(0.0)
    }
}

pub(super) fn segments(series: &[Known<u64>]) -> Vec<Segment<'_>> {
    let dated =
        Vec::from_iter(series.iter().filter_map(|reading| Some((Instant::of(&reading.origin)?, reading))));
    let each = dated.windows(2).filter(|pair| pair[0].0 < pair[1].0).map(|pair| {
        let ((start, before), (end, after)) = (pair[0], pair[1]);
        Segment { start, end, amount: step(before.value, after.value).unwrap_or(after.value), before, after }
    });
    each.collect()
}

/// The time between readings. Thinning leaves the last of them as they came.
pub(super) fn usual_step(segments: &[Segment<'_>]) -> f64 {
    segments.iter().map(Segment::seconds).fold(f64::INFINITY, f64::min)
}

pub(super) fn counters_of<'a>(end: &LinkEnd<'a>) -> impl Iterator<Item = &'a Counters> + use<'a> {
    let all = match &end.port {
        Port::Host(port) => [Some(&port.netdev.counters), Some(&port.rdma.counters)],
        Port::Switch(_, port) => [Some(&port.counters), None],
    };
    all.into_iter().flatten()
}

/// An exporter may know a port by only one of its names, and its host with or without the domain.
pub fn is_same_port(a: &Subject, b: &Subject) -> bool {
    let has_same_name = match (&a.port, &b.port) {
        (Some(a), Some(b)) => a == b,
        _ => a.rdma_device.is_some() && a.rdma_device == b.rdma_device,
    };
    has_same_name
        && (a.device == b.device
            || a.device == short_host_name(&b.device)
            || short_host_name(&a.device) == b.device)
}
