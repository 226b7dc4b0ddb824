use foldhash::HashMap;
use rocectl_model::host::HostPort;
use rocectl_model::job::{Library, Observation};
use rocectl_model::nic::FirmwareFlag;

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Verdict};
use crate::port::fixes;

pub(super) const RULE: Rule = Rule {
    id: "link-type-infiniband",
    summary: "A port is set to InfiniBand, so it cannot carry RoCE",
    manual: "\
A ConnectX port runs one link layer at a time, chosen by the firmware setting `LINK_TYPE_Pn`: 1 is
InfiniBand and 2 is Ethernet. RoCE needs Ethernet. (`transport: InfiniBand` in `ibv_devinfo` says nothing
about this; `link_layer` does.)

It is an error when the host has no Ethernet RDMA port and no port has an InfiniBand link either. A working
InfiniBand port on such a host is a note, and the report is incomplete. It is a warning if something shows that RoCE
was wanted: `--dscp`, `--pcp`, an intent, the firmware's next setting, a cable to an Ethernet switch, or other hosts
that use the same device for RoCE. Beside Ethernet RDMA ports, an InfiniBand port that is up is taken to be meant,
as is one on a host whose job has logged.

Where any InfiniBand port is up, or the NIC has no Ethernet mode that we know, no change is suggested.
Otherwise the change takes a reboot and replaces the interface, so save its addresses and routes first.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let is_working = |port: &HostPort<'_>| port.is_infiniband() && port.rdma.active.value() == Some(&true);
    let fabric_uses_infiniband = context.ports.iter().any(is_working);
    // By RDMA device: how many more hosts have it for RoCE, and no InfiniBand, than have it as InfiniBand.
    let mut lead_of_roce: HashMap<&str, isize> = HashMap::default();
    for (_, ports) in context.ports_by_host().filter(|_| fabric_uses_infiniband) {
        let has_infiniband = ports.iter().any(HostPort::is_infiniband);
        for port in ports.iter().filter(|port| port.is_infiniband() || !has_infiniband && !port.is_unused()) {
            if let Some(device) = port.rdma_device() {
                *lead_of_roce.entry(device).or_default() += if has_infiniband { -1 } else { 1 };
            }
        }
    }
    for (host, ports) in context.ports_by_host() {
        // A result shows that the port works as it is meant to.
        let has_result =
            || context.fabric.benchmarks.iter().any(|it| it.host == host.name && !it.points.is_empty());
        if ports.iter().all(|port| port.is_infiniband() && !port.is_down()) && has_result() {
            continue;
        }
        let has_roce = ports.iter().any(|port| !port.is_infiniband() && !port.is_unused());
        let uses_infiniband = ports.iter().any(is_working);
        for port in ports {
            recorder.record_with(
                || vec![port.subject()],
                judge(port, has_roce, uses_infiniband, fabric_uses_infiniband, || {
                    sign_of_roce(context, port, &lead_of_roce)
                }),
            );
        }
    }
}

fn is_ethernet_at_next_boot(port: &HostPort<'_>) -> bool {
    port.firmware_flag(FirmwareFlag::EthernetAtNextBoot).is_some_and(|(is_ethernet, _)| is_ethernet)
}

/// What shows that a port was meant for RoCE, as a sentence.
fn sign_of_roce(
    context: &Context<'_>,
    port: &HostPort<'_>,
    lead_of_roce: &HashMap<&str, isize>,
) -> Option<&'static str> {
    let topology = &context.network.topology;
    let far = topology.host_end(port).and_then(|end| Some(topology.link_at(end)?.other(end)));
    let lead = port.rdma_device().and_then(|device| lead_of_roce.get(device));
    let signs = [
        (is_ethernet_at_next_boot(port), "Its firmware is set to change to Ethernet."),
        (context.intent_for(port).is_some(), "The intent covers it."),
        (context.options.dscp.is_some() || context.options.pcp.is_some(), "A marking for RoCE was given."),
        (
            far.is_some_and(|far| topology.switch_port(far).is_some()),
            "The cabling leads it to an Ethernet switch.",
        ),
        (lead.is_some_and(|&lead| lead >= 0), "Other hosts use the device of this name for RoCE."),
    ];
    signs.into_iter().find_map(|(holds, sign)| holds.then_some(sign))
}

fn judge(
    port: &HostPort<'_>,
    host_has_roce: bool,
    host_uses_infiniband: bool,
    fabric_uses_infiniband: bool,
    sign_of_roce: impl Fn() -> Option<&'static str>,
) -> Outcome {
    if !port.is_infiniband() {
        return Ok(if port.rdma.link_layer.known().is_some() {
            Verdict::Pass
        } else {
            Verdict::NotApplicable
        });
    }
    // A job that runs on the port shows that InfiniBand is meant.
    let is_in_job_log = |library| port.host.job.shows(&Observation::Runs(library)).is_some();
    let has_logged = Library::ALL.into_iter().any(is_in_job_log) || port.host.job.failures().next().is_some();
    if has_logged && !port.is_down() {
        return Ok(Verdict::NotApplicable);
    }
    let cause = "The port is set to InfiniBand, so it cannot carry RoCE.";
    let fault = match (host_has_roce, port.rdma.active.value()) {
        (true, Some(true)) => return Ok(Verdict::NotApplicable),
        (false, Some(true)) => {
            let cause = "The port is up as InfiniBand, and this host has no RoCE port.";
            sign_of_roce().map_or_else(|| Fault::info(cause), |sign| Fault::warning(cause).detail(sign))
        }
        _ if host_has_roce || host_uses_infiniband => Fault::info(cause),
        _ => Fault::error(cause),
    };
    let fault = fault
        .cite_fact(&port.rdma.link_layer)
        .quote(port.firmware_flag(FirmwareFlag::Ethernet).map(|(_, origin)| origin));
    if is_ethernet_at_next_boot(port) {
        return fault.advise("The firmware is already set to Ethernet: reboot.").into();
    }
    if fabric_uses_infiniband || port.profile.firmware.is_none() {
        let advice = "Nothing, if this is an InfiniBand or Omni-Path fabric. RoCE needs a port that is set to Ethernet, on an Ethernet switch.";
        return fault.advise(advice).into();
    }
    let advice = "If it is meant for RoCE, save its addresses, since the interface is replaced, and set it to Ethernet";
    fault.change(port, advice, fixes::set_firmware(port, FirmwareFlag::Ethernet)).into()
}
