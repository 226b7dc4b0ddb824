//! Judges the results of benchmarks: by the ceilings in sight, by each other, and by their shape.

mod causes;
mod ceiling;
mod compare;
mod level;
mod shape;
pub mod ticket;
mod words;

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use rocectl_model::benchmark::{Benchmark, Ticket, Trouble};
use rocectl_model::host::{Host, HostPort};
use rocectl_model::job::Observation;
use rocectl_model::text::short_host_name;
use rocectl_model::{Origin, Severity, Subject};

use self::causes::Standing;
use crate::engine::{Context, Fault, Recorder, Undecided, cause};
use crate::job::anywhere;

/// A result is compared with this many on each side of it. Those of one host lie together.
const NEIGHBOURS: usize = 64;
/// With no more hosts than this in the input, a result whose own hosts were not seen is taken to be theirs.
const FEW_HOSTS: usize = 4;

/// What a result comes to. Each has its rule, and a result has only one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judgement {
    Collapses,
    Delayed,
    Differs,
    Slow,
    AtCeiling,
    Inconclusive,
}

struct Judged {
    judgement: Judgement,
    fault: Fault,
    question: Option<Undecided>,
}

impl Judgement {
    fn of(self, fault: Fault) -> Judged {
        Judged { judgement: self, fault, question: None }
    }

    /// For a poor result. Unless another finding accounts for it, the report must not be `ok`.
    fn with_causes(
        self,
        fault: Fault,
        case: &Case<'_, '_>,
        trouble: Trouble,
        standing: &Standing<'_>,
    ) -> Judged {
        let matters =
            fault.severity > Severity::Info || case.tickets.iter().any(|ticket| ticket.is_complaint);
        let is_open = matters && causes::findings_behind(case, trouble, standing).is_empty();
        Judged {
            judgement: self,
            fault: causes::with_causes(fault, case, trouble, standing),
            question: is_open.then(|| Undecided::new("no finding is sure to account for a poor result", "")),
        }
    }
}

/// One result, with what the rest of the evidence shows of its path.
pub struct Case<'c, 'a> {
    context: &'c Context<'a>,
    pub result: &'a Benchmark,
    others: &'a [Benchmark],
    /// Each host that took part, with all its ports.
    hosts: Vec<(&'a Host, &'c [HostPort<'a>])>,
    /// The rules that have found an error or a warning.
    found: Rc<BTreeSet<String>>,
    /// The clues that any log gives.
    logged: Rc<HashMap<&'a str, &'a Origin>>,
    /// What its own file says, and then the first complaint in another.
    tickets: Vec<&'a Ticket>,
}

/// What every result is looked up in.
struct Surroundings<'c, 'a> {
    context: &'c Context<'a>,
    hosts: HashMap<&'a str, (&'a Host, &'c [HostPort<'a>])>,
    found: Rc<BTreeSet<String>>,
    logged: Rc<HashMap<&'a str, &'a Origin>>,
    tickets: HashMap<&'a str, &'a Ticket>,
    complaint: Option<&'a Ticket>,
}

