use rocectl_model::counters::{Counter, Direction};
use rocectl_model::text::{and_list, count};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage};
use crate::network::LinkEnd;
use crate::port::activity::percent;

pub(super) const RULE: Rule = Rule {
    id: "link-history",
    summary: "A port's totals of errors, discards or flaps are large",
    manual: "\
One reading gives totals since the counters were cleared, which may be months ago, so it cannot show that anything
is wrong now. Large ones deserve a second reading: a thousand corrupted or discarded frames, if that is one in a
million or more, or ten times that the link went down. This is a note.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["link-down", "link-flapping", "link-errors", "switch-drops"],
    check: Check::Fabric(check),
};

const FEWEST_FRAMES: u64 = 1000;
const LEAST_SHARE: f64 = 1e-6;
const FEWEST_DOWNS: u64 = 10;
const OF_FRAMES: [(Counter, &str); 6] = [
    (Counter::CrcErrors, "CRC error"),
    (Counter::ReceiveErrors, "bad frame"),
    (Counter::UncorrectedBlocks, "uncorrected FEC block"),
    (Counter::UncorrectedSymbols, "uncorrected symbol"),
    (Counter::PortDiscards(Direction::Rx), "discard"),
    (Counter::PortDiscards(Direction::Tx), "output discard"),
];

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let cables = context.network.cables.iter().filter(|cable| !cable.is_spare());
    for end in cables.flat_map(|cable| &cable.ends).filter(|end| end.was_measured()) {
        if let Some(fault) = judge(end) {
            recorder.record(end.subject(), fault.into());
        }
    }
}

fn judge(end: &LinkEnd<'_>) -> Option<Fault> {
    let only_total = |counter| end.total(counter).filter(|_| end.growth(counter).is_none());
    let (mut clauses, mut origins) = (Vec::new(), Vec::new());
    for (counter, noun) in OF_FRAMES {
        let Some(total) = only_total(counter).filter(|total| total.value >= FEWEST_FRAMES) else { continue };
        let way = if counter == Counter::PortDiscards(Direction::Tx) { Direction::Tx } else { Direction::Rx };
        let frames = end.total(Counter::PortPackets(way)).filter(|frames| frames.value > 0);
        let share = frames.map(|frames| total.value as f64 / frames.value as f64);
        if share.is_none_or(|share| share >= LEAST_SHARE) {
            let share =
                share.filter(|&share| share >= 0.001).map(|it| format!(" ({} of its frames)", percent(it)));
            clauses
                .push(count(total.value.try_into().unwrap_or(usize::MAX), noun) + &share.unwrap_or_default());
            origins.push(&total.origin);
        }
    }
    let downs = match end.total(Counter::LinkDowns) {
        Some(_) => only_total(Counter::LinkDowns).map(|total| (total.value, &total.origin)),
        None => end.health.downs(),
    };
    if let Some((downs, origin)) = downs.filter(|&(downs, _)| downs >= FEWEST_DOWNS) {
        clauses.push(format!("{downs} link flaps"));
        origins.push(origin);
    }
    (!clauses.is_empty()).then(|| {
        Fault::info("The port's totals are large. One reading cannot say whether they still rise.")
            .detail(format!("Since its counters were cleared it has had {}.", and_list(clauses)))
            .quote(origins)
            .advise("Read the counters again under load, and check both readings together.")
    })
}
