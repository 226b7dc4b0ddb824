//! What the readers of link state, errors and transceivers share.

use rocectl_intake::text::Line;
use rocectl_model::BitRate;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::link::{Bound, Diagnosis, Quantity, Reading};

use super::{Observed, Place, Table, is_port, number, rows};

pub fn link(readings: impl IntoIterator<Item = Reading>) -> Vec<Observed> {
    readings.into_iter().map(Observed::Link).collect()
}

/// A port's state, with what the switch says of it. A later reading must be able to clear a diagnosis.
pub fn state(is_up: bool, diagnosis: Option<Diagnosis>) -> Vec<Observed> {
    link([Reading::Up(is_up), Reading::Diagnosis(diagnosis)])
}

/// `400G`, `a-40G`, `100 Gb/s`, `1000mbps`, or a bare number of Mb/s.
pub fn speed(text: &str) -> Option<Reading> {
    let text = text.trim().trim_start_matches("a-");
    let speed = text.parse().map(BitRate::from_mbps).ok().or_else(|| text.parse().ok());
    speed.filter(|speed| speed.0 > 0).map(Reading::Speed)
}

/// Coming up is a change too, so every second one is the link going down.
pub fn transitions(changes: u64) -> Observed {
    Observed::Count(Counter::LinkDowns, changes / 2)
}

/// The number that a text starts with, as in `0.3802dBm` and `-inf`.
pub fn leading_number(text: &str) -> Option<f64> {
    let text = text.trim_start();
    if text.replace(' ', "").get(..4).is_some_and(|start| start.eq_ignore_ascii_case("-inf")) {
        return Some(f64::NEG_INFINITY);
    }
    let length =
        text.find(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | '-' | '+')).unwrap_or(text.len());
    text[..length].parse().ok()
}

/// In our units, from `1.267 mW / 1.03 dBm`, `48 degrees C / 119 degrees F` or `3.2888 V`.
pub fn level(text: &str) -> Option<f64> {
    leading_number(text.split('/').find(|part| part.contains("dBm")).unwrap_or(text))
}

/// `3E-6`. NVIDIA writes zero as `15E-255`, which is as good.
pub fn ratio(word: &str) -> Option<f64> {
    word.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio))
}

/// From a label in any style, such as `LowAlarm`, `low warning` or `high-alarm-threshold`.
pub fn bound(label: &str) -> Option<Bound> {
    let label = label.to_ascii_lowercase().replace([' ', '-'], "");
    let bounds = [
        ("highalarm", Bound::HighAlarm),
        ("lowalarm", Bound::LowAlarm),
        ("highwarn", Bound::HighWarning),
        ("lowwarn", Bound::LowWarning),
    ];
    bounds.into_iter().find(|(name, _)| label.contains(name)).map(|(_, bound)| bound)
}

/// A row that has a level and then its limits, in the platform's order. The level may be missing.
pub fn level_and_limits(quantity: Quantity, lane: u8, words: &[&str], order: [Bound; 4]) -> Vec<Reading> {
    let numbers = words.iter().filter_map(|&word| match word {
        "N/A" | "NA" => Some(None),
        _ => word.parse::<f64>().ok().map(Some),
    });
    let numbers = Vec::from_iter(numbers);
    let Some((level, limits)) = numbers.split_first().filter(|(_, limits)| limits.len() >= 4) else {
        return Vec::new();
    };
    let limits = order
        .into_iter()
        .zip(limits)
        .filter_map(|(bound, &limit)| Some(Reading::Limit(quantity, bound, limit?)));
    level
        .map(|level| Reading::Level(quantity, lane_of(quantity, lane), level))
        .into_iter()
        .chain(limits)
        .collect()
}

/// A module has one temperature and one voltage, however often a switch repeats them.
pub fn lane_of(quantity: Quantity, lane: u8) -> u8 {
    if matches!(quantity, Quantity::Temperature | Quantity::Voltage) { 0 } else { lane }
}

/// Reads a table with a port and a row of totals, under the names that several platforms give them.
pub fn totals(
    place: &Place<'_>,
    lines: &[Line<'_>],
    is_physical: fn(&str) -> bool,
    other_cell: impl Fn(&str, &str) -> Vec<Observed>,
) -> Table {
    let heading = Vec::from_iter(lines[0].text.split_ascii_whitespace());
    // These print what was counted during a few seconds, which is no total.
    let is_period = place.command.split(' ').any(|word| word == "-p" || word.starts_with("--period"));
    rows(lines, |line| {
        let cells = cells(line.text);
        if cells.len() < heading.len().min(4) || !cells[1..].iter().any(|cell| number(cell).is_some()) {
            return None;
        }
        let mut observed = Vec::new();
        for (&column, cell) in heading.iter().zip(&cells).skip(1).filter(|_| is_physical(cells[0])) {
            match counter(column) {
                Some(_) if is_period => {}
                Some(counter) => {
                    observed.extend(number(cell).flatten().map(|total| Observed::Count(counter, total)))
                }
                None => observed.extend(other_cell(column, cell)),
            }
        }
        (is_port(cells[0]) || cells.len() == heading.len()).then(|| place.observe(cells[0], line, observed))
    })
}

/// The words of a row, with a rate and its unit as one.
fn cells(row: &str) -> Vec<&str> {
    let mut spans: Vec<(usize, usize)> = Vec::new();
    for word in row.split_ascii_whitespace() {
        let start = word.as_ptr() as usize - row.as_ptr() as usize;
        match spans.last_mut() {
            Some((_, end)) if word.ends_with("B/s") => *end = start + word.len(),
            _ => spans.push((start, start + word.len())),
        }
    }
    spans.into_iter().map(|(start, end)| &row[start..end]).collect()
}

pub fn counter(column: &str) -> Option<Counter> {
    Some(match column {
        "RX_OK" => Counter::PortPackets(Direction::Rx),
        "TX_OK" => Counter::PortPackets(Direction::Tx),
        "RX_ERR" | "FCS-Err" => Counter::ReceiveErrors,
        "RX_DRP" | "InDiscards" => Counter::PortDiscards(Direction::Rx),
        "TX_DRP" | "OutDiscards" => Counter::PortDiscards(Direction::Tx),
        "FEC_UNCORR" => Counter::UncorrectedBlocks,
        // A corrected symbol has at least one bad bit.
        "FEC_SYMBOL_ERR" => Counter::CorrectedBits,
        "Symbol-Err" => Counter::SymbolErrors,
        "Stomped-CRC" => Counter::StompedCrcErrors,
        _ => return None,
    })
}

pub fn indent(line: &Line<'_>) -> usize {
    line.text.len() - line.text.trim_start().len()
}

/// Reads one port's record: its first line, and those after it for which `is_inside` holds.
pub fn record<'a>(
    place: &Place<'_>,
    port: Option<&str>,
    lines: &[Line<'a>],
    is_inside: impl Fn(&Line<'a>) -> bool,
    mut read: impl FnMut(&'a str) -> Vec<Observed>,
) -> Table {
    let length =
        1 + lines[1..].iter().take_while(|line| line.text.trim().is_empty() || is_inside(line)).count();
    let mut observations = Vec::new();
    for (&line, port) in lines[..length].iter().filter_map(|line| Some((line, port?))) {
        let observed = read(line.text.trim());
        if !observed.is_empty() {
            observations.extend(place.observe(port, line, observed));
        }
    }
    Table { length, observations }
}
