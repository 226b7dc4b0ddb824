//! Folds one rule's verdicts: one cause, one finding.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rocectl_model::{Finding, Severity, Subject};

use super::report::OpenQuestion;
use super::rule::{Fault, Outcome, Verdict};

/// Evidence is quoted for this many subjects of a finding.
const QUOTED_SUBJECTS: usize = 3;

#[derive(Default)]
pub struct Recorder {
    passed: usize,
    faults: BTreeMap<(Severity, String), Folded>,
    undecided: BTreeMap<String, (Vec<Subject>, Lines)>,
    /// Subjects on which another finding already explains this rule's.
    explained: HashSet<Subject>,
    causes: Vec<&'static str>,
}

struct Folded {
    first: Fault,
    count: usize,
    subjects: Vec<Subject>,
    fix: Lines,
}

impl Recorder {
    pub(super) fn new(explained: HashSet<Subject>, causes: Vec<&'static str>) -> Self {
        Self { explained, causes, ..Self::default() }
    }

    /// The rules in `explained_by` that found an error on any subject. A job fails on other hosts than the faulty one.
    pub fn causes(&self) -> &[&'static str] {
        &self.causes
    }

    pub fn record(&mut self, subject: Subject, outcome: Outcome) {
        self.record_with(|| vec![subject], outcome);
    }

    /// For a verdict on several subjects, such as both ends of a link. They are built only if needed.
    pub fn record_with(&mut self, subjects: impl FnOnce() -> Vec<Subject>, outcome: Outcome) {
        match outcome {
            Ok(Verdict::Pass) => self.passed += 1,
            Ok(Verdict::NotApplicable) => {}
            Ok(Verdict::Fault(fault)) => self.add_fault(subjects(), fault),
            Err(undecided) => {
                let subjects = subjects();
                if !self.is_explained(&subjects) {
                    let (all, next) = self.undecided.entry(undecided.reason).or_default();
                    all.extend(subjects);
                    next.merge(undecided.next.lines());
                }
            }
        }
    }

    fn is_explained(&self, subjects: &[Subject]) -> bool {
        !subjects.is_empty() && subjects.iter().all(|subject| self.explained.contains(subject))
    }

    fn add_fault(&mut self, subjects: Vec<Subject>, fault: Fault) {
        if self.is_explained(&subjects) {
            return;
        }
        let folded = self.faults.entry((fault.severity, fault.cause.clone())).or_insert_with(|| Folded {
            first: Fault { evidence: Vec::new(), ..fault.clone() },
            count: 0,
            subjects: Vec::new(),
            fix: Lines::default(),
        });
        folded.count += 1;
        folded.subjects.extend(subjects);
        folded.fix.merge(fault.fix.iter().map(String::as_str));
        if folded.count <= QUOTED_SUBJECTS {
            for quote in fault.evidence {
                if !folded.first.evidence.contains(&quote) {
                    folded.first.evidence.push(quote);
                }
            }
        }
    }

    pub(super) fn finish(self, rule: &str) -> (usize, Vec<Finding>, Vec<OpenQuestion>) {
        let finding = |Folded { first, count, subjects, fix }| {
            let message = match subjects.first() {
                _ if first.detail.is_empty() => first.cause,
                Some(subject) if count > 1 => format!("{} On {subject}: {}", first.cause, first.detail),
                _ => format!("{} {}", first.cause, first.detail),
            };
            let (severity, evidence) = (first.severity, first.evidence);
            Finding {
                rule: rule.to_owned(),
                severity,
                subjects: sorted(subjects),
                message,
                fix: fix.join(),
                evidence,
            }
        };
        let question = |(reason, (subjects, next)): (String, (Vec<Subject>, Lines))| OpenQuestion {
            rule: rule.to_owned(),
            subjects: sorted(subjects),
            reason,
            next: next.join(),
        };
        (
            self.passed,
            self.faults.into_values().map(finding).collect(),
            self.undecided.into_iter().map(question).collect(),
        )
    }
}

fn sorted(mut subjects: Vec<Subject>) -> Vec<Subject> {
    subjects.sort_by(Subject::natural_order);
    subjects.dedup();
    subjects
}

/// The distinct lines of many subjects' fixes. Each command stays under the advice that it followed.
#[derive(Default)]
struct Lines {
    sections: Vec<Vec<String>>,
    section_of: foldhash::HashMap<String, usize>,
}

impl Lines {
    fn merge<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let mut section = None;
        // A stanza of switch configuration repeats its inner lines under each heading.
        let mut in_new_stanza = false;
        for line in lines {
            let is_command = line.starts_with("  ");
            let is_inner = line.starts_with("   ");
            let seen = self.section_of.get(line).copied();
            if !is_inner {
                in_new_stanza = is_command && seen.is_none();
            }
            match (seen, section) {
                (_, Some(index)) if is_inner && in_new_stanza => self.push(index, line),
                (Some(index), _) => section = Some(index),
                (None, Some(index)) if is_command => self.push(index, line),
                (None, _) => {
                    self.sections.push(Vec::new());
                    section = Some(self.sections.len() - 1);
                    self.push(self.sections.len() - 1, line);
                }
            }
        }
    }

    fn push(&mut self, section: usize, line: &str) {
        self.sections[section].push(line.to_owned());
        self.section_of.insert(line.to_owned(), section);
    }

    fn join(self) -> String {
        self.sections.concat().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cause_on_many_ports_is_one_finding_with_every_command() {
        let mut recorder = Recorder::default();
        for port in ["eth10", "eth2"] {
            let fault = Fault::error("PFC is off.").detail(format!("Since {port}.")).advise("Turn it on:");
            let fault = fault.command(format!("interface {port}\n  pfc on")).advise("Then test.");
            recorder.record(Subject::port("gpu-1", port), fault.into());
        }
        recorder.record(Subject::port("gpu-1", "eth3"), Ok(Verdict::Pass));
        let (passed, findings, _) = recorder.finish("pfc-off");
        assert_eq!((passed, findings.len()), (1, 1));
        assert_eq!(findings[0].message, "PFC is off. On gpu-1 eth10: Since eth10.");
        assert_eq!(findings[0].subjects, [Subject::port("gpu-1", "eth2"), Subject::port("gpu-1", "eth10")]);
        assert_eq!(
            findings[0].fix,
            "Turn it on:\n  interface eth10\n    pfc on\n  interface eth2\n    pfc on\nThen test."
        );
    }
}
