//! The workloads that a simulated search is judged on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rocectl_model::intent::Intent;
use rocectl_model::{Dscp, PrioritySet};
use rocectl_sim::Scenario;
use rocectl_sim::reference::Config;
use rocectl_sim::tune::{Candidate, Run, Site};

use super::trial::{Request, Texts};
use crate::commands::sim::fabric::is_model;
use crate::commands::sim::input::{Model, Source, read_text};
use crate::twin::{Assumption, Pattern, Twin};

/// The reference simulator's files, as `--out` names them.
const REFERENCE_FILES: [&str; 3] = ["config.txt", "topology.txt", "flow.txt"];
const SCENARIO_FILE: &str = "scenario.toml";

#[derive(clap::Args)]
pub struct Traffic {
    /// The traffic to run on a fabric; several are tuned for together [default: incast]
    #[arg(long, value_name = "PATTERN", value_enum, value_delimiter = ',', conflicts_with = "live")]
    workload: Vec<Pattern>,
    /// The DSCP that RoCE uses on a fabric, if its hosts do not show it
    #[arg(long, conflicts_with = "live")]
    dscp: Option<Dscp>,
}

enum Input {
    Scenario { scenario: Box<Scenario>, priorities: PrioritySet, switches: Vec<String> },
    Reference { config: String, topology: String, flows: String },
}

struct Case {
    name: String,
    input: Input,
    files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Cases {
    cases: Vec<Case>,
    pub site: Site,
    pub assumptions: Vec<Assumption>,
}

impl Cases {
    pub fn read(paths: &[PathBuf], traffic: &Traffic, intent: Option<&Intent>) -> Result<Self> {
        let mut cases = Self::default();
        let has_traffic = !traffic.workload.is_empty() || traffic.dscp.is_some();
        if let Some(model) = paths.iter().find(|path| is_model(path, has_traffic || paths.len() > 1)) {
            ensure!(
                !has_traffic,
                "--workload and --dscp are for a fabric's files; {} has its own traffic",
                model.display()
            );
            paths.iter().try_for_each(|path| cases.add(Source::read(path)?))?;
            return Ok(cases);
        }
        let fabric = crate::input::read(paths)?.fabric;
        let usual = traffic.workload.is_empty().then(Pattern::default);
        for pattern in traffic.workload.iter().copied().chain(usual) {
            let Twin { scenario, mut assumptions } = Twin::new(&fabric, pattern, traffic.dscp, intent)?;
            cases.add(Source::of_scenario(scenario)?)?;
            assumptions.retain(|new| cases.assumptions.iter().all(|known| known.assumed != new.assumed));
            cases.assumptions.extend(assumptions);
        }
        Ok(cases)
    }

    fn add(&mut self, source: Source) -> Result<()> {
        let (simulation, name) = (source.simulation(1)?, source.title().to_owned());
        ensure!(
            self.cases.is_empty() || self.site.is_reference == matches!(source.model, Model::Reference(_)),
            "scenarios and the reference simulator's files model different NICs, so tune them apart"
        );
        self.site.add(&simulation);
        let input = match source.model {
            Model::Scenario(scenario) => Input::Scenario {
                scenario,
                priorities: simulation.marked_priorities(),
                switches: simulation.switch_names(),
            },
            Model::Reference(_) => Input::Reference {
                config: source.text,
                topology: read_text(&source.files[1])?,
                flows: read_text(&source.files[2])?,
            },
        };
        self.cases.push(Case { name, input, files: source.files });
        Ok(())
    }

    pub fn names(&self) -> Vec<String> {
        self.cases.iter().map(|case| case.name.clone()).collect()
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.cases.iter().flat_map(|case| case.files.clone()).collect()
    }

    /// With today's settings.
    pub fn texts(&self) -> Result<Vec<Texts>> {
        self.cases.iter().map(|case| case.texts(&Candidate::default())).collect()
    }

    pub fn request(&self, run: &Run) -> Result<Request> {
        Ok(Request::new(self.cases[run.workload].texts(&run.candidate)?, run.seed))
    }

    /// Within the `--out` folder. Several workloads get a numbered folder each.
    pub fn file_names(&self) -> Vec<PathBuf> {
        let names: &[&str] = if self.site.is_reference { &REFERENCE_FILES } else { &[SCENARIO_FILE] };
        let folder =
            |number: usize| if self.cases.len() > 1 { format!("workload-{number}") } else { String::new() };
        let of_case = |number| names.iter().map(move |name| Path::new(&folder(number)).join(name));
        (1..=self.cases.len()).flat_map(of_case).collect()
    }

    /// The inputs with these settings, complete enough to run where they are put.
    pub fn tuned_files(&self, candidate: &Candidate) -> Result<Vec<(PathBuf, String)>> {
        let mut texts = Vec::new();
        for case in &self.cases {
            match case.texts(candidate)? {
                Texts::Scenario(text) => texts.push(text),
                Texts::Reference { config, topology, flows } => {
                    let [_, topology_file, flow_file] = REFERENCE_FILES.map(str::to_owned);
                    let names = [("TOPOLOGY_FILE", topology_file), ("FLOW_FILE", flow_file)];
                    texts.extend([Config::rewrite(&config, &names), topology, flows]);
                }
            }
        }
        Ok(self.file_names().into_iter().zip(texts).collect())
    }
}

impl Case {
    fn texts(&self, candidate: &Candidate) -> Result<Texts> {
        Ok(match &self.input {
            Input::Scenario { scenario, priorities, switches } => {
                let tuned = candidate.in_scenario(scenario, *priorities, switches);
                Texts::Scenario(tuned.to_toml().with_context(|| format!("cannot write out {}", self.name))?)
            }
            Input::Reference { config, topology, flows } => Texts::Reference {
                config: candidate.in_config(config),
                topology: topology.clone(),
                flows: flows.clone(),
            },
        })
    }
}
