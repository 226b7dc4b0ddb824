use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rocectl_model::counters::{Counter, Direction};
use rocectl_model::host::HostPort;
use rocectl_model::text::{count, join};
use rocectl_model::{Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Undecided, Verdict, cause};
use crate::network::{Intensity, Network, Pauses, Pausing, Storms};
use crate::port::activity::{self, Rise};
use crate::topology::End;

pub(super) const RULE: Rule = Rule {
    id: "pause-storm",
    summary: "Pauses spread through the fabric from one port",
    manual: "\
A port that is paused fills its switch's buffer, and the switch then pauses its own senders. In a storm, most of
the ports with pause counters are victims. This rule follows the pauses hop by hop to a device that sends them
without being paused itself: a host that cannot take what it is sent, or a switch with a congested port.

A link counts as paused from 10% of the time, or where only frames are counted, from 1,000 a second (10,000 between
readings if the interval is unknown), or when a watchdog fires. It is an error if the pauses spread beyond the first
switch, take half the time or trip a watchdog, and otherwise a warning. With one reading there are only totals,
which may be months old: from 100,000 frames and a hundredth of the largest they are followed too, as a note.
The NICs that a host's pauses hold up
are listed as its victims. It needs no configuration: counters, the watchdog's status or its log are enough.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["link-slow", "hash-collision"],
    check: Check::Fabric(check),
};

/// Where a trail of pauses ends.
struct Start<'p, 'n> {
    subjects: Vec<End>,
    /// The ports that it pauses.
    paused: Vec<End>,
    pausing: &'p Pausing<'n>,
    /// Whether it is a host. Behind a switch's pauses there may be a fault of ECN, which the hosts' own rules find.
    is_culprit: bool,
    cause: &'static str,
    advice: &'static str,
}

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let has_counters = network.ports.iter().any(|roce| !roce.port.counters.is_empty());
    if !has_counters && Pauses::switch_ends(network).next().is_none() {
        let Some(first) = network.ports.first() else { return };
        let subjects =
            || network.ports_by_switch().map(|ports| Subject::device(&ports[0].switch.name)).collect();
        let next = first.switch.dialect.show.pfc_counters;
        return recorder
            .record_with(subjects, Err(Undecided::new("the switches' pause counters were not seen", next)));
    }
    let pauses = Pauses::new(network);
    if pauses.sent.is_empty() && pauses.received.is_empty() {
        return recorder.record_with(Vec::new, Ok(Verdict::Pass));
    }
    let mut starts = starts(network, &pauses);
    starts.sort_by_key(|start| Reverse(start.pausing.intensity));
    let mut reached: BTreeSet<usize> = starts.iter().map(|start| start.subjects[0].node).collect();
    let unplaced = pausing_unplaced(network);
    for start in starts {
        let mut fault = follow(network, &pauses, &start, &mut reached);
        // A trail that ends at an unseen switch must not come before a host that is seen to pause.
        let node = &network.topology.nodes[start.subjects[0].node];
        if let Some(host) = unplaced.as_ref().filter(|_| node.is_switch() && !node.is_seen()) {
            fault.severity = fault.severity.min(Severity::Warning);
            fault = fault.detail(format!("They may start at {host}, which pauses its switch."));
        }
        // Pauses that go no further than a host's own link are left to `host-pausing`, if its counters show them.
        let own_pauses = network
            .nic(start.subjects[0])
            .and_then(|nic| activity::Pauses::of(&nic.port, Direction::Tx).ok());
        if fault.severity == Severity::Warning && own_pauses.is_some_and(|pauses| pauses.is_noticeable()) {
            continue;
        }
        recorder
            .record_with(|| start.subjects.iter().map(|&end| network.subject(end)).collect(), fault.into());
    }
    let circling: Vec<(&End, &Pausing<'_>)> =
        pauses.sent.iter().filter(|(end, _)| !reached.contains(&end.node)).collect();
    if let Some(&(_, pausing)) = circling.first() {
        let fault = fault(
            pausing,
            true,
            "Switches pause each other, and the pauses start nowhere: they go round a cycle.",
        )
        .advise("Look for a deadlock or a forwarding loop. Flapping one link of the cycle ends a deadlock.");
        recorder.record_with(
            || circling.iter().map(|&(&end, _)| network.topology.subject(end)).collect(),
            fault.into(),
        );
    }
}

