//! What a text says in passing: the kind of NIC, a container, an upgrade, a counter that rose.
//!
//! People write these in their own words, so they are no facts. A hint only orders and selects the causes that are
//! listed for a failure or a poor result.

use std::sync::LazyLock;

use rocectl_model::host::Host;
use rocectl_model::job::Observation;
use serde::Deserialize;

use super::pattern::Pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    hint: Vec<Hint>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the sample is for readers and tests"))]
struct Hint {
    pattern: Pattern,
    #[serde(default)]
    failure: Vec<String>,
    #[serde(default)]
    slowness: Vec<String>,
    sample: String,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("hints.toml")).expect("the tables of the catalogue are valid")
});

/// Whose causes a hint bears on.
#[derive(Clone, Copy)]
pub enum Topic {
    Failure,
    Slowness,
}

/// Each pattern that bears on the topic, with the names by which causes refer to it.
pub fn about(topic: Topic) -> impl Iterator<Item = (&'static Pattern, &'static [String])> {
    TABLE.hint.iter().filter_map(move |hint| {
        let clues = match topic {
            Topic::Failure => hint.failure.as_slice(),
            Topic::Slowness => hint.slowness.as_slice(),
        };
        (!clues.is_empty()).then_some((&hint.pattern, clues))
    })
}

/// Notes the hints of a text on a host that has failed.
pub fn note(text: &str, host: &mut Host) {
    let Some(origin) = host.job.failures().next().map(|(_, origin)| origin.clone()) else { return };
    let found = about(Topic::Failure).filter(|(pattern, _)| pattern.is_match(text));
    for clue in found.flat_map(|(_, clues)| clues) {
        host.job.note(Observation::Hint(clue.clone()), || origin.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_finds_its_sample_between_other_lines() {
        for hint in &TABLE.hint {
            assert!(hint.pattern.is_match(&format!("\n{}\n", hint.sample)), "{}", hint.sample);
            assert!(!hint.failure.is_empty() || !hint.slowness.is_empty(), "{}", hint.sample);
        }
    }

    #[test]
    fn a_tools_words_are_not_taken_for_a_persons() {
        for (topic, text, clue) in [
            (Topic::Failure, "LnkSta: Speed 16GT/s, Width x8 (downgraded)", "regression"),
            (Topic::Failure, "Killed process 12 (python) total-vm:1024kB", "virtual-machine"),
            (Topic::Slowness, "iommu: Default domain type: Passthrough", "in-vm"),
            (Topic::Slowness, "root@gpu-01:~# ib_write_bw", "gpu"),
        ] {
            let mut rows = about(topic).filter(|(_, clues)| clues.iter().any(|own| own == clue));
            assert!(!rows.any(|(pattern, _)| pattern.is_match(text)), "{text}");
        }
    }
}
