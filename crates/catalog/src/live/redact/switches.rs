//! Replaces names and addresses in switches' transcripts, so that they still join each other and the hosts.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Captures;
use rocectl_intake::names::is_name;
use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::switch::Switch;
use rocectl_model::text::short_host_name;

use super::{Redactor, after_domain};
use crate::switches::collect::{Transcript, without_statements};
use crate::switches::{FACTORY_NAMES, NeighbourColumns, is_port};

/// Tables cut a description to about this length.
const CUT_DESCRIPTIONS: std::ops::RangeInclusive<usize> = 12..=30;
/// A shorter description may be a word that the output has for its own reasons.
const SHORTEST_DESCRIPTION: usize = 8;
/// Room for an alias or an IPv6 address in place of the shortest name.
const WIDER_BY: usize = 40;

/// Statements that name people, places or the organisation.
static PERSONAL: LazyRegex = lazy_regex!(
    "^(?:user(?:name)?s?|login|local-user|location|contact|dns|domain[-_](?:name|list|search)|ntp(?:_server)?",
    "|syslog(?:_server)?|logging|message)$"
);
static LABELLED: LazyRegex = lazy_regex!(
    r#"(?i-u:(?<serial>\b(?:serial[ _-]?(?:number|no)|vendor[ _-]?sn|(?:processor )?board id)"?(?: +is| *:)? +"?)"#,
    r#"|(?<user>\b(?:by|user) '?)|\bdescr(?:iption)?"?:? +"?)(?<value>[^\n";]+)"#,
);

impl Redactor {
    /// `hosts` has what the hosts call themselves, so that LLDP's name for one gets the alias of its snapshot.
    pub fn redact_switches(&self, transcripts: &mut [&mut Transcript], hosts: &[&str]) {
        let switches: Vec<Vec<Switch>> = transcripts.iter().map(|it| it.switches()).collect();
        let ports = switches.iter().flatten().flat_map(|switch| &switch.ports);
        let neighbours = ports.flat_map(|port| [&port.seen_neighbour, &port.intended_neighbour]);
        let neighbours = neighbours.flat_map(|fact| fact.readings()).map(|known| known.value.device.as_str());
        let own = transcripts.iter().map(|transcript| transcript.name.as_str());
        let mut aliases = BTreeMap::new();
        for name in hosts.iter().copied().chain(own).chain(neighbours) {
            let short = short_host_name(name).to_lowercase();
            if is_name(name) && self.addresses(name) == name && !FACTORY_NAMES.contains(&short.as_str()) {
                aliases.entry(short).or_insert_with(|| self.alias("host", name));
            }
        }
        let names = Words::new(aliases);
        for (transcript, switches) in transcripts.iter_mut().zip(&switches) {
            let descriptions = descriptions(switches);
            let hide = |text: &str| names.replace(&self.addresses(&descriptions.replace(text)));
            for answer in &mut transcript.answers {
                answer.text = if answer.is_configuration {
                    let text = self.labelled(&without_statements(&answer.text, &PERSONAL));
                    names.replace(&self.addresses(&text))
                } else {
                    by_cell(&self.labelled(&answer.text), hide)
                };
            }
            transcript.name = hide(&transcript.name);
        }
    }

    /// Serial numbers, users and descriptions, where a label says what they are.
    fn labelled(&self, text: &str) -> String {
        let hide = |found: &Captures<'_>| {
            let value = &found["value"];
            let label = &found[0][..found[0].len() - value.len()];
            let (word, rest) = value.split_at(value.find([' ', '\'']).unwrap_or(value.len()));
            match (found.name("serial"), found.name("user")) {
                (Some(_), _) => format!("{label}{}{rest}", self.alias("serial", word)),
                (_, Some(_)) => format!("{label}{}{rest}", masked(word)),
                _ if is_port(value) => found[0].to_owned(),
                _ => format!("{label}{}", masked(value)),
            }
        };
        let is_heading = |line: &str| line.contains("Description  ") || line.contains("Description Neighbor");
        let line = |line: &str| {
            if is_heading(line) { line.to_owned() } else { LABELLED.replace_all(line, hide).into() }
        };
        text.split_inclusive('\n').map(line).collect()
    }
}

fn masked(text: &str) -> String {
    text.chars().map(|c| if c.is_alphanumeric() { 'x' } else { c }).collect()
}

/// Each port's description as tables show it, with a mask of the same width.
fn descriptions(switches: &[Switch]) -> Words {
    let ports = switches.iter().flat_map(|switch| &switch.ports);
    let whole: BTreeSet<&str> = ports.filter_map(|port| Some(port.description.value()?.as_str())).collect();
    let shown = whole.into_iter().flat_map(|text| {
        CUT_DESCRIPTIONS.filter_map(move |length| text.get(..length)).chain([text]).map(str::trim_end)
    });
    // A description that is only a neighbour's name is left for that name's alias.
    let is_prose = |text: &&str| text.len() >= SHORTEST_DESCRIPTION && !is_name(text) && !is_port(text);
    Words::new(shown.filter(is_prose).map(|text| (text.to_lowercase(), masked(text))).collect())
}

/// Neighbour tables are read by position, so their columns are widened to hold what `hide` gives.
fn by_cell(text: &str, hide: impl Fn(&str) -> String) -> String {
    let mut columns = None;
    let line = |line: &str| {
        let heading = NeighbourColumns::of(line);
        let is_heading = heading.is_some();
        columns = heading.or(columns.take());
        let Some(cells) = columns.as_ref().and_then(|columns| columns.cells(line, is_heading)) else {
            return hide(line) + "\n";
        };
        let padded = cells.iter().map(|&(cell, width)| format!("{:1$}", hide(cell), width + WIDER_BY));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    text.lines().map(line).collect()
}

/// Texts with their replacements, which are found in any case where they stand as words.
struct Words {
    searcher: AhoCorasick,
    replacements: Vec<String>,
}

impl Words {
    fn new(words: BTreeMap<String, String>) -> Self {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        let searcher = builder.build(words.keys()).expect("the words of a fabric are far below the limit");
        Self { searcher, replacements: words.into_values().collect() }
    }

    fn replace(&self, text: &str) -> String {
        let (mut replaced, mut from) = (String::with_capacity(text.len()), 0);
        for found in self.searcher.find_iter(text) {
            // A name without a digit may also be the start of a keyword, as `core` is of `core-dump`.
            let is_plain = !text[found.range()].contains(|c: char| c.is_ascii_digit());
            let joins = |c: char| c.is_ascii_alphanumeric() || is_plain && "-_".contains(c);
            let rest = &text[found.end()..];
            if found.start() >= from && !text[..found.start()].ends_with(joins) && !rest.starts_with(joins) {
                replaced.extend([&text[from..found.start()], &self.replacements[found.pattern().as_usize()]]);
                from = text.len() - after_domain(rest).len();
            }
        }
        replaced + &text[from..]
    }
}
