use rocectl_model::counters::{Counter, Direction};
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::activity::Rise;

pub(super) const RULE: Rule = Rule {
    id: "requests-failed",
    summary: "RDMA requests complete with errors",
    manual: "\
The NIC ended requests with an error. Each such error stops a queue pair, and often the job that owns it.
The counters do not say whose it was. The application's log has the completion status, which says why.

A queue pair that is closed flushes its open requests, and the NIC counts those as errors too. They are
left out, so a job that merely ends gives no finding.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["loss-despite-pfc", "loss-without-flow-control", "loss-despite-ecn"],
    check: Check::Port(check),
};

/// What the application asked for wrongly.
const REFUSALS: [(Counter, &str); 4] = [
    (Counter::AccessErrors(Direction::Tx), "remote access error"),
    (Counter::AccessErrors(Direction::Rx), "incoming access error"),
    (Counter::InvalidRequests, "invalid request"),
    (Counter::LengthErrors, "length error"),
];

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    let sides = [(Direction::Tx, "failed send"), (Direction::Rx, "failed receive")];
    let errors = Rise::of(port, sides.map(|(way, noun)| (Counter::CompletionErrors(way), noun)));
    let refusals = Rise::of(port, REFUSALS);
    if errors.is_none() && refusals.is_none() {
        return Ok(Verdict::NotApplicable);
    }
    if let Some(refusals) = refusals.filter(|refusals| refusals.amount() > 0) {
        return Fault::warning(
            "An application's RDMA requests are refused. That is not the network's doing.",
        )
        .detail(format!("The NIC counted {}.", refusals.describe()))
        .quote(refusals.evidence())
        .advise(
            "Check the keys, addresses and lengths that the application uses, and that its peer still runs.",
        )
        .into();
    }
    let rise = |counter| port.growth(counter).map(|growth| growth.amount);
    let flushed = |way| rise(Counter::FlushedCompletions(way));
    let has_failed =
        |&way: &Direction| rise(Counter::CompletionErrors(way)) > Some(flushed(way).unwrap_or(0));
    let (Some(errors), Some(way)) = (errors, Direction::BOTH.into_iter().find(has_failed)) else {
        return Ok(Verdict::Pass);
    };
    let flushes = match flushed(way) {
        Some(_) => {
            let all = Direction::BOTH.into_iter().filter_map(flushed).fold(0, u64::saturating_add);
            format!("Flushes account for {all} of them.")
        }
        None => "Flushes were not counted apart, so a job that was stopped may be the cause.".to_owned(),
    };
    Fault::warning("RDMA requests completed with errors, which stops their queue pairs.")
        .detail(format!("The NIC counted {}. {flushes}", errors.describe()))
        .quote(errors.evidence())
        .advise("Give `rocectl check` the log of the job that ran then. Its completion status says why.")
        .into()
}
