//! `init`, `plan`, `check --intent` and the journal, on saved evidence. Writes are tested in the lab.

use serde_json::Value;

use crate::support::{Folder, Run, rocectl, run};

const GOOD: &str = "examples/fabric/healthy/gpu-1.txt";

const FRESH: &str = "\
root@gpu-9:~# ibdev2netdev
mlx5_0 port 1 ==> eth2 (Up)
root@gpu-9:~# ethtool -i eth2
driver: mlx5_core
version: 24.10-1.1.4
firmware-version: 28.39.1002 (MT_0000000838)
root@gpu-9:~# mlnx_qos -i eth2
DCBX mode: OS controlled
Priority trust state: pcp
Cable len: 7
PFC configuration:
\tpriority    0   1   2   3   4   5   6   7
\tenabled     0   0   0   0   0   0   0   0
";

/// The path of a new file.
fn file(folder: &Folder, name: &str, text: &str) -> String {
    folder.write(name, text);
    folder.path(name).to_str().unwrap().to_owned()
}

fn preset(folder: &Folder, name: &str) -> String {
    file(folder, &format!("{name}.toml"), &rocectl(&["init", "--preset", name]).stdout)
}

fn check(intent: &str, evidence: &str) -> Run {
    rocectl(&["check", "--intent", intent, evidence, "--format", "json"])
}

fn messages(run: &Run, rule: &str) -> Vec<String> {
    let findings = run.json()["findings"].as_array().unwrap().clone();
    findings
        .iter()
        .filter(|finding| finding["rule"] == rule)
        .map(|finding| finding["message"].to_string())
        .collect()
}

#[test]
fn a_plan_marks_what_each_change_costs_and_never_guesses() {
    let folder = Folder::with(&[]);
    let plan =
        rocectl(&["plan", &preset(&folder, "lossless"), &file(&folder, "host", FRESH), "--format", "json"]);
    let changes = plan.json()["plans"][0]["ports"][0]["changes"].as_array().unwrap().clone();
    let change = |key: &str| changes.iter().find(|change| change["key"] == key).unwrap();
    assert_eq!((&change("pfc")["before"], &change("pfc")["impact"]), (&"off".into(), &"link-flap".into()));
    assert!(change("dscp_map")["not_undoable"].is_string());
    assert_eq!((&change("cm_tos")["before"], plan.code), (&Value::Null, 0));
}

#[test]
fn firmware_dcbx_blocks_a_plan_until_the_intent_takes_it() {
    let folder = Folder::with(&[]);
    let host = file(&folder, "host", &FRESH.replace("OS controlled", "Firmware controlled"));
    let blocked = rocectl(&["plan", "--intent", &preset(&folder, "lossless"), &host]);
    assert!(blocked.code == 1 && blocked.stdout.contains("firmware owns DCBX"), "{}", blocked.stdout);
    let taking = file(&folder, "taking.toml", &rocectl(&["init"]).stdout.replace("#dcbx", "dcbx"));
    assert_eq!(rocectl(&["plan", &taking, &host]).code, 0);
}

#[test]
fn an_invalid_intent_is_refused_with_its_file_and_line() {
    let folder = Folder::with(&[]);
    let intent =
        file(&folder, "bad.toml", "\u{feff}version = 1\r\n\r\n[[class]]\r\nname = \"a\"\r\npriority = 8\r\n");
    for command in [&["apply", "--yes"][..], &["plan"], &["adapt"], &["check", GOOD]] {
        let refused = rocectl(&[command, &["--intent", &intent]].concat());
        assert!(refused.stderr.contains("bad.toml: line 5: `8` is not a priority"), "{}", refused.stderr);
        assert_eq!(refused.code, 2);
    }
}

#[test]
fn a_host_does_not_drift_from_what_it_was_adopted_as_but_another_does() {
    let folder = Folder::with(&[]);
    let adopted = rocectl(&["init", "--from", GOOD]).stdout;
    assert!(adopted.contains("lossless = true") && !adopted.contains("Left out"), "{adopted}");
    let intent = file(&folder, "adopted.toml", &adopted);
    assert_eq!(messages(&check(&intent, GOOD), "host-drift"), [""; 0]);
    let other = check(&intent, &file(&folder, "host", FRESH));
    let drift = messages(&other, "host-drift");
    assert!(drift.iter().any(|message| message.contains("PFC: the host has off")), "{drift:?}");
    assert_eq!(other.code, 1);
}

#[test]
fn a_lossy_intent_makes_pfc_off_deliberate() {
    let folder = Folder::with(&[]);
    let host = file(&folder, "host", FRESH);
    assert_eq!(messages(&check(&preset(&folder, "lossless"), &host), "pfc-off").len(), 1);
    assert_eq!(messages(&check(&preset(&folder, "lossy"), &host), "pfc-off").len(), 0);
}

#[test]
fn versions_are_held_to_their_patterns() {
    let folder = Folder::with(&[]);
    let expect =
        "version = 1\n[expect]\ndriver_version = \"25.*\"\nfirmware_version = [\"22.*\", \"28.39.1002\"]\n";
    let found = messages(
        &check(&file(&folder, "i.toml", expect), &file(&folder, "host", FRESH)),
        "unexpected-version",
    );
    assert!(matches!(&found[..], [only] if only.contains("24.10-1.1.4")), "{found:?}");
}

#[test]
fn a_scope_that_matches_nothing_is_not_a_clean_result() {
    let folder = Folder::with(&[]);
    let intent = file(&folder, "i.toml", "version = 1\nmtu = 9000\nscope.nics = [\"mxl5_*\"]\n");
    assert!(check(&intent, GOOD).stdout.contains("covers none of the host ports"));
    assert_eq!(rocectl(&["plan", &intent, GOOD]).code, 2);
}

#[test]
fn a_damaged_journal_names_the_file_and_the_way_out() {
    let folder = Folder::with(&[("state/000007.json", "{\"version\": 1, \"id\"")]);
    let listed = run(folder.command("rollback --list").env("ROCECTL_STATE_DIR", "state"));
    assert_eq!(listed.code, 2);
    assert!(
        listed.stderr.contains("000007.json") && listed.stderr.contains("move that file"),
        "{}",
        listed.stderr
    );
}
