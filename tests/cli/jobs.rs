//! Job logs and settings of other shapes than the cases have, and the preflight with its examples.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Folder, check_text, healthy_host, repository, run};

const USING: &str = "a1:7:9 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [RO]; OOB eno1:192.0.2.1<0>\n";
const RETRY: &str = "a1:7:9 [0] transport/net_ib.cc:2 NCCL WARN NET/IB: Got completion from peer 192.0.2.2<4> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129 localGid ::ffff:198.18.1.1 remoteGids::ffff:198.18.2.2 hca mlx5_0\n";
const QOS: &str = "r@a1:~# rdma link\nlink mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth1\nr@a1:~# dcb pfc show dev eth1\nprio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\nr@a1:~# dcb -N app show dev eth1\ndscp-prio 0:0 6:0 26:3\n";

fn serious(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|found| found["severity"] != "info")
        .map(|found| found["rule"].as_str().unwrap())
        .collect()
}

#[test]
fn a_job_on_amd_gpus_is_not_sent_to_nvidias_module() {
    let banner = "a0:7:7 [0] NCCL INFO RCCL version : 2.22.3-HEAD:1a2b3c4\n";
    let no_module = "r@a1:~# lsmod | grep peer\nr@a1:~# \n";
    for line in [
        "a1:7:9 [0] NCCL INFO NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'\n",
        "a1:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0\n",
        "a1:7:9 [0] misc/ibvwrap.cc:1 NCCL WARN Call to ibv_reg_mr failed with error Bad address\n",
    ] {
        let findings =
            |banner| check_text(&[banner, USING, line, no_module].concat())["findings"].to_string();
        assert!(findings("").contains("peermem"), "{line}");
        let on_amd = findings(banner);
        assert!(on_amd.contains("amdkfd") && !on_amd.contains("peermem"), "{on_amd}");
    }
}

/// The first cause that the first finding lists, or all that it says if it lists none.
fn first_cause(text: &str) -> String {
    let report = check_text(text);
    let message = report["findings"][0]["message"].as_str().unwrap_or_default();
    message.lines().find(|line| line.starts_with("(1)")).unwrap_or(message).to_owned()
}

#[test]
fn what_the_text_mentions_decides_the_first_cause() {
    let (queue, region) = ("ibv_create_qp failed: Invalid argument\n", "ibv_reg_mr failed: Bad address\n");
    for (remark, failure, cause) in [
        ("", queue, "more than this NIC allows"),
        ("The device is rdmap16s27.\n", queue, "AWS EFA"),
        ("We use erdma_0.\n", queue, "eRDMA"),
        ("", region, "not all mapped"),
        ("The buffer is on the GPU.\n", region, "nvidia_peermem"),
        ("Each host has a GeForce card.\n", region, "no GPUDirect RDMA"),
        ("It fails only after several hours.\n", RETRY, "under load"),
    ] {
        let first = first_cause(&[remark, failure.replace("198.18.2.2", "198.18.1.2").as_str()].concat());
        assert!(first.contains(cause), "{remark}{failure}{first}");
    }
}

#[test]
fn a_ticket_may_word_a_failure_loosely_and_give_its_errno_later() {
    for (text, says) in [
        ("Could not create the completion queue\n\nError: Invalid argument\n", "refused its attributes"),
        ("rdma agent: moving the data QP into INIT failed\n", "initialise a queue pair"),
        ("The transport is RDMA.\nagent: fatal: open: No such device\n", "no usable RDMA device"),
        ("mlx5: a1: got completion with error:\n00000000 00008813 08000123 0000a0d2\n", "remote access"),
    ] {
        let message = check_text(text)["findings"][0]["message"].to_string();
        assert!(message.contains(says), "{text}{message}");
    }
}

#[test]
fn a_program_is_advised_only_its_own_switches() {
    let advice = |line| check_text(line)["findings"][0]["fix"].to_string();
    assert!(advice("Requested QP size might be too big.\n").contains("-I 0"));
    let mooncake =
        advice("E0102 03:04:05.1 71 rdma_endpoint.cpp:10] Failed to create QP: Invalid argument\n");
    assert!(mooncake.contains("MC_MAX_SGE") && !mooncake.contains("-I 0"), "{mooncake}");
}

