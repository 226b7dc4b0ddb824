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

fn fix(report: &Value) -> &str {
    report["findings"][0]["fix"].as_str().unwrap()
}

fn vlan(name: &str, mtu: u32) -> String {
    format!(
        "$ ip -d link show {name}\n5: {name}@ens1np0: <UP> mtu {mtu} state UP\n    vlan protocol 802.1Q id 100 <REORDER_HDR>\n"
    )
}

#[test]
fn a_warning_hides_no_error() {
    expect(
        &[("prio:4 dscp:39,", "prio:4 dscp:8,39,"), ("tclass=106", "tclass=162")],
        "",
        &["error roce-not-lossless", "warning dscp-two-priorities"],
    );
}

#[test]
fn a_right_tos_in_a_wrong_map_is_fixed_in_the_map() {
    let remapped = expect(&[("prio:3 dscp:31", "prio:2 dscp:31")], "", &["error roce-not-lossless"]);
    assert!(
        fix(&remapped).contains("--dscp2prio set,26,3") && !fix(&remapped).contains("echo"),
        "{remapped:#}"
    );
    let pcp = [("state: dscp", "state: pcp"), ("dscp2prio mapping:\n", ""), (TCLASS, "")];
    let tagged = vlan("rdma", 9000) + "      egress-qos-map { 2:4 }\n$ cma_roce_tos -d mlx5_0\n106\n";
    let report = expect(&pcp, &tagged, &["error roce-not-lossless"]);
    assert!(fix(&report).contains("ip link set dev rdma type vlan egress-qos-map 2:3"), "{report:#}");
}

#[test]
fn only_the_vlan_that_roce_may_use_limits_its_mtu() {
    let unread = ("active_mtu:\t\t4096 (5)", "");
    expect(&[unread], &vlan("mgmt", 1500), &[]);
    let tagged_only = [unread, ("    inet 198.18.1.1/24 scope global ens1np0\n", "")];
    expect(&tagged_only, &(vlan("mgmt", 1500) + &vlan("rdma", 9000)), &[]);
    let report = expect(&tagged_only, &vlan("rdma", 1500), &["warning roce-mtu-low"]);
    assert!(fix(&report).ends_with(":\n  ip link set dev rdma mtu 4200"), "{report:#}");
}

const PFC_3_AND_4: [(&str, &str); 2] = [
    (PFC_3, "enabled     0   0   0   1   1   0   0   0"),
    ("buffer      0   0   0   1   0", "buffer      0   0   0   1   1"),
];

#[test]
fn fixes_keep_the_other_lossless_class_and_the_cnps_queue() {
    let no_share = [("bw: 80%", "bw: 0%"), ("bw: 20%", "bw: 100%"), ("roce_np/cnp_dscp:48", "")];
    let report = expect(&[&no_share[..], &PFC_3_AND_4].concat(), "", &["warning ets-no-share"]);
    let expected = "--prio_tc 0,0,0,1,2,0,3,0 --tsa ets,ets,ets,strict,strict,strict,strict,strict --tcbw 20,40,40,0,0,0,0,0";
    assert!(fix(&report).ends_with(expected), "{report:#}");
    let firmware = [PFC_3_AND_4[0], PFC_3_AND_4[1], ("OS controlled", "Firmware controlled")];
    let report = expect(&firmware, "$ systemctl is-active lldpad\nactive\n", &["warning dcbx-two-owners"]);
    assert!(fix(&report).ends_with("--pfc 0,0,0,1,1,0,0,0"), "{report:#}");
}

#[test]
fn pfc_on_the_cnps_priority_does_not_put_roce_there() {
    let edits = [
        (PFC_3, "enabled     0   0   0   1   0   0   1   0"),
        ("buffer      0   0   0   1   0   0   0", "buffer      0   0   0   1   0   0   1"),
        (TCLASS, ""),
    ];
    expect(&edits, "", &[]);
}

#[test]
fn cnps_with_the_usual_dscp_are_moved_by_the_map() {
    let report = expect(&[("prio:6 dscp:55", "prio:3 dscp:55")], "", &["warning cnp-shares-queue"]);
    assert!(fix(&report).ends_with(":\n  mlnx_qos -i ens1np0 --dscp2prio set,48,6"), "{report:#}");
}

#[test]
fn a_spare_port_of_an_infiniband_host_is_no_error() {
    let port = |name, state| {
        format!("hca_id:\t{name}\n\t\t\tstate:\t\t\t{state}\n\t\t\tlink_layer:\t\tInfiniBand\n")
    };
    let report = check_text(&(port("mlx5_0", "PORT_ACTIVE (4)") + &port("mlx5_1", "PORT_DOWN (1)")));
    assert_eq!(problems(&report), ["warning link-type-infiniband"], "{report:#}");
}

#[test]
fn pfc_is_narrowed_only_to_a_priority_that_roce_is_known_to_use() {
    let all = [(PFC_3, "enabled     1   1   1   1   1   1   1   1"), ("19872,", "523296,")];
    assert!(fix(&changed(&all, "")).ends_with("--pfc 0,0,0,1,0,0,0,0"));
    for tos in ["", "Global tclass=0\n"] {
        let report = changed(&[all[0], all[1], (TCLASS, tos)], "");
        assert!(
            report["findings"][0]["rule"] == "pfc-all-priorities" && !fix(&report).contains("--pfc"),
            "{report:#}"
        );
    }
}

#[test]
fn separating_buffers_keeps_two_lossless_ones_apart() {
    let mixed = ("buffer      0   0   0   1   0", "buffer      1   0   0   1   2");
    let report =
        expect(&[PFC_3_AND_4[0], mixed, ("523296,0", "523296,523296")], "", &["warning buffer-shared"]);
    assert!(fix(&report).ends_with("--prio2buffer 0,0,0,1,2,0,0,0"), "{report:#}");
}
