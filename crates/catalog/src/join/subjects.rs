//! Says which host or switch each fragment is about.
//!
//! No list says what a machine may be called. Fragments that repeat one another's readings under different headings
//! or file names are *rivals*: they are about different machines, and are named by what differs.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rocectl_intake::transcript::{Heading, HeadingKind};
use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::file_order;
use rocectl_model::text::short_host_name;

use super::labels::{Label, contrast, key};
use super::namesakes;

/// What is known of the machine that one fragment is about.
#[derive(Default)]
pub(crate) struct Clues {
    pub source: Arc<str>,
    pub line: u32,
    pub headings: Vec<Heading>,
    /// What the fragment or its prompt says.
    pub name: Option<String>,
    /// What a prompt said before the last heading.
    pub presumed: Option<String>,
    /// MAC addresses and the like, by the port that has them.
    pub addresses: BTreeMap<String, String>,
    /// A hash of each kind of thing that it says, without the value.
    pub readings: HashSet<u64>,
    /// Whether it holds only a job's messages and variables.
    pub is_log: bool,
    /// Its ports, whose names in a label are no machine's.
    pub ports: Vec<String>,
    /// Fragments of two platforms are never guessed to be one machine's.
    pub platform: Option<&'static str>,
    /// Whether its file's name is its machine's, whatever that looks like.
    pub is_named_by_file: bool,
    /// Whether it says all there is, and so adds to no other fragment.
    pub is_whole: bool,
}

/// Each fragment's machine, or an empty name. `elsewhere` has the names that other evidence gives, such as cabling.
pub(crate) fn names(clues: &mut [Clues], elsewhere: &[&str]) -> Vec<String> {
    namesakes::spell_alike(clues);
    let mut names: Vec<Option<String>> = clues.iter().map(|clues| clues.name.clone()).collect();
    if names.iter().any(Option::is_none) {
        names = Attribution::new(clues, names, elsewhere).finish();
    }
    namesakes::part(clues, names.into_iter().map(Option::unwrap_or_default).collect())
}

impl Clues {
    /// Its headings, the innermost first.
    pub(super) fn heading_labels(&self) -> Vec<Label> {
        let headings = self.headings.iter().map(|it| Heading { title: self.without_ports(&it.title), ..*it });
        headings.flat_map(|heading| Label::of(&heading)).rev().collect()
    }

    /// Its file's name and then its folders, as far as the one that all files are in.
    pub(super) fn path_labels(&self, shared: usize) -> Vec<Label> {
        let path = self.without_ports(&self.source[shared..]);
        path.rsplit('/').map(|part| Label::new(part, HeadingKind::File)).collect()
    }

    fn without_ports(&self, text: &str) -> String {
        let mut text = text.to_owned();
        while let Some(port) =
            rocectl_intake::names::find_in_path(&text, |word| self.ports.iter().any(|it| it == word))
        {
            text = text.replace(port, ",");
        }
        text
    }
}

struct Attribution<'a> {
    clues: &'a [Clues],
    names: Vec<Option<String>>,
    /// Names by their keys.
    known: HashMap<String, String>,
    paths: Vec<Vec<Label>>,
    rivals: Vec<Vec<usize>>,
}

/// For each key, the one name that it goes with. `None` where there are several.
struct Owners<K>(HashMap<K, Option<usize>>);

impl<K: std::hash::Hash + Eq> Owners<K> {
    fn new<I: IntoIterator<Item = K>>(names: &[Option<String>], keys: impl Fn(usize) -> I) -> Self {
        let mut owners = HashMap::default();
        for index in (0..names.len()).filter(|&index| names[index].is_some()) {
            for key in keys(index) {
                let owner = owners.entry(key).or_insert(Some(index));
                *owner = owner.filter(|&earlier| names[earlier] == names[index]);
            }
        }
        Self(owners)
    }

    /// A fragment of that name.
    fn get(&self, key: &K) -> Option<usize> {
        *self.0.get(key)?
    }
}

impl<'a> Attribution<'a> {
    fn new(clues: &'a [Clues], names: Vec<Option<String>>, elsewhere: &[&str]) -> Self {
        let shared = shared_folder(clues);
        let paths = clues.iter().map(|clues| clues.path_labels(shared)).collect();
        let mut this = Self { clues, names, known: HashMap::default(), paths, rivals: rivals(clues) };
        let stated = clues.iter().flat_map(|clues| [&clues.name, &clues.presumed]).flatten();
        stated.map(String::as_str).chain(elsewhere.iter().copied()).for_each(|name| this.learn(name));
        this
    }

    fn learn(&mut self, name: &str) {
        for spelling in [name, short_host_name(name)] {
            self.known.entry(key(spelling)).or_insert_with(|| name.to_owned());
        }
    }

