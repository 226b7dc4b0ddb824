//! Counters under names that are the same for every vendor, and their growth between readings.

use std::fmt::Display;

use crate::fact::Known;
use crate::history::Instant;
use crate::origin::Origin;
use crate::settings::{Settings, Visitor};
use crate::thinning::thin;
use crate::units::{Interval, Priority};

/// As seen from the port. A received pause means that the peer is slowing this port.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Rx,
    Tx,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Rx, Self::Tx];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// All wire traffic of a priority.
    Bytes(Direction, Priority),
    Packets(Direction, Priority),
    /// All wire traffic of the port.
    PortBytes(Direction),
    PortPackets(Direction),
    RdmaBytes(Direction),
    RdmaPackets(Direction),
    PfcFrames(Direction, Priority),
    PfcMicros(Direction, Priority),
    /// 802.3x pause.
    GlobalPauseFrames(Direction),
    GlobalPauseMicros(Direction),
    /// Pause frames that the driver does not split by priority.
    PortPauseFrames(Direction),
    /// Dropped on receipt for lack of buffer.
    Discards(Priority),
    /// Dropped on receipt for lack of the buffers that the NIC keeps for this host.
    BufferDiscards(Priority),
    /// Dropped on receipt because the way to this host was congested.
    CongestionDiscards(Priority),
    /// Dropped on receipt in one of a NIC's queues, whose number is not a priority.
    QueueDiscards(u8),
    PortDiscards(Direction),
    /// RoCE packets that the NIC itself dropped.
    RdmaDiscards(Direction),
    StallWarnings,
    /// Stall prevention fired: the NIC stopped pausing and may have dropped.
    StallTimeouts,
    CrcErrors,
    SymbolErrors,
    /// Symbols and blocks that FEC could not repair.
    UncorrectedSymbols,
    UncorrectedBlocks,
    IcrcErrors,
    /// Repaired by FEC: nothing was lost.
    CorrectedBits,
    /// Polls in which FEC had failed on more blocks, where a switch keeps no dependable total of those.
    UncorrectedPolls,
    /// Frames that an earlier cut-through switch had already marked as bad. CRC errors include them.
    StompedCrcErrors,
    /// Bad frames of every kind, where a switch does not count CRC errors apart.
    ReceiveErrors,
    LinkDowns,
    OversizePackets,
    PcieErrors(Direction),
    /// Seconds in which PCIe reads stalled for over 30% of the time.
    PcieReadStalls,
    PcieWriteStalls,
    /// RoCE packets received with a congestion mark.
    EcnMarked,
    CnpSent,
    /// Of those sent, the ones that loss caused and not marks.
    SlowRestartCnps,
    CnpHandled,
    CnpIgnored,
    /// The responder saw a gap.
    OutOfSequence,
    /// The requester was told of a gap.
    SequenceNaks,
    /// The requester missed a read response.
    ImpliedNaks,
    AckTimeouts,
    EarlyRetransmits,
    RetriesExceeded,
    Duplicates,
    /// A message arrived with no receive posted: the application's fault.
    NoReceivePosted,
    RnrNaks,
    /// Requests that ended with an error or a flush: the requester's are `Tx`, and the responder's `Rx`.
    CompletionErrors(Direction),
    FlushedCompletions(Direction),
    /// Requests that named memory to which they had no right.
    AccessErrors(Direction),
    /// Requests that a peer called invalid.
    InvalidRequests,
    /// Messages that did not fit the receive that was posted.
    LengthErrors,
    /// Sent from a switch's egress queue.
    QueuePackets(u8),
    QueueBytes(u8),
    QueueDrops(u8),
    QueueWredDrops(u8),
    QueueMarks(u8),
    /// Times that the PFC watchdog found a queue stuck.
    WatchdogStorms(u8),
    WatchdogDrops(u8),
    /// Dropped on the way into a switch, in one ingress buffer group.
    GroupDrops(u8),
    /// Dropped on the way into a switch by a lossless class, which the switch does not name.
    HeadroomDrops,
}

/// The readings of one port's counters, in the order of [`Counter`]. A map would take twice the memory.
#[derive(Debug, Clone, Default)]
pub struct Counters(Vec<(Counter, Series)>);

/// Oldest first. Most have one reading, which needs no allocation.
#[derive(Debug, Clone)]
enum Series {
    One(Known<u64>),
    #[expect(clippy::box_collection, reason = "a bare Vec would make every series larger")]
    Many(Box<Vec<Known<u64>>>),
}

