//! What `show` commands print about a running switch: neighbours, counters, links and sessions.

mod bgp;
pub mod clearing;
pub mod json;
pub mod links;
mod neighbours;
pub mod queues;
pub mod syslog;

use std::sync::Arc;

use foldhash::HashMap;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::history::LogEntry;
use rocectl_model::link::Reading;
use rocectl_model::switch::{Neighbour, PfcMode, SessionState, Sign, Switch, SwitchPort, Watchdog};
use rocectl_model::{Bytes, Known, Origin, PrioritySet, Time};

use rocectl_intake::text::Line;

use super::{PLATFORMS, Platform, UNKNOWN};
pub use neighbours::{Column, NeighbourColumns, lldpd_port};
pub use syslog::Messages;

/// The tables that one platform prints.
pub struct Tables {
    pub neighbours: &'static [neighbours::Layout],
    /// The local port, if these words start one neighbour's details. It is empty if a detail gives it.
    pub record: for<'a> fn(&[&'a str]) -> Option<&'a str>,
    /// Whether a line without indentation is still one of those details.
    pub is_detail: fn(&str) -> bool,
    /// Reads any other table, given the words of its heading.
    pub counters: fn(&Place<'_>, &[Line<'_>], &[&str]) -> Option<Table>,
    /// Reads the state, errors or transceivers of links. It is tried on every line, so it must refuse quickly.
    pub links: fn(&Place<'_>, &[Line<'_>]) -> Option<Table>,
    /// What its log says when a link or a BGP session changes.
    pub messages: Messages,
    pub json: json::JsonTables,
    pub clears: clearing::Clears,
}

impl Tables {
    pub const NONE: Self = Self {
        neighbours: &[],
        record: |_| None,
        is_detail: |_| false,
        counters: |_, _, _| None,
        links: |_, _| None,
        messages: &[],
        json: json::JsonTables::NONE,
        clears: &[],
    };
}

/// One thing that a table says about one port.
#[derive(Debug, Clone)]
pub struct Observation {
    pub port: String,
    pub origin: Origin,
    pub what: Observed,
}

#[derive(Debug, Clone)]
pub enum Observed {
    Neighbour(Neighbour),
    Count(Counter, u64),
    /// A total that another of the platform's tables gives differently, as when that counts from its own clearing.
    RawCount(Counter, u64),
    Stormed(u8, bool),
    Pressure(Sign),
    /// The priorities on which PFC is in force.
    Pfc(PrioritySet),
    /// Whether PFC is in force, from a table that does not give its priorities.
    PfcInForce(bool),
    /// The most that a pool's shared headroom has held. Its observation names no port.
    PoolPeak(String, Bytes),
    /// What DCBX came to, which does not bind a port that has PFC on outright.
    PfcNegotiated(bool),
    Watchdog(Watchdog),
    Link(Reading),
    /// From a row that is named like a port, and may stand for one lane of a wider port.
    OfLane(Reading),
    /// For the timeline. Its observation names no port.
    Logged(LogEntry),
    /// It belongs to the switch, and its observation names no port.
    Session {
        neighbour: String,
        state: SessionState,
        is_logged: bool,
    },
}

pub struct Table {
    /// In lines.
    pub length: usize,
    pub observations: Vec<Observation>,
}

/// Where and when a table was printed.
pub struct Place<'a> {
    pub source: &'a Arc<str>,
    pub command: &'a str,
    pub time: Option<Time>,
    /// The lines before it, one of which may name its port.
    pub above: &'a [Line<'a>],
}

impl Place<'_> {
    pub fn observe(
        &self,
        port: &str,
        line: Line<'_>,
        what: impl IntoIterator<Item = Observed>,
    ) -> Vec<Observation> {
        let origin = Origin::new(self.source.clone(), Some(line.number), line.text).with_time(self.time);
        what.into_iter()
            .map(|what| Observation { port: port.to_owned(), origin: origin.clone(), what })
            .collect()
    }
}

/// Reads the table that starts at the first line, if one does.
pub fn read(place: &Place<'_>, lines: &[Line<'_>]) -> Option<(&'static Platform, Table)> {
    // Every heading that we know starts with a capital or names an interface.
    let first = lines[0].text.trim_start();
    if !first.starts_with(|c: char| c.is_ascii_uppercase())
        && !first.contains("-stats")
        && !first.contains(" has ")
    {
        return None;
    }
    let heading = Vec::from_iter(first.split_ascii_whitespace().take(12));
    PLATFORMS.iter().find_map(|&platform| {
        let tables = &platform.tables;
        let table = match (tables.record)(&heading[..heading.len().min(6)]) {
            Some(_) => neighbours::record(tables, place, lines),
            None => {
                neighbours::read(tables, place, lines).or_else(|| (tables.counters)(place, lines, &heading))
            }
        };
        Some((platform, table?))
    })
}

