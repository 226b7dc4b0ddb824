//! Turns each workload into flows.

mod patterns;

use rand_chacha::ChaCha8Rng;
use rocectl_model::text::count;
use rocectl_model::{Bytes, Dscp};

use super::{LINK_RATES, MOST_QUEUE_PAIRS, Selector, TIMES, Table};
use crate::network::{Class, Flow, Network};
use crate::random::{self, Purpose};
use crate::routing::{Connection, Router};
use crate::scenario::{Invalid, Workload, WorkloadKind};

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
            return Err(self.table.refuse(key, format!("this needs at least {}", count(least, "host"))));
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
}
