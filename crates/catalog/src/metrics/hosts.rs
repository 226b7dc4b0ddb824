//! Turns series into hosts, whichever files, servers and exporters they came from.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rocectl_intake::transcript::Heading;
use rocectl_model::counters::{Counter, Counters};
use rocectl_model::history::{History, Instant};
use rocectl_model::host::Host;
use rocectl_model::origin::Standing;
use rocectl_model::text::short_host_name;
use rocectl_model::{Known, Origin, Subject};

use super::names::{Meaning, Setting, in_ethtools_words};
use super::series::{Place, Series};
use super::{Metrics, settings, silence};
use crate::join::Fragment;
use crate::nics;

/// A series, with what its file or server says of all its series.
pub(super) struct Sourced {
    pub series: Series,
    pub source: Arc<str>,
    /// When its readings should reach to.
    pub end: Instant,
}

/// A host without a name is known by its file and headings.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Whose {
    Named(String),
    Unnamed(Arc<str>, Vec<Heading>),
}

pub(crate) fn hosts(all: Vec<Metrics>) -> (Vec<Fragment>, History) {
    let by_host = by_host(all);
    let mut namesakes: HashMap<String, usize> = HashMap::default();
    for name in by_host.keys().filter_map(|it| if let Whose::Named(name) = it { Some(name) } else { None }) {
        *namesakes.entry(short_host_name(name).to_owned()).or_default() += 1;
    }
    let jobs = silence::jobs_with_ports(by_host.values().flatten());
    let (mut fragments, mut history) = (Vec::new(), History::default());
    for (whose, mut all) in by_host {
        let (name, headings) = match whose {
            Whose::Named(name) => (name, Vec::new()),
            Whose::Unnamed(_, headings) => (String::new(), headings),
        };
        let short = short_host_name(&name);
        let device = if namesakes.get(short) == Some(&1) { short } else { &name };
        let source = all[0].source.clone();
        drop_ordinary_netdevs(&mut all);
        let mut host = Host::named(&name);
        pair_devices(&mut host, &mut all);
        let subject = |place: &Place| {
            let given = |name: &str| (!name.is_empty()).then(|| name.to_owned());
            Subject {
                port: given(&place.netdev),
                rdma_device: given(&place.rdma_device),
                ..Subject::device(device)
            }
        };
        silence::add(&mut history, &all, &jobs, &subject);
        settings::observe(&mut host, &mut history, &all, &subject);
        add_counters(&mut host, all);
        if !host.devices.netdevs.is_empty() || !host.devices.rdma_ports.is_empty() {
            fragments.push(Fragment { source, headings, host, ..Fragment::default() });
        }
    }
    (fragments, history)
}

/// A label names the host, or else what its exporter calls it, or else its address.
fn by_host(all: Vec<Metrics>) -> BTreeMap<Whose, Vec<Sourced>> {
    let mut names: HashMap<String, String> = HashMap::default();
    for series in all.iter().flat_map(|metrics| &metrics.series) {
        if let Meaning::HostName(name) = &series.meaning {
            let keys = [&*series.place.instance, series.place.address()];
            names
                .extend(keys.iter().filter(|key| !key.is_empty()).map(|&key| (key.to_owned(), name.clone())));
        }
    }
    let mut by_host: BTreeMap<Whose, Vec<Sourced>> = BTreeMap::new();
    for Metrics { source, mut series, host, headings, end, .. } in all {
        series.retain(|series| !series.points.is_empty());
        let Some(end) = series.iter().map(Series::last).chain(end).max() else { continue };
        for series in series {
            let place = &series.place;
            let told = names.get(&*place.instance).or_else(|| names.get(place.address()));
            let candidates = [&*place.host, told.map_or("", String::as_str), place.address(), &host];
            let whose = match candidates.into_iter().find(|name| !name.is_empty()) {
                Some(name) => Whose::Named(name.to_owned()),
                None => Whose::Unnamed(source.clone(), headings.clone()),
            };
            by_host.entry(whose).or_default().push(Sourced { series, source: source.clone(), end });
        }
    }
    by_host
}

/// node_exporter reads every netdev. Only those with a driver that has RDMA, and a counter of ours, are kept.
fn drop_ordinary_netdevs(all: &mut Vec<Sourced>) {
    let is_of_ethtool = |it: &Sourced| it.series.name().starts_with("node_ethtool");
    let mut is_kept: HashMap<Box<str>, bool> = HashMap::default();
    for Sourced { series, .. } in all.iter().filter(|it| is_of_ethtool(it)) {
        let has_no_rdma = |(setting, driver): &(Setting, String)| {
            *setting == Setting::Driver && nics::ALL.find(|profile| profile.owns(driver)).is_none()
        };
        match &series.meaning {
            Meaning::Info(info) if info.iter().any(has_no_rdma) => {
                _ = is_kept.insert(series.place.netdev.clone(), false)
            }
            Meaning::Info(_) => {}
            _ => _ = is_kept.entry(series.place.netdev.clone()).or_insert(true),
        }
    }
    all.retain(|it| !is_of_ethtool(it) || is_kept.get(&it.series.place.netdev) == Some(&true));
}

