pub mod fabric;
pub mod input;
mod out_dir;
mod pcap;
pub mod what_if;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rocectl_model::Dscp;
use rocectl_model::intent::Intent;
use rocectl_sim::{Engine, Observers, Outcome, Progress, Simulation, Summary, Tap};
use schemars::JsonSchema;
use serde::Serialize;

use self::input::{Model, Source};
use self::out_dir::OutDir;
use self::what_if::{Choice, Compared, WhatIfArgs};
use crate::change::source::read_intent;
use crate::options::{PageFormat, Status};
use crate::{output, report, signals};
use rocectl_predict::fit::{self, Fit};
use rocectl_predict::twin::{Assumption, Twin};

/// Runs shorter than this show no progress.
const QUIET_START: Duration = Duration::from_millis(500);
const PROGRESS_STEPS: u64 = 1_000;

/// Simulate traffic on a fabric, to predict its throughput, pauses and drops
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  # A scenario, as text or as a web page
  rocectl sim examples/scenarios/incast.toml
  rocectl sim examples/scenarios/incast.toml --format html > incast.html
  # Your own fabric, as it is today and as an intent would leave it
  rocectl sim examples/fabric/broken --workload all-reduce --intent roce.toml
  # Compare several settings
  rocectl sim examples/scenarios/nccl-tests.toml --queue-pairs 1,4 --load-balancing ecmp,adaptive
  # Save the results, with a capture of one host's link
  rocectl sim examples/scenarios/incast.toml --out results --pcap h16
  # The HPCC ns-3 simulator's own files
  rocectl sim mix/config.txt --seed 2 --out results

Ctrl-C ends a run early and reports what it has.")]
pub struct Args {
    /// A scenario in TOML, the HPCC ns-3 simulator's config.txt, or a fabric's files as `check` reads them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// How to simulate
    #[arg(long, value_enum, default_value = "auto")]
    engine: EngineChoice,
    /// Calibrate the simulated servers with this output of nccl-tests, from a run on the same kind of GPU
    #[arg(long, value_name = "FILE")]
    fit: Option<PathBuf>,
    /// The DSCP that RoCE uses on a fabric, if its hosts do not show it
    #[arg(long)]
    dscp: Option<Dscp>,
    /// Run a second time with the settings of this intent, and compare. --out and the HTML page then show the second run
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Write the fabric's scenario for editing, and do not run it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["out", "format"])]
    save_scenario: Option<PathBuf>,
    /// The same seed repeats a run exactly
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write flows.csv, timeline.csv and queues.csv here, and for ns-3 input its FCT and PFC files
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Capture one link, named by its host or as NODE:NEIGHBOUR, to link.pcap in the --out folder
    #[arg(long, value_name = "LINK", requires = "out")]
    pcap: Option<String>,
    /// End the capture at this size, such as 100MB; the run goes on
    #[arg(long, value_name = "SIZE", requires = "pcap")]
    pcap_limit: Option<rocectl_model::Bytes>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PageFormat,
    #[command(flatten)]
    what_if: WhatIfArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineChoice {
    /// Use fluid, unless the run is short or needs packets, as loss, deadlock and captures do
    Auto,
    /// Follow every frame
    Packet,
    /// Follow rates and messages, which is far quicker
    Fluid,
}

/// The result of `sim`.
#[derive(Serialize, JsonSchema)]
pub struct Simulated {
    /// For a fabric, with today's settings.
    #[serde(flatten)]
    run: Summary,
    /// With `--intent`: the same traffic with the intent's settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<Summary>,
    /// For a fabric: what stands in for each unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    assumptions: Option<Vec<Assumption>>,
    /// With `--fit`: the values that every run has.
    #[serde(skip_serializing_if = "Option::is_none")]
    fit: Option<Fit>,
    /// With a list of values: each run. The first is also at the top.
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<Vec<Compared>>,
}

/// Makes the model for a choice of traffic, today or with an intent, and says what it assumed.
type Build<'a> = &'a dyn Fn(Choice, Option<&Intent>) -> Result<(Source, Option<Vec<Assumption>>)>;

impl Args {
    pub fn run(self) -> Result<Status> {
        let needs_fabric = !self.what_if.workload.is_empty()
            || self.dscp.is_some()
            || self.intent.is_some()
            || self.save_scenario.is_some();
        if let [path] = &self.paths[..]
            && fabric::is_model(path, needs_fabric)
        {
            ensure!(
                !needs_fabric,
                "--workload, --dscp, --intent and --save-scenario are for a fabric's files; {} has its own traffic and settings",
                path.display()
            );
            let source = Source::read(path)?;
            if !self.what_if.changes_anything() && self.fit.is_none() {
                return self.simulate(&source, None, None, None);
            }
            // Its own errors come first, since only they have a line.
            source.simulation(self.seed)?;
            return self.vary(&|_, _| Ok((source.varied(|_| Ok(()))?, None)), None);
        }
        if let Some(model) = self.paths.iter().find(|path| fabric::is_model(path, true)) {
            bail!("{} is a whole model, and is simulated on its own", model.display());
        }
        let intent = self.intent.as_deref().map(read_intent).transpose()?;
        let files = crate::input::read(&self.paths)?.fabric;
        let build = |choice: Choice, intent: Option<&Intent>| {
            let twin = Twin::new(&files, choice.workload.unwrap_or_default(), self.dscp, intent)?;
            Ok((Source::of_scenario(twin.scenario)?, Some(twin.assumptions)))
        };
        self.vary(&build, intent.as_ref())
    }

