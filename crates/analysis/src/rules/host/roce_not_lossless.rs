use rocectl_model::host::HostPort;
use rocectl_model::{Known, PrioritySet, Severity};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Undecided, Verdict};
use crate::port::ask::Ask;
use crate::port::marking::{self, Classified, Marking};
use crate::port::{fixes, traffic};

pub(super) const RULE: Rule = Rule {
    id: "roce-not-lossless",
    summary: "RoCE travels in a priority that has no PFC",
    manual: "\
PFC protects priorities, not protocols. RoCE gets its priority from its ToS, through the port's DSCP map,
and the ToS is 0 unless something sets it: the application, RDMA-CM's `default_roce_tos`, or MLNX_OFED's
host-wide traffic class. With PFC on priority 3 and ToS 0, everything looks enabled and nothing is
protected.

It is an error when a ToS that RoCE uses lands on a lossy priority while PFC is on another. RDMA-CM's
untouched default of 0 is only a note when another setting, or the byte counters, show RoCE in the lossless
class.

Set the ToS at both ends of every connection. Open connections keep the old one, and none of these settings
survives a reboot unless something applies it again.",
    stage: Stage::Marking,
    coverage: Coverage::Essential,
    explained_by: &["job-class-unset", "trust-pcp-untagged", "tos-dscp-confused", "dscp-two-priorities"],
    check: Check::Port(check),
};

fn check(context: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    if port.lacks_dcb() || port.netdev.qos.pfc.value().is_some_and(|pfc| pfc.is_empty()) {
        return Ok(Verdict::NotApplicable);
    }
    let mut markings = marking::markings(context, port);
    if let Some(intent) = context.intent_for(port) {
        let seen = markings.len();
        markings.retain(|marking| !intent.is_lossy_dscp(marking.tos.dscp()));
        if markings.is_empty() && (seen > 0 || intent.is_lossy()) {
            return Ok(Verdict::NotApplicable);
        }
    }
    let sent = traffic::sent(port);
    if markings.is_empty() {
        return match (port.netdev.qos.pfc.value(), sent) {
            (Some(&PrioritySet::ALL), _) => Ok(Verdict::Pass),
            (Some(&pfc), Some(sent))
                if sent.share_outside(pfc) < 0.05 && !sent.busy_priorities().intersection(pfc).is_empty() =>
            {
                Ok(Verdict::Pass)
            }
            _ => Err(Ask::Tos.not_seen(port)),
        };
    }
    let pfc = Ask::Pfc.of(port, &port.netdev.qos.pfc)?;
    let classified = markings
        .iter()
        .map(|marking| Ok((marking, marking::classify(port, marking)?)))
        .collect::<Result<Vec<_>, Undecided>>()?;
    let lossy = classified.iter().filter(|(_, found)| found.priorities.intersection(pfc.value).is_empty());
    if let Some((marking, found)) = lossy.min_by_key(|(marking, _)| marking.is_untouched_default()) {
        let is_mostly_lossless = sent.as_ref().is_some_and(|sent| sent.share_outside(pfc.value) < 0.5);
        let has_other_tos = markings.len() > 1;
        let severity = match (
            marking.is_untouched_default() && (has_other_tos || is_mostly_lossless),
            has_connections(port),
        ) {
            (false, _) => Severity::Error,
            (true, true) if !is_mostly_lossless => Severity::Warning,
            (true, _) => Severity::Info,
        };
        return fault(port, severity, marking, found, pfc).into();
    }
    match classified.iter().find(|(_, found)| !found.priorities.without(pfc.value).is_empty()) {
        Some((marking, found)) => {
            let (dscp, lossless) = (marking.tos.dscp(), found.priorities.intersection(pfc.value));
            let next = fixes::map_dscp(port, dscp, lossless.iter().next().unwrap_or(dscp.default_priority()));
            Err(Undecided::new(
                format!(
                    "DSCP {dscp} has no single entry in the map, and what the NIC holds cannot be read; set one"
                ),
                next,
            ))
        }
        None => Ok(Verdict::Pass),
    }
}

fn has_connections(port: &HostPort<'_>) -> bool {
    !port.rdma.cm_ids.is_empty()
}

fn fault(
    port: &HostPort<'_>,
    severity: Severity,
    marking: &Marking,
    found: &Classified,
    pfc: &Known<PrioritySet>,
) -> Fault {
    let lossless = pfc.iter().next().unwrap_or(marking.tos.dscp().default_priority());
    let dscp = marking::dscp_for(port, lossless);
    let who =
        if severity == Severity::Error { "RoCE travels" } else { "those whose application sets none travel" };
    let place = found.priorities.phrase().replace(',', " or ");
    let cause =
        format!("{marking}, so {who} in {place}, while PFC protects only {} (DSCP {dscp}).", pfc.phrase());
    let mut fault = Fault::new(severity, cause).quote([&marking.origin, &found.origin]).cite(pfc);
    if let Some(sent) = traffic::sent(port).filter(|sent| sent.share_outside(pfc.value) > 0.99) {
        let rows = sent.busy_priorities().with(lossless);
        fault = fault
            .detail("The counters agree: the lossless class has carried next to none of the RDMA bytes.")
            .quote(sent.evidence(rows));
    }
    match fixes::set_tos(port, &marking.by, dscp.tos()) {
        Some(command) => fault
            .advise(format!(
                "Set ToS {} (DSCP {dscp}) here and on every peer, or in the application:",
                dscp.tos()
            ))
            .command(command)
            .advise("Reconnect, because open connections keep their ToS, and apply it again at every boot."),
        None => fault
            .advise(format!(
                "Mark RoCE with DSCP {dscp}, or map its DSCP to the lossless priority, on the switches too:"
            ))
            .command(fixes::map_dscp(port, marking.tos.dscp(), lossless)),
    }
}