#[test]
fn crashes_hangs_and_flushes_get_causes() {
    for (text, severity) in [
        ("recv failed: Work Request Flushed Error\n", "error"),
        ("[  519.4] RIP: 0010:rxe_completer+0x1c/0x90 [rdma_rxe]\n", "error"),
        ("#0  0x00007f00 in rdma_destroy_id (id=0x0) at cma.c:10\n", "error"),
        ("Our ib_send_bw hangs as soon as it has connected.\n", "warning"),
        ("agent: the rdma warm-up failed\n", "warning"),
    ] {
        let finding = &check_text(text)["findings"][0];
        assert!(finding["severity"] == severity && finding["commands"][0].is_string(), "{text}{finding}");
    }
}

#[test]
fn an_effect_does_not_outrank_its_cause() {
    let unregistered = format!("a2:7:9 [0] x.cc:1 NCCL WARN Call to ibv_reg_mr failed\n{RETRY}");
    assert_eq!(serious(&check_text(&unregistered)), ["registration-failed", "peer-unreachable"]);
    let on_tcp = "a1:7:9 [0] NCCL INFO Failed to open libibverbs.so[.1]\n\
        a1:7:9 [0] NCCL INFO Using network Socket\n\
        a1:7:9 [0] x.cc:1 NCCL WARN socketStartConnect: Connect to 192.0.2.2<40001> failed : No route to host\n";
    assert_eq!(serious(&check_text(on_tcp)), ["startup-failed", "verbs-library-missing"]);
}

#[test]
fn a_counter_that_is_named_after_a_status_is_no_failure() {
    assert_eq!(serious(&check_text(&format!("{USING}\"resp_rx_loc_len_err\": 0,\n"))), [""; 0]);
}

#[test]
fn nor_is_a_line_of_a_tools_output() {
    let reporter = "r@a1:~# devlink health show\npci/0000:3b:00.0:\n  reporter tx\n    state healthy error 1 recover 1\n";
    assert!(!serious(&check_text(&format!("{USING}{reporter}"))).contains(&"failure-unexplained"));
}

#[test]
fn the_arguments_of_a_watched_command_are_evidence() {
    let command = "ib_write_bw -d mlx5_0 --tclass=0 a2";
    let stored = format!("rocectl snapshot 1\n@host a1\n@output {command}\n@end\n{QOS}");
    let pasted = check_text(&format!("{QOS}r@a1:~# {command}\n"));
    assert!(!serious(&pasted).is_empty());
    assert_eq!(serious(&check_text(&format!("Attached:\n{stored}"))), serious(&pasted));
}

#[test]
fn a_message_from_every_rank_is_one_finding() {
    let log: String = (0..200)
        .map(|rank| format!("{rank}: {}", RETRY.replace("a1:", &format!("n{}:", rank / 8))))
        .collect();
    let report = check_text(&log);
    assert_eq!(serious(&report), ["peer-unreachable"]);
    assert_eq!(report["findings"][0]["subjects"].as_array().unwrap().len(), 25);
}

#[test]
fn other_variables_on_a_command_line_are_not_quoted() {
    let report = check_text("$ docker run -e HF_TOKEN=hunter2 -e NCCL_IB_DISABLE=1 image\n");
    assert_eq!(serious(&report), ["rdma-not-used"]);
    assert!(!report.to_string().contains("hunter2"));
}

/// A host whose RoCE v2 GID is at index 4, with stand-ins on its PATH.
struct Node(TempDir);

