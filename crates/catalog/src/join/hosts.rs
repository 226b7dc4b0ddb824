//! Joins fragments into hosts.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use rocectl_model::host::{Host, UNNAMED};
use rocectl_model::job::Observation;
use rocectl_model::settings::{AnyFact, Settings};
use rocectl_model::text::short_host_name;

use super::{Clues, Fragment, ports};

/// `elsewhere` has the names of machines that cabling and switches speak of.
pub(crate) fn hosts(mut fragments: Vec<Fragment>, elsewhere: &[&str]) -> Vec<Host> {
    ports::name(&mut fragments, elsewhere);
    let is_open = |fragment: &Fragment| fragment.is_presumed || fragment.host.name == UNNAMED;
    // Settings are costly to list, and only tell about a fragment that does not name its host.
    let has_doubt = fragments.iter().any(|fragment| is_open(fragment) && !is_log(&fragment.host));
    let mut clues: Vec<Clues> = fragments.iter().map(|fragment| clues(fragment, has_doubt)).collect();
    let mut hosts: BTreeMap<String, Host> = BTreeMap::new();
    for (name, fragment) in super::names(&mut clues, elsewhere).into_iter().zip(fragments) {
        match hosts.get_mut(&name) {
            Some(known) => known.absorb(&fragment.host),
            None => drop(hosts.insert(name.clone(), Host { name, ..fragment.host })),
        }
    }
    // A domain is kept only where it tells two hosts apart.
    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    hosts.keys().for_each(|name| *uses.entry(short_host_name(name).to_owned()).or_default() += 1);
    let shorten = |(name, mut host): (String, Host)| {
        let short = short_host_name(&name);
        if uses[short] == 1 && !short.is_empty() && !name.contains('@') {
            host.name = short.to_owned();
        }
        host
    };
    hosts.into_iter().map(shorten).collect()
}

pub(super) fn clues(fragment: &Fragment, with_settings: bool) -> Clues {
    let Fragment { source, line, headings, is_presumed, host } = fragment;
    let name = Some(host.name.clone()).filter(|name| name != UNNAMED);
    let rdma_devices = host.devices.rdma_ports.keys().map(|name| &name.device);
    Clues {
        source: source.clone(),
        line: *line,
        headings: headings.clone(),
        presumed: name.clone().filter(|_| *is_presumed),
        name: name.filter(|_| !is_presumed),
        addresses: addresses(host),
        readings: readings(host, with_settings),
        is_log: is_log(host),
        ports: host
            .devices
            .netdevs
            .keys()
            .chain(rdma_devices)
            .filter(|name| *name != UNNAMED)
            .cloned()
            .collect(),
        ..Clues::default()
    }
}

/// Addresses that only one machine has, by what has them.
pub(crate) fn addresses(host: &Host) -> BTreeMap<String, String> {
    let mut addresses = BTreeMap::new();
    for (name, netdev) in &host.devices.netdevs {
        addresses.extend(netdev.mac.value().map(|mac| (name.clone(), mac.to_lowercase())));
    }
    for (name, port) in &host.devices.rdma_ports {
        addresses.extend(port.guid.value().map(|guid| (name.device.clone(), guid.clone())));
        let gids = port.gids.iter().filter_map(|(index, entry)| Some((index, entry.gid.value()?)));
        addresses.extend(gids.map(|(index, gid)| (format!("{name} {index}"), gid.to_string())));
    }
    // A log does not say which entry of the table a GID is, so these can only show that two fragments are one host's.
    addresses.extend(host.job.local_gids().map(|gid| (gid.to_string(), gid.to_string())));
    addresses.retain(|_, address| address.contains(|c: char| !matches!(c, '0' | ':')));
    addresses
}

fn is_log(host: &Host) -> bool {
    let Host { devices, system, routing, .. } = host;
    let has_devices = !devices.netdevs.is_empty() || !devices.rdma_ports.is_empty() || devices.has_readings();
    !has_devices && !system.has_readings() && routing.routes.is_empty()
}

/// Each setting with the first word of its line, since two tools may well show one setting of one host.
fn readings(host: &Host, with_settings: bool) -> HashSet<u64> {
    let hasher = FixedState::default();
    let mut readings = HashSet::default();
    let observations = host.job.observations().filter(|(seen, _)| !matches!(seen, Observation::Runs(_)));
    readings.extend(observations.map(|(seen, _)| hasher.hash_one(std::mem::discriminant(seen))));
    if !with_settings {
        return readings;
    }
    readings.extend(host.routing.routes.iter().take(1).map(|_| hasher.hash_one("routes")));
    let mut note = |name: &dyn Display, fact: &dyn AnyFact| {
        let Some(known) = fact.current().ok().or_else(|| fact.conflict()?.pop()) else { return };
        let text = known.origin.text();
        let word = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        readings.insert(hasher.hash_one((name.to_string(), word)));
    };
    host.devices.visit(&"", &mut note);
    host.system.visit(&"", &mut note);
    for (name, netdev) in &host.devices.netdevs {
        readings
            .extend(netdev.counters.names().map(|counter| hasher.hash_one((name, format!("{counter:?}")))));
    }
    for (name, port) in &host.devices.rdma_ports {
        readings.extend(
            port.counters.names().map(|counter| hasher.hash_one((&name.device, format!("{counter:?}")))),
        );
    }
    readings
}
