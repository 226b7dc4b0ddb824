//! Failures that people report in their own words, and messages too loose to search a long log for.
//!
//! A complaint counts only where no signature says as much.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rocectl_intake::transcript::Block;
use rocectl_model::Origin;
use rocectl_model::job::{Connection, Failure, FailureKind, Program};
use serde::Deserialize;

use super::pattern::{Captures, Pattern};
use super::{secrets, signature, symptoms};
use crate::tools;

/// A longer text is a log and not a ticket. Only its start and its failures are searched for hints.
pub const LONGEST_TICKET: usize = 64 << 10;
const LONGEST_LINE: usize = 1 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub complaint: Vec<Complaint>,
    /// Lines that are no complaint, whatever words they have.
    passed_over: Pattern,
    /// Every complaint has one of these words, so that most texts are passed over at little cost.
    trouble: Pattern,
    subjects: BTreeMap<String, Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the sample is for readers and tests"))]
pub struct Complaint {
    pattern: Pattern,
    /// The text must speak of one of these subjects somewhere, to be about a job at all.
    beside: Vec<String>,
    pub means: String,
    /// Whether the pattern is only the name of a step, so that the line must also show that it failed.
    #[serde(default)]
    if_failed: bool,
    sample: String,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("complaints.toml")).expect("the tables of the catalogue are valid")
});

/// The lines of one file that are searched for complaints and hints.
#[derive(Default)]
pub struct Excerpt {
    text: String,
    /// The number of each, and whether a signature or a reader took it.
    lines: Vec<(u32, bool)>,
    is_cut: bool,
}

impl Excerpt {
    pub fn keep(&mut self, number: u32, line: &str, is_read: bool, is_failure: bool) {
        if self.text.len() >= LONGEST_TICKET {
            self.is_cut = true;
            if !is_failure || self.text.len() >= 2 * LONGEST_TICKET {
                return;
            }
        }
        self.text.extend([&line[..line.floor_char_boundary(LONGEST_LINE)], "\n"]);
        self.lines.push((number, is_read));
    }

    pub fn mark_read(&mut self, numbers: &[u32]) {
        for number in numbers {
            if let Ok(at) = self.lines.binary_search_by_key(number, |&(own, _)| own) {
                self.lines[at].1 = true;
            }
        }
    }

    /// The first complaint of a ticket, as a failure, if it says more than the failures that signatures `found`. With it
    /// come the lines of that symptom which they left unexplained, as several hosts may print one.
    pub fn complaints(&self, source: &Arc<str>, found: &[(&Failure, &Origin)]) -> Vec<(Failure, Origin)> {
        static ANY_PROGRAM: LazyLock<Program> = LazyLock::new(Program::default);
        let is_open = |it: &Failure| matches!(it.symptom.kind, FailureKind::Unexplained | FailureKind::Echo);
        let is_known = found.iter().any(|(failure, _)| !failure.symptom.is_vague && !is_open(failure));
        if self.is_cut || is_known || !TABLE.trouble.is_match(&self.text) {
            return Vec::new();
        }
        let is_unexplained = |number| {
            found
                .iter()
                .any(|(it, at)| it.symptom.kind == FailureKind::Unexplained && at.line() == Some(number))
        };
        let lines = self.text.lines().zip(&self.lines);
        let lines = lines.filter(|&(_, &(number, is_read))| !is_read || is_unexplained(number));
        let spoken_of = TABLE.subjects.iter().filter(|(_, pattern)| pattern.is_match(&self.text));
        let subjects = Vec::from_iter(spoken_of.map(|(name, _)| name));
        let rows =
            TABLE.complaint.iter().filter(|row| row.beside.iter().any(|name| subjects.contains(&name)));
        let pairs = rows.flat_map(|row| lines.clone().map(move |(line, &(number, _))| (row, number, line)));
        let mut all = pairs.filter_map(|(row, number, line)| {
            let mut captures = Captures::default();
            let span = row.pattern.capture(line, &mut captures)?;
            let is_aside = signature::is_aside(&line[..span.start]) || TABLE.passed_over.is_match(line);
            if is_aside || row.if_failed && !signature::shows_failure(line) {
                return None;
            }
            signature::add_details(line, &mut captures);
            let program = signature::marked(&self.text).unwrap_or(&ANY_PROGRAM);
            let failure = symptoms::failure(&row.means, program, line, &captures, Connection::default())?;
            let says_more = found.is_empty()
                || !failure.symptom.is_vague && !is_open(&failure)
                || found.iter().all(|(it, _)| is_open(it)) && !is_open(&failure);
            says_more.then(|| (failure, Origin::new(source.clone(), Some(number), &secrets::hide(line))))
        });
        let Some(first) = all.next() else { return Vec::new() };
        let (symptom, is_repeatable) = (first.0.symptom, first.1.line().is_some_and(is_unexplained));
        let others = all.take_while(|(failure, _)| is_repeatable && failure.symptom == symptom);
        [first].into_iter().chain(others.filter(|(_, at)| at.line().is_some_and(is_unexplained))).collect()
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// A tool that cannot run says so in its first lines, and that is no job's failure. Later lines may be a ticket's prose.
pub fn is_from_a_tool(number: u32, block: &Block) -> bool {
    const FIRST_LINES: u32 = 2;
    block.command_line.as_ref().is_some_and(|(typed, _)| number.saturating_sub(*typed) <= FIRST_LINES)
        && block.invocations.iter().any(|run| tools::is_for_settings(&run.program))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(text: &str) -> Option<String> {
        let mut excerpt = Excerpt::default();
        (1..).zip(text.lines()).for_each(|(number, line)| excerpt.keep(number, line, false, false));
        Some(excerpt.complaints(&"ticket".into(), &[]).first()?.0.symptom.id().to_owned())
    }

    #[test]
    fn each_row_matches_its_sample() {
        for row in &TABLE.complaint {
            assert!(row.pattern.is_match(row.sample.lines().last().unwrap()), "{}", row.sample);
            assert!(row.beside.iter().all(|name| TABLE.subjects.contains_key(name)), "{}", row.sample);
            assert!(complaint(&row.sample).is_some(), "{}", row.sample);
        }
    }

    #[test]
    fn a_settings_tool_that_cannot_run_is_no_failed_job() {
        let has_failure = |command: &str| {
            let text =
                format!("RDMA host\nroot@gpu-1:~# {command}\nFailed to reach the daemon: Invalid argument\n");
            let mut collector = crate::Collector::default();
            collector.read("ticket", text.as_bytes()).unwrap();
            collector.finish().hosts.iter().any(|host| host.job.failures().next().is_some())
        };
        assert!(!has_failure("lldptool -t -n -i eth0"));
        assert!(has_failure("./server"));
    }

    #[test]
    fn what_is_denied_or_not_about_a_job_is_no_complaint() {
        for text in [
            "ib_write_bw does not hang.",
            "The installer hangs.",
            "ib_write_bw is stuck at 50 Gb/s.",
            "NCCL_DEBUG=INFO\nVulnerability Mmio stale data: Not affected",
            "## Hangs\nIf a NCCL job hangs, read its log.",
            "ls: cannot open directory '/sys/kernel/config/rdma_cm': Permission denied",
            "RDMA traffic takes the other switch, so neither is a single point of failure.",
            "NCCL is slow, with no errors: 0",
            "mlx5_core 0000:3b:00.0: firmware version: 22.36.1010\n[    0.5] ACPI Error: AE_NOT_FOUND",
        ] {
            assert_eq!(complaint(text), None, "{text}");
        }
    }
}
