//! Carries out the runs that a search asks for: many at once, each only once, with progress.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rocectl_model::text::count;
use rocectl_model::units::Interval;
use rocectl_sim::tune::{Bench, Measurement, Run, Trial};

use super::process::Interrupted;
use super::record::Record;
use crate::output;

/// How often progress is logged when there is no terminal to draw it on.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub type Execute<'a> = &'a (dyn Fn(&Run) -> Result<Measurement> + Sync);

pub struct Workshop<'a> {
    record: Record,
    execute: Execute<'a>,
    jobs: usize,
    stop: &'a AtomicBool,
    trials: Option<u32>,
    time: Option<Interval>,
    started: Instant,
    logged: Instant,
    /// By this process.
    runs_done: usize,
    bar: ProgressBar,
}

impl<'a> Workshop<'a> {
    pub fn new(
        record: Record,
        execute: Execute<'a>,
        jobs: usize,
        stop: &'a AtomicBool,
        trials: Option<u32>,
        time: Option<Interval>,
    ) -> Result<Self> {
        if record.runs() > 0 {
            output::note(format_args!("resuming, with {} already done", count(record.runs(), "run")));
        }
        let style =
            ProgressStyle::with_template("{spinner} {msg}  this round {bar:20} {pos}/{len}  {elapsed}")?;
        let bar = ProgressBar::new(0).with_style(style).with_message("first trials");
        bar.enable_steady_tick(Duration::from_millis(250));
        let started = Instant::now();
        Ok(Self { record, execute, jobs, stop, trials, time, started, logged: started, runs_done: 0, bar })
    }

    /// Says of a search that was cut short what is left of it.
    pub fn close<T>(self, searched: Result<T>) -> Result<T> {
        self.bar.finish_and_clear();
        match (searched, self.record.path().filter(|_| self.record.runs() > 0)) {
            (Err(error), Some(path)) => Err(anyhow!(
                "{error:#}\nThe same command resumes the search from the {} in {}.",
                count(self.record.runs(), "run"),
                path.display()
            )),
            (searched, _) => {
                self.record.discard_if_cached();
                searched
            }
        }
    }

    /// After a failure no more are started, but those under way are still recorded.
    fn execute_all(&mut self, runs: &[&Run]) -> Result<()> {
        let (next, execute, stop) = (&AtomicUsize::new(0), self.execute, self.stop);
        self.bar.set_position(0);
        self.bar.set_length(runs.len() as u64);
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for _ in 0..self.jobs.min(runs.len()) {
                let sender = sender.clone();
                scope.spawn(move || {
                    while let Some(&run) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let outcome =
                            if stop.load(Ordering::Relaxed) { Err(Interrupted.into()) } else { execute(run) };
                        let has_failed = outcome.is_err();
                        if sender.send((run, outcome)).is_err() || has_failed {
                            next.store(runs.len(), Ordering::Relaxed);
                        }
                    }
                });
            }
            drop(sender);
            let mut result = Ok(());
            for (run, outcome) in outcomes {
                let stored = outcome.and_then(|measurement| self.record.add(run, measurement));
                if stored.is_err() {
                    next.store(runs.len(), Ordering::Relaxed);
                }
                result = result.and(stored);
                self.runs_done += 1;
                self.bar.inc(1);
            }
            result
        })
    }
}

impl Bench for Workshop<'_> {
    type Error = anyhow::Error;

    fn measure(&mut self, runs: &[Run]) -> Result<Vec<Measurement>> {
        ensure!(!self.stop.load(Ordering::Relaxed), Interrupted);
        let mut seen = BTreeSet::new();
        let fresh = runs.iter().filter(|&run| self.record.get(run).is_none() && seen.insert(run));
        let fresh: Vec<&Run> = fresh.collect();
        self.execute_all(&fresh)?;
        Ok(runs.iter().filter_map(|run| self.record.get(run)).cloned().collect())
    }

    fn may_go_on(&mut self, trials: &[Trial], runs_ahead: usize) -> bool {
        let allowed = trials.iter().filter(|trial| trial.score.broken_limits.is_empty());
        let best = allowed.map(|trial| trial.score.cost).reduce(f64::min);
        let message = format!(
            "{}{} trials, {}",
            trials.len(),
            self.trials.map_or(String::new(), |most| format!(" of {most}")),
            best.map_or("none within the limits yet".to_owned(), |cost| format!(
                "best cost {cost:.2} of today's"
            )),
        );
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_INTERVAL {
            self.logged = Instant::now();
            output::note(&message);
        }
        self.bar.set_message(message);
        let elapsed = self.started.elapsed().as_secs_f64();
        let ahead =
            if self.runs_done == 0 { 0.0 } else { elapsed * runs_ahead as f64 / self.runs_done as f64 };
        self.time.is_none_or(|time| elapsed + ahead < time.seconds())
    }
}
