//! Reads what jobs print and how they are started, one line at a time and in bounded memory.
//!
//! These lines turn up anywhere, behind any launcher's prefix, so they are found by their words and not by the
//! command above them. Messages are rows of the tables in this folder. Scripts and command lines have readers.

mod complaints;
mod container;
mod entry;
pub(crate) mod hints;
mod index;
mod literals;
mod meaning;
mod pattern;
mod perftest;
mod prefilter;
mod repeats;
mod secrets;
mod share;
mod signature;
mod stamp;
mod symptoms;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use complaints::LONGEST_TICKET;
pub use index::literals;
pub use prefilter::{Census, Prefilter};
use rocectl_intake::transcript::{Block, Heading, HeadingKind};
use rocectl_model::host::Host;
use rocectl_model::job::Observation;
pub(crate) use share::{is_bare, share};
pub(crate) use symptoms::{causes_of, symptom_of_status};

use crate::benchmarks::BenchmarkReader;
use entry::{Entry, after};
use index::{INDEX, Match, Owner};
use signature::TABLES;

/// The rest of a longer line is not read.
const LONGEST_MESSAGE: usize = 16 << 10;
/// So much of what stands before a message belongs to it.
const LONGEST_LEAD: usize = 280;

/// A short line so far below a failure may give its errno.
const ERRNO_WITHIN: u32 = 5;
const LONGEST_ERRNO_LINE: usize = 80;

type Reader = fn(&mut Entry<'_>, &mut Scripts);

/// Each reader of command lines and scripts, with words of which its lines have at least one.
const READERS: [(&[&str], Reader); 3] = [
    (perftest::WORDS, |entry, _| _ = perftest::read_options(entry)),
    (container::WORDS, |entry, state| container::read(entry, &mut state.container)),
    (variables::WORDS, |entry, state| variables::read(entry, &mut state.variables)),
];

/// The sample line of every signature.
pub fn samples() -> impl Iterator<Item = &'static str> {
    signature::signatures().map(|(_, signature)| signature.sample.as_str())
}

/// The headings above some output, and its host's name.
pub(crate) type HostKey = (Vec<Heading>, String);

/// Headings matter only to a line whose host is unknown or presumed, and a script's comments are none.
pub(crate) fn host_key(line: &str, block: &Block) -> HostKey {
    let name = stamp::host(line, block);
    let is_open = name.is_none() || block.is_host_presumed && name == block.host.as_deref();
    let is_telling =
        |it: &&Heading| is_open && (it.kind != HeadingKind::Label || it.title.contains(char::is_numeric));
    (block.headings.iter().filter(is_telling).cloned().collect(), name.unwrap_or_default().to_owned())
}

#[derive(Default)]
pub(crate) struct JobReader {
    source: Arc<str>,
    hosts: BTreeMap<HostKey, Host>,
    repeats: repeats::Repeats,
    /// By host, since launchers interleave their lines.
    messages: BTreeMap<HostKey, meaning::State>,
    scripts: Scripts,
    /// Whose the last message was, and its line.
    last_message: Option<(HostKey, u32)>,
    excerpt: complaints::Excerpt,
    /// The first host that a prompt names.
    prompted: Option<String>,
    pub benchmarks: BenchmarkReader,
}

/// What readers carry from one line to the next.
#[derive(Default)]
struct Scripts {
    container: container::State,
    variables: variables::State,
}

impl JobReader {
    pub fn new(source: &str) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// Reads a cleaned line of `block`, and says whether it was about a job.
    pub fn read(&mut self, number: u32, line: &str, block: &Block) -> bool {
        let line = &line[..line.floor_char_boundary(LONGEST_MESSAGE)];
        if self.repeats.has_seen_alike(block.host.as_deref(), line) {
            return true;
        }
        let owners = INDEX.owners_in(line);
        let is_named = |reader| owners.iter().any(|&(owner, _)| owner == Owner::Benchmark(reader));
        let is_result = self.benchmarks.read(&self.source, number, line, block, is_named);
        let is_failure = owners.iter().any(|&(owner, _)| INDEX.is_of_a_failure(owner));
        let is_read = self.read_owned(owners, number, line, block) || is_result;
        let is_read = is_read || self.read_errno(number, line);
        self.excerpt.keep(
            number,
            line,
            is_read || complaints::is_from_a_tool(number, block),
            is_read && is_failure,
        );
        if self.prompted.is_none() {
            self.prompted.clone_from(&block.host);
        }
        is_read
    }

