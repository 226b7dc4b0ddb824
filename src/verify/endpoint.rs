//! Picks the port, GID and ToS that a host takes part with.

use std::net::IpAddr;

use anyhow::{Context as _, Result, ensure};
use rocectl_analysis::engine::{Context, Options};
use rocectl_analysis::port::marking::{self, MarkedBy, Marking};
use rocectl_model::host::{HostPort, RdmaPortName, RoceVersion, Scheduling};
use rocectl_model::intent::{Intent, Service};
use rocectl_model::text::join;
use rocectl_model::{BitRate, Dscp, Priority, PrioritySet, Tos};

use super::survey::Surveyed;
use crate::options::names_port;
use crate::ssh::Host;

/// What the user said; the hosts' own settings give the rest.
pub struct Selection {
    /// None, one for all hosts, or one for each. For all rails, patterns that choose among them.
    pub ports: Vec<String>,
    pub dscp: Option<Dscp>,
    pub priority: Option<Priority>,
    pub intent: Option<Intent>,
}

impl Selection {
    pub fn options(&self) -> Options {
        let class = self.intent.as_ref().and_then(Intent::main_class);
        Options {
            dscp: self.dscp.or(class.and_then(|class| class.dscp.first().copied())),
            ..Options::default()
        }
    }

    pub fn covers(&self, port: &HostPort<'_>) -> bool {
        self.intent.as_ref().is_none_or(|intent| intent.scope.covers_nic(port))
    }
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub host: Host,
    /// What the host calls itself, if that is safe as an argument on the other hosts.
    pub own_name: String,
    pub netdev: String,
    pub rdma: RdmaPortName,
    pub gid_index: u32,
    pub address: IpAddr,
    pub tos: Tos,
    /// Where its RoCE is meant to travel. Empty if nothing says.
    pub priorities: PrioritySet,
    pub speed: Option<BitRate>,
    /// RoCE's part of a link that it shares with priority 0 alone, or why it is promised none.
    pub share: Result<f64, &'static str>,
    pub has_iperf: bool,
}

impl Endpoint {
    /// `index` is the host's place in the list.
    pub fn choose(host: &Host, surveyed: &Surveyed, selection: &Selection, index: usize) -> Result<Self> {
        let options = selection.options();
        let context = Context::new(&surveyed.alone, &options);
        let port = choose_port(&context, selection, selection.ports.get(index).or(selection.ports.first()))?;
        Self::on(host, surveyed, &context, port, selection)
    }

    pub fn on(
        host: &Host,
        surveyed: &Surveyed,
        context: &Context<'_>,
        port: &HostPort<'_>,
        selection: &Selection,
    ) -> Result<Self> {
        let (gid_index, address) =
            best_gid(port).with_context(|| format!("{} has no RoCE v2 address", port.label()))?;
        let marking = marking::intended(context, port)
            .into_iter()
            .find(|marking| !marking.is_untouched_default() && marking.by != MarkedBy::AddressRule)
            .context("nothing there says which DSCP RoCE uses; give --dscp or --intent")?;
        let of_intent =
            selection.intent.as_ref().and_then(|intent| intent.dscp_map().get(&marking.tos.dscp()).copied());
        let priorities = match selection.priority.or(of_intent) {
            Some(priority) => PrioritySet::NONE.with(priority),
            None => lossless_priorities(port, &marking),
        };
        Ok(Self {
            host: host.clone(),
            own_name: Host::parse(&surveyed.host().name).as_ref().unwrap_or(host).name().to_owned(),
            netdev: port.label().to_owned(),
            rdma: port.rdma_name.context("the port has no RDMA device")?.clone(),
            gid_index,
            address,
            tos: marking.tos.dscp().tos(),
            priorities,
            speed: port.speed().value().copied(),
            share: share(port, selection.intent.as_ref(), priorities),
            has_iperf: surveyed.has_iperf,
        })
    }
}

fn choose_port<'c, 'a>(
    context: &'c Context<'a>,
    selection: &Selection,
    name: Option<&String>,
) -> Result<&'c HostPort<'a>> {
    let Some(name) = name.map(String::as_str) else {
        let usable = context.roce_ports().find(|port| is_usable(port) && selection.covers(port));
        return usable.context(
            "it has no port that is up, has a RoCE v2 address and is in the intent's scope, if any",
        );
    };
    let port = context.ports.iter().find(|port| names_port(name, port)).with_context(|| {
        format!(
            "it has no port {name}, only {}",
            join(context.ports.iter().filter_map(HostPort::rdma_device), ", ")
        )
    })?;
    ensure!(!port.is_infiniband(), "{name} runs InfiniBand");
    ensure!(!port.is_down(), "{name} is down");
    Ok(port)
}

pub fn is_usable(port: &HostPort<'_>) -> bool {
    !port.is_down() && has_address(port)
}

pub fn has_address(port: &HostPort<'_>) -> bool {
    best_gid(port).is_some()
}

/// A routable RoCE v2 GID, IPv4 before IPv6. Indices differ from host to host.
fn best_gid(port: &HostPort<'_>) -> Option<(u32, IpAddr)> {
    let v2 = port.rdma.gids.iter().filter(|(_, entry)| entry.version.value() == Some(&RoceVersion::V2));
    let gids = v2.filter_map(|(&index, entry)| Some((index, *entry.gid.value()?)));
    let routable = gids.filter(|(_, gid)| !gid.is_link_local()).map(|(index, gid)| (index, gid.address()));
    routable.min_by_key(|&(index, address)| (address.is_ipv6(), index))
}

/// Someone who turns PFC on means RoCE to travel under it, whatever the DSCP map does.
fn lossless_priorities(port: &HostPort<'_>, marking: &Marking) -> PrioritySet {
    let lossless = port.netdev.qos.pfc.value().copied().unwrap_or_default();
    let mapped = marking::classify(port, marking).ok().map(|found| found.priorities.intersection(lossless));
    mapped.filter(|mapped| !mapped.is_empty()).unwrap_or(lossless)
}

fn share(port: &HostPort<'_>, intent: Option<&Intent>, priorities: PrioritySet) -> Result<f64, &'static str> {
    let queue = |priority: Priority| {
        let wanted = intent.and_then(|intent| intent.queue_of(priority));
        wanted.and_then(|queue| Some((queue.number, queue.service?))).or_else(|| {
            let number = port.netdev.qos.priority_class.value()?[priority.index()];
            let class = &port.netdev.qos.classes[number.index()];
            match class.scheduling.value()? {
                Scheduling::Strict => Some((number, Service::Strict)),
                Scheduling::Ets => Some((number, Service::Share(*class.weight.value()?))),
                Scheduling::Vendor | Scheduling::CreditBased => None,
            }
        })
    };
    let queues = priorities.iter().next().and_then(queue).zip(queue(Priority::of::<0>()));
    match queues.ok_or("neither an intent nor the sender's ETS settings give RoCE a share")? {
        ((roce, _), (tcp, _)) if roce == tcp => Err("RoCE and TCP are in one traffic class"),
        ((_, Service::Share(0)), _) | (_, (_, Service::Strict)) => {
            Err("the scheduling promises RoCE no share")
        }
        ((_, Service::Strict), _) => Ok(1.0),
        ((_, Service::Share(roce)), (_, Service::Share(tcp))) => {
            Ok(f64::from(roce) / (f64::from(roce) + f64::from(tcp)))
        }
    }
}
