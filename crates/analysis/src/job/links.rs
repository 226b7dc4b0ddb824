//! The times that logs show a link going down, and whether one of them was when the job failed.

use std::collections::BTreeMap;

use rocectl_model::host::Host;
use rocectl_model::job::Observation;
use rocectl_model::{Origin, Subject, Time};

use super::failure::Logged;
use super::selection::is_used;
use super::timeline::SAME_DAY_NANOS;

/// Any link goes down once or twice in a long uptime, if only because someone changes PFC.
const FLAPPING: usize = 3;

/// One port's.
#[derive(Default)]
pub struct Drops<'a> {
    pub lines: Vec<&'a Origin>,
    is_from_job: bool,
    is_still_down: bool,
}

/// Whether a link's drops account for a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    No,
    /// Nothing says when they were.
    Perhaps,
    Yes,
}

impl Drops<'_> {
    /// Whether they are worth a word even if nothing failed.
    pub fn are_notable(&self) -> bool {
        self.is_from_job || self.lines.len() >= FLAPPING
    }

    pub fn blame_for(&self, failure: Logged<'_>) -> Blame {
        let same_day = |line: &&Origin| match (line.time()?, failure.origin.time()?) {
            (Time::Wall(a), Time::Wall(b)) => Some(a.abs_diff(b) <= SAME_DAY_NANOS),
            _ => None,
        };
        let any_is = |wanted| self.lines.iter().any(|line| same_day(line) == wanted);
        match (any_is(Some(true)), any_is(None)) {
            (true, _) => Blame::Yes,
            (false, true) if self.are_notable() || self.is_still_down => Blame::Yes,
            (false, true) => Blame::Perhaps,
            (false, false) => Blame::No,
        }
    }
}

/// Ports that the job does not use are left out.
pub fn drops(host: &Host) -> BTreeMap<Subject, Drops<'_>> {
    let mut drops: BTreeMap<Subject, Drops<'_>> = BTreeMap::new();
    if host
        .job
        .find(|observation| matches!(observation, Observation::PortError(_) | Observation::LinkDown { .. }))
        .is_none()
    {
        return drops;
    }
    let ports = host.ports();
    let has_choice = ports.iter().any(is_used);
    for (observation, origin) in host.job.observations() {
        let (port, subject) = match observation {
            Observation::LinkDown { netdev, .. } => {
                (ports.iter().find(|port| port.name == Some(netdev)), Subject::port(&host.name, netdev))
            }
            Observation::PortError(device) => {
                let rdma_device = Some(device.clone()).filter(|device| !device.is_empty());
                let port = ports.iter().find(|port| port.rdma_device() == Some(device));
                (port, Subject { rdma_device, ..Subject::device(&host.name) })
            }
            _ => continue,
        };
        if port.is_some_and(|port| port.is_unused() || has_choice && !port.is_down() && !is_used(port)) {
            continue;
        }
        let of_port = drops.entry(port.map_or(subject, |port| port.subject())).or_default();
        of_port.lines.push(origin);
        of_port.is_from_job |= matches!(observation, Observation::PortError(_));
        of_port.is_still_down |= port.is_some_and(|port| port.is_down());
    }
    drops
}
