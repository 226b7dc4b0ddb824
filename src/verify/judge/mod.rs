//! Turns a trial's measurements into steps that pass, fail or stay undecided.

mod congestion;
#[cfg(test)]
mod tests;

use anyhow::Result;
use rocectl_analysis::port::activity::{self, Rise, percent};
use rocectl_analysis::port::traffic::{Span, Split};
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::text::and_list;
use rocectl_model::{BitRate, Evidence, PrioritySet};

use super::measured::{Measured, NoRate};
use super::plan::{Kind, Plan, Trial};
use super::{Step, StepResult};

/// Of the link's speed. Headers take about 8% at the smallest RoCE MTU in use.
const LEAST_GOODPUT: f64 = 0.85;
/// As in the rule `unexpected-priority`.
const TOLERATED_STRAY_SHARE: f64 = 0.05;
/// Of a class's promised rate.
const ENOUGH_OF_A_SHARE: f64 = 0.9;

struct Verdict {
    result: StepResult,
    message: String,
    evidence: Vec<Evidence>,
}

fn pass(message: impl Into<String>, evidence: Vec<Evidence>) -> Verdict {
    Verdict { result: StepResult::Pass, message: message.into(), evidence }
}

fn fail(message: impl Into<String>, evidence: Vec<Evidence>) -> Verdict {
    Verdict { result: StepResult::Fail, message: message.into(), evidence }
}

fn undecided(message: impl Into<String>, evidence: Vec<Evidence>) -> Verdict {
    Verdict { result: StepResult::Undecided, message: message.into(), evidence }
}

/// `alone` is the rate of the first pair with no other traffic.
pub fn steps(plan: &Plan, trial: &Trial, measured: &Result<Measured>, alone: Option<BitRate>) -> Vec<Step> {
    type Judge<'a> = (&'static str, &'a dyn Fn(&Measured) -> Verdict);
    let rate: Judge<'_> = ("rate", &|measured| rate(measured, plan.min_rate));
    let share: Judge<'_> = ("share", &|measured| share(measured, alone));
    let judges: &[Judge<'_>] = match (trial.kind, plan.is_lossy) {
        (Kind::Pair, _) => &[rate, ("priority", &priority), ("loss", &loss)],
        (Kind::Incast, false) => {
            &[rate, ("ecn", &congestion::ecn), ("pfc", &congestion::pfc), ("loss", &loss)]
        }
        // Without PFC, an incast is expected to drop.
        (Kind::Incast, true) => &[rate, ("ecn", &congestion::ecn)],
        (Kind::Ets, _) => &[share],
    };
    let step = |&(step, judge): &Judge<'_>| {
        let Verdict { result, message, evidence } = match measured {
            Err(error) => undecided(format!("It was not run: {error:#}."), Vec::new()),
            Ok(measured) => match judge(measured) {
                Verdict { result: StepResult::Pass, evidence, .. } if measured.roce.is_err() => {
                    undecided("perftest did not finish, so the counters prove nothing.", evidence)
                }
                verdict => verdict,
            },
        };
        Step {
            test: trial.kind,
            step,
            senders: trial.sender_names(),
            receiver: trial.receiver.host.to_string(),
            result,
            message,
            throughput_bps: measured.as_ref().ok().and_then(|measured| Some(measured.roce.ok()?.0)),
            evidence,
        }
    };
    judges.iter().map(step).collect()
}

fn roce_rate(measured: &Measured) -> Result<BitRate, Verdict> {
    measured.roce.map_err(|why| match why {
        NoRate::Unreachable => undecided(
            "perftest could not reach its server over TCP. Open the port in the firewall, or give --tcp-port.",
            measured.quotes.clone(),
        ),
        NoRate::Failed => fail("perftest failed.", measured.quotes.clone()),
    })
}

fn rate(measured: &Measured, min_rate: Option<BitRate>) -> Verdict {
    let rate = match roce_rate(measured) {
        Ok(rate) => rate,
        Err(verdict) => return verdict,
    };
    let offered = measured.senders.iter().map(|side| Some(side.endpoint.speed?.0)).sum::<Option<u64>>();
    let link = offered.zip(measured.receiver.endpoint.speed).map(|(offered, taken)| offered.min(taken.0));
    let (quotes, reached) = (measured.quotes.clone(), rate.rounded());
    match min_rate.or(link.map(|link| BitRate((link as f64 * LEAST_GOODPUT) as u64))) {
        None => undecided(
            format!("It reached {reached}, and the link's speed is unknown. Give --min-rate."),
            quotes,
        ),
        Some(least) if rate >= least => {
            pass(format!("It reached {reached}; {} is enough.", least.rounded()), quotes)
        }
        Some(least) => fail(format!("It reached {reached}, and should reach {}.", least.rounded()), quotes),
    }
}

