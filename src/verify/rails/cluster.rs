//! The NICs that take part, each with its rail and, if the cabling is known, its leaf.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use rocectl_analysis::acceptance::{Layout, Leaf, Nic};
use rocectl_analysis::engine::{Context, Options};
use rocectl_analysis::network::Network;
use rocectl_analysis::topology::End;
use rocectl_model::host::HostPort;
use rocectl_model::text::{join, natural_order};
use rocectl_model::{BitRate, Fabric, Subject, pattern};

use crate::report::subjects::fold_names;
use crate::report::verify::left_out_by_reason;
use crate::ssh::Host;
use crate::verify::endpoint::{Endpoint, Selection, has_address, is_usable};
use crate::verify::preview::LeftOut;
use crate::verify::survey::{Survey, Surveyed};

pub struct Cluster {
    pub layout: Layout,
    /// One for each NIC of the layout.
    pub members: Vec<Member>,
    pub hosts: Vec<Host>,
    pub rails: Vec<String>,
    pub leaves: BTreeMap<usize, LeafSwitch>,
    pub left_out: Vec<LeftOut>,
    pub takes_flow_labels: bool,
    /// The names of the ports that are not set up for RoCE, and that most hosts do not use either.
    spares: Vec<String>,
}

pub struct Member {
    pub endpoint: Endpoint,
    /// The switch port that it is cabled to.
    pub peer: Option<Subject>,
}

pub struct LeafSwitch {
    pub name: String,
    /// Each with its other end.
    pub uplinks: Vec<[Subject; 2]>,
    uplink_speed: Option<BitRate>,
}

/// A host's RoCE port by its rail's name, and why it cannot take part if it cannot.
type Candidates = Vec<(String, Result<Endpoint, Obstacle>)>;

struct Obstacle {
    reason: String,
    is_fault: bool,
    /// Somebody has set the port up for RoCE, so it is no spare.
    has_address: bool,
}

/// Of the reasons why no host can take part.
const MOST_REASONS: usize = 4;

impl Cluster {
    pub fn new(survey: &Survey, selection: &Selection, evidence: Option<&Fabric>) -> Result<Self> {
        refuse_unknown_ports(survey, selection)?;
        let (mut left_out, mut spares) = (Vec::new(), Vec::new());
        let mut read: Vec<(&Host, Candidates)> = Vec::new();
        for (host, surveyed) in survey {
            match surveyed {
                Ok(surveyed) => read.push((host, candidates(host, surveyed, selection))),
                Err(error) => left_out.push(leave_out(host, None, &format!("{error:#}"), false)),
            }
        }
        if hosts_by_rail(&read, |_| false).values().all(|&hosts| hosts == 1) {
            name_by_place(&mut read);
        }
        let hosts_on = hosts_by_rail(&read, |_| false);
        let mut rails = Vec::from_iter(hosts_on.iter().filter(|it| *it.1 > 1).map(|it| it.0.clone()));
        rails.sort_by(|a, b| natural_order(a, b));
        // A rail whose leaf has died is down on every host.
        let set_up_on = hosts_by_rail(&read, |obstacle| obstacle.has_address);
        let is_usual =
            |rail: &str| set_up_on.get(rail).is_some_and(|&hosts| hosts > 1 && 2 * hosts > read.len());

        let (mut layout, mut members) = (Layout::default(), Vec::new());
        for (place, (host, ports)) in read.iter().enumerate() {
            let (had, missed) = (members.len(), left_out.len());
            for (name, port) in ports {
                match (port, rails.iter().position(|rail| rail == name)) {
                    (Ok(endpoint), Some(rail)) => {
                        layout.nics.push(Nic { host: place, rail, leaf: None, speed: endpoint.speed });
                        members.push(Member { endpoint: endpoint.clone(), peer: None });
                    }
                    (Ok(_), None) => {
                        left_out.push(leave_out(host, Some(name), "no other host has it", false))
                    }
                    (Err(it), _) if is_usual(name) || it.has_address => {
                        left_out.push(leave_out(host, Some(name), &it.reason, it.is_fault && is_usual(name)));
                    }
                    (Err(_), _) => spares.push(name.clone()),
                }
            }
            let lacking =
                rails.iter().filter(|rail| is_usual(rail) && !ports.iter().any(|it| it.0 == **rail));
            left_out
                .extend(lacking.map(|rail| leave_out(host, Some(rail), "the host has no such NIC", true)));
            if (had, missed) == (members.len(), left_out.len()) {
                left_out.push(leave_out(
                    host,
                    None,
                    "it has no chosen port that is up with a RoCE v2 address",
                    false,
                ));
            }
        }
        if members.is_empty() {
            let problems = left_out_by_reason(&left_out).into_iter().take(MOST_REASONS).map(|(_, line)| line);
            bail!("no traffic was sent, since no two hosts share a working rail:\n{}", join(problems, "\n"));
        }
        spares.sort_by(|a, b| natural_order(a, b));
        spares.dedup();
        let takes_flow_labels = survey.iter().flat_map(|it| &it.1).all(|host| host.takes_flow_labels);
        let hosts = read.iter().map(|&(host, _)| host.clone()).collect();
        let leaves = BTreeMap::new();
        let mut cluster = Self { layout, members, hosts, rails, leaves, left_out, takes_flow_labels, spares };
        if let Some(evidence) = evidence {
            cluster.place_on_leaves(&Context::new(evidence, &Options::default()));
        }
        Ok(cluster)
    }

