use rocectl_model::PrioritySet;
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::ask::Ask;
use crate::port::{fixes, marking};

pub(super) const RULE: Rule = Rule {
    id: "pfc-all-priorities",
    summary: "PFC is on for every priority",
    manual: "\
With PFC on all eight priorities, congestion in any traffic pauses the link: a TCP burst can spread through
the fabric, and CNPs and control traffic can be held up by the congestion that they should relieve. Switches
have headroom for only two or three lossless priorities.

Keep PFC for the priorities that RoCE uses.",
    stage: Stage::FlowControl,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Port(check),
};

fn check(context: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    if port.lacks_dcb() {
        return Ok(Verdict::NotApplicable);
    }
    let pfc = Ask::Pfc.of(port, &port.netdev.qos.pfc)?;
    if pfc.value != PrioritySet::ALL {
        return Ok(Verdict::Pass);
    }
    Fault::warning(
        "PFC is on for all eight priorities, so any traffic can pause the link, and CNPs can be paused too.",
    )
    .cite(pfc)
    .advise(format!("Keep it for RoCE's priority alone, at both ends ({}):", fixes::PFC_FLAPS))
    .command(fixes::set_pfc(port, marking::priority_to_protect(context, port)))
    .into()
}
