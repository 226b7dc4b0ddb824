//! Names the port that output is about, where only a heading or a file's name says it.

use foldhash::{HashMap, HashSet};
use rocectl_intake::names::{find_in_path, is_netdev};
use rocectl_intake::transcript::HeadingKind;
use rocectl_model::host::{Host, RdmaPortName, UNNAMED};
use rocectl_model::settings::Settings;
use rocectl_model::text::short_host_name;

use super::labels::{Label, contrast, key};
use super::{Fragment, hosts, subjects};
use crate::nics::is_rdma_device;

pub(super) fn name(fragments: &mut [Fragment], elsewhere: &[&str]) {
    if !fragments.iter().any(|fragment| has_unnamed(&fragment.host)) {
        return;
    }
    let devices = || fragments.iter().map(|fragment| &fragment.host.devices);
    let paired =
        devices().flat_map(|devices| devices.rdma_ports.values().filter_map(|port| port.netdev.value()));
    let netdevs: HashSet<String> =
        devices().flat_map(|devices| devices.netdevs.keys()).chain(paired).cloned().collect();
    let rdma_devices: HashSet<String> =
        devices().flat_map(|devices| devices.rdma_ports.keys()).map(|name| name.device.clone()).collect();
    let machines =
        fragments.iter().map(|fragment| fragment.host.name.as_str()).chain(elsewhere.iter().copied());
    let machines = machines.map(|name| (key(short_host_name(name)), String::new())).collect();
    for fragment in fragments.iter_mut().filter(|fragment| has_unnamed(&fragment.host)) {
        let netdev = find(fragment, |name| netdevs.contains(name));
        let rdma_device = find(fragment, |name| rdma_devices.contains(name));
        rename(&mut fragment.host, netdev.as_deref(), rdma_device.as_deref());
    }
    by_sibling_headings(fragments, &machines);
}

fn has_unnamed(host: &Host) -> bool {
    host.devices.netdevs.contains_key(UNNAMED)
        || host.devices.rdma_ports.keys().any(|name| name.device == UNNAMED)
}

fn find(fragment: &Fragment, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let mut places =
        fragment.headings.iter().rev().map(|heading| heading.title.as_str()).chain([&*fragment.source]);
    places.find_map(|place| find_in_path(place, &is_wanted)).map(str::to_owned)
}

fn rename(host: &mut Host, netdev: Option<&str>, rdma_device: Option<&str>) {
    if let Some(name) = netdev {
        host.name_netdev(name);
    }
    if let Some(name) = rdma_device {
        let is_unnamed = |name: &RdmaPortName, _: &mut _| name.device == UNNAMED;
        for (old, unnamed) in Vec::from_iter(host.devices.rdma_ports.extract_if(.., is_unnamed)) {
            host.rdma_port_mut(name, old.port).absorb(&unnamed);
        }
    }
}

/// Sibling headings over the same readings of no named port are ports, whatever they are called, if their host is
/// known or if they hold only counters. Otherwise they are left to be hosts.
fn by_sibling_headings(fragments: &mut [Fragment], machines: &HashMap<String, String>) {
    let mut families: HashMap<_, Vec<(usize, Label)>> = HashMap::default();
    for (index, Fragment { source, headings, host, .. }) in fragments.iter().enumerate() {
        let labels = headings.iter().map(|heading| Label::new(&heading.title, heading.kind)).enumerate();
        // `rail0` may have `before` and `after` under it.
        let Some((depth, label)) = labels.rev().find(|(_, label)| label.own_name().is_some()) else {
            continue;
        };
        let has_host = host.name != UNNAMED && label.kind != HeadingKind::File
            || headings[..depth]
                .iter()
                .any(|outer| Label::new(&outer.title, outer.kind).numbered_name().is_some());
        let has_only_counters = label.kind != HeadingKind::File && !host.devices.has_readings();
        let is_device = is_rdma_device(&headings[depth].title) || is_netdev(&headings[depth].title);
        let has_named = host.devices.netdevs.keys().any(|name| name != UNNAMED) && !is_device;
        if has_unnamed(host)
            && !has_named
            && (has_host || has_only_counters || is_device)
            && label.mention(machines).is_none()
        {
            families.entry((source, &host.name, &headings[..depth])).or_default().push((index, label));
        }
    }
    let mut renamed = Vec::new();
    for family in families.into_values() {
        let clues = Vec::from_iter(family.iter().map(|&(index, _)| hosts::clues(&fragments[index], true)));
        for rivals in subjects::rivals(&clues) {
            let names =
                contrast(&Vec::from_iter(rivals.iter().map(|&rival| std::slice::from_ref(&family[rival].1))));
            renamed
                .extend(rivals.iter().zip(names).filter_map(|(&rival, name)| Some((family[rival].0, name?))));
        }
    }
    for (index, name) in renamed {
        let fragment = &mut fragments[index];
        let unnamed = RdmaPortName { device: UNNAMED.to_owned(), port: 1 };
        let devices = &mut fragment.host.devices;
        if let Some(port) =
            devices.rdma_ports.get_mut(&unnamed).filter(|_| devices.netdevs.contains_key(UNNAMED))
        {
            port.netdev.observe(name.clone(), super::devices::inferred("shown under one heading"));
        }
        rename(&mut fragment.host, Some(&name), Some(&name));
        // The heading is used up, and must not name a host as well.
        fragment.headings.retain(|heading| !key(&heading.title).contains(&key(&name)));
    }
}