    fn place_on_leaves(&mut self, context: &Context<'_>) {
        let (topology, fabrics) = (&context.network.topology, context.network.graph.components());
        for (nic, member) in self.layout.nics.iter_mut().zip(&mut self.members) {
            let Endpoint { host, own_name, netdev, .. } = &member.endpoint;
            let node = topology.find_node(own_name).or_else(|| topology.find_node(host.name()));
            let peer = node.and_then(|node| topology.peer(topology.find_port(node, netdev)?));
            let Some(peer) = peer.filter(|peer| topology.nodes[peer.node].is_switch()) else { continue };
            let names =
                self.leaves.entry(peer.node).or_insert_with(|| LeafSwitch::of(&context.network, peer.node));
            nic.leaf = Some(Leaf {
                number: peer.node,
                fabric: fabrics[peer.node],
                uplinks: names.uplinks.len(),
                uplink_speed: names.uplink_speed,
            });
            member.peer = Some(topology.subject(peer));
        }
    }

    pub fn about_spares(&self) -> Option<String> {
        let names = fold_names(self.spares.iter().map(String::as_str));
        let remark =
            format!("Ports with no RoCE v2 address are taken to be spare, and are not tested: {names}.");
        (!self.spares.is_empty()).then_some(remark)
    }

    pub fn subject(&self, nic: usize) -> Subject {
        let Endpoint { host, netdev, rdma, .. } = &self.members[nic].endpoint;
        Subject { rdma_device: Some(rdma.device.clone()), ..Subject::port(&host.to_string(), netdev) }
    }
}

impl LeafSwitch {
    fn of(network: &Network<'_>, node: usize) -> Self {
        let topology = &network.topology;
        let uplink = |end: End| {
            let link = topology.link_at(end).filter(|link| link.is_up() && topology.joins_switches(link))?;
            Some([end, link.other(end)])
        };
        let uplinks = Vec::from_iter(topology.ends(node).filter_map(uplink));
        let speed =
            uplinks.iter().map(|&[end, _]| Some(network.cable_at(end)?.speed()?.0)).sum::<Option<u64>>();
        Self {
            name: topology.nodes[node].name.to_owned(),
            uplinks: uplinks.iter().map(|ends| ends.map(|end| topology.subject(end))).collect(),
            uplink_speed: speed.filter(|&speed| speed > 0).map(BitRate),
        }
    }
}

