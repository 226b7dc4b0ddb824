use std::cmp::Reverse;

use rocectl_model::BitRate;
use rocectl_model::capture::{Capture, Dcbx, Flow, LldpPeer, Marking, PacketKind, PauseSender};
use rocectl_model::text::{count, join, printable};
use rocectl_model::units::Interval;

use super::paragraph;
use super::table::headed;
use crate::output::{BOLD, DIM, styled};

/// Text shows this many of a kind; JSON has them all.
const MOST_ROWS: usize = 20;

pub fn capture(capture: &Capture) -> String {
    let sections =
        [overview(capture), flows(&capture.flows), pauses(&capture.pauses), peers(&capture.lldp_peers)];
    sections.into_iter().filter(|section| !section.is_empty()).map(|section| section + "\n").collect()
}

fn overview(capture: &Capture) -> String {
    let counted = |items: &[(u64, &str)]| {
        join(
            items.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")),
            ", ",
        )
    };
    let missing = capture.flows.iter().map(|flow| flow.missing).sum();
    let lines = [
        (
            "kinds:",
            counted(&[
                (capture.roce_packets, "RoCE"),
                (capture.pfc_frames, "PFC"),
                (capture.global_pause_frames, "PAUSE"),
                (capture.lldp_frames, "LLDP"),
            ]),
        ),
        ("DSCP:", join(capture.dscp.iter().map(|(dscp, packets)| format!("{dscp} ×{packets}")), ", ")),
        (
            "events:",
            counted(&[
                (capture.ce_marked, "marked CE"),
                (capture.cnp_packets, "CNP"),
                (capture.naks, "NAK"),
                (capture.retransmitted, "retransmitted"),
            ]),
        ),
        (
            "capture:",
            counted(&[
                (capture.duplicates, "seen twice"),
                (capture.cut_short, "cut short"),
                (missing, "never seen"),
            ]),
        ),
    ];
    let (packets, duration) =
        (count(capture.packets as usize, "packet"), Interval(capture.duration_ns).rounded());
    let mut text = format!("{}: {packets} in {duration}\n", styled(BOLD, &capture.source));
    text.extend(
        lines
            .iter()
            .filter(|(_, line)| !line.is_empty())
            .map(|(label, line)| paragraph(&format!("  {label:9}"), line)),
    );
    text
}

fn flows(flows: &[Flow]) -> String {
    let mut flows: Vec<&Flow> = flows.iter().collect();
    flows.sort_by_key(|flow| Reverse((flow.retransmitted.count + flow.naks_received > 0, flow.bytes)));
    let heading =
        ["FLOW", "PACKETS", "RATE", "DSCP", "PCP", "ECN", "CE", "CNPS", "DELAY", "GAPS", "NAKS", "RESENT"];
    listing(&heading, &flows, "flow", |flow| {
        // A flow of acknowledgements also carries CNPs, whose DSCP is their own.
        let values = |field: fn(Marking) -> Option<String>| {
            let named = |marking: Marking| {
                Some(field(marking)? + if marking.kind == PacketKind::Cnp { "(CNP)" } else { "" })
            };
            let mut values: Vec<String> =
                flow.markings.iter().filter_map(|seen| named(seen.marking)).collect();
            values.sort();
            values.dedup();
            if values.is_empty() { "-".to_owned() } else { values.join(",") }
        };
        vec![
            flow.to_string(),
            flow.packets.to_string(),
            flow.throughput_bps.map_or("-".to_owned(), |bps| BitRate(bps).rounded()),
            values(|marking| marking.dscp.map(|dscp| dscp.to_string())),
            values(|marking| marking.pcp.map(|pcp| pcp.to_string())),
            values(|marking| {
                marking.ecn.filter(|_| marking.kind != PacketKind::Cnp).map(|ecn| ecn.to_string())
            }),
            flow.ce_marked.count.to_string(),
            flow.cnps_received.to_string(),
            flow.cnp_delay.map_or("-".to_owned(), |delay| Interval(delay.mean_ns).rounded()),
            flow.gaps.count.to_string(),
            flow.naks_received.to_string(),
            flow.retransmitted.count.to_string(),
        ]
    })
}

fn pauses(senders: &[PauseSender]) -> String {
    let mut senders: Vec<&PauseSender> = senders.iter().collect();
    senders.sort_by_key(|sender| Reverse((sender.paused_ns, sender.xoff_frames)));
    listing(&["PAUSES FROM", "PRIORITY", "XOFF", "XON", "PAUSED", "LONGEST"], &senders, "sender", |sender| {
        let time = sender.speed_bps.and_then(|speed| sender.at(BitRate(speed)));
        vec![
            sender.sender.to_string(),
            sender.priority.map_or("all".to_owned(), |priority| priority.to_string()),
            sender.xoff_frames.to_string(),
            sender.xon_frames.to_string(),
            time.map_or("needs --speed".to_owned(), |time| {
                format!("{} ({:.1}%)", Interval(time.paused_ns).rounded(), time.share * 100.0)
            }),
            time.map_or("-".to_owned(), |time| Interval(time.longest_ns).rounded()),
        ]
    })
}

fn listing<T>(heading: &[&str], items: &[T], noun: &str, row: impl Fn(&T) -> Vec<String>) -> String {
    if items.is_empty() {
        return String::new();
    }
    headed("", heading, items.iter().take(MOST_ROWS).map(row)) + &left_out(items.len(), noun)
}

fn left_out(total: usize, noun: &str) -> String {
    match total.saturating_sub(MOST_ROWS) {
        0 => String::new(),
        rest => styled(DIM, format!("… {} in --format json", count(rest, &format!("more {noun}")))) + "\n",
    }
}

fn peers(peers: &[LldpPeer]) -> String {
    peers.iter().take(MOST_ROWS).map(peer).collect::<String>() + &left_out(peers.len(), "LLDP sender")
}

fn peer(peer: &LldpPeer) -> String {
    let said = &peer.advertisement;
    let name = format!("{} port {}", said.system_name.as_ref().unwrap_or(&said.chassis_id), said.port_id);
    let changes = if peer.changes > 0 {
        format!(", {}", count(peer.changes as usize, "change"))
    } else {
        String::new()
    };
    let frames = count(peer.frames as usize, "frame");
    let mut text =
        format!("LLDP from {}: {} ({frames}{changes})\n", styled(BOLD, peer.sender), printable(&name));
    for (dialect, dcbx) in [("IEEE", &said.ieee), ("CEE", &said.cee)] {
        text.extend(
            dcbx.iter().flat_map(features).map(|feature| paragraph(&format!("  {dialect} "), &feature)),
        );
    }
    if said.ieee.is_none() && said.cee.is_none() {
        text += "  no DCBX\n";
    }
    text
}

fn features(dcbx: &Dcbx) -> impl Iterator<Item = String> {
    let features = [
        dcbx.pfc.map(|pfc| pfc.to_string()),
        dcbx.ets.map(|ets| format!("ETS {ets}")),
        dcbx.ets_recommendation.map(|ets| format!("recommends {ets}")),
        dcbx.applications
            .as_ref()
            .map(|all| format!("APP {}", if all.is_empty() { "empty".to_owned() } else { join(all, ", ") })),
        dcbx.congestion_notification
            .map(|priorities| format!("congestion notification on {}", priorities.phrase())),
    ];
    features.into_iter().flatten()
}