fn priority(measured: &Measured) -> Verdict {
    let expected = measured.senders.first().map_or(PrioritySet::NONE, |sender| sender.endpoint.priorities);
    if expected.is_empty() {
        return undecided(
            "The sender has no PFC to show which priority is meant. Give --priority or --intent.",
            Vec::new(),
        );
    }
    let (mut evidence, mut uncounted) = (Vec::new(), Vec::new());
    for (side, way) in
        measured.senders.iter().map(|side| (side, Direction::Tx)).chain([(&measured.receiver, Direction::Rx)])
    {
        let (ports, name) = (side.ports(), &side.endpoint.host);
        let splits: Vec<_> = ports.iter().filter_map(|port| Split::of(port, way, Span::Interval)).collect();
        if let Some(split) = splits.iter().find(|split| split.share_outside(expected) > TOLERATED_STRAY_SHARE)
        {
            let (stray, share) =
                (split.busy_priorities().without(expected), percent(split.share_outside(expected)));
            let (verb, advice) = match way {
                Direction::Tx => ("left", "Check its trust mode and DSCP map."),
                Direction::Rx => {
                    ("reached", "Check its trust mode and DSCP map, and that the switches keep the DSCP.")
                }
            };
            let message = format!(
                "{share} of the RoCE {verb} {name} in {}, not {}. {advice}",
                stray.phrase(),
                expected.phrase()
            );
            return fail(message, side.quote(split.evidence(PrioritySet(stray.0 | expected.0))));
        }
        // RDMA that a NIC loops back to itself is in no priority.
        match splits.iter().find(|split| !split.busy_priorities().intersection(expected).is_empty()) {
            Some(split) => evidence.extend(side.quote(split.evidence(expected))),
            None => uncounted.push(name),
        }
    }
    if uncounted.is_empty() {
        return pass(format!("RoCE left and arrived in {}.", expected.phrase()), evidence);
    }
    undecided(format!("The counters of {} do not show RoCE by priority.", and_list(uncounted)), evidence)
}

fn loss(measured: &Measured) -> Verdict {
    let (mut losses, mut uncounted) = (Vec::new(), Vec::new());
    let (mut lost, mut quiet) = (Vec::new(), Vec::new());
    for side in measured.sides() {
        let (ports, name) = (side.ports(), &side.endpoint.host);
        let gaps = ports.first().and_then(|port| activity::loss(port).ok());
        uncounted.extend(gaps.is_none().then_some(name));
        let discards = || {
            side.endpoint.priorities.iter().map(|priority| (Counter::Discards(priority), "dropped packet"))
        };
        for rise in gaps.into_iter().chain(ports.iter().filter_map(|port| Rise::of(port, discards()))) {
            if rise.amount() > 0 {
                losses.push(format!("{name} counted {}", rise.describe()));
            }
            if rise.amount() > 0 { &mut lost } else { &mut quiet }.extend(side.quote(rise.evidence()));
        }
    }
    match (losses.is_empty(), uncounted.is_empty()) {
        (false, _) => fail(format!("Packets were lost: {}.", losses.join("; ")), lost),
        (true, false) => {
            undecided(format!("The driver of {} has no counter of loss.", and_list(uncounted)), quiet)
        }
        (true, true) => pass("Nothing was dropped or sent again.", quiet),
    }
}

fn share(measured: &Measured, alone: Option<BitRate>) -> Verdict {
    let roce = match roce_rate(measured) {
        Ok(rate) => rate,
        Err(verdict) => return verdict,
    };
    let quotes = measured.quotes.clone();
    let share = measured.senders.first().and_then(|sender| sender.endpoint.share.ok());
    let (Some(tcp), Some(alone), Some(share)) = (measured.tcp, alone, share) else {
        return undecided("iperf3, or perftest on its own, gave no rate to compare with.", quotes);
    };
    let figures = format!(
        "RoCE kept {} of its {} against {} of TCP, and its share is {}.",
        roce.rounded(),
        alone.rounded(),
        tcp.rounded(),
        percent(share)
    );
    let gets = |rate: BitRate, share: f64| rate.0 as f64 >= alone.0 as f64 * share * ENOUGH_OF_A_SHARE;
    match (gets(roce, share), gets(tcp, 1.0 - share)) {
        (false, _) => fail(figures, quotes),
        (true, true) => pass(figures, quotes),
        (true, false) => undecided(
            format!("{figures} TCP took less than its own, so RoCE's was not put to the test."),
            quotes,
        ),
    }
}
