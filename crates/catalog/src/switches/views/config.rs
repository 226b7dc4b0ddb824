//! The statements that are in force, by view and by key.

use std::collections::BTreeMap;

use rocectl_model::{Fact, Gap, Origin};

use super::{Grammar, Line, Mode, Part, Standing, matched, ports};
use crate::switches::notes::Notes;
use crate::switches::parts::PerPort;
use crate::switches::syntax::Statement;
use crate::switches::syntax::blocks::Block;

#[derive(Clone)]
pub struct Entry {
    /// Normalised: its key, and then its value.
    pub line: Statement,
    key_length: usize,
    /// Set if it is not understood.
    pub unread: Option<Part>,
}

impl Entry {
    pub fn value(&self) -> Vec<&str> {
        self.line.words().split_off(self.key_length)
    }

    /// The first word of the value, or nothing.
    pub fn first(&self) -> &str {
        self.line.word(self.key_length)
    }

    pub fn is_on(&self) -> bool {
        self.first() == "on"
    }

    pub fn origin(&self) -> &Origin {
        &self.line.origin
    }

    pub fn fact<T>(&self, value: T) -> Fact<T> {
        self.line.fact(value)
    }

    /// The value, or a report if it could not be read.
    pub fn read<T>(&self, value: Option<T>, notes: &mut Notes) -> Fact<T> {
        notes.read(value, self.origin())
    }
}

#[derive(Clone, Default)]
pub struct View {
    /// Its heading with the most options.
    pub head: Option<Statement>,
    entries: BTreeMap<String, Entry>,
}

/// Sets a key, or removes it and the keys that start with it.
type Change = (String, Option<Entry>);

impl View {
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key).filter(|entry| entry.unread.is_none())
    }

    /// The entries whose keys start with these words.
    pub fn under<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a Entry> + Clone + use<'a> {
        let entries = self.entries.range(start.to_owned()..format!("{start}!")).map(|(_, entry)| entry);
        entries.filter(|entry| entry.unread.is_none())
    }

    /// Each with its key, and those that are not understood too.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(key, entry)| (key.as_str(), entry))
    }

    /// Takes the other's entries that `is_inherited` accepts, for the keys that this one lacks.
    pub fn inherit(&mut self, other: &Self, is_inherited: impl Fn(&str) -> bool) {
        for (key, entry) in other.entries().filter(|(key, _)| is_inherited(key)) {
            self.entries.entry(key.to_owned()).or_insert_with(|| entry.clone());
        }
    }

    fn apply(&mut self, changes: impl IntoIterator<Item = Change>) {
        for (key, entry) in changes {
            if let Some(entry) = entry {
                self.entries.insert(key, entry);
                continue;
            }
            let gone = self.entries.range(key.clone()..format!("{key}!")).map(|(key, _)| key.clone());
            for key in Vec::from_iter(gone) {
                self.entries.remove(&key);
            }
        }
    }
}

pub struct Config {
    pub grammar: &'static Grammar,
    pub global: View,
    /// By their headings.
    objects: BTreeMap<String, View>,
    /// Ports and channels, in natural order.
    pub interfaces: Vec<(String, View)>,
}

impl Config {
    pub fn read(grammar: &'static Grammar, blocks: &[Block], notes: &mut Notes) -> Self {
        let mut config =
            Self { grammar, global: View::default(), objects: BTreeMap::new(), interfaces: Vec::new() };
        let mut interfaces = PerPort::new();
        let mut last: Option<(&Mode, Statement)> = None;
        for Block { head, body } in blocks.iter().filter(|block| block.head.word(0) != "commit") {
            let lines = grammar.lines(head);
            let Some(first) = lines.first() else { continue };
            let mut body = &body[..];
            match (grammar.view_of(first), &last) {
                (Some((_, length)), _) if first.1 => {
                    config.objects.remove(&first.0.words()[..length].join(" "));
                    last = None;
                }
                (Some((mode, _)), _) => last = Some((mode, first.0.clone())),
                // A command that only displays something parts a typed session, and leaves the view open.
                (None, Some((mode, _))) if goes_on_in(mode, first) && !grammar.global.knows(first) => {
                    body = std::slice::from_ref(head);
                }
                (None, _) => {
                    config.global.apply(lines.iter().filter_map(|line| change(&grammar.global, line)));
                    last = None;
                }
            }
            let Some((mode, heading)) = &last else { continue };
            let changes = grammar.changes(mode, body);
            if mode.heading == ports::HEADING {
                grammar.add_to_interfaces(heading, &changes, &mut interfaces, notes);
                continue;
            }
            let words = heading.words();
            let name = words[..matched(mode.heading, &words).unwrap_or(words.len())].join(" ");
            let view = config.objects.entry(name).or_default();
            if view.head.as_ref().is_none_or(|old| old.words().len() <= words.len()) {
                view.head = Some(heading.clone());
            }
            view.apply(changes);
        }
        for name in interfaces.names() {
            let mut view = View::default();
            view.apply(interfaces.of(name).iter().cloned());
            config.interfaces.push((name.to_owned(), view));
        }
        config
    }

    pub fn object(&self, heading: &str) -> Option<&View> {
        self.objects.get(heading)
    }

