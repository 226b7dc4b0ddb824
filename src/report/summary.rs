//! The result of `check` at a fixed size: one line, or a few KB of JSON for any fabric.

use rocectl_analysis::engine::{Context, Report, ReportVerdict};
use rocectl_model::text::{count, join, printable};
use rocectl_model::{Finding, Severity, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::{check, findings, subjects};
use crate::gate::{Gated, is_gap};

const MOST_FINDINGS: usize = 8;
/// In bytes.
const LONGEST_LINE: usize = 200;
const LONGEST_SUBJECTS: usize = 80;

/// The result of `check --summary`.
#[derive(Serialize, JsonSchema)]
pub struct CheckSummary {
    verdict: ReportVerdict,
    /// What is printed as text.
    pub line: String,
    hosts: usize,
    switches: usize,
    links: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
    passed: usize,
    undecided: usize,
    unread: usize,
    waived: usize,
    ignored: usize,
    expired_waivers: usize,
    unused_waivers: usize,
    /// How many findings are not in the baseline; null without one.
    new: Option<usize>,
    /// How many pieces of evidence are unread, and were not in the baseline; null without one.
    new_gaps: Option<usize>,
    /// The first eight. With a baseline, they are the new ones.
    findings: Vec<Brief>,
}

#[derive(Serialize, JsonSchema)]
struct Brief {
    rule: String,
    severity: Severity,
    /// Folded for people, and cut if long.
    subjects: String,
    subject_count: usize,
    victim_count: usize,
    /// Its first sentence.
    message: String,
}

pub fn summary(report: &Report, gated: &Gated, context: &Context<'_>) -> CheckSummary {
    let deciding = gated.deciding(report);
    let brief = |finding: &Finding| Brief {
        rule: finding.rule.clone(),
        severity: finding.severity,
        subjects: cut(&subjects::fold(&finding.subjects), LONGEST_SUBJECTS),
        subject_count: finding.subjects.len(),
        victim_count: finding.victims.len(),
        message: cut(findings::first_sentence(&finding.message), LONGEST_LINE),
    };
    let [errors, warnings, notes] = tally(&report.findings);
    CheckSummary {
        verdict: report.verdict,
        line: line(report, gated, &deciding),
        hosts: context.fabric.hosts.len(),
        switches: context.fabric.switches.len(),
        links: context.network.topology.links.len(),
        errors,
        warnings,
        notes,
        passed: report.passed,
        undecided: report.undecided.len(),
        unread: report.unread.len(),
        waived: report.waived.len(),
        ignored: report.ignored.iter().map(|ignored| ignored.findings).sum(),
        expired_waivers: gated.expired_waivers.len(),
        unused_waivers: gated.unused_waivers.len(),
        new: gated.baseline.as_ref().map(|comparison| comparison.new.len()),
        new_gaps: gated.baseline.as_ref().map(|comparison| comparison.new_gaps.len()),
        findings: deciding.iter().take(MOST_FINDINGS).map(brief).collect(),
    }
}

fn tally(findings: &[Finding]) -> [usize; 3] {
    [Severity::Error, Severity::Warning, Severity::Info]
        .map(|severity| findings.iter().filter(|it| it.severity == severity).count())
}

/// The rule comes early, since `sinfo -R` shows only the start of a reason.
fn line(report: &Report, gated: &Gated, deciding: &[Finding]) -> String {
    let [errors, warnings, _] = tally(deciding);
    let new = if gated.baseline.is_some() { "new " } else { "" };
    let counted = [
        (errors, format!("{new}error")),
        (warnings, format!("{new}warning")),
        (if errors == 0 { report.undecided.len() } else { 0 }, "open question".to_owned()),
        (report.unread.len(), "unread input".to_owned()),
        (report.waived.len(), "waived finding".to_owned()),
        (report.ignored.iter().map(|ignored| ignored.findings).sum(), "ignored finding".to_owned()),
        (gated.expired_waivers.len(), "expired waiver".to_owned()),
    ];
    let counts = join(
        counted.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)),
        ", ",
    );
    let counts = if counts.is_empty() { counts } else { format!(" ({counts})") };
    let place = |subjects: &[Subject]| cut(&subjects::fold(subjects), LONGEST_SUBJECTS);
    let tell = |finding: &Finding| {
        format!(
            "{} on {}: {}",
            finding.rule,
            place(&finding.subjects),
            findings::first_sentence(&finding.message)
        )
    };
    let lead = match deciding.iter().find(|finding| finding.severity > Severity::Info) {
        Some(worst) if worst.severity == Severity::Error => tell(worst),
        _ if let Some(gap) = gated.new_gaps().first() => format!("new gap: {gap}"),
        Some(worst) => tell(worst),
        None if gated.baseline.is_some() => "no new error or warning".to_owned(),
        None if let Some(unread) = report.unread.first() => {
            format!("{}: {}", unread.evidence.source, unread.reason)
        }
        None if let Some(gap) = deciding.iter().find(|finding| is_gap(finding)) => tell(gap),
        None if let Some(question) = report.undecided.first() => match &question.subjects[..] {
            [] => question.reason.clone(),
            subjects => format!("{}: {}", place(subjects), question.reason),
        },
        None => format!("{} passed", count(report.passed, "check")),
    };
    let verdict = check::verdict_word(report.verdict).1;
    cut(&format!("{verdict}: {lead}"), LONGEST_LINE.saturating_sub(counts.len())) + &counts
}

/// Without control characters, and with the double quotes that `scontrol` takes for its own made single.
fn cut(text: &str, most: usize) -> String {
    let text = printable(text.trim()).replace('"', "'").replace('…', "...");
    if text.len() <= most {
        text
    } else {
        format!("{}...", &text[..text.floor_char_boundary(most.saturating_sub(3))])
    }
}
