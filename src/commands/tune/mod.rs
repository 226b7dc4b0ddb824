mod live;
mod out_dir;
mod record;
mod runner;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rocectl_model::Dscp;
use rocectl_model::intent::Intent;
use rocectl_model::units::Interval;
use rocectl_predict::tune::advice::{Options, advise};
use rocectl_predict::tune::result::Tuning;
use rocectl_predict::tune::{
    self, Method, Objective, Plan, Setup, SimulationRequest, Site, Space, Workloads, fingerprint, practice,
};
use rocectl_predict::twin::{Assumption, TrafficPattern, Twin};
use rocectl_sim::scenario::LoadBalancing;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::live::{Live, LiveArgs};
use self::out_dir::OutDir;
use self::record::RecordFile;
use self::runner::{Execute, Runner};
use super::sim::fabric::is_model;
use super::sim::input::{Model, Source, read_text};
use crate::agent::settings::Step;
use crate::agent::simulation::Launcher;
use crate::change::source::read_intent;
use crate::options::{PageFormat, Status};
use crate::{agent, input, output, report, signals};

const DEFAULT_TRIALS: u32 = 100;
const MOST_TRIALS: u32 = 1_000_000;
const LEAST_POPULATION: u16 = 8;
const MOST_POPULATION: u16 = 256;
/// A long search widens its generations rather than having many more than this.
const GENERATIONS: u32 = 16;

/// Search for ECN, DCQCN and queue-pair settings that beat today's, in the simulator or on real hosts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A fabric's files, as `check` reads them. Or scenarios or ns-3 configs: one set of values is then found for them all
    #[arg(value_name = "PATH", required_unless_present_any = ["live", "run_trial", "host_step"])]
    paths: Vec<PathBuf>,
    /// The traffic to run on a fabric. With a list, one set of values is found for it all [default: incast]
    #[arg(long, value_name = "PATTERN", value_enum, value_delimiter = ',', conflicts_with = "live")]
    workload: Vec<TrafficPattern>,
    /// The DSCP that RoCE uses on a fabric, if its hosts do not show it
    #[arg(long, conflicts_with = "live")]
    dscp: Option<Dscp>,
    /// What to improve. Whatever the goal, settings are rejected if they drop lossless packets, pause more, or cost over 5% of throughput
    #[arg(long, value_name = "GOAL", value_enum, default_value = "balanced")]
    objective: Goal,
    /// Try any value that devices accept, not only published ones, and do not test the result on other traffic. This is always on for ns-3's files and --live
    #[arg(long)]
    unbounded: bool,
    /// Also consider these kinds of load balancing, which your switches and NICs have: flowlet, adaptive, spray
    #[arg(long, value_name = "MODE", value_delimiter = ',', conflicts_with_all = ["live", "unbounded"])]
    load_balancing: Vec<LoadBalancing>,
    /// How many settings the optimiser tries. By default only published values are tried, or 100 settings with --unbounded
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_TRIALS)))]
    trials: Option<u32>,
    /// Search for about this long, such as 10m
    #[arg(long, value_name = "TIME")]
    time: Option<Interval>,
    /// The same seed repeats a search exactly
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also search the switches' PFC threshold
    #[arg(long)]
    pfc_threshold: bool,
    /// Write the tuned values into a copy of this intent. A fabric is first given the intent's settings
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Write intent.toml, the tuned inputs and the record of runs here
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PageFormat,

    /// Run each simulation through this command, such as 'srun -n1'
    #[arg(long, value_name = "COMMAND", help_heading = "Large searches")]
    launcher: Option<String>,
    /// How many simulations to run at once [default: one a core; with --launcher, 256]
    #[arg(short, long, value_name = "N", help_heading = "Large searches")]
    jobs: Option<NonZero<u16>>,
    /// How many trials are chosen at a time, and so can run together [default: 8, more in a long search]
    #[arg(long, value_name = "N", help_heading = "Large searches")]
    #[arg(value_parser = clap::value_parser!(u16).range(4..=4096))]
    population: Option<u16>,
    /// Give up on a launched run or a live command after this long [default: 1h; with --live, 10m]
    #[arg(long, value_name = "TIME", help_heading = "Large searches")]
    trial_timeout: Option<Interval>,
    /// How to choose the settings to try; random is only there for comparison [default: bayesian]
    #[arg(long, value_name = "METHOD", value_enum, help_heading = "Large searches")]
    optimiser: Option<Optimiser>,
    /// What --launcher starts: one simulation, described on standard input
    #[arg(long, hide = true, exclusive = true)]
    run_trial: bool,
    /// What --live starts on other hosts: one step, described on standard input
    #[arg(long, hide = true, exclusive = true)]
    host_step: bool,
    #[command(flatten)]
    live: LiveArgs,
}

