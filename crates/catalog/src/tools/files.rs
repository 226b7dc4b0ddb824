//! What each file in sysfs, debugfs and configfs means. Paths are matched by their ends, as dumps are often relative.

use rocectl_model::counters::Counter;
use rocectl_model::host::{
    BufferSizes, Dcqcn, DcqcnParameter, Gid, Host, LinkLayer, Netdev, PciAddress, PciDevice, RateCap,
    RdmaPort, RoceVersion, TosRule, UNNAMED,
};
use rocectl_model::nic::Meaning;
use rocectl_model::text::parse_integer;
use rocectl_model::units::Interval;
use rocectl_model::{BitRate, Bytes, Gap, Origin, Priority, Tos};

use super::ibstat::{is_active, rate};
use super::{eight, number, on_off};
use crate::nics::{self, rdma_counter};

/// Records why a file could not be read.
pub fn miss(host: &mut Host, path: &str, gap: Gap) {
    if let Some(file) = File::at(path) {
        file.miss(host, gap);
    }
}

/// A file that we know, and the device that its path names.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    pub owner: Owner<'a>,
    kind: Kind<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Owner<'a> {
    Netdev(Option<&'a str>),
    Rdma(Option<&'a str>, u8),
    Pci(PciAddress),
}

#[derive(Debug, Clone, Copy)]
enum Kind<'a> {
    Netdev(&'a str),
    Rdma(&'a str),
    Pci(&'a str),
    Gid(&'a str, u32),
    Counter(Counter),
    Parameter(DcqcnParameter),
    Reaction(Priority),
    Notification(Priority),
    /// One switch for both roles and every priority.
    CongestionControl,
}

const PCI_FILES: [&str; 6] = [
    "current_link_speed",
    "current_link_width",
    "max_link_speed",
    "max_link_width",
    "numa_node",
    "local_cpulist",
];

impl<'a> File<'a> {
    pub fn at(path: &'a str) -> Option<Self> {
        let mut parts = Vec::with_capacity(12);
        parts.extend(path.split(['/']));
        let after =
            |names: &[&str]| parts.windows(2).rfind(|pair| names.contains(&pair[0])).map(|pair| pair[1]);
        let before =
            |names: &[&str]| parts.windows(2).rfind(|pair| names.contains(&pair[1])).map(|pair| pair[0]);
        let netdev = Owner::Netdev(after(&["net"]).or_else(|| before(&["ecn", "qos", "settings"])));
        let device = before(&["ports", "tc"]).or_else(|| after(&["infiniband"]));
        let port = after(&["ports", "tc"]).and_then(number).unwrap_or(1);
        let rdma = Owner::Rdma(device, port);
        let pci = parts.iter().rev().find_map(|part| PciAddress::parse(part)).map(Owner::Pci);
        if let Some(meaning) = meaning(path) {
            let kind = match meaning {
                Meaning::Parameter(parameter) => Kind::Parameter(parameter),
                Meaning::CongestionControl => Kind::CongestionControl,
                Meaning::RoceDscp => Kind::Rdma("roce_dscp"),
                Meaning::RocePriority => Kind::Rdma("roce_prio"),
            };
            let device =
                device.or_else(|| parts.iter().rev().nth(1).copied().filter(|_| parts.contains(&"config")));
            return Some(Self { owner: pci.unwrap_or(Owner::Rdma(device, port)), kind });
        }
        let (owner, kind) = match parts[..] {
            [.., "roce_rp", "enable", priority] => (netdev, Kind::Reaction(number(priority)?)),
            [.., "roce_np", "enable", priority] => (netdev, Kind::Notification(number(priority)?)),
            [.., "hw_counters", name] => (rdma, Kind::Counter(rdma_counter(name)?)),
            [.., table @ ("gids" | "types" | "ndevs"), index] => (rdma, Kind::Gid(table, number(index)?)),
            [.., "ports", _, name @ ("state" | "rate" | "link_layer")] => (rdma, Kind::Rdma(name)),
            [.., name @ ("default_roce_tos" | "default_roce_mode")]
            | [.., "tc", _, name @ "traffic_class"] => (rdma, Kind::Rdma(name)),
            [.., device, name @ ("fw_ver" | "node_type" | "parent")]
                if name != "parent" || crate::nics::is_rdma_device(device) =>
            {
                (Owner::Rdma(Some(device), 1), Kind::Rdma(name))
            }
            [.., "qos", name @ ("buffer_size" | "prio2buffer" | "maxrate")]
            | [.., name @ "pfc_stall_prevention"] => (netdev, Kind::Netdev(name)),
            [.., "net", _, name @ ("mtu" | "speed" | "operstate" | "address")]
            | [.., "net", _, "bonding", name @ ("slaves" | "mode")] => (netdev, Kind::Netdev(name)),
            [.., "net", _, "device", name] if PCI_FILES.contains(&name) => (netdev, Kind::Pci(name)),
            [.., "infiniband", _, "device", name] if PCI_FILES.contains(&name) => (rdma, Kind::Pci(name)),
            [.., name] if PCI_FILES.contains(&name) => (pci?, Kind::Pci(name)),
            [.., name] => {
                let by_address = pci.filter(|_| parts.contains(&"cc_params"));
                (by_address.unwrap_or(netdev), Kind::Parameter(DcqcnParameter::from_name(name)?))
            }
            [] => return None,
        };
        Some(Self { owner, kind })
    }

    /// Whether its content has several lines.
    pub fn is_table(&self) -> bool {
        matches!(self.kind, Kind::Netdev("buffer_size" | "prio2buffer") | Kind::Rdma("traffic_class"))
    }

    pub fn observe(&self, host: &mut Host, content: &str, origin: &Origin) -> bool {
        self.try_observe(host, content.trim(), origin).is_some()
    }

    fn try_observe(&self, host: &mut Host, content: &str, origin: &Origin) -> Option<()> {
        let integer = || parse_integer(content);
        match self.kind {
            Kind::Netdev("slaves") => {
                let Owner::Netdev(Some(bond)) = self.owner else { return None };
                content.split_whitespace().for_each(|member| host.add_bond_member(bond, member, origin));
            }
            Kind::Netdev(name) => observe_netdev(self.netdev(host)?, name, content, origin)?,
            Kind::Rdma(name) => observe_rdma(self.rdma_port(host)?, name, content, origin)?,
            Kind::Pci(name) => observe_pci(self.pci(host)?, name, content, origin)?,
            Kind::Gid(table, index) => observe_gid(self.rdma_port(host)?, table, index, content, origin)?,
            // ionic reports a counter that it cannot read as all ones.
            Kind::Counter(_) if integer()? == u64::MAX => {}
            Kind::Counter(counter) => {
                self.rdma_port(host)?.counters.record(counter, integer()?, origin.clone())
            }
            Kind::Parameter(parameter) => {
                let value = integer()?.try_into().ok()?;
                self.dcqcn(host).parameter_mut(parameter).observe(value, origin.clone());
            }
            Kind::Reaction(priority) => {
                self.dcqcn(host).reaction[priority.index()].observe(on_off(content)?, origin.clone())
            }
            Kind::Notification(priority) => {
                self.dcqcn(host).notification[priority.index()].observe(on_off(content)?, origin.clone())
            }
            Kind::CongestionControl => {
                let (is_on, dcqcn) = (integer()? != 0, self.dcqcn(host));
                dcqcn
                    .reaction
                    .iter_mut()
                    .chain(&mut dcqcn.notification)
                    .for_each(|flag| flag.observe(is_on, origin.clone()));
            }
        }
        Some(())
    }

    pub fn miss(&self, host: &mut Host, gap: Gap) {
        match self.kind {
            Kind::Parameter(parameter) => self.dcqcn(host).parameter_mut(parameter).miss(gap),
            Kind::Reaction(priority) => self.dcqcn(host).reaction[priority.index()].miss(gap),
            Kind::Notification(priority) => self.dcqcn(host).notification[priority.index()].miss(gap),
            Kind::Rdma("traffic_class") => {
                self.rdma_port(host).into_iter().for_each(|port| port.forced_tos.miss(gap.clone()))
            }
            // The directory is missing until someone makes it, which hides the value but does not rule it out.
            Kind::Rdma("default_roce_tos") if matches!(gap, Gap::Denied) => {
                self.rdma_port(host).into_iter().for_each(|port| port.cm_tos.miss(Gap::Denied));
            }
            _ => {}
        }
    }

    fn netdev<'h>(&self, host: &'h mut Host) -> Option<&'h mut Netdev> {
        let Owner::Netdev(name) = self.owner else { return None };
        Some(host.netdev_mut(name.unwrap_or(UNNAMED)))
    }

    fn rdma_port<'h>(&self, host: &'h mut Host) -> Option<&'h mut RdmaPort> {
        let Owner::Rdma(device, port) = self.owner else { return None };
        Some(host.rdma_port_mut(device.unwrap_or(UNNAMED), port))
    }

    fn pci<'h>(&self, host: &'h mut Host) -> Option<&'h mut PciDevice> {
        Some(match self.owner {
            Owner::Pci(address) => host.pci_mut(address),
            Owner::Netdev(_) => &mut self.netdev(host)?.pci,
            Owner::Rdma(..) => &mut self.rdma_port(host)?.pci,
        })
    }

    fn dcqcn<'h>(&self, host: &'h mut Host) -> &'h mut Dcqcn {
        match self.owner {
            Owner::Netdev(name) => &mut host.netdev_mut(name.unwrap_or(UNNAMED)).dcqcn,
            Owner::Rdma(device, port) => &mut host.rdma_port_mut(device.unwrap_or(UNNAMED), port).dcqcn,
            Owner::Pci(address) => &mut host.pci_mut(address).dcqcn,
        }
    }
}

