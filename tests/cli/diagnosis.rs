//! Diagnosis from two readings of the counters, ten seconds apart.

use serde_json::Value;

use crate::support::{check_text, healthy_host};

const NETDEV_COUNTERS: &[&str] = &[
    "rx_vport_rdma_unicast_bytes",
    "tx_vport_rdma_unicast_bytes",
    "rx_prio0_bytes",
    "tx_prio0_bytes",
    "rx_prio3_bytes",
    "tx_prio3_bytes",
    "rx_prio3_packets",
    "rx_prio3_discards",
    "rx_prio3_pause",
    "tx_prio3_pause",
    "rx_prio3_pause_duration",
    "tx_prio3_pause_duration",
    "rx_crc_errors_phy",
    "rx_corrected_bits_phy",
    "link_down_events_phy",
];
const RDMA_COUNTERS: &[&str] = &[
    "np_ecn_marked_roce_packets",
    "np_cnp_sent",
    "rp_cnp_handled",
    "rp_cnp_ignored",
    "roce_slow_restart_cnps",
    "out_of_sequence",
    "packet_seq_err",
    "local_ack_timeout_err",
    "out_of_buffer",
];
const BUSY: u64 = 400_000_000_000;
const TRAFFIC: &[(&str, u64)] = &[
    ("rx_vport_rdma_unicast_bytes", BUSY),
    ("tx_vport_rdma_unicast_bytes", BUSY),
    ("rx_prio3_bytes", BUSY),
    ("tx_prio3_bytes", BUSY),
    ("rx_prio3_packets", BUSY / 4096),
];
const SIGNALS: &[(&str, u64)] =
    &[("np_ecn_marked_roce_packets", 9000), ("np_cnp_sent", 7000), ("rp_cnp_handled", 7000)];

fn reading(value: impl Fn(&str) -> u64) -> String {
    let netdev: String =
        NETDEV_COUNTERS.iter().map(|name| format!("     {name}: {}\n", value(name))).collect();
    let rdma: String = RDMA_COUNTERS
        .iter()
        .map(|name| format!("mlx5_0/ports/1/hw_counters/{name}:{}\n", value(name)))
        .collect();
    format!("$ ethtool -S ens1np0\n{netdev}$ grep . mlx5_0/ports/1/hw_counters/*\n{rdma}")
}

/// Every counter starts at a large total, which must never be taken for a fault. Later entries win.
fn diagnose(host: &str, rises: &[&[(&str, u64)]]) -> Value {
    let rise = |name: &str| {
        rises.concat().iter().rfind(|(counter, _)| *counter == name).map_or(0, |&(_, rise)| rise)
    };
    check_text(&format!("{host}{}$ sleep 10\n{}", reading(|_| 123_456), reading(|name| 123_456 + rise(name))))
}

fn rules(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| {
            format!("{} {}", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap())
        })
        .collect()
}

#[track_caller]
fn expect(rises: &[&[(&str, u64)]], expected: &str) {
    let report = diagnose(&healthy_host(), rises);
    assert_eq!(rules(&report), [expected], "{report:#}");
}

#[test]
fn healthy_quiet_and_idle() {
    let harmless =
        [("rx_prio3_pause", 6), ("rx_prio3_pause_duration", 31), ("rx_corrected_bits_phy", 50_000)];
    expect(&[TRAFFIC, SIGNALS, &harmless], "info congestion-controlled");
    expect(&[TRAFFIC], "info no-congestion");
    assert!(diagnose(&healthy_host(), &[]).to_string().contains("No RDMA traffic moved"));
}

#[test]
fn pauses_are_judged_by_time_and_direction() {
    let received = |micros| [("rx_prio3_pause", 50_000), ("rx_prio3_pause_duration", micros)];
    expect(&[TRAFFIC, &received(3_000_000)], "error pfc-without-ecn");
    expect(&[TRAFFIC, &received(300_000)], "warning pfc-without-ecn");
    expect(&[TRAFFIC, SIGNALS, &received(3_000_000)], "warning paused-by-fabric");
    expect(
        &[TRAFFIC, &[("tx_prio3_pause", 50_000), ("tx_prio3_pause_duration", 4_000_000)]],
        "error host-pausing",
    );
}