    /// Reads a line that only gives the errno of the failure above it.
    fn read_errno(&mut self, number: u32, line: &str) -> bool {
        let Some((key, _)) =
            self.last_message.as_ref().filter(|(_, at)| number.abs_diff(*at) <= ERRNO_WITHIN)
        else {
            return false;
        };
        let state = self.messages.get_mut(key).filter(|_| line.len() <= LONGEST_ERRNO_LINE);
        let Some(((failure, origin), host)) =
            state.and_then(|it| it.with_errno(number, line)).zip(self.hosts.get_mut(key))
        else {
            return false;
        };
        host.job.note(Observation::Failed(Box::new(failure)), || origin);
        true
    }

    fn read_owned(&mut self, owners: Vec<(Owner, usize)>, number: u32, line: &str, block: &Block) -> bool {
        let Some(&(first, start)) = owners.first().filter(|(first, _)| !matches!(first, Owner::Benchmark(_)))
        else {
            return false;
        };
        if matches!(first, Owner::Routine(_)) && !self.hosts.is_empty()
            || self.repeats.has_seen(block.host.as_deref(), line, start)
        {
            return true;
        }
        let key = host_key(line, block);
        let mut entry = Entry {
            hosts: &mut self.hosts,
            key,
            source: &self.source,
            number,
            text: line,
            block,
            is_read: false,
        };
        let matches = INDEX.matches(&owners, line);
        // A clue may stand in a command line, which has more to say.
        let is_message = matches.iter().any(|found| found.signature.means != meaning::Meaning::Clue);
        if !matches.is_empty() {
            let state = self.messages.entry(entry.key.clone()).or_default();
            matches.into_iter().for_each(|found| read_message(&mut entry, state, line, found));
        }
        if is_message {
            self.last_message = Some((entry.key, number));
            return true;
        }
        entry.text = line;
        for (owner, _) in owners {
            match owner {
                Owner::Signature(_) | Owner::Benchmark(_) => {}
                Owner::Routine(table) => {
                    entry.note_library(TABLES[table].program.library);
                    return true;
                }
                Owner::Reader(reader) => READERS[reader].1(&mut entry, &mut self.scripts),
            }
        }
        entry.is_read
    }

    /// The lines that other readers have `taken` are no complaints.
    pub fn finish(mut self, taken: &[u32]) -> BTreeMap<HostKey, Host> {
        self.excerpt.mark_read(taken);
        let failures = self.hosts.values().flat_map(|host| host.job.failures());
        let found = Vec::from_iter(failures.filter(|(failure, _)| failure.symptom.severity.is_none()));
        for (failure, origin) in self.excerpt.complaints(&self.source, &found) {
            let printed_it = |host: &Host| host.job.failures().any(|(_, at)| at.line() == origin.line());
            let owner = self.hosts.iter().find(|(_, host)| printed_it(host)).or(self.hosts.iter().next());
            let prompted = (Vec::new(), self.prompted.clone().unwrap_or_default());
            let key = owner.map_or(prompted, |(key, _)| key.clone());
            let host = self.hosts.entry(key).or_insert_with_key(|key| Host::named(&key.1));
            host.job.note(Observation::Failed(Box::new(failure)), || origin);
        }
        // Hints hold for the whole job, so one host can carry them.
        if let Some(host) = self.hosts.values_mut().find(|host| host.job.failures().next().is_some()) {
            hints::note(self.excerpt.text(), host);
        }
        for (key, result) in self.benchmarks.finish() {
            self.hosts.entry(key).or_insert_with_key(|key| Host::named(&key.1)).benchmarks.push(result);
        }
        self.hosts
    }
}

fn read_message<'a>(entry: &mut Entry<'a>, state: &mut meaning::State, line: &'a str, mut found: Match<'a>) {
    if signature::is_aside(&line[..found.span.start]) {
        return;
    }
    // Quotations are cut short, and must hold the message.
    entry.text = &line[line.floor_char_boundary(found.span.start.saturating_sub(LONGEST_LEAD))..];
    if found.signature.means.has_details() {
        signature::add_details(entry.text, &mut found.captures);
    }
    let program = match found.table.is_any_program {
        true => signature::marked(line).or(state.program_of_banner()),
        false => None,
    };
    let program = program.unwrap_or(&found.table.program);
    if found.signature.means.is_of_a_host() {
        entry.note_library(program.library);
    }
    meaning::record(entry, state, program, found.signature, &found.captures);
}
