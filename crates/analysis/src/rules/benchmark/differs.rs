use crate::benchmark::{self, Judgement};
use crate::engine::{Check, Coverage, Rule, Stage};

pub(super) const RULE: Rule = Rule {
    id: "benchmark-differs",
    summary: "A benchmark is much slower than a run that should be its equal",
    manual: "\
No ceiling is needed where two results can be compared. It is a warning when a run has under 80% of another
on the same hosts, under 60% of one on fewer hosts (45% for a ring against two hosts, where trees do better), or
is far below perftest on the same host. A run that a later file shows to have become faster is only a note.

It is also a warning when perftest has under 60% of what it does between the same two NICs in the other direction,
with another operation, or one way at a time. With no ceiling in sight, so is a NIC that has under 60% of what three
quarters of the others reach, unless its rate is that of a slower link.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| benchmark::report(context, recorder, Judgement::Differs)),
};
