use rocectl_model::counters::Direction;
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::activity::Pauses;

pub(super) const RULE: Rule = Rule {
    id: "paused-by-fabric",
    summary: "The fabric pauses this port for much of the time",
    manual: "\
Received pauses mean that the switch is slowing this port. A few are normal. Long ones, although CNPs
arrive, mean that ECN marks too late or that a slow receiver somewhere is pausing the fabric.

It is a warning from 1% of the time and an error from 50%. Give `check` the switches' counters to follow the
pauses to where they start.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &[
        "pfc-without-ecn",
        "cnps-ignored",
        "pause-storm",
        "host-pausing",
        "link-down",
        "link-slow",
        "hash-collision",
    ],
    check: Check::Port(check),
};

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    let pauses = Pauses::of(port, Direction::Rx)?;
    if !pauses.is_noticeable() {
        return Ok(Verdict::Pass);
    }
    Fault::new(pauses.severity(0.5), "The switch pauses this port for much of the time.")
        .detail(format!("It was paused {}.", pauses.describe()))
        .quote(pauses.evidence())
        .advise("Look for a host that sends pauses, in the switches' PFC counters. If there is none, lower the ECN thresholds.")
        .into()
}
