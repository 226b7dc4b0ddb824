use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Key;
use crate::host::{HostPort, PciAddress, Vendor};

/// Where a port's settings are written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Port {
    /// The physical netdev.
    pub netdev: Option<String>,
    pub bond: Option<String>,
    pub rdma_device: Option<String>,
    pub rdma_port: u8,
    pub pci_address: Option<String>,
    pub driver: Driver,
}

/// Whose rules a port's DCB follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    Mlx5,
    Broadcom,
    Intel,
    /// Only the kernel's own rules are known.
    #[default]
    Other,
}

impl From<&HostPort<'_>> for Port {
    fn from(port: &HostPort<'_>) -> Self {
        Self {
            netdev: port.name.map(str::to_owned),
            bond: port.bond().map(|(name, _)| name.to_owned()),
            rdma_device: port.rdma_device().map(str::to_owned),
            rdma_port: port.rdma_name.map_or(1, |name| name.port),
            pci_address: port.pci_address.map(|address| address.to_string()),
            driver: match port.vendor() {
                Some(Vendor::ConnectX) => Driver::Mlx5,
                Some(Vendor::Broadcom) => Driver::Broadcom,
                Some(Vendor::Intel) => Driver::Intel,
                _ => Driver::Other,
            },
        }
    }
}

impl Port {
    pub fn label(&self) -> &str {
        let name = self.netdev.as_ref().or(self.rdma_device.as_ref()).or(self.pci_address.as_ref());
        name.map_or("the unnamed port", String::as_str)
    }

    /// The netdev whose MTU is the port's: a bond sets its members'.
    pub fn mtu_holder(&self) -> &str {
        self.bond.as_deref().unwrap_or(self.label())
    }

    /// Whether the two keep this setting in one place, as a bond's members do their RDMA settings.
    pub fn shares(&self, other: &Self, key: &Key) -> bool {
        let card = |port: &Self| PciAddress::parse(port.pci_address.as_deref()?);
        match key {
            Key::Mtu(_) => true,
            Key::Firmware(_) => card(self).zip(card(other)).is_some_and(|(a, b)| a.same_card(b)),
            _ if key.is_of_rdma_device() => {
                (&self.rdma_device, self.rdma_port) == (&other.rdma_device, other.rdma_port)
            }
            _ => self.label() == other.label(),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