#[test]
fn broken_halves_of_dcqcn() {
    expect(&[TRAFFIC, &[("np_ecn_marked_roce_packets", 9000)]], "error marks-without-cnps");
    expect(&[TRAFFIC, &[("rp_cnp_ignored", 9000)]], "error cnps-ignored");
}

#[test]
fn kinds_of_loss() {
    let loss: &[(&str, u64)] = &[("out_of_sequence", 40_000)];
    expect(
        &[TRAFFIC, loss, &[("np_cnp_sent", 900), ("roce_slow_restart_cnps", 900)]],
        "error loss-without-flow-control",
    );
    expect(&[TRAFFIC, loss, SIGNALS, &[("rx_prio3_pause", 90)]], "error loss-despite-pfc");
    expect(&[TRAFFIC, loss, &[("rx_prio3_discards", 500)]], "error loss-despite-pfc");
    expect(&[TRAFFIC, SIGNALS, &[("packet_seq_err", 2)]], "warning loss-despite-pfc");
    let lossy = healthy_host().replace("enabled     0   0   0   1", "enabled     0   0   0   0");
    assert_eq!(rules(&diagnose(&lossy, &[TRAFFIC, loss, SIGNALS]))[0], "error loss-despite-ecn");
}

#[test]
fn a_bad_link_explains_its_loss() {
    expect(&[TRAFFIC, &[("out_of_sequence", 400), ("rx_crc_errors_phy", 380)]], "error link-errors");
    expect(&[TRAFFIC, &[("local_ack_timeout_err", 400), ("link_down_events_phy", 3)]], "error link-flapping");
}

#[test]
fn one_flap_is_an_error_only_beside_loss() {
    let flap = ("link_down_events_phy", 1);
    expect(&[TRAFFIC, &[flap]], "warning link-flapping");
    expect(&[TRAFFIC, &[flap, ("local_ack_timeout_err", 400)]], "error link-flapping");
}

#[test]
fn an_undated_link_drop_is_a_suspect_until_it_repeats_or_is_dated() {
    let retry = "a1:7:9 [0] transport/net_ib.cc:2 NCCL WARN NET/IB: Got completion from peer 192.0.2.2<4> with error 12, opcode 0, len 0, vendor err 129\n";
    let report = |stamp: &str, kernel: &str, times| {
        let drops = format!("[{kernel}] mlx5_core 0000:18:00.0 eth1: Link down\n").repeat(times);
        check_text(&format!("{stamp}{retry}r@a1:~# dmesg\n{drops}"))
    };
    let once = report("", "9120.1", 1);
    assert_eq!(rules(&once), ["error peer-unreachable"]);
    assert!(once["findings"][0]["message"].as_str().unwrap().contains("link of a1 eth1 went down"));
    assert_eq!(rules(&report("", "9120.1", 3)), ["error link-went-down"]);
    let failed_at = "[2026-03-11 10:00:05] ";
    assert_eq!(rules(&report(failed_at, "Wed Mar 11 09:59:40 2026", 1)), ["error link-went-down"]);
    assert!(!report(failed_at, "Mon Feb  2 09:59:40 2026", 1)["findings"].to_string().contains("Link down"));
}

#[test]
fn traffic_in_the_wrong_priority_is_told_from_tcp() {
    for way in ["rx", "tx"] {
        let (lossless, lossy) = (format!("{way}_prio3_bytes"), format!("{way}_prio0_bytes"));
        expect(&[TRAFFIC, &[(&lossless, 0), (&lossy, BUSY)]], "error unexpected-priority");
        expect(&[TRAFFIC, &[(&lossy, BUSY)]], "info no-congestion");
    }
}

#[test]
fn an_application_without_receives_is_not_the_network() {
    let report = diagnose(&healthy_host(), &[TRAFFIC, &[("out_of_buffer", 5000)]]);
    assert_eq!(rules(&report)[0], "warning receiver-not-ready");
}

#[test]
fn a_wrap_counts_and_a_reset_is_not_loss() {
    let readings = |before, after| {
        let value = |total| move |name: &str| if name == "out_of_sequence" { total } else { 0 };
        check_text(&format!(
            "{}{}$ sleep 10\n{}",
            healthy_host(),
            reading(value(before)),
            reading(value(after))
        ))
    };
    assert!(readings(4_294_967_000, 704).to_string().contains("1000 sequence gaps in 10s"));
    assert_eq!(rules(&readings(88_000, 0)), ["info no-congestion"]);
}
