use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rocectl_model::Bytes;
use rocectl_model::counters::Memory;
use rocectl_model::units::Interval;

use crate::monitor;
use crate::options::{Format, RuleArgs, Status, parse_interval};
use crate::watch::feed::{self, Recorder};
use crate::watch::view::{self, Pace};
use crate::watch::{Watcher, lines};

const SETTINGS_INTERVAL: Duration = Duration::from_secs(10);
const MOST_SAMPLES_JUDGED: usize = 200;

/// Show throughput, pauses, ECN and loss for each port and priority as they happen, with a diagnosis
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A recording to replay, or - for standard input. With none, this host
    #[arg(conflicts_with_all = ["interval", "count", "record", "sysroot"])]
    file: Option<PathBuf>,
    /// The time between samples
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = parse_interval)]
    interval: Interval,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Keep the samples in a new file, for `rocectl watch FILE` and `rocectl check FILE`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Limit the recording to this size, such as 500MB, by dropping the oldest samples. The older half is kept in FILE.1
    #[arg(long, value_name = "SIZE", requires = "record")]
    record_limit: Option<Bytes>,
    /// How far back the diagnosis and the history look, up to 200 samples
    #[arg(long, value_name = "TIME", default_value = "30s")]
    window: Interval,
    /// Replay this many times faster. Into a pipe, a recording is printed at once
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, requires = "file")]
    replay_speed: f64,
    /// Read /sys and /proc under DIR, as in a container
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
    /// How to print the result; JSON is one object a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl watch
  rocectl watch --interval 200ms --record incident.rec
  rocectl watch incident.rec --replay-speed 10
  rocectl watch --count 60 | grep prio=3

On a terminal, ? explains the columns and the keys. Into a pipe it prints plain lines.";

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!(self.replay_speed > 0.0, "--replay-speed must be above zero");
        let memory = Memory { span: self.window, readings: MOST_SAMPLES_JUDGED };
        let watcher = Watcher::new(memory, self.rules.options()?);
        let (feed, pace) = match &self.file {
            Some(path) => (feed::replay(path)?, Pace::Replay(self.replay_speed)),
            None => {
                let (host, sampler) = monitor::open(self.sysroot.as_deref(), SETTINGS_INTERVAL)?;
                let recorder = self
                    .record
                    .as_deref()
                    .map(|path| Recorder::create(path, &host, self.record_limit))
                    .transpose()?;
                let pace = Pace::Live { is_recording: recorder.is_some() };
                (feed::live(host, sampler, self.interval.duration(), self.count, recorder), pace)
            }
        };
        let can_draw =
            io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        match self.format {
            Format::Text if can_draw => view::run(watcher, feed, pace)?,
            format => lines::run(watcher, feed, format)?,
        }
        Ok(Status::Clean)
    }
}
