//! What has been released keeps working. `tests/frozen` holds the promises.

mod json;
mod stored;

use std::collections::BTreeSet;
use std::fs;

use crate::help::HELPS;
use crate::support::{assert_generated, repository, rocectl};

/// A list of the public interface may gain lines, and never loses one, not even when it is regenerated.
fn assert_only_grows(name: &str, today: &BTreeSet<String>) {
    let path = format!("tests/frozen/interface-1/{name}.txt");
    let promised = fs::read_to_string(repository().join(&path)).unwrap();
    let broken: Vec<&str> = promised.lines().filter(|&line| !today.contains(line)).collect();
    assert!(broken.is_empty(), "{path} promises these, which are gone or have changed: {broken:#?}");
    assert_generated(&path, &today.iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn commands_flags_and_their_values_stay() {
    let mut lines = BTreeSet::new();
    for help in HELPS.iter() {
        let command = &help.command;
        lines.insert(command.clone());
        for flag in &help.flags {
            let value = if flag.value_name.is_some() { " VALUE" } else { "" };
            lines
                .extend(flag.short.iter().chain([&flag.long]).map(|name| format!("{command} {name}{value}")));
            lines.extend(flag.values.iter().map(|value| format!("{command} {} {value}", flag.long)));
        }
    }
    assert_only_grows("commands", &lines);
}

#[test]
fn rule_ids_stay() {
    let listed = rocectl(&["explain", "--format", "json"]).json();
    let ids =
        listed["rules"].as_array().unwrap().iter().map(|rule| rule["rule"].as_str().unwrap().to_owned());
    assert_only_grows("rules", &ids.collect());
}
