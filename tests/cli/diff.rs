use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{repository, rocectl};

const HEALTHY: &str = "examples/fabric/healthy";

/// The healthy example, with text replaced in the files whose names start so.
fn edited(edits: &[(&str, &str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(repository().join(HEALTHY)).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let mut text = fs::read_to_string(entry.path()).unwrap();
        for (_, old, new) in edits.iter().filter(|(start, ..)| name.starts_with(start)) {
            assert!(text.contains(old), "{name} lacks {old}");
            text = text.replace(old, new);
        }
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn diff(before: &str, after: &Path) -> Value {
    rocectl(&["diff", before, after.to_str().unwrap(), "--format", "json"]).json()
}

/// Such as `gpu-1 gpu-2: MTU "9000" "1500"`.
fn lines(changes: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let devices: Vec<&str> = change["subjects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|subject| subject["device"].as_str().unwrap())
            .collect();
        format!(
            "{}: {} {} {}",
            devices.join(" "),
            change["setting"].as_str().unwrap(),
            change["before"],
            change["after"]
        )
    };
    changes.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_same_settings_saved_differently_are_no_change() {
    let copy = edited(&[("", "\n", "\r\n")]);
    let run = rocectl(&["diff", HEALTHY, copy.path().to_str().unwrap(), "--exit-code"]);
    assert_eq!((run.code, run.stdout.as_str()), (0, "No differences on 8 devices.\n"));
}

#[test]
fn one_change_on_every_host_is_one_entry() {
    let result = diff(HEALTHY, edited(&[("gpu", "mtu 9000", "mtu 1500")]).path());
    assert_eq!(lines(&result["changes"]), [r#"gpu-1 gpu-2 gpu-3 gpu-4: MTU "9000" "1500""#]);
    assert_eq!(
        (result["changes"][0]["evidence"].as_array().unwrap().len(), &result["one_sided"]),
        (2, &json!([]))
    );
}

#[test]
fn changes_on_switches_name_their_ports() {
    let run = rocectl(&["diff", HEALTHY, "examples/fabric/broken", "--exit-code"]);
    assert_eq!(run.code, 1);
    assert!(run.stdout.contains("spine-2 Ethernet2/1\n  PFC mode: on -> off\n"), "{}", run.stdout);
}

#[test]
fn what_was_not_collected_has_not_changed() {
    let result =
        diff(HEALTHY, edited(&[("gpu-2", "firmware-version: 28.43.1014 (MT_0000000834)\n", "")]).path());
    assert_eq!(result["changes"], json!([]));
    assert!(
        matches!(&lines(&result["one_sided"])[..], [only] if only.starts_with("gpu-2: firmware version") && only.ends_with("null"))
    );
}

#[test]
fn a_moved_cable_is_reported_once() {
    let result = diff(HEALTHY, edited(&[("cabling", "leaf-2,swp2,gpu-4", "leaf-2,swp3,gpu-4")]).path());
    assert_eq!(lines(&result["changes"]), [r#"gpu-4: link to "leaf-2 swp2" "leaf-2 swp3""#]);
    assert_eq!(result["one_sided"], json!([]));
}

#[test]
fn two_single_hosts_are_compared_whatever_their_names() {
    let result = diff("examples/fabric/broken/gpu-3.txt", Path::new("examples/fabric/broken/gpu-4.txt"));
    assert!(
        lines(&result["changes"]).iter().any(|line| line.starts_with("gpu-4: firmware version")),
        "{result}"
    );
}