/// The same for a table or record about links or BGP sessions.
pub fn read_links(place: &Place<'_>, lines: &[Line<'_>]) -> Option<(&'static Platform, Table)> {
    let of_platform =
        PLATFORMS.iter().find_map(|&platform| Some((platform, (platform.tables.links)(place, lines)?)));
    of_platform.or_else(|| Some((&UNKNOWN, bgp::read(place, lines)?)))
}

/// Reads rows until one is not a row. Rules are skipped, and so are blank lines.
pub fn rows<'a>(lines: &[Line<'a>], mut row: impl FnMut(Line<'a>) -> Option<Vec<Observation>>) -> Table {
    let mut table = Table { length: 1, observations: Vec::new() };
    for &line in &lines[1..] {
        if !line.text.chars().all(|c| matches!(c, '-' | '=' | '+' | ' ')) {
            let Some(observations) = row(line) else { break };
            table.observations.extend(observations);
        }
        table.length += 1;
    }
    table
}

/// Reads rows that start with a port. `row` gives the port that the words are about, and what they say.
pub fn port_rows<'a>(
    place: &Place<'_>,
    lines: &[Line<'a>],
    row: impl Fn(&[&'a str]) -> Option<(&'a str, Vec<Observed>)>,
) -> Table {
    rows(lines, |line| {
        let words = Vec::from_iter(line.text.split_ascii_whitespace());
        words.first().filter(|port| is_port(port))?;
        let (port, observed) = row(&words)?;
        Some(place.observe(port, line, observed))
    })
}

/// `Some(None)` is a counter that the switch does not have.
pub fn number(word: &str) -> Option<Option<u64>> {
    if word == "N/A" { Some(None) } else { word.replace(',', "").parse().ok().map(Some) }
}

pub fn counts(counters: impl IntoIterator<Item = Option<Counter>>, words: &[&str]) -> Option<Vec<Observed>> {
    let numbers: Vec<Option<u64>> = words.iter().map(|word| number(word)).collect::<Option<_>>()?;
    Some(
        counters
            .into_iter()
            .zip(numbers)
            .filter_map(|(counter, value)| Some(Observed::Count(counter?, value?)))
            .collect(),
    )
}

impl Observed {
    /// Makes a count a [`Self::RawCount`].
    pub fn raw(self) -> Self {
        if let Self::Count(counter, total) = self { Self::RawCount(counter, total) } else { self }
    }
}

pub fn port_totals(words: &[&str]) -> Option<Vec<Observed>> {
    counts(Direction::BOTH.map(|way| Some(Counter::PortPauseFrames(way))), words)
}

/// Whether a word can be a port's name: letters, then a number.
pub fn is_port(word: &str) -> bool {
    let plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-/:.".contains(&byte));
    plain
        && word.ends_with(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && word.matches(':').count() < 2
}

fn is_management(port: &str) -> bool {
    let name = port.to_ascii_lowercase();
    port == "eth0"
        || ["ma", "mgmt", "em0", "em1", "me0", "fxp", "re0", "meth", "m-ge"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// More than any switch has. It bounds the cost of finding each observation's port.
const MOST_PORTS: usize = 4096;

pub fn apply(observations: &[Observation], switch: &mut Switch) {
    let raw_lead = raw_lead(observations);
    // Which port a lane belongs to depends on the ports' states, so lanes come last.
    let is_lane = |observation: &Observation| matches!(observation.what, Observed::OfLane(_));
    let is_of_lane = |run: &&[Observation]| is_lane(&run[0]);
    let runs = observations.chunk_by(|a, b| a.port == b.port && is_lane(a) == is_lane(b));
    for run in runs.clone().filter(|run| !is_of_lane(run)).chain(runs.filter(is_of_lane)) {
        if run[0].port.is_empty() {
            apply_to_switch(run, switch);
            continue;
        }
        let name = &if is_of_lane(&run) { owner_of_lane(switch, &run[0].port) } else { run[0].port.clone() };
        if (switch.ports.len() >= MOST_PORTS || (switch.configured && is_management(name)))
            && switch.port(name).is_none()
        {
            continue;
        }
        let port = switch.port_mut(name);
        let is_raw = |counter| raw_lead.get(&(run[0].port.as_str(), counter)).is_some_and(|&lead| lead >= 0);
        for Observation { origin, what, .. } in run.iter().cloned() {
            match what {
                Observed::Neighbour(neighbour) => port.seen_neighbour.observe(neighbour, origin),
                Observed::Count(counter, value) if !is_raw(counter) => {
                    port.counters.record(counter, value, origin)
                }
                Observed::RawCount(counter, value) if is_raw(counter) => {
                    port.counters.record(counter, value, origin)
                }
                Observed::Count(..) | Observed::RawCount(..) | Observed::PoolPeak(..) => {}
                Observed::Stormed(queue, is_stormed) => {
                    port.stormed.entry(queue).or_default().observe(is_stormed, origin)
                }
                Observed::Pressure(sign) => port.pressure.observe(sign, origin),
                Observed::Pfc(priorities) => {
                    if port.pfc.priorities.known().is_none() {
                        port.pfc.priorities.observe(priorities, origin.clone());
                    }
                    port.pfc.operational.observe(!priorities.is_empty(), origin);
                }
                Observed::PfcNegotiated(_) if port.pfc.mode.value() == Some(&PfcMode::On) => {}
                Observed::PfcInForce(is_on) | Observed::PfcNegotiated(is_on) => {
                    port.pfc.operational.observe(is_on, origin)
                }
                // What is running outranks what was saved, which has more detail if the two agree.
                Observed::Watchdog(watchdog) if port.watchdog.value().is_none_or(Option::is_none) => {
                    port.watchdog = rocectl_model::Fact::new(Some(watchdog), origin);
                }
                Observed::Link(reading) | Observed::OfLane(reading) => port.health.observe(reading, origin),
                Observed::Watchdog(_) | Observed::Session { .. } | Observed::Logged(_) => {}
            }
        }
    }
}

/// Raw totals and the others cannot be compared, so each counter keeps the kind that it has
/// more readings of. For those with raw ones, this says by how many the raw ones lead.
fn raw_lead(observations: &[Observation]) -> HashMap<(&str, Counter), i64> {
    let mut lead: HashMap<_, i64> = HashMap::default();
    for Observation { port, what, .. } in observations {
        if let Observed::RawCount(counter, _) = what {
            *lead.entry((port.as_str(), *counter)).or_default() += 1;
        }
    }
    for Observation { port, what, .. } in if lead.is_empty() { &[] } else { observations } {
        if let Observed::Count(counter, _) = what {
            lead.entry((port.as_str(), *counter)).and_modify(|lead| *lead -= 1);
        }
    }
    lead
}

fn apply_to_switch(observations: &[Observation], switch: &mut Switch) {
    for Observation { origin, what, .. } in observations {
        match what {
            Observed::PoolPeak(pool, bytes)
                if switch.headroom_peaks.get(pool).is_none_or(|it| it.value < *bytes) =>
            {
                switch.headroom_peaks.insert(pool.clone(), Known { value: *bytes, origin: origin.clone() });
            }
            Observed::Logged(entry) => switch.log(entry.clone(), origin.clone()),
            Observed::Session { neighbour, state, is_logged: true } => {
                switch.bgp.log(neighbour, *state, origin.clone())
            }
            Observed::Session { neighbour, state, .. } => {
                switch.bgp.observe(neighbour, *state, origin.clone())
            }
            _ => {}
        }
    }
}

/// `Et6/3` is a port of its own if it has a state, and else belongs to the nearest before it that has. Without
/// states, the configuration says which of them are ports.
fn owner_of_lane(switch: &Switch, name: &str) -> String {
    let Some((module, Ok(lane @ 1..=8))) =
        name.rsplit_once('/').map(|(module, lane)| (module, lane.parse::<u8>()))
    else {
        return name.to_owned();
    };
    let nearest = |is_port: &dyn Fn(&SwitchPort) -> bool| {
        let mut names = (1..=lane).rev().map(|lane| format!("{module}/{lane}"));
        names.find(|name| switch.port(name).is_some_and(is_port))
    };
    let by_state = nearest(&|port| port.health.up().is_some());
    by_state.or_else(|| nearest(&|_| switch.configured)).unwrap_or_else(|| name.to_owned())
}
