//! What happens between two readings of the counters.

use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rocectl_model::raw::Output;
use rocectl_model::units::Interval;
use signal_hook::consts::SIGINT;

use crate::output;

pub enum Span {
    /// One reading only.
    Instant,
    Wait(Interval),
    /// A program and its arguments.
    Command(OsString, Vec<OsString>),
}

impl Span {
    pub fn new(interval: Option<Interval>, command: &[OsString]) -> Self {
        match command.split_first() {
            Some((program, arguments)) => Self::Command(program.clone(), arguments.to_vec()),
            None => interval.map_or(Self::Instant, Self::Wait),
        }
    }

    /// For `--interval`. Drivers cache their counters, so a shorter time gives no true rate.
    pub fn parse_interval(text: &str) -> Result<Interval> {
        const SHORTEST: Interval = Interval::from_millis(100);
        let interval: Interval = text.parse()?;
        anyhow::ensure!(interval >= SHORTEST, "the shortest interval is {SHORTEST}");
        Ok(interval)
    }

    /// Waits, or runs the command. A first Ctrl-C ends that early and leaves the report to be made.
    pub(super) fn pass(&self) -> Result<Option<Output>> {
        let is_over = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_default(SIGINT, is_over.clone())?;
        signal_hook::flag::register(SIGINT, is_over.clone())?;
        let output = match self {
            Self::Instant => None,
            Self::Wait(interval) => {
                output::note(format_args!("watching the counters for {interval}"));
                wait(interval.duration(), &is_over);
                None
            }
            Self::Command(program, arguments) => Some(run(program, arguments)?),
        };
        is_over.store(true, Ordering::Relaxed);
        Ok(output)
    }
}

fn wait(duration: Duration, is_over: &AtomicBool) {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed())
        && !is_over.load(Ordering::Relaxed)
    {
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
}

/// What the command prints goes to stderr, which leaves stdout to the report.
fn run(program: &OsString, arguments: &[OsString]) -> Result<Output> {
    let status = Command::new(program).args(arguments).stdout(std::io::stderr()).status();
    let failure = match status {
        Ok(status) if status.success() => None,
        Ok(status) => {
            Some(status.code().map_or_else(|| status.to_string(), |code| format!("exit status {code}")))
        }
        Err(error) => return Err(error).with_context(|| format!("cannot run {}", program.display())),
    };
    let command = std::iter::once(program).chain(arguments).map(|word| word.to_string_lossy().into_owned());
    Ok(Output { command: command.collect(), text: String::new(), failure })
}
