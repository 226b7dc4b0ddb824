//! Under an incast, ECN and CNPs must do the work, with PFC behind them.

use rocectl_analysis::port::activity::{self, Pauses, Rise};
use rocectl_model::Evidence;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::text::and_list;

use super::{Verdict, fail, pass, undecided};
use crate::verify::measured::{Measured, Side};

/// How much a counter of the RDMA port rose, with the readings.
fn rise(side: &Side, counter: Counter) -> Option<(u64, Vec<Evidence>)> {
    let rise = Rise::of(side.ports().first()?, [(counter, "")])?;
    Some((rise.amount(), side.quote(rise.evidence())))
}

/// Whether anything but ECN shows that the receiver's link was full.
fn shows_congestion(side: &Side) -> bool {
    let is_losing = |port| activity::loss(port).is_ok_and(|loss| loss.amount() > 0);
    let is_paused = |port| Pauses::of(port, Direction::Rx).is_ok_and(|pauses| pauses.any());
    side.ports().iter().any(|port| is_losing(port) || is_paused(port))
}

pub fn ecn(measured: &Measured) -> Verdict {
    let receiver = &measured.receiver.endpoint.host;
    let Some((marks, mut evidence)) = rise(&measured.receiver, Counter::EcnMarked) else {
        return undecided(format!("The driver of {receiver} does not count ECN marks."), Vec::new());
    };
    if marks == 0 && measured.sides().any(shows_congestion) {
        return fail(
            "Senders were paused or lost packets, and no ECN mark arrived. Turn ECN on at the switch, below the PFC threshold.",
            evidence,
        );
    }
    if marks == 0 {
        return undecided(
            "There was no mark, pause or loss, so the senders did not fill the link. Add hosts.",
            evidence,
        );
    }
    let (mut handled, mut deaf) = (0u64, Vec::new());
    for side in &measured.senders {
        let name = &side.endpoint.host;
        if let Some((1.., ignored)) = rise(side, Counter::CnpIgnored) {
            return fail(format!("{name} ignores CNPs: its congestion control is off."), ignored);
        }
        let Some((cnps, quotes)) = rise(side, Counter::CnpHandled) else {
            return undecided(format!("The driver of {name} does not count CNPs."), evidence);
        };
        handled = handled.saturating_add(cnps);
        deaf.extend((cnps == 0).then_some(name));
        evidence.extend(quotes);
    }
    // A few marks may well miss one sender.
    const MARKS_THAT_REACH_EVERYONE: u64 = 1000;
    if handled == 0 || !deaf.is_empty() && marks >= MARKS_THAT_REACH_EVERYONE * measured.senders.len() as u64
    {
        return fail(
            format!("{receiver} received {marks} ECN marks, and no CNP reached {}.", and_list(deaf)),
            evidence,
        );
    }
    pass(format!("{receiver} received {marks} ECN marks, and the senders handled {handled} CNPs."), evidence)
}

pub fn pfc(measured: &Measured) -> Verdict {
    let (mut evidence, mut unknown) = (Vec::new(), Vec::new());
    let ways = measured
        .senders
        .iter()
        .map(|side| (side, Direction::Rx))
        .chain([(&measured.receiver, Direction::Tx)]);
    for (side, way) in ways {
        let (name, wanted) = (&side.endpoint.host, side.endpoint.priorities);
        for port in side.ports() {
            let mask = port.netdev.qos.pfc.known();
            if let Some(mask) = mask.filter(|mask| mask.is_empty() || !wanted.without(mask.value).is_empty())
            {
                return fail(
                    format!("{name} has no PFC for RoCE, so nothing backs ECN up."),
                    side.quote([&mask.origin]),
                );
            }
            match Pauses::of(&port, way) {
                Ok(pauses) if pauses.is_noticeable() => {
                    let message = match way {
                        Direction::Rx => format!(
                            "{name} was paused {}: PFC does the work that ECN should.",
                            pauses.describe()
                        ),
                        Direction::Tx => {
                            format!("{name} paused the switch {}: it cannot keep up.", pauses.describe())
                        }
                    };
                    return fail(message, side.quote(pauses.evidence()));
                }
                Ok(pauses) if mask.is_some() => evidence.extend(side.quote(pauses.evidence())),
                _ => unknown.push(name),
            }
        }
    }
    let has_marks = rise(&measured.receiver, Counter::EcnMarked).is_some_and(|(marks, _)| marks > 0);
    if !unknown.is_empty() {
        undecided(format!("The PFC settings or counters of {} cannot be read.", and_list(unknown)), evidence)
    } else if has_marks || measured.sides().any(shows_congestion) {
        pass("PFC is on at every host, and paused none of them for long.", evidence)
    } else {
        undecided(
            "PFC is on at every host, but no congestion was seen that could have called on it.",
            evidence,
        )
    }
}