impl Series {
    fn readings(&self) -> &[Known<u64>] {
        match self {
            Self::One(reading) => std::slice::from_ref(reading),
            Self::Many(readings) => readings,
        }
    }

    fn readings_mut(&mut self) -> &mut Vec<Known<u64>> {
        match self {
            Self::Many(readings) => readings,
            Self::One(reading) => {
                let mut pair = Vec::with_capacity(2);
                pair.push(reading.clone());
                *self = Self::Many(Box::new(pair));
                self.readings_mut()
            }
        }
    }
}

/// How much a counter rose from its first reading to its last.
#[derive(Debug, Clone)]
pub struct Growth<'a> {
    /// A lower bound if the counter was reset.
    pub amount: u64,
    pub elapsed: Option<Interval>,
    pub was_reset: bool,
    pub first: &'a Known<u64>,
    pub last: &'a Known<u64>,
}

impl Growth<'_> {
    pub fn per_second(&self) -> Option<f64> {
        self.elapsed.map(|elapsed| self.amount as f64 / elapsed.seconds())
    }
}

/// How much of a running series is kept. The last two readings always are.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub span: Interval,
    pub readings: usize,
}

/// Longer series are thinned, which keeps their growth and the readings at which their rate changes.
const MOST_READINGS: usize = 256;
/// The latest readings are never thinned.
const LATEST_READINGS: usize = 128;
/// A monitoring system may give a sample a time that is this much later than its reading.
const GREATEST_LAG: Interval = Interval::from_millis(15 * 60 * 1000);

impl Counters {
    pub fn record(&mut self, counter: Counter, value: u64, origin: Origin) {
        // A driver that cannot read a counter gives all ones.
        if value == u64::MAX {
            return;
        }
        let index = match self.find(counter) {
            Ok(index) => index,
            Err(place) => {
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(4);
                }
                return self.0.insert(place, (counter, Series::One(Known { value, origin })));
            }
        };
        let series = self.0[index].1.readings_mut();
        // Where nothing else gives the order, the larger value is the later one.
        let is_later = |old: &Known<u64>| old.origin.order(&origin).unwrap_or(old.value.cmp(&value)).is_gt();
        let place = series.iter().rposition(|old| !is_later(old)).map_or(0, |index| index + 1);
        series.insert(place, Known { value, origin });
        if series.len() > MOST_READINGS {
            let older = series.len() - LATEST_READINGS;
            let is_timed = series.iter().all(|reading| Instant::of(&reading.origin).is_some());
            thin(series, older, older / 2, |place, reading| {
                let time = Instant::of(&reading.origin).filter(|_| is_timed);
                (time.map_or(place as i64, |time| time.0), reading.value)
            });
        }
    }

    /// Sets all the readings of a counter, oldest first.
    pub fn set(&mut self, counter: Counter, readings: Vec<Known<u64>>) {
        let series = Series::Many(Box::new(readings));
        match self.find(counter) {
            Ok(index) => self.0[index].1 = series,
            Err(place) => self.0.insert(place, (counter, series)),
        }
    }

    /// A sample that lags behind a direct reading would look like a reset, and so like a rise by the whole total.
    fn drop_lagging_samples(&mut self, counter: Counter) {
        let all = self.series(counter);
        if !all.iter().any(|it| it.origin.is_sample()) {
            return;
        }
        let direct = Vec::from_iter(all.iter().filter(|it| !it.origin.is_sample()));
        let lags = |sample: &Known<u64>| {
            let is_near = |read: &Known<u64>| {
                let has_same_time = sample.origin.time() == read.origin.time();
                has_same_time || sample.origin.since(&read.origin).is_some_and(|lag| lag <= GREATEST_LAG)
            };
            sample.origin.is_sample() && direct.iter().any(|read| read.value > sample.value && is_near(read))
        };
        let kept = all.iter().filter(|reading| !lags(reading)).cloned().collect();
        self.set(counter, kept);
    }

    fn find(&self, counter: Counter) -> Result<usize, usize> {
        self.0.binary_search_by_key(&counter, |&(name, _)| name)
    }

    /// Puts the earlier readings of these same counters before them, as far back as `memory` reaches.
    pub fn follow(&mut self, mut earlier: Self, memory: Memory) {
        for (counter, series) in &mut self.0 {
            let Some((index, now)) = earlier.find(*counter).ok().zip(series.readings().last().cloned())
            else {
                continue;
            };
            let mut all = std::mem::take(earlier.0[index].1.readings_mut());
            all.extend_from_slice(series.readings());
            let is_stale = |old: &&Known<u64>| now.origin.since(&old.origin) > Some(memory.span);
            let excess =
                all.iter().take_while(is_stale).count().max(all.len().saturating_sub(memory.readings));
            all.drain(..excess.min(all.len().saturating_sub(2)));
            *series = Series::Many(Box::new(all));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = Counter> + '_ {
        self.0.iter().map(|&(name, _)| name)
    }

    /// Each counter with its readings.
    pub fn all(&self) -> impl Iterator<Item = (Counter, &[Known<u64>])> {
        self.0.iter().map(|(name, series)| (*name, series.readings()))
    }

    /// The readings, oldest first.
    pub fn series(&self, counter: Counter) -> &[Known<u64>] {
        self.find(counter).map_or(&[], |index| self.0[index].1.readings())
    }

    /// The latest total.
    pub fn total(&self, counter: Counter) -> Option<&Known<u64>> {
        self.series(counter).last()
    }

    /// `None` without two readings.
    pub fn growth(&self, counter: Counter) -> Option<Growth<'_>> {
        let series = self.series(counter);
        let [first, .., last] = series else { return None };
        let elapsed = last.origin.since(&first.origin);
        let mut growth = Growth { amount: 0, elapsed, was_reset: false, first, last };
        for pair in series.windows(2) {
            let step = step(pair[0].value, pair[1].value);
            growth.was_reset |= step.is_none();
            growth.amount = growth.amount.saturating_add(step.unwrap_or(pair[1].value));
        }
        Some(growth)
    }
}

