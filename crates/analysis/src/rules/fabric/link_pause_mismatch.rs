use rocectl_model::host::Pause;

use super::judge::{Blame, RoceLink, each_link, unknown_at, with_fix_at};
use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Verdict};
use crate::port::ask::Ask;
use crate::switch_change::Goal;

pub(super) const RULE: Rule = Rule {
    id: "link-pause-mismatch",
    summary: "One end of a link uses global pause, and the other does not",
    manual: "\
Global (802.3x) pause and PFC are different frames. An end that sends global pause to a peer that ignores it is not
protected by it; a peer that obeys it stops every priority, CNPs and routing protocols included.

It is a warning when one end sends pauses that the other ignores, or when a switch port has global pause on a link
that uses PFC, whether or not its peer was seen. An end that only obeys pauses is harmless. Use PFC alone.",
    stage: Stage::FlowControl,
    coverage: Coverage::Optional,
    explained_by: &["pfc-with-global-pause", "pause-one-way"],
    check: Check::Fabric(check),
};

const BESIDE_PFC: &str =
    "The port sends global pause frames on a link that uses PFC; they stop every priority.";

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    each_link(network, recorder, judge);
    for roce in network.ports.iter().filter(|roce| roce.peer.and_then(|peer| network.side(peer)).is_none()) {
        let (pause, pfc) = (&roce.port.pause, &roce.port.pfc.priorities);
        if pause.value().is_some_and(|pause| pause.tx) && pfc.value().is_some_and(|pfc| !pfc.is_empty()) {
            let fault = Fault::warning(BESIDE_PFC).cite_fact(pause).cite_fact(pfc);
            recorder
                .record(roce.subject(), roce.fix(fault, "Disable global pause", Goal::NoGlobalPause).into());
        }
    }
}

fn judge(link: &RoceLink<'_>, blame: &mut Blame) -> Outcome {
    let pauses = link.sides.map(|side| side.pause().value().copied());
    let uses_pfc = link.sides.iter().any(|side| side.pfc().value().is_some_and(|set| !set.is_empty()));
    for (sender, receiver) in [(0, 1), (1, 0)] {
        let (near, far) = (link.sides[sender], link.sides[receiver]);
        if !pauses[sender].is_some_and(|pause| pause.tx) {
            continue;
        }
        *blame = Blame::One(sender);
        let cause = match far.pause().get() {
            Ok(pause) if !pause.rx => "The port sends global pause frames, which its peer ignores.",
            _ if uses_pfc && !near.is_nic() => BESIDE_PFC,
            Ok(_) => continue,
            Err(gap) => return Err(unknown_at(far, "global pause", Ask::Pause, gap)),
        };
        let fault = Fault::warning(cause).detail(format!("The peer is {}.", far.subject()));
        let fault = fault.cite_fact(near.pause()).cite_fact(far.pause());
        return with_fix_at(fault, "Disable global pause", near, Goal::NoGlobalPause).into();
    }
    Ok(if pauses == [None::<Pause>; 2] { Verdict::NotApplicable } else { Verdict::Pass })
}
