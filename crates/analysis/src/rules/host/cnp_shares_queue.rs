use rocectl_model::PrioritySet;
use rocectl_model::host::{DcqcnParameter, HostPort, Vendor};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::ask::{Ask, firmware_device, netdev};
use crate::port::{fixes, marking};

pub(super) const RULE: Rule = Rule {
    id: "cnp-shares-queue",
    summary: "CNPs wait in the same queue as RoCE data",
    manual: "\
A CNP that queues behind the data, or is paused with it, reaches the sender late, just when it is needed.
CNPs should have their own priority in a strict class. Which one is a convention: DSCP 48 with priority 6 on
ConnectX, priority 7 on Broadcom.

Change the CNPs' DSCP, or move their priority to its own class, and have the switches do the same.",
    stage: Stage::Congestion,
    coverage: Coverage::Optional,
    explained_by: &["trust-pcp-untagged"],
    check: Check::Port(check),
};

fn check(context: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    if port.lacks_dcb() || port.vendor() == Some(Vendor::Software) && port.dcqcn.parameters.is_empty() {
        return Ok(Verdict::NotApplicable);
    }
    let cnp = marking::cnp_priority(port)?;
    let roce = marking::likely_priorities(context, port)?;
    if roce.contains(cnp.value) {
        return Fault::warning(format!(
            "CNPs travel in priority {}, with the RoCE data, so the congestion that they report delays them.",
            cnp.value
        ))
        .cite(&cnp)
        .advise("Mark them with DSCP 48 and give that a strict queue on the switches:")
        .command(set_cnp_dscp(port))
        .into();
    }
    let class_of = Ask::Ets.of(port, &port.netdev.qos.priority_class)?;
    let class = class_of[cnp.index()];
    let sharing: PrioritySet = roce.iter().filter(|priority| class_of[priority.index()] == class).collect();
    if sharing.is_empty() {
        return Ok(Verdict::Pass);
    }
    Fault::warning(format!(
        "CNPs (priority {}) and RoCE data ({}) share class {class}, so CNPs wait behind the data.",
        cnp.value,
        sharing.phrase()
    ))
    .cite(&cnp)
    .cite(class_of)
    .advise("Give the CNPs a strict class of their own:")
    .command(fixes::share_by_weight(port, roce, Some(cnp.value)))
    .into()
}

fn set_cnp_dscp(port: &HostPort<'_>) -> String {
    let is_in =
        |dcqcn: &rocectl_model::host::Dcqcn| dcqcn.parameter(DcqcnParameter::CnpDscp).known().is_some();
    if is_in(&port.pci.dcqcn) {
        format!("echo 48 > /sys/kernel/debug/mlx5/{}/cc_params/np_cnp_dscp", firmware_device(port))
    } else if is_in(&port.netdev.dcqcn) {
        format!("echo 48 > /sys/class/net/{}/ecn/roce_np/cnp_dscp", netdev(port))
    } else {
        String::new()
    }
}
