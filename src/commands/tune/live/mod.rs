//! Runs on real hosts: set, run the user's benchmark, read the counters, restore.

mod hosts;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use rocectl_model::counters;
use rocectl_model::host::DcqcnParameter;
use rocectl_model::intent::Intent;
use rocectl_model::text::{and_list, count};
use rocectl_model::units::Interval;
use rocectl_predict::tune::{Candidate, Figure, Measurement, Run, Site, fingerprint, result};

use self::hosts::Hosts;
use crate::agent::settings::{Nic, Totals};
use crate::change::consent;
use crate::output;
use crate::process::{Group, Process, shell};
use crate::ssh::SshArgs;

#[derive(clap::Args)]
#[command(next_help_heading = "On real hosts")]
pub struct LiveArgs {
    /// Try the settings on this host or on --hosts, restoring them after each trial
    #[arg(long, requires = "benchmark", conflicts_with_all = ["paths", "launcher", "jobs", "pfc_threshold"])]
    pub live: bool,
    /// A shell command that measures each trial. Its last line must start with a number: a time for --objective latency, and otherwise a rate
    #[arg(long, value_name = "COMMAND", requires = "live")]
    benchmark: Option<String>,
    /// A shell command that sets ECN on your switches. It gets $ROCECTL_ECN_MIN_BYTES, $ROCECTL_ECN_MAX_BYTES, $ROCECTL_ECN_PERCENT and $ROCECTL_INTENT
    #[arg(long, value_name = "COMMAND", requires_all = ["live", "restore_switches", "intent"])]
    set_switches: Option<String>,
    /// A shell command that gives the switches their old thresholds back
    #[arg(long, value_name = "COMMAND", requires = "set_switches")]
    restore_switches: Option<String>,
    /// Do not ask first
    #[arg(short, long, requires = "live")]
    yes: bool,
    #[command(flatten)]
    ssh: SshArgs,
}

impl LiveArgs {
    pub fn is_wanted(&self) -> Result<bool> {
        ensure!(self.live || !self.ssh.has_hosts(), "--hosts is for --live; --launcher spreads simulations");
        ensure!(self.live || self.benchmark.is_none(), "--benchmark is for --live, which takes no PATH");
        Ok(self.live)
    }
}

pub struct Live<'a> {
    pub site: Site,
    args: &'a LiveArgs,
    base: &'a Intent,
    /// The part of `base` that says which ports are ours. The rest is not applied.
    scope: Intent,
    hosts: Hosts,
    nics: Vec<Nic>,
    timeout: Interval,
    stop: &'a AtomicBool,
}

impl<'a> Live<'a> {
    pub fn survey(
        args: &'a LiveArgs,
        base: &'a Intent,
        timeout: Interval,
        stop: &'a AtomicBool,
    ) -> Result<Self> {
        let scope = Intent { scope: base.scope.clone(), ..Intent::default() };
        let hosts = Hosts::new(&args.ssh)?;
        let nics = hosts.survey(&scope)?;
        let mut site =
            Site { nic_rates: nics.iter().filter_map(|nic| nic.speed).collect(), ..Site::default() };
        let slowest = *site.nic_rates.first().context("no RoCE port has a link whose speed is known")?;
        for &parameter in DcqcnParameter::ALL {
            let of_all = nics
                .iter()
                .map(|nic| nic.parameters.get(&parameter).copied())
                .collect::<Option<BTreeSet<u32>>>();
            site.dcqcn.extend(of_all.map(|values| (parameter, values)));
        }
        if args.set_switches.is_some() {
            let class =
                base.main_class().context("--set-switches needs an --intent whose first class is RoCE's")?;
            site.priorities = site.priorities.with(class.priority);
            site.ecn.insert(slowest, Default::default());
            site.pause_depth = class.pfc_threshold;
        }
        if site.dcqcn.is_empty() {
            let lacking =
                and_list(nics.iter().filter(|nic| nic.parameters.is_empty()).take(3).map(|nic| &nic.name));
            let reason = format!("ConnectX's DCQCN parameters cannot be read on {lacking}");
            ensure!(
                !site.ecn.is_empty(),
                "{reason}\nMount debugfs, leave such ports out with the [scope] of an --intent, or give --set-switches."
            );
            output::note(format_args!("{reason}, so only the switches are tuned"));
        }
        Ok(Self { site, args, base, scope, hosts, nics, timeout, stop })
    }

    pub fn name(&self) -> String {
        self.args.benchmark.clone().unwrap_or_default()
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(&(&self.nics, &self.args.benchmark, &self.args.set_switches))
    }

    pub fn ask_consent(&self) -> Result<()> {
        if self.args.yes {
            return Ok(());
        }
        let switches = if self.site.ecn.is_empty() { "" } else { " and the switches" };
        consent::ask(&format!(
            "Try settings on {}{switches}? Poor ones will slow any other traffic while they are tried.",
            count(self.nics.len(), "port")
        ))
    }

