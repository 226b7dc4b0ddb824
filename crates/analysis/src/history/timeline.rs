//! The timeline: what happened alike on many ports is one event, and what bears on a finding comes first.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rocectl_model::history::Instant;
use rocectl_model::text::short_host_name;
use rocectl_model::{Evidence, Finding, Origin, Severity, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::series::is_same_port;
use super::trouble::Trouble;

/// Events that are alike and start within this many seconds are one.
const TOGETHER: f64 = 150.0;
/// A change this many seconds before a fault may be its cause.
const SHORTLY_BEFORE: f64 = 3600.0;
const MOST_EVENTS: usize = 200;

/// Something that happened at one time, on one or more ports.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Event {
    /// A switch's or a job's log seldom names its zone, and is then taken to be in UTC.
    pub time: Instant,
    /// Whether it was already there at the first reading.
    pub began_earlier: bool,
    /// When it ended, if it lasted and is over.
    pub until: Option<Instant>,
    pub ongoing: bool,
    pub kind: EventKind,
    pub subjects: Vec<Subject>,
    /// With the figures of the subject where it was worst.
    pub what: String,
    /// The finding that it is a sign of.
    pub rule: Option<String>,
    pub evidence: Evidence,
    /// That finding's.
    #[serde(skip)]
    pub severity: Option<Severity>,
    /// Those with the lowest are shown where there is no room for all.
    #[serde(skip)]
    pub rank: u8,
    /// The rate of its counter over all the readings.
    #[serde(skip)]
    pub rates: Vec<Stretch>,
}

#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    pub start: Instant,
    pub end: Instant,
    pub rate: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// A host's setting changed.
    Setting,
    /// A switch or the kernel logged it.
    Log,
    /// A link's state, speed or light changed.
    Link,
    /// Errors, drops or pauses were counted.
    Counter,
    /// Throughput fell.
    Traffic,
    /// A job logged a failure, or a benchmark ran.
    Job,
    /// Nothing was read.
    Silence,
}

/// An event on one subject.
pub(super) struct Draft {
    pub event: Event,
    /// Events with the same key are alike.
    pub key: String,
    pub weight: f64,
    pub trouble: Option<Trouble>,
    /// The line that a finding about it would quote.
    pub quote: Option<Evidence>,
    /// Whether it is worth showing only as the sign of a finding.
    pub is_noise: bool,
}

impl Draft {
    pub fn new(kind: EventKind, time: Instant, subject: &Subject, what: &str, origin: &Origin) -> Self {
        let event = Event {
            time,
            began_earlier: false,
            until: None,
            ongoing: false,
            kind,
            subjects: vec![subject.clone()],
            what: what.to_owned(),
            rule: None,
            evidence: origin.evidence(),
            severity: None,
            rank: 0,
            rates: Vec::new(),
        };
        Self { event, key: what.to_owned(), weight: 0.0, trouble: None, quote: None, is_noise: false }
    }

    fn is_sign_of(&self, finding: &Finding, subject: &Subject) -> bool {
        let is_here = || is_same_port(subject, &self.event.subjects[0]);
        match self.event.kind {
            EventKind::Counter => Trouble::judged_by(&finding.rule) == self.trouble && is_here(),
            EventKind::Log | EventKind::Link
                if ["link-", "watchdog-"].iter().any(|it| finding.rule.starts_with(it)) && is_here() =>
            {
                true
            }
            _ => self.quote.as_ref().is_some_and(|quote| finding.evidence.contains(quote)),
        }
    }

    fn absorb(&mut self, later: Self) {
        let (own, other) = (&mut self.event, later.event);
        own.subjects.extend(other.subjects);
        own.ongoing |= other.ongoing;
        own.until = own.until.max(other.until).filter(|_| !own.ongoing);
        if other.severity > own.severity {
            (own.rule, own.severity) = (other.rule, other.severity);
        }
        if later.weight > self.weight {
            (self.weight, own.what, own.evidence, own.rates) =
                (later.weight, other.what, other.evidence, other.rates);
        }
    }
}

