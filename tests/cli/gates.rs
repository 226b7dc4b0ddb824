//! Waivers, baselines and summaries.

use serde_json::Value;

use crate::support::{Folder, healthy_host, problems};

const BROKEN: &str = "check examples/fabric/broken";

fn waiver(rule: &str, subject: &str) -> String {
    format!(
        "version = 1\n[[waiver]]\nrule = \"{rule}\"\nsubjects = [\"{subject}\"]\nreason = \"known\"\nexpires = 2999-01-01\n"
    )
}

fn rules(list: &Value, inner: &str) -> Vec<String> {
    let rule = |entry: &Value| entry.pointer(inner).unwrap().as_str().unwrap().to_owned();
    list.as_array().unwrap().iter().map(rule).collect()
}

#[test]
fn waivers_of_version_1_hold_expire_or_match_nothing() {
    let line =
        format!("{BROKEN} --waivers tests/frozen/waivers-1.toml --ignore nic-odd-one-out,nics-disagree");
    let folder = Folder::furnished();
    let report = folder.run(&format!("{line} --format json")).json();
    assert_eq!(problems(&report), ["error ecn-after-pfc"]);
    assert_eq!(rules(&report["waived"], "/finding/rule"), ["hop-lossy"]);
    assert_eq!(rules(&report["expired_waivers"], "/rule"), ["ecn-after-pfc"]);
    assert_eq!(rules(&report["unused_waivers"], "/rule"), ["link-marginal"]);
    assert_eq!(report["ignored"][0]["findings"], 1);
    let text = folder.run(&line).stdout;
    assert!(
        ["Waived: ", "Expired: ", "Unused: ", "Ignored: "].iter().all(|label| text.contains(label)),
        "{text}"
    );
}

#[test]
fn a_waiver_of_one_port_leaves_the_others_of_its_finding() {
    let folder = Folder::furnished();
    folder.write("waivers.toml", &waiver("ecn-after-pfc", "leaf-1:Ethernet0"));
    let report = folder.run(&format!("{BROKEN} --waivers waivers.toml --format json")).json();
    let left =
        report["findings"].as_array().unwrap().iter().find(|it| it["rule"] == "ecn-after-pfc").unwrap();
    assert_eq!(rules(&left["subjects"], "/port"), ["Ethernet4", "Ethernet120", "Ethernet124"]);
}

