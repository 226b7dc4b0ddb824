//! Joins an RDMA port, the netdevs under it and its PCI function into the one thing that users call a port.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::{
    Dcqcn, Firmware, FirmwareSetting, Host, LinkLayer, Netdev, NetdevKind, Pause, PciAddress, PciDevice,
    RdmaPort, RdmaPortName, UNNAMED, Vendor,
};
use crate::counters::{Counter, Counters, Direction, Growth};
use crate::fact::{Fact, Known};
use crate::finding::Subject;
use crate::settings::Settings;
use crate::text::natural_order;
use crate::units::BitRate;

/// A physical port with the RDMA port on it. Parts that the evidence lacks are present but all unknown.
#[derive(Debug, Clone)]
pub struct HostPort<'a> {
    pub host: &'a Host,
    /// The physical netdev, where DCB and the priority counters are.
    pub name: Option<&'a str>,
    pub netdev: &'a Netdev,
    /// The VLANs, bonds and virtual functions between RDMA and the physical netdev.
    pub uppers: Vec<(&'a str, &'a Netdev)>,
    pub rdma_name: Option<&'a RdmaPortName>,
    pub rdma: &'a RdmaPort,
    pub pci_address: Option<PciAddress>,
    pub pci: &'a PciDevice,
    /// From whichever of the three places the driver keeps it.
    pub dcqcn: Cow<'a, Dcqcn>,
}

static UNSEEN_NETDEV: LazyLock<Netdev> = LazyLock::new(Netdev::default);
static UNSEEN_RDMA_PORT: LazyLock<RdmaPort> = LazyLock::new(RdmaPort::default);

