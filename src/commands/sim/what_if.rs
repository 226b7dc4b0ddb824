//! The flags that vary a scenario. Each takes a list, and every combination is then run and compared.

use anyhow::{Result, ensure};
use rocectl_model::Bytes;
use rocectl_predict::twin::TrafficPattern;
use rocectl_predict::what_if::WhatIf;
use rocectl_sim::scenario::{LoadBalancing, WorkloadKind};
use rocectl_sim::{Scenario, Summary};
use schemars::JsonSchema;
use serde::Serialize;

const MOST_RUNS: usize = 256;

#[derive(clap::Args)]
#[command(next_help_heading = "What if (a list, such as 1,4,16, prints a comparison)")]
pub struct WhatIfArgs {
    /// The traffic to run on a fabric [default: incast]
    #[arg(long, value_name = "PATTERN", value_enum, value_delimiter = ',')]
    pub workload: Vec<TrafficPattern>,
    /// The size of a collective, as nccl-tests counts it. For other traffic, the size of each flow
    #[arg(long, value_delimiter = ',')]
    size: Vec<Bytes>,
    /// Queue pairs for each connection
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=256))]
    queue_pairs: Vec<u32>,
    /// How switches spread traffic: ecmp, flowlet, adaptive or spray. The last two assume NICs that accept packets in any order
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    load_balancing: Vec<LoadBalancing>,
    /// Take down this many links between switches, chosen by --seed
    #[arg(long, value_name = "N", value_delimiter = ',')]
    failed_links: Vec<u32>,
    /// Take down this link, named as SWITCH:PORT or SWITCH:NEIGHBOUR, in every run; may be repeated
    #[arg(long, value_name = "LINK")]
    fail: Vec<String>,
}

/// One combination of the values.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub workload: Option<TrafficPattern>,
    pub what_if: WhatIf,
}

/// One run of a comparison. What no flag set is null.
#[derive(Serialize, JsonSchema)]
pub struct Compared {
    pub workload: Option<String>,
    pub size_bytes: Option<u64>,
    pub queue_pairs: Option<u32>,
    pub load_balancing: Option<LoadBalancing>,
    pub failed_links: Option<u32>,
    pub result: Summary,
}

impl Compared {
    pub fn new(Choice { workload, what_if }: Choice, result: Summary) -> Self {
        let WhatIf { size, queue_pairs, load_balancing, failed_links } = what_if;
        let (workload, size_bytes) = (workload.map(|pattern| pattern.to_string()), size.map(|size| size.0));
        Self { workload, size_bytes, queue_pairs, load_balancing, failed_links, result }
    }
}

impl WhatIfArgs {
    /// There is always at least one. The last flag varies fastest.
    pub fn choices(&self) -> Result<Vec<Choice>> {
        fn vary<T: Copy>(choices: &mut Vec<Choice>, values: &[T], set: fn(&mut Choice, T)) -> Result<()> {
            ensure!(
                choices.len() * values.len() <= MOST_RUNS,
                "these lists make more than {MOST_RUNS} runs, which is the limit"
            );
            if !values.is_empty() {
                *choices = choices.iter().flat_map(|&choice| vec![choice; values.len()]).collect();
                choices.iter_mut().zip(values.iter().cycle()).for_each(|(choice, &value)| set(choice, value));
            }
            Ok(())
        }
        let mut choices = vec![Choice::default()];
        vary(&mut choices, &self.workload, |choice, value| choice.workload = Some(value))?;
        vary(&mut choices, &self.size, |choice, value| choice.what_if.size = Some(value))?;
        vary(&mut choices, &self.queue_pairs, |choice, value| choice.what_if.queue_pairs = Some(value))?;
        vary(&mut choices, &self.load_balancing, |choice, value| {
            choice.what_if.load_balancing = Some(value)
        })?;
        vary(&mut choices, &self.failed_links, |choice, value| choice.what_if.failed_links = Some(value))?;
        Ok(choices)
    }

    pub fn changes_anything(&self) -> bool {
        self.size.len()
            + self.queue_pairs.len()
            + self.load_balancing.len()
            + self.failed_links.len()
            + self.fail.len()
            > 0
    }

    pub fn apply(&self, choice: Choice, scenario: &mut Scenario) -> Result<()> {
        let has_size = scenario
            .workloads
            .iter()
            .any(|workload| workload.size.is_some() && workload.kind != WorkloadKind::Poisson);
        ensure!(self.size.is_empty() || has_size, "--size: no workload here has one size to set");
        choice.what_if.apply(scenario);
        let down: Vec<String> =
            scenario.topology.down.take().into_iter().chain(self.fail.iter().cloned()).collect();
        scenario.topology.down = (!down.is_empty()).then(|| down.join(", "));
        Ok(())
    }
}
