//! The words of every signature and reader, by which a line finds the few that may take it.

use std::ops::Range;
use std::sync::LazyLock;

use super::READERS;
use super::literals::Literals;
use super::meaning::Meaning;
use super::pattern::Captures;
use super::prefilter::{Census, Prefilter};
use super::signature::{self, Signature, TABLES, Table};
use crate::benchmarks;

/// Whose word it is. Signatures sort first, and in the order of their rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Signature(usize),
    Routine(usize),
    Reader(usize),
    Benchmark(usize),
}

pub struct Index {
    signatures: Vec<(&'static Table, &'static Signature)>,
    literals: Vec<Literals>,
    words: Vec<(String, Owner)>,
    prefilter: Prefilter,
}

pub struct Match<'a> {
    pub table: &'static Table,
    pub signature: &'static Signature,
    pub span: Range<usize>,
    pub captures: Captures<'a>,
}

pub static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let signatures = Vec::from_iter(signature::signatures());
    let mut words = Vec::new();
    let literals = Vec::from_iter(signatures.iter().map(|(_, Signature { pattern, .. })| {
        pattern.literals().unwrap_or_else(|| panic!("{} has no word to search for", pattern.text))
    }));
    for (index, literals) in literals.iter().enumerate() {
        let longest = literals.cheapest(&|_| 0);
        words.extend(longest.into_iter().map(|word| (word.to_owned(), Owner::Signature(index))));
    }
    for (index, table) in TABLES.iter().enumerate() {
        words.extend(table.routine.iter().map(|word| (word.clone(), Owner::Routine(index))));
    }
    for (index, (own, _)) in READERS.iter().enumerate() {
        words.extend(own.iter().map(|&word| (word.to_owned(), Owner::Reader(index))));
    }
    for (index, reader) in benchmarks::READERS.iter().enumerate() {
        words.extend(reader.words.iter().map(|&word| (word.to_owned(), Owner::Benchmark(index))));
    }
    let prefilter = Prefilter::new(&Vec::from_iter(words.iter().map(|(word, _)| word.as_str())), None);
    Index { signatures, literals, words, prefilter }
});

impl Index {
    /// Each owner of a word in the line, in order, with where its word starts.
    pub fn owners_in(&self, line: &str) -> Vec<(Owner, usize)> {
        let mut owners = Vec::new();
        self.prefilter.search(line.as_bytes(), |word, start| {
            owners.push((self.words[word].1, start));
            true
        });
        owners.sort_unstable();
        owners.dedup_by_key(|&mut (owner, _)| owner);
        owners
    }

    pub fn is_of_a_failure(&self, owner: Owner) -> bool {
        let Owner::Signature(index) = owner else { return false };
        matches!(self.signatures[index].1.means, Meaning::Failure(_))
    }

    /// The rows that read a line: any that report progress, and then the first that reports anything else.
    ///
    /// One line can hold a version and an error, and a log that has lost its line ends holds everything.
    pub fn matches<'a>(&self, owners: &[(Owner, usize)], line: &'a str) -> Vec<Match<'a>> {
        let mut matches: Vec<Match<'a>> = Vec::new();
        for &(owner, _) in owners {
            let Owner::Signature(index) = owner else { break };
            let ((table, signature), mut captures) = (self.signatures[index], Captures::default());
            let Some(span) = signature.pattern.capture(line, &mut captures) else { continue };
            let is_taken = matches.iter().any(|earlier| earlier.span.contains(&span.start));
            if is_taken || signature.if_failed && !signature::shows_failure(line) {
                continue;
            }
            matches.push(Match { table, signature, span, captures });
            if !signature.means.is_progress() {
                break;
            }
        }
        matches
    }
}

/// A line with none of these words, in any case, says nothing about a job. Where a pattern needs several words,
/// it takes those that are rarest in the text.
pub fn literals(census: &Census) -> impl Iterator<Item = &'static str> {
    let of_signatures = INDEX.literals.iter().flat_map(|it| it.cheapest(&|word| census.hits(word)));
    let others =
        INDEX.words.iter().filter(|(_, owner)| matches!(owner, Owner::Reader(_) | Owner::Benchmark(_)));
    of_signatures.chain(others.map(|(word, _)| word.as_str()))
}