impl Host {
    /// Every port that carries RDMA, or that the evidence treats as if it did. A bond gives one per member.
    pub fn ports(&self) -> Vec<HostPort<'_>> {
        let mut ports = Vec::new();
        let mut covered = BTreeSet::new();
        // Devices known only by name are probably the ports whose netdevs were shown.
        let shows_netdevs = self.devices.netdevs.values().any(Netdev::has_roce_evidence);
        let is_judged =
            |(name, _): &(&RdmaPortName, &RdmaPort)| !(shows_netdevs && self.is_only_listed(name));
        for (rdma_name, rdma) in self.devices.rdma_ports.iter().filter(is_judged) {
            let stack = self.stack_under(rdma);
            covered.extend(stack.iter().copied());
            let (physical, uppers): (Vec<&str>, Vec<&str>) =
                stack.into_iter().partition(|name| self.lower(name).is_empty());
            let members = physical.iter().copied().map(Some).chain(physical.is_empty().then_some(None));
            ports.extend(members.map(|name| HostPort::new(self, name, &uppers, Some((rdma_name, rdma)))));
        }
        for (name, netdev) in &self.devices.netdevs {
            if !covered.contains(name.as_str()) && netdev.lower.is_empty() && self.may_carry_rdma(netdev) {
                ports.push(HostPort::new(self, Some(name), &self.stacked_on(name), None));
            }
        }
        let with_dcqcn = self.devices.pci.iter().filter(|(_, pci)| !pci.dcqcn.parameters.is_empty());
        for (&address, pci) in with_dcqcn {
            if ports.iter().all(|port| port.pci_address != Some(address)) {
                let dcqcn = Cow::Borrowed(&pci.dcqcn);
                ports.push(HostPort {
                    pci_address: Some(address),
                    pci,
                    dcqcn,
                    ..HostPort::new(self, None, &[], None)
                });
            }
        }
        if ports.is_empty() && !self.devices.firmware.is_empty() {
            ports.push(HostPort::new(self, None, &[], None));
        }
        ports.sort_by(|a, b| natural_order(a.label(), b.label()));
        ports
    }

    /// Whether a netdev under no known RDMA port is worth judging: someone looked at its QoS, and it may have one.
    fn may_carry_rdma(&self, netdev: &Netdev) -> bool {
        let unplaced_rdma = self.devices.rdma_ports.values().any(|rdma| self.stack_under(rdma).is_empty());
        let no_map = self.devices.rdma_ports.is_empty() || unplaced_rdma;
        let rdma_driver = netdev.driver.value().is_some_and(|driver| Vendor::from_name(driver).is_some());
        netdev.has_roce_evidence() || no_map && (rdma_driver || !netdev.pause.readings().is_empty())
    }

    /// Whether nothing ties an RDMA port to a netdev.
    pub fn is_unplaced(&self, name: &RdmaPortName) -> bool {
        self.devices.rdma_ports.get(name).is_none_or(|rdma| self.stack_under(rdma).is_empty())
    }

    /// Whether the evidence has an RDMA port's name and nothing else.
    pub fn is_only_listed(&self, name: &RdmaPortName) -> bool {
        self.devices.rdma_ports.get(name).is_none_or(|rdma| rdma.counters.is_empty() && !rdma.has_readings())
    }

    fn has_addressed_rdma_port(&self) -> bool {
        self.devices.rdma_ports.values().any(RdmaPort::has_routable_gid)
    }

    fn lower(&self, name: &str) -> Vec<&str> {
        self.devices
            .netdevs
            .get(name)
            .into_iter()
            .flat_map(|netdev| netdev.lower.keys().map(String::as_str))
            .collect()
    }

    /// The netdevs that an RDMA port's addresses are on, and all below them.
    fn stack_under<'a>(&'a self, rdma: &'a RdmaPort) -> BTreeSet<&'a str> {
        let named = rdma.gids.values().map(|entry| &entry.netdev).chain([&rdma.netdev]);
        let mut pending: Vec<&str> = named.filter_map(Fact::value).map(String::as_str).collect();
        if pending.is_empty()
            && let Some(address) = rdma.pci_address.value()
        {
            let on_function =
                self.devices.netdevs.iter().filter(|(_, netdev)| netdev.pci_address.value() == Some(address));
            pending.extend(on_function.map(|(name, _)| name.as_str()).take(1));
        }
        let mut stack = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if stack.insert(name) {
                pending.extend(self.lower(name));
                // A bond's RDMA device may be listed with only one of the members.
                pending.extend(self.stacked_on(name).into_iter().filter(|upper| self.is_bond(upper)));
            }
        }
        let vlans: Vec<&str> =
            stack.iter().flat_map(|name| self.stacked_on(name)).filter(|name| self.is_vlan(name)).collect();
        stack.extend(vlans);
        stack
    }

    fn stacked_on(&self, name: &str) -> Vec<&str> {
        let above = self.devices.netdevs.iter().filter(|(_, netdev)| netdev.lower.contains_key(name));
        above.map(|(upper, _)| upper.as_str()).collect()
    }

    fn kind(&self, name: &str) -> Option<NetdevKind> {
        self.devices.netdevs.get(name)?.kind.value().copied()
    }

    fn is_bond(&self, name: &str) -> bool {
        self.kind(name) == Some(NetdevKind::Bond)
    }

    fn is_vlan(&self, name: &str) -> bool {
        matches!(self.kind(name), Some(NetdevKind::Vlan(_)))
    }
}

impl Netdev {
    /// Whether the evidence holds its DCB settings, congestion control or per-priority counters.
    pub fn has_roce_evidence(&self) -> bool {
        let is_by_priority = |counter| {
            matches!(
                counter,
                Counter::Bytes(..)
                    | Counter::Packets(..)
                    | Counter::PfcFrames(..)
                    | Counter::PfcMicros(..)
                    | Counter::RdmaBytes(_)
            )
        };
        self.qos.has_readings()
            || self.dcqcn.has_readings()
            || self.peer.qos.has_readings()
            || self.counters.names().any(is_by_priority)
    }
}

