use crate::benchmark;
use crate::engine::{Check, Coverage, Rule, Stage};

pub(super) const RULE: Rule = Rule {
    id: "slowdown-reported",
    summary: "A ticket describes a slowdown that no measurement explains",
    manual: "\
People often describe a slowdown in sentences, or in a table of their own. This note takes the rate, the link's
speed, the program, the platform and the symptoms from those words, in English or Chinese. It lists the four causes
that fit them best, each with a way to settle it.

Words are no measurement, so this is never more than a note. It is left out when a result already lists causes, or
a device has an error or a warning. The order is a judgement, and a sentence that denies something may be taken to affirm it.
A slowdown that no finding accounts for leaves the report incomplete, unless a result shows the path to be sound.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(benchmark::ticket::report),
};
