//! The order in time that two file names imply.

use std::cmp::Ordering;

use crate::text::natural_order;

const EARLIER: &[&str] = &[
    "before",
    "pre",
    "old",
    "older",
    "earlier",
    "first",
    "start",
    "begin",
    "initial",
    "install",
    "baseline",
    "orig",
    "original",
    "previous",
    "prev",
    "yesterday",
    "bak",
    "backup",
];
const LATER: &[&str] = &[
    "after", "post", "new", "newer", "later", "second", "end", "final", "today", "now", "current", "latest",
];

pub(crate) fn compare(a: &str, b: &str) -> Option<Ordering> {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    let (words_a, words_b) = (words(&a), words(&b));
    // Words in both names, such as a shared folder's, say nothing about the order.
    let own = |mine: &[&str], theirs: &[&str]| -> Vec<String> {
        mine.iter().filter(|word| !theirs.contains(word)).map(|&word| word.to_owned()).collect()
    };
    let by_word = age(&own(&words_a, &words_b)).cmp(&age(&own(&words_b, &words_a)));
    if by_word.is_ne() {
        return Some(by_word);
    }
    let letters = |name: &str| -> String { name.chars().filter(|c| !c.is_ascii_digit()).collect() };
    if letters(&a) == letters(&b) {
        return Some(natural_order(&a, &b));
    }
    let (number_a, number_b) = (serial(&a)?, serial(&b)?);
    Some(natural_order(number_a, number_b)).filter(|order| order.is_ne())
}

fn words(name: &str) -> Vec<&str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect()
}

fn age(words: &[String]) -> i8 {
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    i8::from(has(LATER)) - i8::from(has(EARLIER))
}

/// The number or date that starts a name such as `01-qos.txt` or `2026-03-11_qos.txt`.
fn serial(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    let end = name.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(name.len());
    Some(&name[..end]).filter(|_| name.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_give_an_order() {
        for (earlier, later) in [
            ("new/before.txt", "new/after.txt"),
            ("qos-at-install.txt", "today.txt"),
            ("qos.txt.old", "qos.txt"),
            ("run9/stats.txt", "run10/stats.txt"),
            ("1-qos.txt", "2-ticket.md"),
        ] {
            assert_eq!(compare(earlier, later), Some(Ordering::Less), "{earlier}");
            assert_eq!(compare(later, earlier), Some(Ordering::Greater), "{later}");
        }
    }

    #[test]
    fn other_names_give_none() {
        assert_eq!(compare("qos.txt", "ticket.md"), None);
    }
}
