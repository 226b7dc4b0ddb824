//! The rules, one a file, in a folder for each kind of evidence.

mod fabric;

use crate::engine::Rule;

const GROUPS: &[&[&Rule]] = &[fabric::RULES];

pub fn all() -> impl Iterator<Item = &'static Rule> {
    GROUPS.iter().flat_map(|group| group.iter().copied())
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}
