//! Turns each workload into flows.

use rand_chacha::ChaCha8Rng;
use rocectl_model::units::Picos;
use rocectl_model::{Bytes, Dscp};

use super::sizes::SizeDistribution;
use super::{LINK_RATES, LONGEST_RUN, MOST_QUEUE_PAIRS, Selector, TIMES, Table};
use crate::network::{Class, Flow, Network, SECOND};
use crate::random::{self, Purpose};
use crate::routing::{Connection, Router};
use crate::scenario::{Invalid, ListedFlow, Workload, WorkloadKind};

/// Sequence numbers have 32 bits, and the least MTU is 256.
pub(super) const LARGEST_FLOW: Bytes = Bytes(500_000_000_000);
const ROCE_PORT: u16 = 4791;
const SOURCE_PORTS: std::ops::Range<usize> = 0xc000..0xff00;
const COMMON_KEYS: &[&str] =
    &["kind", "name", "start", "dscp", "pcp", "ecn_capable", "queue_pairs", "max_rate", "via"];

struct Expander<'a> {
    network: &'a Network,
    selector: &'a Selector<'a>,
    workload: &'a Workload,
    table: Table,
    /// What this workload's flows have in common.
    template: Flow,
    random: ChaCha8Rng,
    flows: &'a mut Vec<Flow>,
    queue_pairs: &'a mut usize,
}

/// The flows, and the name of each workload.
pub(super) fn expand(
    network: &Network,
    workloads: &[Workload],
    seed: u64,
) -> Result<(Vec<Flow>, Vec<String>), Invalid> {
    let selector = Selector::new(network);
    let (mut flows, mut names, mut queue_pairs) = (Vec::new(), Vec::new(), 0);
    for (number, workload) in (0..).zip(workloads) {
        let table = Table::root().at("workload").at(number);
        let template = template(network, &selector, workload, number, &table)?;
        let random = random::stream(seed, Purpose::Workload(number));
        let (flows, queue_pairs) = (&mut flows, &mut queue_pairs);
        let kind =
            Expander { network, selector: &selector, workload, table, template, random, flows, queue_pairs }
                .expand()?;
        names.push(workload.name.clone().unwrap_or_else(|| kind.to_owned()));
    }
    if flows.is_empty() {
        return Err(Table::root().refuse("workload", "there are no flows to simulate"));
    }
    if let Some(flow) = first_unroutable(network, &flows) {
        let (src, dst) = (&network.node(flow.src).name, &network.node(flow.dst).name);
        return Err(Table::root()
            .at("workload")
            .refuse(flow.workload, format!("no path leads from {src} to {dst}")));
    }
    Ok((flows, names))
}

pub(crate) fn first_unroutable<'a>(network: &Network, flows: &'a [Flow]) -> Option<&'a Flow> {
    let mut router = Router::new(network);
    flows.iter().find(|flow| {
        let Flow { src, dst, source_port, destination_port, .. } = **flow;
        router
            .route(
                Connection { src, dst, source_port, destination_port },
                None,
                flow.via.as_deref().unwrap_or(&[]),
            )
            .is_none()
    })
}

fn template(
    network: &Network,
    selector: &Selector,
    workload: &Workload,
    number: u32,
    table: &Table,
) -> Result<Flow, Invalid> {
    let switch = |name: &String| match selector.node(name) {
        Ok(node) if network.node(node).is_host => {
            Err(table.refuse("via", format!("`{name}` is not a switch")))
        }
        found => found.map_err(|reason| table.refuse("via", reason)),
    };
    Ok(Flow {
        workload: number,
        src: 0,
        dst: 0,
        bytes: None,
        messages: 1,
        feeds: None,
        start: table.within("start", workload.start, TIMES)?.unwrap_or_default().0,
        class: Class {
            dscp: workload.dscp.unwrap_or(Dscp::of::<26>()),
            pcp: workload.pcp,
            ecn_capable: workload.ecn_capable.unwrap_or(true),
        },
        queue_pairs: table.within("queue_pairs", workload.queue_pairs, 1..=256)?.unwrap_or(1),
        max_rate: table.within("max_rate", workload.max_rate, LINK_RATES)?,
        source_port: 0,
        destination_port: ROCE_PORT,
        window: None,
        via: workload.via.as_ref().map(|names| names.iter().map(switch).collect()).transpose()?,
    })
}

