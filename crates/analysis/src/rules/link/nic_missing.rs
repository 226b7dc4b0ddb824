use std::collections::BTreeSet;

use foldhash::HashMap;
use rocectl_model::host::Host;
use rocectl_model::text::printable;
use rocectl_model::{Origin, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::topology::{Device, LinkState, Outage};

pub(super) const RULE: Rule = Rule {
    id: "nic-missing",
    summary: "A host lacks a NIC that it should have",
    manual: "\
A card that has fallen off the PCIe bus, or whose driver failed, leaves no port to judge. Jobs carry on over the
other rails, and the whole collective slows to that host's pace. A NIC is missed if a host lists its RDMA devices
and lacks one that a cable leads to, that an earlier listing had, or that three quarters of the hosts have beside
the same other NICs. A host with one NIC where those have two may be another kind of server, and gets a note.

It is an error if the switch port says that it is down too, and otherwise a warning. Look for the card in `lspci`
and for its driver in `dmesg`; a power cycle often brings it back.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

/// Listings in one file are of one moment unless they are this far apart.
const LEAST_SECONDS_APART: f64 = 3600.0;
const FEWEST_HOSTS: usize = 3;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let mut told = cabled_and_absent(context, recorder);
    let hosts = Vec::from_iter(context.fabric.hosts.iter().filter(|host| host.lists_rdma_devices()));
    let mut holders: HashMap<&str, usize> = HashMap::default();
    for name in hosts.iter().flat_map(|host| BTreeSet::from_iter(host.rdma_netdevs())) {
        *holders.entry(name).or_default() += 1;
    }
    let is_usual =
        |held: usize| held >= FEWEST_HOSTS - 1 && (held * 4 >= hosts.len() * 3 || held + 1 == hosts.len());
    let usual =
        BTreeSet::from_iter(holders.iter().filter(|&(_, &held)| is_usual(held)).map(|(&name, _)| name));
    for host in &hosts {
        let mut missing = gone_since(host);
        let own = BTreeSet::from_iter(host.rdma_netdevs());
        // A host with other names, or with half as many NICs, is another kind of server.
        let is_alike = own.len() * 2 > usual.len();
        if own.is_subset(&usual) && (is_alike || (own.len(), usual.len()) == (1, 2)) {
            let severity = if is_alike { Severity::Warning } else { Severity::Info };
            for &name in usual.difference(&own) {
                let fault = Fault::new(severity, "The host lacks a NIC that its peers have.")
                    .detail(format!("It lists {} of the usual {}.", own.len(), usual.len()))
                    .quote(listing(host).next());
                missing.push((Subject::port(&host.name, name), fault));
            }
        }
        if missing.is_empty() && hosts.len() >= FEWEST_HOSTS {
            recorder.record_with(Vec::new, Ok(Verdict::Pass));
        }
        for (subject, fault) in missing {
            if told.insert((subject.device.clone(), subject.port.clone())) {
                recorder.record(subject, with_advice(fault).into());
            }
        }
    }
}

/// Gives the devices and ports that it reported.
fn cabled_and_absent(context: &Context<'_>, recorder: &mut Recorder) -> BTreeSet<(String, Option<String>)> {
    let network = &context.network;
    let topology = &network.topology;
    let mut told = BTreeSet::new();
    for (link, cable) in topology.links.iter().zip(&network.cables) {
        if link.outage != Some(Outage::NicAbsent) || link.state == LinkState::Failed {
            continue;
        }
        let Some((absent, host)) =
            link.ends.into_iter().find_map(|end| match topology.nodes[end.node].device {
                Device::Host(host) if cable.at(end).is_none() => Some((end, host)),
                _ => None,
            })
        else {
            continue;
        };
        let severity = if cable.is_down() { Severity::Error } else { Severity::Warning };
        let name = printable(topology.port_name(absent));
        let fault =
            Fault::new(severity, cause!("A NIC in {source} is missing from its host.", source = link.source))
                .detail(format!("The host lists its RDMA devices, and none is on {name}."))
                .detail(if cable.is_down() { "The switch port is down." } else { "" })
                .quote([link.origin])
                .quote(listing(host).next())
                .quote(cable.ends.iter().filter_map(|end| Some(end.state()?.1)));
        let subjects = [absent, link.other(absent)].map(|end| network.subject(end));
        told.insert((subjects[0].device.clone(), subjects[0].port.clone()));
        recorder.record_with(|| subjects.into(), with_advice(fault).into());
    }
    told
}

fn listing(host: &Host) -> impl Iterator<Item = &Origin> {
    host.devices.rdma_ports.values().filter_map(|port| port.netdev.origin())
}

/// The NICs that only an earlier listing has.
fn gone_since(host: &Host) -> Vec<(Subject, Fault)> {
    let Some(latest) = listing(host).reduce(|a, b| if b.since(a).is_some() { b } else { a }) else {
        return Vec::new();
    };
    let is_earlier = |origin: &Origin| {
        let gap = latest.since(origin);
        gap.is_some_and(|gap| gap.seconds() >= LEAST_SECONDS_APART)
    };
    let ports = host.devices.rdma_ports.iter().filter_map(|(name, port)| Some((name, port.netdev.known()?)));
    let (mut gone, present): (Vec<_>, Vec<_>) = ports.partition(|(_, netdev)| is_earlier(&netdev.origin));
    // A device that was only renumbered is still there, and a listing of a few devices is not a whole one.
    gone.retain(|(_, old)| present.iter().all(|(_, new)| new.value != old.value));
    if present.len() <= gone.len() {
        return Vec::new();
    }
    let report = gone.into_iter().map(|(name, netdev)| {
        let subject = Subject { rdma_device: Some(name.device.clone()), ..Subject::port(&host.name, netdev) };
        let fault =
            Fault::warning("A NIC that an earlier listing of this host has is missing from the latest.");
        (subject, fault.cite(netdev).quote([latest]))
    });
    report.collect()
}

fn with_advice(fault: Fault) -> Fault {
    fault
        .advise("Look for the card on the bus and for its driver's last words. A power cycle often brings it back:")
        .inspect("lspci -d ::0200\ndmesg --level=err,warn")
}
