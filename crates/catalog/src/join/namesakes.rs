//! Keeps apart machines that share a name, and together the spellings of one.

use rocectl_model::text::short_host_name;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::labels::contrast;
use super::subjects::{Clues, shared_folder};

/// Whether more of the ports that both show have different addresses than the same. A bond changes a few.
pub(crate) fn are_different(a: &BTreeMap<String, String>, b: &BTreeMap<String, String>) -> bool {
    let (same, different): (Vec<bool>, Vec<bool>) =
        a.iter().filter_map(|(port, address)| Some(b.get(port)? == address)).partition(|&is_same| is_same);
    different.len() > same.len()
}

/// Spells each name as its longest form, in any case. One that may be short for several is only presumed.
pub(super) fn spell_alike(clues: &mut [Clues]) {
    // The spellings that no other goes on from, in lower case, by their short name.
    let mut spellings: BTreeMap<String, String> = BTreeMap::new();
    for name in clues.iter().flat_map(|clues| [&clues.name, &clues.presumed]).flatten() {
        spellings.entry(name.to_lowercase()).or_insert_with(|| name.clone());
    }
    let longer = |name: &str| spellings.range(format!("{name}.")..format!("{name}/"));
    let longest = |name: &String| {
        let lower = name.to_lowercase();
        let mut ends = longer(&lower)
            .filter(|(other, _)| longer(other).next().is_none() && short_host_name(other) != *other);
        match (ends.next(), ends.next()) {
            (None, _) => Some(spellings[&lower].clone()),
            (Some((_, only)), None) => Some(only.clone()),
            _ => None,
        }
    };
    for clues in clues {
        clues.presumed = clues.presumed.take().map(|name| longest(&name).unwrap_or(name));
        if let Some(name) = clues.name.take() {
            clues.name = longest(&name);
            clues.presumed = clues.name.is_none().then_some(name);
        }
    }
}

/// Renames fragments that have one name and different addresses.
pub(super) fn part(clues: &[Clues], mut names: Vec<String>) -> Vec<String> {
    let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    names.iter().enumerate().for_each(|(index, name)| by_name.entry(name.clone()).or_default().push(index));
    let mut taken: HashSet<String> = by_name.keys().cloned().collect();
    let shared = shared_folder(clues);
    for (name, members) in by_name.iter().filter(|(_, members)| members.len() > 1) {
        let machines = machines(clues, members);
        if machines.len() < 2 {
            continue;
        }
        let labels = |machine: &Vec<usize>| {
            let first = &clues[machine[0]];
            Vec::from_iter(first.heading_labels().into_iter().chain(first.path_labels(shared)))
        };
        let labels: Vec<_> = machines.iter().map(labels).collect();
        let contrasted = contrast(&Vec::from_iter(labels.iter().map(Vec::as_slice)));
        for (machine, own) in machines.iter().zip(contrasted) {
            let Clues { source, line, .. } = &clues[machine[0]];
            let place = format!("{name}{}{}", if name.is_empty() { "" } else { "@" }, &source[shared..]);
            let mut choices = own.into_iter().chain([place.clone(), format!("{place}:{line}")]);
            let own = choices.find(|own| own == name || taken.insert(own.clone())).unwrap_or(place);
            machine.iter().for_each(|&index| names[index].clone_from(&own));
        }
    }
    names
}

/// Groups fragments by their addresses. One that has none goes with its neighbour in the file, or else with none.
fn machines(clues: &[Clues], members: &[usize]) -> Vec<Vec<usize>> {
    let mut machines: Vec<(BTreeMap<String, String>, Vec<usize>)> = Vec::new();
    let mut by_address: HashMap<&String, usize> = HashMap::default();
    let mut by_place = BTreeMap::new();
    let (addressed, others): (Vec<usize>, Vec<usize>) =
        members.iter().partition(|&&index| !clues[index].addresses.is_empty());
    for index in addressed {
        let Clues { addresses, source, line, .. } = &clues[index];
        let sharing: BTreeSet<usize> =
            addresses.values().filter_map(|address| by_address.get(address).copied()).collect();
        let in_file =
            by_place.range((&**source, 0)..=(&**source, *line)).next_back().map(|(_, &machine)| machine);
        let mut candidates = sharing.into_iter().chain(in_file).chain((machines.len() == 1).then_some(0));
        let machine = candidates
            .find(|&machine| !are_different(&machines[machine].0, addresses))
            .unwrap_or_else(|| {
                machines.push(Default::default());
                machines.len() - 1
            });
        machines[machine].0.extend(addresses.clone());
        machines[machine].1.push(index);
        by_address.extend(addresses.values().map(|address| (address, machine)));
        by_place.insert((&**source, *line), machine);
    }
    for index in others.into_iter().filter(|_| !by_place.is_empty()) {
        let Clues { source, line, headings, .. } = &clues[index];
        let is_in_section =
            |machine: usize| clues[machines[machine].1[0]].headings.first() == headings.first();
        let above =
            by_place.range((&**source, 0)..=(&**source, *line)).next_back().map(|(_, &machine)| machine);
        let below =
            by_place.range((&**source, *line)..=(&**source, u32::MAX)).next().map(|(_, &machine)| machine);
        if let Some(machine) =
            [above, below].into_iter().flatten().min_by_key(|&machine| !is_in_section(machine))
        {
            machines[machine].1.push(index);
        }
    }
    machines.into_iter().map(|(_, members)| members).collect()
}