    fn vary(&self, build: Build, intent: Option<&Intent>) -> Result<Status> {
        let choices = self.what_if.choices()?;
        let fit = self.fit.as_deref().map(|path| {
            let table =
                fit::read_table(&input::read_text(path)?).with_context(|| path.display().to_string())?;
            Fit::new(build(choices[0], None)?.0.scenario()?, &table, self.seed).context("--fit")
        });
        let fit = fit.transpose()?;
        let model = |choice: Choice, intent: Option<&Intent>| -> Result<_> {
            let (source, assumptions) = build(choice, intent)?;
            let source = source.varied(|scenario| {
                fit.iter().for_each(|fit| fit.apply(scenario));
                self.what_if.apply(choice, scenario)
            })?;
            Ok((source, assumptions))
        };
        let (source, assumptions) = model(choices[0], intent)?;
        if choices.len() > 1 {
            ensure!(
                intent.is_none()
                    && self.save_scenario.is_none()
                    && self.out.is_none()
                    && !matches!(self.format, PageFormat::Html),
                "--intent, --save-scenario, --out and the HTML page are for one run; give each flag one value"
            );
            let runs = self.compare(&choices, |choice| Ok(model(choice, None)?.0))?;
            if matches!(self.format, PageFormat::Json) {
                let run = runs[0].result.clone();
                output::print_json(&Simulated {
                    run,
                    proposed: None,
                    assumptions,
                    fit,
                    comparison: Some(runs),
                })?;
            } else {
                let title =
                    if self.what_if.workload.len() > 1 { "Workloads compared" } else { source.title() };
                print_text(
                    fit.as_ref(),
                    &report::sim::collectives::comparison(title, &runs),
                    assumptions.as_deref(),
                )?;
            }
            return Ok(Status::Clean);
        }
        if let Some(path) = &self.save_scenario {
            fabric::save(path, &source.scenario()?.to_toml()?, &assumptions.unwrap_or_default())?;
            return Ok(Status::Clean);
        }
        if intent.is_none() {
            return self.simulate(&source, None, assumptions, fit);
        }
        let (today, assumptions) = model(choices[0], None)?;
        self.simulate(&source, Some(&today), assumptions, fit)
    }

    /// After Ctrl-C, the runs that have not begun are left out.
    fn compare(&self, choices: &[Choice], model: impl Fn(Choice) -> Result<Source>) -> Result<Vec<Compared>> {
        let (stop, mut runs) = (signals::stop_on_request()?, Vec::new());
        for &choice in choices {
            let outcome = run(&model(choice)?.simulation(self.seed)?, self.engine, None, false, &stop)?;
            runs.push(Compared::new(choice, outcome.summary()));
            if stop.load(Ordering::Relaxed) {
                break;
            }
        }
        Ok(runs)
    }

