//! Reads the shape of a result: a rate that collapses, stalls of a timer's length, and latency.

use rocectl_model::Severity;
use rocectl_model::benchmark::{Point, Trouble};

use super::causes::Standing;
use super::{Case, Judged, Judgement, level, words};
use crate::engine::Fault;

/// A rate has collapsed under this share of what smaller messages reached. A change of protocol can halve it.
const COLLAPSED: f64 = 0.4;
/// The ACK timeout is this unit times a power of two.
const ACK_TIMEOUT_UNIT: f64 = 4.096e-6;
/// Shorter stalls are as likely the scheduler's.
const LEAST_EXPONENT: i32 = 14;
/// Timers that are no power of two.
const OTHER_TIMERS: [(f64, &str); 2] = [
    (0.2, "TCP's least retransmission timeout"),
    (0.655_36, "the longest wait after a receiver was not ready (RNR)"),
];
/// A published pass mark for small messages, and the time beyond which no few switches account for it.
const SOUND_SECONDS: f64 = 5e-6;
const SLOW_SECONDS: f64 = 20e-6;
/// The slowest hundredth of the messages are a tail if they take so many times the typical time, and are slow too.
const TAIL_FACTOR: f64 = 10.0;
const SMALL_BYTES: u64 = 4096;

pub fn collapse(case: &Case<'_, '_>) -> Option<Judged> {
    let result = case.result;
    let mut points = Vec::from_iter(&result.points);
    points.sort_by_key(|point| point.bytes);
    // Points without a size are those of different ranks.
    let mut peak: &Point = points.first().copied().filter(|point| point.bytes.is_some())?;
    let mut fallen: Vec<(&Point, &Point)> = Vec::new();
    for &point in &points {
        if point.gbps > peak.gbps {
            peak = point;
        } else if point.gbps < COLLAPSED * peak.gbps && level::is_filling(result, point) {
            fallen.push((peak, point));
        }
    }
    let &(peak, first) = fallen.first()?;
    let &(_, worst) = fallen.iter().min_by(|a, b| a.1.gbps.total_cmp(&b.1.gbps))?;
    // One dip in the middle of a table may be chance.
    if fallen.len() == 1 && first.bytes != result.level()?.bytes {
        return None;
    }
    let from = match first.bytes.filter(|_| points[0].bytes != first.bytes) {
        Some(bytes) => format!("from {} on", words::size(bytes)),
        None => "later on".to_owned(),
    };
    let fault = Fault::warning("A benchmark's rate collapses. A fixed bottleneck would give a level line, and this is the shape of packet loss.")
        .detail(format!("{}, and falls as low as {} {from}.", words::reached(result, peak), words::rate(result, worst.gbps)))
        .quote([&peak.origin, &first.origin, &worst.origin]);
    Some(Judgement::Collapses.with_causes(fault, case, Trouble::Collapse, &Standing::default()))
}

/// The timer that runs for so long. Percentiles are rounded, and a timer may fire a little late.
fn timer(seconds: f64) -> Option<String> {
    let lasts = |timeout: f64| (0.98..1.08).contains(&(seconds / timeout));
    let exponent = (LEAST_EXPONENT..32).find(|&exponent| lasts(ACK_TIMEOUT_UNIT * 2f64.powi(exponent)));
    let other = || OTHER_TIMERS.iter().find(|(timeout, _)| lasts(*timeout)).map(|&(_, name)| name.to_owned());
    exponent.map(|exponent| format!("an RDMA ACK timeout (4.096 us x 2^{exponent})")).or_else(other)
}

pub fn stalls(case: &Case<'_, '_>) -> Option<Judged> {
    let latency = case.result.latency.as_ref()?;
    let shortest = 0.98 * ACK_TIMEOUT_UNIT * 2f64.powi(LEAST_EXPONENT);
    let stall = latency.stall_seconds.as_ref().filter(|stall| stall.value >= shortest)?;
    let (typical, long) = (words::time(latency.typical_seconds.value), words::time(stall.value));
    let times = format!("In {}, most operations take {typical} and a few {long}", case.result.test);
    let fault = match timer(stall.value) {
        Some(timer) => Fault::warning("A benchmark stalls for the length of a timer.")
            .detail(format!("{times}, which is {timer}.")),
        None => {
            Fault::warning("A benchmark stalls.").detail(format!("{times}, which is no one timer's length."))
        }
    };
    let fault = fault.quote([&latency.typical_seconds.origin, &stall.origin]);
    Some(Judgement::Delayed.with_causes(fault, case, Trouble::Stall, &Standing::default()))
}

pub fn tail(case: &Case<'_, '_>) -> Option<Judged> {
    let latency = case.result.latency.as_ref()?;
    let typical = latency.typical_seconds.value;
    let tail =
        latency.tail_seconds.as_ref().filter(|tail| tail.value > SLOW_SECONDS.max(TAIL_FACTOR * typical))?;
    let fault = Fault::warning("A benchmark's latency has a long tail.")
        .detail(format!(
            "In {}, most messages take {}, and one in a hundred {} or more.",
            case.result.test,
            words::time(typical),
            words::time(tail.value)
        ))
        .cite(tail);
    Some(Judgement::Delayed.with_causes(fault, case, Trouble::Tail, &Standing::default()))
}

pub fn latency(case: &Case<'_, '_>) -> Option<Judged> {
    let latency = case.result.latency.as_ref()?;
    let typical = &latency.typical_seconds;
    let took = format!("In {}, a message takes {}.", case.result.test, words::time(typical.value));
    let with_figure = |fault: Fault| fault.detail(&took).quote([&typical.origin]);
    if typical.value <= SOUND_SECONDS {
        let fault = Fault::info("A benchmark's latency is that of a sound path.");
        return Some(Judgement::AtCeiling.of(with_figure(fault).advise("It says nothing of bandwidth.")));
    }
    if latency.bytes.is_none_or(|bytes| bytes > SMALL_BYTES) {
        let fault = Fault::info("A benchmark's messages are too large to show the latency of the path.");
        return Some(Judgement::Inconclusive.of(with_figure(fault).advise("Run it with -s 8.")));
    }
    let severity = if typical.value > SLOW_SECONDS { Severity::Warning } else { Severity::Info };
    let fault = with_figure(Fault::new(
        severity,
        "A benchmark's latency is above the 5 us of a sound path within a cluster.",
    ));
    Some(Judgement::Delayed.with_causes(fault, case, Trouble::Latency, &Standing::default()))
}
