//! NX-OS's link state, errors and transceivers.

use rocectl_intake::text::Line;
use rocectl_model::link::Bound::{HighAlarm, HighWarning, LowAlarm, LowWarning};
use rocectl_model::link::{Quantity, Reading};

use crate::switches::cli;
use crate::switches::tables::links::{self, indent};
use crate::switches::tables::{Messages, Place, Table, is_port};

pub const MESSAGES: Messages = &[
    r"%ETHPORT-[0-9]-IF_(?:DOWN|UP)[A-Z_]*: Interface (?<port>Ethernet[0-9/.]+) is (?<state>up|down)",
    r"%VSHD-5-VSHD_SYSLOG_CONFIG_I: (?<configured>Configured) from",
];

const UNINDENTED: [&str; 10] = [
    "Lane Number",
    "DOM is",
    "--",
    "Temperature",
    "Voltage",
    "Current",
    "Tx Power",
    "Rx Power",
    "Transmit Fault",
    "Note:",
];

fn is_own(port: &str) -> bool {
    port.starts_with("Eth") && !port.contains('.')
}

pub fn read(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    let mut words = lines[0].text.split_ascii_whitespace();
    match (words.next()?, words.next()) {
        ("Port", Some("Name")) => cli::links::status(place, lines, is_own),
        ("Port", Some("Align-Err" | "Single-Col" | "Giants" | "InDiscards" | "Stomped-CRC")) => {
            Some(links::totals(place, lines, is_own, |_, _| Vec::new()))
        }
        (port, None) if port.starts_with("Ethernet") => module(place, lines, port),
        _ => cli::links::record(place, lines, false),
    }
}

/// One port of `show interface transceiver details`.
fn module(place: &Place<'_>, lines: &[Line<'_>], port: &str) -> Option<Table> {
    lines.get(1).filter(|line| is_port(port) && line.text.trim_start().starts_with("transceiver is"))?;
    // Releases differ in what they indent, so the record ends at the next port or at a line of another kind.
    let is_inside = |line: &Line<'_>| {
        let text = line.text.trim();
        !is_port(text) && (indent(line) > 0 || UNINDENTED.iter().any(|start| text.starts_with(start)))
    };
    let mut lane = 0;
    Some(links::record(place, Some(port), lines, is_inside, |text| {
        let words = Vec::from_iter(text.split_ascii_whitespace());
        let (quantity, rest) = match &words[..] {
            ["transceiver", "is", presence, ..] => {
                return links::link([Reading::Plugged(*presence == "present")]);
            }
            ["serial", "number", "is", serial] => {
                return links::link([Reading::Serial((*serial).to_owned())]);
            }
            ["media", "lane", "count", "is", lanes] => {
                return links::link(lanes.parse().ok().map(Reading::Lanes));
            }
            ["Lane", ..] => {
                lane = text.split([':', ' ']).find_map(|word| word.parse().ok()).unwrap_or(lane);
                return Vec::new();
            }
            ["Temperature", rest @ ..] => (Quantity::Temperature, rest),
            ["Voltage", rest @ ..] => (Quantity::Voltage, rest),
            ["Current", rest @ ..] => (Quantity::Bias, rest),
            ["Tx", "Power", rest @ ..] => (Quantity::TxPower, rest),
            ["Rx", "Power", rest @ ..] => (Quantity::RxPower, rest),
            _ => return Vec::new(),
        };
        links::link(links::level_and_limits(
            quantity,
            lane,
            rest,
            [HighAlarm, LowAlarm, HighWarning, LowWarning],
        ))
    }))
}
