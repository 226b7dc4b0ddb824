mod bench;
mod cases;
mod live;
mod out_dir;
mod process;
mod record;
pub mod result;
mod trial;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use rocectl_model::intent::Intent;
use rocectl_model::units::Interval;
use rocectl_sim::tune::{self, Conclusion, Method, Objective, Plan, Site, Space};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::bench::{Execute, Workshop};
use self::cases::{Cases, Traffic};
use self::live::{Live, LiveArgs};
use self::out_dir::OutDir;
use self::record::Record;
use self::result::Tuning;
use self::trial::Launcher;
use crate::change::source::read_intent;
use crate::options::{PageFormat, Status};
use crate::{output, report, signals};

const DEFAULT_TRIALS: u32 = 100;
const MOST_TRIALS: u32 = 1_000_000;
const LEAST_POPULATION: u16 = 8;
const MOST_POPULATION: u16 = 256;
/// A long search widens its generations rather than having many more than this.
const GENERATIONS: u32 = 16;

/// Search for ECN and DCQCN settings that beat today's, in the simulator or on real hosts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A fabric's files as `check` reads them; or scenarios or ns-3 configs, to be tuned for together
    #[arg(value_name = "PATH", required_unless_present_any = ["live", "run_trial", "host_step"])]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    traffic: Traffic,
    /// What to improve. None allows a lossless drop, more pauses, or the loss of over 5% of throughput
    #[arg(long, value_name = "GOAL", value_enum, default_value = "balanced")]
    objective: Aim,
    /// How many settings to try [default: 100, or no limit with --time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_TRIALS)))]
    trials: Option<u32>,
    /// Start no more trials than should end within this time
    #[arg(long, value_name = "TIME")]
    time: Option<Interval>,
    /// The same seed repeats a search exactly
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also search the switches' PFC threshold
    #[arg(long)]
    pfc_threshold: bool,
    /// Write the tuned values into a copy of this intent; a fabric is tuned as the intent would leave it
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
    /// How many trials make a generation, and so can run together [default: 8, more in a long search]
    #[arg(long, value_name = "N", help_heading = "Large searches")]
    #[arg(value_parser = clap::value_parser!(u16).range(4..=4096))]
    population: Option<u16>,
    /// Give up on a launched run or a live command after this long [default: 1h; with --live, 10m]
    #[arg(long, value_name = "TIME", help_heading = "Large searches")]
    trial_timeout: Option<Interval>,
    /// How to choose the settings to try; random search is only a yardstick
    #[arg(
        long,
        value_name = "METHOD",
        value_enum,
        default_value = "bayesian",
        help_heading = "Large searches"
    )]
    optimiser: Optimiser,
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
  rocectl tune examples/scenarios/web-search.toml --objective latency --out tuned
  rocectl tune snapshots/ switches/ --workload all-reduce,mixed --intent roce.toml --out tuned
  rocectl tune incast.toml all-reduce.toml --time 10m --format html > tuning.html
  rocectl tune mix/config.txt --trials 2000 --launcher 'srun -n1' --out tuned
  rocectl tune --live --hosts 'gpu-[01-16]' --sudo --benchmark ./busbw.sh --trials 40 --out tuned

The same command resumes a search that was interrupted; with --live that needs --out.
Exit status: 0 the search ended, with or without a recommendation; 2 it could not, or was interrupted.";

