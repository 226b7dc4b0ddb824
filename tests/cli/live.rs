//! Reads made-up sysfs trees through `--sysroot`. The system tests read a real kernel.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Run, rocectl, run, unpacked};

const BRIDGE: &str = "sys/devices/pci0000:4a/0000:4a:02.0";
const PORT: &str = "sys/class/infiniband/mlx5_2/ports/1";

struct Tree(Folder);

impl Tree {
    /// RDMA on a virtual function of a ConnectX under MLNX_OFED, with a narrow PCIe link and DCQCN half off.
    fn new() -> Self {
        let tree = Self(Folder::with(&[]));
        let (physical, virtual_function) =
            (format!("{BRIDGE}/0000:4b:00.0"), format!("{BRIDGE}/0000:4b:00.2"));
        tree.write("proc/sys/kernel", &[("hostname", "acme-gpu-7.example.org")]);
        tree.write(&physical, &[("current_link_speed", "8.0 GT/s PCIe"), ("current_link_width", "4")]);
        tree.write(&physical, &[("max_link_speed", "16.0 GT/s PCIe"), ("max_link_width", "16")]);
        for (function, netdev) in [(&physical, "ens1np0"), (&virtual_function, "ens1v0")] {
            let folder = format!("sys/class/net/{netdev}");
            tree.write(&folder, &[("mtu", "1500"), ("speed", "100000"), ("operstate", "up")]);
            tree.write(&format!("{function}/net/{netdev}"), &[]);
            tree.link(&format!("{folder}/device"), function);
            tree.link(&format!("{function}/driver"), "sys/bus/pci/drivers/mlx5_core");
            tree.link(&format!("sys/bus/pci/devices/{}", function.rsplit('/').next().unwrap()), function);
        }
        tree.link(&format!("{virtual_function}/physfn"), &physical);
        tree.write("sys/class/net/ens1v0", &[("address", "b8:ce:f6:01:02:03")]);
        for priority in ["0", "1", "2", "3", "4", "5", "6", "7"] {
            tree.write("sys/class/net/ens1np0/ecn/roce_rp/enable", &[(priority, "0")]);
            tree.write("sys/class/net/ens1np0/ecn/roce_np/enable", &[(priority, "1")]);
        }
        tree.write(
            PORT,
            &[("link_layer", "Ethernet"), ("state", "4: ACTIVE"), ("rate", "100 Gb/sec (4X EDR)")],
        );
        // Slot 0 is a hole, as after an address was removed.
        tree.write(&format!("{PORT}/gids"), &[("0", "0000:0000:0000:0000:0000:0000:0000:0000")]);
        tree.write(&format!("{PORT}/gids"), &[("3", "0000:0000:0000:0000:0000:ffff:0a14:1e28")]);
        tree.write(&format!("{PORT}/gid_attrs/types"), &[("3", "RoCE v2")]);
        tree.write(&format!("{PORT}/gid_attrs/ndevs"), &[("3", "ens1v0")]);
        tree.write(&format!("{PORT}/hw_counters"), &[("out_of_sequence", "0"), ("lifespan", "10")]);
        tree.write("sys/class/infiniband/mlx5_2/tc/1", &[("traffic_class", "Global tclass=106")]);
        tree.link("sys/class/infiniband/mlx5_2/device", &virtual_function);
        tree
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path(path)
    }

    fn write(&self, folder: &str, files: &[(&str, &str)]) {
        fs::create_dir_all(self.path(folder)).unwrap();
        for (name, content) in files {
            fs::write(self.path(folder).join(name), format!("{content}\n")).unwrap();
        }
    }

    fn link(&self, link: &str, target: &str) {
        fs::create_dir_all(self.path(link).parent().unwrap()).unwrap();
        symlink(self.path(target), self.path(link)).unwrap();
    }

    fn command(&self, subcommand: &str, arguments: &[&str]) -> Command {
        let mut command = self.0.command("");
        command.args([subcommand, "--sysroot", "."]).args(arguments);
        command
    }

    fn run(&self, subcommand: &str, arguments: &[&str]) -> Run {
        run(&mut self.command(subcommand, arguments))
    }

    /// The text of a new snapshot, as tar unpacks it.
    fn snapshot(&self, name: &str, arguments: &[&str]) -> String {
        let saved = self.run("snapshot", &[&["-o", name], arguments].concat());
        assert_eq!(saved.code, 0, "{}", saved.stderr);
        unpacked(&self.path(name))
    }
}

fn check(path: &Path) -> Run {
    rocectl(&["check", "--format", "json", path.to_str().unwrap()])
}

/// The named fields of each finding.
fn findings(run: &Run, fields: &[&str]) -> Vec<Vec<Value>> {
    let pick = |finding: &Value| fields.iter().map(|&field| finding[field].clone()).collect();
    run.json()["findings"].as_array().unwrap().iter().map(pick).collect()
}

