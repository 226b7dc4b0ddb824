//! The text of `check`: findings, then what is unknown, then the verdict.

use std::collections::BTreeSet;

use rocectl_analysis::engine::{OpenQuestion, Report, ReportVerdict};
use rocectl_model::text::{and_list, count, join, natural_order};
use rocectl_model::{Fabric, Severity, Subject};

use super::{findings, paragraph, subjects};
use crate::output::{BOLD, DIM, GREEN, RED, YELLOW, styled};

pub fn text(report: &Report, fabric: &Fabric, verbose: bool) -> String {
    let mut text = findings::findings(&report.findings);
    text += &questions("Undecided", &report.undecided);
    // Someone who must go and collect more may as well collect it all.
    let verbose = verbose || report.verdict == ReportVerdict::Incomplete;
    if verbose {
        text += &questions("Optional checks", &report.unchecked);
    }
    if !report.not_seen.is_empty() {
        text +=
            &paragraph(&format!("{} ", styled(DIM, "Limits:")), &format!("{}.", report.not_seen.join("; ")));
    }
    text + &verdict(report, fabric, verbose)
}

/// Rules that wait for the same command share an entry.
fn questions(title: &str, questions: &[OpenQuestion]) -> String {
    let mut groups: Vec<Vec<&OpenQuestion>> = Vec::new();
    for question in questions {
        match groups
            .iter_mut()
            .find(|group| group[0].next == question.next || group[0].reason == question.reason)
        {
            Some(group) => group.push(question),
            None => groups.push(vec![question]),
        }
    }
    if groups.is_empty() {
        return String::new();
    }
    format!("{}\n{}\n", styled(BOLD, title), groups.iter().map(|group| question(group)).collect::<String>())
}

fn question(group: &[&OpenQuestion]) -> String {
    let mut all: Vec<Subject> = group
        .iter()
        .flat_map(|question| &question.subjects)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .cloned()
        .collect();
    all.sort_by(|a, b| natural_order(&a.to_string(), &b.to_string()));
    let reasons = distinct(group.iter().map(|question| question.reason.as_str()));
    let rules = distinct(group.iter().map(|question| question.rule.as_str()));
    let about = if all.is_empty() { String::new() } else { format!("{}: ", subjects::fold(&all)) };
    let open = if rules.len() > 2 { count(rules.len(), "rule") } else { rules.join(", ") };
    let commands = distinct(group.iter().flat_map(|question| question.next.lines()));
    paragraph("  ", &format!("{about}{} ({open})", reasons.join("; ")))
        + &findings::commands("      ", &commands)
}

fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

fn verdict(report: &Report, fabric: &Fabric, verbose: bool) -> String {
    let rules_in =
        |questions: &[OpenQuestion]| distinct(questions.iter().map(|question| question.rule.as_str())).len();
    let of = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    let nonzero = |(number, noun): (usize, &str)| (number > 0).then(|| count(number, noun));
    let found =
        [(of(Severity::Error), "error"), (of(Severity::Warning), "warning"), (of(Severity::Info), "note")];
    let mut tally: Vec<String> = found.into_iter().filter_map(nonzero).collect();
    tally.push(format!("{} passed", count(report.passed, "check")));
    tally.extend(nonzero((rules_in(&report.undecided), "rule")).map(|rules| format!("{rules} undecided")));
    if !verbose && !report.unchecked.is_empty() {
        tally.push(format!("{} optional not run (-v lists them)", rules_in(&report.unchecked)));
    }
    let devices = and_list(
        [(fabric.hosts.len(), "host"), (fabric.switches.len(), "switch")].into_iter().filter_map(nonzero),
    );
    let scope = if devices.is_empty() { String::new() } else { format!("{devices}: ") };
    let word = match report.verdict {
        ReportVerdict::Ok => styled(GREEN, "ok"),
        ReportVerdict::Faults => styled(RED, "faults"),
        ReportVerdict::Incomplete => styled(YELLOW, "incomplete"),
    };
    format!("{} {scope}{}.\n{} {word}\n", styled(DIM, "Checked"), join(tally, ", "), styled(BOLD, "Verdict:"))
}
