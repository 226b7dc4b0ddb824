use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use rocectl_analysis::plan::{plan, survey};
use rocectl_model::plan::Plan;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::source::{SavedPlan, Source};
use crate::change::{Machine, local_surveys};
use crate::options::{Format, Status};
use crate::{input, output, report};

/// Show what an intent would change on a host, without changing it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The intent, unless --intent names it; then snapshots or saved output to plan on instead of this host
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The intent, or - for standard input
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Save the plan for someone to review; `apply` refuses it if the host has changed since
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also read a hidden RDMA-CM ToS, by making and removing its configfs directory (needs root)
    #[arg(long)]
    probe: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl plan roce.toml
  rocectl plan roce.toml gpu-07.tar.gz -o gpu-07.plan

Exit status: 0 the plan can be applied; 1 something blocks it; 2 it could not be made.";

/// The result of `plan`.
#[derive(Serialize, JsonSchema)]
pub struct Planned {
    /// One for each host.
    plans: Vec<Plan>,
}

impl Args {
    pub fn run(mut self) -> Result<Status> {
        let first = (self.intent.is_none() && !self.paths.is_empty()).then(|| self.paths.remove(0));
        let source = Source::read_required(self.intent.as_deref().or(first.as_deref()))?;
        let plans = match &source.reviewed {
            // A reviewer reads a saved plan with the same command.
            Some(saved) if self.paths.is_empty() => vec![saved.clone()],
            _ => self.plans(&source)?,
        };
        if let Some(path) = &self.output {
            let [plan] = &plans[..] else {
                bail!("a saved plan is for one host, and there are {}", plans.len())
            };
            let saved = SavedPlan::new(&source, plan.clone());
            output::write_text(path, &(serde_json::to_string_pretty(&saved)? + "\n"))?;
        }
        let is_blocked = plans.iter().any(|plan| plan.blockers().next().is_some());
        match self.format {
            _ if self.output.as_deref().is_some_and(output::is_stdout) => {}
            Format::Text => output::print(&report::plan::text(&plans))?,
            Format::Json => output::print_json(&Planned { plans })?,
        }
        Ok(if is_blocked { Status::Findings } else { Status::Clean })
    }

    fn plans(&self, source: &Source) -> Result<Vec<Plan>> {
        let intent = &source.intent;
        let hosts = if self.paths.is_empty() {
            vec![local_surveys(intent, &mut Machine::open(self.probe)?)?]
        } else {
            ensure!(!self.probe, "--probe is for this host, not for saved evidence");
            let fabric = input::read(&self.paths)?.fabric;
            ensure!(
                !fabric.hosts.is_empty(),
                "the evidence holds no host; for a switch, use `rocectl render`"
            );
            fabric.hosts.iter().map(|host| (host.name.clone(), survey(intent, host))).collect()
        };
        let covered = hosts.iter().filter(|(_, surveys)| !surveys.is_empty());
        let plans: Vec<Plan> = covered.map(|(name, surveys)| plan(intent, name, surveys)).collect();
        ensure!(!plans.is_empty(), "{} covers no host port here; see its [scope]", source.name);
        Ok(plans)
    }
}