impl<'a> HostPort<'a> {
    fn new(
        host: &'a Host,
        name: Option<&'a str>,
        uppers: &[&'a str],
        rdma: Option<(&'a RdmaPortName, &'a RdmaPort)>,
    ) -> Self {
        let find = |name: &str| host.devices.netdevs.get(name).unwrap_or(&UNSEEN_NETDEV);
        let netdev = name.map_or(&*UNSEEN_NETDEV, find);
        let (rdma_name, rdma) = rdma.unzip();
        let rdma = rdma.unwrap_or(&UNSEEN_RDMA_PORT);
        let pci_address = netdev.pci_address.or(&rdma.pci_address).value().copied();
        let through_link = || if netdev.pci.has_readings() { &netdev.pci } else { &rdma.pci };
        let pci = pci_address.and_then(|address| host.devices.pci.get(&address)).unwrap_or_else(through_link);
        let mut dcqcn = Cow::Borrowed(&netdev.dcqcn);
        for other in [&pci.dcqcn, &rdma.dcqcn].into_iter().filter(|other| !other.is_untouched()) {
            dcqcn.to_mut().absorb(other);
        }
        Self {
            host,
            name: name.filter(|&name| name != UNNAMED),
            netdev,
            uppers: uppers.iter().map(|&upper| (upper, find(upper))).collect(),
            rdma_name: rdma_name.filter(|name| name.device != UNNAMED),
            rdma,
            pci_address,
            pci,
            dcqcn,
        }
    }

    pub fn rdma_device(&self) -> Option<&'a str> {
        self.rdma_name.map(|name| name.device.as_str())
    }

