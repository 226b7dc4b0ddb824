//! Folds a long list of subjects into a line that people can read.

use rocectl_model::Subject;
use rocectl_model::text::{count, join};

use super::grouped;

const MOST_GROUPS: usize = 4;
const MOST_NAMES: usize = 6;
const MOST_RANGES: usize = 8;

/// `gpu-[01-32] ens[1-4]np0 (128 ports)`. The subjects must be sorted by device.
pub fn fold(subjects: &[Subject]) -> String {
    if let [] | [_] | [_, _] = subjects {
        return join(subjects, ", ");
    }
    // Devices with the same ports share a group.
    let groups = grouped(subjects.chunk_by(|a, b| a.device == b.device).map(|on_device| {
        let ports = on_device.iter().filter_map(|it| it.port.as_deref().or(it.rdma_device.as_deref()));
        (fold_names(ports), on_device[0].device.as_str())
    }));
    let spell = |(ports, devices): &(String, Vec<&str>)| {
        format!("{} {ports}", fold_names(devices.iter().copied())).trim().to_owned()
    };
    let has_ports = subjects.iter().any(|subject| subject.port.is_some() || subject.rdma_device.is_some());
    let total = count(subjects.len(), if has_ports { "port" } else { "device" });
    format!("{} ({total})", first_of(groups.iter().map(spell), MOST_GROUPS, "; "))
}

/// `swp[1-8,25]`: names that differ in one number share a bracket.
pub fn fold_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.collect();
    let by_place = (0..3).map(|place| fold_on(&names, place));
    first_of(by_place.min_by_key(Vec::len).unwrap_or_default().into_iter(), MOST_NAMES, ",")
}

/// Folds on the number that is `place` numbers from the end of each name.
fn fold_on(names: &[&str], place: usize) -> Vec<String> {
    let families = grouped(names.iter().map(|&name| {
        let (before, digits, after) = split_at_number(name, place).unwrap_or((name, "", ""));
        ((before, digits.is_empty(), after), digits)
    }));
    let spell = |((before, _, after), mut numbers): ((&str, bool, &str), Vec<&str>)| {
        numbers.dedup();
        if let [only] = numbers[..] {
            return format!("{before}{only}{after}");
        }
        let follows = |a: &&str, b: &&str| a.parse::<u64>().is_ok_and(|a| b.parse().ok() == a.checked_add(1));
        let runs = numbers.chunk_by(follows).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run.concat(),
        });
        format!("{before}[{}]{after}", first_of(runs, MOST_RANGES, ","))
    };
    families.into_iter().map(spell).collect()
}

fn split_at_number(name: &str, place: usize) -> Option<(&str, &str, &str)> {
    let mut head = name;
    for skipped in 0.. {
        let end = head.rfind(|c: char| c.is_ascii_digit())? + 1;
        head = head[..end].trim_end_matches(|c: char| c.is_ascii_digit());
        if skipped == place {
            return Some((head, &name[head.len()..end], &name[end..]));
        }
    }
    None
}

fn first_of(items: impl Iterator<Item = String>, most: usize, separator: &str) -> String {
    let items: Vec<String> = items.take(most + 1).collect();
    let rest = (items.len() > most).then_some("…");
    join(items.iter().take(most).map(String::as_str).chain(rest), separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_of_ports_fit_on_a_line() {
        let on_host = |host| {
            (1..=8).map(move |port| Subject::port(&format!("gpu-{host:03}"), &format!("ens{port}np0")))
        };
        let mut subjects: Vec<Subject> = (1..=512).filter(|&host| host != 7).flat_map(on_host).collect();
        subjects.push(Subject::port("leaf1", "swp3"));
        assert_eq!(fold(&subjects), "gpu-[001-006,008-512] ens[1-8]np0; leaf1 swp3 (4089 ports)");
    }
}
