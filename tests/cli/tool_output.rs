//! Each tool's layouts, beyond those in the example host.

use serde_json::{Value, json};

use crate::support::{check_text, command, problems, run};

/// Expects these fields, given as JSON pointers, in what `show` says of the first port.
#[track_caller]
fn expect(text: &str, fields: Value) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("saved"), text).unwrap();
    let shown =
        run(command().current_dir(folder.path()).args(["show", "--qps", "--format", "json", "saved"])).json();
    for (pointer, value) in fields.as_object().unwrap() {
        assert_eq!(shown["ports"][0].pointer(&format!("/{pointer}")), Some(value), "{pointer} in {shown:#}");
    }
}

#[test]
fn older_layouts_of_mlnx_qos() {
    let oldest = "PFC configuration:\n\tpriority    0   1   2   3   4   5   6   7\n\tenabled     0   0   0   0   1   0   0   0\n\
        tc: 1 ratelimit: 2.5 Gbps, tsa: ets, bw: 30%\n\t priority:  4\ntc: 0 ratelimit: unlimited, tsa: strict\n";
    let rest: String = [0, 1, 2, 3, 5, 6, 7].map(|priority| format!("\t priority:  {priority}\n")).concat();
    expect(
        &(oldest.to_owned() + &rest),
        json!({"pfc": [4], "trust": null, "priorities/4/rate_cap_bps": 2_500_000_000u64, "priorities/0/scheduling": "strict"}),
    );
    let of_2021 = "Priority trust state: dscp\ndscp2prio mapping:\n\tprio:3 dscp:26,\n\tprio:3 dscp:02,\ndefault priority:\n\tprio:1\n\
        Receive buffer size (bytes): 1000,2000,0,0,0,0,0,0,total_size=9000\n\tbuffer      0   0   0   1   0   0   0   0\n";
    expect(
        of_2021,
        json!({"priorities/3/dscps": [2, 26], "priorities/1/dscps": [], "priorities/3/buffer_bytes": 2000}),
    );
}

#[test]
fn a_new_dcb_prints_rates_as_they_are() {
    let ets = "prio-tc 0:0 1:0 2:0 3:0 4:0 5:0 6:0 7:0\ntc-maxrate 0:40Gbit 1:0bit 2:0bit 3:0bit 4:0bit 5:0bit 6:0bit 7:0bit\n";
    expect(
        &format!("$ dcb -V\ndcb utility, iproute2-6.18.0\n{ets}"),
        json!({"priorities/0/rate_cap_bps": 40_000_000_000u64}),
    );
    expect(ets, json!({"priorities/0/rate_cap_bps": 5_000_000_000_000u64}));
}

#[test]
fn verbs_tools() {
    let ibstat = "CA 'mlx5_2'\n\tCA type: MT4125\n\tFirmware version: 22.36.1010\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 200\n\t\tLink layer: Ethernet\n";
    let ibstatus = "Infiniband device 'mlx5_2' port 1 status:\n\tstate:\t\t 4: ACTIVE\n\tphys state:\t 5: LinkUp\n\trate:\t\t 200 Gb/sec (4X HDR)\n\tlink_layer:\t Ethernet\n";
    for text in [ibstat, ibstatus] {
        expect(
            text,
            json!({"rdma_device": "mlx5_2", "up": true, "speed_bps": 200_000_000_000u64, "link_layer": "Ethernet"}),
        );
    }
    let verbose = "0000:3b:00.1 mlx5_1 (MT4125 - MCX623106AN) ConnectX-6 Dx EN adapter card, Dual-port fw 22.36.1010 port 1 (ACTIVE) ==> ens2f1 (Up)\n";
    expect(verbose, json!({"port": "ens2f1", "rdma_device": "mlx5_1", "pci_address": "0000:3b:00.1"}));
}