impl Expander<'_> {
    /// Returns the kind's name.
    fn expand(mut self) -> Result<&'static str, Invalid> {
        let workload = self.workload;
        let (name, own): (_, &[&str]) = match workload.kind {
            WorkloadKind::Incast => ("incast", &["from", "to", "size"]),
            WorkloadKind::Permutation => ("permutation", &["hosts", "size", "shift"]),
            WorkloadKind::AllToAll => ("all-to-all", &["hosts", "size"]),
            WorkloadKind::AllReduce => ("all-reduce", &["hosts", "size", "rings"]),
            WorkloadKind::Poisson => {
                ("poisson", &["hosts", "from", "to", "load", "duration", "size", "sizes"])
            }
            WorkloadKind::Background if workload.to.is_some() => ("background", &["from", "to"]),
            WorkloadKind::Background => ("background", &["hosts", "shift", "to"]),
            WorkloadKind::Flows => ("flows", &["flows", "file"]),
        };
        let without_list =
            Workload { flows: workload.flows.as_ref().map(|_| Vec::new()), ..workload.clone() };
        self.table.only(&without_list, COMMON_KEYS, own)?;
        match workload.kind {
            WorkloadKind::Incast => self.incast(Some(self.size()?)),
            WorkloadKind::Permutation => self.permutation(Some(self.size()?)),
            WorkloadKind::AllToAll => self.all_to_all(),
            WorkloadKind::AllReduce => self.all_reduce(),
            WorkloadKind::Poisson => self.poisson(),
            WorkloadKind::Background if workload.to.is_some() => self.incast(None),
            WorkloadKind::Background => self.permutation(None),
            WorkloadKind::Flows if workload.file.is_some() => {
                Err(self.table.refuse("file", "the file has not been loaded"))
            }
            WorkloadKind::Flows => self.listed(self.table.required("flows", workload.flows.as_deref())?),
        }?;
        Ok(name)
    }

    fn size(&self) -> Result<u64, Invalid> {
        Ok(self
            .table
            .required("size", self.table.within("size", self.workload.size, Bytes(1)..=LARGEST_FLOW)?)?
            .0)
    }

    /// All hosts, unless `text` names some.
    fn hosts(&self, key: &str, text: Option<&str>, least: usize) -> Result<Vec<u32>, Invalid> {
        let hosts = match text {
            Some(text) => self.selector.hosts(text).map_err(|reason| self.table.refuse(key, reason))?,
            None => self.network.hosts().collect(),
        };
        if hosts.len() < least {
            return Err(self.table.refuse(key, format!("this needs at least {least} hosts")));
        }
        Ok(hosts)
    }

    fn group(&self) -> Result<Vec<u32>, Invalid> {
        self.hosts("hosts", self.workload.hosts.as_deref(), 2)
    }

    fn add(&mut self, src: u32, dst: u32, bytes: Option<u64>) -> Result<&mut Flow, Invalid> {
        let queue_pairs = u64::from(self.template.queue_pairs).min(bytes.unwrap_or(u64::MAX)) as u32;
        *self.queue_pairs += queue_pairs as usize;
        if *self.queue_pairs > MOST_QUEUE_PAIRS {
            return Err(self.table.refuse(
                "kind",
                format!("this makes more than {MOST_QUEUE_PAIRS} queue pairs, which is the limit"),
            ));
        }
        let source_port = (SOURCE_PORTS.start + random::below(&mut self.random, SOURCE_PORTS.len())) as u16;
        Ok(self.flows.push_mut(Flow { src, dst, bytes, queue_pairs, source_port, ..self.template.clone() }))
    }

    fn incast(&mut self, bytes: Option<u64>) -> Result<(), Invalid> {
        let senders = self.hosts("from", self.workload.from.as_deref(), 1)?;
        let mut receivers = self.hosts("to", self.workload.to.as_deref(), 1)?;
        if self.workload.to.is_none() {
            receivers.drain(..receivers.len() - 1);
        }
        let before = self.flows.len();
        for &src in &senders {
            for &dst in receivers.iter().filter(|&&dst| dst != src) {
                self.add(src, dst, bytes)?;
            }
        }
        if self.flows.len() == before {
            return Err(self.table.refuse("from", "the only sender is the receiver"));
        }
        Ok(())
    }

    fn permutation(&mut self, bytes: Option<u64>) -> Result<(), Invalid> {
        let hosts = self.group()?;
        let mut partners = hosts.clone();
        match self.table.within("shift", self.workload.shift, 1..=hosts.len() as u32 - 1)? {
            Some(shift) => partners.rotate_left(shift as usize),
            // Sattolo's shuffle leaves no host with itself.
            None => (1..hosts.len())
                .rev()
                .for_each(|last| partners.swap(last, random::below(&mut self.random, last))),
        }
        hosts.into_iter().zip(partners).try_for_each(|(src, dst)| self.add(src, dst, bytes).map(drop))
    }

    /// Each host begins with its next neighbour, so that no receiver is everyone's first.
    fn all_to_all(&mut self) -> Result<(), Invalid> {
        let (hosts, size) = (self.group()?, self.size()?);
        for (place, &src) in hosts.iter().enumerate() {
            for &dst in hosts[place + 1..].iter().chain(&hosts[..place]) {
                self.add(src, dst, Some(size))?;
            }
        }
        Ok(())
    }

    /// One flow for each edge of a ring of n, carrying 2(n − 1) chunks of an n-th of the buffer.
    fn all_reduce(&mut self) -> Result<(), Invalid> {
        let (hosts, size) = (self.group()?, self.size()?);
        let rings = self.table.within("rings", self.workload.rings, 1..=hosts.len() as u32 / 2)?.unwrap_or(1)
            as usize;
        for number in 0..rings {
            let ring: Vec<u32> = hosts.iter().copied().skip(number).step_by(rings).collect();
            let first = self.flows.len();
            for (place, &src) in ring.iter().enumerate() {
                let next = (place + 1) % ring.len();
                let flow = self.add(src, ring[next], Some(size.div_ceil(ring.len() as u64)))?;
                flow.messages = 2 * (ring.len() as u32 - 1);
                flow.feeds = Some((first + next) as u32);
            }
        }
        Ok(())
    }

    fn poisson(&mut self) -> Result<(), Invalid> {
        let (workload, table) = (self.workload, &self.table);
        let side = |key, own: &Option<String>| match own {
            Some(text) => self.hosts(key, Some(text), 1),
            None => self.group(),
        };
        let (senders, receivers) = (side("from", &workload.from)?, side("to", &workload.to)?);
        let load = table.required("load", table.within("load", workload.load, 0.000_001..=10.0)?)?;
        let duration = table
            .required("duration", table.within("duration", workload.duration, Picos(1)..=LONGEST_RUN)?)?;
        let sizes = match (&workload.sizes, workload.size) {
            (Some(_), Some(_)) => return Err(table.refuse("size", "give `size` or `sizes`, not both")),
            (Some(points), None) => {
                SizeDistribution::new(points).map_err(|reason| table.refuse("sizes", reason))?
            }
            (None, _) => SizeDistribution::fixed(self.size()?),
        };
        let first = self.flows.len();
        for src in senders.into_iter().filter(|&src| receivers != [src]) {
            let rate: u64 =
                self.network.node(src).ports.iter().map(|&port| self.network.port(port).link.rate).sum();
            let mean_gap = sizes.mean() * 8.0 * SECOND as f64 / (load * rate as f64);
            let mut at = 0.0;
            loop {
                at -= mean_gap * libm::log(1.0 - random::unit(&mut self.random));
                if at >= duration.0 as f64 {
                    break;
                }
                let mut draws =
                    std::iter::repeat_with(|| receivers[random::below(&mut self.random, receivers.len())]);
                let dst = draws.find(|&dst| dst != src).unwrap_or(src);
                let size = sizes.at(random::unit(&mut self.random));
                self.add(src, dst, Some(size))?.start += at as u64;
            }
        }
        self.flows[first..].sort_by_key(|flow| flow.start);
        Ok(())
    }

    fn listed(&mut self, flows: &[ListedFlow]) -> Result<(), Invalid> {
        let (hosts, list) = (self.hosts("flows", None, 2)?, self.table.at("flows"));
        for (number, listed) in flows.iter().enumerate() {
            let refuse = |reason: String| list.refuse(number, format!("flow {number}: {reason}"));
            let host = |name: &str| {
                let numbered = name.parse::<usize>().ok().and_then(|number| hosts.get(number).copied());
                match numbered
                    .filter(|_| !self.selector.knows(name))
                    .map_or_else(|| self.selector.node(name), Ok)
                {
                    Ok(node) if !self.network.node(node).is_host => {
                        Err(refuse(format!("`{name}` is a switch")))
                    }
                    found => found.map_err(refuse),
                }
            };
            let (src, dst) = (host(&listed.src)?, host(&listed.dst)?);
            if src == dst {
                return Err(refuse(format!("`{}` sends to itself", listed.src)));
            }
            list.within("size", Some(listed.size), Bytes(1)..=LARGEST_FLOW)
                .map_err(|error| refuse(error.reason))?;
            let start = list.within("start", listed.start, TIMES).map_err(|error| refuse(error.reason))?;
            self.add(src, dst, Some(listed.size.0))?.start += start.unwrap_or_default().0;
        }
        Ok(())
    }
}
