//! Asks `mlxconfig`, or its open build `mstconfig`, for each ConnectX card's settings.

use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rocectl_model::host::{Host, PciAddress, Vendor};
use rocectl_model::raw::Output;

use crate::output;

const PROGRAMS: [&str; 2] = ["mlxconfig", "mstconfig"];
/// A query takes seconds, but waits without end for a lock that a killed one left behind.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_OUTPUT: u64 = 4 << 20;

/// A card that cannot be queried is remarked on, and its settings stay unknown.
pub fn query(host: &Host) -> Vec<Output> {
    let cards = cards(host);
    if cards.is_empty() {
        output::note("--firmware found no ConnectX card to query");
    }
    let results: Vec<Result<Output>> = std::thread::scope(|scope| {
        let queries: Vec<_> = cards.iter().map(|&card| scope.spawn(move || query_card(card))).collect();
        queries.into_iter().map(|query| query.join().expect("a query does not panic")).collect()
    });
    let keep = |(card, result): (&PciAddress, Result<Output>)| {
        result.map_err(|error| output::note(format_args!("--firmware failed on {card}: {error:#}"))).ok()
    };
    cards.iter().zip(results).filter_map(keep).collect()
}

/// One function of each card, since both of its ports share their settings.
fn cards(host: &Host) -> Vec<PciAddress> {
    let ports = host.ports();
    let ports = ports
        .iter()
        .filter(|port| port.vendor() == Some(Vendor::ConnectX) && !port.is_bare_virtual_function());
    let mut cards: Vec<PciAddress> = ports.filter_map(|port| port.pci_address).collect();
    cards.sort();
    cards.dedup_by(|a, b| a.same_card(*b));
    cards
}

fn query_card(card: PciAddress) -> Result<Output> {
    for program in PROGRAMS {
        let command = [program, "-d", &card.to_string(), "-e", "query"].map(str::to_owned).to_vec();
        if let Some(text) = run(&command)? {
            return Ok(Output { command, text, failure: None });
        }
    }
    bail!("neither mlxconfig nor mstconfig is installed; the mstflint package has the latter")
}

/// `None` if the program is not installed.
fn run(command: &[String]) -> Result<Option<String>> {
    let program = &command[0];
    // A file, unlike a pipe, cannot keep us waiting once the program has been killed.
    let mut printed = tempfile::tempfile()?;
    let mut spawning = Command::new(program);
    spawning
        .args(&command[1..])
        .stdin(Stdio::null())
        .stdout(printed.try_clone()?)
        .stderr(printed.try_clone()?);
    let mut child = match spawning.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        child => child?,
    };
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(20)),
            None => {
                child.kill()?;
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