/// What a vendor's own file holds.
fn meaning(path: &str) -> Option<Meaning> {
    let ends_in =
        |end: &str| path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let mut known = nics::ALL.0.iter().flat_map(|profile| profile.meanings);
    known.find(|(end, _)| ends_in(end)).map(|&(_, meaning)| meaning)
}

fn observe_netdev(netdev: &mut Netdev, name: &str, content: &str, origin: &Origin) -> Option<()> {
    let (qos, quote) = (&mut netdev.qos, || origin.clone());
    let rows = || content.lines().map(str::trim).filter(|row| row.starts_with(|c: char| c.is_ascii_digit()));
    let column = |index: usize| rows().map(move |row| row.split_whitespace().nth(index).unwrap_or_default());
    match name {
        "mtu" => netdev.mtu.observe(number(content)?, quote()),
        "mode" => netdev.active_backup.observe(content.starts_with("active-backup"), quote()),
        "speed" if content == "-1" => {}
        "speed" => netdev.speed.observe(BitRate::from_mbps(number(content)?), quote()),
        "operstate" if content == "unknown" => {}
        "operstate" => netdev.up.observe(content == "up", quote()),
        "address" => netdev.mac.observe(content.to_lowercase(), quote()),
        // `auto` stands for any value but the default, so it says only that the time is not 8 s.
        "pfc_stall_prevention" if content == "auto" => {}
        "pfc_stall_prevention" if content == "default" => {
            netdev.stall_prevention.observe(Some(Interval::from_millis(8000)), quote())
        }
        "prio2buffer" => qos
            .priority_buffer
            .observe(eight(column(1), |word| number(word).filter(|&buffer: &u8| buffer < 8))?, quote()),
        "buffer_size" => {
            qos.buffer_sizes.observe(BufferSizes(eight(column(1), number)?), quote());
            qos.buffer_xoff.observe(eight(column(2), number)?, quote());
            qos.buffer_xon.observe(eight(column(3), number)?, quote());
            // This total counts two internal buffers that the one from DCB leaves out.
            let total =
                content.lines().find_map(|row| number(row.trim().strip_prefix("Port buffer size =")?));
            if let Some(total) = total.filter(|_| qos.buffer_total.readings().is_empty()) {
                qos.buffer_total.observe(Bytes(total), quote());
            }
        }
        "maxrate" => {
            for (class, kbps) in qos.classes.iter_mut().zip(eight(content.split_whitespace(), number)?) {
                class.rate_cap.observe(RateCap::from_kbps(kbps), quote());
            }
        }
        _ => return None,
    }
    Some(())
}

