//! Which rail each of this host's ports is on, and which switch port it is cabled to.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rocectl_catalog::Collector;
use rocectl_model::cabling::CableEnd;
use rocectl_model::host::HostPort;
use rocectl_model::text::{natural_order, short_host_name};

use super::page::Labels;
use crate::operand;

#[derive(Default)]
pub struct Wiring {
    /// The NIC of each rail, from rail 0 on.
    rails: Vec<String>,
    /// Each NIC that the plan lists for this host, in natural order, with its far end.
    cables: Vec<(String, CableEnd)>,
}

impl Wiring {
    pub fn new(host: &str, rails: Vec<String>, plan: Option<&Path>) -> Result<Self> {
        let Some(path) = plan else { return Ok(Self { rails, cables: Vec::new() }) };
        let (name, mut collector) = (operand::name(path), Collector::default());
        operand::open(path)
            .and_then(|file| collector.read(&name, file))
            .with_context(|| format!("cannot read {name}"))?;
        let planned = collector.finish().cables;
        ensure!(!planned.is_empty(), "{name} is no cabling plan: it lists no cable");
        let is_own =
            |end: &CableEnd| short_host_name(&end.device).eq_ignore_ascii_case(short_host_name(host));
        let own = planned.into_iter().filter_map(|cable| match cable.ends {
            [near, far] | [far, near] if is_own(&near) => Some((near.port, far)),
            _ => None,
        });
        let mut cables = Vec::from_iter(own);
        cables.sort_by(|a, b| natural_order(&a.0, &b.0));
        // One plan goes to a whole fleet, and a host that it lacks must still be watched.
        if cables.is_empty() {
            crate::output::note(format_args!("{name} lists no cable of {host}"));
        }
        Ok(Self { rails, cables })
    }

    /// Adds `rail`, `switch` and `switch_port` where they are known.
    pub fn label(&self, labels: &Labels, port: &HostPort<'_>) -> Labels {
        let names = [port.name, port.rdma_device()];
        let cable = self.cables.iter().find(|(nic, _)| names.contains(&Some(nic.as_str())));
        let listed = self.rails.iter().position(|nic| names.contains(&Some(nic.as_str())));
        let named = || names.into_iter().flatten().find_map(number_after_rail);
        // The plan's order stays the same when a NIC vanishes. Its management ports have other names.
        let planned = || {
            let own = &cable?.0;
            let stem = |nic: &str| nic.split(|c: char| c.is_ascii_digit()).next().map(str::to_owned);
            self.cables.iter().filter(|(nic, _)| stem(nic) == stem(own)).position(|(nic, _)| nic == own)
        };
        let rail = if self.rails.is_empty() { named().or_else(planned) } else { listed };
        let far = cable.map(|(_, far)| far);
        let labels = labels.with_known("rail", rail).with_known("switch", far.map(|far| &far.device));
        labels.with_known("switch_port", far.map(|far| &far.port))
    }
}

/// 3 for `rail3` or `roce_rail_3`.
fn number_after_rail(name: &str) -> Option<usize> {
    let rest = name.split_once("rail")?.1.trim_start_matches(['_', '-']);
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
