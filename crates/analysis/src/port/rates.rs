//! How fast a port's counters rose from each reading to the next.

use std::collections::BTreeMap;

use rocectl_model::counters::{Counter, Direction, step};
use rocectl_model::host::HostPort;
use rocectl_model::{Known, Priority, Time};

/// The rise of a counter, or of several that were read together, between two neighbouring readings.
#[derive(Debug, Clone, Copy)]
pub struct Rate<'a> {
    /// When the later reading was taken, in nanoseconds.
    pub end: i64,
    pub seconds: f64,
    pub per_second: f64,
    /// The later reading of the counter that rose most.
    pub reading: &'a Known<u64>,
}

/// Oldest first. Readings without a time, and a counter's reset, give no rate.
pub fn summed<'a>(port: &HostPort<'a>, counters: impl IntoIterator<Item = Counter>) -> Vec<Rate<'a>> {
    let mut by_end: BTreeMap<i64, Rate<'a>> = BTreeMap::new();
    for rate in counters.into_iter().flat_map(|counter| port.series(counter).windows(2)).filter_map(between) {
        let sum = by_end.entry(rate.end).or_insert(Rate { per_second: 0.0, ..rate });
        if rate.per_second > sum.per_second {
            sum.reading = rate.reading;
        }
        sum.per_second += rate.per_second;
    }
    by_end.into_values().collect()
}

/// The rise a second between the last two readings. `None` if none of the counters has one.
pub fn latest(port: &HostPort<'_>, counters: impl IntoIterator<Item = Counter>) -> Option<f64> {
    let rates = counters.into_iter().filter_map(|counter| between(port.series(counter).last_chunk::<2>()?));
    rates.map(|rate| rate.per_second).reduce(|a, b| a + b)
}

/// What counts a port's throughput: its RDMA bytes or, where the driver has no such counter, all its bytes.
pub fn throughput_counters(port: &HostPort<'_>, way: Direction) -> Vec<Counter> {
    match port.total(Counter::RdmaBytes(way)) {
        Some(_) => vec![Counter::RdmaBytes(way)],
        None => Priority::all().map(|priority| Counter::Bytes(way, priority)).collect(),
    }
}

fn between(pair: &[Known<u64>]) -> Option<Rate<'_>> {
    let [before, reading] = pair else { return None };
    let (Time::Wall(end) | Time::Elapsed(end)) = reading.origin.time()?;
    let seconds = reading.origin.since(&before.origin)?.seconds();
    Some(Rate { end, seconds, per_second: step(before.value, reading.value)? as f64 / seconds, reading })
}
