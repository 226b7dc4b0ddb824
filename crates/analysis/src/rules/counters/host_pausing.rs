use rocectl_model::counters::{Counter, Direction};
use rocectl_model::host::HostPort;
use rocectl_model::{Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Verdict};
use crate::port::activity::{Pauses, Rise};

pub(super) const RULE: Rule = Rule {
    id: "host-pausing",
    summary: "This host is pausing the fabric",
    manual: "\
A NIC sends pauses when it cannot hand data to the host as fast as it arrives. The network is not the cause:
look for a narrow or busy PCIe link, memory on the far NUMA node, or the IOMMU. The pauses spread to other
hosts' traffic.

It is a warning from 1% of the time and an error from 10%, or when stall prevention has fired. Where its switch port's
counters were not seen, the other NICs that are paused for no longer than it pauses are listed as its victims.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["pause-storm", "pcie-link-slow"],
    check: Check::Fabric(check),
};

/// The readings of two hosts cover slightly different times.
const SHARE_TOLERANCE: f64 = 1.1;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    // With the switch's counters, `pause-storm` has followed the pauses.
    let is_followed = |port: &HostPort<'_>| {
        let far = network.topology.host_end(port).and_then(|end| network.side(network.topology.peer(end)?));
        far.is_some_and(|far| !far.counters().is_empty())
    };
    let mut most_blamed = 0.0;
    for port in context.roce_ports() {
        let outcome = match judge(port) {
            Ok(Verdict::Fault(fault)) if fault.severity == Severity::Error && !is_followed(port) => {
                let sent = Pauses::of(port, Direction::Tx).ok().and_then(|pauses| pauses.share());
                let share = sent.unwrap_or(0.0) * SHARE_TOLERANCE;
                // The errors fold into one finding, so only a worse one can add victims.
                let victims = if share > most_blamed { paused_within(context, share) } else { Vec::new() };
                most_blamed = f64::max(most_blamed, share);
                fault.harms(victims).into()
            }
            outcome => outcome,
        };
        recorder.record_with(|| vec![port.subject()], outcome);
    }
}

/// The ports that are paused noticeably, and for at most this share of the time.
fn paused_within(context: &Context<'_>, most: f64) -> Vec<Subject> {
    let is_within =
        |pauses: Pauses<'_>| pauses.is_noticeable() && pauses.share().is_some_and(|it| it <= most);
    let paused = context.roce_ports().filter(|port| Pauses::of(port, Direction::Rx).is_ok_and(is_within));
    paused.map(HostPort::subject).collect()
}

fn judge(port: &HostPort<'_>) -> Outcome {
    let moved = |counter, noun| Rise::of(port, [(counter, noun)]).filter(|rise| rise.amount() > 0);
    let cause = "This host is pausing the fabric: its NIC cannot hand data on as fast as it arrives.";
    let mut fault = if let Some(stalls) = moved(Counter::StallTimeouts, "time") {
        Fault::error(cause)
            .detail(format!("It was stuck until stall prevention fired, {}.", stalls.describe()))
            .quote(stalls.evidence())
    } else if let Some(stalls) = moved(Counter::StallWarnings, "time") {
        Fault::warning(cause)
            .detail(format!("It came near the stall timeout {}.", stalls.describe()))
            .quote(stalls.evidence())
    } else {
        let pauses = Pauses::of(port, Direction::Tx)?;
        if !pauses.is_noticeable() {
            return Ok(Verdict::Pass);
        }
        Fault::new(pauses.severity(0.1), cause)
            .detail(format!("It paused the switch {}.", pauses.describe()))
            .quote(pauses.evidence())
    };
    if let Some(stalls) = moved(Counter::PcieWriteStalls, "second") {
        fault = fault
            .detail(format!("Its PCIe writes stalled for {}.", stalls.describe()))
            .quote(stalls.evidence());
    }
    let selection =
        port.pci_address.map_or_else(|| "-d ::0200".to_owned(), |address| format!("-s {address}"));
    fault
        .advise("Look inside the host: the PCIe link's width and speed, the NUMA node of the buffers, and the IOMMU:")
        .inspect(format!("lspci -vv {selection}"))
        .into()
}
