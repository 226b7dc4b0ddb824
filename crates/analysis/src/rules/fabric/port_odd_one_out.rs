use rocectl_model::settings::Value;
use rocectl_model::switch::{PortMode, SwitchPort, Treatment};
use rocectl_model::{BitRate, Known, Severity};

use super::peers::{Peers, grouped};
use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, cause};
use crate::network::{Network, RocePort, is_set_up_for_pfc};
use crate::topology::Device;

pub(super) const RULE: Rule = Rule {
    id: "port-odd-one-out",
    summary: "A switch port's QoS, MTU or speed differs from its peers'",
    manual: "\
Ports that do one job should be set up alike, and the one that is not was usually missed by a change or left over
from a test. This rule compares each switch port with its peers in speed, MTU, PFC, and RoCE's class, ECN and
scheduling.

A port's peers are those on the same platform, model and tier that face the same tier, and it is odd if three
quarters of them agree against it, or all the others do. Ports whose cabling is unknown are compared within their
switch and speed, and only a lone exception is reported. So is a port without PFC that faces an unseen host, when
its neighbours have PFC, and one whose cabling is unknown, when the others in its VLAN or mode have. This is a warning,
or a note where a line turns its PFC off and the others are too few to show a habit.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[
        "dangling-reference",
        "pfc-without-classification",
        "pfc-awaits-dcbx",
        "hop-lossy",
        "switch-pfc-too-wide",
        "link-priority-mismatch",
        "link-pfc-mismatch",
        "link-mtu-mismatch",
        "switch-ecn-off",
        "switch-ecn-drops",
        "switch-no-share",
"ecn-curve-wrong",
"ecn-after-pfc",
        "cnp-unprotected",
        "lossless-classes-merged",
    ],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let tiers = network.graph.distances(&network.edges);
    let role = |roce: &RocePort<'_>| {
        let peer = roce.peer?.node;
        let faces = network.topology.nodes[peer].is_switch().then_some(tiers[peer]);
        Some((tiers[roce.end.node]?, faces))
    };
    let by_role = grouped(&network.ports, |roce| {
        let role = role(roce);
        (
            role,
            role.is_none().then_some(roce.end.node),
            roce.switch.dialect.name,
            roce.switch.system.hardware.value(),
        )
    });
    for ((role, ..), members) in by_role {
        let peers = |members| Peers { members, subject: RocePort::subject, have_one_role: role.is_some() };
        let all = peers(members);
        if role.is_some() {
            all.compare(recorder, "speed", |roce| &roce.port.speed);
        }
        // Thresholds rightly differ with speed.
        for members in grouped(all.members, |roce| roce.port.speed.value()).into_values() {
            compare(&peers(members), recorder);
        }
    }
    network.edges.iter().for_each(|&node| find_ports_left_out(network, node, recorder));
    network.ports_by_switch().for_each(|ports| find_forgotten_ports(network, ports[0].end.node, recorder));
}

fn compare<'m>(peers: &Peers<'m, RocePort<'m>>, recorder: &mut Recorder) {
    peers.compare(recorder, "MTU", |roce| &roce.port.mtu);
    peers.compare(recorder, "PFC priorities", |roce| &roce.port.pfc.priorities);
    compare_treatment(peers, recorder, "RoCE in class", |treatment| treatment.class.known());
    compare_treatment(peers, recorder, "ECN that", |treatment| treatment.congestion().ok());
    compare_treatment(peers, recorder, "RoCE scheduled as", |treatment| treatment.service().ok());
}

