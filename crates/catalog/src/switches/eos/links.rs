//! EOS's link state, errors, FEC and transceivers.

use rocectl_intake::text::Line;
use rocectl_model::link::Bound::{HighAlarm, HighWarning, LowAlarm, LowWarning};
use rocectl_model::link::{Quantity, Reading};

use crate::switches::cli;
use crate::switches::tables::{Messages, Observed, Place, Table, links, port_rows};

pub const MESSAGES: Messages = &[
    r"%LINEPROTO-5-UPDOWN: Line protocol on Interface (?<port>Ethernet[0-9/.]+).*, changed state to (?<state>up|down)",
    r"(?:ConfigAgent|Cli): %SYS-5-CONFIG_I: (?<configured>Configured) from",
    r"%BGP-5-ADJCHANGE: peer (?<neighbour>[^ ]+) .* new state (?<state>[A-Za-z]+)",
];

pub fn read(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    let is_own = |port: &str| {
        port.strip_prefix("Et").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit() || it == b'/'))
    };
    match lines[0].text.split_ascii_whitespace().next()? {
        "Port" => cli::links::status(place, lines, is_own),
        "High" => levels_with_limits(place, lines),
        "Temp" => levels(place, lines),
        _ => cli::links::record(place, lines, true),
    }
}

/// `Et6/3` is the third lane of a module, or a port of its own.
fn lane(port: &str) -> u8 {
    port.rsplit_once('/').and_then(|(_, lane)| lane.parse().ok()).unwrap_or(0)
}

/// One table of `show interfaces transceiver detail`, whose heading has three lines.
fn levels_with_limits(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    let [limits, title, units, ..] = lines else { return None };
    let order = ["High", "Alarm", "High", "Warn", "Low", "Alarm", "Low", "Warn"];
    if !limits.text.split_ascii_whitespace().eq(order) || !units.text.trim_start().starts_with("Port") {
        return None;
    }
    let quantity = match title.text.split_ascii_whitespace().next()? {
        "Temperature" => Quantity::Temperature,
        "Voltage" => Quantity::Voltage,
        "Current" => Quantity::Bias,
        "Tx" => Quantity::TxPower,
        "Rx" => Quantity::RxPower,
        _ => return None,
    };
    let table = port_rows(place, &lines[2..], |words| {
        let order = [HighAlarm, HighWarning, LowAlarm, LowWarning];
        let readings = links::level_and_limits(quantity, lane(words[0]), &words[1..], order);
        Some((words[0], readings.into_iter().map(Observed::OfLane).collect()))
    });
    Some(Table { length: table.length + 2, ..table })
}

/// `show interfaces transceiver`, which has no limits.
fn levels(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    use Quantity::{Bias, RxPower, Temperature, TxPower, Voltage};
    let heading = ["Temp", "Voltage", "Current", "Tx", "Power", "Rx", "Power"];
    if !lines[0].text.split_ascii_whitespace().eq(heading) || lines.len() < 2 {
        return None;
    }
    let table = port_rows(place, &lines[1..], |words| {
        let level = |(quantity, word): (Quantity, &&str)| {
            Some(Observed::OfLane(Reading::Level(
                quantity,
                links::lane_of(quantity, lane(words[0])),
                word.parse().ok()?,
            )))
        };
        Some((
            words[0],
            [Temperature, Voltage, Bias, TxPower, RxPower]
                .into_iter()
                .zip(&words[1..])
                .filter_map(level)
                .collect(),
        ))
    });
    Some(Table { length: table.length + 1, ..table })
}
