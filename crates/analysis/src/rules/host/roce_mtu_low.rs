use std::net::IpAddr;

use rocectl_model::host::{Host, HostPort, RdmaPort};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Rule, Stage, Verdict, cause};
use crate::port::ask::Ask;
use crate::port::fixes;

pub(super) const RULE: Rule = Rule {
    id: "roce-mtu-low",
    summary: "The RoCE MTU is below what the port can do",
    manual: "\
The RoCE MTU is the largest of 256, 512, 1024, 2048 and 4096 that fits in the interface's MTU with 96 bytes
of headers. The usual 1500 gives 1024, which costs about 5% of the bandwidth and four times the packets.
4096 needs an interface MTU of 4192 or more. Of several VLANs, RoCE is taken to use the one with the largest.

Raise the MTU on the switches first and then on every host: a packet that is too large for one hop is
dropped.

This is a warning. Seen from inside a container it is a note, since the MTU there comes from the container's network
and cannot exceed that of the host's port, which was not seen.",
    stage: Stage::Speed,
    coverage: Coverage::Essential,
    explained_by: &["peer-mtu-mismatch"],
    check: Check::Port(check),
};

const LARGEST: u32 = 4096;

fn check(_: &Context<'_>, port: &HostPort<'_>) -> Outcome {
    // A port that is down reports a placeholder, and a container's MTU is not the host's to see.
    if port.is_down() || port.is_in_container() {
        return Ok(Verdict::NotApplicable);
    }
    let interface = port.interface_mtu();
    let Some((active, _)) = port.roce_mtu() else {
        return Ask::Mtu.of(port, &port.netdev.mtu).map(|_| Verdict::Pass);
    };
    let largest = port.rdma.max_mtu.value().copied().unwrap_or(LARGEST).min(LARGEST);
    if active >= largest {
        return Ok(Verdict::Pass);
    }
    let reason = interface
        .filter(|mtu| mtu.value < largest + RdmaPort::HEADER_ALLOWANCE)
        .map(|mtu| format!(", because the interface MTU is {}", mtu.value));
    let reason = reason.unwrap_or_default();
    let cited = |fault: Fault| {
        fault
            .cite_fact(&port.rdma.max_mtu)
            .cite_fact(&port.rdma.active_mtu)
            .quote(interface.map(|mtu| &mtu.origin))
    };
    if is_container(port.host) {
        let cause = cause!(
            "In this container the RoCE MTU is {active} and not {largest}{reason}.",
            active,
            largest,
            reason
        );
        return cited(Fault::info(cause))
            .advise("Check the container's host. Raise the MTU on the switches first, then on the hosts' ports, and last in the definition of the container's network.")
            .into();
    }
    let cause = cause!(
        "The RoCE MTU is {active} although the port supports {largest}{reason}.",
        active,
        largest,
        reason
    );
    let advice = "Raise the MTU on the switches first, then here and on every peer";
    cited(Fault::warning(cause)).change(port, advice, fixes::raise_mtu(port, fixes::FULL_ROCE_MTU)).into()
}

/// A host has links to other namespaces too. Its ends of them have no address, or are the pods' gateways, named `veth…`.
fn is_container(host: &Host) -> bool {
    let is_routable = |address: IpAddr| !matches!(address, IpAddr::V6(it) if it.is_unicast_link_local());
    host.devices.netdevs.iter().any(|(name, netdev)| {
        netdev.links_elsewhere.known().is_some()
            && !name.starts_with("veth")
            && netdev.addresses.keys().any(|address| is_routable(address.addr()))
    })
}
