//! What EOS prints with `| json`, which is also what eAPI answers.

use rocectl_model::counters::{Counter, Direction};
use rocectl_model::link::{Quantity, Reading};

use crate::switches::syntax::json::Json;
use crate::switches::tables::json::{JsonTables, at, count, total};
use crate::switches::tables::{Observation, Observed, Place, links};

pub const TABLES: JsonTables = JsonTables { wants: |key| LISTS.iter().any(|(path, _)| path[0] == key), read };

type PortReader = fn(Json<'_>) -> Vec<(Json<'_>, Observed)>;

/// The members under which the ports are listed, for the commands that we read.
const LISTS: [(&[&str], PortReader); 7] = [
    (&["interfacePhyStatuses"], phy),
    (&["interfaces"], module),
    (&["interfaces"], totals),
    (&["interfaceCounters"], totals),
    (&["interfaceErrorCounters"], totals),
    (&["intfQueueCounters"], marks),
    (&["egressQueueCounters", "interfaces"], queue_drops),
];

fn read(place: &Place<'_>, root: Json<'_>) -> Option<Vec<Observation>> {
    let mut observations = Vec::new();
    for (list, read) in LISTS.iter().filter_map(|&(path, read)| Some((at(root, path)?, read))) {
        for port in list.children().filter(|port| port.key().starts_with("Ethernet")) {
            let found = read(port).into_iter();
            observations.extend(found.map(|(member, what)| place.observe_member(port.key(), member, what)));
        }
    }
    (!observations.is_empty()).then_some(observations)
}

/// `show priority-flow-control counters`, `show interfaces counters discards` and `… errors`.
fn totals(port: Json<'_>) -> Vec<(Json<'_>, Observed)> {
    let counters = [
        ("rxFrames", Counter::PortPauseFrames(Direction::Rx)),
        ("txFrames", Counter::PortPauseFrames(Direction::Tx)),
        ("inDiscards", Counter::PortDiscards(Direction::Rx)),
        ("outDiscards", Counter::PortDiscards(Direction::Tx)),
        ("fcsErrors", Counter::CrcErrors),
        ("symbolErrors", Counter::SymbolErrors),
    ];
    counters.into_iter().filter_map(|(key, counter)| count(port.get(key), counter)).collect()
}

/// `show qos interfaces ecn counters queue`. A queue without ECN has `-`.
fn marks(port: Json<'_>) -> Vec<(Json<'_>, Observed)> {
    let queues = port.get("queueCounters").into_iter().flat_map(Json::children);
    queues.filter_map(|queue| count(Some(queue), Counter::QueueMarks(queue.key().parse().ok()?))).collect()
}

/// `show interfaces counters queue detail`, which counts each drop precedence of a class apart.
fn queue_drops(port: Json<'_>) -> Vec<(Json<'_>, Observed)> {
    let classes = at(port, &["ucastQueues", "trafficClasses"]).into_iter().flat_map(Json::children);
    classes
        .filter_map(|class| {
            let queue = class.key().strip_prefix("TC")?.parse().ok()?;
            let drops = class.get("dropPrecedences")?.children().filter_map(|it| it.get("droppedPackets"));
            // A sum that lacks a part would look like a counter that was cleared.
            let drops = drops.map(|member| Some((member, total(member)?))).collect::<Option<Vec<_>>>()?;
            let sum = drops.iter().map(|&(_, packets)| packets).fold(0, u64::saturating_add);
            let &(most, _) = drops.iter().max_by_key(|&&(_, packets)| packets)?;
            Some((most, Observed::Count(Counter::QueueDrops(queue), sum)))
        })
        .collect()
}

/// `show interfaces phy detail`. A codeword count's `value` is no dependable total, but its `changes` are.
fn phy(port: Json<'_>) -> Vec<(Json<'_>, Observed)> {
    let phys = || port.get("phyStatuses").into_iter().flat_map(Json::children);
    let ratios = phys()
        .filter_map(|phy| at(phy, &["preFecBer", "value"]))
        .filter_map(|it| Some((it, links::ratio(it.text())?)));
    let worst = ratios
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(member, ber)| (member, Observed::Link(Reading::RawBer(ber))));
    let failures = phys().filter_map(|phy| at(phy, &["fec", "uncorrectedCodewords", "changes"]));
    let failures = failures.filter_map(|it| Some((it, total(it)?)));
    let failures = failures.reduce(|a, b| (if b.1 > a.1 { b.0 } else { a.0 }, a.1.saturating_add(b.1)));
    worst
        .into_iter()
        .chain(failures.map(|(member, polls)| (member, Observed::Count(Counter::UncorrectedPolls, polls))))
        .collect()
}

/// `show interfaces transceiver dom thresholds`.
fn module(port: Json<'_>) -> Vec<(Json<'_>, Observed)> {
    let Some(light) = at(port, &["parameters", "rxPower"]) else { return Vec::new() };
    let serial = port.get("vendorSn").map(|it| (it, Reading::Serial(it.text().to_owned())));
    let levels = light.get("channels").into_iter().flat_map(Json::children).filter_map(|it| {
        Some((it, Reading::Level(Quantity::RxPower, it.key().parse().unwrap_or(0), it.text().parse().ok()?)))
    });
    let limits = light.get("threshold").into_iter().flat_map(Json::children).filter_map(|it| {
        Some((it, Reading::Limit(Quantity::RxPower, links::bound(it.key())?, it.text().parse().ok()?)))
    });
    serial
        .into_iter()
        .chain(levels)
        .chain(limits)
        .map(|(member, reading)| (member, Observed::Link(reading)))
        .collect()
}
