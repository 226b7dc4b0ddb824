//! The table with a row for each queue of each port, which SONiC and EOS print alike.

use rocectl_intake::text::Line;
use rocectl_model::counters::Counter;

use super::{Observed, Place, Table, counts, is_port, rows};

/// Reads it if the name of its first port `is_own`.
pub fn read(
    place: &Place<'_>,
    lines: &[Line<'_>],
    heading: &[&str],
    is_own: fn(&str) -> bool,
) -> Option<Table> {
    let ["Port", "TxQ" | "Voq", columns @ ..] = heading else { return None };
    let mut names = lines[1..].iter().take(3).filter_map(|line| line.text.split_ascii_whitespace().next());
    if !is_own(names.find(|name| !name.starts_with('-')).unwrap_or_default()) {
        return None;
    }
    Some(rows(lines, |line| {
        let words = Vec::from_iter(line.text.split_ascii_whitespace());
        let [port, name, cells @ ..] = &words[..] else { return None };
        port.rsplit('|').next().filter(|port| is_port(port))?;
        Some(place.observe(port, line, row(columns, name, cells)?))
    }))
}

/// The number of a queue that unicast uses: `UC3`, `ALL3` or `VOQ3`.
pub fn unicast(name: &str) -> Option<u8> {
    ["UC", "ALL", "VOQ"].iter().find_map(|kind| name.strip_prefix(kind))?.parse().ok()
}

fn row(columns: &[&str], name: &str, cells: &[&str]) -> Option<Vec<Observed>> {
    let Some(queue) = unicast(name) else { return name.starts_with("MC").then(Vec::new) };
    let counter = |column: &&str| match *column {
        "Counter/pkts" => Some(Counter::QueuePackets(queue)),
        "Counter/bytes" => Some(Counter::QueueBytes(queue)),
        "Drop/pkts" => Some(Counter::QueueDrops(queue)),
        "WredDrp/pkts" => Some(Counter::QueueWredDrops(queue)),
        "EcnMarked/pkts" => Some(Counter::QueueMarks(queue)),
        _ => None,
    };
    // A row that is cut short would pass for one with no drops.
    counts(columns.iter().map(counter), cells).filter(|_| cells.len() >= columns.len())
}
