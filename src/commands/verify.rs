use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rocectl_analysis::acceptance::{self, Limits};
use rocectl_analysis::engine::ReportVerdict;
use rocectl_catalog::Collector;
use rocectl_model::intent::Intent;
use rocectl_model::units::Interval;
use rocectl_model::{BitRate, Dscp, Fabric, Priority, pattern};

use crate::change::consent;
use crate::change::source::read_intent;
use crate::options::{FailOn, PageFormat, Status};
use crate::ssh::{Host, Runner, SshArgs};
use crate::verify::bisect::Benchmark;
use crate::verify::endpoint::Selection;
use crate::verify::perftest::Perftest;
use crate::verify::plan::{Kind, Plan, Trial};
use crate::verify::preview::Planned;
use crate::verify::rails::{Cluster, RAIL, Rails};
use crate::verify::survey::{self, Survey};
use crate::{input, output, report, signals, verify};

/// The pairs run one after another, and an incast holds a connection to every host.
const MOST_HOSTS: usize = 128;
/// A round holds a connection to every host.
const MOST_HOSTS_ON_RAILS: usize = 1024;
const MOST_HOSTS_TO_BISECT: usize = 16_384;
/// Linux starts no program with a variable of 128 KiB.
const LONGEST_HOST_LIST: usize = 131_000;
/// Hosts that start later than this are still waited for, by their partners.
const LONGEST_LEAD: Duration = Duration::from_secs(60);

/// Send test traffic between hosts, to prove that RoCE is fast, in the right priority and free of loss
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Snapshots, switch files or a cabling plan. --all-rails takes the cabling from them, and --dry-run reads them instead of the hosts
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Test every NIC of every host in parallel rounds, and name the NIC, leaf or link at fault
    #[arg(long, conflicts_with = "only")]
    all_rails: bool,
    /// Find the bad hosts by running this command on smaller and smaller groups. It runs on this machine, with each group in $ROCECTL_HOSTS
    #[arg(long, value_name = "COMMAND", conflicts_with_all = NOT_FOR_BISECT)]
    bisect: Option<String>,
    /// With --bisect, count a run that takes this long as failed
    #[arg(long, value_name = "TIME", default_value = "10m", requires = "bisect")]
    run_timeout: Interval,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Only read the hosts or their snapshots, and print the commands that would run
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Take the DSCP, the priority and the ETS share from this intent
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// The DSCP to send with [default: the intent's, or the one that the host gives RoCE]
    #[arg(long)]
    dscp: Option<Dscp>,
    /// The priority that the traffic must travel in [default: the intent's, or the one with PFC]
    #[arg(long)]
    priority: Option<Priority>,
    /// The netdev or RDMA device to test: one name for all hosts, or a list with one for each. With --all-rails, the rails to test, such as 'mlx5_[0-7]' [default: the first usable port, or all rails]
    #[arg(long)]
    port: Vec<String>,
    /// Run only these tests
    #[arg(long, value_name = "TEST", value_enum, value_delimiter = ',')]
    only: Vec<Kind>,
    /// How long each run sends, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "10s")]
    duration: Interval,
    /// The least rate that passes [default: 85% of the slower link]
    #[arg(long, value_name = "RATE")]
    min_rate: Option<BitRate>,
    /// The first of the TCP ports that perftest and iperf3 listen on
    #[arg(long, value_name = "N", default_value_t = 18515, value_parser = clap::value_parser!(u16).range(1..=65_000))]
    tcp_port: u16,
    /// A further argument for both ends of ib_write_bw, such as --use_cuda=0. With --all-rails, {rail} becomes each rail's number from 0. May be repeated
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    perftest_arg: Vec<String>,
    /// Choose what makes the exit status 1. A failed step counts as an error, and an undecided one as unknown
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t)]
    fail_on: FailOn,
    /// Show the evidence for every step, not only for failed ones
    #[arg(short, long)]
    verbose: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PageFormat,
    #[command(flatten)]
    ssh: SshArgs,
}

const NOT_FOR_BISECT: [&str; 10] = [
    "paths",
    "all_rails",
    "intent",
    "dscp",
    "priority",
    "port",
    "only",
    "duration",
    "tcp_port",
    "perftest_arg",
];

const EXAMPLES: &str = "\
Examples:
  # See the commands, and send nothing
  rocectl verify --hosts gpu-01,gpu-02 --dscp 26 --dry-run
  # Test one NIC of each host: rate, priority, loss, ECN, PFC and ETS
  rocectl verify --hosts 'gpu-[01-08]' --intent roce.toml --yes
  rocectl verify --hosts 'gpu-[01-08]' --port mlx5_3 --only incast
  # Test every NIC, and name the bad part. The snapshots in incident/ give the cabling
  rocectl verify --hosts 'gpu-[001-512]' --all-rails --dscp 26 incident/
  rocectl verify --all-rails --dscp 26 --dry-run --format json incident/
  # Find the host that slows your own benchmark. The single quotes matter
  rocectl verify --hosts 'gpu-[001-512]' --bisect 'srun -w $ROCECTL_HOSTS ./all-reduce.sh'

