//! Small helpers for reading numbers from, and writing names into, text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Display;

/// A host's name without its domain, as prompts, launchers and LLDP spell it differently.
pub fn short_host_name(name: &str) -> &str {
    if name.parse::<std::net::IpAddr>().is_ok() { name } else { name.split('.').next().unwrap_or(name) }
}

/// A decimal or `0x` hexadecimal number.
pub fn parse_integer(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Ascending numbers as `0-2,4,5`.
pub fn ranges(numbers: impl IntoIterator<Item = u64>) -> String {
    let mut runs: Vec<(u64, u64)> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some((_, last)) if last.checked_add(1) == Some(number) => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let spell = |&(first, last): &(u64, u64)| match last - first {
        0 => first.to_string(),
        1 => format!("{first},{last}"),
        _ => format!("{first}-{last}"),
    };
    join(runs.iter().map(spell), ",")
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Like [`and_list`], but after `most` items: `a, b and 7 more`.
pub fn first_few<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        rest => named.push(format!("{rest} more")),
    }
    and_list(named)
}

/// `1 port`, `2 ports`, `2 switches`.
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") || noun.ends_with('s') => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// The clause with a capital letter and one full stop.
pub fn sentence(clause: impl Display) -> String {
    let clause = clause.to_string();
    let mut chars = clause.trim_end_matches('.').chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).chain(['.']).collect()
}

/// Makes a name from the input one inert word of a shell command.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let inert = |c: char| c.is_ascii_alphanumeric() || "_-./:@,=+%".contains(c);
    if !word.is_empty() && word.chars().all(inert) {
        return word.into();
    }
    format!("'{}'", printable(word).replace('\'', r"'\''")).into()
}

/// Escapes what would move a terminal's cursor, change its state or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let active = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(active) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => escaped.push(' '),
            c if active(c) => escaped.extend(c.escape_default()),
            c => escaped.push(c),
        }
    }
    escaped.into()
}

/// Orders names as people do: `swp2` before `swp10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = (bool, usize, &[u8])> {
        name.as_bytes().chunk_by(|x, y| x.is_ascii_digit() == y.is_ascii_digit()).map(|piece| {
            if !piece[0].is_ascii_digit() {
                return (true, 0, piece);
            }
            let digits = &piece[piece.iter().take_while(|&&digit| digit == b'0').count()..];
            (false, digits.len(), digits)
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

/// The candidate that `word` is most likely a misspelling of, in any case.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|it| (strsim::jaro_winkler(&word, &it.to_lowercase()), it));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_stay_text() {
        assert_eq!(shell_word("ens1f0.100"), "ens1f0.100");
        assert_eq!(shell_word("a';reboot"), r"'a'\'';reboot'");
        assert_eq!(printable("a\u{1b}[2J\nb"), r"a\u{1b}[2J\nb");
    }

    #[test]
    fn the_nearest_word_may_be_in_another_case() {
        assert_eq!(nearest("STAR", ["listed", "star", "ring"]), Some("star"));
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["swp10", "swp2s1", "swp2", "eth0"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["eth0", "swp2", "swp2s1", "swp10"]);
    }
}