    /// Names each fragment that has no name yet, and for which `name` gives one.
    fn settle(&mut self, name: impl Fn(&Self, usize) -> Option<String>) {
        let open = (0..self.names.len()).filter(|&index| self.names[index].is_none());
        let found: Vec<(usize, String)> =
            open.filter_map(|index| Some((index, name(self, index)?))).collect();
        for (index, name) in found {
            self.learn(&name);
            self.names[index] = Some(self.known[&key(&name)].clone())
                .filter(|known| known.len() == name.len())
                .or(Some(name));
        }
    }

    /// The surest clue comes first.
    fn finish(mut self) -> Vec<Option<String>> {
        let clues = self.clues;
        let by_address = Owners::new(&self.names, |index| clues[index].addresses.values());
        self.settle(|this, index| {
            let owner = clues[index].addresses.values().find_map(|address| by_address.get(&address))?;
            this.names[owner]
                .clone()
                .filter(|_| !namesakes::are_different(&clues[index].addresses, &clues[owner].addresses))
        });
        self.by_headings();
        self.settle(|_, index| clues[index].presumed.clone());
        self.by_neighbours_in_file();
        self.by_paths();
        self.by_elimination();
        self.settle(Self::last_resort);
        self.names
    }

    fn by_headings(&mut self) {
        let labels: Vec<Vec<Label>> = self.clues.iter().map(Clues::heading_labels).collect();
        // Output under no heading is no heading's sibling.
        self.by_labels(&labels, |index| !labels[index].is_empty());
        let clues = self.clues;
        let is_telling = |index: usize, label: &Label| match label.kind {
            HeadingKind::Title => true,
            HeadingKind::File => !clues[index].is_log || clues[index].presumed.is_none(),
            HeadingKind::Label => !clues[index].is_log && clues[index].platform.is_none(),
        };
        self.settle(|_, index| {
            labels[index].iter().filter(|label| is_telling(index, label)).find_map(Label::numbered_name)
        });
    }

    /// A label names a known machine, or else differs from those of the fragment's rivals.
    fn by_labels(&mut self, labels: &[Vec<Label>], has_rivals: impl Fn(usize) -> bool) {
        let mention = |this: &Self, index: usize| {
            // `gpu-1/a01.txt` is not about gpu-1.
            let numbered = labels[index].iter().position(|label| label.numbered_name().is_some());
            let mut labels = labels[index].iter().take(numbered.map_or(usize::MAX, |last| last + 1));
            labels.find_map(|label| label.mention(&this.known)).cloned()
        };
        self.settle(mention);
        let mut contrasted = vec![None; labels.len()];
        for rivals in
            self.rivals.iter().filter(|rivals| rivals.iter().any(|&index| self.names[index].is_none()))
        {
            let rivals = Vec::from_iter(rivals.iter().copied().filter(|&index| has_rivals(index)));
            let names = contrast(&Vec::from_iter(rivals.iter().map(|&index| labels[index].as_slice())));
            rivals.into_iter().zip(names).for_each(|(index, name)| contrasted[index] = name);
        }
        self.settle(|_, index| contrasted[index].clone());
        self.settle(mention);
    }

    /// The nearest named fragment above, or else the file's only name.
    fn by_neighbours_in_file(&mut self) {
        let clues = self.clues;
        let named = (0..clues.len()).filter(|&index| self.names[index].is_some());
        let named: BTreeMap<_, _> =
            named.map(|index| ((&*clues[index].source, clues[index].line), index)).collect();
        let in_file = Owners::new(&self.names, |index| [&clues[index].source]);
        self.settle(|this, index| {
            let Clues { source, line, is_log, .. } = &clues[index];
            let above = named.range((&**source, 0)..=(&**source, *line)).next_back().map(|(_, &above)| above);
            // A job's lines name their hosts one by one, so a line that does not is no likelier the last one's.
            let above = above.filter(|_| !is_log);
            this.name_of(in_file.get(&source).or(above)?, index)
        });
    }

    fn name_of(&self, other: usize, index: usize) -> Option<String> {
        let (own, theirs) = (&self.clues[index], &self.clues[other]);
        let suits =
            own.platform.zip(theirs.platform).is_none_or(|(a, b)| a == b || a.is_empty() || b.is_empty());
        self.names[other].clone().filter(|_| suits && !own.is_whole)
    }

