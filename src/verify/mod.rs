//! The acceptance test: perftest between hosts, judged by the counters on either side.

pub mod bisect;
pub mod endpoint;
pub mod perftest;
pub mod plan;
pub mod preview;
pub mod rails;
pub mod survey;

mod measured;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use endpoint::{Endpoint, Selection};
use plan::{Kind, Plan, Trial};
use rocectl_analysis::engine::{ReportVerdict, Rule};
use rocectl_analysis::rules::verify::{self as rules, Judgement, Measured, StepResult};
use rocectl_model::raw::Snapshot;
use rocectl_model::{BitRate, Evidence};
use schemars::JsonSchema;
use serde::Serialize;
use survey::{Survey, snapshot};

use crate::agent::Request;
use crate::ssh::{Job, Runner};
use crate::{output, pool};

/// The result of `verify`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Verified {
    pub steps: Vec<Step>,
    pub verdict: ReportVerdict,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Step {
    /// `pair`, `incast` or `ets`.
    pub test: Kind,
    /// `rate`, `priority`, `loss`, `ecn`, `pfc` or `share`.
    pub step: &'static str,
    /// The step's rule, for `rocectl explain`.
    pub rule: &'static str,
    pub senders: Vec<String>,
    pub receiver: String,
    pub result: StepResult,
    pub message: String,
    /// What perftest measured, summed over the senders; null if it did not finish.
    pub throughput_bps: Option<u64>,
    pub evidence: Vec<Evidence>,
}

/// Picks each host's port.
pub fn endpoints(survey: &Survey, selection: &Selection) -> Result<Vec<Endpoint>> {
    let (mut endpoints, mut problems) = (Vec::new(), Vec::new());
    for (index, (host, surveyed)) in survey.iter().enumerate() {
        match surveyed.as_ref().map(|surveyed| Endpoint::choose(host, surveyed, selection, index)) {
            Ok(Ok(endpoint)) => endpoints.push(endpoint),
            Ok(Err(error)) => problems.push(format!("{host}: {error:#}")),
            Err(error) => problems.push(format!("{host}: {error:#}")),
        }
    }
    ensure!(problems.is_empty(), "no traffic was sent:\n  {}", problems.join("\n  "));
    Ok(endpoints)
}

/// `lead` is how long the hosts are given to get ready for a common start.
pub fn run(runner: &Runner, plan: &Plan, lead: Duration, stop: &AtomicBool) -> Verified {
    let mut steps = Vec::new();
    let mut alone: Option<BitRate> = None;
    for (number, trial) in (1..).zip(&plan.trials) {
        let measured = match &trial.obstacle {
            Some(obstacle) => Err(anyhow!("{obstacle}")),
            None => {
                output::note(format_args!("{number}/{}: {trial}", plan.trials.len()));
                let snapshots = perform(runner, plan, trial, lead);
                snapshots.map(|snapshots| Measured {
                    alone,
                    min_rate: plan.min_rate,
                    ..measured::read(trial, &snapshots)
                })
            }
        };
        // The first pair is the one that is later set against TCP.
        if number == 1 && trial.kind == Kind::Pair {
            alone = measured.as_ref().ok().and_then(|measured| measured.roce.as_ref().ok().copied());
        }
        let rules = match trial.kind {
            Kind::Pair => rules::PAIR,
            Kind::Incast if plan.is_lossy => rules::LOSSY_INCAST,
            Kind::Incast => rules::INCAST,
            Kind::Ets => rules::AGAINST_TCP,
        };
        steps.extend(rules.iter().map(|rule| step(rule, trial, &measured)));
        // The trial that was cut short stays, undecided, to show where the test ended.
        if measured.is_err() && stop.load(Ordering::Relaxed) {
            break;
        }
    }
    let any = |result| steps.iter().any(|step: &Step| step.result == result);
    let verdict = match (any(StepResult::Fail), any(StepResult::Undecided)) {
        (true, _) => ReportVerdict::Faults,
        (false, true) => ReportVerdict::Incomplete,
        (false, false) => ReportVerdict::Ok,
    };
    Verified { steps, verdict }
}

fn step(rule: &Rule, trial: &Trial, measured: &Result<Measured>) -> Step {
    let Judgement { result, message, evidence } = match measured {
        Ok(measured) => rules::judge(rule, measured),
        Err(error) => rules::undecided(format!("It was not run: {error:#}."), Vec::new()),
    };
    Step {
        test: trial.kind,
        step: rule.id.trim_start_matches("verify-"),
        rule: rule.id,
        senders: trial.sender_names(),
        receiver: trial.receiver.host.to_string(),
        result,
        message,
        throughput_bps: measured.as_ref().ok().and_then(|measured| Some(measured.roce.ok()?.0)),
        evidence,
    }
}

/// Returns the receiver's snapshot, then the senders'. All must run at once, whatever `--parallel` says.
fn perform(runner: &Runner, plan: &Plan, trial: &Trial, lead: Duration) -> Result<Vec<Snapshot>> {
    // One sender simply waits for its receiver.
    let lead = if trial.senders.len() > 1 { lead } else { Duration::ZERO };
    let jobs: Vec<Job> =
        plan.tasks(trial).into_iter().map(|(end, task)| task.starting_in(lead).job(&end.host)).collect();
    let run = |job: &Job| snapshot(job, runner.run_one(job)).with_context(|| job.host.to_string());
    pool::together(&jobs, run).into_iter().collect()
}
