//! Runs the host's own tools, with a time limit.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// `mlxconfig` takes seconds, but waits without end for a lock that a killed one left behind.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_OUTPUT: u64 = 4 << 20;

/// What a program printed, on both streams. It must succeed.
pub fn output(command: &[&str]) -> Result<String> {
    output_if_installed(command)?.with_context(|| format!("{} is not installed", command[0]))
}

pub fn output_if_installed(command: &[&str]) -> Result<Option<String>> {
    let program = command[0];
    // A file, unlike a pipe, cannot keep us waiting once the program has been killed.
    let mut printed = tempfile::tempfile()?;
    let mut spawning = Command::new(program);
    // In a group of its own, so that Ctrl-C does not cut it short in the middle of a write.
    spawning.args(&command[1..]).process_group(0);
    spawning.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
    let mut child = match spawning.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        child => child.with_context(|| format!("cannot run {program}"))?,
    };
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(20)),
            None => {
                child.kill()?;
                child.wait()?;
                bail!("{program} gave no answer in {} s", PATIENCE.as_secs());
            }
        }
    };
    let mut bytes = Vec::new();
    printed.rewind()?;
    printed.take(LONGEST_OUTPUT).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    ensure!(
        status.success(),
        "{program} ended with {status}: {}",
        text.trim().lines().last().unwrap_or_default()
    );
    Ok(Some(text))
}