fn observe_rdma(port: &mut RdmaPort, name: &str, content: &str, origin: &Origin) -> Option<()> {
    let quote = || origin.clone();
    let is_word = !content.is_empty() && !content.contains(char::is_whitespace);
    match name {
        "state" => port.active.observe(is_active(content)?, quote()),
        "rate" => port.rate.observe(rate(content)?, quote()),
        "link_layer" => port.link_layer.observe(LinkLayer::from_name(content)?, quote()),
        "fw_ver" if is_word => port.firmware_version.observe(content.to_owned(), quote()),
        "node_type" if content.ends_with("RNIC") => port.is_iwarp.observe(true, quote()),
        "node_type" => {}
        "parent" if is_word => port.netdev.observe(content.to_owned(), quote()),
        "default_roce_tos" => port.cm_tos.observe(number(content)?, quote()),
        "default_roce_mode" => port.cm_version.observe(RoceVersion::from_name(content)?, quote()),
        "roce_dscp" => port.driver_dscp.observe(parse_integer(content)?.try_into().ok()?, quote()),
        "roce_prio" => port.driver_priority.observe(parse_integer(content)?.try_into().ok()?, quote()),
        "traffic_class" => {
            let (global, rules): (Vec<&str>, Vec<&str>) =
                content.lines().map(str::trim).partition(|row| row.starts_with("Global"));
            let forced = match global.first() {
                Some(row) => Some(number::<Tos>(row.strip_prefix("Global tclass=")?)?),
                None => None,
            };
            port.tos_rules.observe(rules.into_iter().map(TosRule::parse).collect::<Option<_>>()?, quote());
            port.forced_tos.observe(forced, quote());
        }
        _ => return None,
    }
    Some(())
}

