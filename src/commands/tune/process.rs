//! Runs a user's command, and ends it with all that it started when time is up or we are told to stop.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rocectl_host::child::{end_with_this_thread, signal_group};
use rocectl_model::units::Interval;
use signal_hook::consts::{SIGKILL, SIGTERM};

const POLL: Duration = Duration::from_millis(10);
/// Time for `srun` or `mpirun` to end what it started elsewhere.
const GRACE: Duration = Duration::from_secs(10);
/// Only the end of what it prints is read.
const TAIL_BYTES: u64 = 64 << 10;

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Its standard output, if it succeeds. Without `stop`, only the time limit ends it, and it outlives us.
pub fn run(
    command: &mut Command,
    input: &[u8],
    limit: Interval,
    stop: Option<&AtomicBool>,
) -> Result<String> {
    // Files, unlike pipes, cannot keep us waiting for a process that it left behind.
    let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    if stop.is_some() {
        end_with_this_thread(command);
    }
    let mut child =
        command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let is_stopped = stop.is_some_and(|stop| stop.load(Ordering::Relaxed));
        if is_stopped || started.elapsed() > limit.duration() {
            end(&mut child)?;
            ensure!(!is_stopped, Interrupted);
            bail!("it did not end within {limit} (--trial-timeout)");
        }
        sleep(POLL);
    };
    let said = tail(stderr)?;
    let last_words = Vec::from_iter(said.trim().lines().rev().take(3)).into_iter().rev();
    ensure!(
        status.success(),
        "it ended with {status}{}",
        last_words.map(|line| format!("\n  {line}")).collect::<String>()
    );
    Ok(tail(stdout)?)
}

fn end(child: &mut Child) -> io::Result<()> {
    signal_group(child, SIGTERM);
    let asked = Instant::now();
    // A shell may end before its children, so it is the whole group that is waited for.
    while (child.try_wait()?.is_none() || signal_group(child, 0)) && asked.elapsed() < GRACE {
        sleep(POLL);
    }
    if asked.elapsed() >= GRACE {
        signal_group(child, SIGKILL);
    }
    child.wait().map(drop)
}

fn tail(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
