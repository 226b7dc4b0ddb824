use rocectl_model::Origin;
use rocectl_model::text::count;

use super::stations::{About, Exchange, judge_exchanges};
use crate::engine::{Check, Coverage, Fault, Outcome, Rule, Stage, Verdict};

pub(super) const RULE: Rule = Rule {
    id: "capture-loss",
    summary: "A capture shows RoCE packets being lost or sent again",
    manual: "\
A receiver that misses a packet answers the next with a sequence NAK, and the sender goes back and repeats \
everything since. One such NAK is an error: on a lossless path there are none.

Repeats without a NAK are a warning: a timer fired, because a last packet or an acknowledgement was lost or \
late. Repeats after \"receiver not ready\" are the application's doing, and a NAK for an invalid request is the \
program's. A gap that nobody complains of was missed by the capture and is no fault, nor is a packet that the \
capture saw twice.

If the capture has gaps, packets were lost before the point of capture; if not, after it. Find the hop with \
`rocectl check` on the hosts and switches of the path.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| judge_exchanges(context, recorder, About::Both, check)),
};

const FIND_THE_HOP: &str = "Find the lossy hop: run `rocectl check` on snapshots of both hosts and the configurations of the switches between them.";

fn check(exchange: &Exchange<'_>) -> Outcome {
    let (sender, receiver) = (exchange.sender, exchange.receiver);
    let repeats = exchange.total(exchange.forward, |flow| flow.retransmitted, "sent again");
    let gaps = exchange.total(exchange.forward, |flow| flow.gaps, "after a gap in the sequence");
    let repeated = count(repeats.as_ref().map_or(0, |&(sum, _)| sum as usize), "packet");
    let quote_of = |total: &Option<(u64, Origin)>| total.as_ref().map(|(_, quote)| quote.clone());
    let quotes: Vec<_> = [&gaps, &repeats].into_iter().filter_map(quote_of).collect();

    if let Some((naks, quote)) = exchange.total(exchange.back, |flow| flow.sequence_naks_sent, "sequence NAK")
    {
        let place = match (&gaps, &repeats) {
            (Some(_), _) => " The gaps put the loss before the point of capture.",
            (None, Some(_)) => " There are no gaps, so the loss is after the point of capture.",
            (None, None) => "",
        };
        return Fault::error(
            "RoCE packets are lost or reordered on the way: the receiver reports gaps in the sequence.",
        )
        .detail(format!(
            "{receiver} sent {} and {sender} retransmitted {repeated}.{place}",
            count(naks as usize, "NAK")
        ))
        .advise(FIND_THE_HOP)
        .quote([&quote].into_iter().chain(&quotes))
        .into();
    }
    if let Some((_, quote)) =
        exchange.total(exchange.back, |flow| flow.other_naks_sent, "NAK for a failed request")
    {
        return Fault::warning(
            "The receiver refuses a request as invalid or not permitted, which ends the connection.",
        )
        .advise("Look in the application's log: this is about keys, lengths or MTUs, not about loss.")
        .quote([&quote])
        .into();
    }
    if repeats.is_none() {
        return Ok(if exchange.markings().next().is_some() { Verdict::Pass } else { Verdict::NotApplicable });
    }
    let fault = match exchange.total(exchange.back, |flow| flow.not_ready_sent, "receiver not ready") {
        Some((_, quote)) => Fault::info("Packets are sent again because the receiving application has no buffer ready. The network is not at fault.")
            .advise("Have the application post receive buffers sooner, or more of them.")
            .quote([&quote]),
        None => Fault::warning("Packets are sent again with no NAK in the capture: a packet or its acknowledgement was lost, or late enough for a timeout.")
            .advise(FIND_THE_HOP),
    };
    fault.detail(format!("{sender} retransmitted {repeated} to {receiver}.")).quote(&quotes).into()
}
