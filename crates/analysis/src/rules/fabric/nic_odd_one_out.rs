use std::collections::{BTreeMap, BTreeSet};

use rocectl_model::host::DcqcnParameter;
use rocectl_model::nic::{FirmwareFlag, NicProfile};
use rocectl_model::settings::Value;
use rocectl_model::{Fact, Priority, PrioritySet};

use super::peers::{FEWEST_PEERS, Peers, grouped};
use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage};
use crate::network::Nic;

pub(super) const RULE: Rule = Rule {
    id: "nic-odd-one-out",
    summary: "A NIC's settings, firmware, driver or speed differ from its peers'",
    manual: "\
A collective runs at the pace of its slowest member, and the slow one is often the host that was reinstalled, or
whose card was replaced. This rule compares each NIC with its peers in QoS, DCQCN, the switches of its
transport, firmware, driver, MTU and speed.

A NIC's peers are the ports of the same name and vendor on other hosts, and it is odd if three quarters of them
agree against it, or all the others do. With fewer than three of those, all ports of its vendor are compared, and
only a lone exception is reported. This is a warning.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[
        "link-worsened",
        "host-drift",
        "unexpected-version",
        "tos-dscp-confused",
        "trust-pcp-untagged",
        "dscp-two-priorities",
        "roce-not-lossless",
        "pfc-off",
        "pfc-all-priorities",
        "pfc-with-global-pause",
        "dcqcn-off",
"spraying-unsupported",
        "ets-no-share",
        "ets-rate-cap",
        "roce-mtu-low",
        "link-priority-mismatch",
        "link-pfc-mismatch",
        "link-pause-mismatch",
        "link-mtu-mismatch",
        "link-slow",
        "unexpected-nics",
    ],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let nics = context.network.nics.iter().filter(|nic| !nic.port.is_down());
    let vendor = |nic: &Nic<'_>| nic.port.profile.id;
    let mut without_namesakes = Vec::new();
    for members in grouped(nics, |nic| (vendor(nic), nic.port.label())).into_values() {
        if members.len() >= FEWEST_PEERS {
            compare(&Peers { members, subject: |nic| nic.port.subject(), have_one_role: true }, recorder);
        } else {
            without_namesakes.extend(members);
        }
    }
    // NICs that have no profile are of any make, which the start of a device's name tells.
    let make = |nic: &Nic<'_>| {
        let device = nic.port.rdma_device().filter(|_| vendor(nic) == NicProfile::GENERIC.id);
        (
            vendor(nic),
            String::from_iter(device.unwrap_or_default().chars().take_while(char::is_ascii_alphabetic)),
        )
    };
    for members in grouped(without_namesakes, make).into_values() {
        compare(&Peers { members, subject: |nic| nic.port.subject(), have_one_role: false }, recorder);
    }
}

fn compare(peers: &Peers<'_, Nic<'_>>, recorder: &mut Recorder) {
    peers.compare(recorder, "speed", |nic| nic.port.speed());
    peers.compare(recorder, "MTU", |nic| &nic.port.netdev.mtu);
    peers.compare(recorder, "driver version", |nic| &nic.port.netdev.driver_version);
    peers.compare_by(recorder, "firmware", |nic| nic.firmware(), ToString::to_string);
    for (name, flag) in [
        ("adaptive routing", FirmwareFlag::OutOfOrder),
        ("another congestion control", FirmwareFlag::OtherControl),
    ] {
        peers.compare_by(recorder, name, |nic| nic.port.firmware_flag(flag), bool::show);
    }
    peers.compare(recorder, "host-wide traffic class", |nic| &nic.port.rdma.forced_tos);
    peers.compare(recorder, "RDMA-CM ToS", |nic| &nic.port.rdma.cm_tos);
    peers.compare(recorder, "trust", |nic| &nic.port.netdev.qos.trust);
    peers.compare_by(
        recorder,
        "DSCP map",
        |nic| {
            nic.port
                .netdev
                .qos
                .dscp_map
                .known()
                .filter(|map| !map.is_empty())
                .map(|map| (&map.value, &map.origin))
        },
        |map| map.show(),
    );
    peers.compare(recorder, "PFC priorities", |nic| &nic.port.netdev.qos.pfc);
    peers.compare(recorder, "global pause", |nic| &nic.port.netdev.pause);
    peers.compare(recorder, "DCBX owner", |nic| &nic.port.netdev.qos.dcbx_owner);
    peers.compare(recorder, "priorities in classes", |nic| &nic.port.netdev.qos.priority_class);
    peers.compare(recorder, "priorities in buffers", |nic| &nic.port.netdev.qos.priority_buffer);
    for number in Priority::all().map(Priority::index) {
        peers.compare(recorder, &format!("class {number} scheduling"), |nic| {
            &nic.port.netdev.qos.classes[number].scheduling
        });
        peers.compare(recorder, &format!("class {number} weight"), |nic| {
            &nic.port.netdev.qos.classes[number].weight
        });
        peers.compare(recorder, &format!("class {number} rate cap"), |nic| {
            &nic.port.netdev.qos.classes[number].rate_cap
        });
    }
    compare_flags(peers, recorder, "DCQCN reaction on", |nic| &nic.port.dcqcn.reaction);
    compare_flags(peers, recorder, "DCQCN notification on", |nic| &nic.port.dcqcn.notification);
    let of_transport = peers.members.iter().filter_map(|nic| transport(nic)).flat_map(BTreeMap::keys);
    for name in BTreeSet::from_iter(of_transport) {
        let read = |nic| transport(nic)?.get(name)?.known().map(|it| (it.value, &it.origin));
        peers.compare_by(recorder, name, read, u32::to_string);
    }
    for &parameter in DcqcnParameter::ALL {
        peers.compare(recorder, parameter.name(), |nic| nic.port.dcqcn.parameter(parameter));
    }
}

fn transport<'a>(nic: &Nic<'a>) -> Option<&'a BTreeMap<String, Fact<u32>>> {
    Some(&nic.port.card(|card| !card.transport.is_empty())?.transport)
}

/// Compares the priorities on which a flag is set, where it is known for all eight.
fn compare_flags(
    peers: &Peers<'_, Nic<'_>>,
    recorder: &mut Recorder,
    name: &str,
    flags: for<'n> fn(&'n Nic<'_>) -> &'n [Fact<bool>; 8],
) {
    let read = |nic| {
        let flags = flags(nic);
        let on: PrioritySet = Priority::all().filter(|it| flags[it.index()].value() == Some(&true)).collect();
        let telling = flags.iter().find(|flag| flag.value() == Some(&false)).unwrap_or(&flags[0]);
        flags.iter().all(|flag| flag.known().is_some()).then_some((on, telling.origin()?))
    };
    peers.compare_by(recorder, name, read, |set| set.phrase());
}
