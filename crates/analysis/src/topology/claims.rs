//! What each source says about the cabling.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use rocectl_model::host::Netdev;
use rocectl_model::switch::{Neighbour, SwitchPort};
use rocectl_model::{Fabric, Known, Origin};

use super::directory::mac;
use super::join::Claim;
use super::{Device, End, Source, Topology};

/// An address on a port, or on the channel of several.
struct Attachment<'a> {
    ends: Vec<End>,
    origin: &'a Origin,
}

/// What an unconfigured host calls itself says nothing about which one it is.
fn is_anonymous(device: &str) -> bool {
    device.is_empty() || device.split('.').next() == Some("localhost")
}

impl<'a> Topology<'a> {
    pub(super) fn read_sources(&mut self, fabric: &'a Fabric) {
        self.learn_other_names(fabric);
        self.read_neighbours(Source::Lldp, |port| port.seen_neighbour.known());
        self.read_lldp_on_hosts();
        // A port may be listed with its old cable too.
        let (unused, in_use): (Vec<_>, Vec<_>) = fabric.cables.iter().partition(|cable| cable.is_down);
        for cable in in_use.into_iter().chain(unused) {
            let [a, b] = cable.ends.each_ref().map(|end| self.locate(&end.device, &end.port, ""));
            if let (Some(near), None) | (None, Some(near)) = (a, b) {
                self.note_managed(near.node, &cable.ends[usize::from(a.is_some())].device, &cable.origin);
            }
            if let (Some(a), Some(b)) = (a, b) {
                let claim = Claim::new([a, b], Source::Plan, &cable.origin);
                self.join(Claim { length_metres: cable.length_metres, is_down: cable.is_down, ..claim });
            }
        }
        self.read_neighbours(Source::NeighbourTable, |port| port.intended_neighbour.known());
        self.read_subnets();
        self.read_descriptions();
    }

    /// A host's evidence may go by its file's name, or by another than the one that it sends in LLDP. If it hears a switch
    /// port that hears a stranger, and no switch knows it by its own name, the stranger is that host.
    fn learn_other_names(&mut self, fabric: &'a Fabric) {
        let mut names = Vec::new();
        for (node, host) in fabric.hosts.iter().enumerate() {
            for (port, netdev) in host.devices.netdevs.values().enumerate() {
                names.extend(self.stranger_at(End { node, port }, netdev).map(|name| (node, name)));
            }
        }
        if names.is_empty() {
            return;
        }
        let ports = fabric.switches.iter().flat_map(|switch| switch.ports.iter());
        let heard = ports.filter_map(|port| self.find_node(&port.seen_neighbour.value()?.device));
        let heard = BTreeSet::from_iter(heard);
        for (node, name) in names {
            if !heard.contains(&node) && self.find_node(name).is_none() {
                self.add_name(node, name);
            }
        }
    }

