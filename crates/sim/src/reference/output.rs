//! The reference's two result files, which its analysis scripts read.

use std::io::{self, Write};

use super::{Input, Reference};
use crate::engine::profile::Profile;
use crate::network::{NANOSECOND, address};
use crate::outcome::Outcome;

/// `sip dip sport dport size start fct standalone_fct`, in the order of completion.
pub fn write_fct(input: &Input, outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let (ways, source_ports) = (input.ways(&input.layout()).0, input.source_ports());
    let mut done: Vec<_> = outcome
        .flows
        .iter()
        .enumerate()
        .filter_map(|(number, flow)| Some((number, flow.completion.ok()?.0)))
        .collect();
    done.sort_by_key(|&(number, time)| outcome.flows[number].start.0 + time);
    for (number, time) in done {
        let (line, way) = (&input.flows.0[number], ways[number]);
        let headers = line
            .bytes
            .div_ceil(input.config.payload_bytes)
            .wrapping_mul(Reference::FRAMES.data_header.into());
        let alone = way.round_trip_ns
            + u64::from(line.bytes.wrapping_add(headers)).wrapping_mul(8_000_000_000) / way.rate.max(1);
        let (src, dst, ports) =
            (address(line.src), address(line.dst), (source_ports[number], line.destination_port));
        let (start, time) = (line.start / NANOSECOND, time / NANOSECOND);
        writeln!(out, "{src:08x} {dst:08x} {} {} {} {start} {time} {alone}", ports.0, ports.1, line.bytes)?;
    }
    Ok(())
}

/// `time node is_switch interface is_pause`, for each frame received. The run must have logged its pauses.
pub fn write_pfc(input: &Input, outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let mut counts = vec![0; outcome.nodes.len()];
    let number = |node: u32| {
        counts[node as usize] += 1;
        counts[node as usize]
    };
    let interfaces: Vec<u32> = outcome.ports.iter().map(|port| port.node).map(number).collect();
    for record in &outcome.pause_log {
        let node = outcome.ports[record.port as usize].node;
        let (is_switch, interface) =
            (u8::from(input.topology.is_switch[node as usize]), interfaces[record.port as usize]);
        writeln!(
            out,
            "{} {node} {is_switch} {interface} {}",
            record.at.0 / NANOSECOND,
            u8::from(record.is_pause)
        )?;
    }
    Ok(())
}
