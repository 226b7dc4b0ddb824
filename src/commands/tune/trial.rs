//! One simulation, described so fully that it can run anywhere: here, or wherever a launcher puts it.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rocectl_model::units::Interval;
use rocectl_sim::outcome::Ending;
use rocectl_sim::reference::{self, Config, FlowFile, TopologyFile};
use rocectl_sim::tune::Measurement;
use rocectl_sim::{Observers, Scenario, Simulation};
use serde::{Deserialize, Serialize};

use super::process::{self, Interrupted};
use crate::output;

/// Precedes the answer, among whatever a launcher or a login script prints.
const MARK: &str = "rocectl-trial: ";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const ATTEMPTS: u32 = 4;
/// Times the number of the attempt that failed.
const BACKOFF: Duration = Duration::from_millis(250);

/// The text of a simulation's files.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Texts {
    Scenario(String),
    Reference { config: String, topology: String, flows: String },
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    release: String,
    texts: Texts,
    seed: u64,
}

impl Request {
    pub fn new(texts: Texts, seed: u64) -> Self {
        Self { release: RELEASE.to_owned(), texts, seed }
    }

    pub fn simulate(&self, stop: &AtomicBool) -> Result<Measurement> {
        let simulation = match &self.texts {
            Texts::Scenario(text) => Simulation::new(&Scenario::from_toml(text)?, self.seed)?,
            Texts::Reference { config, topology, flows } => {
                let topology = TopologyFile::parse(topology)?;
                let flows = FlowFile::parse(flows, &topology)?;
                let input = reference::Input { config: Config::parse(config)?, topology, flows };
                input.simulation(self.seed).map_err(|(_, refusal)| refusal)?
            }
        };
        let mut progress =
            |_| if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let outcome =
            simulation.run_with(Observers { progress: Some(&mut progress), ..Observers::default() });
        ensure!(outcome.ending != Ending::Interrupted, Interrupted);
        Ok(Measurement::of(&outcome))
    }
}

/// The far end of a launcher.
pub fn serve() -> Result<()> {
    let request: Request = serde_json::from_reader(std::io::stdin().lock())
        .context("cannot read a trial from standard input")?;
    ensure!(request.release == RELEASE, "this is rocectl {RELEASE}, and the search runs {}", request.release);
    let measurement = request.simulate(&AtomicBool::new(false))?;
    output::print(&format!("{MARK}{}\n", serde_json::to_string(&measurement)?))
}

pub struct Launcher {
    /// The user's words, and then ours.
    command: Vec<OsString>,
    patience: Interval,
}

impl Launcher {
    pub fn new(words: &str, patience: Interval) -> Result<Self> {
        let words = shell_words::split(words).context("cannot read --launcher")?;
        ensure!(!words.is_empty(), "--launcher is empty");
        let ours = [std::env::current_exe()?.into(), "tune".into(), "--run-trial".into()];
        Ok(Self { command: words.into_iter().map(OsString::from).chain(ours).collect(), patience })
    }

    pub fn run(&self, request: &Request, stop: &AtomicBool) -> Result<Measurement> {
        let input = serde_json::to_vec(request)?;
        let mut attempt = 1;
        loop {
            match self.launch(&input, stop) {
                Ok(measurement) => return Ok(measurement),
                Err(_) if stop.load(Ordering::Relaxed) => return Err(Interrupted.into()),
                Err(error) if error.is::<std::io::Error>() => return Err(error.context("--launcher")),
                Err(error) if attempt == ATTEMPTS => {
                    return Err(error.context(format!("--launcher lost the same trial {ATTEMPTS} times")));
                }
                Err(error) => output::note(format_args!("retrying a lost trial: {error:#}")),
            }
            std::thread::sleep(BACKOFF * attempt);
            attempt += 1;
        }
    }

    fn launch(&self, input: &[u8], stop: &AtomicBool) -> Result<Measurement> {
        let mut command = Command::new(&self.command[0]);
        let printed = process::run(command.args(&self.command[1..]), input, self.patience, Some(stop))?;
        let answer = printed.lines().find_map(|line| line.split_once(MARK));
        let (_, answer) =
            answer.context("it gave no result; a launcher must pass on standard input and output")?;
        serde_json::from_str(answer).map_err(|error| anyhow!("its result is damaged: {error}"))
    }
}
