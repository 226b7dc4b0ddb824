//! Turns a missing fact into the command that would supply it.

use rocectl_model::host::{HostPort, Vendor};
use rocectl_model::text::shell_word;
use rocectl_model::{Fact, Gap, Known};

use crate::engine::Undecided;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    Pfc,
    Trust,
    DscpMap,
    Ets,
    RateCap,
    Buffers,
    DcbxOwner,
    Pause,
    StallPrevention,
    Mtu,
    Speed,
    Tos,
    VlanPriority,
    Dcqcn,
    CnpMarking,
    Lldpad,
    Peer,
    Firmware,
    Counters,
}

impl Ask {
    /// The fact, or why the rule is undecided for this port.
    pub fn of<'f, T>(self, port: &HostPort<'_>, fact: &'f Fact<T>) -> Result<&'f Known<T>, Undecided> {
        fact.get().map_err(|gap| self.missing(port, gap))
    }

    pub fn missing(self, port: &HostPort<'_>, gap: &Gap) -> Undecided {
        let is_physical =
            !matches!(self, Self::Tos | Self::Mtu | Self::Counters | Self::Lldpad | Self::VlanPriority);
        if is_physical && port.is_bare_virtual_function() {
            let next = "rocectl check    # on the hypervisor";
            return Undecided::new("QoS is set on the physical function, which was not seen", next);
        }
        if is_physical && port.netdev.is_bond() {
            let next = format!("cat /proc/net/bonding/{}", netdev(port));
            return Undecided::new("QoS is set on the bond's members, which were not seen", next);
        }
        let next = match gap {
            Gap::Denied => format!("sudo {}", self.live_command().unwrap_or("rocectl check")),
            Gap::Unsupported if port.vendor() == Some(Vendor::Amd) => "nicctl show qos".to_owned(),
            _ => self
                .live_command()
                .filter(|_| is_live(port))
                .map_or_else(|| self.command(port), str::to_owned),
        };
        let lacks_netdev = next.contains("NETDEV") && port.rdma_device().is_some();
        Undecided::because(
            self.what(),
            gap,
            if lacks_netdev { format!("rdma link    # gives NETDEV\n{next}") } else { next },
        )
    }

    pub fn not_seen(self, port: &HostPort<'_>) -> Undecided {
        self.missing(port, &Gap::NotCollected)
    }

