use rocectl_model::capture::{Ecn, PacketKind};

use super::stations::{About, Exchange, judge_exchanges};
use crate::engine::{Check, Coverage, Fault, Outcome, Rule, Stage, Verdict};

pub(super) const RULE: Rule = Rule {
    id: "capture-not-ect",
    summary: "Captured RoCE data is not ECN-capable",
    manual: "\
A switch marks only packets whose ECN bits say that the sender understands marks. Without them no CNP is \
ever sent: congestion is left to PFC, or to the drops that the switch's ECN profile makes instead of marks.

Only data counts, since some NICs send acknowledgements without the bits. It is a warning, since nothing is \
lost until there is congestion.

Add 2 to the ToS byte (106, not 104, for DSCP 26), and check that the NIC's congestion control is on for the \
priority.",
    stage: Stage::Congestion,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(|context, recorder| judge_exchanges(context, recorder, About::Sender, check)),
};

fn check(exchange: &Exchange<'_>) -> Outcome {
    let mut data = exchange
        .markings()
        .filter(|(_, seen)| seen.marking.kind == PacketKind::Data && seen.marking.ecn.is_some())
        .peekable();
    if data.peek().is_none() {
        return Ok(Verdict::NotApplicable);
    }
    let Some(seen) = data.find(|(_, seen)| seen.marking.ecn == Some(Ecn::NotEct)) else {
        return Ok(Verdict::Pass);
    };
    Fault::warning(
        "RoCE data is not ECN-capable, so no switch can mark it and congestion control never acts.",
    )
    .advise(
        "Add 2 to the ToS byte, and check with `rocectl check` on the sender that congestion control is on.",
    )
    .quote([&exchange.quote_marking(seen)])
    .into()
}
