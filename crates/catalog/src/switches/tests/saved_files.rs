//! Finding switches in files as people save them.

use super::dialects::{EOS, NXOS};
use super::*;

fn summary(fabric: &Fabric) -> Vec<(&str, usize)> {
    fabric.switches.iter().map(|switch| (switch.name.as_str(), names(switch, has_pfc).len())).collect()
}

const QOS: &str = r#"{"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3"}}}"#;
const LLDP: &str = "Port   Neighbor Device ID   Neighbor Port ID   TTL\nEt1/1  leaf-1               Ethernet0          120\n";

#[test]
fn a_ticket_with_switches_and_a_host() {
    let ticket = format!(
        "# Slow job\nWe see drops.\n\n```\nspine-1#sh run\n{EOS}end\nspine-1#show lldp neighbors\n{LLDP}```\n\
         And the host:\n```\nroot@gpu-1:~# ethtool -a eth0\nPause parameters for eth0:\nRX: off\nTX: off\n```\n\
         ## leaf-1\n```json\n{QOS}\n```\n\
         cumulus@leaf-2:mgmt:~$ nv set qos roce\ncumulus@leaf-2:mgmt:~$ nv set interface swp1-2 link mtu 9000\n"
    );
    let read = fabric(&[("ticket.md", &ticket)]);
    assert_eq!(summary(&read), [("leaf-1", 1), ("leaf-2", 2), ("spine-1", 3)]);
    assert_eq!(read.hosts.iter().map(|host| host.name.as_str()).collect::<Vec<_>>(), ["gpu-1"]);
    let first = &read.switches[2].ports[0];
    assert_eq!(
        (shown(&first.seen_neighbour).as_str(), first.pfc.mode.origin().unwrap().line()),
        ("leaf-1 Ethernet0", Some(10))
    );
}

#[test]
fn configurations_run_together() {
    assert_eq!(summary(&fabric(&[("all.txt", &format!("{EOS}{NXOS}"))])), [("spine-1", 3), ("spine-2", 2)]);
    let nvue = |name, ports| {
        format!("nv set interface {ports} type swp\nnv set qos roce\nnv set system hostname {name}\n")
    };
    assert_eq!(
        summary(&fabric(&[("all.txt", &(nvue("a", "swp1") + &nvue("b", "swp1-3")))])),
        [("a", 1), ("b", 3)]
    );
    let gathered = format!("leaf-1: {QOS}\nleaf-2: {QOS}\n");
    assert_eq!(summary(&fabric(&[("all.txt", &gathered)])), [("leaf-1", 1), ("leaf-2", 1)]);
}

#[test]
fn automation_says_which_switch_answered() {
    let listed = serde_json::to_string_pretty(&[Vec::from_iter(LLDP.lines())]).unwrap();
    for text in [
        format!("spine-7 | CHANGED | rc=0 >>\n{LLDP}"),
        format!("ok: [spine-7] => {{\n    \"out.stdout_lines\": {listed}\n}}\n"),
        format!("[1] 10:00:00 [SUCCESS] admin@spine-7\n{LLDP}"),
        format!("---------------\nspine-7\n---------------\n{LLDP}"),
        LLDP.lines().map(|line| format!("spine-7 | {line}\n")).collect(),
    ] {
        let read = switch(&text);
        assert_eq!(
            (read.name.as_str(), shown(&read.ports[0].seen_neighbour).as_str()),
            ("spine-7", "leaf-1 Ethernet0")
        );
    }
}

#[test]
fn a_cabling_table_hides_no_other_evidence() {
    let host = "root@gpu-1:~# ethtool -a eth0\nRX: off\nTX: off\n";
    let drawn = "| From | To |\n|---|---|\n| spine-1:Et1/1 | gpu-1:eth0 |\n";
    for ticket in [
        format!("{drawn}\n{EOS}{host}"),
        format!("{EOS}{host}\nThe cables:\n\n{drawn}"),
        format!(
            "device,port,peer,peer port\nspine-1,Et1/1,gpu-1,eth0\nspine-1#show running-config\n{EOS}end\n{host}"
        ),
    ] {
        let read = fabric(&[("ticket.md", &ticket)]);
        assert_eq!((read.cables.len(), read.hosts.len(), read.unread.len()), (1, 1, 0), "{ticket}");
        assert_eq!(summary(&read), [("spine-1", 3)]);
    }
}

#[test]
fn changes_typed_after_the_configuration_amend_it() {
    let typed = "spine-1#conf t\nspine-1(config)#interface Ethernet1/1\nspine-1(config-if-Et1/1)#no priority-flow-control\n";
    for typed in [typed, &typed.replace("interface Ethernet", "int et")] {
        assert_eq!(summary(&fabric(&[("f", &format!("{EOS}{typed}"))])), [("spine-1", 2)]);
    }
}

