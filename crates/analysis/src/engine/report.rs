use std::sync::Arc;

use rocectl_model::{Fabric, Finding, Severity, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::answer;
use super::scope::{self, Established};
use super::unread::{self, UnreadInput};
use super::{Check, Context, Coverage, Ignored, Options, Recorder, Rule, Waived};
use crate::history::{self, Event, Survey, Windows};

/// The result of `check`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Report {
    /// The most severe first, and among those causes before symptoms. `not-the-network` precedes warnings.
    pub findings: Vec<Finding>,
    /// Rules that matter and that the evidence does not settle.
    pub undecided: Vec<OpenQuestion>,
    /// Further checks that more evidence would allow. They do not affect the verdict.
    pub unchecked: Vec<OpenQuestion>,
    /// How many times a rule held for a subject.
    pub passed: usize,
    pub verdict: ReportVerdict,
    /// What is known about the host ports: RoCE's way to its priority, and congestion control.
    pub established: Vec<Established>,
    /// What is known about the fabric: its links, rails, classes and thresholds. Each is a sentence or a few.
    pub understood: Vec<String>,
    /// Where the view ends.
    pub not_seen: Vec<String>,
    /// Input that could matter and was not read.
    pub unread: Vec<UnreadInput>,
    /// What happened when, oldest first. It is empty unless the evidence has times.
    pub timeline: Vec<Event>,
    /// Findings that a waiver covers. They do not affect the verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Waived>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<Ignored>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OpenQuestion {
    pub rule: String,
    pub subjects: Arc<[Subject]>,
    /// What is missing.
    pub reason: String,
    /// The commands that would settle it, one a line.
    pub next: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportVerdict {
    /// No error, and nothing that matters is unknown.
    Ok,
    /// At least one error.
    Faults,
    /// No error, but something that matters could not be read.
    Incomplete,
}

impl Report {
    /// Most questions are open for the same ports, and a fleet's list of those is large.
    fn share_subjects(&self, question: &mut OpenQuestion) {
        let mut earlier = self.undecided.iter().chain(&self.unchecked);
        if let Some(same) = earlier.find(|earlier| earlier.subjects == question.subjects) {
            question.subjects = same.subjects.clone();
        }
    }
}

/// Judges a fabric by every rule.
pub fn check(fabric: &Fabric, options: &Options) -> Report {
    run(&Context::new(fabric, options), crate::rules::all())
}

pub fn run<'r>(context: &Context<'_>, rules: impl Iterator<Item = &'r Rule>) -> Report {
    let calmed = history::without_strays(context);
    let of_calmed = calmed.as_ref().map(|(fabric, _)| context.about(fabric));
    let (as_read, context) = (context, of_calmed.as_ref().unwrap_or(context));
    let survey = Survey::new(context);
    let mut report = run_within(context, rules, &survey);
    if let Some((_, limit)) = &calmed {
        report.not_seen.push(limit.clone());
        report.understood = super::understood::understood(as_read);
    }
    history::complete(&mut report, context, &survey);
    report
}

/// Judges each series whole, for a view that is already a short window.
pub fn check_present(context: &Context<'_>) -> Report {
    run_within(context, crate::rules::all(), &Survey::default())
}

fn run_within<'r, 'a>(
    context: &Context<'a>,
    rules: impl Iterator<Item = &'r Rule>,
    survey: &Survey<'a>,
) -> Report {
    let mut windows = Windows::new(context.fabric, survey);
    let mut rules: Vec<&Rule> = rules.collect();
    rules.sort_by_key(|rule| rule.stage);
    let mut report = Report {
        findings: Vec::new(),
        undecided: Vec::new(),
        unchecked: Vec::new(),
        passed: 0,
        verdict: ReportVerdict::Ok,
        established: scope::established(context),
        understood: super::understood::understood(context),
        not_seen: scope::limits(context),
        unread: unread::unread(context),
        timeline: Vec::new(),
        waived: Vec::new(),
        ignored: Vec::new(),
    };
    let mut has_gap = false;
    for rule in rules {
        let mut recorder = Recorder::new(rule, &report.findings);
        recorder.waive(rule, &context.options.waivers, &report.waived);
        let narrowed = windows.for_rule(rule.id).map(|fabric| context.about(fabric));
        let context = narrowed.as_ref().unwrap_or(context);
        judge(rule, context, &mut recorder);
        report.waived.extend(recorder.take_waived(context));
        let (passed, findings, mut questions) = recorder.finish(context);
        if context.options.ignore.iter().any(|id| id == rule.id) {
            report.ignored.push(Ignored { rule: rule.id.to_owned(), findings: findings.len() });
            continue;
        }
        questions.iter_mut().for_each(|question| report.share_subjects(question));
        report.passed += passed;
        has_gap |= rule.finds_gaps() && !findings.is_empty();
        report.findings.extend(findings);
        match rule.coverage {
            Coverage::Essential => report.undecided.extend(questions),
            Coverage::Optional => report.unchecked.extend(questions),
        }
    }
    answer::forget_what_was_run(&mut report, context.fabric);
    answer::put_the_answer_first(&mut report.findings);
    if report.findings.first().is_some_and(|finding| finding.severity == Severity::Error) {
        report.verdict = ReportVerdict::Faults;
    } else if has_gap || !report.undecided.is_empty() || !report.unread.is_empty() {
        report.verdict = ReportVerdict::Incomplete;
    }
    report
}

fn judge(rule: &Rule, context: &Context<'_>, recorder: &mut Recorder) {
    match rule.check {
        Check::Fabric(check) => check(context, recorder),
        Check::Traffic(_) => {}
        Check::Port(check) => {
            for port in context.roce_ports() {
                recorder.record_with(|| vec![port.subject()], check(context, port));
            }
        }
    }
}