fn observe_gid(port: &mut RdmaPort, table: &str, index: u32, content: &str, origin: &Origin) -> Option<()> {
    match table {
        "gids" => port.observe_gid(index, Gid::parse(content)?, None, None, origin),
        "types" => {
            let version = RoceVersion::from_name(content)?;
            port.gids.entry(index).or_default().version.observe(version, origin.clone());
        }
        _ if content.is_empty() || content.contains(' ') => return None,
        _ => port.gids.entry(index).or_default().netdev.observe(content.to_owned(), origin.clone()),
    }
    Some(())
}

fn observe_pci(device: &mut PciDevice, name: &str, content: &str, origin: &Origin) -> Option<()> {
    let link = if name.starts_with("max") { &mut device.max_link } else { &mut device.link };
    match name {
        "numa_node" if content == "-1" => {}
        "numa_node" => device.numa_node.observe(number(content)?, origin.clone()),
        "local_cpulist" => device.local_cpus.observe(content.to_owned(), origin.clone()),
        // A virtual function has no link of its own.
        _ if content.starts_with("Unknown") || content == "0" || content == "255" => {}
        _ if name.ends_with("width") => link.width.observe(number(content)?, origin.clone()),
        _ => link
            .speed
            .observe((number::<f64>(content.split_once(" GT/s")?.0)? * 1000.0) as u32, origin.clone()),
    }
    Some(())
}
