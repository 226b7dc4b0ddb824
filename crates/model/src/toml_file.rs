//! Reads our own TOML formats, with errors that give the line and the nearest valid key.

use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::nearest;

/// Why a file was refused. The caller adds the file's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{reason}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Refusal {
    pub line: Option<usize>,
    pub reason: String,
}

impl Refusal {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { line: None, reason: reason.into() }
    }

    /// A refusal of the part of `text` at `span`, as `toml::Spanned` gives it.
    pub fn at(text: &str, span: Range<usize>, reason: impl Into<String>) -> Self {
        let line = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        Self { line: Some(line), reason: reason.into() }
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    toml::from_str(text).map_err(|error| {
        let reason = with_suggestion(error.message());
        match error.span() {
            Some(span) => Refusal::at(text, span, reason),
            None => Refusal::new(reason),
        }
    })
}

/// The version is judged first, since a later one's keys would otherwise be called misspelt. `kind` is what
/// the file holds, such as `intent`.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, kind: &str, version: u32) -> Result<T, Refusal> {
    #[derive(Deserialize)]
    struct Header {
        version: Option<Spanned<i64>>,
    }

    match parse::<Header>(text)?.version {
        None => Err(Refusal::at(text, 0..0, format!("every {kind} starts with `version = {version}`"))),
        Some(found) if *found.get_ref() != i64::from(version) => {
            let reason =
                format!("this release reads version {version} of the {kind}, not {}", found.get_ref());
            Err(Refusal::at(text, found.span(), reason))
        }
        Some(_) => parse(text),
    }
}

/// Where a key such as `class.0.share` is, or else the nearest table around it. `is_alias` says whether
/// a name in the text is another spelling of a part of the key.
pub fn locate(text: &str, key: &str, is_alias: impl Fn(&str, &str) -> bool) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut span) = (&root, None);
    for part in key.split('.') {
        let inner = match value {
            DeValue::Array(items) => part.parse().ok().and_then(|index: usize| items.get(index)),
            DeValue::Table(table) => {
                let is_meant = |name: &str| name == part || is_alias(name, part);
                table.iter().find(|(name, _)| is_meant(name.get_ref())).map(|(_, value)| value)
            }
            _ => None,
        };
        let Some(inner) = inner else { break };
        (value, span) = (inner.get_ref(), Some(inner.span()));
    }
    span
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> String {
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (Some((_, kind)), Some(word)) =
        (kinds.iter().find(|(start, _)| message.starts_with(start)), quoted.next())
    else {
        return message.to_owned();
    };
    let valid: Vec<&str> = quoted.collect();
    match nearest(word, valid.iter().copied()) {
        Some(best) => {
            format!("unknown {kind} `{word}`; did you mean `{best}`? (valid: {})", valid.join(", "))
        }
        None => format!("unknown {kind} `{word}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Class {
        dscp: u8,
        priority: u8,
    }

    #[test]
    fn a_misspelt_key_gets_its_line_and_the_nearest_key() {
        let refusal = parse::<Class>("dscp = 26\npriorty = 3\n").unwrap_err();
        assert_eq!(
            refusal.to_string(),
            "line 2: unknown key `priorty`; did you mean `priority`? (valid: dscp, priority)"
        );
    }
}
