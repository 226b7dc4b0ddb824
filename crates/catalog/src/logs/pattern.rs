//! A regex from a table, compiled when it is first used, and the words without which it cannot match.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use serde::Deserialize;

use super::literals::Literals;

/// It ignores ASCII case, and `^` and `$` are the ends of any line. The tests compile every one, so none can fail in the field.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    pub text: String,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

/// The named groups of one or more patterns. Of two values for a name, the first counts.
#[derive(Default)]
pub struct Captures<'a>(pub Vec<(&'static str, &'a str)>);

impl<'a> Captures<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    }

    /// Decimal, or hexadecimal if it starts with `0x`.
    pub fn number<T: TryFrom<u64>>(&self, name: &str) -> Option<T> {
        rocectl_model::text::parse_integer(self.get(name)?)?.try_into().ok()
    }
}

impl Pattern {
    fn regex(&self) -> &Regex {
        let build =
            || RegexBuilder::new(&self.text).unicode(false).case_insensitive(true).multi_line(true).build();
        self.regex.get_or_init(|| build().expect("the patterns of the catalogue are valid"))
    }

    pub fn is_match(&self, line: &str) -> bool {
        self.regex().is_match(line.as_bytes())
    }

    pub fn find(&self, line: &str) -> Option<Range<usize>> {
        let found = self.regex().find(line.as_bytes())?;
        Some(line.floor_char_boundary(found.start())..line.ceil_char_boundary(found.end()))
    }

    /// Adds its groups to `captures`, and returns where the match is.
    pub fn capture<'a>(&'static self, line: &'a str, captures: &mut Captures<'a>) -> Option<Range<usize>> {
        let found = self.regex().captures(line.as_bytes())?;
        for name in self.regex().capture_names().flatten() {
            captures.0.extend(found.name(name).and_then(|group| Some((name, line.get(group.range())?))));
        }
        Some(line.floor_char_boundary(found.get_match().start())..found.get_match().end())
    }

    pub fn literals(&self) -> Option<Literals> {
        let hir = ParserBuilder::new().unicode(false).utf8(false).build().parse(&self.text);
        Literals::of(&hir.expect("the patterns of the catalogue are valid"))
    }
}