/// A NIC that pauses so much that `host-pausing` gives an error, and whose switch is not known.
fn pausing_unplaced(network: &Network<'_>) -> Option<Subject> {
    let unplaced =
        network.nics.iter().filter(|nic| nic.end.and_then(|end| network.topology.peer(end)).is_none());
    let mut ports = unplaced.map(|nic| &nic.port);
    let is_heavy = |pauses: activity::Pauses<'_>| pauses.severity(0.1) == Severity::Error;
    ports.find(|port| activity::Pauses::of(port, Direction::Tx).is_ok_and(is_heavy)).map(HostPort::subject)
}

fn starts<'p, 'n>(network: &Network<'_>, pauses: &'p Pauses<'n>) -> Vec<Start<'p, 'n>> {
    let topology = &network.topology;
    let mut starts = Vec::new();
    for (&end, pausing) in pauses.received.iter().filter(|&(&end, _)| topology.peer(end).is_none()) {
        let cause = "Pauses start beyond this port, whose peer is not known.";
        let advice = "Check the device that is cabled to it.";
        starts.push(Start {
            subjects: vec![end],
            paused: vec![end],
            pausing,
            is_culprit: false,
            cause,
            advice,
        });
    }
    let senders: Vec<End> = pauses.sent.keys().copied().collect();
    for ends in senders.chunk_by(|a, b| a.node == b.node && topology.nodes[a.node].is_switch()) {
        let node = ends[0].node;
        let paused: Vec<End> = ends.iter().filter_map(|&end| topology.peer(end)).collect();
        let passes_on = |&end: &End| pauses.received_by(node).any(|other| other != end);
        let has_counters =
            topology.ends(node).any(|end| network.side(end).is_some_and(|it| !it.counters().is_empty()));
        let (subjects, cause, advice) = if !topology.nodes[node].is_switch() {
            (
                [ends, &paused].concat(),
                "Pauses start at a host that cannot take what it is sent.",
                "Run `rocectl check --interval 10s` on that host: look for a stuck NIC, a slow PCIe link or a busy memory bus.",
            )
        } else if ends.iter().all(passes_on) {
            continue;
        } else if has_counters {
            (
                congested_port(network, node).map_or_else(|| ends.to_vec(), |end| vec![end]),
                "Pauses start in a switch that is not paused itself, so one of its own ports is congested.",
                "Make ECN mark there before PFC pauses, and check that the senders react to CNPs.",
            )
        } else {
            (
                ends.to_vec(),
                "Pauses come from a switch whose own counters were not seen.",
                "Add its pause counters to follow them further.",
            )
        };
        starts.push(Start {
            subjects,
            paused,
            pausing: &pauses.sent[&ends[0]],
            is_culprit: !topology.nodes[node].is_switch(),
            cause,
            advice,
        });
    }
    starts
}

/// The port of a switch that marked most packets, if marks were counted.
fn congested_port(network: &Network<'_>, node: usize) -> Option<End> {
    let marks = network.ports_of(node).iter().flat_map(|roce| {
        let counters = &roce.port.counters;
        let marks = counters.names().filter(|counter| matches!(counter, Counter::QueueMarks(_)));
        marks.filter_map(move |counter| Some((counters.growth(counter)?.amount, roce.end)))
    });
    marks.max().filter(|&(marks, _)| marks > 0).map(|(_, end)| end)
}

