//! A run that is ready to start.

use std::ops::ControlFlow;

use rocectl_model::units::Picos;

use crate::engine::hardware::Hardware;
use crate::frame::Frame;
use crate::network::{Flow, Incident, Network};
use crate::outcome::Outcome;
use crate::reference::{Options, Reference};
use crate::scenario::{Invalid, Scenario};
use crate::{build, engine};

#[derive(Debug, Clone)]
pub struct Simulation {
    pub(crate) network: Network,
    pub(crate) flows: Vec<Flow>,
    pub(crate) workloads: Vec<String>,
    pub(crate) incidents: Vec<Incident>,
    pub(crate) duration: u64,
    pub(crate) seed: u64,
    /// Whether any flow has a size. The run then ends with the last of those.
    pub(crate) has_sized_flows: bool,
    /// Set for the reference profile.
    pub(crate) reference: Option<Options>,
}

/// Ways to follow a run. None of them changes its result.
#[derive(Default)]
pub struct Observers<'a> {
    /// Called many times a second. Breaking ends the run with what it has.
    pub progress: Option<&'a mut dyn FnMut(Progress) -> ControlFlow<()>>,
    pub tap: Option<Tap<'a>>,
    /// Whether to fill [`Outcome::pause_log`].
    pub log_pauses: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub now: Picos,
    pub delivered_bytes: u64,
}

/// Sees every frame that gets across one link, in either direction.
pub struct Tap<'a> {
    pub link: LinkId,
    pub observe: &'a mut dyn FnMut(&Frame),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LinkId(pub(crate) u32);

impl Simulation {
    /// Checks a scenario and draws its traffic.
    pub fn new(scenario: &Scenario, seed: u64) -> Result<Self, Invalid> {
        build::simulation(scenario, seed)
    }

    pub fn run(&self) -> Outcome {
        self.run_with(Observers::default())
    }

    pub fn run_with(&self, observers: Observers) -> Outcome {
        let Observers { progress, tap, log_pauses } = observers;
        // Rebuilt so that the observers' lifetime shrinks to that of this borrow.
        let observers = Observers {
            progress: progress.map(|report| report as _),
            tap: tap.map(|Tap { link, observe }| Tap { link, observe }),
            log_pauses,
        };
        match &self.reference {
            Some(options) => engine::run(self, Reference::new(options, &self.network, self.seed), observers),
            None => engine::run(self, Hardware::new(self.seed), observers),
        }
    }

    /// The one link at a host or at `NODE:PORT`, where a port also goes by the node that it faces.
    pub fn link(&self, name: &str) -> Result<LinkId, String> {
        let mut links: Vec<u32> =
            build::Selector::new(&self.network).ports(name)?.iter().map(|port| port / 2).collect();
        links.dedup();
        match links[..] {
            [link] => Ok(LinkId(link)),
            _ => Err(format!("`{name}` has {} links; name one as NODE:NEIGHBOUR", links.len())),
        }
    }

    /// The payload of all flows that have a size, if any has.
    pub fn total_bytes(&self) -> Option<u64> {
        self.has_sized_flows
            .then(|| self.flows.iter().filter_map(Flow::total_bytes).fold(0, u64::saturating_add))
    }

    pub fn duration(&self) -> Picos {
        Picos(self.duration)
    }

    pub(crate) fn awaits(&self, flow: &Flow) -> bool {
        flow.bytes.is_some() || !self.has_sized_flows
    }
}
