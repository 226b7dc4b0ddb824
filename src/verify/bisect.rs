//! `verify --bisect`: runs the user's benchmark on ever smaller groups of hosts.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use rocectl_analysis::acceptance::bisect::{self, Bisected, Outcome};
use rocectl_analysis::engine::ReportVerdict;
use rocectl_analysis::rules::verify::StepResult;
use rocectl_catalog::Collector;
use rocectl_model::BitRate;
use rocectl_model::text::count;
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use super::preview::{Planned, PlannedCommand, PlannedRound};
use crate::process::{self, Group, Process, Streams};
use crate::report::subjects::fold_names;
use crate::{output, pool};

/// A shell's status for a program that it cannot find or cannot run.
const NOT_RUN: [i32; 2] = [126, 127];

#[derive(Debug, Serialize, JsonSchema)]
pub struct Bisection {
    /// The hosts that fail beside a host that passes.
    pub culprits: Vec<String>,
    /// Groups that fail although all their parts pass, which points at the network between them.
    pub only_together: Vec<Vec<String>>,
    /// The hosts that are neither cleared nor found out.
    pub undecided: Vec<String>,
    /// The same in sentences.
    pub conclusions: Vec<String>,
    pub runs: Vec<BenchmarkRun>,
    pub verdict: ReportVerdict,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BenchmarkRun {
    /// From 1.
    pub round: usize,
    pub hosts: Vec<String>,
    /// It is undecided if there was nothing to hold it to.
    pub result: StepResult,
    /// At the largest size; for a collective, the bus bandwidth. Null if it printed none.
    pub throughput_bps: Option<u64>,
    /// Its rate as the benchmark spells it, or how it ended.
    pub message: String,
}

pub struct Benchmark<'a> {
    pub command: &'a str,
    pub hosts: Vec<String>,
    pub min_rate: Option<BitRate>,
    pub timeout: Interval,
}

