//! The job's failures in order, and which of them only follow from another.

use indexmap::IndexMap;
use rocectl_model::job::{FailureKind, Symptom};
use rocectl_model::{Subject, Time};

use super::failure::Logged;
use crate::engine::Context;

/// Failures that are further apart belong to different runs.
const ONE_RUN_NANOS: u64 = 3600 * 1_000_000_000;
/// Logs do not give their time zones.
pub const SAME_DAY_NANOS: u64 = 24 * 3600 * 1_000_000_000;

/// Every report of one symptom, earliest first.
pub struct Reports<'a>(pub Vec<Logged<'a>>);

impl<'a> Reports<'a> {
    pub fn first(&self) -> Logged<'a> {
        self.0[0]
    }

    pub fn symptom(&self) -> &'static Symptom {
        self.first().failure.symptom
    }

    /// The first of those that say most. A ticket's prose often quotes a shortened copy above the log.
    pub fn fullest(&self) -> Logged<'a> {
        let unknowns = |logged: &&Logged<'_>| {
            let (failure, ends) = (logged.failure, &logged.failure.connection);
            let is_known = [
                ends.remote.is_some(),
                ends.local.is_some(),
                ends.device.is_some(),
                ends.peer.is_some(),
                failure.errno.is_some() || failure.vendor_error.is_some(),
                failure.program.library.is_some(),
            ];
            is_known.iter().filter(|known| !**known).count()
        };
        self.0.iter().min_by_key(unknowns).copied().unwrap_or(self.first())
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.0.iter().map(|logged| Subject::device(&logged.host.name)).collect()
    }

    /// Whether it tells of a cause, and is of a kind that ends a job.
    pub fn is_primary(&self) -> bool {
        let symptom = self.symptom();
        symptom.severity.is_none() && !matches!(symptom.kind, FailureKind::Echo | FailureKind::Unexplained)
    }

    /// Whether every report of each has a date, and the two never came within a day of each other.
    pub fn is_of_another_day(&self, other: &Self) -> bool {
        let span = |reports: &Self| {
            let times: Vec<i64> = reports.0.iter().map(Logged::wall_time).collect::<Option<_>>()?;
            Some((*times.iter().min()?, *times.iter().max()?))
        };
        let is_before = |end: i64, start: i64| end < start && end.abs_diff(start) > SAME_DAY_NANOS;
        span(self).zip(span(other)).is_some_and(|(a, b)| is_before(a.1, b.0) || is_before(b.1, a.0))
    }

    /// Whether the evidence shows that it began before the other, in the same run.
    pub fn precedes(&self, other: &Self) -> bool {
        // Where a kernel's log is pasted says nothing of when a program failed.
        let is_one_log = self.first().failure.program.is_kernel == other.first().failure.program.is_kernel;
        let (own, other) = (self.first().origin, other.first().origin);
        match (own.time(), other.time()) {
            (Some(Time::Wall(a)), Some(Time::Wall(b))) if a != b => a < b && a.abs_diff(b) <= ONE_RUN_NANOS,
            _ => is_one_log && own.source() == other.source() && own.line() < other.line(),
        }
    }
}

pub struct Timeline<'a>(pub Vec<Reports<'a>>);

/// What a symptom's place among the others makes of it.
pub enum Place<'t, 'a> {
    /// It stands by itself.
    Own,
    /// It looks like a fault of the network, but began after a process or a NIC had failed.
    After(&'t Reports<'a>),
    /// It may follow from another failure, or have a cause of its own.
    Beside(&'t Reports<'a>),
    /// Another says all that it does.
    Covered,
}

impl<'a> Timeline<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let mut all = Vec::from_iter(context.fabric.hosts.iter().flat_map(Logged::on));
        // Lines of one file are in order. Between files only clocks can tell, and the undated ones go last.
        let is_one_file = all.windows(2).all(|pair| pair[0].origin.source() == pair[1].origin.source());
        let goes_by_clock = !is_one_file || all.iter().all(|logged| logged.wall_time().is_some());
        all.sort_by_key(|logged| {
            let time = logged.wall_time().filter(|_| goes_by_clock).unwrap_or(i64::MAX);
            (time, logged.origin.source(), logged.origin.line())
        });
        let mut by_symptom: IndexMap<&str, Vec<Logged<'a>>> = IndexMap::new();
        for logged in all {
            by_symptom.entry(logged.failure.symptom.id()).or_default().push(logged);
        }
        Self(by_symptom.into_values().map(Reports).collect())
    }

    pub fn place(&self, reports: &Reports<'a>) -> Place<'_, 'a> {
        use FailureKind::{Device, Dma, Length, Local, Lost, Pinning, Resource, Unpinnable};
        if self.is_covered(reports) {
            return Place::Covered;
        }
        let (symptom, kind) = (reports.symptom(), |other: &Reports<'_>| other.symptom().kind);
        let others = || self.others(reports).filter(|other| !self.is_covered(other));
        let earlier = || others().filter(|other| other.precedes(reports));
        let ends_a_peer = |other: &&Reports<'_>| {
            let is_fatal = matches!(kind(other), Local | Device | Dma | Pinning | Unpinnable | Resource);
            is_fatal && !other.symptom().is_vague
        };
        if let Some(first) = earlier().find(ends_a_peer).filter(|_| symptom.kind == Lost) {
            return Place::After(first);
        }
        // A fault within a host is often logged after the peer has run out of retries.
        let is_within_a_host = |kind| matches!(kind, Device | Dma | Length);
        let before = || earlier().find(|other| kind(other) != Local);
        let first = match symptom.kind {
            own if symptom.severity.is_some() || own == Local || is_within_a_host(own) => None,
            Lost => others().find(|other| is_within_a_host(kind(other))).or_else(before),
            _ => before(),
        };
        first.map_or(Place::Own, Place::Beside)
    }

    fn others(&self, reports: &Reports<'a>) -> impl Iterator<Item = &Reports<'a>> {
        let symptom = reports.symptom();
        self.0.iter().filter(move |other| other.is_primary() && other.symptom() != symptom)
    }

    fn is_covered(&self, reports: &Reports<'a>) -> bool {
        use FailureKind::{Local, Lost, Pinning, Refused, Rejected, Request, Startup, Unconnected};
        let symptom = reports.symptom();
        let others = || self.others(reports);
        let earlier = || others().filter(|other| other.precedes(reports));
        let says_more = |other: &&Reports<'_>| !other.symptom().is_vague;
        let is_of_rdma = |other: &&Reports<'_>| !matches!(other.symptom().kind, Local | Startup);
        // However little it says, a failure to set a connection up is not explained by that connection's end.
        let follows_from_it = |other: &&Reports<'_>| {
            matches!(symptom.kind, Pinning | Refused | Unconnected)
                && matches!(other.symptom().kind, Lost | Rejected | Request)
                && reports.precedes(other)
        };
        match symptom.kind {
            _ if symptom.severity.is_some() => false,
            // Once RDMA has failed, GPUs and sockets fail too.
            Local | Startup if earlier().any(|other| says_more(&other)) => true,
            Local if earlier().any(|other| is_of_rdma(&other)) => true,
            Local | Startup if symptom.is_vague => {
                let is_fuller =
                    |other: &&Reports<'_>| says_more(other) && other.symptom().kind == symptom.kind;
                earlier().next().is_some() || others().any(|other| is_of_rdma(&other) || is_fuller(&other))
            }
            _ if symptom.is_vague => others()
                .filter(is_of_rdma)
                .any(|other| says_more(&other) && !follows_from_it(&other) || other.precedes(reports)),
            _ => false,
        }
    }
}