/// Ties each RDMA port to its netdev, and gives a series that names only one of them the other too.
fn pair_devices(host: &mut Host, all: &mut [Sourced]) {
    let mut pairs: BTreeMap<(Box<str>, u8), BTreeMap<Box<str>, Origin>> = BTreeMap::new();
    for Sourced { series, source, .. } in all.iter() {
        let Place { netdev, rdma_device, rdma_port, .. } = &series.place;
        if !netdev.is_empty() && !rdma_device.is_empty() {
            let netdevs = pairs.entry((rdma_device.clone(), *rdma_port)).or_default();
            netdevs.entry(netdev.clone()).or_insert_with(|| series.quoter(source)(&series.points[0]));
        }
    }
    for ((device, port), netdevs) in &pairs {
        let Some((first, origin)) = netdevs.first_key_value() else { continue };
        let own = if netdevs.len() == 1 {
            first.to_string()
        } else {
            // Our exporter gives each member of a bond the bond's RDMA device.
            let bond = format!("bond of {device}");
            netdevs.iter().for_each(|(member, origin)| host.add_bond_member(&bond, member, origin));
            bond
        };
        host.rdma_port_mut(device, *port).netdev.observe(own, origin.clone());
    }
    for Sourced { series: Series { place, .. }, .. } in
        all.iter_mut().filter(|it| it.series.place.netdev.is_empty())
    {
        let netdevs = pairs.get(&(place.rdma_device.clone(), place.rdma_port));
        place.netdev = netdevs.and_then(|it| it.keys().next()).cloned().unwrap_or_default();
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Netdev(Box<str>),
    RdmaPort(Box<str>, u8),
}

fn add_counters(host: &mut Host, all: Vec<Sourced>) {
    let mut rivals: BTreeMap<(Owner, Counter), Vec<Sourced>> = BTreeMap::new();
    for sourced in all {
        let Series { meaning: Meaning::Counter { counter, is_of_netdev, .. }, place, .. } = &sourced.series
        else {
            continue;
        };
        let owner = match (&*place.netdev, &*place.rdma_device) {
            ("", "") => continue,
            (netdev, device) if device.is_empty() || *is_of_netdev && !netdev.is_empty() => {
                Owner::Netdev(netdev.into())
            }
            (_, device) => Owner::RdmaPort(device.into(), place.rdma_port),
        };
        rivals.entry((owner, *counter)).or_default().push(sourced);
    }
    for ((owner, counter), rivals) in rivals {
        let counters = match &owner {
            Owner::Netdev(name) => {
                assume_driver(host, name, &rivals[0].series);
                &mut host.netdev_mut(name).counters
            }
            Owner::RdmaPort(device, port) => &mut host.rdma_port_mut(device, *port).counters,
        };
        add_one_metric(counters, counter, rivals);
    }
}

/// Without `node_ethtool_info`, only a counter's name shows that a netdev has RDMA.
fn assume_driver(host: &mut Host, netdev: &str, series: &Series) {
    let driver = &mut host.netdev_mut(netdev).driver;
    let name = series.name().strip_prefix("node_ethtool_").filter(|_| driver.readings().is_empty());
    let profile = name.and_then(|name| nics::profile_with_counter(&in_ethtools_words(name)));
    if let Some(&prefix) = profile.and_then(|profile| profile.prefixes.first()) {
        let origin = Origin::new("inferred", None, &format!("by the counter {}", series.name()));
        driver.observe(prefix.to_owned(), origin.with_standing(Standing::Assumed));
    }
}

/// Two exporters read a counter at different moments, and mixing them would show resets. The one that reaches furthest is used.
fn add_one_metric(counters: &mut Counters, counter: Counter, mut rivals: Vec<Sourced>) {
    // Of two that reach as far, one may be a counter that the driver never raises.
    let reach = |it: &&Sourced| {
        (it.series.is_dated(), it.series.last(), Reverse(it.series.first()), it.series.latest > 0.0)
    };
    let Some(name) = rivals.iter().max_by_key(reach).map(|best| best.series.name().to_owned()) else {
        return;
    };
    rivals.retain(|it| it.series.name() == name);
    rivals.sort_by_key(|it| (!it.series.is_dated(), it.series.first(), Reverse(it.series.last())));
    let (mut dated, mut undated, mut latest) = (Vec::new(), Vec::new(), None);
    for Sourced { mut series, source, .. } in rivals {
        let Meaning::Counter { unit, .. } = series.meaning else { continue };
        series.shorten();
        let quote = series.quoter(&source);
        let known = |point: &super::series::Point| Known {
            value: (point.value * unit).round() as u64,
            origin: quote(point),
        };
        if series.is_dated() {
            // Where two series overlap, the second may lag a little behind the first.
            let overlaps = latest >= Some(series.first());
            let least = dated.last().filter(|_| overlaps).map_or(0, |last: &Known<u64>| last.value);
            let later = series.points.iter().filter(|point| Some(point.time) > latest).map(known);
            dated.extend(later.skip_while(|reading| reading.value < least));
            latest = latest.max(Some(series.last()));
        } else {
            undated.extend(series.points.iter().map(known));
        }
    }
    if !dated.is_empty() {
        dated.shrink_to_fit();
        counters.set(counter, dated);
    }
    undated.into_iter().for_each(|reading| counters.record(counter, reading.value, reading.origin));
}
