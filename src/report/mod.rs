//! Turns results into text for people.

pub mod blame;
pub mod capture;
pub mod chart;
pub mod check;
pub mod diff;
pub mod findings;
pub mod fleet;
pub mod gate;
pub mod headroom;
pub mod heat_map;
pub mod html;
pub mod plan;
pub mod questions;
pub mod rails;
pub mod rollback;
pub mod sarif;
pub mod show;
pub mod sim;
pub mod subjects;
pub mod summary;
pub mod table;
pub mod timeline;
pub mod trace;
pub mod tune;
pub mod twin;
pub mod unread;
pub mod verify;

use std::collections::HashMap;
use std::hash::Hash;

use rocectl_model::text::printable;

use crate::output;

/// Prose wrapped to the terminal, with `first` before its first line and as many blanks before the rest.
pub fn paragraph(first: &str, text: &str) -> String {
    let hanging = " ".repeat(anstream::adapter::strip_str(first).to_string().chars().count());
    let options = textwrap::Options::new(output::width())
        .initial_indent(&hanging)
        .subsequent_indent(&hanging)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    format!("{first}{}\n", textwrap::fill(&printable(text), options).trim_start())
}

/// The items of each key, with the keys in the order in which they first appear.
fn grouped<K: Clone + Eq + Hash, T>(items: impl Iterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    let mut index_of = HashMap::new();
    for (key, item) in items {
        let index = *index_of.entry(key.clone()).or_insert(groups.len());
        if index == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[index].1.push(item);
    }
    groups
}
