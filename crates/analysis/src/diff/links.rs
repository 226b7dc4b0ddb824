//! Cables that were added, moved or removed, or went down.

use std::collections::{BTreeMap, BTreeSet};

use rocectl_model::{Fabric, Origin, Subject};

use super::settings::{Difference, Side};
use crate::topology::Topology;

#[derive(Clone)]
struct Far {
    peer: Subject,
    is_up: bool,
    origin: Origin,
}

/// Each changed link is reported once, at a port that both sides know if there is one.
pub fn differences(before: &Fabric, after: &Fabric, is_one_device: bool) -> Vec<(Subject, Difference)> {
    let only_name = |fabric: &Fabric| {
        let names = fabric
            .hosts
            .iter()
            .map(|host| &host.name)
            .chain(fabric.switches.iter().map(|switch| &switch.name));
        names.map(|name| Subject::device(name).device).next().filter(|_| is_one_device)
    };
    let renaming = only_name(before).zip(only_name(after));
    let mut ports: BTreeMap<Subject, [Option<Far>; 2]> = BTreeMap::new();
    for (side, fabric) in [before, after].into_iter().enumerate() {
        let topology = Topology::new(fabric);
        let subject = |end| match (topology.subject(end), &renaming) {
            (subject, Some((old, new))) if side == 0 && subject.device == *old => {
                Subject { device: new.clone(), ..subject }
            }
            (subject, _) => subject,
        };
        for link in &topology.links {
            for end in link.ends.into_iter().filter(|&end| !topology.port_name(end).is_empty()) {
                let far =
                    Far { peer: subject(link.other(end)), is_up: link.is_up(), origin: link.origin.clone() };
                ports.entry(subject(end)).or_default()[side] = Some(far);
            }
        }
    }

    let mut changed: Vec<_> = ports
        .into_iter()
        .filter(|(_, [before, after])| before.as_ref().map(Far::text) != after.as_ref().map(Far::text))
        .collect();
    changed.sort_by_key(|(_, sides)| sides.iter().any(Option::is_none));
    let mut told = BTreeSet::new();
    changed.retain(|(port, sides)| {
        let links = sides.iter().enumerate().filter_map(|(side, far)| {
            Some((side, BTreeSet::from([port.clone(), far.as_ref()?.peer.clone()])))
        });
        links.map(|link| told.insert(link)).fold(false, std::ops::BitOr::bitor)
    });
    let side = |far: Option<Far>| far.map(|far| Side { value: far.text(), origin: Some(far.origin) });
    changed
        .into_iter()
        .map(|(port, sides)| (port, Difference { setting: "link to".to_owned(), sides: sides.map(side) }))
        .collect()
}

impl Far {
    fn text(&self) -> String {
        format!("{}{}", self.peer, if self.is_up { "" } else { " (down)" })
    }
}
