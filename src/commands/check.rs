use std::path::PathBuf;

use anyhow::Result;
use rocectl_analysis::engine::{self, Options, Report};
use rocectl_model::Dscp;
use schemars::JsonSchema;
use serde::Serialize;

use super::explain::find_rule;
use crate::input::{self, Skipped};
use crate::options::{FailOn, Format, Status};
use crate::{output, report};

/// Find what is wrong with a host or a fabric, show the evidence, and give the fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Saved output, snapshots, switch configurations, directories, archives, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The DSCP that RoCE uses, if the hosts do not show it
    #[arg(long)]
    dscp: Option<Dscp>,
    /// Leave out a rule; repeat the flag or separate ids with commas
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<String>,
    /// What makes the exit status 1
    #[arg(long, value_enum, default_value_t)]
    fail_on: FailOn,
    /// Also list the optional checks that more evidence would allow
    #[arg(short, long)]
    verbose: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl check ticket.txt
  rocectl check before.txt after.txt";

/// The result of `check`.
#[derive(Serialize, JsonSchema)]
pub struct Checked {
    #[serde(flatten)]
    report: Report,
    /// Files that added nothing to the evidence.
    skipped: Vec<Skipped>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        for id in &self.ignore {
            find_rule(id)?;
        }
        let input = input::read(&self.paths)?;
        let options = Options { dscp: self.dscp, ignore: self.ignore, ..Options::default() };
        let report = engine::check(&input.fabric, &options);
        let status = self.fail_on.status(&report.findings, !report.undecided.is_empty());
        match self.format {
            Format::Text => output::print(&report::check::text(&report, &input.fabric, self.verbose))?,
            Format::Json => output::print_json(&Checked { report, skipped: input.skipped })?,
        }
        Ok(status)
    }
}