    /// The best name that the evidence has for it; empty if it has none.
    pub fn label(&self) -> &'a str {
        self.name.or(self.rdma_device()).unwrap_or(UNNAMED)
    }

    pub fn subject(&self) -> Subject {
        Subject {
            port: self.name.map(str::to_owned),
            rdma_device: self.rdma_device().map(str::to_owned),
            ..Subject::device(&self.host.name)
        }
    }

    /// The physical netdev and those above it.
    pub fn netdevs(&self) -> impl Iterator<Item = &'a Netdev> + '_ {
        std::iter::once(self.netdev).chain(self.uppers.iter().map(|&(_, netdev)| netdev))
    }

    pub fn vendor(&self) -> Option<Vendor> {
        let by_driver = self.netdev.driver.value().and_then(|driver| Vendor::from_name(driver));
        let by_rdma = || self.rdma.vendor.value().copied().or_else(|| Vendor::from_name(self.rdma_device()?));
        by_driver.or_else(by_rdma)
    }

    pub fn speed(&self) -> &'a Fact<BitRate> {
        self.netdev.speed.or(&self.rdma.rate)
    }

    /// As reported, or else the largest that fits the interface's MTU with RoCE's headers.
    pub fn roce_mtu(&self) -> Option<(u32, &'a crate::Origin)> {
        if let Some(active) = self.rdma.active_mtu.known() {
            return Some((active.value, &active.origin));
        }
        let mtu = self.netdevs().filter_map(|netdev| netdev.mtu.known()).min_by_key(|mtu| mtu.value)?;
        Some((RdmaPort::mtu_within(mtu.value), &mtu.origin))
    }

    pub fn is_down(&self) -> bool {
        self.netdev.up.value() == Some(&false) || self.rdma.active.value() == Some(&false)
    }

    /// A spare port, whose settings harm nobody: it has no address, or is down, and no RDMA traffic moves.
    pub fn is_unused(&self) -> bool {
        let grew = |counter| self.growth(counter).is_some_and(|growth| growth.amount > 0);
        let is_busy = Direction::BOTH
            .into_iter()
            .any(|way| grew(Counter::RdmaBytes(way)) || grew(Counter::RdmaPackets(way)));
        let is_spare = match self.has_address() {
            Some(true) => false,
            // Link-local GIDs are enough for RoCE, so a lone port that is up is still judged.
            Some(false) => self.is_down() || self.host.has_addressed_rdma_port() && !self.has_pfc(),
            None => self.is_down() && !self.netdev.has_roce_evidence(),
        };
        is_spare && !is_busy
    }

    fn has_pfc(&self) -> bool {
        self.netdev.qos.pfc.value().is_some_and(|pfc| !pfc.is_empty())
    }

    /// Soft-RoCE on an ordinary netdev: there is no QoS to judge.
    pub fn lacks_dcb(&self) -> bool {
        self.vendor() == Some(Vendor::Software) && !self.netdev.qos.has_readings()
    }

    pub fn pause_in_effect(&self) -> &'a Fact<Pause> {
        self.netdev.negotiated_pause.or(&self.netdev.pause)
    }

    pub fn is_infiniband(&self) -> bool {
        let by_firmware =
            || self.firmware_setting("LINK_TYPE")?.effective().value().map(|value| value.name() == "IB");
        self.rdma.link_layer.value().map(|&layer| layer == LinkLayer::InfiniBand).or_else(by_firmware)
            == Some(true)
    }

    /// Whether RDMA runs on a virtual function whose physical function is out of sight.
    pub fn is_bare_virtual_function(&self) -> bool {
        self.netdev.kind.value() == Some(&NetdevKind::VirtualFunction)
    }

    /// Whether it has an address that other hosts could use. `None` if its addresses were not listed.
    pub fn has_address(&self) -> Option<bool> {
        let routable = |address: &ipnet::IpNet| !matches!(address, ipnet::IpNet::V6(net) if net.addr().is_unicast_link_local());
        if self.rdma.has_routable_gid() || self.netdevs().any(|netdev| netdev.addresses.keys().any(routable))
        {
            return Some(true);
        }
        self.rdma.gids_complete.value().map(|_| false)
    }

    /// The card's firmware settings, if they were queried.
    pub fn firmware(&self) -> Option<&'a Firmware> {
        let cards = &self.host.devices.firmware;
        let is_mine = |name: &str, card: &Firmware| {
            let on_card = card.pci_address.value().zip(self.pci_address).is_some_and(|(a, b)| a.same_card(b));
            on_card || Some(name) == self.rdma_device() || Some(name) == self.name
        };
        let named = cards.iter().find(|(name, card)| is_mine(name, card)).map(|(_, card)| card);
        // One card that cannot be placed belongs to whatever ports cannot be ruled out.
        let only = cards.values().next().filter(|card| {
            cards.len() == 1 && (self.pci_address.is_none() || card.pci_address.value().is_none())
        });
        named.or(only.filter(|_| matches!(self.vendor(), None | Some(Vendor::ConnectX))))
    }

    /// The port's number in firmware setting names: 1 for `LINK_TYPE_P1`.
    pub fn firmware_port(&self) -> u8 {
        let from_name = || self.name?.rsplit_once("np")?.1.parse::<u8>().ok();
        let index = self.pci_address.map(|address| address.function).or_else(from_name);
        index.filter(|&index| index < 4).map_or(1, |index| index + 1)
    }

    /// A per-port firmware setting, by its name without `_P1` or `_P2`.
    pub fn firmware_setting(&self, stem: &str) -> Option<&'a FirmwareSetting> {
        self.firmware()?.settings.get(&format!("{stem}_P{}", self.firmware_port()))
    }

    fn counters_with(&self, counter: Counter) -> &'a Counters {
        let (wire, rdma) = (&self.netdev.counters, &self.rdma.counters);
        if rdma.series(counter).len() > wire.series(counter).len() { rdma } else { wire }
    }

    /// The readings, oldest first.
    pub fn series(&self, counter: Counter) -> &'a [Known<u64>] {
        self.counters_with(counter).series(counter)
    }

    pub fn total(&self, counter: Counter) -> Option<&'a Known<u64>> {
        self.counters_with(counter).total(counter)
    }

    pub fn growth(&self, counter: Counter) -> Option<Growth<'a>> {
        self.counters_with(counter).growth(counter)
    }
}
