//! What a search has to know of the fabric that it tunes.

use std::collections::{BTreeMap, BTreeSet};

use rocectl_model::headroom::PauseThreshold;
use rocectl_model::host::DcqcnParameter;
use rocectl_model::intent::Ecn;
use rocectl_model::{BitRate, Bytes, PrioritySet};

use crate::build::ALPHA_SCALE;
use crate::network::{MICROSECOND, Marking, RateControl, peer};
use crate::simulation::Simulation;

/// Today's settings are sets, since ports may differ.
#[derive(Debug, Clone, Default)]
pub struct Site {
    /// The reference simulator has only some of ConnectX's parameters.
    pub is_reference: bool,
    /// On which the switches queue the ECN-capable traffic.
    pub priorities: PrioritySet,
    pub nic_rates: BTreeSet<BitRate>,
    /// By the speed of the switch port; `None` is off.
    pub ecn: BTreeMap<BitRate, BTreeSet<Option<Ecn>>>,
    pub dcqcn: BTreeMap<DcqcnParameter, BTreeSet<u32>>,
    /// `None` is dynamic.
    pub pfc_thresholds: BTreeSet<Option<Bytes>>,
    /// The least depth of a queue with two senders at which PFC pauses them.
    pub pause_depth: Option<Bytes>,
    /// The least shared buffer of a switch.
    pub buffer: Option<Bytes>,
    /// The least that a switch can give to all its ports at once.
    pub buffer_per_port: Option<Bytes>,
}

impl Site {
    /// Takes in one more workload's fabric.
    pub fn add(&mut self, simulation: &Simulation) {
        let (network, priorities) = (&simulation.network, simulation.marked_priorities());
        self.is_reference |= simulation.reference.is_some();
        self.priorities.0 |= priorities.0;
        for port in 0..network.ports.len() as u32 {
            let (node, config) = (network.owner(port), network.config(port));
            let rate = BitRate(network.port(port).link.rate);
            if node.is_host {
                self.nic_rates.insert(rate);
                for (parameter, value) in parameters(&config.nic.dcqcn) {
                    self.dcqcn.entry(parameter).or_default().insert(value);
                }
                continue;
            }
            let markings = priorities.iter().map(|priority| config.ecn[priority.index()].map(as_intended));
            self.ecn.entry(rate).or_default().extend(markings);
            let pool = Bytes(node.shared_bytes.into());
            lower(&mut self.buffer, pool);
            lower(&mut self.buffer_per_port, Bytes(pool.0 / node.ports.len() as u64));
            if !config.lossless().intersection(priorities).is_empty() {
                let fixed = (config.buffer.xoff < u32::MAX).then_some(Bytes(config.buffer.xoff.into()));
                self.pfc_thresholds.insert(fixed);
                let dynamic = PauseThreshold::Dynamic { pool, alpha: config.buffer.alpha };
                for threshold in fixed.map(PauseThreshold::Static).into_iter().chain([dynamic]) {
                    lower(&mut self.pause_depth, threshold.ecn_bound_in_incast(2));
                }
            }
        }
    }
}

impl Simulation {
    /// The priorities in which the first switch on their way puts ECN-capable flows.
    pub fn marked_priorities(&self) -> PrioritySet {
        let network = &self.network;
        let of_flows = self.flows.iter().filter(|flow| flow.class.ecn_capable).flat_map(|flow| {
            let entries = network.node(flow.src).ports.iter().map(|&port| network.config(peer(port)));
            entries.map(|config| config.classify(flow.class.dscp, flow.class.pcp))
        });
        of_flows.collect()
    }

    pub fn switch_names(&self) -> Vec<String> {
        let switches = self.network.nodes.iter().filter(|node| !node.is_host && !node.ports.is_empty());
        switches.map(|node| node.name.to_string()).collect()
    }
}

fn lower(least: &mut Option<Bytes>, value: Bytes) {
    *least = Some(least.map_or(value, |least| least.min(value)));
}

fn as_intended(marking: Marking) -> Ecn {
    Ecn {
        min: Bytes(marking.min.into()),
        max: Bytes(marking.max.into()),
        probability_percent: (marking.probability * 100.0).round() as u8,
    }
}

/// Those that are searched, back in ConnectX's units.
fn parameters(control: &RateControl) -> [(DcqcnParameter, u32); 8] {
    use DcqcnParameter::*;
    let scaled = |share: f64| (share * ALPHA_SCALE).round() as u64;
    [
        (TimeReset, control.increase_period / MICROSECOND),
        (ByteReset, control.increase_bytes / crate::build::BYTE_RESET_UNIT),
        (AdditiveIncrease, BitRate(control.additive).mbps()),
        (HyperIncrease, BitRate(control.hyper).mbps()),
        (MinRate, BitRate(control.min_rate).mbps()),
        (AlphaG, scaled(1.0 - control.gain)),
        (ReducePeriod, control.cut_period / MICROSECOND),
        (InitialAlpha, scaled(control.initial_alpha)),
    ]
    .map(|(parameter, value)| (parameter, u32::try_from(value).unwrap_or(u32::MAX)))
}