const EXAMPLES: &str = "\
Examples:
  # Tune a scenario for the latency of small flows
  rocectl tune examples/scenarios/web-search.toml --objective latency --out tuned
  # Tune your own fabric, and get a copy of your intent with the new values
  rocectl tune snapshots/ switches/ --workload all-reduce,mixed --intent roce.toml --out tuned
  # Find one set of values for two scenarios, within ten minutes
  rocectl tune incast.toml all-reduce.toml --time 10m --format html > tuning.html
  # Spread a long search over a Slurm cluster
  rocectl tune mix/config.txt --trials 2000 --launcher 'srun -n1' --out tuned
  # Try the values on real hosts, with your own benchmark
  rocectl tune --live --hosts 'gpu-[01-16]' --sudo --benchmark ./busbw.sh --trials 40 --out tuned

Run the same command again to resume a search that was interrupted. With --live, that needs --out.
Exit status: 0 the search ended, with or without a recommendation; 2 it failed or was interrupted.";

#[derive(Clone, Copy, ValueEnum)]
enum Goal {
    /// Speed up the slowest 1% of flows under 100 KB, without slowing flows of 1 MB and more
    Latency,
    /// The speed of large flows
    Throughput,
    /// Both, and time paused
    Balanced,
}

#[derive(Clone, Copy, ValueEnum)]
enum Optimiser {
    Bayesian,
    Random,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.run_trial {
            return agent::serve::<SimulationRequest>();
        }
        if self.host_step {
            return agent::serve::<(Step, Intent)>();
        }
        ensure!(self.trial_timeout != Some(Interval(0)), "--trial-timeout must be above zero");
        let base = self.intent.as_deref().map(read_intent).transpose()?.unwrap_or_default();
        if self.live.is_wanted()? { self.tune_live(&base) } else { self.tune_simulated(&base) }?;
        Ok(Status::Clean)
    }

    /// Reads the models that were named, or builds one for each `--workload` from a fabric's files.
    fn models(&self, intent: Option<&Intent>) -> Result<(Vec<Source>, Vec<Assumption>)> {
        let has_traffic = !self.workload.is_empty() || self.dscp.is_some();
        if let Some(model) =
            self.paths.iter().find(|path| is_model(path, has_traffic || self.paths.len() > 1))
        {
            let model = model.display();
            ensure!(
                !has_traffic,
                "--workload and --dscp are for a fabric's files; {model} has its own traffic"
            );
            return Ok((
                self.paths.iter().map(|path| Source::read(path)).collect::<Result<_>>()?,
                Vec::new(),
            ));
        }
        let fabric = input::read(&self.paths)?.fabric;
        let (mut models, mut assumed) = (Vec::new(), Vec::<Assumption>::new());
        let usual = self.workload.is_empty().then(TrafficPattern::default);
        for pattern in self.workload.iter().copied().chain(usual) {
            let Twin { scenario, mut assumptions } = Twin::new(&fabric, pattern, self.dscp, intent)?;
            models.push(Source::of_scenario(scenario)?);
            assumptions.retain(|new| assumed.iter().all(|known| known.assumed != new.assumed));
            assumed.extend(assumptions);
        }
        Ok((models, assumed))
    }

    fn tune_simulated(&self, base: &Intent) -> Result<()> {
        let (models, assumptions) = self.models(self.intent.is_some().then_some(base))?;
        let mut workloads = Workloads::default();
        for source in models {
            let (simulation, name) = (source.simulation(1)?, source.title().to_owned());
            match source.model {
                Model::Scenario(scenario) => workloads.add_scenario(&name, scenario, &simulation)?,
                Model::Reference(_) => {
                    let files = [source.text, read_text(&source.files[1])?, read_text(&source.files[2])?];
                    workloads.add_reference(&name, files, &simulation)?;
                }
            }
        }
        workloads.check(base, self.pfc_threshold)?;
        let site = &workloads.site;
        ensure!(
            self.load_balancing.is_empty() || !site.is_reference,
            "--load-balancing needs a scenario: the reference simulator has only ECMP"
        );
        let timeout = self.trial_timeout.unwrap_or(Interval::from_millis(3_600_000));
        let launcher = self.launcher.as_deref().map(|words| Launcher::new(words, timeout)).transpose()?;
        let out = self.out_dir(workloads.file_names())?;
        let input = fingerprint(&workloads.texts()?);
        let store = match &out {
            Some(out) => RecordFile::open(&out.record_path(), &input, self.population())?,
            None => {
                let search = (
                    self.objective(),
                    self.seed,
                    self.trials,
                    self.pfc_threshold,
                    self.optimiser.map(|method| method as u8),
                    self.unbounded,
                );
                RecordFile::in_cache(&fingerprint(&(&input, search)), &input, self.population())
            }
        };
        let stop = signals::stop_on_request()?;
        let execute = |run: &tune::Run| {
            let request = workloads.request(run)?;
            launcher
                .as_ref()
                .map_or_else(|| request.simulate(&stop), |launcher| launcher.run(&request, &stop))
        };
        let usual_jobs = if launcher.is_some() { MOST_POPULATION } else { cores() };
        let jobs = self.jobs.map_or(usual_jobs, NonZero::get);
        let names = workloads.names();
        let plan = Plan {
            setup: if site.is_reference { Setup::AsGiven } else { Setup::Quick },
            ..self.plan(names.len(), &store)
        };
        let is_unbounded = self.unbounded || site.is_reference;
        let explores = is_unbounded
            || self.trials.is_some()
            || self.time.is_some()
            || self.optimiser.is_some()
            || self.population.is_some();
        let space = self.space(site)?;
        let mut runner = Runner::new(store, &execute, jobs.into(), &stop, self.trials(), self.time)?;
        let searched = tune::try_today(plan, &mut runner).and_then(|calm| match calm {
            Some(conclusion) => Ok((conclusion, false, None)),
            None if is_unbounded => Ok((tune::search(&space, plan, &mut runner)?, true, None)),
            None => {
                let options = Options {
                    changes: practice::changes(
                        site,
                        workloads.queue_pairs(),
                        &self.load_balancing,
                        self.pfc_threshold,
                    ),
                    bundles: practice::bundles(site),
                    alternatives: practice::alternatives(site),
                    explores,
                    seeds: workloads.seeds(),
                };
                let (conclusion, advice) = advise(&space.within_practice(site), plan, options, &mut runner)?;
                Ok((conclusion, true, Some(advice)))
            }
        });
        let (conclusion, is_congested, advice) = runner.close(searched)?;
        let mut tuning = Tuning::new(plan, &conclusion, site, &names, base)?;
        if let Some(advice) = advice {
            tuning = tuning.with_advice(advice, site, workloads.queue_pairs());
        }
        let tuning = Tuning { assumptions, is_congested, used_optimiser: explores && is_congested, ..tuning };
        self.finish(&tuning, out, || workloads.tuned_files(&conclusion.winner.candidate))
    }

    fn tune_live(&self, base: &Intent) -> Result<()> {
        let stop = Arc::new(AtomicBool::new(false));
        let timeout = self.trial_timeout.unwrap_or(Interval::from_millis(600_000));
        let live = Live::survey(&self.live, base, timeout, &stop)?;
        let out = self.out_dir(Vec::new())?;
        let store = match &out {
            Some(out) => RecordFile::open(&out.record_path(), &live.fingerprint(), self.population())?,
            // Yesterday's measurements of real hosts must not come back unasked.
            None => RecordFile::in_memory(self.population()),
        };
        live.ask_consent()?;
        signals::catch(&[SIGINT, SIGTERM, SIGHUP], &stop)?;
        live.test_restore_command()?;
        let (plan, space) = (self.plan(1, &store), self.space(&live.site)?);
        let execute: Execute = &|run| live.measure(run);
        let mut runner = Runner::new(store, execute, 1, &stop, self.trials(), self.time)?;
        let searched = tune::search(&space, plan, &mut runner);
        let conclusion = runner.close(searched)?;
        let tuning = Tuning::new(plan, &conclusion, &live.site, &[live.name()], base)?;
        self.finish(
            &Tuning { is_live: true, search_seeds: Vec::new(), unseen_seeds: Vec::new(), ..tuning },
            out,
            || Ok(Vec::new()),
        )
    }

    fn space(&self, site: &Site) -> Result<Space> {
        let space = Space::new(site, self.objective(), self.pfc_threshold);
        ensure!(!space.is_empty(), "there is no setting to search");
        Ok(space)
    }

    fn trials(&self) -> Option<u32> {
        self.trials.or(self.time.is_none().then_some(DEFAULT_TRIALS))
    }

    fn plan(&self, workloads: usize, store: &RecordFile) -> Plan {
        Plan {
            objective: self.objective(),
            method: match self.optimiser {
                None | Some(Optimiser::Bayesian) => Method::Bayesian,
                Some(Optimiser::Random) => Method::Random,
            },
            seed: self.seed,
            trials: self.trials().unwrap_or(MOST_TRIALS) as usize,
            population: self.population.unwrap_or(store.record.population).into(),
            workloads,
            setup: Setup::AsGiven,
        }
    }

    fn objective(&self) -> Objective {
        match self.objective {
            Goal::Latency => Objective::Latency,
            Goal::Throughput => Objective::Throughput,
            Goal::Balanced => Objective::Balanced,
        }
    }

    /// With a fixed number of trials, the population must not depend on the machine, or the result would too.
    fn population(&self) -> u16 {
        let wanted = match (self.trials, self.time) {
            _ if self.live.live => 0,
            (Some(trials), _) => u16::try_from(trials / GENERATIONS).unwrap_or(u16::MAX),
            (None, Some(_)) => self.jobs.map_or_else(cores, NonZero::get),
            (None, None) => 0,
        };
        self.population.unwrap_or(wanted.clamp(LEAST_POPULATION, MOST_POPULATION))
    }

    /// This is called before the search, so that a folder that cannot be used does not waste it.
    fn out_dir(&self, names: Vec<PathBuf>) -> Result<Option<OutDir<'_>>> {
        self.out.as_deref().map(|folder| OutDir::prepare(folder, names)).transpose()
    }

    fn finish(
        &self,
        tuning: &Tuning,
        out: Option<OutDir<'_>>,
        tuned_files: impl FnOnce() -> Result<Vec<(PathBuf, String)>>,
    ) -> Result<()> {
        let intent_path = out.as_ref().map(OutDir::intent_path);
        let intent_path = intent_path.as_deref();
        match self.format {
            PageFormat::Text => output::print(&report::tune::text(tuning, intent_path))?,
            PageFormat::Json => output::print_json(tuning)?,
            PageFormat::Html => output::print_page(&report::tune::html(tuning, intent_path)?)?,
        }
        match (out, &tuning.intent) {
            (None, _) => Ok(()),
            (Some(out), Some(intent)) => out.write(intent, &tuned_files()?),
            (Some(out), None) => out.withdraw().context("cannot remove an earlier search's recommendation"),
        }
    }
}

fn cores() -> u16 {
    std::thread::available_parallelism().map_or(1, |cores| u16::try_from(cores.get()).unwrap_or(u16::MAX))
}
