//! Merges the fixes of a finding's subjects, so that each command appears once and says where it belongs.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rocectl_model::text::{first_few, natural_order, shell_word};

const MOST_DEVICES_NAMED: usize = 4;

#[derive(Default)]
pub(super) struct FixList {
    sections: Ordered<Section>,
}

/// A line of advice is the key of each.
#[derive(Default)]
struct Section {
    devices: BTreeSet<String>,
    /// Whether it is the fix for a link, whose commands may be for either end.
    spans_devices: bool,
    /// A command, with the inner lines of its stanza, and the devices that need it.
    commands: Ordered<BTreeSet<String>>,
}

/// A map that keeps the order in which its keys came.
#[derive(Default)]
struct Ordered<T> {
    entries: Vec<(String, T)>,
    place_of: HashMap<String, usize>,
}

impl<T: Default> Ordered<T> {
    fn entry(&mut self, key: &str) -> &mut T {
        if !self.place_of.contains_key(key) {
            self.place_of.insert(key.to_owned(), self.entries.len());
            self.entries.push((key.to_owned(), T::default()));
        }
        &mut self.entries[self.place_of[key]].1
    }
}

impl FixList {
    /// Adds one subject's fix: lines of advice, each followed by its indented commands.
    pub fn add(&mut self, lines: &[&str], device: Option<&str>) {
        for run in lines.chunk_by(|_, next| next.starts_with("  ")) {
            let (advice, commands) = if run[0].starts_with("  ") { ("", run) } else { (run[0], &run[1..]) };
            let section = self.sections.entry(advice);
            section.spans_devices |= device.is_none();
            section.devices.extend(device.map(str::to_owned));
            for stanza in commands.chunk_by(|_, next| next.starts_with("   ")) {
                section.commands.entry(&stanza.join("\n")).extend(device.map(str::to_owned));
            }
        }
    }

    pub fn into_text(self) -> String {
        let mut lines = Vec::new();
        for (advice, section) in self.sections.entries {
            match advice.strip_suffix(':') {
                // We know no command for this device.
                Some(sentence) if section.commands.entries.is_empty() => lines.push(format!("{sentence}.")),
                _ if advice.is_empty() => {}
                _ => lines.push(advice),
            }
            for (command, devices) in section.commands.entries {
                let is_for_all = section.spans_devices || devices.len() == section.devices.len();
                lines.push(if is_for_all {
                    command
                } else {
                    format!("{command}    # on {}", named(devices))
                });
            }
        }
        lines.join("\n")
    }
}

fn named(devices: BTreeSet<String>) -> String {
    let mut devices = Vec::from_iter(devices);
    devices.sort_by(|a, b| natural_order(a, b));
    first_few(devices.iter().map(|device| shell_word(device)), MOST_DEVICES_NAMED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(fixes: &[(&str, &str)]) -> String {
        let mut list = FixList::default();
        for (device, fix) in fixes {
            list.add(&Vec::from_iter(fix.lines()), Some(device));
        }
        list.into_text()
    }

    #[test]
    fn each_switch_keeps_its_own_commands_although_their_ports_have_the_same_names() {
        let fixes = [
            ("a", "On a:\n  interface 1\n    pfc on"),
            ("b", "On b:\n  interface 1\n    pfc on"),
            ("b", "On b:\n  interface 2\n    pfc on"),
            ("b", "On b:\n  interface 2\n    mtu 9000"),
        ];
        assert_eq!(
            merged(&fixes),
            "On a:\n  interface 1\n    pfc on\n\
             On b:\n  interface 1\n    pfc on\n  interface 2\n    pfc on\n  interface 2\n    mtu 9000"
        );
    }

    #[test]
    fn a_command_that_only_some_hosts_need_names_them() {
        let fixes = [
            ("h10", "Set:\n  both\n  set eth1"),
            ("h9", "Set:\n  both\n  set eth1"),
            ("a;b", "Set:\n  both\n  set eth2"),
        ];
        assert_eq!(merged(&fixes), "Set:\n  both\n  set eth1    # on h9 and h10\n  set eth2    # on 'a;b'");
    }

    #[test]
    fn advice_without_commands_promises_none() {
        assert_eq!(merged(&[("a", "Turn it on:")]), "Turn it on.");
    }
}