/// The rise between two readings, or `None` if the counter was reset.
///
/// Many are 32 bits wide: a fall from the top quarter of that range to the bottom one is a wrap.
pub fn step(before: u64, after: u64) -> Option<u64> {
    const WRAP: u64 = 1 << 32;
    let wrapped = (WRAP / 4 * 3..WRAP).contains(&before) && after < WRAP / 4;
    if wrapped { Some(WRAP - before + after) } else { after.checked_sub(before) }
}

impl Settings for Counters {
    /// Counters are not settings: there is nothing to compare or to be in conflict.
    fn visit(&self, _: &dyn Display, _: &mut Visitor<'_>) {}

    fn absorb(&mut self, other: &Self) {
        for (counter, series) in &other.0 {
            for reading in series.readings() {
                self.record(*counter, reading.value, reading.origin.clone());
            }
            self.drop_lagging_samples(*counter);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::origin::Time;

    fn every_second(values: impl IntoIterator<Item = u64>) -> Counters {
        let mut counters = Counters::default();
        for (second, value) in (0..).zip(values) {
            let origin = Origin::new("f", None, "").with_time(Some(Time::Wall(second * 1_000_000_000)));
            counters.record(Counter::OutOfSequence, value, origin);
        }
        counters
    }

    fn growth(values: impl IntoIterator<Item = u64>) -> Option<(u64, bool, Option<f64>)> {
        let counters = every_second(values);
        counters
            .growth(Counter::OutOfSequence)
            .map(|growth| (growth.amount, growth.was_reset, growth.per_second()))
    }

    #[test]
    fn one_reading_has_no_growth() {
        assert_eq!(growth([7]), None);
    }

    #[test]
    fn survives_wraps_and_resets() {
        assert_eq!(growth([u64::from(u32::MAX) - 4, 5]), Some((10, false, Some(10.0))));
        assert_eq!(growth([900_000, 0, 4]), Some((4, true, Some(2.0))));
    }

    #[test]
    fn thinning_hides_no_burst_behind_a_reset() {
        let values =
            (0..3600).map(|second| if (101..129).contains(&second) { 5000 * (second - 100) } else { 0 });
        assert_eq!(growth(values).map(|(amount, was_reset, _)| (amount, was_reset)), Some((140_000, true)));
    }

    #[test]
    fn a_sample_that_lags_behind_a_snapshot_is_no_reset() {
        let (series, mut sampled) = (Origin::new("prometheus", None, "gaps"), Counters::default());
        for (second, value) in [(-60, 1000), (10, 1003), (70, 1009)] {
            let origin = series.sampled(Instant::from_second(second), value as f64);
            sampled.record(Counter::OutOfSequence, value, origin);
        }
        sampled.absorb(&every_second([1004]));
        assert_eq!(sampled.growth(Counter::OutOfSequence).map(|growth| growth.amount), Some(9));
    }

    #[test]
    fn a_long_series_keeps_its_growth() {
        assert_eq!(growth((0..=1000).map(|n| n * 3)), Some((3000, false, Some(3.0))));
    }
}
