//! However output was saved, it reads the same; and what cannot be read gets a clear message.

use std::fs;
use std::io::Write;

use serde_json::Value;

use crate::support::{Run, check_text, corpus, healthy_host, repository, rocectl};

fn on_files(command: &str, files: &[(&str, &[u8])]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    rocectl(&[command, "--format", "json", folder.path().to_str().unwrap()])
}

fn ports(files: &[(&str, &[u8])]) -> Value {
    on_files("show", files).json()["ports"].clone()
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|line| change(line) + "\n").collect::<String>().into_bytes()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn messy_forms_read_like_the_clean_one() {
    let text = healthy_host() + "root@gpu-01:~# lldptool -tn -i ens1np0\nSystem Name TLV\n\tleaf-1\n";
    let clean = ports(&[("f", text.as_bytes())]);
    assert_eq!(clean[0]["priorities"][3]["weight_percent"], 80);
    let mut tar = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_ustar();
    header.set_size(text.len() as u64);
    tar.append_data(&mut header, "out/f", text.as_bytes()).unwrap();
    let forms = [
        ("CRLF and a BOM", format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("GBK", [b"\xcd\xf8\xbf\xa8\xc5\xe4\xd6\xc3\n", text.as_bytes()].concat()),
        ("colours", each_line(&text, |line| format!("\u{1b}[0;32m{line}\u{1b}[0m"))),
        ("a pager", text.replace("\tprio:4", "--More--\r        \r\tprio:4").into_bytes()),
        ("fences and prose", format!("Output follows:\n```console\n{text}```\nAny idea?\n").into_bytes()),
        ("spaces for tabs", text.replace('\t', "    ").into_bytes()),
        ("no indentation", each_line(&text, |line| line.trim().to_owned())),
        ("quoted mail, double spaced", each_line(&text, |line| format!("> {line}\n>"))),
        ("a time stamp on each line", each_line(&text, |line| format!("[2026-03-01 10:00:00] {line}"))),
        ("a pdsh prefix on each line", each_line(&text, |line| format!("gpu-01: {line}"))),
        ("a telnet log", text.replace('\n', "\r\0\n").into_bytes()),
        ("colours without their escapes", each_line(&text, |line| format!("[0;32m{line}[0m"))),
        ("fences that share a line", format!("```{}```", text.trim_end()).into_bytes()),
        ("Jira's markup", format!("{{code:bash}}\n{}{{code}}", text.trim_end()).into_bytes()),
        ("a logger's stamp", each_line(&text, |line| format!("2026-03-01 10:00:00,123 {line}"))),
        ("a terminal's stamp", each_line(&text, |line| format!("10:00:00.123 {line}"))),
        ("a container's log", each_line(&text, |line| format!("2026-03-01T10:00:00.1Z stdout F {line}"))),
        ("the journal", each_line(&text, |line| format!("Mar  1 10:00:00 gpu-01 audit.sh[81]: {line}"))),
        ("kubectl's prefix", each_line(&text, |line| format!("[pod/gpu-01/main] {line}"))),
        ("Compose's prefix", each_line(&text, |line| format!("gpu-01  | {line}"))),
        ("MPICH's prefix", each_line(&text, |line| format!("[0] {line}"))),
        ("an archive", gzip(&tar.into_inner().unwrap())),
    ];
    for (name, bytes) in forms {
        assert_eq!(ports(&[("f", &bytes)]), clean, "{name}");
    }
}

#[test]
fn a_snapshot_or_recording_may_be_pasted_among_other_text() {
    let recording = fs::read_to_string(repository().join("tests/frozen/recording-1.txt")).unwrap();
    let snapshot = "rocectl snapshot 1\n@host a1\n@reading 2026-01-02T03:04:05Z\nrdma/mlx5_0/1/netdev = eth0\n\
                    dcb/eth0/pfc/prio-pfc = 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n@end\n";
    let other = healthy_host().replace("gpu-01", "b2");
    for stored in [&recording, snapshot] {
        let apart = ports(&[("a", stored.as_bytes()), ("b", other.as_bytes())]);
        let mail =
            each_line(&format!("Here it is:\n$ cat saved\n{stored}{other}"), |line| format!("> {line}"));
        assert_eq!(ports(&[("f", &mail)]), apart);
    }
}

#[test]
fn a_quoted_command_line_shows_no_variable() {
    let report = check_text(
        &healthy_host()
            .replace("cat /sys/class/infiniband", "export TOKEN='a b0'; cat /sys/class/infiniband")
            .replace("tclass=106", "tclass=26"),
    )
    .to_string();
    assert!(report.contains("… cat /sys/class/infiniband") && !report.contains("b0"), "{report}");
}

#[test]
fn commands_are_optional() {
    let bare =
        each_line(
            &healthy_host(),
            |line| if line.starts_with("root@") { String::new() } else { line.to_owned() },
        );
    let mut clean = ports(&[("f", healthy_host().as_bytes())]);
    clean[0]["device"] = "unknown".into();
    assert_eq!(ports(&[("f", &bare)]), clean);
}

#[test]
fn every_way_to_dump_a_file_reads_the_same() {
    let folder = "/sys/class/net/eth2/ecn/roce_np";
    for dump in [
        format!("$ cat {folder}/cnp_dscp\n46\n"),
        format!("$ cat {folder}/{{cnp_802p_prio,cnp_dscp}}\n6\n46\n"),
        format!("$ cd {folder}\n$ grep . *\ncnp_dscp:46\n"),
        format!(
            "$ find {folder} -type f -print -exec cat {{}} \\;\n{folder}/cnp_802p_prio\n{folder}/cnp_dscp\n46\n"
        ),
        format!("==> {folder}/cnp_dscp <==\n46\n"),
        format!("$ for f in {folder}/*; do echo \"$(basename $f) = $(cat $f)\"; done\ncnp_dscp = 46\n"),
        format!("{folder}/cnp_dscp: 46\n"),
    ] {
        let ports = ports(&[("f", dump.as_bytes())]);
        assert_eq!(
            (&ports[0]["port"], &ports[0]["dcqcn"]["cnp_dscp"]),
            (&"eth2".into(), &46.into()),
            "{dump}"
        );
    }
}

fn pfc_by_port(files: &[(&str, &[u8])]) -> Vec<String> {
    let spell = |port: &Value| {
        format!(
            "{} {} {}",
            port["device"].as_str().unwrap(),
            port["port"].as_str().unwrap_or("-"),
            port["pfc"]
        )
    };
    ports(files).as_array().unwrap().iter().map(spell).collect()
}

#[test]
fn hosts_and_ports_are_kept_apart() {
    let on = "prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n";
    let off = on.replace("3:on", "3:off");
    let one = |text: String| pfc_by_port(&[("f", text.as_bytes())]);
    let two_hosts = ["a1 eth0 [3]", "b2 eth0 []"];
    assert_eq!(one(format!("$ pdsh -w a1,b2 dcb pfc show dev eth0\nb2: {off}a1: {on}")), two_hosts);
    assert_eq!(
        one(format!(
            "$ clush -b -w a1,b2 dcb pfc show dev eth0\n---------\na1\n---------\n{on}---------\nb2\n---------\n{off}"
        )),
        two_hosts
    );
    assert_eq!(
        one(format!("$ ssh a1 dcb pfc show dev eth0\n{on}$ ssh b2.example.org dcb pfc show dev eth0\n{off}")),
        two_hosts
    );
    assert_eq!(
        one(format!(
            "me@login:~$ kubectl exec a1 -- dcb pfc show dev eth0\n{on}me@login:~$ kubectl exec b2 -- dcb pfc show dev eth0\n{off}"
        )),
        two_hosts
    );
    let by_ansible =
        |host, line: &str| format!("ok: [{host}] => {{\n \"msg\": [\n  {:?}\n ]\n}}\n", line.trim());
    assert_eq!(
        pfc_by_port(&[("eth0.txt", (by_ansible("a1", on) + &by_ansible("b2", &off)).as_bytes())]),
        two_hosts
    );
    assert_eq!(
        pfc_by_port(&[("a1/pfc-eth0.txt", on.as_bytes()), ("b2/pfc-eth0.txt", off.as_bytes())]),
        two_hosts
    );
    let two_ports = ["unknown eth0 [3]", "unknown eth1 []"];
    assert_eq!(one(format!("$ for i in eth0 eth1; do dcb pfc show dev $i; done\n{on}{off}")), two_ports);
    assert_eq!(
        one(format!(
            "$ for i in $(ls); do echo == $i; dcb pfc show dev $i; done\n== eth0\n{on}== eth1\n{off}"
        )),
        two_ports
    );
}

#[test]
fn readings_in_no_known_order_are_reported_and_count_as_unknown() {
    let on = "prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n";
    let off = on.replace("3:on", "3:off");
    let files = |first, second| [(first, on.as_bytes()), (second, off.as_bytes())];
    assert_eq!(pfc_by_port(&files("x.txt", "y.txt")), ["x - [3]", "y - []"]);
    assert_eq!(pfc_by_port(&files("qos.txt", "config.txt")), ["unknown - null"]);
    assert_eq!(
        on_files("check", &files("qos.txt", "config.txt")).json()["findings"][0]["rule"],
        "readings-conflict"
    );
    assert_eq!(pfc_by_port(&files("today.txt", "old.txt")), ["unknown - [3]"]);
}

#[test]
fn a_vlan_on_a_bond_leads_to_both_members() {
    let text = "mlx5_bond_0 port 1 ==> bond0 (Up)\n\
        2: eth0: <BROADCAST,SLAVE,UP> mtu 9000 master bond0 state UP\n3: eth1: <BROADCAST,SLAVE,UP> mtu 1500 master bond0 state UP\n\
        4: bond0: <MASTER,UP> mtu 9000 state UP\n5: bond0.7@bond0: <UP> mtu 9000 state UP\n";
    let report = check_text(text);
    assert_eq!(
        report["findings"][0]["subjects"],
        serde_json::json!([{"device": "unknown", "port": "eth1", "rdma_device": "mlx5_bond_0"}])
    );
    assert_eq!(ports(&[("f", text.as_bytes())])[0]["uppers"], serde_json::json!(["bond0", "bond0.7"]));
}

#[test]
fn unusable_input_is_named_with_its_cause() {
    let noise: Vec<u8> = (0..4096u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let cut = gzip(healthy_host().as_bytes())[..200].to_vec();
    let mut workbook = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    workbook.start_file("xl/workbook.xml", zip::write::SimpleFileOptions::default()).unwrap();
    let workbook = workbook.finish().unwrap().into_inner();
    for (content, cause) in [
        (&b""[..], "empty"),
        (&noise, "binary"),
        (b"hello\n", "nothing in it was recognised"),
        (&cut, ""),
        (&workbook, "as CSV"),
    ] {
        let run = on_files("check", &[("input.dat", content)]);
        assert_eq!(run.code, 2);
        assert!(run.stderr.contains("input.dat") && run.stderr.contains(cause), "{}", run.stderr);
    }
    let mixed = on_files("check", &[("a", healthy_host().as_bytes()), ("notes.txt", b"hello\n")]);
    assert!(
        mixed.code == 0
            && mixed.stderr.contains("notes.txt")
            && mixed.json()["skipped"].as_array().unwrap().len() == 1
    );
    let damaged =
        on_files("check", &[("a", healthy_host().as_bytes()), ("ip.json", br#"{"ifname": "eth0", "#)]);
    assert!(damaged.stderr.contains("ip.json: this JSON is cut short"), "{}", damaged.stderr);
    assert_eq!(rocectl(&["check", "no-such-file"]).code, 2);
}

#[test]
fn output_cut_anywhere_raises_no_error() {
    let text = healthy_host();
    // A number cut short is just another number.
    for end in (0..text.len()).step_by(7).filter(|&end| !text.as_bytes()[end].is_ascii_digit()) {
        let mut collector = rocectl_catalog::Collector::default();
        collector.read("f", &text.as_bytes()[..end]).unwrap();
        let report = rocectl_analysis::engine::check(&collector.finish(), &Default::default());
        let errors: Vec<_> = report
            .findings
            .iter()
            .filter(|finding| finding.severity == rocectl_model::Severity::Error)
            .collect();
        assert!(errors.is_empty(), "cut after {:?}: {errors:?}", &text[end.saturating_sub(40)..end]);
    }
}

#[test]
fn exit_status_follows_fail_on_and_ignore() {
    let ticket = repository().join("examples/host/ticket.txt");
    let code = |flags: &[&str]| rocectl(&[&["check", ticket.to_str().unwrap()], flags].concat()).code;
    let no_error = ["--ignore", "tos-dscp-confused,roce-not-lossless"];
    assert_eq!((code(&[]), code(&["--fail-on", "never"]), code(&no_error)), (1, 0, 0));
    assert_eq!(code(&[&no_error[..], &["--fail-on", "warning"]].concat()), 1);
    assert_eq!(code(&["--ignore", "no-such-rule"]), 2);
}

#[test]
#[ignore = "needs the corpus"]
fn mlnx_qos_and_dcb_agree_on_every_device_state() {
    let states: Vec<_> = fs::read_dir(corpus("host/lab/dcb"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(states.len() >= 4);
    for state in states {
        let printed = |command: &str, file: &str| {
            format!("$ {command}\n{}\n$\n", fs::read_to_string(state.join(file)).unwrap())
        };
        let by_dcb = |extension: &str| {
            let objects = ["pfc", "ets", "app", "buffer", "maxrate", "dcbx"];
            let session = objects.map(|object| {
                printed(&format!("dcb {object} show dev dcb0"), &format!("dcb-{object}.{extension}"))
            });
            ports(&[("f", session.concat().as_bytes())])
        };
        let reference = ports(&[("f", printed("mlnx_qos -i dcb0", "mlnx_qos.txt").as_bytes())]);
        assert!(reference[0]["priorities"][0]["rate_cap_bps"].is_u64() && reference[0]["trust"].is_string());
        assert_eq!(by_dcb("txt"), reference, "text, {state:?}");
        assert_eq!(by_dcb("json"), reference, "JSON, {state:?}");
        let together = rocectl(&["check", "--format", "json", state.to_str().unwrap()]).stdout;
        assert!(!together.contains("readings-conflict") && !together.contains("dcb maxrate"), "{together}");
    }
}
