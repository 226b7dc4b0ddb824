use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rocectl_analysis::engine::{self, Context, Options, Report};
use rocectl_analysis::rules;
use rocectl_model::Fabric;
use rocectl_model::text::natural_order;
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use crate::gate::{GateArgs, Gated};
use crate::input::{self, Skipped};
use crate::live::{LiveOptions, Span};
use crate::options::{FailLinks, FailOn, RuleArgs, Status, parse_interval};
use crate::prometheus::HistoryArgs;
use crate::{output, report};

/// Find what is wrong with a host or a fabric, show the evidence, and give the fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to check: saved output, job logs, snapshots, switch configurations, cabling plans or captures. Give
    /// files, directories, archives, or - for standard input. Without a path, this host is checked
    #[arg(value_name = "PATH", conflicts_with_all = ["LiveOptions", "interval", "command"])]
    paths: Vec<PathBuf>,
    /// Run this command, and check what it prints and how this host's counters rise meanwhile
    #[arg(last = true, conflicts_with = "interval")]
    command: Vec<OsString>,
    /// Read this host's counters twice, this long apart (such as 10s), to see which of them rise
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    interval: Option<Interval>,
    #[command(flatten)]
    live: LiveOptions,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    fail: FailLinks,
    #[command(flatten)]
    gate: GateArgs,
    /// Print only the verdict and the worst finding, on one line; with --format json, a short report
    #[arg(long, conflicts_with = "verbose", help_heading = "Gates")]
    summary: bool,
    /// Choose what makes the exit status 1
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t, help_heading = "Gates")]
    fail_on: FailOn,
    /// Print every finding in full, every open question, and the optional checks
    #[arg(short, long)]
    verbose: bool,
    /// Print a read-only shell script that collects the evidence on a host without rocectl
    #[arg(long, exclusive = true)]
    script: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: CheckFormat,
    #[command(flatten)]
    history: HistoryArgs,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum CheckFormat {
    #[default]
    Text,
    Json,
    Html,
    Sarif,
}

const EXAMPLES: &str = "\
Examples:
  # This host: its settings, then also its counters under load
  rocectl check
  rocectl check --interval 10s
  rocectl check -- ib_write_bw -d mlx5_0 gpu-02
  # Output that someone saved or pasted, and two readings of the same counters
  rocectl check ticket.txt
  rocectl check - < ticket.txt
  rocectl check before.txt after.txt
  # A host that has no rocectl: run the script there, and check what it prints
  rocectl check --script > collect.sh
  # A whole fabric: as a web page, against your intent, and as if a link were down
  rocectl check fabric/ --format html > report.html
  rocectl check fabric/ --intent roce.toml
  rocectl check fabric/ --dscp 26 --fail leaf-1:swp31
  # When the trouble began
  rocectl check --prometheus http://prometheus:9090 --since 6h
  # In a pipeline, and in a node's health check
  rocectl check fabric/ --waivers waivers.toml --baseline main.json --format sarif
  rocectl check --summary

The verdict is `faults` if there is an error, `incomplete` if something that matters was not seen,
and otherwise `ok`.
Exit status: 0 no error was found; 1 one was; 2 the check could not be done. An `incomplete` check
exits with 0, unless you give --fail-on unknown.";

/// The result of `check`.
#[derive(Serialize, JsonSchema)]
pub struct Checked {
    #[serde(flatten)]
    report: Report,
    #[serde(flatten)]
    gated: Gated,
    /// Files that added nothing to the evidence.
    skipped: Vec<Skipped>,
    /// The hosts and switches that the evidence names.
    devices: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.script {
            return output::print(&rocectl_catalog::collect::script()).map(|()| Status::Clean);
        }
        let has_short_form = matches!(self.format, CheckFormat::Text | CheckFormat::Json);
        ensure!(has_short_form || !self.summary, "--summary is printed as text or as json");
        let gate = self.gate.read()?;
        let options = Options { waivers: gate.waivers.clone(), ..self.rules.options()? };
        let span = Span::new(self.interval, &self.command);
        let input = match self.history.read()? {
            Some(history) => input::read_beside(&self.paths, history)?,
            None => {
                let input = input::read_or_collect(&self.paths, &self.live, &span, false);
                if self.paths.is_empty() && self.command.is_empty() && has_piped_input() {
                    output::note(
                        "standard input was not read; to check it instead of this host, run `rocectl check -`",
                    );
                }
                input?
            }
        };
        let context = Context::with_failures(&input.fabric, &options, &self.fail.links)?;
        let report = engine::run(&context, rules::all());
        let devices = devices(&input.fabric);
        let gated = gate.judge(&report, &devices, &input.skipped);
        let status = gated.status(&report, self.fail_on);
        let summary = || report::summary::summary(&report, &gated, &context);
        match self.format {
            CheckFormat::Text if self.summary => output::print(&(summary().line + "\n"))?,
            CheckFormat::Json if self.summary => output::print_json(&summary())?,
            CheckFormat::Sarif => {
                output::print_foreign_json(&report::sarif::log(&report, &gated, &self.paths))?
            }
            CheckFormat::Text => {
                output::print(&report::check::text(&report, &gated, &input.fabric, self.verbose))?
            }
            CheckFormat::Html => {
                output::print_page(&report::html::page(&report, &gated, &context, &input.skipped)?)?
            }
            CheckFormat::Json => {
                output::print_json(&Checked { report, gated, skipped: input.skipped, devices })?
            }
        }
        // Freeing a large fabric piece by piece takes a twentieth of the run, and the process is about to end.
        std::mem::forget(context);
        std::mem::forget(input.fabric);
        Ok(status)
    }
}

fn devices(fabric: &Fabric) -> Vec<String> {
    let hosts = fabric.hosts.iter().map(|host| &host.name);
    let names = hosts.chain(fabric.switches.iter().map(|switch| &switch.name));
    let mut names = Vec::from_iter(names.filter(|name| !name.is_empty()).cloned());
    names.sort_by(|a, b| natural_order(a, b));
    names.dedup();
    names
}

/// It is never read unasked, since under `ssh` or in a loop it belongs to somebody else.
fn has_piped_input() -> bool {
    !io::stdin().is_terminal() && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}