    /// With `today`, the source is the proposal to compare it with.
    fn simulate(
        &self,
        source: &Source,
        today: Option<&Source>,
        assumptions: Option<Vec<Assumption>>,
        fit: Option<Fit>,
    ) -> Result<Status> {
        let simulation = source.simulation(self.seed)?;
        let is_reference = matches!(source.model, Model::Reference(_));
        ensure!(
            self.pcap.is_none() || !is_reference,
            "--pcap needs a scenario: the reference profile's frames are not real RoCE"
        );
        let link = self
            .pcap
            .as_deref()
            .map(|name| simulation.link(name))
            .transpose()
            .map_err(|reason| anyhow!("--pcap: {reason}"))?;
        // This comes before the run, so that a folder that cannot be used does not waste it.
        let out = self.out.as_deref().map(|folder| OutDir::prepare(folder, source)).transpose()?;
        let log_pauses = is_reference && out.is_some();
        let today = today.map(|today| today.simulation(self.seed)).transpose()?;
        let stop = signals::stop_on_request()?;
        let today = today
            .map(|today| run(&today, self.engine, None, false, &stop))
            .transpose()?
            .map(|run| run.summary());
        let outcome = match link.zip(out.as_ref()) {
            Some((link, out)) => pcap::record(&out.pcap_path(), self.pcap_limit, |observe| {
                run(&simulation, self.engine, Some(Tap { link, observe }), log_pauses, &stop)
            })?,
            None => run(&simulation, self.engine, None, log_pauses, &stop)?,
        };
        let summary = outcome.summary();
        match self.format {
            PageFormat::Text => {
                let figures = match &today {
                    Some(today) => report::twin::side_by_side(source.title(), today, &summary),
                    None => report::sim::text(source.title(), &summary),
                };
                print_text(fit.as_ref(), &figures, assumptions.as_deref())?;
            }
            PageFormat::Json => {
                let proposed = today.is_some().then(|| summary.clone());
                output::print_json(&Simulated {
                    run: today.unwrap_or_else(|| summary.clone()),
                    proposed,
                    assumptions,
                    fit,
                    comparison: None,
                })?;
            }
            PageFormat::Html => {
                let assumptions = assumptions.unwrap_or_default();
                output::print_page(&report::sim::html(source.title(), &outcome, &summary, &assumptions)?)?;
            }
        }
        if let Some(out) = out {
            out.write(&outcome, &summary)?;
        }
        Ok(Status::Clean)
    }
}

fn print_text(fit: Option<&Fit>, figures: &str, assumptions: Option<&[Assumption]>) -> Result<()> {
    let fit = fit.map(report::sim::collectives::fit).unwrap_or_default();
    let assumptions = assumptions.map(report::twin::assumptions).unwrap_or_default();
    output::print(&format!("{fit}{figures}{assumptions}"))?;
    Ok(())
}

fn run(
    simulation: &Simulation,
    engine: EngineChoice,
    tap: Option<Tap>,
    log_pauses: bool,
    stop: &AtomicBool,
) -> Result<Outcome> {
    let style = ProgressStyle::with_template("simulating {wide_bar} {percent}%  {msg}  {elapsed}")?;
    let bar = ProgressBar::new(PROGRESS_STEPS).with_style(style);
    let (started, total_bytes) = (Instant::now(), simulation.total_bytes());
    let mut progress = |Progress { now, delivered_bytes }| {
        if started.elapsed() > QUIET_START {
            let by_bytes = total_bytes.map_or(0.0, |total| delivered_bytes as f64 / total as f64);
            let share = by_bytes.max(now.0 as f64 / simulation.duration().0 as f64);
            bar.set_position((share.min(1.0) * PROGRESS_STEPS as f64) as u64);
            bar.set_message(format!("at {}", now.rounded()));
        }
        if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tap = tap.map(|Tap { link, observe }| Tap { link, observe });
    let observers = Observers { progress: Some(&mut progress), tap, log_pauses };
    let outcome = match engine {
        EngineChoice::Auto => Ok(simulation.run_with(observers)),
        EngineChoice::Packet => simulation.run_on(Engine::Packet, observers),
        EngineChoice::Fluid => simulation.run_on(Engine::Fluid, observers),
    };
    bar.finish_and_clear();
    outcome.context("--engine fluid")
}
