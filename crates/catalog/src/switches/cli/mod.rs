//! What EOS, NX-OS and OS10 have in common: interfaces, class maps and policy maps.

pub mod amend;
mod find;
pub mod interfaces;
pub mod lines;
pub mod links;
pub mod policy;
pub mod queuing;
pub mod write;

use std::sync::Arc;

use foldhash::HashMap;
use rocectl_intake::text::Line;
use rocectl_model::switch::{PfcMode, SwitchPort};
use rocectl_model::{Fact, PrioritySet};

use super::Platform;
use super::notes::{Notes, derived, set};
use super::syntax::Statement;
use super::syntax::blocks::{self, Block};
use super::views::{Grammar, ports};

/// What sets one of these dialects apart from the others.
pub struct Cli {
    /// How its running configuration spells a port and a channel.
    pub port_kind: &'static str,
    pub channel_kind: &'static str,
    /// How its own lines start that open a block, and those that are never inside one.
    pub headings: &'static [&'static str],
    pub globals: &'static [&'static str],
    /// Whether a class map needs all its lines to match unless it says otherwise.
    pub matches_all: bool,
    /// Whether `switchport mode` undoes an earlier `no switchport`.
    pub mode_ends_routing: bool,
    /// What a whole running configuration ends with.
    pub last_line: Option<&'static str>,
    /// Whether blocks that have no platform's marks look like its own.
    pub is_habit: fn(&[Block]) -> bool,
    /// The model, if this line at the top of a configuration names it.
    pub model_in_comment: fn(&str) -> Option<&str>,
    /// Set if it is parsed by its own statements, and not as the dialects that descend from Cisco's are.
    pub grammar: Option<&'static Grammar>,
}

impl Cli {
    pub const USUAL: Self = Self {
        port_kind: "Ethernet",
        channel_kind: "port-channel",
        headings: &[],
        globals: &[],
        matches_all: false,
        mode_ends_routing: false,
        last_line: None,
        is_habit: |_| false,
        model_in_comment: |_| None,
        grammar: None,
    };
}

impl Platform {
    pub(super) fn cli(&self) -> &Cli {
        self.cli.as_ref().unwrap_or(&Cli::USUAL)
    }

    pub(super) fn parse(&self, source: &Arc<str>, lines: &[Line<'_>]) -> Vec<Block> {
        match self.cli().grammar {
            Some(grammar) => grammar.parse(source, lines),
            None => blocks::parse(source, lines),
        }
    }
}

/// What the `interface` headings name.
pub fn port_names(blocks: &[Block]) -> impl Iterator<Item = String> {
    let stanzas = blocks.iter().filter(|block| block.head.word(0) == "interface");
    stanzas.map(|block| block.head.words_from(1).concat())
}

/// The lines of each named object of one kind. A repeated block adds to the earlier one.
pub struct Named<'a> {
    kind: &'static str,
    bodies: HashMap<&'a str, Vec<&'a Statement>>,
}

impl<'a> Named<'a> {
    /// From the blocks whose heading is one of `starts`, then options, then the name.
    pub fn new(kind: &'static str, blocks: &'a [Block], starts: &[&[&str]]) -> Self {
        let mut bodies: HashMap<_, Vec<_>> = HashMap::default();
        for block in blocks {
            let words = block.head.words();
            let untyped = |start: &[&str]| start.len() > 1 || block.head.word(1) != "type";
            if starts
                .iter()
                .any(|start| words.len() > start.len() && words.starts_with(start) && untyped(start))
            {
                bodies.entry(words[words.len() - 1]).or_default().extend(&block.body);
            }
        }
        Self { kind, bodies }
    }

    pub fn defined(&self, name: &str) -> Option<&[&'a Statement]> {
        self.bodies.get(name).map(Vec::as_slice)
    }

    /// The object that a statement names last. A switch refuses a reference to one that it does not
    /// have, so that is `Ok(None)`; in an excerpt it may be defined elsewhere.
    pub fn follow(&self, user: &Statement, notes: &mut Notes) -> Result<Option<&[&'a Statement]>, Unseen> {
        let name = referent(user);
        if let Some(body) = self.defined(name) {
            return Ok(Some(body));
        }
        notes.undefined(self.kind, name, &user.origin);
        if notes.is_excerpt { Err(Unseen) } else { Ok(None) }
    }

    /// The same, for a reference that may be absent.
    pub fn bound(&self, user: Option<&Statement>, notes: &mut Notes) -> Result<&[&'a Statement], Unseen> {
        Ok(user.map(|user| self.follow(user, notes)).transpose()?.flatten().unwrap_or_default())
    }
}

