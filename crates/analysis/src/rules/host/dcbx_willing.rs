use rocectl_model::host::{DcbxOwner, HostPort};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict};
use crate::port::ask::{Ask, netdev};
use crate::port::{dcbx, fixes};

pub(super) const RULE: Rule = Rule {
    id: "dcbx-willing",
    summary: "A port takes its PFC and ETS from the switch",
    manual: "\
A willing port replaces its own PFC and ETS with whatever the switch advertises, at any time. That is a
valid design if the switch is the source of truth and always sends DCBX; otherwise local settings vanish
without a trace. On ConnectX, handing DCBX to the firmware makes the port willing.

For static settings, give DCBX to the host and make the port unwilling. If the design is deliberate, pass
`--ignore dcbx-willing`.",
    stage: Stage::Ownership,
    coverage: Coverage::Optional,
    explained_by: &["dcbx-two-owners"],
    check: Check::Port(check),
};

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    let qos = &port.netdev.qos;
    let Some(willing) = dcbx::willingness(port) else {
        return qos.ets_willing.known().map_or_else(
            || Ask::DcbxOwner.of(port, &qos.dcbx_owner).map(|_| Verdict::Pass),
            |_| Ok(Verdict::Pass),
        );
    };
    let fault =
        Fault::warning("The port is willing: the switch's DCBX can replace its PFC and ETS at any time.")
            .quote([willing])
            .advise("Unless the switch is meant to decide, keep the settings local:");
    let name = netdev(port);
    if qos.dcbx_owner.value() == Some(&DcbxOwner::Firmware) {
        fault.cite_fact(&qos.dcbx_owner).command(fixes::take_dcbx(port)).into()
    } else if port.host.system.lldpad_running.value() == Some(&true) || qos.pfc_willing.known().is_some() {
        fault
            .command(format!(
                "lldptool -T -i {name} -V PFC willing=no\nlldptool -T -i {name} -V ETS-CFG willing=no"
            ))
            .into()
    } else {
        fault.command(format!("dcb ets set dev {name} willing off")).into()
    }
}