fn leave_out(host: &Host, rail: Option<&String>, reason: &str, is_fault: bool) -> LeftOut {
    LeftOut { device: host.to_string(), rail: rail.cloned(), reason: host.left_out_of(reason), is_fault }
}

fn candidates(host: &Host, surveyed: &Surveyed, selection: &Selection) -> Candidates {
    let options = selection.options();
    let context = Context::new(&surveyed.alone, &options);
    let mut ports = Vec::from_iter(
        context.ports.iter().filter(|port| !port.is_infiniband() && is_chosen(host, port, selection)),
    );
    ports.sort_by_key(|port| !is_usable(port));
    // A bond's members have one RDMA port, and virtual functions have one link.
    let (mut rdma_ports, mut links) = (BTreeSet::new(), BTreeSet::new());
    let mut candidates = Candidates::new();
    for port in ports {
        let Some(rdma) = port.rdma_name.filter(|rdma| rdma_ports.insert(*rdma) && links.insert(port.label()))
        else {
            continue;
        };
        let obstacle = |reason: &str, is_fault| Obstacle {
            reason: reason.to_owned(),
            is_fault,
            has_address: has_address(port),
        };
        let endpoint = match (port.is_down(), is_usable(port)) {
            (true, _) => Err(obstacle("its link is down", true)),
            (_, false) => Err(obstacle("it has no RoCE v2 address", true)),
            _ => Endpoint::on(host, surveyed, &context, port, selection)
                .map_err(|it| obstacle(&it.to_string(), false)),
        };
        candidates.push((if rdma.port > 1 { rdma.to_string() } else { rdma.device.clone() }, endpoint));
    }
    candidates.sort_by(|a, b| natural_order(&a.0, &b.0));
    candidates
}

fn is_chosen(host: &Host, port: &HostPort<'_>, selection: &Selection) -> bool {
    let is_named = selection.ports.iter().any(|wanted| fits(wanted, host, port));
    if selection.ports.is_empty() { selection.covers(port) } else { is_named }
}

/// `--port` has patterns for netdevs or RDMA devices, each after any `HOST:`.
fn fits(wanted: &str, host: &Host, port: &HostPort<'_>) -> bool {
    let wanted = wanted.strip_prefix(host.name()).and_then(|rest| rest.strip_prefix(':')).unwrap_or(wanted);
    let uppers = port.uppers.iter().map(|&(upper, _)| upper);
    port.name.into_iter().chain(port.rdma_device()).chain(uppers).any(|name| pattern::matches(wanted, name))
}

/// A misspelt rail would go untested in silence. A name for one host may be for a host that is away.
fn refuse_unknown_ports(survey: &Survey, selection: &Selection) -> Result<()> {
    let read = Vec::from_iter(survey.iter().filter_map(|(host, it)| Some((host, it.as_ref().ok()?.host()))));
    for wanted in selection.ports.iter().filter(|wanted| !wanted.contains(':')) {
        let is_known = read.iter().any(|(host, it)| it.ports().iter().any(|port| fits(wanted, host, port)));
        ensure!(is_known || read.is_empty(), "no traffic was sent, since no host has a port `{wanted}`");
    }
    Ok(())
}

/// Counts the ports that can take part, and those that cannot if `counts` says so.
fn hosts_by_rail(read: &[(&Host, Candidates)], counts: fn(&Obstacle) -> bool) -> BTreeMap<String, usize> {
    let mut hosts = BTreeMap::new();
    for (rail, port) in read.iter().flat_map(|(_, ports)| ports) {
        if port.as_ref().err().is_none_or(counts) {
            *hosts.entry(rail.clone()).or_default() += 1;
        }
    }
    hosts
}

/// For hosts that share no device's name, as when the names come from addresses.
fn name_by_place(read: &mut [(&Host, Candidates)]) {
    for (_, ports) in read {
        (1..).zip(ports).for_each(|(place, (rail, _))| *rail = format!("NIC {place}"));
    }
}