    fn by_paths(&mut self) {
        let (clues, paths) = (self.clues, std::mem::take(&mut self.paths));
        // `spine-lldp.txt` is about the switch in `spine.cfg`, whatever that calls itself.
        let words = |index: usize| Vec::from_iter(paths[index].iter().flat_map(Label::own_words));
        let by_words = Owners::new(&self.names, |index| Some(words(index)).filter(|words| !words.is_empty()));
        self.settle(|this, index| this.name_of(by_words.get(&words(index))?, index));
        self.by_labels(&paths, |_| true);
        self.settle(|_, index| paths[index][0].own_name().filter(|_| clues[index].is_named_by_file));
        // A job's log is often numbered for other reasons, unless there is a series of them.
        let numbered = |index: usize| paths[index].iter().find_map(Label::numbered_name);
        let series = |name: &str| key(name).replace(char::is_numeric, "");
        let mut members: HashMap<String, HashSet<String>> = HashMap::default();
        for name in (0..clues.len()).filter_map(|index| self.names[index].clone().or_else(|| numbered(index)))
        {
            members.entry(series(&name)).or_default().insert(name);
        }
        self.settle(|_, index| {
            numbered(index).filter(|name| !clues[index].is_log || members[&series(name)].len() > 1)
        });
        self.paths = paths;
    }

    /// The only machine in the folder, the only one at all, or the only one with such a port.
    fn by_elimination(&mut self) {
        let clues = self.clues;
        let in_folder = Owners::new(&self.names, |index| [folder(&clues[index].source)]);
        let anywhere = Owners::new(&self.names, |_| [()]);
        let with_port = Owners::new(&self.names, |index| &clues[index].ports);
        let mut said: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, name) in
            self.names.iter().enumerate().filter_map(|(index, name)| Some((index, name.clone()?)))
        {
            said.entry(name).or_default().push(index);
        }
        self.settle(|this, index| {
            let own = &clues[index];
            let by_port = || own.ports.iter().find_map(|port| with_port.get(&port));
            let name = this.name_of(
                in_folder.get(&folder(&own.source)).or(anywhere.get(&())).or_else(by_port)?,
                index,
            )?;
            // What says the same again, at no known time, may be another machine's.
            let is_repeat = |other: &Clues| {
                let is_timed = || !file_order::times(&own.source[folder(&own.source).len()..]).is_empty();
                !own.is_log
                    && !other.readings.is_disjoint(&own.readings)
                    && !is_timed()
                    && file_order::compare(&own.source, &other.source).is_none()
            };
            (!said[&name].iter().any(|&other| is_repeat(&clues[other]))).then_some(name)
        });
    }

    /// These only give a name to what stands alone anyway.
    fn last_resort(&self, index: usize) -> Option<String> {
        static PLAIN_NAME: LazyRegex = lazy_regex!("^[a-z]{1,7}(?:[0-9]{1,3}-[a-z]{0,7}|-)?[0-9]{1,4}$");
        let clues = &self.clues[index];
        let mut folders =
            folder(&clues.source).rsplit('/').skip(1).take(2).map(|name| Label::new(name, HeadingKind::File));
        if clues.platform.is_some() {
            return self.paths[index]
                .iter()
                .find_map(Label::own_name)
                .or_else(|| folders.find_map(|label| label.own_name()));
        }
        let is_alone =
            self.names.iter().all(Option::is_none) && self.paths.iter().all(|path| path.len() == 1);
        let name = if self.clues.len() == 1 { self.paths[index][0].numbered_name() } else { None };
        name.or_else(|| folders.next()?.numbered_name()).filter(|name| is_alone && PLAIN_NAME.is_match(name))
    }
}

/// The sets of fragments that repeat one another's readings.
pub(super) fn rivals(clues: &[Clues]) -> Vec<Vec<usize>> {
    fn leader(leaders: &mut [usize], mut index: usize) -> usize {
        while leaders[index] != index {
            leaders[index] = leaders[leaders[index]];
            index = leaders[index];
        }
        index
    }
    let mut leaders = Vec::from_iter(0..clues.len());
    let mut first_with: HashMap<u64, usize> = HashMap::default();
    for (index, clues) in clues.iter().enumerate() {
        for &reading in &clues.readings {
            let (earlier, own) = (*first_with.entry(reading).or_insert(index), leader(&mut leaders, index));
            leaders[own] = leader(&mut leaders, earlier);
        }
    }
    let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    (0..clues.len()).for_each(|index| sets.entry(leader(&mut leaders, index)).or_default().push(index));
    sets.into_values().filter(|set| set.len() > 1).collect()
}

fn folder(source: &str) -> &str {
    &source[..source.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The length of the folder that every source is in.
pub(super) fn shared_folder(clues: &[Clues]) -> usize {
    let mut shared = clues.first().map_or("", |first| folder(&first.source));
    while !clues.iter().all(|clues| clues.source.starts_with(shared)) {
        shared = folder(&shared[..shared.len() - 1]);
    }
    shared.len()
}