fn quotes(run: &Run, text: &str) -> bool {
    findings(run, &["evidence"]).iter().any(|evidence| evidence[0].to_string().contains(text))
}

#[test]
fn a_host_without_rdma_is_told_so() {
    let empty = Tree(Folder::with(&[]));
    for run in [empty.run("check", &[]), empty.run("show", &[]), empty.run("snapshot", &["-o", "out"])] {
        assert_eq!((run.code, run.stdout.as_str()), (2, ""));
        assert!(run.stderr.contains("no RDMA device"), "{}", run.stderr);
    }
    assert!(!empty.path("out").exists());
}

#[test]
fn a_virtual_function_is_judged_by_its_physical_port() {
    let run = Tree::new().run("check", &["--format", "json"]);
    assert!(quotes(&run, "/sys/class/net/ens1np0/ecn/roce_rp/enable/"), "{}", run.stdout);
    for subjects in findings(&run, &["subjects"]) {
        assert_eq!(
            (&subjects[0][0]["port"], &subjects[0][0]["rdma_device"]),
            (&"ens1np0".into(), &"mlx5_2".into())
        );
    }
    assert!(run.stderr.contains("files only"));
}

#[test]
fn a_snapshot_gives_the_same_findings_however_it_is_packed() {
    const FIELDS: &[&str] = &["rule", "severity", "subjects", "message", "fix"];
    let tree = Tree::new();
    let live = tree.run("check", &["--format", "json"]);
    tree.write("folder", &[("unpacked", &tree.snapshot("one", &[]))]);
    let mut outer = tar::Builder::new(fs::File::create(tree.path("outer")).unwrap());
    outer.append_path_with_name(tree.path("one"), "inner").unwrap();
    outer.finish().unwrap();
    assert!(!findings(&live, FIELDS).is_empty());
    for name in ["one", "folder", "outer"] {
        let saved = check(&tree.path(name));
        assert_eq!(findings(&saved, FIELDS), findings(&live, FIELDS), "{name}");
        assert_eq!((saved.code, &saved.json()["undecided"]), (live.code, &live.json()["undecided"]));
    }
}

#[test]
fn redaction_hides_names_and_addresses_and_keeps_findings() {
    let tree = Tree::new();
    let (plain, redacted) = (tree.snapshot("plain", &[]), tree.snapshot("redacted", &["--redact"]));
    for secret in ["acme", "example.org", "0a14:1e28", "b8:ce:f6"] {
        assert!(plain.contains(secret) && !redacted.contains(secret), "{secret}");
    }
    let judged = |name| findings(&check(&tree.path(name)), &["rule", "severity", "message"]);
    assert_eq!(judged("redacted"), judged("plain"));
}

#[test]
fn only_a_shared_key_makes_redactions_match() {
    let tree = Tree::new();
    tree.write(".", &[("key", "0123456789abcdef"), ("short", "abc")]);
    let host = |arguments: &[&str]| tree.snapshot("out", arguments).lines().nth(1).unwrap().to_owned();
    assert_ne!(host(&["--redact"]), host(&["--redact"]));
    assert_eq!(host(&["--redact", "--redact-key", "key"]), host(&["--redact", "--redact-key", "key"]));
    assert_eq!(tree.run("snapshot", &["-o", "out", "--redact", "--redact-key", "short"]).code, 2);
}

#[test]
fn a_cut_snapshot_is_refused() {
    let tree = Tree::new();
    let text = tree.snapshot("whole", &[]);
    tree.write(".", &[("cut", &text[..text.len() / 2])]);
    let run = check(&tree.path("cut"));
    assert!(run.code == 2 && run.stderr.contains("cut short"), "{}", run.stderr);
}

#[test]
fn counters_are_read_around_a_command_whose_failure_is_a_finding() {
    let script = format!("echo chatter; echo 5000 > {PORT}/hw_counters/out_of_sequence; exit 3");
    let run = Tree::new().run("check", &["--format", "json", "--", "sh", "-c", &script]);
    assert_eq!(run.code, 1);
    assert!(quotes(&run, "out_of_sequence = 5000") && quotes(&run, "exit status 3"), "{}", run.stdout);
    assert!(run.stderr.contains("chatter"));
}

#[test]
fn what_a_command_prints_is_evidence_and_what_it_leaves_running_is_not_waited_for() {
    let tree = Tree::new();
    let warning = "libibverbs: Warning: RLIMIT_MEMLOCK is 65536 bytes.";
    // The process left behind ends when the test closes its input.
    let script = format!("exec 3<&0; cat <&3 & echo '{warning}' >&2");
    let (input, _open) = std::io::pipe().unwrap();
    let run = run(tree.command("check", &["--format", "json", "--", "sh", "-c", &script]).stdin(input));
    assert!(findings(&run, &["rule"]).contains(&vec!["memlock-low".into()]), "{}", run.stdout);
    assert!(run.stderr.contains(warning));
}