impl Node {
    fn new() -> Self {
        let node = Self(TempDir::new().unwrap());
        for (file, text) in [
            ("link_layer", "Ethernet"),
            ("state", "4: ACTIVE"),
            ("gids/3", "::"),
            ("gids/4", "::ffff:198.18.1.1"),
            ("gid_attrs/types/4", "RoCE v2"),
        ] {
            node.write(&format!("sys/class/infiniband/mlx5_0/ports/1/{file}"), text);
        }
        let (binary, root) = (env!("CARGO_BIN_EXE_rocectl"), node.0.path().display());
        node.write(
            "bin/rocectl",
            &format!("#!/bin/sh\nexec '{binary}' \"$@\" --sysroot '{root}' --ignore memlock-low\n"),
        );
        node.write("bin/scontrol", "#!/bin/sh\necho \"scontrol $*\"\n");
        node.write("bin/sinfo", "#!/bin/sh\necho idle\n");
        node.write("node.toml", "version = 1\n");
        node.write("bin/srun", "#!/bin/sh\nwhile [ \"${1#-}\" != \"$1\" ]; do shift; done\nexec \"$@\"\n");
        node
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn shell(&self) -> Command {
        let mut shell = Command::new("/bin/sh");
        let path = format!("{}/bin:/usr/bin:/bin", self.0.path().display());
        shell.env_clear().env("PATH", path).current_dir(repository().join("examples/preflight"));
        shell
    }
}

#[test]
fn the_batch_script_starts_its_job_only_if_the_preflight_passes() {
    let node = Node::new();
    let submit =
        |index| run(node.shell().args(["job.sbatch", "echo", "trained"]).env("NCCL_IB_GID_INDEX", index));
    let (good, bad) = (submit("4"), submit("3"));
    assert!(good.code == 0 && good.stdout.contains("trained"), "{}{}", good.stdout, good.stderr);
    assert!(
        bad.code == 1 && bad.stdout.contains("gid-index-empty") && !bad.stdout.contains("trained"),
        "{}",
        bad.stdout
    );
}

#[test]
fn the_health_check_drains_only_a_faulty_node() {
    let node = Node::new();
    let intent = node.0.path().join("node.toml");
    let check = || {
        run(node.shell().arg("health-check.sh").env("SLURMD_NODENAME", "n1").env("ROCECTL_INTENT", &intent))
            .stdout
    };
    assert!(!check().contains("scontrol"));
    node.write("etc/nccl.conf", "NCCL_IB_GID_INDEX=3\n");
    assert!(check().contains("scontrol update NodeName=n1 State=DRAIN"));
}

#[test]
fn the_init_container_fails_without_device_nodes() {
    let manifest = fs::read_to_string(repository().join("examples/preflight/pod.yaml")).unwrap();
    let line = manifest.lines().find_map(|line| line.trim().strip_prefix("command: ")).unwrap();
    let words: Vec<String> = serde_json::from_str(line).unwrap();
    let node = Node::new();
    let start = || run(node.shell().args(["-c", &words.join(" ")]).env("NCCL_IB_TC", "106"));
    node.write("dev/null", "");
    assert!(start().code == 1 && start().stdout.contains("verbs-device-hidden"));
    node.write("dev/infiniband/uverbs0", "");
    assert_eq!(start().code, 0);
}

#[test]
fn a_failure_that_nothing_explains_is_never_ok() {
    for log in [
        "gpu-01:7:9 [0] x.cc:1 NCCL WARN The flux capacitor is offline\n",
        "Traceback (most recent call last):\nOSError: [Errno 5] Input/output error\n",
    ] {
        let folder = Folder::with(&[("host.txt", &healthy_host()), ("job.log", log)]);
        assert_eq!(
            folder.run("check host.txt job.log --format json").json()["verdict"],
            "incomplete",
            "{log}"
        );
    }
}

#[test]
fn a_failure_is_quoted_without_its_secrets() {
    for line in
        ["ERROR failed to start rdma listener, token=s3same\n", "NCCL hangs, and the password is s3same\n"]
    {
        let report = check_text(line).to_string();
        assert!(report.contains('…') && !report.contains("s3same"), "{report}");
    }
}

#[test]
fn a_geforce_in_a_comparison_does_not_excuse_gpudirect_being_off() {
    let log = format!("{USING}a1:7:9 [0] NCCL INFO NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'\n");
    for (other, expected) in [
        ("NCCL all_reduce is slow on our RTX 4090 servers.\n", "info"),
        ("NCCL all_reduce is slow on our 8xH100 servers. It was fine on my RTX 4090.\n", "warning"),
    ] {
        let run = Folder::with(&[("job.log", &log), ("other.txt", other)]).run("check job.log other.txt");
        assert!(run.stdout.contains(&format!("{expected}[gpudirect-off]")), "{other}{}", run.stdout);
    }
}
