//! Says where the view of a fabric ends.

use rocectl_model::text::{count, first_few};

use super::Network;
use crate::topology::Device;

const MOST_NAMED: usize = 3;

impl Network<'_> {
    pub fn not_seen(&self) -> Vec<String> {
        let named = |is_meant: fn(&Device<'_>) -> bool| -> Vec<&str> {
            self.topology.nodes.iter().filter(|node| is_meant(&node.device)).map(|node| node.name).collect()
        };
        let hosts = named(|device| matches!(device, Device::Host(_))).len();
        let switches = named(|device| matches!(device, Device::Switch(_))).len();
        let mut limits = Vec::new();
        match switches {
            0 => limits.push("the switches were not seen".to_owned()),
            _ => limits.extend(unseen(
                "neighbouring switch",
                &named(|device| matches!(device, Device::UnseenSwitch)),
            )),
        }
        match (hosts, unseen("cabled host", &named(|device| matches!(device, Device::UnseenHost)))) {
            (0, _) => limits.push("the hosts were not seen".to_owned()),
            (1, _) => limits.push("no other host was seen".to_owned()),
            (_, others) => limits.extend(others),
        }
        if switches > 0 && self.topology.links.is_empty() {
            limits.push("the cabling was not seen".to_owned());
        } else if self.graph.channel_count() > 0 && switches > 0 {
            limits.push("the routing was not seen, and is taken to use all shortest paths".to_owned());
        }
        limits
    }
}

fn unseen(kind: &str, names: &[&str]) -> Option<String> {
    let listed = first_few(names, MOST_NAMED);
    let verb = if names.len() == 1 { "was" } else { "were" };
    (!names.is_empty()).then(|| format!("{} ({listed}) {verb} not seen", count(names.len(), kind)))
}