impl<'c, 'a> Surroundings<'c, 'a> {
    fn new(context: &'c Context<'a>, recorder: &Recorder) -> Self {
        let fabric = context.fabric;
        let mut hosts: HashMap<&str, (&Host, &[HostPort<'a>])> = HashMap::default();
        hosts.extend(fabric.hosts.iter().map(|host| (short_host_name(&host.name), (host, &[][..]))));
        hosts.extend(
            context.ports_by_host().map(|(host, ports)| (short_host_name(&host.name), (host, ports))),
        );
        let observations = fabric.hosts.iter().rev().flat_map(|host| host.job.observations());
        let logged = observations.filter_map(|(observation, origin)| match observation {
            Observation::Clue(name) => Some((name.as_str(), origin)),
            _ => None,
        });
        Self {
            context,
            hosts,
            found: Rc::new(recorder.found().clone()),
            logged: Rc::new(logged.collect()),
            tickets: fabric.tickets.iter().map(|ticket| (&*ticket.source, ticket)).collect(),
            complaint: fabric.tickets.iter().find(|ticket| ticket.is_complaint),
        }
    }

    fn case(&self, result: &'a Benchmark, others: &'a [Benchmark]) -> Case<'c, 'a> {
        let all = &self.context.fabric.hosts;
        let names = BTreeSet::from_iter(host_names(result).map(short_host_name));
        let mut hosts = Vec::from_iter(names.into_iter().filter_map(|name| self.hosts.get(name).copied()));
        if all.len() <= FEW_HOSTS && !hosts.iter().any(|(host, _)| ceiling::shows_a_speed(host)) {
            hosts =
                all.iter().filter_map(|host| self.hosts.get(short_host_name(&host.name)).copied()).collect();
        }
        let tickets =
            self.tickets.get(result.origin.source()).copied().into_iter().chain(self.complaint).collect();
        Case {
            context: self.context,
            result,
            others,
            hosts,
            found: self.found.clone(),
            logged: self.logged.clone(),
            tickets,
        }
    }
}

/// Every result, the slowest first, since a finding gives the figures of the first that it folds.
pub fn cases<'c, 'a>(context: &'c Context<'a>, recorder: &Recorder) -> Vec<Case<'c, 'a>> {
    let results = &context.fabric.benchmarks;
    if results.is_empty() {
        return Vec::new();
    }
    let surroundings = Surroundings::new(context, recorder);
    let case = |(index, result): (usize, &'a Benchmark)| {
        surroundings
            .case(result, &results[index.saturating_sub(NEIGHBOURS)..results.len().min(index + NEIGHBOURS)])
    };
    let mut cases = Vec::from_iter(results.iter().enumerate().map(case));
    cases.sort_by_cached_key(|case| case.result.level().map(|level| (level.gbps * 1e3) as u64));
    cases
}

/// Records the results that come to this judgement.
pub fn report(context: &Context<'_>, recorder: &mut Recorder, judgement: Judgement) {
    for case in cases(context, recorder) {
        let Some(judged) = case.judge().filter(|judged| judged.judgement == judgement) else { continue };
        recorder.record_with(|| case.subjects(), judged.fault.into());
        if let Some(question) = judged.question {
            recorder.record_with(|| case.subjects(), Err(question));
        }
    }
}

/// The hosts of its ranks, or else the one that printed it.
fn host_names(result: &Benchmark) -> impl Iterator<Item = &str> {
    let own = result.ranks.is_empty().then_some(result.host.as_str());
    result.ranks.iter().map(|(host, _)| host.as_str()).chain(own)
}

impl<'a> Case<'_, 'a> {
    pub fn subjects(&self) -> Vec<Subject> {
        let own = self.hosts.iter().filter(|(host, _)| host.name == self.result.host);
        let ports = own.flat_map(|(_, ports)| ports.iter()).filter(|port| self.names(port));
        let ports = Vec::from_iter(ports.map(HostPort::subject));
        if ports.is_empty() { host_names(self.result).map(Subject::device).collect() } else { ports }
    }

    /// Whether the test was given this port's RDMA device.
    fn names(&self, port: &HostPort<'_>) -> bool {
        port.rdma_device().is_some_and(|device| self.result.devices.iter().any(|given| given == device))
    }

    fn others(&self) -> impl Iterator<Item = &'a Benchmark> {
        let own = self.result;
        self.others.iter().filter(move |other| !std::ptr::eq(*other, own) && other.caveat.is_none())
    }

    fn judge(&self) -> Option<Judged> {
        let result = self.result;
        if result.points.is_empty() && result.latency.is_none() {
            return self.without_figures();
        }
        if let Some(caveat) = result.caveat.or(self.is_on_one_host().then_some("it ran within one host")) {
            let fault =
                Fault::info(cause!("A benchmark says nothing about the network, since {caveat}.", caveat));
            let fault = match result.level() {
                Some(level) => {
                    fault.detail(format!("{}.", words::reached(result, level))).quote([&level.origin])
                }
                None => fault.quote([&result.origin]),
            };
            return Some(Judgement::Inconclusive.of(fault.advise("Measure between the NICs of two hosts.")));
        }
        let Some(level) = result.level() else {
            return shape::stalls(self).or_else(|| shape::tail(self)).or_else(|| shape::latency(self));
        };
        let judged = compare::with_later_run(self, level).or_else(|| shape::stalls(self));
        let judged = judged.or_else(|| shape::collapse(self)).or_else(|| compare::with_same_run(self, level));
        Some(judged.unwrap_or_else(|| level::judge(self, level)))
    }

    /// Containers on several hosts may have one name, and then only NCCL's log tells them apart.
    pub fn is_on_one_host(&self) -> bool {
        let spans_hosts =
            |it: &Observation| matches!(it, Observation::SeveralHosts | Observation::Channel(_));
        let is_only_run = self.context.fabric.benchmarks.len() == 1;
        match self.result.hosts {
            Some(1) => !is_only_run || anywhere(self.context, spans_hosts).is_none(),
            Some(_) => false,
            None => {
                let is_collective = self.result.tool.library == Some(rocectl_model::job::Library::Nccl);
                let shows = |it: &Observation| *it == Observation::SingleHost;
                is_collective
                    && anywhere(self.context, shows).is_some()
                    && anywhere(self.context, spans_hosts).is_none()
            }
        }
    }

    fn without_figures(&self) -> Option<Judged> {
        if anywhere(self.context, |it| matches!(it, Observation::Failed(_))).is_some() {
            return None;
        }
        let fault = Fault::info("A benchmark printed its heading and no result that could be read: it hung or failed, or its output was cut or edited.")
            .quote([&self.result.origin])
            .advise("If it hung, large packets may not get through. Try the path with them, and check both ends' output:")
            .inspect("ping -c 3 -M do -s 4150 PEER_ROCE_ADDRESS");
        let question = Some(Undecided::new("the result of a benchmark was not seen", ""));
        Some(Judged { judgement: Judgement::Inconclusive, fault, question })
    }
}
