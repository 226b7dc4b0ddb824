//! Tells what is new since an earlier report.
//!
//! A finding is known on a subject if the earlier report has one of its rule there that is at least as severe.
//! Messages hold figures that change from run to run, so they only decide between several of one rule.
//!
//! Evidence that cannot be read gives no findings, and must not pass for evidence in which all is well.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rocectl_analysis::engine::{Report, ReportVerdict, UnreadInput};
use rocectl_model::{Severity, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_gap;
use crate::input::Skipped;
use crate::operand;
use crate::report::findings::first_sentence;
use crate::report::subjects;

const MOST_MEBIBYTES: u64 = 1024;

/// The parts of `check --format json` that are compared.
#[derive(Deserialize)]
pub(super) struct Baseline {
    #[serde(skip)]
    source: String,
    schema: u32,
    verdict: String,
    findings: Vec<Earlier>,
    undecided: Vec<Question>,
    #[serde(default)]
    unread: Vec<Unread>,
    #[serde(default)]
    skipped: Vec<SkippedFile>,
    #[serde(default)]
    devices: Vec<String>,
}

#[derive(Deserialize)]
struct Earlier {
    rule: String,
    severity: Severity,
    subjects: Vec<Subject>,
    message: String,
    #[serde(default)]
    evidence: Vec<Quote>,
}

#[derive(Deserialize)]
struct Quote {
    text: String,
}

#[derive(Deserialize)]
struct Question {
    rule: String,
    subjects: Vec<Subject>,
}

#[derive(Deserialize)]
struct Unread {
    device: Option<String>,
    reason: String,
    source: String,
}

#[derive(Deserialize)]
struct SkippedFile {
    source: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    /// The earlier report.
    pub source: String,
    pub new: Vec<New>,
    /// How many findings have no new subject.
    pub known: usize,
    /// How many of the earlier findings are gone from all their subjects, and not only out of sight.
    pub gone: usize,
    /// Whether something is undecided or unread that was not before.
    pub has_new_unknowns: bool,
    /// Evidence that could not be read, where the earlier report had no such gap. Each counts as a new error.
    pub new_gaps: Vec<String>,
    /// The hosts and switches that only the earlier report has.
    pub missing_devices: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct New {
    /// An index into `findings`.
    pub finding: usize,
    /// Those of its subjects on which it is new, or has become more severe.
    pub subjects: Vec<Subject>,
}

/// A rule on a device and a port. Further evidence may add the port's RDMA device, which must not make it another.
type Place<'a> = (&'a str, &'a str, Option<&'a str>);

fn places<'a>(rule: &'a str, subjects: &'a [Subject]) -> impl Iterator<Item = Place<'a>> {
    let of_subject =
        move |it: &'a Subject| (rule, it.device.as_str(), it.port.as_deref().or(it.rdma_device.as_deref()));
    subjects.iter().map(of_subject).chain(subjects.is_empty().then_some((rule, "", None)))
}

/// The two reports may be of different directories, such as two checkouts or two days' snapshots.
fn file_name(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source)
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let source = operand::name(path);
        let text = operand::read_text(path, MOST_MEBIBYTES)
            .with_context(|| format!("cannot read a baseline from {source}"))?;
        let baseline: Self = serde_json::from_str(&text)
            .with_context(|| format!("{source} is not a whole report of `rocectl check --format json`"))?;
        ensure!(
            baseline.schema == 1,
            "{source} has layout {}, and this release reads layout 1",
            baseline.schema
        );
        Ok(Self { source, ..baseline })
    }

    pub(super) fn compare(self, report: &Report, devices: &[String], skipped: &[Skipped]) -> Comparison {
        let mut unmatched: HashMap<Place<'_>, Vec<&Earlier>> = HashMap::new();
        for earlier in &self.findings {
            places(&earlier.rule, &earlier.subjects)
                .for_each(|place| unmatched.entry(place).or_default().push(earlier));
        }
        let mut open = Vec::new();
        for (index, finding) in report.findings.iter().enumerate() {
            open.extend(
                places(&finding.rule, &finding.subjects).enumerate().map(|(at, place)| (index, at, place)),
            );
        }
        for needs_same_words in [true, false] {
            open.retain(|(index, _, place)| {
                let (now, Some(candidates)) = (&report.findings[*index], unmatched.get_mut(place)) else {
                    return true;
                };
                let covers = |earlier: &&Earlier| {
                    earlier.severity >= now.severity
                        && (!needs_same_words
                            || first_sentence(&earlier.message) == first_sentence(&now.message))
                };
                candidates.iter().rposition(covers).map(|found| candidates.remove(found)).is_none()
            });
        }
        let new = Vec::from_iter(open.chunk_by(|a, b| a.0 == b.0).map(|own| {
            let subjects = &report.findings[own[0].0].subjects;
            New {
                finding: own[0].0,
                subjects: own.iter().filter_map(|&(_, at, _)| subjects.get(at).cloned()).collect(),
            }
        }));
        let questioned = self.newly_questioned(report);
        let devices: HashSet<&String> = devices.iter().collect();
        let missing = Vec::from_iter(self.devices.iter().filter(|it| !devices.contains(it)).cloned());
        // A device that was taken out on purpose leaves no cable and no unreadable file behind.
        let has_new_skip = self.lacks_one_of(skipped);
        let lost = missing.iter().map(String::as_str).filter(|it| has_new_skip || questioned.contains(it));
        let lost = Vec::from_iter(lost);
        let unread = self.newly_unread(report);
        let mut new_gaps = gaps(report, &unread, &new, &lost);
        new_gaps.extend(self.grown_gaps(report, &new, &questioned));

        let all = report.findings.iter().chain(report.waived.iter().map(|it| &it.finding));
        let present: HashSet<Place<'_>> = all.flat_map(|it| places(&it.rule, &it.subjects)).collect();
        let hidden: HashSet<&str> = questioned.iter().chain(&lost).copied().collect();
        let is_gone = |it: &&Earlier| {
            !places(&it.rule, &it.subjects).any(|place| present.contains(&place) || hidden.contains(place.1))
        };
        let was_whole = report.verdict == ReportVerdict::Incomplete && self.verdict == "ok";
        Comparison {
            known: report.findings.len() - new.len(),
            gone: self.findings.iter().filter(is_gone).count(),
            has_new_unknowns: was_whole || !questioned.is_empty() || !new_gaps.is_empty(),
            source: self.source.clone(),
            new,
            new_gaps,
            missing_devices: missing.clone(),
        }
    }

    /// The devices with a question that was not open before.
    fn newly_questioned<'r>(&self, report: &'r Report) -> HashSet<&'r str> {
        let asked: HashSet<Place<'_>> =
            self.undecided.iter().flat_map(|it| places(&it.rule, &it.subjects)).collect();
        let mut devices = HashSet::new();
        for place in report.undecided.iter().flat_map(|it| places(&it.rule, &it.subjects)) {
            if !asked.contains(&place) {
                devices.insert(place.1);
            }
        }
        devices
    }

    /// Each earlier gap excuses one of today's, of the same device or file name and for the same reason.
    fn newly_unread<'r>(&self, report: &'r Report) -> Vec<&'r UnreadInput> {
        let key = |device: &Option<String>, source: &str, reason: &str| {
            (device.as_deref().unwrap_or(file_name(source)).to_owned(), reason.to_owned())
        };
        let mut excuses: HashMap<(String, String), usize> = HashMap::new();
        for it in &self.unread {
            *excuses.entry(key(&it.device, &it.source, &it.reason)).or_default() += 1;
        }
        let sources: HashSet<&str> = self.unread.iter().map(|it| it.source.as_str()).collect();
        let mut unread = Vec::from_iter(&report.unread);
        unread.sort_by_key(|it| !sources.contains(it.evidence.source.as_str()));
        unread.retain(|it| {
            let left = excuses.entry(key(&it.device, &it.evidence.source, &it.reason)).or_default();
            let is_new = *left == 0;
            *left = left.saturating_sub(1);
            is_new
        });
        unread
    }

    /// A second line that is not understood joins the finding of the first, and opens questions of its own.
    fn grown_gaps(&self, report: &Report, new: &[New], questioned: &HashSet<&str>) -> Vec<String> {
        let quotes = self.findings.iter().flat_map(|it| &it.evidence);
        let quoted: HashSet<&str> = quotes.map(|it| it.text.as_str()).collect();
        let mut grown = Vec::new();
        for (index, finding) in report.findings.iter().enumerate().filter(|(_, it)| is_gap(it)) {
            let is_known = new.iter().all(|it| it.finding != index);
            if is_known && finding.subjects.iter().any(|it| questioned.contains(it.device.as_str())) {
                let fresh = finding.evidence.iter().filter(|it| !quoted.contains(it.text.as_str()));
                grown.extend(fresh.map(|it| format!("{} in {}: {}", finding.rule, it.source, it.text)));
            }
        }
        grown
    }

    fn lacks_one_of(&self, skipped: &[Skipped]) -> bool {
        let known: HashSet<&str> = self.skipped.iter().map(|it| file_name(&it.source)).collect();
        skipped.iter().any(|it| !known.contains(file_name(&it.source)))
    }
}

fn gaps(report: &Report, unread: &[&UnreadInput], new: &[New], lost: &[&str]) -> Vec<String> {
    let of_input = unread.iter().map(|it| {
        let device = it.device.as_ref().map(|device| format!("{device} in ")).unwrap_or_default();
        format!("{device}{}: {}", it.evidence.source, it.reason)
    });
    let of_findings = new.iter().filter_map(|new| {
        let finding = &report.findings[new.finding];
        is_gap(finding).then(|| format!("{} on {}", finding.rule, subjects::fold(&new.subjects)))
    });
    let of_devices = (!lost.is_empty())
        .then(|| format!("no readable file shows {} any more", subjects::fold_names(lost.iter().copied())));
    of_input.chain(of_findings).chain(of_devices).collect()
}