/// Follows a start's pauses outwards, through the switches that no other start has `reached`.
fn follow(
    network: &Network<'_>,
    pauses: &Pauses<'_>,
    start: &Start<'_, '_>,
    reached: &mut BTreeSet<usize>,
) -> Fault {
    let topology = &network.topology;
    let passed_on = |paused: End| {
        pauses.sent_by(paused.node).filter(move |&end| end != paused && topology.nodes[end.node].is_switch())
    };
    let spreads = start.paused.iter().any(|&end| passed_on(end).next().is_some());
    let mut pending: VecDeque<End> = start.paused.iter().copied().collect();
    let mut entered = BTreeSet::new();
    let mut before: BTreeMap<End, End> = BTreeMap::new();
    let (mut links, mut last) = (start.paused.len(), start.paused.first().copied());
    while let Some(paused) = pending.pop_front() {
        last = Some(paused);
        let is_own = paused.node == start.subjects[0].node;
        if topology.nodes[paused.node].is_switch()
            && (reached.insert(paused.node) || is_own)
            && entered.insert(paused.node)
        {
            for sender in passed_on(paused) {
                links += 1;
                if let Some(next) = topology.peer(sender).filter(|next| !start.paused.contains(next)) {
                    before.insert(next, paused);
                    pending.push_back(next);
                }
            }
        }
    }
    let mut trail: Vec<End> = std::iter::successors(last, |end| before.get(end).copied()).collect();
    trail.extend(trail.last().and_then(|&first| topology.peer(first)));
    let trail = join(trail.iter().rev().map(|&end| topology.subject(end)), " → ");
    let held_up = start.paused.iter().chain(before.keys()).filter_map(|&end| network.nic(end));
    let mut fault = fault(start.pausing, spreads, start.cause).advise(start.advice);
    for (switch, port) in start.paused.iter().take(1).filter_map(|&end| topology.switch_port(end)) {
        for storms in Storms::of(port).filter(|storms| storms.current().is_some()) {
            fault = fault.detail(storms.describe());
        }
        if topology.peer(start.paused[0]).is_none() {
            fault = fault.inspect(switch.dialect.show.neighbours);
        }
    }
    if start.pausing.intensity > Intensity::Past && start.is_culprit {
        fault = fault.harms(held_up.map(|nic| nic.port.subject()));
    }
    if let Some(nic) = network.nic(start.subjects[0]) {
        fault = with_signs_inside(fault, &nic.port);
    }
    if links == 0 || topology.peer(start.subjects[0]).is_none() {
        fault
    } else {
        fault.detail(format!("They hold up {}: {trail}.", count(links, "link")))
    }
}

/// Adds what a pausing host's own counters say.
fn with_signs_inside(mut fault: Fault, port: &HostPort<'_>) -> Fault {
    if let Some(pauses) = activity::Pauses::of(port, Direction::Tx).ok().filter(activity::Pauses::any) {
        fault = fault.detail(format!("It paused its switch {}.", pauses.describe()));
    }
    let signs = [
        (Counter::StallTimeouts, "time", "Stall prevention fired"),
        (Counter::PcieWriteStalls, "second", "Its PCIe writes stalled for"),
    ];
    for (counter, noun, words) in signs {
        if let Some(rise) = Rise::of(port, [(counter, noun)]).filter(|rise| rise.amount() > 0) {
            fault = fault.detail(format!("{words} {}.", rise.describe())).quote(rise.evidence());
        }
    }
    fault
}

fn fault(pausing: &Pausing<'_>, spreads: bool, cause: &'static str) -> Fault {
    let fault = match pausing.intensity {
        Intensity::Past => Fault::info(cause!(
            "{cause} This rests on totals, which may be old; a second reading would tell.",
            cause
        )),
        Intensity::Heavy if !spreads => Fault::new(Severity::Warning, cause),
        Intensity::Heavy | Intensity::Stuck => Fault::error(cause),
    };
    fault.quote(pausing.origins.iter().copied())
}
