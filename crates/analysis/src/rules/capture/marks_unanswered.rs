use rocectl_model::text::count;

use super::stations::{About, Exchange, judge_exchanges};
use crate::engine::{Check, Coverage, Fault, Outcome, Rule, Stage, Undecided, Verdict};

pub(super) const RULE: Rule = Rule {
    id: "capture-marks-unanswered",
    summary: "A receiver gets CE marks and sends no CNP",
    manual: "\
A congested switch marks packets CE, and the receiver must answer with a CNP for the sender to slow down. \
If it does not, the queue grows until PFC pauses it or it overflows.

Far fewer CNPs than marks is normal, so the rule asks only for one. It stays undecided if the capture holds \
nothing in the return direction, or ends just after the first mark. It is a warning, since CNPs have their own \
DSCP and may have taken a path, or met a filter, that the capture did not see.

Check that the receiver's notification point is on for RoCE's priority. Soft-RoCE never sends CNPs.",
    stage: Stage::Congestion,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| judge_exchanges(context, recorder, About::Receiver, check)),
};

/// Several round trips of a large fabric.
const TIME_TO_ANSWER_NS: u64 = 50_000;

fn check(exchange: &Exchange<'_>) -> Outcome {
    let Some((marks, quote)) = exchange.total(exchange.forward, |flow| flow.ce_marked, "marked CE") else {
        return Ok(Verdict::NotApplicable);
    };
    if exchange.back.iter().any(|flow| flow.cnps_sent > 0) {
        return Ok(Verdict::Pass);
    }
    let next = "tcpdump -i DEVICE -s 128 -w receiver.pcap    # on the receiver, under load";
    if exchange.back.is_empty() {
        return Err(Undecided::new(
            "the capture has CE marks, but not the direction in which CNPs would return",
            next,
        ));
    }
    if exchange.forward.iter().all(|flow| flow.observed_after_mark_ns < TIME_TO_ANSWER_NS) {
        return Err(Undecided::new("the capture ends too soon after its first CE mark to show a CNP", next));
    }
    Fault::warning(
        "Packets are marked CE and the receiver sends no CNP, so the sender never learns of the congestion.",
    )
    .detail(format!("{} from {} went unanswered.", count(marks as usize, "mark"), exchange.sender))
    .advise("Run `rocectl check` on the receiver, to see whether it sends CNPs for RoCE's priority.")
    .quote([&quote])
    .into()
}
