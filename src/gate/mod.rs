//! What decides whether a check passes, beside its findings: waivers, and an earlier report.

mod baseline;
mod waivers;

use std::path::PathBuf;

use anyhow::Result;
use rocectl_analysis::engine::{Report, ReportVerdict, Rule, Waiver};
use rocectl_analysis::rules;
use rocectl_model::Finding;
use schemars::JsonSchema;
use serde::Serialize;

use crate::input::Skipped;
use crate::options::{FailOn, Status};
use baseline::Baseline;
pub use baseline::Comparison;
pub use waivers::WaiverFile;

#[derive(Debug, Clone, clap::Args)]
pub struct GateArgs {
    /// Accept the findings that this TOML file lists, each with a reason and an expiry date
    #[arg(long, value_name = "FILE", help_heading = "Gates")]
    waivers: Option<PathBuf>,
    /// Fail only on findings and unreadable input that are new since this report, saved with --format json
    #[arg(long, value_name = "FILE", help_heading = "Gates")]
    baseline: Option<PathBuf>,
}

/// The files, read before any evidence is.
pub struct Gate {
    pub waivers: Vec<Waiver>,
    expired: Vec<Waiver>,
    baseline: Option<Baseline>,
}

/// What the files come to for one report.
#[derive(Default, Serialize, JsonSchema)]
pub struct Gated {
    /// Their findings count again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expired_waivers: Vec<Waiver>,
    /// They hold, and match no finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused_waivers: Vec<Waiver>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
}

impl GateArgs {
    pub fn read(&self) -> Result<Gate> {
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        let waivers = self.waivers.as_deref().map(|path| waivers::read(path, today)).transpose()?;
        let (waivers, expired) = waivers.unwrap_or_default();
        Ok(Gate { waivers, expired, baseline: self.baseline.as_deref().map(Baseline::read).transpose()? })
    }
}

impl Gate {
    pub fn judge(mut self, report: &Report, devices: &[String], skipped: &[Skipped]) -> Gated {
        self.waivers.retain(|waiver| !report.waived.iter().any(|waived| waived.waiver == *waiver));
        let baseline = self.baseline.map(|baseline| baseline.compare(report, devices, skipped));
        Gated { expired_waivers: self.expired, unused_waivers: self.waivers, baseline }
    }
}

impl Gated {
    /// The findings that decide the exit status. With a baseline, those are the new ones on their new subjects.
    pub fn deciding(&self, report: &Report) -> Vec<Finding> {
        let Some(comparison) = &self.baseline else { return report.findings.clone() };
        let narrowed = comparison
            .new
            .iter()
            .map(|new| Finding { subjects: new.subjects.clone(), ..report.findings[new.finding].clone() });
        narrowed.collect()
    }

    pub fn new_gaps(&self) -> &[String] {
        self.baseline.as_ref().map(|comparison| comparison.new_gaps.as_slice()).unwrap_or_default()
    }

    pub fn status(&self, report: &Report, fail_on: FailOn) -> Status {
        match &self.baseline {
            _ if !self.new_gaps().is_empty() && fail_on != FailOn::Never => Status::Findings,
            Some(comparison) => fail_on.status(&self.deciding(report), comparison.has_new_unknowns),
            None => fail_on.status(&report.findings, report.verdict == ReportVerdict::Incomplete),
        }
    }
}

/// Whether the finding says that something was not read.
pub fn is_gap(finding: &Finding) -> bool {
    rules::find(&finding.rule).is_some_and(Rule::finds_gaps)
}
