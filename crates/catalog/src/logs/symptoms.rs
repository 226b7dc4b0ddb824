//! The tables of symptoms and their causes, and of the faults of particular versions and platforms.

use std::sync::LazyLock;

use rocectl_model::benchmark::Trouble;
use rocectl_model::job::{Candidate, Connection, Errno, Failure, Program, Symptom};
use serde::Deserialize;

use super::pattern::Captures;

const FILES: &[&str] = &[
    include_str!("symptoms/completions.toml"),
    include_str!("symptoms/connections.toml"),
    include_str!("symptoms/memory.toml"),
    include_str!("symptoms/devices.toml"),
    include_str!("symptoms/startup.toml"),
    include_str!("symptoms/gpu-initiated.toml"),
    include_str!("symptoms/elsewhere.toml"),
    include_str!("symptoms/unexplained.toml"),
    include_str!("symptoms/benchmarks.toml"),
    include_str!("symptoms/slowdowns.toml"),
    include_str!("symptoms/known-faults.toml"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    symptom: Vec<Symptom>,
    fault: Vec<KnownFault>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownFault {
    /// The ids of the symptoms that it gives.
    of: Vec<String>,
    source: String,
    cause: Candidate,
}

static SYMPTOMS: LazyLock<Vec<Symptom>> = LazyLock::new(|| {
    let parse = |text: &str| text.parse::<toml::Table>().expect("the tables of the catalogue are valid");
    let (common, mut symptoms) = (parse(include_str!("symptoms/common-causes.toml")), Vec::new());
    for text in FILES {
        let mut table = parse(text);
        fill_in(&mut table, &common);
        let table: Table = table.try_into().expect("the tables of the catalogue are valid");
        symptoms.extend(table.symptom);
        for KnownFault { of, source, cause } in table.fault.into_iter().rev() {
            let cause = Candidate { advice: format!("{} (see {source})", cause.advice), ..cause };
            for id in of {
                let symptom = symptoms.iter_mut().find(|symptom| symptom.id() == id);
                symptom.expect("a known fault names its symptoms").causes.insert(0, cause.clone());
            }
        }
    }
    symptoms
});

/// Gives each cause that is `like` a common one the keys that it does not have itself.
fn fill_in(table: &mut toml::Table, common: &toml::Table) {
    let symptoms = table.get_mut("symptom").and_then(toml::Value::as_array_mut).into_iter().flatten();
    let causes = symptoms.filter_map(|symptom| symptom.get_mut("cause")?.as_array_mut()).flatten();
    for cause in causes.filter_map(toml::Value::as_table_mut) {
        let Some(name) = cause.remove("like") else { continue };
        let model = name.as_str().and_then(|name| common.get(name)?.as_table());
        for (key, value) in model.expect("a cause is like one of the common ones") {
            cause.entry(key.as_str()).or_insert_with(|| value.clone());
        }
    }
}

fn find(key: &str) -> Option<&'static Symptom> {
    SYMPTOMS.iter().find(|symptom| symptom.of.iter().any(|own| own == key))
}

pub(crate) fn symptom_of_status(status: usize) -> Option<&'static Symptom> {
    find(&format!("completion/{status}")).or_else(|| find("completion"))
}

/// The possible causes of a poor result of a benchmark.
pub(crate) fn causes_of(trouble: Trouble) -> &'static [Candidate] {
    let id = match trouble {
        Trouble::Low => "benchmark/low",
        Trouble::Collapse => "benchmark/collapse",
        Trouble::Stall => "benchmark/stall",
        Trouble::Latency => "benchmark/latency",
        Trouble::Tail => "benchmark/tail",
        Trouble::Scale => "benchmark/scale",
        Trouble::Particular => "benchmark/particular",
        Trouble::Application => "benchmark/application",
    };
    &find(id).expect("each kind of poor result has its table").causes
}

/// The failure that a line reports. `None` if its status is that of success.
pub fn failure(
    family: &str,
    program: &'static Program,
    line: &str,
    found: &Captures<'_>,
    connection: Connection,
) -> Option<Failure> {
    let status: Option<u16> = found.number("status");
    if status == Some(0) {
        return None;
    }
    let member = |code: &dyn std::fmt::Display| find(&format!("{family}/{code}"));
    // A number is an errno only where errnos tell symptoms apart: "error 12" is also a completion's status.
    let has_errnos = Errno::all().any(|errno| member(&errno.name).is_some());
    let errno = Errno::of(line, found.number("errno").filter(|_| has_errnos)).filter(|_| status.is_none());
    let by_status = status.and_then(|status| member(&status));
    let symptom = by_status.or_else(|| member(&errno?.name)).or_else(|| find(family))?;
    let other_status = status.filter(|_| by_status.is_none()).map(|status| format!("status {status}"));
    Some(Failure {
        symptom,
        program,
        errno,
        vendor_error: found.number("vendor_error"),
        what: found.get("what").map(str::to_owned).or(other_status),
        connection,
    })
}

#[cfg(test)]
mod tests {
    use rocectl_model::job::Clue;

    use super::super::complaints;
    use super::super::hints::{self, Topic};
    use super::super::meaning::Meaning;
    use super::super::signature::signatures;
    use super::*;
    use crate::benchmarks::ticket;

    #[test]
    fn signatures_symptoms_and_clues_refer_to_each_other() {
        let mut families = Vec::from_iter(signatures().filter_map(|(_, signature)| match &signature.means {
            Meaning::Failure(family) => Some(family.as_str()),
            _ => None,
        }));
        families.extend(complaints::TABLE.complaint.iter().map(|complaint| complaint.means.as_str()));
        let mut clues = Vec::from_iter(signatures().filter_map(|(_, signature)| signature.clue.as_deref()));
        let hinted = [Topic::Failure, Topic::Slowness].into_iter().flat_map(hints::about);
        clues.extend(hinted.flat_map(|(_, clues)| clues).map(String::as_str));
        clues.extend([ticket::FEWER_NICS, ticket::DIP]);
        let mut wrong = Vec::from_iter(families.iter().copied().filter(|family| find(family).is_none()));
        // These stand in for facts, in clues that have a variant of their own.
        let mut used = vec!["container", "virtual-machine", "amd-gpu", "infiniband", "roce"];
        for symptom in SYMPTOMS.iter() {
            // No message reports a poor result: rules find those.
            for key in symptom.of.iter().filter(|key| !key.starts_with("benchmark/")) {
                let (family, code) = key.split_once('/').unwrap_or((key, "0"));
                let is_code = code.parse::<u16>().is_ok() || Errno::all().any(|errno| errno.name == code);
                let is_meant = families.contains(&family) || families.contains(&key.as_str());
                if !is_code || !is_meant || find(key) != Some(symptom) {
                    wrong.push(key);
                }
            }
            for clue in
                symptom.causes.iter().flat_map(|it| it.needs.iter().chain(&it.unless).chain(&it.likelier))
            {
                if let Clue::Logged(name) = clue {
                    used.push(name.as_str());
                }
            }
        }
        let is_symptom = |name: &str| SYMPTOMS.iter().any(|symptom| symptom.id() == name);
        wrong.extend(used.iter().filter(|name| !clues.contains(name) && !is_symptom(name)));
        wrong.extend(clues.iter().filter(|clue| !used.contains(clue)));
        assert!(wrong.is_empty(), "{wrong:?}");
    }
}
