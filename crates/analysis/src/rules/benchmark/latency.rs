use crate::benchmark::{self, Judgement};
use crate::engine::{Check, Coverage, Rule, Stage};

pub(super) const RULE: Rule = Rule {
    id: "benchmark-latency",
    summary: "A benchmark stalls, or its latency is high",
    manual: "\
A lost packet with none behind it is sent again only after the ACK timeout, which is 4.096 us times a power of
two. So a few operations that take 67 ms, 1.07 s or 4.3 s, with nothing between them and the rest, point to loss.
A stall is 66 ms or more: in fio, a percentile 20 times the one before it, and in perftest, a longest time 1000 times
the typical one.

Messages of up to 4 KiB should take 5 us at most within a cluster. More is a note, and over 20 us a warning. So is a
long tail: a 99th percentile in perftest that is over 20 us and ten times the typical time.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| benchmark::report(context, recorder, Judgement::Delayed)),
};
