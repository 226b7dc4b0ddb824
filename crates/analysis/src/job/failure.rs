//! How a job failed, and which hosts each failure may be about.

use std::collections::BTreeMap;
use std::net::IpAddr;

use foldhash::HashMap;
use rocectl_model::host::Host;
use rocectl_model::job::{Failure, FailureKind, Observation, Transport};
use rocectl_model::{Origin, Severity, Time};

use super::{addresses, anywhere};
use crate::engine::{Context, Fault};

/// A failure, with the host and the line that report it.
#[derive(Debug, Clone, Copy)]
pub struct Logged<'a> {
    pub host: &'a Host,
    pub failure: &'a Failure,
    pub origin: &'a Origin,
}

impl<'a> Logged<'a> {
    pub fn on(host: &'a Host) -> impl Iterator<Item = Self> {
        host.job.failures().map(move |(failure, origin)| Self { host, failure, origin })
    }

    pub fn kind(&self) -> FailureKind {
        self.failure.symptom.kind
    }

    pub fn wall_time(&self) -> Option<i64> {
        match self.origin.time()? {
            Time::Wall(time) => Some(time),
            _ => None,
        }
    }
}

/// The failures of some kinds in the whole job.
pub struct Failures<'a> {
    by_host: HashMap<&'a str, Logged<'a>>,
    by_peer: BTreeMap<IpAddr, Logged<'a>>,
    /// One that may be about any host.
    unplaced: Option<Logged<'a>>,
}

impl<'a> Failures<'a> {
    pub fn of(context: &Context<'a>, is_wanted: impl Fn(&Failure) -> bool) -> Self {
        let mut failures = Self { by_host: HashMap::default(), by_peer: BTreeMap::new(), unplaced: None };
        let all = context.fabric.hosts.iter().flat_map(Logged::on);
        let mut wanted =
            Vec::from_iter(all.filter(|it| it.failure.symptom.severity.is_none() && is_wanted(it.failure)));
        wanted.sort_by_key(|logged| logged.failure.symptom.is_vague);
        for logged in wanted {
            failures.by_host.entry(&logged.host.name).or_insert(logged);
            let is_local = matches!(logged.kind(), FailureKind::Pinning | FailureKind::Unpinnable);
            match logged.failure.connection.peer_address() {
                Some(peer) => drop(failures.by_peer.entry(peer).or_insert(logged)),
                None if is_local && !logged.host.name.is_empty() => {}
                None => drop(failures.unplaced.get_or_insert(logged)),
            }
        }
        failures
    }

    pub fn of_kinds(context: &Context<'a>, kinds: &[FailureKind]) -> Self {
        Self::of(context, |failure| kinds.contains(&failure.symptom.kind))
    }

    /// Those where packets did not get through, or may not have.
    pub fn to_reach(context: &Context<'a>) -> Self {
        use FailureKind::{Lost, Unanswered, Unconnected, Unrouted};
        Self::of_kinds(context, &[Lost, Unanswered, Unrouted, Unconnected])
    }

    /// Those that a wrong GID or device can cause.
    pub fn of_addressing(context: &Context<'a>) -> Self {
        use FailureKind::{EmptyGid, Lost, Refused, Unanswered, Unconnected, Unrouted};
        Self::of_kinds(context, &[Lost, Unanswered, Unrouted, Unconnected, EmptyGid, Refused])
    }

    /// Those where the NIC could not reach memory, as when GPUDirect is blocked.
    pub fn of_dma(context: &Context<'a>) -> Self {
        Self::of_kinds(context, &[FailureKind::Dma])
    }

    /// A failure on this host, or one whose peer it is or may be.
    pub fn near(&self, host: &Host) -> Option<Logged<'a>> {
        let mut known = addresses::of_host(host).peekable();
        let has_no_address = known.peek().is_none();
        let as_peer = || known.find_map(|address| self.by_peer.get(&address));
        let as_stranger = || self.by_peer.values().next().filter(|_| has_no_address);
        self.by_host
            .get(host.name.as_str())
            .or_else(as_peer)
            .or(self.unplaced.as_ref())
            .or_else(as_stranger)
            .copied()
    }
}

/// Makes a cause say which failure it explains, so that the failure needs no finding of its own.
pub fn explaining(fault: Fault, logged: Option<Logged<'_>>) -> Fault {
    match logged {
        Some(logged) => {
            fault.detail(format!("That accounts for {}.", logged.failure.mention())).quote([logged.origin])
        }
        None => fault,
    }
}

/// The line that shows NCCL on TCP, unless its job has one host and so needs no network.
pub fn tcp_fallback(host: &Host) -> Option<&Origin> {
    let job = &host.job;
    let channel = job.shows(&Observation::Channel(Transport::Tcp));
    let chosen = job.shows(&Observation::Network(Transport::Tcp));
    chosen.filter(|_| !job.is_on_one_host()).or(channel)
}

/// Adds what became of a job that could not use RDMA. Unnamed evidence goes with any host's fall back.
pub fn with_fallback(fault: Fault, context: &Context<'_>, host: &Host) -> Fault {
    let elsewhere = || {
        host.name
            .is_empty()
            .then(|| anywhere(context, |observation| *observation == Observation::Network(Transport::Tcp)))?
    };
    let is_apart = |logged: Logged<'_>| match logged.kind() {
        FailureKind::Local => !logged.failure.symptom.is_vague,
        FailureKind::Startup => logged.failure.connection.peer.is_some(),
        _ => false,
    };
    match tcp_fallback(host).or_else(elsewhere) {
        Some(origin) if context.fabric.hosts.iter().flat_map(Logged::on).any(is_apart) => {
            Fault { severity: fault.severity.min(Severity::Warning), ..fault }
                .detail("NCCL fell back to TCP sockets. That is slow, but it is not why the job failed.")
                .quote([origin])
        }
        Some(origin) => fault
            .detail("NCCL is not using RDMA at all: it fell back to TCP sockets.")
            .quote([origin])
            .advise("With NCCL_NET=IB, NCCL fails rather than fall back in silence."),
        None => fault.quote(host.job.shows(&Observation::NoDevice)),
    }
}

/// Whether something on the host got as far as using an RDMA device.
pub fn has_working_verbs(host: &Host) -> bool {
    let works = |observation: &Observation| {
        use FailureKind::{Dma, EmptyGid, Length, Lost, Unanswered, Unconnected, Unrouted};
        match observation {
            Observation::UsesDevice(_) | Observation::Network(Transport::Rdma) | Observation::Connects(_) => {
                true
            }
            Observation::Failed(failure) => {
                matches!(
                    failure.symptom.kind,
                    Lost | Unanswered | Unrouted | Unconnected | EmptyGid | Dma | Length
                )
            }
            _ => false,
        }
    };
    host.job.find(works).is_some() && tcp_fallback(host).is_none()
}
