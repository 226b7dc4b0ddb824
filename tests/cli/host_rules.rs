//! Each test changes one thing in a healthy host's saved output, and expects one finding.

use serde_json::Value;

use crate::support::{check_text, healthy_host, problems};

const PFC_3: &str = "enabled     0   0   0   1   0   0   0   0";
const PFC_NONE: &str = "enabled     0   0   0   0   0   0   0   0";
const TCLASS: &str = "Global tclass=106\n";

fn changed(edits: &[(&str, &str)], extra: &str) -> Value {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    };
    check_text(&(edits.iter().fold(healthy_host(), edit) + &extra.replace("$ ", "root@gpu-01:~# ")))
}

#[track_caller]
fn expect(edits: &[(&str, &str)], extra: &str, expected: &[&str]) -> Value {
    let report = changed(edits, extra);
    assert_eq!(problems(&report), expected, "{report:#}");
    report
}

#[test]
fn the_healthy_host_is_ok_and_says_why() {
    let report = expect(&[], "", &[]);
    assert_eq!(report["verdict"], "ok");
    assert!(
        report["established"][0]["summary"]
            .as_str()
            .unwrap()
            .contains("priority 3, with PFC and its own buffer")
    );
}

#[test]
fn a_tos_that_misses_the_lossless_class() {
    let report = expect(&[("tclass=106", "tclass=162")], "", &["error roce-not-lossless"]);
    assert!(
        report["findings"][0]["fix"]
            .as_str()
            .unwrap()
            .contains("echo 106 > /sys/class/infiniband/mlx5_0/tc/1/traffic_class")
    );
    assert!(report["findings"][0]["evidence"].to_string().contains("prio:5 dscp:47"));
    expect(&[("tclass=106", "tclass=26")], "", &["error tos-dscp-confused"]);
    expect(&[(TCLASS, "")], "$ cma_roce_tos -d mlx5_0\n0\n", &["error roce-not-lossless"]);
}

#[test]
fn the_default_tos_is_no_fault_where_something_else_sets_one() {
    expect(&[], "$ cma_roce_tos -d mlx5_0\n0\n", &[]);
    let totals = "$ cma_roce_tos -d mlx5_0\n0\n$ ethtool -S ens1np0\n tx_vport_rdma_unicast_bytes: 9000000000\n tx_prio0_bytes: 5000\n tx_prio3_bytes: 9100000000\n";
    expect(&[(TCLASS, "")], totals, &[]);
}

#[test]
fn an_unknown_tos_is_undecided() {
    let report = expect(&[(TCLASS, "")], "", &[]);
    assert_eq!(
        (&report["verdict"], &report["undecided"][0]["rule"]),
        (&"incomplete".into(), &"roce-not-lossless".into())
    );
}

#[test]
fn trust_pcp_needs_a_vlan() {
    let pcp = [("state: dscp", "state: pcp"), ("dscp2prio mapping:\n", "")];
    expect(&pcp, "", &["error trust-pcp-untagged"]);
    let vlan = "$ ip -d link show type vlan\n5: rdma@ens1np0: <UP> mtu 9000 state UP\n    vlan protocol 802.1Q id 100 <REORDER_HDR>\n      egress-qos-map { 2:MAPPED }\n$ cma_roce_tos -d mlx5_0\n106\n";
    let by_connection_manager = [pcp[0], pcp[1], (TCLASS, "")];
    expect(&by_connection_manager, &vlan.replace("MAPPED", "3"), &[]);
    expect(&by_connection_manager, &vlan.replace("MAPPED", "4"), &["error roce-not-lossless"]);
}

#[test]
fn one_dscp_on_two_priorities() {
    expect(&[("prio:4 dscp:39,", "prio:4 dscp:26,39,")], "", &["error dscp-two-priorities"]);
}

#[test]
fn pfc_off_is_judged_by_what_stands_in_for_it() {
    let lossy = expect(&[(PFC_3, PFC_NONE)], "", &[]);
    assert_eq!(lossy["findings"][0]["rule"], "pfc-off");
    expect(&[(PFC_3, PFC_NONE), (TCLASS, "")], "", &["warning pfc-off"]);
    expect(&[(PFC_3, PFC_NONE), ("X:\t\toff", "X:\t\ton")], "", &["warning pfc-off"]);
    expect(
        &[(PFC_3, PFC_NONE), ("rp/enable/3:1", "rp/enable/3:0")],
        "",
        &["error pfc-off", "warning dcqcn-off"],
    );
}

#[test]
fn flow_control_that_is_too_wide_or_lopsided() {
    expect(
        &[(PFC_3, "enabled     1   1   1   1   1   1   1   1"), ("19872,", "523296,")],
        "",
        &["warning pfc-all-priorities"],
    );
    expect(&[("X:\t\toff", "X:\t\ton")], "", &["warning pfc-with-global-pause"]);
    let negotiated = "Autonegotiate:\ton\nRX:\t\ton\nTX:\t\ton\nRX negotiated: on\nTX negotiated: off\n";
    expect(
        &[(PFC_3, PFC_NONE), ("Autonegotiate:\toff\nRX:\t\toff\nTX:\t\toff\n", negotiated)],
        "",
        &["warning pause-one-way"],
    );
    expect(&[("tout: 8000", "tout: 0")], "", &["warning stall-prevention-off"]);
}