#[test]
fn firmware_is_queried_on_request_and_stored() {
    let tree = Tree::new();
    let answer = "Device #1:\nDevice: $2\nConfigurations: Default Current Next Boot\n* LINK_TYPE_P1 ETH(2) ETH(2) IB(1)";
    tree.0.add_program("mstconfig", &format!("echo \"{answer}\""));
    let with_path =
        |folder| run(tree.command("snapshot", &["--firmware", "-o", "out"]).env("PATH", tree.path(folder)));
    assert!(with_path("none").stderr.contains("neither mlxconfig nor mstconfig"));
    assert!(!quotes(&check(&tree.path("out")), "LINK_TYPE_P1"));
    assert_eq!(with_path("bin").code, 0);
    assert!(quotes(&check(&tree.path("out")), "LINK_TYPE_P1"));
}

#[test]
fn live_flags_are_refused_with_files() {
    for flags in [&["--probe"][..], &["--interval", "1s"], &["--", "true"]] {
        let run = rocectl(&[&["check", "tests/frozen/snapshot-1.tar.gz"], flags].concat());
        assert!(run.code == 2 && run.stderr.contains("cannot be used with"), "{}", run.stderr);
    }
}

#[test]
fn ports_are_found_by_device_links_and_never_by_a_name_in_a_gid_table() {
    let tree = Tree::new();
    let physical = format!("{BRIDGE}/0000:4b:00.0");
    let add_netdev = |name: &str, function: &str| {
        tree.write(&format!("sys/class/net/{name}"), &[("mtu", "1500")]);
        tree.write(&format!("{function}/net/{name}"), &[]);
        tree.link(&format!("sys/class/net/{name}/device"), function);
    };
    let add_rdma = |name: &str, function: &str, named: &str| {
        let port = format!("sys/class/infiniband/{name}/ports/1");
        tree.write(&port, &[("link_layer", "Ethernet"), ("state", "4: ACTIVE")]);
        tree.write(&format!("{port}/gids"), &[("0", "0000:0000:0000:0000:0000:ffff:0a14:1e29")]);
        tree.write(&format!("{port}/gid_attrs/ndevs"), &[("0", named)]);
        tree.link(&format!("sys/class/infiniband/{name}/device"), function);
    };
    // The host's management NIC, whose name a macvlan and a pod's virtual function also have.
    add_netdev("eth0", "sys/devices/pci0000:00/0000:01:00.0");
    tree.write(&format!("{PORT}/gids"), &[("5", "0000:0000:0000:0000:0000:ffff:0a14:1e30")]);
    tree.write(&format!("{PORT}/gid_attrs/ndevs"), &[("5", "eth0")]);
    let in_pod = format!("{BRIDGE}/0000:4b:00.3");
    tree.link(&format!("{in_pod}/physfn"), &physical);
    tree.link("sys/bus/pci/devices/0000:4b:00.3", &in_pod);
    add_rdma("mlx5_3", &in_pod, "eth0");

    let scalable = format!("{physical}/mlx5_core.sf.2");
    add_netdev("enp75s0f0s0", &scalable);
    add_rdma("mlx5_4", &scalable, "enp75s0f0s0");

    let on_board = "sys/devices/pci0000:00/0000:02:00.0";
    add_netdev("eno1", on_board);
    add_rdma("irdma0", on_board, "eno1");
    tree.write("sys/class/infiniband/irdma0", &[("node_type", "4: RNIC")]);

    let shown = tree.run("show", &["--format", "json"]).json();
    let names = |port: &Value| format!("{} {}", port["port"], port["rdma_device"]).replace('"', "");
    let ports = Vec::from_iter(shown["ports"].as_array().unwrap().iter().map(names));
    assert_eq!(ports, ["ens1np0 mlx5_2", "ens1np0 mlx5_3", "ens1np0 mlx5_4"]);
    assert!(!tree.snapshot("out", &[]).contains("/sys/class/net/eth0"));
}

#[test]
fn a_snapshot_keeps_what_a_command_printed_and_how_it_ended() {
    let folder = Folder::furnished();
    let saved = folder.run("snapshot --sysroot root -o host.tar.gz -- sh -c 'echo $((6 * 7))nd try; exit 3'");
    assert_eq!(saved.code, 0, "{}", saved.stderr);
    assert!(unpacked(&folder.path("host.tar.gz")).contains("42nd try"));
    assert!(folder.run("check host.tar.gz").stdout.contains("error[command-failed]"));
}

#[test]
fn no_command_is_run_for_a_snapshot_that_cannot_be_saved() {
    let folder = Folder::furnished();
    let run = folder.run("snapshot --sysroot root -o missing/host.tar.gz -- sh -c 'echo $((6 * 7))nd try'");
    assert!(
        run.code == 2 && run.stderr.contains("does not exist") && !run.stderr.contains("42nd"),
        "{}",
        run.stderr
    );
}
