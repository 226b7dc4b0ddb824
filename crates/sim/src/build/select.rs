//! Finds the nodes and ports that a scenario names.

use std::collections::{HashMap, HashSet};

use rocectl_model::text::nearest;

use crate::network::Network;

/// What names may not contain, since selectors give it a meaning.
pub(super) const RESERVED: [char; 4] = [',', '*', '[', ']'];

pub(crate) struct Selector<'a> {
    network: &'a Network,
    by_name: HashMap<&'a str, u32>,
}

impl<'a> Selector<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, by_name: network.nodes.iter().map(|node| &*node.name).zip(0..).collect() }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn node(&self, name: &str) -> Result<u32, String> {
        self.by_name.get(name).copied().ok_or_else(|| {
            let names = self.network.nodes.iter().map(|node| &*node.name);
            format!("there is no node `{name}`; did you mean `{}`?", nearest(name, names).unwrap_or_default())
        })
    }

    /// In the order named, each once.
    pub fn hosts(&self, text: &str) -> Result<Vec<u32>, String> {
        let mut hosts = Vec::new();
        for term in text.split(',').map(str::trim) {
            let before = hosts.len();
            hosts.extend(self.nodes(term)?.into_iter().filter(|&node| self.network.node(node).is_host));
            if hosts.len() == before {
                return Err(format!("`{term}` names no host"));
            }
        }
        Ok(distinct(hosts))
    }

    /// A node stands for all its ports, and `NODE:PORT` for those that have that name or face that node.
    pub fn ports(&self, text: &str) -> Result<Vec<u32>, String> {
        let network = self.network;
        let mut ports = Vec::new();
        for term in text.split(',').map(str::trim) {
            let (nodes, wanted) = term.split_once(':').unwrap_or((term, "*"));
            let before = ports.len();
            let all = self.nodes(nodes)?.into_iter().flat_map(|node| &network.node(node).ports);
            ports.extend(all.filter(|&&port| {
                matches(wanted, network.port_name(port))
                    || matches(wanted, &network.node(network.neighbour(port)).name)
            }));
            if ports.len() == before {
                return Err(format!("`{nodes}` has no port that is called or faces `{wanted}`"));
            }
        }
        Ok(distinct(ports))
    }

    fn nodes(&self, pattern: &str) -> Result<Vec<u32>, String> {
        if !pattern.contains(RESERVED) {
            return Ok(vec![self.node(pattern)?]);
        }
        let all = 0..self.network.nodes.len() as u32;
        let nodes: Vec<u32> = all.filter(|&node| matches(pattern, &self.network.node(node).name)).collect();
        match numbered(pattern) {
            Some((prefix, first, last, suffix)) if first <= last && (nodes.len() as u64) <= last - first => {
                Err(format!(
                    "only {} of {prefix}{first}{suffix} to {prefix}{last}{suffix} exist",
                    nodes.len()
                ))
            }
            _ if nodes.is_empty() => {
                Err(format!("`{pattern}` matches no node; patterns are like `leaf*` or `h[0-15]`"))
            }
            _ => Ok(nodes),
        }
    }
}

fn distinct(mut items: Vec<u32>) -> Vec<u32> {
    let mut seen = HashSet::new();
    items.retain(|&item| seen.insert(item));
    items
}

/// `h[0-15]x` as its four parts.
fn numbered(pattern: &str) -> Option<(&str, u64, u64, &str)> {
    let (prefix, rest) = pattern.split_once('[')?;
    let (range, suffix) = rest.split_once(']')?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some((prefix, first.parse().ok()?, last.parse().ok()?, suffix))
}

/// A pattern holds one `*` or one range of numbers.
fn matches(pattern: &str, name: &str) -> bool {
    let between = |prefix: &str, suffix: &str| name.strip_prefix(prefix)?.strip_suffix(suffix);
    if let Some((prefix, first, last, suffix)) = numbered(pattern) {
        return between(prefix, suffix)
            .and_then(|digits| digits.parse().ok())
            .is_some_and(|number| (first..=last).contains(&number));
    }
    pattern.split_once('*').map_or(pattern == name, |(prefix, suffix)| between(prefix, suffix).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_compare_numbers_and_stars_match_any_middle() {
        assert!(matches("h[2-10]", "h9") && !matches("h[2-10]", "h11") && !matches("h[2-10]", "h"));
        assert!(matches("gpu*/eth0", "gpu12/eth0") && !matches("gpu*/eth0", "gpu12/eth1"));
    }
}