    /// A command that cannot restore the switches must fail before they have been changed.
    pub fn test_restore_command(&self) -> Result<()> {
        self.restore_switches().context("nothing was changed")
    }

    pub fn measure(&self, run: &Run) -> Result<Measurement> {
        if run.candidate.ecn.is_empty() {
            return self.measure_on_nics(&run.candidate);
        }
        let measured = self.set_switches(&run.candidate).and_then(|()| self.measure_on_nics(&run.candidate));
        let restored = self.restore_switches().context("the switches may still have a trial's thresholds");
        Ok(both(measured, restored)?.0)
    }

    fn measure_on_nics(&self, candidate: &Candidate) -> Result<Measurement> {
        ensure!(!self.stop.load(Ordering::Relaxed), "interrupted");
        let mut intent = self.scope.clone();
        intent.dcqcn.parameters.clone_from(&candidate.dcqcn);
        let observed = self.hosts.with_settings(&intent, self.timeout, || {
            let started = Instant::now();
            let process = Process { group: Group::Tied, stop: Some(self.stop), ..self.process() };
            let printed = process.output(&mut shell(&self.name()));
            Ok((printed.and_then(|text| figure(&text)).context("--benchmark")?, started.elapsed()))
        })?;
        let (figure, elapsed) = observed.result;
        let figures =
            growth(&observed.before, &observed.after).into_iter().chain([(Figure::Benchmark, figure)]);
        Ok(Measurement::new(elapsed.as_nanos() as u64, figures))
    }

    /// Neither this nor restoring is cut short by Ctrl-C, which could leave a switch half configured.
    fn set_switches(&self, candidate: &Candidate) -> Result<()> {
        let Some((words, ecn)) = self.args.set_switches.as_ref().zip(candidate.ecn.values().next()) else {
            return Ok(());
        };
        let intent = tempfile::Builder::new().prefix("rocectl-").suffix(".toml").tempfile()?;
        std::fs::write(&intent, result::intent_text(candidate, &self.site, self.base)?)?;
        let mut command = shell(words);
        command.env("ROCECTL_INTENT", intent.path()).envs([
            ("ROCECTL_ECN_MIN_BYTES", ecn.min.0.to_string()),
            ("ROCECTL_ECN_MAX_BYTES", ecn.max.0.to_string()),
            ("ROCECTL_ECN_PERCENT", ecn.probability_percent.to_string()),
        ]);
        self.process().output(&mut command).map(drop).context("--set-switches")
    }

    fn restore_switches(&self) -> Result<()> {
        let Some(words) = &self.args.restore_switches else { return Ok(()) };
        self.process().output(&mut shell(words)).map(drop).context("--restore-switches")
    }

    fn process(&self) -> Process<'a> {
        Process { timeout: Some(self.timeout), ..Process::default() }
    }
}

/// If both failed, the error has both reasons, so that a failure to restore is never hidden.
fn both<T, U>(work: Result<T>, restoring: Result<U>) -> Result<(T, U)> {
    match (work, restoring) {
        (Err(first), Err(second)) => Err(anyhow!("{first:#}\n{second:#}")),
        (work, restoring) => Ok((work?, restoring?)),
    }
}

fn figure(printed: &str) -> Result<f64> {
    let line = printed.trim().lines().last().unwrap_or_default();
    let number = line.split_whitespace().next().and_then(|word| word.parse::<f64>().ok());
    let number = number.filter(|number| (1e-9..=1e15).contains(number));
    number.with_context(|| format!("its last line must start with a number above zero, but is `{line:.80}`"))
}

/// Sums the counters' growth over the hosts. A figure for which no counter was read is left out, and not zero.
fn growth(before: &[Totals], after: &[Totals]) -> BTreeMap<Figure, f64> {
    let mut sums: BTreeMap<Figure, f64> = BTreeMap::new();
    for (before, after) in before.iter().zip(after) {
        for (&figure, totals) in after {
            let scale = if figure == Figure::PausedNs { 1e3 } else { 1.0 };
            for (name, &total) in totals {
                if let Some(&earlier) = before.get(&figure).and_then(|totals| totals.get(name)) {
                    *sums.entry(figure).or_default() +=
                        scale * counters::step(earlier, total).unwrap_or(total) as f64;
                }
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figure_starts_the_last_line() {
        assert_eq!(figure("8 ranks\n 93.5 Gb/s\n\n").unwrap(), 93.5);
        for printed in ["", "93.5\ndone in 4 s", "0", "-1", "NaN", "inf"] {
            assert!(figure(printed).is_err(), "{printed}");
        }
    }
}