fn compare_treatment<'m, T: Value + 'm>(
    peers: &Peers<'m, RocePort<'m>>,
    recorder: &mut Recorder,
    name: &str,
    read: fn(Treatment<'m>) -> Option<&'m Known<T>>,
) {
    // One packet for all, so that like is compared with like.
    let Some(&packet) = peers.members.iter().find_map(|roce| roce.packets.first()) else { return };
    let read = |roce: &'m RocePort<'m>| {
        let packet =
            if roce.knows_dscp && !roce.packets.contains(&packet) { roce.packets[0] } else { packet };
        read(roce.port.treatment(packet)).map(|known| (&known.value, &known.origin))
    };
    peers.compare_by(recorder, name, read, |value| value.show());
}

/// Only its neighbours suggest that a port facing an unseen host is meant for RoCE.
fn find_ports_left_out(network: &Network<'_>, node: usize, recorder: &mut Recorder) {
    let topology = &network.topology;
    let faces_unseen = |&end: &_| {
        topology.peer(end).is_some_and(|peer| matches!(topology.nodes[peer.node].device, Device::UnseenHost))
    };
    let ports =
        topology.ends(node).filter(faces_unseen).filter_map(|end| Some((end, topology.switch_port(end)?.1)));
    let (with, without): (Vec<_>, Vec<_>) = ports.partition(|(_, port)| is_set_up_for_pfc(port));
    if without.len() * 3 > with.len() && (without.len() > 1 || with.is_empty()) {
        return;
    }
    let is_like_others = |speed| with.iter().any(|(_, port)| port.speed.value() == speed);
    for (end, port) in without
        .into_iter()
        .filter(|(_, port)| port.pfc.mode.known().is_some() && is_like_others(port.speed.value()))
    {
        let fault = Fault::warning(
            "Unlike the switch's other ports to hosts, it has no PFC, so any RoCE on it is lossy.",
        )
        .cite_fact(&port.pfc.mode)
        .cite_fact(&with[0].1.pfc.priorities)
        .advise("If its host uses RoCE, set the port up like the others.");
        recorder.record(topology.subject(end), fault.into());
    }
}

/// With no cabling, a port is like those that share its mode, VLAN and speed.
fn find_forgotten_ports(network: &Network<'_>, node: usize, recorder: &mut Recorder) {
    let topology = &network.topology;
    let is_in_use = |port: &SwitchPort| {
        let is_attached = match port.mode.value() {
            Some(PortMode::Access) => port.vlan.known().is_some(),
            Some(PortMode::Routed) => !port.addresses.is_empty() || port.channel.known().is_some(),
            Some(PortMode::Trunk) => true,
            None => false,
        };
        is_attached && !port.is_shut_down() && port.pfc.mode.known().is_some()
    };
    let ports = topology.ends(node).filter_map(|end| Some((end, topology.switch_port(end)?.1)));
    let ports = Vec::from_iter(ports.filter(|(_, port)| is_in_use(port)));
    let is_forgotten = |&(end, _): &(_, &SwitchPort)| {
        network.roce_port(end).is_none() && topology.link_at(end).is_none() && !topology.faces_management(end)
    };
    if !ports.iter().any(is_forgotten) {
        return;
    }
    let kinds = grouped(&ports, |(_, port)| {
        let (mode, speed) =
            (port.mode.value().copied(), port.speed.value().copied().or(port.health.speed().map(|it| it.0)));
        // A routed port to a shared subnet, such as one for telemetry, is not like the fabric's own links.
        let prefix = port.addresses.first().map(|address| address.prefix_len());
        // The VLAN shows what a port is for even while its link is down, unless the port is a slow one.
        let speed = speed.filter(|&speed| mode != Some(PortMode::Access) || speed <= BitRate::from_gbps(10));
        (mode.map(|mode| mode as u8), port.vlan.value(), prefix, speed, port.channel.known().is_some())
    });
    for alike in kinds.into_values() {
        let (with, without): (Vec<_>, Vec<_>) =
            alike.into_iter().partition(|(_, port)| is_set_up_for_pfc(port));
        let Some((_, example)) = with.first() else { continue };
        // Routed ports and trunks also lead to other networks, so among them only a lone exception counts.
        let is_one_vlan = example.mode.value() == Some(&PortMode::Access);
        let fewest = if example.channel.known().is_some() && !is_one_vlan { 6 } else { 3 };
        let is_rare = without.len() * fewest <= with.len();
        // Beside so few, a port that was left at its default is likelier a link to another network.
        let is_stated = |port: &SwitchPort| port.pfc.mode.origin().is_some_and(|it| it.line().is_some());
        let is_turned_off = matches!(without[..], [(_, port)] if is_stated(port));
        if !(is_turned_off || is_rare && (without.len() == 1 || is_one_vlan)) {
            continue;
        }
        let severity = if is_rare { Severity::Warning } else { Severity::Info };
        let others = if is_one_vlan { "in its VLAN" } else { "of its kind" };
        for (end, port) in without.into_iter().filter(is_forgotten) {
            let fault = Fault::new(severity, cause!("Unlike the other ports {others}, it has no PFC or no lossless class, so any RoCE on it is lossy.", others))
                .detail(match with.len() {
                    1 => format!("{} is lossless.", example.name),
                    count => format!("{count} of them are lossless, such as {}.", example.name),
                })
                .cite_fact(&port.pfc.mode)
                .cite_fact(&example.pfc.mode)
                .advise("If it carries RoCE, give it the same QoS lines as the others.");
            recorder.record(topology.subject(end), fault.into());
        }
    }
}
