//! Groups a capture's flows by the two hosts, and finds those hosts in the rest of the evidence.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rocectl_model::capture::{Address, Capture, Flow, MarkingCount, Tally};
use rocectl_model::host::HostPort;
use rocectl_model::text::count;
use rocectl_model::{Origin, Subject};

use crate::engine::{Context, Outcome, Recorder};

/// The host port that has each IP or MAC address; `None` if several have it.
pub struct Stations<'a>(HashMap<String, Option<&'a HostPort<'a>>>);

impl<'a> Stations<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let mut ports: HashMap<String, Option<&HostPort<'_>>> = HashMap::default();
        for port in context.ports.iter().filter(|_| !context.fabric.captures.is_empty()) {
            let addresses =
                port.netdevs().flat_map(|netdev| netdev.addresses.keys().map(|network| network.addr()));
            let gids = port.rdma.gids.values().filter_map(|entry| entry.gid.value().map(|gid| gid.address()));
            for address in addresses
                .chain(gids)
                .map(|address| address.to_string())
                .chain(port.netdev.mac.value().cloned())
            {
                let owner = ports.entry(address).or_insert(Some(port));
                *owner = owner.filter(|&owner| std::ptr::eq(owner, port));
            }
        }
        Self(ports)
    }

    pub fn port(&self, address: Address) -> Option<&'a HostPort<'a>> {
        *self.0.get(&address.to_string())?
    }

    pub fn subject(&self, address: Address) -> Subject {
        self.port(address).map_or_else(|| Subject::device(&address.to_string()), HostPort::subject)
    }
}

/// All that one host sent to another in one capture, and all that came back.
pub struct Exchange<'a> {
    pub capture: &'a Capture,
    pub sender: Address,
    pub receiver: Address,
    pub sender_port: Option<&'a HostPort<'a>>,
    pub forward: &'a [&'a Flow],
    pub back: &'a [&'a Flow],
}

/// Whom a rule's verdict on an exchange is about.
#[derive(Clone, Copy)]
pub enum About {
    Sender,
    Receiver,
    Both,
}

pub fn judge_exchanges(
    context: &Context<'_>,
    recorder: &mut Recorder,
    about: About,
    judge: impl Fn(&Exchange<'_>) -> Outcome,
) {
    let stations = Stations::new(context);
    for capture in &context.fabric.captures {
        let mut flows: BTreeMap<(Address, Address), Vec<&Flow>> = BTreeMap::new();
        for flow in &capture.flows {
            // A mirror of one direction may hold only the NAKs, which are still about the other.
            flows.entry((flow.destination, flow.source)).or_default();
            flows.entry((flow.source, flow.destination)).or_default().push(flow);
        }
        for (&(sender, receiver), forward) in &flows {
            let back = &flows[&(receiver, sender)];
            let addresses = match about {
                About::Sender => &[sender][..],
                About::Receiver => &[receiver],
                About::Both => &[sender, receiver],
            };
            let exchange =
                Exchange { capture, sender, receiver, sender_port: stations.port(sender), forward, back };
            recorder.record_with(
                || addresses.iter().map(|&address| stations.subject(address)).collect(),
                judge(&exchange),
            );
        }
    }
}

impl<'a> Exchange<'a> {
    /// How the sender marked data and acknowledgements.
    pub fn markings(&self) -> impl Iterator<Item = (&'a Flow, &'a MarkingCount)> + Clone + use<'a> {
        markings(self.forward)
    }

    pub fn quote_marking(&self, (flow, seen): (&Flow, &MarkingCount)) -> Origin {
        let packets = count(seen.packets as usize, "packet");
        self.capture.quote(seen.first_packet, &format!("{flow}: {} ({packets})", seen.marking))
    }

    /// The sum of a tally over some flows, with a quotation of where it starts; `None` if it is zero.
    pub fn total(&self, flows: &[&Flow], tally: fn(&Flow) -> Tally, what: &str) -> Option<(u64, Origin)> {
        let starts = flows.iter().filter_map(|flow| Some((tally(flow).first_packet?, flow)));
        let (packet, flow) = starts.min_by_key(|&(packet, _)| packet)?;
        let sum = flows.iter().map(|flow| tally(flow).count).sum();
        Some((sum, self.capture.quote(packet, &format!("{flow}: {what} (first of {sum})"))))
    }
}

pub fn markings<'a>(flows: &'a [&'a Flow]) -> impl Iterator<Item = (&'a Flow, &'a MarkingCount)> + Clone {
    flows.iter().flat_map(|&flow| flow.transport_markings().map(move |seen| (flow, seen)))
}
