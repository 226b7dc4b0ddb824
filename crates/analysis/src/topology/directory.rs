//! Finds devices and ports under the names that other devices, and people, call them by.

use std::net::IpAddr;

use foldhash::HashMap;
use rocectl_model::host::{Host, HostPort};
use rocectl_model::switch::same_port;

use super::{Device, End, Node, NodePort, Topology};

#[derive(Debug, Clone, Default)]
pub(super) struct Directory<'a> {
    by_name: HashMap<&'a str, usize>,
    by_short_name: HashMap<String, Vec<usize>>,
    by_mac: HashMap<u64, usize>,
    /// For each node, its ports by name.
    ports: Vec<HashMap<&'a str, usize>>,
}

impl<'a> Directory<'a> {
    pub fn new(nodes: &[Node<'a>]) -> Self {
        let mut directory = Self::default();
        nodes.iter().for_each(|node| directory.add(node));
        directory
    }

    fn add(&mut self, node: &Node<'a>) {
        let index = self.ports.len();
        self.ports.push(node.ports.iter().enumerate().map(|(index, port)| (port.name, index)).collect());
        if !node.name.is_empty() {
            self.by_name.entry(node.name).or_insert(index);
            self.by_short_name.entry(short_name(node.name)).or_default().push(index);
        }
        let macs = match node.device {
            Device::Host(host) => host.devices.netdevs.values().map(|netdev| &netdev.mac).collect(),
            Device::Switch(switch) => vec![&switch.system.mac],
            Device::UnseenHost | Device::UnseenSwitch => Vec::new(),
        };
        self.by_mac.extend(macs.into_iter().filter_map(|fact| Some((mac(fact.value()?)?, index))));
    }
}

impl<'a> Topology<'a> {
    /// By its name in any case, with or without its domain, or by a MAC address. `None` if several fit.
    pub fn find_node(&self, name: &str) -> Option<usize> {
        let directory = &self.directory;
        let loosely = || {
            let namesakes = directory.by_short_name.get(&short_name(name))?.iter().copied();
            only(namesakes.filter(|&node| domains_agree(name, self.nodes[node].name)))
        };
        let by_mac = || directory.by_mac.get(&mac(name)?).copied();
        directory.by_name.get(name).copied().or_else(loosely).or_else(by_mac)
    }

    /// By its name, an abbreviation or an alias; on a host also by its RDMA device or MAC address.
    pub fn find_port(&self, node: usize, name: &str) -> Option<End> {
        let by_name = |name: &str| self.directory.ports[node].get(name).copied();
        let Node { device, ports, .. } = &self.nodes[node];
        let on_device = || match device {
            Device::Host(host) => by_name(netdev_name(host, name)?),
            Device::Switch(switch) => {
                // A Junos unit or a subinterface stands for its port.
                let parent = || switch.port_index(name.rsplit_once('.')?.0);
                let by_number =
                    || only((0..switch.ports.len()).filter(|&port| number(ports[port].name) == name));
                switch.port_index(name).or_else(parent).or_else(by_number)
            }
            Device::UnseenHost | Device::UnseenSwitch => None,
        };
        let among_named = || {
            let named = self.nodes[node].own_ports()..ports.len();
            named.take(MOST_PORTS_COMPARED).find(|&port| same_port(ports[port].name, name))
        };
        let port = by_name(name).or_else(on_device).or_else(among_named).filter(|_| !name.is_empty())?;
        Some(End { node, port })
    }

    pub(super) fn add_name(&mut self, node: usize, name: &'a str) {
        self.directory.by_name.insert(name, node);
        self.directory.by_short_name.entry(short_name(name)).or_default().push(node);
    }

    pub(super) fn find_or_add_node(&mut self, name: &'a str) -> usize {
        self.find_node(name).unwrap_or_else(|| {
            let node = Node::new(name, Device::UnseenHost, std::iter::empty());
            self.directory.add(&node);
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub(super) fn add_port(&mut self, node: usize, name: &'a str) -> End {
        let Node { device, ports, .. } = &mut self.nodes[node];
        if matches!(device, Device::UnseenHost) && is_switch_port_name(name) {
            *device = Device::UnseenSwitch;
        }
        self.directory.ports[node].insert(name, ports.len());
        ports.push(NodePort { name, link: None });
        End { node, port: ports.len() - 1 }
    }

    /// Whether a name means a switch's out-of-band port, which forwards nothing.
    pub(super) fn is_management(&self, node: usize, port: &str) -> bool {
        let is_any = |kinds: &[&str]| kinds.iter().any(|it| it.eq_ignore_ascii_case(kind(port)));
        match self.nodes[node].device {
            Device::Host(_) => false,
            Device::Switch(switch) => {
                switch.dialect.has_linux_names && port == "eth0"
                    || is_any(&["ma", "mgmt", "management", "fxp", "em", "me", "re"])
            }
            Device::UnseenHost | Device::UnseenSwitch => is_any(&["ma", "mgmt", "management", "fxp"]),
        }
    }
}

/// Keeps a plan with endless ports on one device from taking quadratic time.
const MOST_PORTS_COMPARED: usize = 1024;

fn only(mut candidates: impl Iterator<Item = usize>) -> Option<usize> {
    candidates.next().filter(|_| candidates.next().is_none())
}

/// NX-OS adds its serial number in brackets.
fn labels(name: &str) -> impl Iterator<Item = &str> {
    let is_address = name.parse::<IpAddr>().is_ok();
    let name = name.split('(').next().unwrap_or(name);
    name.trim().split(move |c| c == '.' && !is_address).filter(|label| !label.is_empty())
}

fn short_name(name: &str) -> String {
    labels(name).next().unwrap_or(name).to_lowercase()
}

/// `leaf1.dc1` may be `leaf1` or `leaf1.dc1.example.com`, but not `leaf1.dc2`.
fn domains_agree(a: &str, b: &str) -> bool {
    labels(a).zip(labels(b)).skip(1).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// In any vendor's punctuation.
pub(super) fn mac(text: &str) -> Option<u64> {
    let mut digits = text.chars().filter(|c| !matches!(c, ':' | '-' | '.')).map(|c| c.to_digit(16));
    let address = (0..12).try_fold(0, |address, _| Some(address << 4 | u64::from(digits.next()??)))?;
    digits.next().is_none().then_some(address)
}

fn kind(port: &str) -> &str {
    port[..port.len() - number(port).len()].trim_end()
}

fn number(port: &str) -> &str {
    port.trim_start_matches(|c: char| !c.is_ascii_digit())
}

fn is_switch_port_name(port: &str) -> bool {
    let kind = kind(port).to_ascii_lowercase();
    let is_nic = ["slot", "nic", "pci", "port", "ocp"].iter().any(|start| kind.starts_with(start));
    ["ethernet", "et", "etp", "swp"].contains(&kind.as_str()) || port.contains('/') && !is_nic
}

fn netdev_name<'h>(host: &'h Host, name: &str) -> Option<&'h str> {
    let address = mac(name);
    let ports = host.ports();
    let is_meant = |port: &&HostPort<'_>| {
        [port.name, port.rdma_device()].into_iter().flatten().any(|it| it.eq_ignore_ascii_case(name))
            || port.uppers.iter().any(|&(upper, _)| upper == name)
            || address.is_some() && port.netdev.mac.value().and_then(|it| mac(it)) == address
    };
    // A bond's members share its RDMA device and its MAC address, which then name neither.
    let mut meant: Vec<&str> = ports.iter().filter(is_meant).filter_map(|port| port.name).collect();
    meant.dedup();
    meant.pop().filter(|_| meant.is_empty())
}
