use rocectl_model::host::{FirmwareSetting, HostPort};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Verdict};
use crate::port::fixes;

pub(super) const RULE: Rule = Rule {
    id: "link-type-infiniband",
    summary: "A port is set to InfiniBand, so it cannot carry RoCE",
    manual: "\
A ConnectX port runs one link layer at a time, chosen by the firmware setting `LINK_TYPE_Pn`: 1 is
InfiniBand and 2 is Ethernet. RoCE needs Ethernet. (`transport: InfiniBand` in `ibv_devinfo` says nothing
about this; `link_layer` does.)

It is an error when the host has no Ethernet RDMA port and no port has an InfiniBand link either, and a
warning when it is a working InfiniBand port. Beside Ethernet RDMA ports, an InfiniBand port that is up is
taken to be meant.

The change takes a reboot and replaces the interface, so save its addresses and routes first.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    for (_, ports) in context.ports_by_host() {
        let has_roce = ports.iter().any(|port| !port.is_infiniband() && !port.is_unused());
        let uses_infiniband =
            ports.iter().any(|port| port.is_infiniband() && port.rdma.active.value() == Some(&true));
        for port in ports {
            recorder.record_with(|| vec![port.subject()], judge(port, has_roce, uses_infiniband));
        }
    }
}

fn judge(port: &HostPort<'_>, host_has_roce: bool, host_uses_infiniband: bool) -> Outcome {
    if !port.is_infiniband() {
        return Ok(if port.rdma.link_layer.known().is_some() {
            Verdict::Pass
        } else {
            Verdict::NotApplicable
        });
    }
    let setting = port.firmware_setting("LINK_TYPE");
    let cause = "The port is set to InfiniBand, so it cannot carry RoCE.";
    let fault = match (host_has_roce, port.rdma.active.value()) {
        (true, Some(true)) => return Ok(Verdict::NotApplicable),
        (false, Some(true)) => {
            Fault::warning("The port is up as InfiniBand, and this host has no RoCE port.")
        }
        _ if host_has_roce || host_uses_infiniband => Fault::info(cause),
        _ => Fault::error(cause),
    };
    let fault = fault
        .cite_fact(&port.rdma.link_layer)
        .quote(setting.map(FirmwareSetting::effective).and_then(|fact| fact.origin()));
    if setting.and_then(|setting| setting.next_boot.value()).is_some_and(|next| next.name() == "ETH") {
        return fault.advise("The firmware is already set to Ethernet: reboot.").into();
    }
    fault
        .advise("If it is meant for RoCE, set it to Ethernet (2) and reboot. This replaces the interface, so save its addresses first:")
        .command(fixes::set_firmware(port, &["LINK_TYPE=2"]))
        .into()
}
