use crate::benchmark::{self, Judgement};
use crate::engine::{Check, Coverage, Rule, Stage};

pub(super) const RULE: Rule = Rule {
    id: "benchmark-collapses",
    summary: "A benchmark's rate collapses as messages grow",
    manual: "\
A narrow link gives a rate that rises and then stays level. One that falls under 40% of what smaller messages
reached, twice or at the largest size, points to loss: large bursts overflow a buffer, and the sender waits and
repeats itself. The same goes for a rate that collapses during a long run.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| benchmark::report(context, recorder, Judgement::Collapses)),
};