#[test]
fn a_mistake_in_a_waiver_is_refused_with_its_line() {
    let (folder, good) = (Folder::furnished(), waiver("pfc-off", "gpu-1"));
    for (old, new, expected) in [
        ("pfc-off", "pfc-of", "line 3: there is no rule"),
        ("gpu-1", "gpu-[1", "line 4: "),
        ("gpu-1", "gpu-1 eth0", "with a colon"),
        ("known", " ", "line 5: "),
        ("2999-01-01", "\"soon\"", "line 6: expected a date"),
        ("expires", "expire", "did you mean `expires`"),
        ("version = 1", "version = 2", "reads version 1"),
    ] {
        folder.write("waivers.toml", &good.replace(old, new));
        let run = folder.run(&format!("{BROKEN} --waivers waivers.toml"));
        assert!(
            run.code == 2 && run.stderr.contains("waivers.toml") && run.stderr.contains(expected),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_baseline_fails_only_on_what_is_new_or_worse() {
    let folder = Folder::furnished();
    let saved = folder.run(&format!("{BROKEN} --format json")).json();
    let status_after = |change: &dyn Fn(&mut Value)| {
        let mut earlier = saved.clone();
        change(&mut earlier);
        folder.write("baseline.json", &earlier.to_string());
        folder.run(&format!("{BROKEN} --baseline baseline.json --fail-on unknown")).code
    };
    assert_eq!(status_after(&|_| {}), 0);
    assert_eq!(status_after(&|it| it["findings"][0]["message"] = "Other figures.".into()), 0);
    assert_eq!(status_after(&|it| it["findings"][0]["severity"] = "warning".into()), 1);
    assert_eq!(status_after(&|it| drop(it["findings"][1]["subjects"].as_array_mut().unwrap().pop())), 1);
    assert_eq!(status_after(&|it| it["findings"] = Value::Null), 2);
}

#[test]
fn a_summary_is_one_line_or_a_little_json() {
    let folder = Folder::furnished();
    let run = folder.run(&format!("{BROKEN} --summary"));
    assert!(
        run.code == 1 && run.stdout.starts_with("faults: hop-lossy on ") && run.stdout.lines().count() == 1
    );
    let json = folder.run(&format!("{BROKEN} --summary --format json")).json();
    assert_eq!((json["line"].as_str(), json["errors"].as_u64()), (Some(run.stdout.trim_end()), Some(2)));
}

/// The example's files in `to`, and the report on them.
fn copy_of_example(folder: &Folder, example: &str, to: &str) -> String {
    for name in folder.list(example) {
        folder.write(&format!("{to}/{name}"), &folder.read(&format!("{example}/{name}")));
    }
    folder.run(&format!("check {to} --format json")).stdout
}

#[test]
fn a_baseline_does_not_pass_evidence_that_can_no_longer_be_read() {
    let folder = Folder::furnished();
    folder.write("main.json", &copy_of_example(&folder, "examples/fabric/broken", "fabric"));
    let sound = folder.read("fabric/spine-2.cfg");
    let unknown_line = sound.replace("priority 3 no-drop", "priority three");
    for damaged in ["", "garbage", &unknown_line] {
        folder.write("fabric/spine-2.cfg", damaged);
        let run = folder.run("check fabric --baseline main.json --format json");
        let compared = &run.json()["baseline"];
        assert!(run.code == 1 && compared["new_gaps"].to_string().contains("spine-2"), "{compared}");
        assert_eq!(compared["gone"], 0, "{compared}");
    }
    folder.write("fabric/spine-2.cfg", "");
    let sarif = folder.run("check fabric --baseline main.json --format sarif --fail-on never");
    assert_eq!(sarif.code, 0);
    assert_eq!(sarif.json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert!(sarif.stdout.contains("Ethernet[0,4,120,124]"), "{}", sarif.stdout);
}

#[test]
fn a_baseline_excuses_only_its_own_gaps() {
    let host = healthy_host();
    let folder =
        Folder::with(&[("old/a.txt", &host), ("old/b.txt", ""), ("new/a.txt", &host), ("new/b.txt", "")]);
    folder.write("old/gone.txt", &host.replace("gpu-01", "gpu-02"));
    folder.write("main.json", &folder.run("check old --format json").stdout);
    let run = folder.run("check new --baseline main.json");
    assert!(run.code == 0 && run.stdout.contains("gpu-02"), "{}", run.stdout);
    folder.write("new/c.txt", "");
    let run = folder.run("check new --baseline main.json --summary");
    assert!(run.code == 1 && run.stdout.contains("new gap: new/c.txt: it is empty"), "{}", run.stdout);
}

#[test]
fn a_line_that_was_not_understood_before_does_not_excuse_another() {
    let folder = Folder::furnished();
    copy_of_example(&folder, "examples/fabric/healthy", "fabric");
    let with_one =
        folder.read("fabric/spine-2.cfg") + "interface Ethernet9/1\n   priority-flow-control priority nine\n";
    folder.write("fabric/spine-2.cfg", &with_one);
    folder.write("main.json", &folder.run("check fabric --format json").stdout);
    assert!(folder.read("main.json").contains("line-not-understood"));
    assert_eq!(folder.run("check fabric --baseline main.json").code, 0);
    folder.write("fabric/spine-2.cfg", &with_one.replacen("priority 3 no-drop", "priority three", 1));
    let run = folder.run("check fabric --baseline main.json --summary");
    assert!(run.code == 1 && run.stdout.contains("priority three"), "{}", run.stdout);
}
