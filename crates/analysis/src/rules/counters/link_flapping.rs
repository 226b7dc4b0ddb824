use rocectl_model::Severity;
use rocectl_model::counters::Counter;
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::activity::{self, Rise};

pub(super) const RULE: Rule = Rule {
    id: "link-flapping",
    summary: "The link went down between the readings",
    manual: "\
Every flap drops what is in flight, and a few seconds of it exhaust RoCE's retries. One is a warning,
because changing PFC on ConnectX causes one too; more are an error, and so is one beside RoCE loss. Flaps
from before the first reading are not judged.

Reseat or replace the cable and the transceivers, and read the switch port's log.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Port(check),
};

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    let downs = Rise::needed(port, [(Counter::LinkDowns, "time")])?;
    if downs.amount() == 0 {
        return Ok(Verdict::Pass);
    }
    let has_loss = activity::loss(port).is_ok_and(|loss| loss.amount() > 0);
    let severity = if downs.amount() > 1 || has_loss { Severity::Error } else { Severity::Warning };
    Fault::new(severity, "The link went down, which no QoS setting can make up for.")
        .detail(format!("It went down {}.", downs.describe()))
        .quote(downs.evidence())
        .advise("Unless someone changed PFC or the port just then, reseat or replace the cable and transceivers, and read the switch port's log.")
        .into()
}
