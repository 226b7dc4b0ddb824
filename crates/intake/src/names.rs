//! Names and paths.

use crate::LazyRegex;

/// Whether the kernel or udev would give a netdev this name: `eth0`, `ens1f0np0`, `enp9s0f0.100`, `bond0`.
///
/// A port may have any other name too, so this can only confirm that a word is one.
pub fn is_netdev(name: &str) -> bool {
    static NETDEV: LazyRegex =
        lazy_regex!(r"^(?:eth|en[spPo]|bond|em|net|rdma|ib[ps]?)[0-9][A-Za-z0-9]*(?:\.[0-9]{1,4})?$");
    name.len() <= 15 && NETDEV.is_match(name)
}

/// Whether a word can be a machine's name.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// The last name in a path or a title that `is_wanted`, such as the `eth2` of `out/ethtool_-S_eth2.txt`.
pub fn find_in_path(path: &str, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
    /// Only so many of a word's parts are tried, since the work grows with their square.
    const MOST_PARTS: usize = 16;
    path.rsplit(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).find_map(|word| {
        // These marks both separate words and belong to names, so the longest run is tried first.
        let marks = || word.match_indices(['.', '_', '-']).map(|(at, _)| at).take(MOST_PARTS);
        let starts = [0].into_iter().chain(marks().map(|at| at + 1));
        let runs =
            starts.flat_map(|start| marks().chain([word.len()]).filter_map(move |end| word.get(start..end)));
        runs.filter(|name| !name.is_empty() && is_wanted(name)).max_by_key(|name| name.len())
    })
}

/// `path` as seen from `directory`, without `.` and `..`.
pub fn resolve_path(directory: Option<&str>, path: &str) -> String {
    let base = directory.filter(|_| !path.starts_with(['/', '~'])).unwrap_or_default();
    let is_resolved =
        path.starts_with('/') && !path.ends_with('/') && !path.contains("/.") && !path.contains("//");
    if is_resolved {
        return path.to_owned();
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') || base.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_paths() {
        assert_eq!(find_in_path("sos/ethtool_-S_ens1f0np0", is_netdev), Some("ens1f0np0"));
        let is_device = |name: &str| ["dev_bond", "dev_bond_0"].contains(&name);
        assert_eq!(find_in_path("hw_counters_dev_bond_0_after.txt", is_device), Some("dev_bond_0"));
        assert_eq!(find_in_path("ethtool-S.txt", is_netdev), None);
    }
}
