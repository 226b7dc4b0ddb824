//! `watch`, `export` and `verify` on files alone. The system tests give them a terminal, Prometheus and a kernel.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, command, problems, repository, rocectl, run};

const FROZEN: &str = "tests/frozen/recording-1.txt";

#[test]
fn a_frozen_recording_is_replayed_and_diagnosed() {
    let lines = rocectl(&["watch", FROZEN]).stdout;
    let expected = "2026-01-02T03:04:04.000Z eth0 mlx5_0 prio=all tx=90G rx=- paused=0.2% pausing=- drops=- marks=- \
                    cnp_in=1.2k cnp_out=- retrans=0\n\
                    2026-01-02T03:04:04.000Z eth0 mlx5_0 prio=3 tx=90G rx=- paused=0.2% pausing=- drops=-\n";
    assert!(lines.contains(expected), "{lines}");
    assert_eq!(lines.matches("warning[throughput-sawtooth]").count(), 1, "{lines}");
    assert!(lines.contains("mlx5_1 prio=all tx=- ") && lines.contains("(it does not answer)"), "{lines}");

    let report = rocectl(&["check", FROZEN, "--format", "json"]).json();
    assert!(problems(&report).iter().any(|problem| problem.contains("throughput-sawtooth")), "{report}");
    let quote = &report["findings"][0]["evidence"][0];
    let text = fs::read_to_string(repository().join(FROZEN)).unwrap();
    assert_eq!(text.lines().nth(quote["line"].as_u64().unwrap() as usize - 1), quote["text"].as_str());
}

#[test]
fn a_recording_cut_short_gives_the_rest_and_says_so() {
    let (folder, text) = (Folder::furnished(), fs::read_to_string(repository().join(FROZEN)).unwrap());
    folder.write("cut", &text[..text.len() - 70]);
    let replayed = folder.run("watch cut --format json");
    assert_eq!((replayed.code, replayed.stdout.lines().count()), (0, 19));
    assert!(replayed.stderr.contains("cut ends in the middle of the sample at line"), "{}", replayed.stderr);
    let checked = folder.run("check cut").stdout;
    assert!(checked.contains("throughput-sawtooth") && checked.contains("middle"), "{checked}");
}

#[test]
fn a_replay_shows_what_was_shown_live_and_no_recording_is_replaced() {
    let folder = Folder::furnished();
    let record = "watch --sysroot root --interval 100ms --count 2 --record kept --format json";
    let live = folder.run(record).stdout;
    let last: Value = serde_json::from_str(live.lines().nth(1).unwrap()).unwrap();
    assert_eq!(last["ports"][0]["cnps_received_per_second"], 0.0);
    assert_eq!(last["ports"][0]["drops_per_second"], Value::Null);
    assert_eq!(last["verdict"], "incomplete");
    assert_eq!(folder.run(record).code, 2);
    assert_eq!(folder.run("watch kept --format json").stdout, live);
}

#[test]
fn watch_names_a_file_that_is_no_recording() {
    let refused = rocectl(&["watch", "Cargo.toml"]);
    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("Cargo.toml: line 1 of the recording: expected"), "{}", refused.stderr);
}

#[test]
fn vendors_share_metric_names_and_the_unknown_is_absent() {
    let folder = Folder::furnished();
    folder.write("root/sys/class/infiniband/mlx5_9/ports/1/state", "4: ACTIVE");
    folder.write("intent.toml", "version = 1\nmtu = 9000\n");
    assert_eq!(folder.run("export --sysroot root --intent intent.toml --textfile out.prom").code, 0);
    let metrics = folder.read("out.prom");
    for series in [
        r#"cnps_handled_total{port="eth0",rdma_device="mlx5_0"} 18446744073709551000"#,
        r#"cnps_handled_total{port="eth1",rdma_device="bnxt_re0"} 18446744073709551000"#,
        r#"rdma_bytes_total{port="eth0",rdma_device="mlx5_0",direction="tx"} 1000"#,
        r#"drifted_settings{port="eth0",rdma_device="mlx5_0"} 1"#,
        r#"finding{port="eth0",rdma_device="mlx5_0",rule="host-drift",severity="error"} 1"#,
        r#"device_up{rdma_device="mlx5_0"} 1"#,
        r#"device_up{rdma_device="mlx5_9"} 0"#,
    ] {
        assert!(metrics.contains(&format!("\nrocectl_{series}\n")), "{series}\n{metrics}");
    }
    assert!(!metrics.contains("pfc_enabled"));
}

#[test]
fn verify_refuses_bad_usage_before_it_reaches_any_host() {
    for (arguments, said) in [
        ("verify", "--hosts"),
        ("verify --hosts a", "from 2 to"),
        ("verify --hosts a,b,c --port x,y", "one for each host"),
        ("verify --hosts a,b --duration 10ms", "--duration"),
    ] {
        let refused = run(command().env("PATH", "").args(arguments.split(' ')));
        assert!(refused.code == 2 && refused.stderr.contains(said), "{arguments}: {}", refused.stderr);
    }
}
