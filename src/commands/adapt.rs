use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rocectl_analysis::plan::{Follower, reweighing};
use rocectl_model::intent::{Intent, Profile};
use rocectl_model::plan::Plan;
use rocectl_model::text::{join, printable};
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::TemporaryChange;
use crate::change::consent::Allowed;
use crate::options::{Format, IntentFile, Status, parse_interval};
use crate::{output, process};

const GPU_UTILISATION: [&str; 3] =
    ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"];
/// After this many failures in a row the signal is taken to be gone.
const MOST_FAILURES: u32 = 5;

/// Keep changing this host's ETS weights to follow its load, such as how busy its GPUs are
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    intent: IntentFile,
    /// A shell command that prints a number, or one a line to be averaged [default: GPU utilisation]
    #[arg(long, value_name = "COMMAND")]
    signal: Option<String>,
    /// How often to read the signal
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_interval)]
    interval: Interval,
    /// How far below a profile's `from` the signal must fall to leave it
    #[arg(long, value_name = "NUMBER", default_value_t = 10.0)]
    hysteresis: f64,
    /// The least time to stay in a profile
    #[arg(long, value_name = "TIME", default_value = "30s")]
    dwell: Interval,
    /// Allow it on drivers other than mlx5, where each move takes the link down for a moment
    #[arg(long)]
    allow_disruption: bool,
    /// How to print the result; JSON comes once it is stopped
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl adapt roce.toml
  rocectl adapt roce.toml --signal 'cat /run/job-phase' --hysteresis 0 --dwell 1m

The intent needs [profile.NAME] sections, and must have been applied. Only ETS weights change;
Ctrl-C or SIGTERM restores those from before it started.";

/// The result of `adapt`.
#[derive(Default, Serialize, JsonSchema)]
pub struct Adapted {
    moves: Vec<Move>,
}

#[derive(Serialize, JsonSchema)]
struct Move {
    /// In RFC 3339.
    time: String,
    signal: f64,
    profile: String,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let source = self.intent.read()?;
        let intent = &source.intent;
        ensure!(intent.profiles.len() > 1, "{} needs at least two [profile.NAME] sections", source.name);
        ensure!(self.hysteresis.is_finite() && self.hysteresis >= 0.0, "--hysteresis is a number from 0 up");
        let mut change = TemporaryChange::begin(&format!("adapt {}", source.name))?;
        // A refusal is wanted now, not at the first move in the night.
        intent.profiles.values().try_for_each(|profile| self.plan(&mut change, intent, profile).map(drop))?;
        let mut adapted = Adapted::default();
        let followed = self.follow(&mut change, intent, &mut adapted);
        change.restore()?;
        // A stop in the middle of a move is no failure.
        followed.or_else(|error| if change.is_interrupted() { Ok(()) } else { Err(error) })?;
        match self.format {
            Format::Text => output::print("Restored the weights from before.\n")?,
            Format::Json => output::print_json(&adapted)?,
        }
        Ok(Status::Clean)
    }

    fn follow(&self, change: &mut TemporaryChange, intent: &Intent, adapted: &mut Adapted) -> Result<()> {
        let mut follower = Follower::new(intent, self.hysteresis, self.dwell.duration());
        let start = Instant::now();
        // A signal that fails the first time is a mistake, not a hiccup.
        let mut failures = MOST_FAILURES - 1;
        while !change.is_interrupted() {
            let tick = Instant::now();
            match self.read_signal() {
                Ok(signal) => {
                    failures = 0;
                    if let Some((name, profile)) = follower.observe(signal, start.elapsed()) {
                        let plan = self.plan(change, intent, profile)?;
                        change.apply(&plan)?;
                        self.report(signal, name, profile, adapted)?;
                    }
                }
                Err(_) if change.is_interrupted() => {}
                Err(error) if failures + 1 < MOST_FAILURES => {
                    failures += 1;
                    output::note(format_args!("keeping the weights: {error:#}"));
                }
                Err(error) => return Err(error.context("cannot read the signal")),
            }
            while tick.elapsed() < self.interval.duration() && !change.is_interrupted() {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        Ok(())
    }

    fn plan(&self, change: &mut TemporaryChange, intent: &Intent, profile: &Profile) -> Result<Plan> {
        let (host, surveys) = change.session.surveys(intent)?;
        let plan = reweighing(intent, profile, &host, &surveys);
        Allowed { allow_disruption: self.allow_disruption, allow_firmware: false }.check(&plan)?;
        Ok(plan)
    }

    fn read_signal(&self) -> Result<f64> {
        let printed = match &self.signal {
            Some(command) => process::output(&["sh", "-c", command])?,
            None => process::output(&GPU_UTILISATION)?,
        };
        mean(&printed).with_context(|| format!("`{:.80}` holds no number", printed.trim()))
    }

    fn report(&self, signal: f64, name: &str, profile: &Profile, adapted: &mut Adapted) -> Result<()> {
        let time = format!("{:.0}", jiff::Timestamp::now());
        if self.format == Format::Json {
            adapted.moves.push(Move { time, signal, profile: name.to_owned() });
            return Ok(());
        }
        let shares = join(profile.shares.iter().map(|(class, share)| format!("{class} {share}%")), ", ");
        output::print(&format!(
            "{time}  signal {signal:.1}  profile {}\n",
            printable(&format!("{name}: {shares}"))
        ))
    }
}

/// Averages the lines that are a number. `nvidia-smi` prints `[N/A]` for a GPU that is partitioned.
fn mean(printed: &str) -> Option<f64> {
    let number = |line: &str| line.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    let numbers: Vec<f64> = printed.lines().filter_map(number).filter(|number| number.is_finite()).collect();
    (!numbers.is_empty()).then(|| numbers.iter().sum::<f64>() / numbers.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signal_is_the_mean_of_the_gpus_that_report() {
        assert_eq!(mean("100\n50 %\n[N/A]\n"), Some(75.0));
        assert_eq!(mean("NaN\nNo devices were found\n"), None);
    }
}
