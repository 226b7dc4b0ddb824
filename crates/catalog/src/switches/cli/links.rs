//! `show interfaces` and `show interfaces status`, which EOS and NX-OS print alike.

use rocectl_intake::text::Line;
use rocectl_model::counters::Counter::{self, CrcErrors, PortBytes, PortDiscards, PortPackets};
use rocectl_model::counters::Direction::{Rx, Tx};
use rocectl_model::link::{Diagnosis, Reading};
use rocectl_model::units::Interval;

use crate::switches::tables::links::{self, indent};
use crate::switches::tables::{Observed, Place, Table, is_port, port_rows};

const STATUS_HEADING: [&str; 7] = ["Port", "Name", "Status", "Vlan", "Duplex", "Speed", "Type"];

/// `is_own` says whether a row's port is spelt as this platform spells its front-panel ports.
pub fn status(place: &Place<'_>, lines: &[Line<'_>], is_own: fn(&str) -> bool) -> Option<Table> {
    if !lines[0].text.split_ascii_whitespace().take(7).eq(STATUS_HEADING) {
        return None;
    }
    let table = port_rows(place, lines, |words| {
        let observed = if is_own(words[0]) { status_row(words)? } else { Vec::new() };
        Some((words[0], observed))
    });
    // NX-OS gives its management port a table of its own.
    let is_management = lines.iter().take(3).any(|line| line.text.starts_with("mgmt0")) && is_own("Eth1/1");
    (!table.observations.is_empty() || is_management).then_some(table)
}

/// The name is free text, so the columns are found from the duplex.
fn status_row(words: &[&str]) -> Option<Vec<Observed>> {
    let is_duplex = |word: &str| matches!(word.trim_start_matches("a-"), "full" | "half" | "auto" | "unconf");
    let is_speed = |word: &str| matches!(word, "auto" | "unconf" | "--") || links::speed(word).is_some();
    let duplex =
        (3..words.len().saturating_sub(1)).find(|&at| is_duplex(words[at]) && is_speed(words[at + 1]))?;
    // The VLAN of a channel's member is `in Po49`.
    let status = words[if words[duplex - 2] == "in" { duplex - 3 } else { duplex - 2 }];
    Some(match status {
        "inactive" => Vec::new(),
        "connected" => [links::state(true, None), links::link(links::speed(words[duplex + 1]))].concat(),
        _ => down_because(status),
    })
}

/// From a status, which may be cut short, or from the reason in a record's first line.
fn down_because(reason: &str) -> Vec<Observed> {
    let reason = reason.to_ascii_lowercase().replace([' ', '-'], "");
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let diagnosis = if says(&["errdis", "errordis", "linkflape"]) {
        Some(Diagnosis::ErrorDisabled)
    } else if says(&["admin", "disabled"]) {
        Some(Diagnosis::ShutDown)
    } else if says(&["validationfailed", "unsupported", "sfpinval", "xcvrinval"]) {
        Some(Diagnosis::UnsupportedModule)
    } else {
        None
    };
    let is_empty = says(&["absen", "notinserted", "notpresent"]);
    [links::state(false, diagnosis), links::link(is_empty.then_some(Reading::Plugged(false)))].concat()
}

/// The port and what follows it, if the line is like `Ethernet1 is up, …`.
fn record_heading(text: &str) -> Option<(&str, &str)> {
    let (port, state) = text.trim_start().split_once(' ')?;
    let state = state.strip_prefix("is ")?;
    let is_state = ["up", "down", "administratively down"].iter().any(|word| state.starts_with(word));
    (is_state && is_port(port)).then_some((port, state))
}