#[test]
fn junos_statements_lie_under_the_edit_banner() {
    let lines = [
        "classifiers dscp c forwarding-class no-loss loss-priority low code-points 011010",
        "interfaces et-0/0/0 unit 0 classifiers dscp c",
    ];
    let each = |start: &str| lines.map(|line| format!("{start}{line}\n")).concat();
    let banner = "{master:0}[edit class-of-service]\nops@q1# ";
    for text in [
        each(&format!("{banner}set ")),
        format!("{banner}show | display set relative\n{}", each("set ")),
        format!("{banner}show | display set\n{}", each("set class-of-service ")),
        format!(
            "{banner}show\nclassifiers {{ {}; }}\ninterfaces {{ {}; }}\n",
            &lines[0][12..],
            &lines[1][11..]
        )
        .replace(" { ", " {\n"),
    ] {
        assert_eq!(class(&switch(&text).ports[0], 26), Some(4), "{text}");
    }
}

#[test]
fn names_come_from_files_and_folders() {
    let ports = r#"{"DEVICE_METADATA": {"localhost": {"hostname": "sonic"}}, "PORT": {"Ethernet0": {}}}"#;
    let read = fabric(&[
        ("dc/leaf-1/config_db.json", ports),
        ("dc/leaf-1/qos.json", QOS),
        ("dc/leaf-2.config_db.json", ports),
        ("dc/leaf-10-qos.json", QOS),
        ("dc/spine.cfg", EOS),
        ("dc/lldp_SPINE-1.txt", LLDP),
    ]);
    assert_eq!(summary(&read), [("leaf-1", 1), ("leaf-2", 0), ("leaf-10", 1), ("spine-1", 3)]);
    assert!(read.switches[3].ports[0].seen_neighbour.known().is_some());
}

#[test]
fn two_configurations_of_one_switch_are_never_mixed() {
    let changed = EOS.replace("   priority-flow-control on\n", "");
    assert_eq!(summary(&fabric(&[("after.cfg", &changed), ("before.cfg", EOS)])), [("spine-1", 0)]);
    assert_eq!(
        summary(&fabric(&[("x.cfg", &changed), ("y.cfg", EOS)])),
        [("spine-1", 0), ("spine-1@y.cfg", 3)]
    );
}

#[test]
fn a_truncated_file_is_reported_and_not_judged() {
    for text in [
        "{\n\"PORT\": {\n\"Ethernet0\": {",
        "class-of-service {\n classifiers {\n",
        "- set:\n    qos: {roce\n",
    ] {
        let read = fabric(&[("leaf-1.txt", text)]);
        assert!(
            read.unread[0].reason.contains("could not be parsed") && !read.switches[0].configured,
            "{text}"
        );
    }
}

#[test]
fn huge_ranges_are_refused() {
    let read = fabric(&[("f", "hostname a\nfeature lldp\ninterface Ethernet1/1-999999999\n  mtu 9216\n")]);
    assert!(read.unread[0].reason.contains("4096 ports") && read.switches[0].ports.is_empty());
}

#[test]
fn other_text_is_not_a_switch() {
    for text in [
        "hostname gpu-1\n",
        "{\"name\": \"x\"}",
        "interface eth0 is down\n",
        "server {\n listen 80;\n}\n",
        "system:\n  a: 1\n",
    ] {
        assert!(fabric(&[("f", text)]).switches.is_empty(), "{text}");
    }
}

#[test]
fn a_running_configuration_without_its_last_line_is_cut_off() {
    let read =
        fabric(&[("f", &format!("spine-1#show running-config\n{EOS}interface Ethernet4/1\n   mtu 9214\n"))]);
    assert!(read.unread[0].reason.contains("cut off") && read.switches[0].port("Ethernet4/1").is_none());
}

#[test]
fn one_configuration_in_two_forms_is_one_switch() {
    let yaml = "- set:\n    interface:\n      swp1: {type: swp}\n    qos: {roce: {mode: lossless}}\n    system: {hostname: a}\n";
    let commands = "nv set system hostname a\nnv set interface swp1 type swp\nnv set qos roce\n";
    let read = fabric(&[("a.yaml", yaml), ("a.sh", commands)]);
    assert_eq!((summary(&read), read.unread.len()), (vec![("a", 1)], 0));
}

#[test]
fn an_indented_interface_is_a_stanza_unless_a_routing_stanza_holds_it() {
    let nested = switch(&format!("{EOS}router ospf 1\n   interface Ethernet9/1\n      mtu 9000\n"));
    let stray = switch(&format!("{EOS}interface Vlan2\n   mtu 1500\n interface Ethernet9/1\n mtu 9000\n"));
    assert!(nested.port("Ethernet9/1").is_none());
    assert_eq!(shown(&port(&stray, "Ethernet9/1").mtu), "9000");
}

#[test]
fn a_login_banner_does_not_end_a_configuration() {
    let banner = "      message:\n        pre-login: |\n          ###############\n          #  for Cumulus' tests  #\n          ###############\n";
    let leaf = switch(&format!(
        "- set:\n    system:\n      hostname: a\n{banner}    qos:\n      roce:\n        mode: lossless\n"
    ));
    assert!(has_pfc(&leaf.ports[0]));
}

#[test]
fn a_statement_that_ends_early_changes_nothing() {
    let whole = include_str!("../junos/samples/lossless.cfg");
    let cut = format!("{whole}set class-of-service interfaces\n");
    assert_eq!(summary(&fabric(&[("leaf.cfg", &cut)])), summary(&fabric(&[("leaf.cfg", whole)])));
}