#[test]
fn buffers() {
    expect(&[("buffer      0   0   0   1", "buffer      1   0   0   1")], "", &["warning buffer-shared"]);
    expect(&[("523296", "65536")], "", &["error buffer-too-small"]);
    expect(&[("523296", "262144")], "", &[]);
    expect(&[("523296", "262144"), ("Cable len: 7", "Cable len: 300")], "", &["error buffer-too-small"]);
}

#[test]
fn scheduling() {
    expect(
        &[("tsa: ets, bw: 80%", "tsa: strict"), ("bw: 20%", "bw: 100%")],
        "",
        &["warning ets-strict-starvation"],
    );
    expect(&[("bw: 80%", "bw: 0%"), ("bw: 20%", "bw: 100%")], "", &["warning ets-no-share"]);
    let capped = expect(
        &[("tc: 1 ratelimit: unlimited", "tc: 1 ratelimit: 40.0 Gbps")],
        "",
        &["warning ets-rate-cap"],
    );
    assert!(!capped.to_string().contains("dcb maxrate"));
    expect(&[("tc: 0 ratelimit: unlimited", "tc: 0 ratelimit: 40.0 Gbps")], "", &[]);
}

#[test]
fn congestion_control() {
    expect(&[("np/enable/3:1", "np/enable/3:0")], "", &["warning dcqcn-off"]);
    expect(&[("rp/enable/3:1", "rp/enable/3:1\nroce_rp/enable/4:0")], "", &["warning dcqcn-uneven"]);
    expect(&[("cnp_dscp:48", "cnp_dscp:26")], "", &["warning cnp-shares-queue"]);
    expect(&[("tc: 2 ratelimit: unlimited, tsa: strict\n", "")], "", &["warning cnp-shares-queue"]);
}

#[test]
fn dcbx() {
    let firmware = [("OS controlled", "Firmware controlled")];
    expect(&firmware, "", &["warning dcbx-willing"]);
    expect(&firmware, "$ systemctl is-active lldpad\nactive\n", &["warning dcbx-two-owners"]);
    expect(&[], "$ mlxconfig -d mlx5_0 q\n  LLDP_NB_DCBX_P1  False(0)\n  DCBX_WILLING_P1  True(1)\n", &[]);
    let peer = "$ lldptool -t -n -i ens1np0\nIEEE 8021QAZ PFC TLV\n\t Willing: no\n\t PFC enabled: 4 \nEnd of LLDPDU TLV\n";
    expect(&[], peer, &["error dcbx-peer-mismatch"]);
    expect(&[], &peer.replace("enabled: 4", "enabled: 3"), &[]);
    let cee = "$ dcb dcbx show dev ens1np0\nhost ieee\n$ dcb ets show dev ens1np0 willing\nwilling on\n$ lldptool -tni ens1np0\nCEE DCBX TLV\n\tControl TLV:\nEnd of LLDPDU TLV\n";
    expect(&[], cee, &["warning dcbx-willing", "warning dcbx-dialect-mismatch"]);
}

#[test]
fn link_type_firmware_and_mtu() {
    expect(
        &[("Ethernet", "InfiniBand"), ("PORT_ACTIVE (4)", "PORT_DOWN (1)")],
        "",
        &["error link-type-infiniband"],
    );
    let query = "$ mlxconfig -d mlx5_0 -e q\nConfigurations:  Default  Current  Next Boot\n*  CNP_DSCP_P1  48  48  NEXT\n";
    expect(&[], &query.replace("NEXT", "46"), &["warning firmware-pending"]);
    expect(&[], &query.replace("NEXT", "48"), &[]);
    expect(
        &[("mtu 9000", "mtu 4000"), ("active_mtu:\t\t4096 (5)", "active_mtu:\t\t2048 (4)")],
        "",
        &["warning roce-mtu-low"],
    );
    expect(
        &[("(Up)", "(Down)"), ("state UP", "state DOWN"), ("PORT_ACTIVE (4)", "PORT_DOWN (1)")],
        "",
        &["warning link-down"],
    );
}

#[test]
fn a_damaged_line_is_unknown_and_never_off() {
    let report = expect(&[(PFC_3, "enabled     0   0   0")], "", &["warning line-not-understood"]);
    assert_eq!(report["verdict"], "incomplete");
}

#[test]
fn a_change_between_readings_is_reported_and_the_later_one_judged() {
    let report = expect(
        &[],
        "$ cat /sys/class/infiniband/mlx5_0/tc/1/traffic_class\nGlobal tclass=0\n",
        &["error roce-not-lossless"],
    );
    assert_eq!(report["findings"][1]["rule"], "readings-conflict");
}