The test fills the hosts' links, so it asks first. The hosts need perftest, and iperf3 for `ets`.
Exit status: 0 nothing failed; 1 something did; 2 the test could not start, or was interrupted.
Give --fail-on unknown if what could not be tested should fail too.";

/// The hosts before any traffic.
struct Ready {
    survey: Survey,
    /// It is read already if the hosts came from it.
    evidence: Option<Fabric>,
    /// With how long reaching all the hosts took. `None` for a dry run from snapshots.
    runner: Option<(Runner, Duration)>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let has_page = self.all_rails && !self.dry_run;
        ensure!(self.format != PageFormat::Html || has_page, "only a run with --all-rails has --format html");
        ensure!(
            self.ssh.has_hosts() || self.is_offline(),
            "name the hosts to test, as in --hosts gpu-01,gpu-02,gpu-03"
        );
        let hosts = self.ssh.has_hosts().then(|| self.ssh.hosts()).transpose()?;
        let verdict = match &self.bisect {
            Some(command) => self.run_bisection(command, &hosts.unwrap_or_default())?,
            None => self.run_perftest(hosts)?,
        };
        let fails = match self.fail_on {
            FailOn::Error | FailOn::Warning => verdict == ReportVerdict::Faults,
            FailOn::Unknown => verdict != ReportVerdict::Ok,
            FailOn::Never => false,
        };
        Ok(if fails { Status::Findings } else { Status::Clean })
    }

    fn is_offline(&self) -> bool {
        self.dry_run && !self.paths.is_empty()
    }

    /// The commas in `mlx5_[0,3,4]` part no names.
    fn ports(&self) -> Vec<String> {
        let names = self.port.iter().flat_map(|list| pattern::split(list, |c| c == ','));
        names.map(|name| name.trim().to_owned()).collect()
    }

    fn run_perftest(&self, hosts: Option<Vec<Host>>) -> Result<ReportVerdict> {
        ensure!(
            self.paths.is_empty() || self.all_rails || self.dry_run,
            "a PATH is for --all-rails or --dry-run"
        );
        let names_rail = self.perftest_arg.iter().any(|argument| argument.contains(RAIL));
        ensure!(self.all_rails || !names_rail, "{RAIL} in --perftest-arg is for --all-rails");
        let seconds = self.duration.duration().as_secs();
        ensure!((2..=3600).contains(&seconds), "--duration must be from 2s to 1h");
        let intent = self.intent.as_deref().map(read_intent).transpose()?;
        let limits =
            Limits { min_rate: self.min_rate, is_lossy: intent.as_ref().is_some_and(Intent::is_lossy) };
        let selection = Selection { ports: self.ports(), dscp: self.dscp, priority: self.priority, intent };
        let perftest =
            Perftest { seconds, first_tcp_port: self.tcp_port, arguments: self.perftest_arg.clone() };
        let ready = self.read_hosts(hosts)?;
        if self.all_rails {
            return self.run_rails(ready, &selection, &perftest, limits);
        }
        let endpoints = verify::endpoints(&ready.survey, &selection)?;
        let trials = Trial::all(&endpoints, &self.only);
        let plan = Plan { trials, perftest, min_rate: limits.min_rate, is_lossy: limits.is_lossy };
        let (true, Some((runner, time_to_reach))) = (self.agree(&plan.planned(&endpoints))?, ready.runner)
        else {
            return Ok(ReportVerdict::Ok);
        };
        let stop = get_ready()?;
        let verified = verify::run(&runner.until(stop.clone()), &plan, time_to_reach * 2, &stop);
        match self.format {
            PageFormat::Json => output::print_json(&verified)?,
            _ => output::print(&report::verify::result(&verified, self.verbose))?,
        }
        unless_stopped(verified.verdict, &stop)
    }

    fn read_hosts(&self, hosts: Option<Vec<Host>>) -> Result<Ready> {
        let check = |hosts: usize| {
            let most = if self.all_rails { MOST_HOSTS_ON_RAILS } else { MOST_HOSTS };
            let more = if self.all_rails { "" } else { ", and more with --all-rails" };
            ensure!((2..=most).contains(&hosts), "verify takes from 2 to {most} hosts{more}");
            let fits = self.all_rails || [0, 1, hosts].contains(&self.ports().len());
            ensure!(fits, "--port takes one name, or one for each host");
            Ok(())
        };
        if self.is_offline() {
            let evidence = input::read(&self.paths)?.fabric;
            let survey = survey::from_evidence(&evidence, hosts)?;
            return check(survey.len()).map(|()| Ready { survey, evidence: Some(evidence), runner: None });
        }
        let hosts = hosts.unwrap_or_default();
        check(hosts.len())?;
        for path in self.paths.iter().filter(|path| !output::is_stdout(path)) {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        let runner = self.ssh.runner()?;
        let (survey, time_to_reach) = survey::over_ssh(&runner, &hosts, self.all_rails);
        Ok(Ready { survey, evidence: None, runner: Some((runner, time_to_reach)) })
    }

    fn run_rails(
        &self,
        ready: Ready,
        selection: &Selection,
        perftest: &Perftest,
        limits: Limits,
    ) -> Result<ReportVerdict> {
        let Ready { survey, mut evidence, runner } = ready;
        if evidence.is_none() && !self.paths.is_empty() {
            let mut live = Collector::default();
            survey.iter().flat_map(|it| &it.1).for_each(|it| live.add_host("live", it.host().clone()));
            evidence = Some(input::read_beside(&self.paths, live)?.fabric);
        }
        let cluster = Cluster::new(&survey, selection, evidence.as_ref())?;
        drop((survey, evidence));
        if self.ssh.sends_binary() && !self.dry_run && cluster.hosts.len() > MOST_HOSTS {
            output::note("each round sends rocectl to every host; --remote-binary saves that time");
        }
        let rails = Rails::new(&cluster, perftest);
        let (true, Some((runner, time_to_reach))) = (self.agree(&rails.planned())?, runner) else {
            return Ok(ReportVerdict::Ok);
        };
        let stop = get_ready()?;
        // Hosts that were all reached at once will also start at once.
        let is_large = cluster.hosts.len() > self.ssh.parallel();
        let lead = if is_large { time_to_reach.min(LONGEST_LEAD) } else { Duration::ZERO };
        let verified = rails.run(&runner.until(stop.clone()), limits, lead, &stop);
        match self.format {
            PageFormat::Text => output::print(&report::rails::text(&verified, self.verbose))?,
            PageFormat::Json => output::print_json(&verified)?,
            PageFormat::Html => output::print_page(&report::rails::page(&verified)?)?,
        }
        let verdict = unless_stopped(verified.verdict, &stop)?;
        let has_rate = verified.pairs.iter().any(|pair| pair.throughput_bps.is_some());
        ensure!(has_rate || verdict == ReportVerdict::Faults, "no pair could be measured");
        Ok(verdict)
    }

    fn run_bisection(&self, command: &str, hosts: &[Host]) -> Result<ReportVerdict> {
        let fewest = acceptance::bisect::FEWEST_HOSTS;
        ensure!(
            (fewest..=MOST_HOSTS_TO_BISECT).contains(&hosts.len()),
            "--bisect takes from {fewest} to {MOST_HOSTS_TO_BISECT} hosts"
        );
        ensure!(!command.trim().is_empty(), "--bisect is empty");
        ensure!(self.run_timeout.0 > 0, "--run-timeout must be above zero");
        let hosts = Vec::from_iter(hosts.iter().map(|host| host.name().to_owned()));
        ensure!(
            hosts.join(",").len() <= LONGEST_HOST_LIST,
            "the hosts' names do not fit in $ROCECTL_HOSTS, which holds 128 KiB; bisect a part of them at a time"
        );
        if !command.contains("ROCECTL_HOST") {
            output::note(
                "the command does not name $ROCECTL_HOSTS; unless it is a script that reads it, put it in single quotes",
            );
        }
        let benchmark = Benchmark { command, hosts, min_rate: self.min_rate, timeout: self.run_timeout };
        if !self.agree(&benchmark.planned())? {
            return Ok(ReportVerdict::Ok);
        }
        let stop = get_ready()?;
        let bisection = benchmark.bisect(&stop)?;
        match self.format {
            PageFormat::Json => output::print_json(&bisection)?,
            _ => output::print(&report::verify::bisection(&bisection, self.verbose))?,
        }
        unless_stopped(bisection.verdict, &stop)
    }

    /// Shows the plan, and says whether to go on with it.
    fn agree(&self, planned: &Planned) -> Result<bool> {
        match (self.dry_run, self.format) {
            (true, PageFormat::Json) => output::print_json(planned)?,
            (true, _) => output::print(&report::verify::plan(planned, true))?,
            (false, _) => output::preview(&(report::verify::plan(planned, self.bisect.is_some()) + "\n")),
        }
        if !self.dry_run && !self.yes {
            consent::ask_or("Send this traffic?", "no traffic was sent")?;
        }
        Ok(!self.dry_run)
    }
}

/// Makes room for a connection to every host, and returns the flag that Ctrl-C sets.
fn get_ready() -> Result<Arc<AtomicBool>> {
    rocectl_host::child::allow_many().context("cannot raise the limit of open files")?;
    Ok(signals::stop_on_request_or_hang_up()?)
}

/// A script must not take a test that was cut short for one that passed.
fn unless_stopped(verdict: ReportVerdict, stop: &AtomicBool) -> Result<ReportVerdict> {
    ensure!(verdict == ReportVerdict::Faults || !stop.load(Ordering::Relaxed), "the test was interrupted");
    Ok(verdict)
}