    /// The objects whose headings start with these words.
    pub fn objects<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a View> + use<'a> {
        self.objects.range(kind.to_owned()..format!("{kind}!")).map(|(_, view)| view)
    }

    /// Makes an object that the switch has although no file shows it.
    pub fn add_built_in(&mut self, heading: &str) {
        self.objects.entry(heading.to_owned()).or_default();
    }

    /// The object that a statement names. A switch refuses a statement that names one that it does not have, so that
    /// is `Ok(None)`. The error is for one that may be outside an excerpt, or has a line that is not understood.
    pub fn follow(
        &self,
        kind: &'static str,
        name: &str,
        user: &Origin,
        notes: &mut Notes,
    ) -> Result<Option<&View>, Gap> {
        let Some(view) = self.object(&format!("{kind} {name}")) else {
            let gap = notes.undefined(kind, name, user);
            return if notes.is_excerpt { Err(gap) } else { Ok(None) };
        };
        let unread = view.entries().filter(|(_, entry)| entry.unread.is_some());
        let mut gaps = Vec::from_iter(unread.map(|(_, entry)| notes.not_understood(entry.origin())));
        gaps.pop().map_or(Ok(Some(view)), Err)
    }

    /// The same for a statement that may be absent, and whose value starts with the name.
    pub fn bound(
        &self,
        kind: &'static str,
        user: Option<&Entry>,
        notes: &mut Notes,
    ) -> Result<Option<&View>, Gap> {
        user.map_or(Ok(None), |user| self.follow(kind, user.first(), user.origin(), notes))
    }

    /// Each statement with its whole path, for an editor.
    pub fn lines(&self) -> Vec<String> {
        let text = |(_, entry): (_, &Entry)| entry.line.words().join(" ");
        let mut lines = Vec::from_iter(self.global.entries().map(text));
        let interfaces = self.interfaces.iter().map(|(name, view)| (format!("interface {name}"), view));
        for (heading, view) in self.objects.iter().map(|(name, view)| (name.clone(), view)).chain(interfaces)
        {
            lines.push(heading.clone());
            lines.extend(view.entries().map(|entry| format!("{heading}\n{}", text(entry))));
        }
        lines
    }
}

fn goes_on_in(mode: &Mode, line: &Line) -> bool {
    mode.knows(line) && !ports::KEYS.iter().any(|key| matched(key, &line.0.words()).is_some())
}

fn change(mode: &Mode, (line, removes): &Line) -> Option<Change> {
    let words = line.words();
    let (key_length, unread) = match mode.standing(&words) {
        Standing::Setting(length) => (length, None),
        _ if *removes => (words.len(), None),
        Standing::Unread(part) => (words.len(), Some(part)),
        Standing::Harmless | Standing::Irrelevant => return None,
    };
    Some((
        words[..key_length].join(" "),
        (!removes).then(|| Entry { line: line.clone(), key_length, unread }),
    ))
}

impl Grammar {
    /// What one statement stands for, such as the settings that turning RoCE on brings.
    pub fn expansion(&self, mode: &Mode, statement: &Statement, lines: &[&str]) -> View {
        let lines = lines.iter().map(|line| statement.reworded(&Vec::from_iter(line.split(' '))));
        let mut view = View::default();
        view.apply(self.changes(mode, &Vec::from_iter(lines)));
        view
    }

    fn changes(&self, mode: &Mode, body: &[Statement]) -> Vec<Change> {
        let (mut changes, mut inner) = (Vec::new(), Vec::<String>::new());
        for (line, removes) in body.iter().flat_map(|statement| self.lines(statement)) {
            let words = line.words();
            let is_inner_heading = matched(mode.inner, &words).is_some();
            let under: &[String] = if is_inner_heading { &[] } else { &inner[..] };
            let whole = Vec::from_iter(under.iter().map(String::as_str).chain(words.iter().copied()));
            changes.extend(change(mode, &(line.reworded(&whole), removes)));
            if is_inner_heading && !removes {
                inner = words.iter().map(|&word| word.to_owned()).collect();
            }
        }
        changes
    }

    fn add_to_interfaces(
        &self,
        heading: &Statement,
        changes: &[Change],
        interfaces: &mut PerPort<Change>,
        notes: &mut Notes,
    ) {
        if interfaces.is_full() {
            return;
        }
        let names = self.interfaces(&heading.words_from(1)).unwrap_or_else(|error| {
            notes.report(&heading.origin, &format!("this stanza was not read: {error}"));
            Vec::new()
        });
        let is_front_panel =
            heading.words().iter().any(|word| word.contains('/')) && !heading.word(1).starts_with(['M', 'm']);
        if names.is_empty() && is_front_panel && changes.iter().any(|(key, _)| !ports::is_about_link(key)) {
            notes.report(
                &heading.origin,
                "this stanza was not read: it names no kind of port that rocectl knows",
            );
        }
        let (subinterfaces, own): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| name.contains('.'));
        interfaces.add(own, changes, &heading.origin, notes);
        if subinterfaces.is_empty() {
            return;
        }
        // A subinterface gives its port addresses and tags. Its own QoS is not modelled, so that reads as unknown.
        let tagged = Entry { line: heading.reworded(&[ports::TAGGED, "on"]), key_length: 1, unread: None };
        let for_parent = |(key, entry): &Change| {
            let entry = entry.clone()?;
            let is_address = key.starts_with("ip address") || key.starts_with("ipv6 address");
            let unread = Some(Part::Classes).filter(|_| !is_address);
            (is_address || !ports::is_about_link(key)).then(|| match unread {
                Some(_) => (format!("subinterface {key}"), Some(Entry { unread, ..entry })),
                None => (key.clone(), Some(entry)),
            })
        };
        let changes = Vec::from_iter(
            changes.iter().filter_map(for_parent).chain([(ports::TAGGED.to_owned(), Some(tagged))]),
        );
        let parents = subinterfaces.iter().filter_map(|name| Some(name.split_once('.')?.0.to_owned()));
        interfaces.add(parents, &changes, &heading.origin, notes);
    }
}