#[test]
fn rdma_in_old_new_and_pretty_forms() {
    expect(
        "1/1: mlx5_0/1: state ACTIVE physical_state LINK_UP netdev eth4\n",
        json!({"port": "eth4", "up": true}),
    );
    expect(
        "link irdma0/1\n    cnpHandled 17\n    RxECNMrkd 5\n",
        json!({"vendor": "Intel", "counters/cnps_handled": 17}),
    );
    let pairs = "link mlx5_0/1 lqpn 1 type GSI state RTS sq-psn 0 comm [ib_core]\nlink mlx5_0/1 lqpn 77 rqpn 91 type RC state RTS pid 4120 comm python3\n";
    expect(
        pairs,
        json!({"queue_pairs/0/pid": null, "queue_pairs/1/owner": "python3", "queue_pairs/1/remote_number": 91}),
    );
    expect(
        "[ {\n  \"ifname\": \"ionic_0\",\n  \"port\": 1,\n  \"tx_rdma_cnp_pkts\": 9\n } ]\n",
        json!({"counters/cnps_sent": 9}),
    );
}

#[test]
fn ip_in_every_form() {
    let rdma = "link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth0\n";
    for ip in [
        "2: eth0: <UP> mtu 9000 state UP\n    inet 10.0.0.1/24 brd 10.0.0.255 scope global eth0\n       valid_lft forever\n",
        "2: eth0    inet 10.0.0.1/24 scope global eth0\\       valid_lft forever preferred_lft forever\n",
        "lo  UNKNOWN  127.0.0.1/8\neth0  UP  10.0.0.1/24\n",
        "$ ip a | grep inet\n    inet 10.0.0.1/24 scope global dynamic eth0\n",
        r#"[{"ifname":"eth0","operstate":"UP","mtu":9000,"addr_info":[{"local":"10.0.0.1","prefixlen":24}]}]"#,
    ] {
        expect(&format!("{rdma}{ip}"), json!({"addresses": ["10.0.0.1/24"]}));
    }
    let bond = "mlx5_bond_0 port 1 ==> bond1 (Up)\n$ cat /proc/net/bonding/bond1\nBonding Mode: IEEE 802.3ad\nSlave Interface: eth6\nSpeed: 100000 Mbps\nSlave Interface: eth7\n";
    expect(bond, json!({"port": "eth6", "uppers": ["bond1"]}));
}

#[test]
fn inbox_debugfs_goes_to_the_port_with_that_address() {
    let text = "$ ethtool -i eth0\ndriver: mlx5_core\nbus-info: 0000:3b:00.0\n$ ethtool -i eth1\ndriver: mlx5_core\nbus-info: 0000:3b:00.1\n\
        /sys/kernel/debug/mlx5/0000:3b:00.1/cc_params/rp_ai_rate:99\n/sys/kernel/debug/mlx5/0000:3b:00.0/cc_params/rp_ai_rate:0xa\n\
        /sys/bus/pci/devices/0000:3b:00.0/current_link_speed:8.0 GT/s PCIe\n/sys/bus/pci/devices/0000:3b:00.0/current_link_width:8\n";
    expect(text, json!({"port": "eth0", "dcqcn/rpg_ai_rate": 10, "pcie_link": "8 GT/s x8"}));
}

#[test]
fn mlxconfig_in_every_form() {
    let heading = "Device #1:\n----------\n\nDevice type:    ConnectX6\nDevice:         /dev/mst/mt4123_pciconf0\n\nConfigurations:   Default   Current   Next Boot\n";
    for text in [
        format!("{heading}*  RO   LINK_TYPE_P1   IB(1)   ETH(2)   ETH(2)\n*   CNP_DSCP_P1   48   48   40\n"),
        format!("{heading}*   QOS_TRUST_STATE_P1   TRUST_PCP(1)TRUST_PCP(1)TRUST_DSCP(2)\n"),
        r#"{"Device #1": {"tlv_configuration": {"CNP_DSCP_P1": {"current_value": "48", "next_value": "40"}}}}"#.to_owned(),
    ] {
        assert_eq!(problems(&check_text(&text)), ["warning firmware-pending"], "{text}");
    }
    assert_eq!(
        problems(&check_text("$ mlxconfig -d mlx5_0 q | grep LINK\n   LINK_TYPE_P1   IB(1)\n")),
        ["error link-type-infiniband"]
    );
}

#[test]
fn evidence_with_no_roce_port_is_not_ok() {
    let report = check_text(
        "$ ip link\n1: lo: <LOOPBACK,UP> mtu 65536 state UNKNOWN\n2: eno1: <UP> mtu 1500 state UP\n",
    );
    assert_eq!((&report["verdict"], problems(&report)), (&json!("incomplete"), vec![]));
}
