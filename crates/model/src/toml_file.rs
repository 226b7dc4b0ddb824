//! Reads our own TOML formats, with errors that give the line and the nearest valid key.

use std::ops::Range;

use serde::de::DeserializeOwned;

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

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
pub fn with_suggestion(message: &str) -> String {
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
