use crate::benchmark::{self, Judgement};
use crate::engine::{Check, Coverage, Rule, Stage};

pub(super) const RULE: Rule = Rule {
    id: "benchmark-slow",
    summary: "A benchmark is below what its path should carry",
    manual: "\
The rate at the largest size is set against the lowest ceiling in sight: the link, the bond, the NICs in use,
the PCIe link, or what NCCL's graph rates them at. It is a warning under 75% of that for perftest, 65% for
`ucx_perftest`, 60% for nccl-tests and Mooncake, and 55% for DeepEP, and a note a little above. fio gets a note at
most, since its disks may be the limit. With no ceiling in sight, it is a warning under 6 Gb/s, or under 60% of
what the same NIC did in another run.

The finding says which link or slot the rate equals. It names another finding that accounts for it, or else ranks
the causes that the evidence leaves open, and the report is then incomplete.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| benchmark::report(context, recorder, Judgement::Slow)),
};
