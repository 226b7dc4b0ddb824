//! The few syntaxes that all dialects are written in.

pub mod blocks;
pub mod braces;
pub mod json;
pub mod paths;
pub mod ranges;
pub mod yaml;

use std::sync::Arc;

use rocectl_model::{Fact, Origin};

/// One setting: a line of a command-line dialect, or the path to one leaf of a tree.
#[derive(Debug, Clone)]
pub struct Statement {
    words: Arc<[String]>,
    pub origin: Origin,
}

impl Statement {
    pub fn new(words: Vec<String>, source: &Arc<str>, line: u32, quote: &str) -> Self {
        Self { words: words.into(), origin: Origin::new(source.clone(), Some(line), &without_secret(quote)) }
    }

    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// Empty if the line ends sooner.
    pub fn words_from(&self, index: usize) -> Vec<&str> {
        self.words.iter().skip(index).map(String::as_str).collect()
    }

    /// Empty beyond the last word.
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", String::as_str)
    }

    pub fn starts_with(&self, start: &[&str]) -> bool {
        start.iter().enumerate().all(|(index, word)| self.word(index) == *word)
    }

    /// The same line, read as other words.
    pub fn reworded(&self, words: &[&str]) -> Self {
        Self { words: words.iter().map(|&word| word.to_owned()).collect(), origin: self.origin.clone() }
    }

    pub fn fact<T>(&self, value: T) -> Fact<T> {
        Fact::new(value, self.origin.clone())
    }
}

/// Why a file could not be parsed.
#[derive(Debug)]
pub struct SyntaxError {
    pub line: u32,
    pub reason: String,
}

/// The deepest nesting that any syntax accepts.
pub const DEEPEST: usize = 64;

/// Bounds what the paths of a tree take in memory, since each repeats all its parents.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    /// Far above the 40 or so of JSON without blanks.
    const LARGEST_RATIO: usize = 200;
    const LARGEST: usize = 256 << 20;

    /// `bytes_read` is how far into its text the statement ends.
    pub fn spend(&mut self, statement: &Statement, bytes_read: usize) -> Result<(), SyntaxError> {
        self.spent += statement.words.iter().map(|word| word.len() + size_of::<String>()).sum::<usize>();
        if self.spent > Self::LARGEST.min(bytes_read.saturating_mul(Self::LARGEST_RATIO)) {
            let reason =
                format!("its settings expand more than {} times, or past 256 MiB", Self::LARGEST_RATIO);
            return Err(SyntaxError { line: statement.origin.line().unwrap_or_default(), reason });
        }
        Ok(())
    }
}

/// Cuts a line where a secret may start. Only lines about ports and QoS are ever quoted; this covers
/// descriptions, and lines that were run together.
pub fn without_secret(text: &str) -> String {
    const MARKS: [&str; 8] = ["passw", "secret", "community", "token", "-key", " key ", "psk", "md5"];
    let lower = text.to_ascii_lowercase();
    match MARKS.iter().filter_map(|mark| lower.find(mark)).min() {
        Some(start) => format!("{}…", &text[..start]),
        None => text.to_owned(),
    }
}

/// Splits at blanks, keeping what is in quotes together and dropping the brackets of a list.
pub fn quoted_words(text: &str) -> Vec<String> {
    let words = shell_words::split(text)
        .unwrap_or_else(|_| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
    words.into_iter().filter(|word| word != "[" && word != "]").collect()
}

/// The word that follows `key`.
pub fn after<'a>(words: &[&'a str], key: &str) -> Option<&'a str> {
    words.get(words.iter().position(|word| *word == key)? + 1).copied()
}

pub fn percent(text: &str) -> Option<u8> {
    text.parse().ok().filter(|&percent| percent <= 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_stops_before_a_secret() {
        assert_eq!(without_secret("description BMC Password hunter2"), "description BMC …");
        assert_eq!(without_secret("mtu 9216"), "mtu 9216");
    }
}
