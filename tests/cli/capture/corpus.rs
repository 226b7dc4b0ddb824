//! Real captures, against the counts that tshark gave for them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::rules::found;
use crate::support::{corpus, rocectl};

fn analysed(name: &str) -> Value {
    rocectl(&["capture", corpus("capture").join(name).to_str().unwrap(), "--format", "json"]).json()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn joined(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

fn numbers(list: &Value, separator: &str) -> String {
    joined(items(list).map(Value::to_string), separator)
}

/// What the index must say about a capture, in its own notation.
fn statements(result: &Value) -> Vec<String> {
    let number = |field: &str| result[field].as_u64().unwrap();
    let mut statements = vec![
        format!(
            "; {} packets ({} wire bytes, {} cut by",
            number("packets"),
            number("wire_bytes"),
            number("cut_short")
        ),
        format!("RoCE {}; LLDP {}\n", number("roce_packets"), number("lldp_frames")),
    ];
    statements.extend(items(&result["lldp_peers"]).map(advertisement));
    if number("roce_packets") == 0 {
        return statements;
    }
    let sightings = number("roce_packets") / (number("roce_packets") - number("duplicates"));
    let (mut markings, mut tags) = (BTreeMap::<String, u64>::new(), BTreeMap::<String, u64>::new());
    for flow in items(&result["flows"]) {
        for seen in items(&flow["markings"]) {
            let ecn = ["not_ect", "ect1", "ect0", "ce"].iter().position(|name| seen["ecn"] == *name);
            let bits = ecn.map_or("-/-".to_owned(), |ecn| format!("{}/{ecn}", seen["dscp"]));
            let packets = seen["packets"].as_u64().unwrap() * sightings;
            *markings.entry(format!("{} {bits}", flow["source"].as_str().unwrap())).or_default() += packets;
            if !seen["vlan"].is_null() {
                *tags.entry(format!("{}/{}", seen["vlan"], seen["pcp"])).or_default() += packets;
            }
        }
    }
    let opcodes: BTreeMap<u8, &Value> = result["opcodes"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(code, count)| (code.parse().unwrap(), count))
        .collect();
    let naks = if number("naks") == 0 { "0".to_owned() } else { format!("0x60 ×{}", number("naks")) };
    let pairs: BTreeSet<String> = items(&result["flows"])
        .map(|flow| format!("{} {}", flow["source"], flow["destination_qp"]))
        .collect();
    statements.extend(tags.iter().map(|(tag, count)| format!("VLAN/PCP: {tag} ×{count}\n")));
    statements.extend([
        format!(
            "DSCP/ECN: {}\n",
            joined(markings.iter().map(|(marking, count)| format!("{marking} ×{count}")), ", ")
        ),
        format!(
            "opcodes: {}\n",
            joined(opcodes.iter().map(|(code, count)| format!("{code} ×{count}")), ", ")
        ),
        format!("NAKs: {naks};"),
        format!("QP) pairs: {}\n", pairs.len()),
    ]);
    if sightings == 1 {
        statements.push(format!("repeated request PSNs: {};", number("retransmitted")));
    }
    statements
}

fn advertisement(peer: &Value) -> String {
    let dcbx = &peer["ieee"];
    let willing = |feature: &Value| u8::from(feature["willing"] == true);
    let tables = |ets: &Value| {
        let [classes, shares, algorithms] =
            ["priority_class", "bandwidth_percent", "algorithm"].map(|table| numbers(&ets[table], ","));
        format!("prio-tc={classes} bw={shares} tsa={algorithms}")
    };
    let entry = |entry: &Value| {
        let selector = ["", "ethertype", "tcp_port", "udp_port", "any_port", "dscp"]
            .iter()
            .position(|name| entry["selector"] == *name);
        format!("({},{},{})", entry["priority"], selector.unwrap(), entry["protocol"])
    };
    let features = ["congestion_notification", "ets", "ets_recommendation", "pfc", "applications"];
    let texts =
        features.into_iter().filter(|&name| !dcbx[name].is_null()).map(|name| match (name, &dcbx[name]) {
            ("ets", ets) => format!("ETS-CFG willing={} {}", willing(ets), tables(ets)),
            ("ets_recommendation", ets) => format!("ETS-REC {}", tables(ets)),
            ("pfc", pfc) => format!(
                "PFC willing={} cap={} on=[{}]",
                willing(pfc),
                pfc["capability"],
                numbers(&pfc["priorities"], ", ")
            ),
            ("applications", entries) if items(entries).count() == 0 => "APP empty".to_owned(),
            ("applications", entries) => format!("APP {}", joined(items(entries).map(entry), " ")),
            (_, set) => format!(
                "CN cnpv={}",
                joined(
                    (0..8).map(|priority| items(set).filter(|&on| on == priority).count().to_string()),
                    ","
                )
            ),
        });
    let text = if dcbx.is_null() { "no DCBX TLV".to_owned() } else { joined(texts, "; ") };
    match peer["changes"].as_u64() {
        Some(0) => format!("- {} ×{}: {text}\n", peer["sender"].as_str().unwrap(), peer["frames"]),
        _ => format!(": {text}\n"),
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_count_in_the_index_matches() {
    let index = std::fs::read_to_string(corpus("capture/SOURCES.md")).unwrap() + "\n";
    let sections: Vec<&str> = index.split("\n### ").skip(1).collect();
    assert!(sections.len() >= 23);
    for section in sections {
        for statement in statements(&analysed(section.lines().next().unwrap())) {
            assert!(section.contains(&statement), "`{statement}` is not in\n{section}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_faults_are_found_and_nothing_else() {
    for entry in std::fs::read_dir(corpus("capture"))
        .unwrap()
        .chain(std::fs::read_dir(corpus("capture/public")).unwrap())
    {
        let path = entry.unwrap().path();
        let expected: &[&str] = match path.file_name().unwrap().to_str().unwrap() {
            "write-dscp0.pcap" => &["warning capture-unmarked", "warning capture-not-ect"],
            "write-loss-sender.pcap" | "write-loss-receiver.pcap" => &["error capture-loss"],
            "write-ecn-ce.pcap" => &["warning capture-marks-unanswered"],
            "write-ipv6.pcap" => &["warning capture-loss"],
            "lldp-dcbx-mismatch.pcap" => &["error capture-dcbx-mismatch"],
            "rocev1-write-ack.pcap" => &["warning capture-unmarked"],
            name if name.contains(".pcap") => &[],
            _ => continue,
        };
        let result = analysed(path.to_str().unwrap());
        assert_eq!(found(&result), expected, "{}", path.display());
        assert!(items(&result["flows"]).all(|flow| flow["missing"] == 0), "{}", path.display());
    }
}

#[test]
#[ignore = "needs the corpus"]
fn packets_seen_on_two_interfaces_are_not_retransmissions() {
    for name in ["write-any-sll.pcap", "write-any-sll2.pcap"] {
        let result = analysed(name);
        assert_eq!((result["duplicates"].as_u64(), result["retransmitted"].as_u64()), (Some(100), Some(0)));
    }
}