#[derive(Clone, Copy, ValueEnum)]
enum Aim {
    /// The slowest 1% of flows under 100 KB, with flows of 1 MB and more no slower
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
            trial::serve()?;
        } else if self.host_step {
            live::serve()?;
        } else {
            ensure!(self.trial_timeout != Some(Interval(0)), "--trial-timeout must be above zero");
            let base = self.intent.as_deref().map(read_intent).transpose()?.unwrap_or_default();
            if self.live.is_wanted()? {
                self.tune_live(&base)?;
            } else {
                self.tune_simulated(&base)?;
            }
        }
        Ok(Status::Clean)
    }

    fn tune_simulated(&self, base: &Intent) -> Result<()> {
        let cases = Cases::read(&self.paths, &self.traffic, self.intent.is_some().then_some(base))?;
        let site = &cases.site;
        ensure!(!site.priorities.is_empty(), "no flow is ECN-capable, so there is nothing to tune");
        ensure!(
            !self.pfc_threshold || !site.is_reference,
            "--pfc-threshold needs a scenario: the reference simulator has no such setting"
        );
        ensure!(
            !self.pfc_threshold || !site.pfc_thresholds.is_empty(),
            "--pfc-threshold needs traffic in a class that the switches keep lossless"
        );
        let unclassed = site.priorities.iter().find(|&priority| base.class_on(priority).is_none());
        if let Some(priority) = unclassed.filter(|_| !base.classes.is_empty()) {
            bail!("the traffic uses priority {priority}, for which the --intent has no class to tune");
        }
        let patience = self.trial_timeout.unwrap_or(Interval::from_millis(3_600_000));
        let launcher = self.launcher.as_deref().map(|words| Launcher::new(words, patience)).transpose()?;
        let out = self.out_dir(&cases.inputs(), cases.file_names())?;
        let fingerprint = record::fingerprint(&cases.texts()?);
        let record = match &out {
            Some(out) => Record::open(&out.record_path(), &fingerprint, self.population())?,
            None => {
                let search =
                    (self.objective(), self.seed, self.trials, self.pfc_threshold, self.optimiser as u8);
                Record::in_cache(
                    &record::fingerprint(&(&fingerprint, search)),
                    &fingerprint,
                    self.population(),
                )
            }
        };
        let stop = signals::stop_on_request()?;
        let execute = |run: &tune::Run| {
            let request = cases.request(run)?;
            launcher
                .as_ref()
                .map_or_else(|| request.simulate(&stop), |launcher| launcher.run(&request, &stop))
        };
        let usual_jobs = if launcher.is_some() { MOST_POPULATION } else { cores() };
        let jobs = self.jobs.map_or(usual_jobs, NonZero::get);
        let names = cases.names();
        let (plan, conclusion) = self.search(site, names.len(), record, &execute, jobs, &stop)?;
        let tuning = Tuning::new(plan, &conclusion, site, &names, base)?;
        let tuning = Tuning { assumptions: cases.assumptions.clone(), ..tuning };
        self.finish(&tuning, out, || cases.tuned_files(&conclusion.winner.candidate))
    }

    fn tune_live(&self, base: &Intent) -> Result<()> {
        let stop = Arc::new(AtomicBool::new(false));
        let patience = self.trial_timeout.unwrap_or(Interval::from_millis(600_000));
        let live = Live::survey(&self.live, base, patience, &stop)?;
        let out = self.out_dir(&[], Vec::new())?;
        let record = match &out {
            Some(out) => Record::open(&out.record_path(), &live.fingerprint(), self.population())?,
            // Yesterday's measurements of real hosts must not come back unasked.
            None => Record::in_memory(self.population()),
        };
        live.ask_consent()?;
        signals::catch(&[SIGINT, SIGTERM, SIGHUP], &stop)?;
        live.try_the_way_back()?;
        let (plan, conclusion) = self.search(&live.site, 1, record, &|run| live.measure(run), 1, &stop)?;
        let tuning = Tuning::new(plan, &conclusion, &live.site, &[live.name()], base)?;
        self.finish(
            &Tuning { is_live: true, search_seeds: Vec::new(), unseen_seeds: Vec::new(), ..tuning },
            out,
            || Ok(Vec::new()),
        )
    }

    fn search(
        &self,
        site: &Site,
        workloads: usize,
        record: Record,
        execute: Execute<'_>,
        jobs: u16,
        stop: &AtomicBool,
    ) -> Result<(Plan, Conclusion)> {
        let space = Space::new(site, self.objective(), self.pfc_threshold);
        ensure!(!space.is_empty(), "there is no setting to search");
        let trials = self.trials.or(self.time.is_none().then_some(DEFAULT_TRIALS));
        let plan = Plan {
            objective: self.objective(),
            method: match self.optimiser {
                Optimiser::Bayesian => Method::Bayesian,
                Optimiser::Random => Method::Random,
            },
            seed: self.seed,
            trials: trials.unwrap_or(MOST_TRIALS) as usize,
            population: self.population.unwrap_or(record.population).into(),
            workloads,
        };
        let mut workshop = Workshop::new(record, execute, jobs.into(), stop, trials, self.time)?;
        let searched = tune::search(&space, plan, &mut workshop);
        Ok((plan, workshop.close(searched)?))
    }

    fn objective(&self) -> Objective {
        match self.objective {
            Aim::Latency => Objective::Latency,
            Aim::Throughput => Objective::Throughput,
            Aim::Balanced => Objective::Balanced,
        }
    }

    /// With a number of trials it must not depend on the machine, or the result would.
    fn population(&self) -> u16 {
        let wanted = match (self.trials, self.time) {
            _ if self.live.live => 0,
            (Some(trials), _) => u16::try_from(trials / GENERATIONS).unwrap_or(u16::MAX),
            (None, Some(_)) => self.jobs.map_or_else(cores, NonZero::get),
            (None, None) => 0,
        };
        self.population.unwrap_or(wanted.clamp(LEAST_POPULATION, MOST_POPULATION))
    }

    /// Before the search, so that a folder that cannot be used does not waste it.
    fn out_dir(&self, inputs: &[PathBuf], names: Vec<PathBuf>) -> Result<Option<OutDir<'_>>> {
        let inputs: Vec<&PathBuf> = inputs.iter().chain(&self.intent).collect();
        self.out.as_deref().map(|folder| OutDir::prepare(folder, &inputs, names)).transpose()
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