/// One port of `show interfaces`. EOS gives its line protocol in the first line, and NX-OS does not.
pub fn record(place: &Place<'_>, lines: &[Line<'_>], gives_protocol: bool) -> Option<Table> {
    let (port, state) = record_heading(lines[0].text)?;
    let is_detail =
        |line: &Line<'_>| ["Hardware", "admin state"].iter().any(|it| line.text.trim_start().starts_with(it));
    let is_record = lines[1..].iter().take(3).any(is_detail)
        || place.command.contains(" int") && port.starts_with("Ethernet");
    // NX-OS gives the line protocol of a VLAN, but then no status in brackets.
    if !is_record || gives_protocol != (state.contains("line protocol") && state.ends_with(')')) {
        return None;
    }
    let is_inside = |line: &Line<'_>| {
        let is_unindented_detail = is_detail(line) || line.text.starts_with(|c: char| c.is_ascii_digit());
        record_heading(line.text).is_none() && (indent(line) > indent(&lines[0]) || is_unindented_detail)
    };
    let is_up = state.starts_with("up") && (!gives_protocol || state.contains("protocol is up"));
    let physical = Some(port).filter(|port| port.starts_with("Ethernet") && !port.contains('.'));
    Some(links::record(place, physical, lines, is_inside, |text| match record_heading(text) {
        Some(_) if is_up => links::state(true, None),
        Some(_) if state.ends_with("(inactive)") => Vec::new(),
        Some(_) => down_because(state),
        None => detail(text, is_up),
    }))
}

fn detail(text: &str, is_up: bool) -> Vec<Observed> {
    if let Some((_, rest)) = text.split_once("-duplex, ") {
        return links::link(rest.split(',').next().and_then(links::speed).filter(|_| is_up));
    }
    if let Some(span) = text.strip_prefix("Up ").or(text.strip_prefix("Down ")) {
        return links::link(span_of(span).map(Reading::StateAge));
    }
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let words = Vec::from_iter(text.split([' ', ',']).filter(|word| !word.is_empty()));
    if let [_, _, way @ ("input" | "output"), "rate", amount, unit, ..] = words[..] {
        let rate = format!("{amount}{}", unit.replace("bits/sec", "bps")).parse().ok();
        return links::link(rate.map(|rate| Reading::Load(if way == "input" { Rx } else { Tx }, rate)));
    }
    let (mut observed, mut way) = (Vec::new(), None);
    for phrase in words.chunk_by(|_, next| !next.starts_with(|c: char| c.is_ascii_digit())) {
        let Ok(total) = phrase[0].parse() else { continue };
        let counter = match phrase[1..] {
            ["link", "status", "changes", ..] => {
                observed.push(links::transitions(total));
                None
            }
            ["bytes"] => way.map(PortBytes),
            ref label => counter(label),
        };
        way = if let Some(PortPackets(way)) = counter { Some(way) } else { None };
        observed.extend(counter.map(|counter| Observed::Count(counter, total)));
    }
    observed
}

fn counter(label: &[&str]) -> Option<Counter> {
    Some(match label {
        ["packets", "input"] | ["input", "packets"] => PortPackets(Rx),
        ["packets", "output"] | ["output", "packets"] => PortPackets(Tx),
        ["CRC" | "CRC/FCS"] => CrcErrors,
        ["Stomped", "CRC"] => Counter::StompedCrcErrors,
        ["symbol"] => Counter::SymbolErrors,
        ["input", "discards" | "discard"] => PortDiscards(Rx),
        ["output", "discards" | "discard"] => PortDiscards(Tx),
        ["interface", "resets"] => Counter::LinkDowns,
        _ => return None,
    })
}

/// `2 days, 14 minutes, 2 seconds`.
fn span_of(text: &str) -> Option<Interval> {
    let mut seconds: u64 = 0;
    for part in text.split(", ") {
        let (amount, unit) = part.split_once(' ')?;
        let units = [("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)];
        let (_, length) = units.into_iter().find(|(name, _)| unit.starts_with(name))?;
        seconds = seconds.checked_add(amount.parse::<u64>().ok()?.checked_mul(length)?)?;
    }
    Some(Interval::from_millis(seconds.checked_mul(1000)?))
}
