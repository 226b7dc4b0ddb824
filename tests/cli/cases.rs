//! The cases in `tests/cases`: as saved, renamed, merged, and with unrelated output mixed in.

use std::fs;

use serde_json::Value;

use crate::support::{command, repository, run};

struct Case {
    name: &'static str,
    /// The severity and rule of the first finding; `None` if the case is healthy.
    first: Option<(&'static str, &'static str)>,
    says: &'static [&'static str],
    never_says: &'static [&'static str],
}

const fn error(
    name: &'static str,
    rule: &'static str,
    says: &'static [&'static str],
    never_says: &'static [&'static str],
) -> Case {
    Case { name, first: Some(("error", rule)), says, never_says }
}

const CASES: [Case; 17] = [
    error(
        "acs-enabled",
        "acs-redirect",
        &["19:08.0", "19:10.0", "local protection", "NCCL_NET_GDR_LEVEL=0"],
        &["0x81", "retries", "ACSCap"],
    ),
    error("bnxt-abi-mismatch", "verbs-provider-unusable", &["ABI 8", "libbnxt_re"], &["mlx", "plugin"]),
    error("dcbx-two-agents", "dcbx-two-owners", &["lldpad"], &[]),
    error(
        "devx-bypasses-global-tclass",
        "job-class-unset",
        &["DevX", "NVSHMEM_IB_TRAFFIC_CLASS=162"],
        &["priority 3", "=106"],
    ),
    error(
        "gid-index-drift",
        "gid-index-empty",
        &["index 4", "unset NCCL_IB_GID_INDEX"],
        &["INDEX=4", "index 5", "gpu-06", "gpu-86"],
    ),
    error(
        "gid-index-roce-v1",
        "gid-not-routable",
        &["RoCE v1", "NCCL_IB_GID_INDEX=3"],
        &["PFC", "congestion", "TIMEOUT"],
    ),
    error("hca-names-differ", "device-list-wrong", &["25G", "leaves out"], &["degraded", "gpu-31", "gpu-81"]),
    error("incast-no-pfc-no-ecn", "loss-without-flow-control", &["ECN"], &["DCQCN is off"]),
    error("memlock-limit", "memlock-low", &["8192 KiB", "LimitMEMLOCK=infinity"], &["out of memory"]),
    error(
        "nccl-socket-fallback",
        "verbs-library-missing",
        &["TCP", "NCCL_NET=IB"],
        &["PFC", "libnccl-net", "NCCL_IB_DISABLE"],
    ),
    error(
        "pcie-link-narrow",
        "pcie-link-slow",
        &["8 GT/s x8", "16 GT/s x16", "af:00.0"],
        &["PFC", "DCQCN", "peak"],
    ),
    error("rdma-cm-tos-zero", "roce-not-lossless", &["ToS 0", "106"], &["PFC is off"]),
    error(
        "same-subnet-multi-nic",
        "ports-share-subnet",
        &["ARP", "arp_ignore=1"],
        &["PFC", "GID index", "RoCE v1"],
    ),
    Case {
        name: "active-mtu-1024",
        first: Some(("warning", "roce-mtu-low")),
        says: &["1024"],
        never_says: &["differs", "InfiniBand"],
    },
    Case {
        name: "cx6-audit-paste",
        first: Some(("warning", "buffer-shared")),
        says: &[],
        never_says: &["PFC is on", "PFC is off"],
    },
    Case { name: "healthy-bnxt-dcb", first: None, says: &[], never_says: &[] },
    Case { name: "healthy-cx7-lossless", first: None, says: &[], never_says: &[] },
];

const UNRELATED: &str = "\
$ uptime
 10:41:02 up 12 days,  3:04,  2 users,  load average: 0.15, 0.10, 0.09
$ df -h /
Filesystem      Size  Used Avail Use% Mounted on
/dev/nvme0n1p2  1.8T  211G  1.5T  13% /
Last week we tried NCCL_IB_DISABLE=1 and it was slow.
";

type Files = Vec<(String, String)>;

/// Earlier readings first, as whoever merges them would put them.
fn files(case: &Case) -> Files {
    let folder = fs::read_dir(repository().join("tests/cases").join(case.name)).unwrap().map(Result::unwrap);
    let mut files: Files = folder
        .map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()))
        .collect();
    files.sort_by_key(|(name, _)| (name == "after.txt", name.clone()));
    files
}

fn check_all(change: fn(Files) -> Files) {
    let mut wrong = Vec::new();
    for case in &CASES {
        let folder = tempfile::tempdir().unwrap();
        change(files(case))
            .iter()
            .for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let report =
            run(command().current_dir(folder.path()).args(["check", "--format", "json", "."])).json();
        let serious: Vec<&Value> = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["severity"] != "info")
            .collect();
        let first = serious
            .first()
            .map(|found| (found["severity"].as_str().unwrap(), found["rule"].as_str().unwrap()));
        let spell = |found: &&Value| format!("{} {} {}\n", found["subjects"], found["message"], found["fix"]);
        let said: String = serious.iter().map(spell).collect();
        let is_right = first == case.first
            && case.says.iter().all(|words| said.contains(words))
            && !case.never_says.iter().any(|words| said.contains(words));
        if !is_right {
            wrong.push(format!("{}: {first:?}\n{said}", case.name));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn as_saved() {
    check_all(|files| files);
}

#[test]
fn with_hosts_devices_and_addresses_renamed() {
    fn rename(text: &str) -> String {
        let names = [
            ("gpu-0", "gpu-8"),
            ("gpu-3", "gpu-8"),
            ("gpu-1", "k"),
            ("gpu-2", "r7n"),
            ("mlx5_1", "mlx5_9"),
            ("ens", "enp5s"),
            ("198.18.", "10.77."),
            ("c612:", "0a4d:"),
        ];
        names.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    }
    check_all(|files| files.iter().map(|(name, text)| (rename(name), rename(text))).collect());
}

#[test]
fn merged_into_one_file() {
    check_all(|files| {
        vec![("all".into(), files.iter().map(|(name, text)| format!("==> {name} <==\n{text}\n")).collect())]
    });
}

#[test]
fn with_unrelated_output_mixed_in() {
    check_all(|files| files.into_iter().map(|(name, text)| (name, format!("{text}\n{UNRELATED}"))).collect());
}
