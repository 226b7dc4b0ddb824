//! Which ports the counters show to be pausing their peers for much of the time.

use std::collections::BTreeMap;

use rocectl_model::counters::{Counter, Counters, Direction};
use rocectl_model::{Origin, Priority};

use super::{Network, Side, Storms, pfc_priorities};
use crate::topology::End;

/// Shares of the time paused.
const HEAVY_SHARE: f64 = 0.1;
const STUCK_SHARE: f64 = 0.5;
/// One frame pauses a 100G link for 335 µs at most, so this many may stop it for a third of the time.
const HEAVY_FRAMES_PER_SECOND: f64 = 1000.0;
/// Between readings whose interval is unknown.
const HEAVY_FRAMES: u64 = 10_000;
const NOTABLE_TOTAL: u64 = 100_000;
/// A total that is so many times smaller than the largest has no part in the same storm.
const DWARFED: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intensity {
    /// A large total, of unknown age.
    Past,
    Heavy,
    /// Paused most of the time, or the watchdog fired.
    Stuck,
}

#[derive(Debug, Clone)]
pub struct Pausing<'n> {
    pub intensity: Intensity,
    pub origins: Vec<&'n Origin>,
    /// Of frames, where nothing else is known.
    total: Option<u64>,
}

/// The counters at either end of a link speak for both.
#[derive(Debug, Default)]
pub struct Pauses<'n> {
    pub sent: BTreeMap<End, Pausing<'n>>,
    pub received: BTreeMap<End, Pausing<'n>>,
}

impl<'n> Pauses<'n> {
    pub fn new(network: &'n Network<'_>) -> Self {
        let mut pauses = Self::default();
        let nics =
            network.nics.iter().filter_map(|nic| nic.end).filter(|&end| network.topology.peer(end).is_some());
        for end in Self::switch_ends(network).chain(nics) {
            let (Some(side), peer) = (network.side(end), network.topology.peer(end)) else { continue };
            pauses.note(Some(end), peer, from_counters(side.counters(), Direction::Tx));
            pauses.note(peer, Some(end), from_counters(side.counters(), Direction::Rx));
            pauses.note(peer, Some(end), from_watchdog(side));
        }
        // Old totals would only blur what is happening now.
        let is_current = |pausing: &Pausing<'_>| pausing.intensity > Intensity::Past;
        if pauses.sent.values().chain(pauses.received.values()).any(is_current) {
            pauses.sent.retain(|_, pausing| is_current(pausing));
            pauses.received.retain(|_, pausing| is_current(pausing));
        }
        let totals = pauses.sent.values().chain(pauses.received.values()).filter_map(|pausing| pausing.total);
        let least = totals.max().unwrap_or(0) / DWARFED;
        for ports in [&mut pauses.sent, &mut pauses.received] {
            ports.retain(|_, pausing| pausing.total.is_none_or(|total| total >= least));
        }
        pauses
    }

    /// The switch ports that have pause counters or a watchdog's report, but for those with no part in RoCE or PFC.
    pub fn switch_ends(network: &Network<'_>) -> impl Iterator<Item = End> {
        let topology = &network.topology;
        let ends = (0..topology.nodes.len()).flat_map(|node| topology.ends(node));
        ends.filter(|&end| {
            let Some((_, port)) = topology.switch_port(end) else { return false };
            let is_of_pauses = |counter| {
                matches!(
                    counter,
                    Counter::PfcFrames(..) | Counter::PfcMicros(..) | Counter::PortPauseFrames(_)
                )
            };
            let may_pause =
                || network.roce_port(end).is_some() || pfc_priorities(port).is_none_or(|it| !it.is_empty());
            Storms::of(port).next().is_some() || port.counters.names().any(is_of_pauses) && may_pause()
        })
    }

    fn note(&mut self, sender: Option<End>, receiver: Option<End>, pausing: Option<Pausing<'n>>) {
        let Some(pausing) = pausing else { return };
        for (ports, end) in [(&mut self.sent, sender), (&mut self.received, receiver)] {
            if let Some(end) = end
                && ports.get(&end).is_none_or(|known| known.intensity < pausing.intensity)
            {
                ports.insert(end, pausing.clone());
            }
        }
    }

    pub fn sent_by(&self, node: usize) -> impl Iterator<Item = End> + '_ {
        on_node(&self.sent, node)
    }

    pub fn received_by(&self, node: usize) -> impl Iterator<Item = End> + '_ {
        on_node(&self.received, node)
    }
}

fn on_node<T>(ports: &BTreeMap<End, T>, node: usize) -> impl Iterator<Item = End> + '_ {
    ports.range(End { node, port: 0 }..End { node: node + 1, port: 0 }).map(|(&end, _)| end)
}

fn from_counters(counters: &Counters, direction: Direction) -> Option<Pausing<'_>> {
    if counters.is_empty() {
        return None;
    }
    let by_priority = Priority::all()
        .map(|it| (Counter::PfcFrames(direction, it), Some(Counter::PfcMicros(direction, it))));
    let is_split = by_priority.clone().any(|(frames, _)| counters.total(frames).is_some());
    let whole_port = (!is_split).then_some((Counter::PortPauseFrames(direction), None));
    let judged = by_priority.chain(whole_port).filter_map(|(frames, micros)| judge(counters, frames, micros));
    judged.max_by_key(|pausing| pausing.intensity)
}

fn judge(counters: &Counters, frames: Counter, micros: Option<Counter>) -> Option<Pausing<'_>> {
    let time_paused =
        micros.and_then(|micros| counters.growth(micros)).filter(|growth| growth.elapsed.is_some());
    let Some(growth) = time_paused.clone().or_else(|| counters.growth(frames)) else {
        let total = counters.total(frames).filter(|total| total.value >= NOTABLE_TOTAL)?;
        return Some(Pausing {
            intensity: Intensity::Past,
            origins: vec![&total.origin],
            total: Some(total.value),
        });
    };
    let intensity = match (time_paused.is_some(), growth.per_second()) {
        (true, Some(micros)) if micros / 1e6 >= STUCK_SHARE => Intensity::Stuck,
        (true, Some(micros)) if micros / 1e6 >= HEAVY_SHARE => Intensity::Heavy,
        (false, Some(rate)) if rate >= HEAVY_FRAMES_PER_SECOND => Intensity::Heavy,
        (false, None) if growth.amount >= HEAVY_FRAMES => Intensity::Heavy,
        _ => return None,
    };
    Some(Pausing { intensity, origins: vec![&growth.first.origin, &growth.last.origin], total: None })
}

fn from_watchdog(side: Side<'_>) -> Option<Pausing<'_>> {
    let Side::Switch(_, port) = side else { return None };
    let origin = Storms::of(port).find_map(|storms| storms.current())?;
    Some(Pausing { intensity: Intensity::Stuck, origins: vec![origin], total: None })
}
