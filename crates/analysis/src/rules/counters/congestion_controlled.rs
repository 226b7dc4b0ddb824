use rocectl_model::counters::Direction;
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::activity;

pub(super) const RULE: Rule = Rule {
    id: "congestion-controlled",
    summary: "Congestion control is working",
    manual: "\
Marks or CNPs arrive, pauses are brief or absent, and nothing is lost. This is what a healthy fabric looks
like under load: CNPs are its way of sharing a full link, not errors.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: super::ANY_TROUBLE,
    check: Check::Port(check),
};

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    let (signals, loss) = (activity::congestion_signals(port)?, activity::loss(port)?);
    if signals.amount() == 0 || loss.amount() > 0 {
        return Ok(Verdict::NotApplicable);
    }
    let pauses = activity::Pauses::of(port, Direction::Rx).ok();
    let share = pauses
        .and_then(|pauses| pauses.share())
        .map(|share| format!(", and the port was paused {} of the time", activity::percent(share)));
    Fault::info("Congestion control is working: the port gets ECN marks or CNPs, and no loss counter moves.")
        .detail(format!("There were {}{}.", signals.describe(), share.unwrap_or_default()))
        .quote(signals.evidence())
        .into()
}