impl Benchmark<'_> {
    fn names(&self, group: &[usize]) -> Vec<String> {
        group.iter().map(|&host| self.hosts[host].clone()).collect()
    }

    pub fn planned(&self) -> Planned {
        let command = |group: &Vec<usize>| PlannedCommand {
            hosts: self.names(group),
            command: self.command.to_owned(),
        };
        let round = |(number, groups): (usize, &Vec<Vec<usize>>)| PlannedRound {
            title: title(number, groups),
            obstacle: None,
            commands: groups.iter().map(command).collect(),
        };
        let divisions = bisect::divisions(&Vec::from_iter(0..self.hosts.len()));
        let summary = format!(
            "It then halves the groups that are slow or fail, in about {} in all. The groups of a round run at once, \
             which slows other traffic on their links.",
            count(self.hosts.len().next_power_of_two().ilog2() as usize + 1, "round")
        );
        let rounds = (1..).zip(&divisions[..2]).map(round).collect();
        Planned { ports: Vec::new(), left_out: Vec::new(), rounds, summary }
    }

    pub fn bisect(&self, stop: &AtomicBool) -> Result<Bisection> {
        let (mut messages, mut rounds, mut problem) = (Vec::new(), 0, None);
        let bisected = bisect::bisect(self.hosts.len(), self.min_rate.map(|rate| rate.0 as f64), |groups| {
            rounds += 1;
            output::note(title(rounds, groups));
            let runs: Result<Vec<_>> =
                pool::together(groups, |group| self.run(group, rounds == 1, stop)).into_iter().collect();
            let runs =
                runs.map_err(|error| problem = Some(error)).ok().filter(|_| !stop.load(Ordering::Relaxed))?;
            let (outcomes, said): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
            messages.extend(said);
            Some(outcomes)
        });
        problem.map_or_else(|| Ok(self.result(&bisected, messages, stop.load(Ordering::Relaxed))), Err)
    }

    /// What the first run shows to be wrong with the command itself is an error, and no host's fault.
    fn run(&self, group: &[usize], is_first: bool, stop: &AtomicBool) -> Result<(Outcome, String)> {
        let names = self.names(group);
        let mut file = tempfile::NamedTempFile::new().context("cannot write the list of hosts")?;
        writeln!(file, "{}", names.join("\n")).context("cannot write the list of hosts")?;
        let mut command = process::shell(self.command);
        command.env("ROCECTL_HOSTS", names.join(",")).env("ROCECTL_HOST_COUNT", names.len().to_string());
        command.env("ROCECTL_HOSTFILE", file.path());
        let process = Process {
            streams: Streams::Merged,
            group: Group::Tied,
            timeout: Some(self.timeout),
            stop: Some(stop),
            ..Process::default()
        };
        let finished = process.run(&mut command).context("cannot run sh")?;
        let printed = String::from_utf8_lossy(&finished.stdout);
        let last_line = printed.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
        let last_line = &last_line[..last_line.floor_char_boundary(200)];
        match finished.status {
            Err(stopped) => return Ok((Outcome::Failed, stopped.to_string())),
            Ok(status) if is_first && status.code().is_some_and(|code| NOT_RUN.contains(&code)) => {
                bail!("the benchmark did not start: {last_line}")
            }
            Ok(status) if !status.success() => {
                return Ok((
                    Outcome::Failed,
                    format!("{status}: {last_line}").trim_end_matches([':', ' ']).to_owned(),
                ));
            }
            Ok(_) => {}
        }
        let mut collector = Collector::default();
        collector
            .read("the benchmark", &finished.stdout[..])
            .context("cannot read what the benchmark printed")?;
        let results = collector.finish().benchmarks;
        if results.iter().any(|result| result.wrong_values.is_some()) {
            return Ok((Outcome::Failed, "it delivered wrong data".to_owned()));
        }
        let rates =
            results.iter().filter_map(|result| Some((result.level()?.gbps, result.tool.counts_bytes)));
        Ok(match rates.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((gbps, true)) => (Outcome::Ran(Some(gbps * 1e9)), format!("{:.1} GB/s", gbps / 8.0)),
            Some((gbps, false)) => (Outcome::Ran(Some(gbps * 1e9)), format!("{gbps:.1} Gb/s")),
            None if is_first && self.min_rate.is_some() => {
                bail!(
                    "the benchmark printed no rate that rocectl reads; without --min-rate, its exit status decides"
                )
            }
            None => (Outcome::Ran(None), "it ended well, with no rate".to_owned()),
        })
    }

    fn result(&self, bisected: &Bisected, messages: Vec<String>, is_stopped: bool) -> Bisection {
        let run = |(run, message): (&bisect::Run, String)| BenchmarkRun {
            round: run.round + 1,
            hosts: self.names(&run.hosts),
            result: run
                .passed
                .map_or(StepResult::Undecided, |it| if it { StepResult::Pass } else { StepResult::Fail }),
            throughput_bps: if let Outcome::Ran(rate) = run.outcome {
                rate.map(|it| it as u64)
            } else {
                None
            },
            message,
        };
        let runs = Vec::from_iter(bisected.runs.iter().zip(messages).map(run));
        let fold = |names: &[String]| fold_names(names.iter().map(String::as_str));
        let of_culprit = bisected.culprits.iter().map(|&(host, run)| {
            let (name, run) = (&self.hosts[host], &runs[run]);
            let partner = run.hosts.iter().find(|other| *other != name).map_or("", String::as_str);
            format!(
                "{name} is at fault. Beside {partner}, which passes with others, the result is: {}. Drain it, and run \
                 `rocectl verify --all-rails` on it and two others to find the NIC.",
                run.message
            )
        });
        let of_group = bisected.only_together.iter().map(|&run| {
            format!(
                "{} fail together ({}), and no part of them does. Suspect the switches between them, or a fault that \
                 comes and goes: run `rocectl verify --all-rails`.",
                fold(&runs[run].hosts),
                runs[run].message
            )
        });
        let mut conclusions = Vec::from_iter(of_culprit.chain(of_group));
        let (undecided, has_failed) =
            (self.names(&bisected.undecided), runs.iter().any(|it| it.result == StepResult::Fail));
        let verdict = match (!conclusions.is_empty() || has_failed, undecided.is_empty()) {
            (true, _) => ReportVerdict::Faults,
            (false, false) => ReportVerdict::Incomplete,
            (false, true) => ReportVerdict::Ok,
        };
        let rest = match (is_stopped, conclusions.is_empty(), verdict) {
            (true, ..) => Some(format!("It was interrupted, with {} still open.", fold(&undecided))),
            _ if let Some(control) = bisected.failed_control => Some(format!(
                "{} passed before and now fail too ({}), so the benchmark or its launcher may have broken. Still \
                 suspect: {}.",
                fold(&runs[control].hosts),
                runs[control].message,
                fold(&undecided)
            )),
            (_, false, _) => (!undecided.is_empty()).then(|| format!("Not cleared: {}.", fold(&undecided))),
            (_, _, ReportVerdict::Ok) if runs.iter().all(|run| run.throughput_bps.is_none()) => Some(
                "The benchmark ends well on all the hosts together. It printed no rate that rocectl reads, so only \
                 its exit status was judged, and a slow host was not looked for.".to_owned(),
            ),
            (_, _, ReportVerdict::Ok) => Some("The benchmark passes on all the hosts together.".to_owned()),
            (_, _, ReportVerdict::Faults) if undecided.is_empty() => Some(
                "Some groups failed, and each of their hosts passed in another. Suspect the switches, or a fault that \
                 comes and goes: run `rocectl verify --all-rails`.".to_owned(),
            ),
            (_, _, ReportVerdict::Faults) if runs.iter().any(|run| run.result == StepResult::Pass) => {
                Some(format!("Too few hosts passed to test the others beside them. Still suspect: {}.", fold(&undecided)))
            }
            (_, _, ReportVerdict::Faults) => Some(
                "It fails on every group, so no host stands out. Try the command by hand, and give its output to \
                 `rocectl check`.".to_owned(),
            ),
            _ => Some("Groups of one size are all alike, so no host stands out. Give --min-rate to judge the rate itself.".to_owned()),
        };
        conclusions.extend(rest);
        Bisection {
            culprits: bisected.culprits.iter().map(|&(host, _)| self.hosts[host].clone()).collect(),
            only_together: bisected.only_together.iter().map(|&run| runs[run].hosts.clone()).collect(),
            undecided,
            conclusions,
            runs,
            verdict,
        }
    }
}

fn title(number: usize, groups: &[Vec<usize>]) -> String {
    let size = groups.iter().map(Vec::len).max().unwrap_or(0);
    format!("round {number}: {} of {}", count(groups.len(), "group"), count(size, "host"))
}