/// Oldest first. It is empty where it would only repeat one log.
pub(super) fn fold(mut drafts: Vec<Draft>, findings: &[Finding]) -> Vec<Event> {
    let mut by_device: HashMap<&str, Vec<(&Finding, &Subject)>> = HashMap::default();
    for finding in findings.iter().filter(|finding| finding.severity > Severity::Info && !drafts.is_empty()) {
        finding
            .subjects
            .iter()
            .for_each(|it| by_device.entry(short_host_name(&it.device)).or_default().push((finding, it)));
    }
    for draft in &mut drafts {
        let mut on_device =
            by_device.get(short_host_name(&draft.event.subjects[0].device)).into_iter().flatten();
        let finding = on_device.find(|(finding, subject)| draft.is_sign_of(finding, subject));
        (draft.event.rule, draft.event.severity) =
            finding.map(|(it, _)| (it.rule.clone(), it.severity)).unzip();
    }
    drafts.retain(|draft| !draft.is_noise || draft.event.rule.is_some());
    drafts.sort_by(|a, b| (a.event.kind, &a.key, a.event.time).cmp(&(b.event.kind, &b.key, b.event.time)));
    let mut folded: Vec<Draft> = Vec::new();
    for draft in drafts {
        let is_alike = |last: &&mut Draft| {
            (last.event.kind, &last.key) == (draft.event.kind, &draft.key)
                && draft.event.time.seconds_since(last.event.time) <= TOGETHER
        };
        match folded.last_mut().filter(is_alike) {
            Some(last) => last.absorb(draft),
            None => folded.push(draft),
        }
    }
    let mut events = Vec::from_iter(folded.into_iter().map(|draft| draft.event));
    let kinds = BTreeSet::from_iter(events.iter().map(|event| event.kind));
    let is_one_log = kinds.len() == 1 && (kinds.contains(&EventKind::Job) || kinds.contains(&EventKind::Log));
    if is_one_log
        && (events.len() == 1 || events.iter().all(|it| it.kind == EventKind::Job || it.rule.is_none()))
    {
        return Vec::new();
    }
    rank(&mut events);
    events.sort_by_key(|event| (event.rank, std::cmp::Reverse(event.time)));
    events.truncate(MOST_EVENTS);
    events.sort_by_key(|event| (event.time, event.kind));
    for event in &mut events {
        event.subjects.sort_by(Subject::natural_order);
        event.subjects.dedup();
    }
    events
}

/// The first sign of each error, then what happened around it, then the rest.
fn rank(events: &mut [Event]) {
    events.sort_by_key(|event| event.time);
    let mut seen = BTreeSet::new();
    let is_first = Vec::from_iter(
        events.iter().map(|it| it.rule.is_some() && seen.insert((&it.rule, it.what.split(':').next()))),
    );
    let worst = events.iter().map(|event| event.severity).max().flatten();
    let firsts =
        events.iter().zip(&is_first).filter(|&(event, &is_first)| is_first && event.severity == worst);
    let onsets = Vec::from_iter(firsts.map(|(event, _)| event.time));
    for (event, is_first) in events.iter_mut().zip(is_first) {
        let is_near = |reach: f64| onsets.iter().any(|&onset| event.time.seconds_since(onset).abs() <= reach);
        event.rank = match event.kind {
            _ if is_first && event.severity == worst => 0,
            _ if event.rule.is_none() && is_near(4.0 * TOGETHER) => 1,
            EventKind::Setting | EventKind::Log | EventKind::Job
                if event.rule.is_none() && is_near(SHORTLY_BEFORE) =>
            {
                2
            }
            _ if is_first => 2,
            _ if event.rule.is_some() => 3,
            _ => 4,
        };
    }
}