    /// What the switch port that a netdev hears calls its own neighbour, if that could be the netdev and is no known device.
    fn stranger_at(&self, end: End, netdev: &Netdev) -> Option<&'a str> {
        let switch = self.find_node(netdev.peer.system_name.or(&netdev.peer.chassis_id).value()?)?;
        let (_, port) = self.switch_port(self.find_port(switch, netdev.peer.port_id.value()?)?)?;
        let heard = port.seen_neighbour.value().filter(|heard| self.find_node(&heard.device).is_none())?;
        let is_named = |name: &str| self.find_port(end.node, name) == Some(end);
        let could_be = match mac(&heard.port) {
            Some(_) => netdev.mac.known().is_none() && self.find_node(&heard.port).is_none(),
            None => is_named(&heard.port) && !is_anonymous(&heard.device),
        };
        could_be.then_some(if is_anonymous(&heard.device) {
            heard.port.as_str()
        } else {
            heard.device.as_str()
        })
    }

    /// The port that a source means, added if it is new. `None` for a management port.
    fn locate(&mut self, device: &'a str, port: &'a str, description: &'a str) -> Option<End> {
        let node = match mac(port).and_then(|_| self.find_node(port)) {
            Some(owner) => owner,
            None if is_anonymous(device) => {
                self.find_or_add_node(Some(port).filter(|port| mac(port).is_some())?)
            }
            None => self.find_or_add_node(device),
        };
        let is_described = mac(port).is_some() && !description.is_empty() && !description.contains(' ');
        let name = if is_described { description } else { port };
        if self.is_management(node, name) {
            return None;
        }
        let found = self.find_port(node, port).or_else(|| self.find_port(node, description));
        // Some switches give one MAC address for all their ports.
        let is_shared = mac(name).is_some() && self.nodes[node].is_switch();
        Some(found.unwrap_or_else(|| self.add_port(node, if is_shared { "" } else { name })))
    }

    fn read_neighbours(&mut self, source: Source, neighbour: fn(&SwitchPort) -> Option<&Known<Neighbour>>) {
        for node in 0..self.nodes.len() {
            let Device::Switch(switch) = self.nodes[node].device else { continue };
            for (port, settings) in switch.ports.iter().enumerate() {
                if let Some(far) = neighbour(settings)
                    && !self.is_management(node, &settings.name)
                {
                    match self.locate(&far.device, &far.port, &far.port_description) {
                        Some(peer) => self.join(Claim::new([End { node, port }, peer], source, &far.origin)),
                        None => self.note_managed(node, &far.device, &far.origin),
                    }
                }
            }
        }
    }

    fn read_lldp_on_hosts(&mut self) {
        for node in 0..self.nodes.len() {
            let Device::Host(host) = self.nodes[node].device else { continue };
            for (port, netdev) in host.devices.netdevs.values().enumerate() {
                let far = &netdev.peer;
                let [id, description] =
                    [&far.port_id, &far.port_description].map(|fact| fact.value().map_or("", String::as_str));
                if let Some(name) = far.system_name.or(&far.chassis_id).known()
                    && netdev.lower.is_empty()
                    && let Some(peer) = self.locate(name, id, description)
                {
                    self.join(Claim::new([End { node, port }, peer], Source::Lldp, &name.origin));
                }
            }
        }
    }

    fn read_subnets(&mut self) {
        let mut subnets: BTreeMap<IpNet, Vec<(IpNet, Attachment<'a>)>> = BTreeMap::new();
        for node in 0..self.nodes.len() {
            for (address, attachment) in self.attachments(node) {
                subnets.entry(address.trunc()).or_default().push((address, attachment));
            }
        }
        for attached in subnets.values() {
            // A subnet that is used twice, as in two VRFs, shows nothing.
            let [(address_a, a), (address_b, b)] = &attached[..] else { continue };
            if address_a != address_b {
                let is_channel = a.ends.len() > 1 || b.ends.len() > 1;
                for (&near, &far) in a.ends.iter().zip(&b.ends).filter(|(near, far)| near.node != far.node) {
                    let claim = Claim::new([near, far], Source::Subnet, b.origin);
                    self.join(Claim { ports_are_guessed: is_channel, ..claim });
                }
            }
        }
    }

    /// A node's addresses in subnets that have room for two.
    fn attachments(&self, node: usize) -> Vec<(IpNet, Attachment<'a>)> {
        let mut found = Vec::new();
        let mut add = |address: IpNet, origin, ends: &dyn Fn() -> Vec<End>| {
            if (1..=2).contains(&(address.max_prefix_len() - address.prefix_len())) {
                found.push((address, Attachment { ends: ends(), origin }));
            }
        };
        match self.nodes[node].device {
            Device::Switch(switch) => {
                for (port, settings) in switch.ports.iter().enumerate() {
                    for address in &settings.addresses {
                        add(address.value, &address.origin, &|| vec![End { node, port }]);
                    }
                }
                for (name, channel) in &switch.channels {
                    let members =
                        || switch.members(name).filter_map(|it| self.find_port(node, &it.name)).collect();
                    channel
                        .addresses
                        .iter()
                        .for_each(|address| add(address.value, &address.origin, &members));
                }
            }
            Device::Host(host) => {
                for (name, netdev) in &host.devices.netdevs {
                    let physical = || {
                        let names = netdev.lower.keys().chain(netdev.lower.is_empty().then_some(name));
                        names.filter_map(|name| self.find_port(node, name)).collect()
                    };
                    for (&address, fact) in &netdev.addresses {
                        fact.origin().into_iter().for_each(|origin| add(address, origin, &physical));
                    }
                }
            }
            Device::UnseenHost | Device::UnseenSwitch => {}
        }
        found
    }
}
