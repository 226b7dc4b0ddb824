//! `snapshot --hosts` through a stand-in for `ssh`. The system tests use OpenSSH.

use serde_json::Value;

use crate::support::{Folder, Run};

fn collect(folder: &Folder, flags: &str) -> Run {
    folder.run(&format!("snapshot --sysroot root {} {flags}", folder.add_ssh()))
}

/// The reasons why hosts were not collected, each with those hosts.
fn absences(folder: &Folder, path: &str) -> Vec<(String, Vec<Value>)> {
    let report = folder.run(&format!("check {path} --format json")).json();
    let open = report["undecided"].as_array().unwrap().iter();
    let absence = |question: &Value| {
        let hosts = question["subjects"].as_array().unwrap().iter().map(|subject| subject["device"].clone());
        (question["reason"].to_string(), hosts.collect())
    };
    open.filter(|question| question["rule"] == "host-not-collected").map(absence).collect()
}

#[test]
fn a_later_check_knows_which_hosts_gave_no_snapshot() {
    let folder = Folder::furnished();
    for output in ["fleet", "fleet.tar.gz"] {
        let run = collect(&folder, &format!("--hosts 'gpu-1,down[1-2]' -o {output}"));
        assert!(run.code == 1 && run.stderr.contains("down[1-2] failed: ssh: connect"), "{}", run.stderr);
        let [(reason, hosts)] = &absences(&folder, output)[..] else { panic!("not one cause in {output}") };
        assert!(reason.contains("Connection refused") && hosts == &["down1", "down2"], "{reason} {hosts:?}");
    }
    assert_eq!(folder.list("fleet"), ["down1.missing.txt", "down2.missing.txt", "gpu-1.tar.gz"]);
}

#[test]
fn an_older_snapshot_is_kept_but_does_not_pass_for_a_new_one() {
    let folder = Folder::furnished();
    assert_eq!(collect(&folder, "--hosts gpu-1 -o fleet").code, 0);
    assert_eq!(collect(&folder, "--hosts gpu-1 -o fleet --remote-tmp absent").code, 2);
    assert_eq!(folder.list("fleet"), ["gpu-1.missing.txt", "gpu-1.tar.gz"]);
    assert_eq!(absences(&folder, "fleet").len(), 1);
    assert_eq!(collect(&folder, "--hosts gpu-1 -o fleet").code, 0);
    assert_eq!(absences(&folder, "fleet"), []);
}

#[test]
fn a_collection_that_is_killed_leaves_word_of_the_hosts_it_did_not_reach() {
    let folder = Folder::furnished();
    folder.add_program("ssh", "kill -9 $PPID");
    assert!(!folder.command("snapshot --hosts a,b --parallel 1 -o fleet").status().unwrap().success());
    assert_eq!(absences(&folder, "fleet")[0].1, ["a", "b"]);
}

#[test]
fn redaction_covers_a_host_that_failed() {
    let folder = Folder::furnished();
    collect(&folder, "--hosts down.example.org --redact -o fleet");
    let [name] = &folder.list("fleet")[..] else { panic!("not one file") };
    let stub = format!("{name} {}", folder.read(&format!("fleet/{name}")));
    assert!(!stub.contains("down") && !stub.contains("example"), "{stub}");
    assert_eq!(absences(&folder, "fleet").len(), 1);
}
