//! SONiC's link state, flaps, errors, FEC and transceivers.

use rocectl_intake::text::Line;
use rocectl_model::BitRate;
use rocectl_model::counters::Direction;
use rocectl_model::link::{Diagnosis, Fec, Quantity, Reading};

use crate::switches::tables::links::{self, indent};
use crate::switches::tables::{Messages, Observed, Place, Table, port_rows};

pub const MESSAGES: Messages = &[
    r"Port (?<port>Ethernet[0-9]+) oper state set from [a-z]+ to (?<state>up|down)",
    r"Set operation status (?<state>UP|DOWN) to host interface (?<port>Ethernet[0-9]+)",
    r"PFC Watchdog (?:(?<storm>detected PFC storm)|(?<restored>storm restored)) on port (?<port>Ethernet[-A-Z0-9/]+), queue index (?<queue>[0-9]+)",
    r"Got PFC (?<frames>[0-9]+) frame\(s\) on lossy queue (?<queue>[0-7]) port (?<port>Ethernet[-A-Z0-9/]+)",
];

fn is_physical(port: &str) -> bool {
    port.strip_prefix("Ethernet")
        .is_some_and(|number| number.bytes().all(|it| it.is_ascii_digit() || it == b'/'))
}

pub fn read(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    let mut words = lines[0].text.split_ascii_whitespace();
    match (words.next()?, words.next()?) {
        ("IFACE", "STATE") => Some(links::totals(place, lines, is_physical, other_cell)),
        ("Interface", "Lanes") => status(place, lines),
        ("Interface", "Flap") => Some(port_rows(place, lines, |words| {
            let flaps = words.get(1)?.parse().ok().map(links::transitions);
            Some((words[0], [state(words.get(3)?, words.get(2)?), Vec::from_iter(flaps)].concat()))
        })),
        (port, "SFP") if words.next() == Some("EEPROM") => {
            Some(module(place, lines, port.strip_suffix(':')?))
        }
        _ => None,
    }
}

fn state(operational: &str, administrative: &str) -> Vec<Observed> {
    let is_shut = administrative.eq_ignore_ascii_case("down");
    match operational.to_ascii_lowercase().as_str() {
        known @ ("up" | "down") => links::state(known == "up", is_shut.then_some(Diagnosis::ShutDown)),
        _ => Vec::new(),
    }
}

/// Releases differ in their columns, but every one before the module's type is one word.
fn status(place: &Place<'_>, lines: &[Line<'_>]) -> Option<Table> {
    let column = |name: &str| lines[0].text.split_ascii_whitespace().position(|word| word == name);
    let (speed, fec, operational, administrative) =
        (column("Speed")?, column("FEC"), column("Oper")?, column("Admin")?);
    Some(port_rows(place, lines, |words| {
        let mut observed = state(words.get(operational)?, words.get(administrative)?);
        let is_up = words[operational] == "up";
        let fec = fec.and_then(|column| match *words.get(column)? {
            "rs" => Some(Fec::Rs),
            "fc" => Some(Fec::BaseR),
            "none" => Some(Fec::Off),
            _ => None,
        });
        let speed = links::speed(words.get(speed)?).filter(|_| is_up);
        observed.extend(links::link(speed.into_iter().chain(fec.map(Reading::Fec))));
        Some((words[0], if is_physical(words[0]) { observed } else { Vec::new() }))
    }))
}

fn other_cell(column: &str, cell: &str) -> Vec<Observed> {
    match (column, cell) {
        ("STATE", "U") => state("up", "up"),
        ("STATE", "D") => state("down", "up"),
        ("STATE", "X") => state("down", "down"),
        ("RX_BPS", _) => links::link(bytes_a_second(cell).map(|rate| Reading::Load(Direction::Rx, rate))),
        ("TX_BPS", _) => links::link(bytes_a_second(cell).map(|rate| Reading::Load(Direction::Tx, rate))),
        ("FEC_PRE_BER", _) => links::link(links::ratio(cell).map(Reading::RawBer)),
        _ => Vec::new(),
    }
}

/// `14732.43 MB/s`.
fn bytes_a_second(cell: &str) -> Option<BitRate> {
    let bytes: rocectl_model::Bytes = cell.strip_suffix("/s")?.parse().ok()?;
    Some(BitRate(bytes.0.saturating_mul(8)))
}

/// One port of `show interfaces transceiver eeprom --dom`.
fn module(place: &Place<'_>, lines: &[Line<'_>], port: &str) -> Table {
    let is_inside = |line: &Line<'_>| {
        !line.text.contains("SFP EEPROM") && (indent(line) > indent(&lines[0]) || line.text.contains(':'))
    };
    links::record(place, Some(port), lines, is_inside, |text| {
        let Some((key, value)) = text.split_once(':') else { return Vec::new() };
        let (key, value) = (key.trim_end(), value.trim());
        links::link(match key {
            _ if key == port => Some(Reading::Plugged(!value.contains("Not"))),
            "Vendor SN" => Some(Reading::Serial(value.to_owned())),
            "Media Lane Count" => value.parse().ok().map(Reading::Lanes),
            _ => sensor(key, value),
        })
    })
}

/// `RX1Power` and `TX2Bias` are lanes' levels, and `RxPowerLowAlarm` is a limit.
fn sensor(key: &str, value: &str) -> Option<Reading> {
    const OF_LIMITS: [(&str, Quantity); 5] = [
        ("RxPower", Quantity::RxPower),
        ("TxPower", Quantity::TxPower),
        ("TxBias", Quantity::Bias),
        ("Temp", Quantity::Temperature),
        ("Vcc", Quantity::Voltage),
    ];
    if let Some((quantity, rest)) =
        OF_LIMITS.iter().find_map(|&(start, it)| Some((it, key.strip_prefix(start)?)))
    {
        let level = links::leading_number(value)?;
        return match rest {
            "" | "erature" => Some(Reading::Level(quantity, 0, level)),
            _ => Some(Reading::Limit(quantity, links::bound(rest)?, level)),
        };
    }
    let (way, rest) = key.split_at_checked(2)?;
    let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let quantity = match (way, name) {
        ("RX", "Power") => Quantity::RxPower,
        ("TX", "Power") => Quantity::TxPower,
        ("TX", "Bias") => Quantity::Bias,
        _ => return None,
    };
    let lane = rest[..rest.len() - name.len()].parse().unwrap_or(0);
    Some(Reading::Level(quantity, lane, links::leading_number(value)?))
}
