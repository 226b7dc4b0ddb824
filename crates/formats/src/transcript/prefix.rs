//! What launchers and log collectors put before each line.

use super::date;
use super::prompt::is_name;

/// Splits `gpu-07: text` (pdsh, clush), `3: text` (srun) or `[1,3]<stdout>:text` (mpirun) into label and text.
///
/// `driver: mlx5_core` splits too: callers try a line whole first.
pub fn split_host_prefix(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_ascii_start();
    let colon = line.bytes().take(128).position(|byte| byte == b':')?;
    let (label, rest) = (&line[..colon], &line[colon + 1..]);
    if let Some(tag) = label.strip_suffix("]<stdout>").or_else(|| label.strip_suffix("]<stderr>")) {
        return Some((tag.rsplit(',').next()?, rest));
    }
    let text = rest
        .strip_prefix(' ')
        .or(rest.starts_with('\t').then_some(rest))
        .or(rest.is_empty().then_some(""))?;
    is_name(label).then_some((label, text))
}

/// Drops e-mail and Markdown quoting, and a logger's time stamp, which is returned.
pub(crate) fn strip_decoration(mut line: &str) -> (Option<i64>, &str) {
    while let Some(rest) = line
        .strip_prefix("> ")
        .or_else(|| line.strip_prefix('>').filter(|rest| rest.is_empty() || rest.starts_with(['>', '\t'])))
    {
        line = rest;
    }
    let stamped = match line.as_bytes() {
        [b'[', b'0'..=b'9' | b'A'..=b'Z', ..] => line[1..].split_once(']'),
        [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => {
            line.split_once(' ').map(|(stamp, _)| line.split_at(stamp.len()))
        }
        _ => None,
    };
    match stamped.and_then(|(stamp, rest)| Some((date::parse(stamp, stamp.contains(':'))?, rest))) {
        Some((time, rest)) => (Some(time), rest.strip_prefix(' ').unwrap_or(rest)),
        None => (None, line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launcher_prefixes() {
        assert_eq!(split_host_prefix("gpu-32: \t\tRate: 400"), Some(("gpu-32", "\t\tRate: 400")));
        assert_eq!(split_host_prefix(" 3: 106"), Some(("3", "106")));
        assert_eq!(split_host_prefix("[1,7]<stdout>:RX: off"), Some(("7", "RX: off")));
        assert_eq!(split_host_prefix("Link layer: Ethernet"), None);
    }

    #[test]
    fn quoting_and_stamps() {
        assert_eq!(strip_decoration("> > RX: off"), (None, "RX: off"));
        assert_eq!(strip_decoration("[1970-01-01 00:00:02] RX: off"), (Some(2_000_000_000), "RX: off"));
        assert_eq!(strip_decoration("[    4.811203] mlx5_core"), (None, "[    4.811203] mlx5_core"));
    }
}
