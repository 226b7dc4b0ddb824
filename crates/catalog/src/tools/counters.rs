//! Counters as `name: value`, from `ethtool -S` or from a loop over `hw_counters`.

use rocectl_intake::transcript::is_counter;

use super::ethtool::{is_run_with, netdev_argument};
use super::number;
use super::parser::Parser;
use crate::nics::{netdev_counter, rdma_counter};

/// RDMA counters whose names other output has for something else.
const AMBIGUOUS: [&str; 6] = ["rx_out_of_buffer", "rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts", "RTO"];

const STATISTICS: [&str; 2] = ["-S", "--statistics"];
const HEADING: &str = "NIC statistics:";

/// Whether the block holds counters and nothing else, as most of a fleet's output does.
pub(super) fn is_all_there_is(parser: &mut Parser<'_>) -> bool {
    let [run] = &parser.block.invocations[..] else { return false };
    let is_of_ethtool = is_run_with(run, &STATISTICS);
    let mut lines = parser.lines().filter(|line| line.text != HEADING).peekable();
    lines.peek().is_some()
        && lines.all(|line| is_counter(line.text) && (is_of_ethtool || line.text.contains("/hw_counters/")))
}

pub(super) fn read(parser: &mut Parser<'_>) {
    let mut ethtool_runs = parser.runs(|run| is_run_with(run, &STATISTICS));
    let mut other_runs = parser.runs(|run| ["grep", "cat", "rdma"].contains(&run.program.as_str()));
    for line in parser.lines() {
        if line.text == HEADING {
            parser.take(line);
        }
        let Some((name, value)) = line.text.split_once([':', ' ', '\t', '=']) else { continue };
        if !value.ends_with(|c: char| c.is_ascii_digit())
            || !name.starts_with(|c: char| c.is_ascii_alphabetic())
        {
            continue;
        }
        let value = || number::<u64>(&value.trim_start_matches([':', ' ', '\t', '=']).replace(',', ""));
        if let Some((counter, value)) = netdev_counter(name).and_then(|counter| Some((counter, value()?))) {
            let run = ethtool_runs.printing(name);
            let origin = parser.take_in(line, &run);
            parser.netdev(line, &run, netdev_argument(&run)).counters.record(counter, value, origin);
        } else if let Some((counter, value)) = rdma_counter(name)
            .filter(|_| !AMBIGUOUS.contains(&name))
            .and_then(|counter| Some((counter, value()?)))
        {
            let run = other_runs.printing(name);
            let origin = parser.take_in(line, &run);
            let device = parser.rdma_name(line, &run, None);
            parser.host.rdma_port_mut(&device, 1).counters.record(counter, value, origin);
        }
    }
}