    fn what(self) -> &'static str {
        match self {
            Self::Pfc => "PFC",
            Self::Trust => "the trust mode",
            Self::DscpMap => "the DSCP map",
            Self::Ets => "ETS",
            Self::RateCap => "the rate cap",
            Self::Buffers => "the buffer layout",
            Self::DcbxOwner => "the DCBX mode",
            Self::Pause => "global pause",
            Self::StallPrevention => "stall prevention",
            Self::Mtu => "the MTU",
            Self::Speed => "the speed",
            Self::Tos => "the ToS that RoCE uses",
            Self::VlanPriority => "the VLAN priority that RoCE uses",
            Self::Dcqcn => "DCQCN's state",
            Self::CnpMarking => "the marking of CNPs",
            Self::Lldpad => "whether lldpad runs",
            Self::Peer => "what the switch advertises",
            Self::Firmware => "the firmware configuration",
            Self::Counters => "a second reading of the counters under load",
        }
    }

    /// For what a live check leaves out unless it is asked.
    fn live_command(self) -> Option<&'static str> {
        match self {
            Self::Tos => Some("rocectl check --probe    # or --dscp N, if the application sets it"),
            Self::Dcqcn | Self::Firmware => Some("rocectl check --firmware"),
            Self::Counters => Some("rocectl check --interval 10s    # under load"),
            _ => None,
        }
    }

    fn command(self, port: &HostPort<'_>) -> String {
        let name = netdev(port);
        let dcb = |object: &str| {
            if has_mlnx_qos(port) {
                format!("mlnx_qos -i {name}")
            } else {
                format!("dcb {object} show dev {name}")
            }
        };
        let is_connectx = matches!(port.vendor(), None | Some(Vendor::ConnectX));
        // Only MLNX_OFED has the host-wide traffic class, and the files under `ecn`.
        let is_inbox = is_connectx && matches!(port.rdma.forced_tos.get(), Err(Gap::Unsupported));
        let broadcom = || format!("grep . /sys/kernel/config/bnxt_re/{}/ports/1/cc/*", rdma_device(port));
        match self {
            Self::Pfc => dcb("pfc"),
            Self::Trust | Self::DscpMap => dcb("app"),
            Self::Ets => dcb("ets"),
            Self::Buffers => dcb("buffer"),
            Self::DcbxOwner => dcb("dcbx"),
            Self::RateCap => format!("mlnx_qos -i {name}"),
            Self::Pause => format!("ethtool -a {name}"),
            Self::StallPrevention => format!("ethtool --get-tunable {name} pfc-prevention-tout"),
            Self::Mtu if port.name.is_none() => format!("ibv_devinfo -d {}", rdma_device(port)),
            Self::Mtu => format!("ip link show {name}"),
            Self::Speed => format!("ethtool {name}"),
            Self::VlanPriority => "ip -d link show type vlan".to_owned(),
            Self::Tos if is_connectx && !is_inbox => {
                format!(
                    "cat {}/tc/1/traffic_class\ncma_roce_tos -d {}",
                    rdma_directory(port),
                    rdma_device(port)
                )
            }
            Self::Tos => {
                format!("cat /sys/kernel/config/rdma_cm/{}/ports/1/default_roce_tos", rdma_device(port))
            }
            Self::Dcqcn | Self::CnpMarking if port.vendor() == Some(Vendor::Broadcom) => broadcom(),
            Self::Dcqcn if port.vendor() == Some(Vendor::Intel) => {
                format!("cat /sys/kernel/config/irdma/{}/roce_dcqcn_enable", rdma_device(port))
            }
            Self::Dcqcn if is_inbox => format!("mlxconfig -d {} -e query", firmware_device(port)),
            Self::CnpMarking if is_inbox => "grep . /sys/kernel/debug/mlx5/*/cc_params/np_cnp_*".to_owned(),
            Self::Dcqcn if is_connectx => format!("grep . /sys/class/net/{name}/ecn/roce_?p/enable/*"),
            Self::CnpMarking => format!("grep . /sys/class/net/{name}/ecn/roce_np/cnp_*"),
            Self::Lldpad => "systemctl is-active lldpad".to_owned(),
            Self::Peer => format!("lldptool -t -n -i {name}"),
            Self::Firmware => format!("mlxconfig -d {} -e query", firmware_device(port)),
            Self::Counters | Self::Dcqcn => {
                let counters = format!("{}/ports/1/hw_counters/*", rdma_directory(port));
                format!("for i in 1 2; do date; ethtool -S {name}; grep . {counters}; sleep 10; done")
            }
        }
    }
}

/// Whether rocectl itself collected the evidence.
pub fn is_live(port: &HostPort<'_>) -> bool {
    port.host.system.privileged.known().is_some()
}

/// Whether the user has `mlnx_qos`, going by the evidence; `dcb` is what everyone else has.
pub fn has_mlnx_qos(port: &HostPort<'_>) -> bool {
    match port.netdev.qos.pfc.readings().first() {
        Some(pfc) => pfc.origin.text().starts_with("enabled"),
        None => port.vendor() == Some(Vendor::ConnectX) && !is_live(port),
    }
}

/// A name as a word of a command, or a placeholder if the evidence has none.
pub(super) fn word(name: Option<&str>, placeholder: &str) -> String {
    name.filter(|name| !name.starts_with('('))
        .map_or_else(|| placeholder.to_owned(), |name| shell_word(name).into_owned())
}

pub fn netdev(port: &HostPort<'_>) -> String {
    word(port.name, "NETDEV")
}

pub fn rdma_device(port: &HostPort<'_>) -> String {
    match (port.rdma_device(), port.name) {
        (None, Some(name)) if !name.starts_with('(') => {
            format!("$(ls /sys/class/net/{}/device/infiniband)", netdev(port))
        }
        (device, _) => word(device, "RDMA_DEVICE"),
    }
}

pub fn rdma_directory(port: &HostPort<'_>) -> String {
    match (port.rdma_device(), port.name) {
        (None, Some(_)) => format!("/sys/class/net/{}/device/infiniband/*", netdev(port)),
        _ => format!("/sys/class/infiniband/{}", rdma_device(port)),
    }
}

pub fn firmware_device(port: &HostPort<'_>) -> String {
    let address = port.pci_address.or_else(|| port.firmware()?.pci_address.value().copied());
    address.map_or_else(|| word(port.rdma_device(), "PCI_ADDRESS"), |address| address.to_string())
}