/// The definition is outside the excerpt.
#[derive(Debug, Clone, Copy)]
pub struct Unseen;

/// The name that a statement refers to.
pub fn referent(user: &Statement) -> &str {
    user.words().into_iter().rfind(|word| *word != "no-stats").unwrap_or_default()
}

/// Lines without a leading `no` or `default`, and whether they had one.
pub fn unnegated<'w, 'a>(words: &'w [&'a str]) -> (&'w [&'a str], bool) {
    match words {
        ["no" | "default", rest @ ..] => (rest, true),
        _ => (words, false),
    }
}

/// The last line that `is_it` accepts, unless that one is negated.
pub fn in_force<'a>(
    lines: impl IntoIterator<Item = &'a Statement>,
    is_it: impl Fn(&[&str]) -> bool,
) -> Option<&'a Statement> {
    let last = lines.into_iter().filter(|line| is_it(unnegated(&line.words()).0)).last();
    last.filter(|line| !matches!(line.word(0), "no" | "default"))
}

pub fn system_qos(blocks: &[Block]) -> Vec<&Statement> {
    blocks
        .iter()
        .filter(|block| block.head.starts_with(&["system", "qos"]))
        .flat_map(|block| &block.body)
        .collect()
}

/// The name of the interface that ends VXLAN tunnels, whose name starts with `kind`.
pub fn tunnel(blocks: &[Block], kind: &str) -> Fact<String> {
    let mut heads = blocks.iter().map(|block| &block.head);
    let found = heads.find(|head| head.word(0) == "interface" && head.word(1).starts_with(kind));
    found.map_or_else(Fact::default, |head| head.fact(head.words_from(1).concat()))
}

/// Identifies bindings for [`super::notes::Shared`]: ports that name the same objects share their QoS.
pub fn names<const N: usize>(bindings: [Option<&Statement>; N]) -> [Option<String>; N] {
    bindings.map(|binding| binding.map(|binding| referent(binding).to_owned()))
}

/// Reports the lines that `is_unknown` accepts, and gives an unknown class if there are any.
pub fn unknown_class<'a>(
    lines: impl IntoIterator<Item = &'a Statement>,
    is_unknown: impl Fn(&[&str]) -> bool,
    notes: &mut Notes,
) -> Option<Fact<u8>> {
    let unknown = lines.into_iter().filter(|line| is_unknown(&line.words()));
    unknown.map(|line| notes.unread(&line.origin)).last()
}

/// Reads `priority-flow-control mode`, and reports any line of that family that is not in `others`.
pub fn pfc_mode(
    lines: &[Statement],
    default: Fact<PfcMode>,
    others: &[&str],
    notes: &mut Notes,
) -> Fact<PfcMode> {
    let mut mode = default.clone();
    for line in lines {
        let read = match unnegated(&line.words()) {
            (["priority-flow-control", other, ..], _) if others.contains(other) => continue,
            (["priority-flow-control", ..], true) => default.clone(),
            (
                ["priority-flow-control", "mode", "on"] | ["priority-flow-control", "mode", "on", "send-tlv"],
                _,
            ) => line.fact(PfcMode::On),
            (["priority-flow-control", "mode", "auto"], _) => line.fact(PfcMode::Auto),
            (["priority-flow-control", "mode", "off"], _) => line.fact(PfcMode::Off),
            (["priority-flow-control", ..], _) => notes.unread(&line.origin),
            _ => continue,
        };
        set(&mut mode, read);
    }
    mode
}

/// Sets a port's PFC from its mode and the no-drop classes of its policy.
pub fn set_pfc(port: &mut SwitchPort, mode: Fact<PfcMode>) {
    let mut paused: Option<Fact<PrioritySet>> = None;
    for class in port.qos.classes.values() {
        let so_far = paused.as_ref().and_then(Fact::value).copied().unwrap_or_default();
        match (class.no_drop.value(), class.priority.value()) {
            (Some(true), Some(&Some(priority))) => {
                paused = Some(derived(&class.no_drop, |_| so_far.with(priority)))
            }
            (Some(_), _) => drop(paused.get_or_insert_with(|| derived(&class.no_drop, |_| so_far))),
            (None, _) => {
                paused = Some(derived(&class.no_drop, |_| so_far));
                break;
            }
        }
    }
    ports::set_pfc(port, mode, paused.unwrap_or_default());
}
