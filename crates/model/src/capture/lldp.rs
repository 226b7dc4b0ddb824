use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::Mac;
use crate::host::Scheduling;
use crate::text::join;
use crate::units::{Priority, PrioritySet};

/// A station that sends LLDP, with the last thing that it said.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct LldpPeer {
    pub sender: Mac,
    /// The capture's interface or mirror session on which it was heard.
    pub interface: u64,
    pub frames: u64,
    /// How often what it advertises changed.
    pub changes: u64,
    /// The first packet with the present content.
    pub since_packet: u64,
    pub last_packet: u64,
    #[serde(flatten)]
    pub advertisement: Advertisement,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Advertisement {
    pub chassis_id: String,
    pub port_id: String,
    pub system_name: Option<String>,
    pub ieee: Option<Dcbx>,
    pub cee: Option<Dcbx>,
}

/// What one dialect of DCBX advertises. A feature that is absent or disabled is null.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Dcbx {
    pub pfc: Option<Pfc>,
    /// In CEE, the priority groups.
    pub ets: Option<Ets>,
    pub ets_recommendation: Option<Ets>,
    pub applications: Option<Vec<AppEntry>>,
    /// The priorities with 802.1Qau congestion notification.
    pub congestion_notification: Option<PrioritySet>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Pfc {
    pub willing: bool,
    /// How many classes can be lossless at once.
    pub capability: u8,
    pub priorities: PrioritySet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Ets {
    pub willing: bool,
    /// By priority. 15 is no class, or in CEE strict priority.
    pub priority_class: [u8; 8],
    /// By class.
    pub bandwidth_percent: [u8; 8],
    /// By class: 0 strict, 1 credit-based, 2 ETS, 255 the vendor's. Null in CEE.
    pub algorithm: Option<[u8; 8]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AppEntry {
    pub priority: Priority,
    pub selector: AppSelector,
    pub protocol: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AppSelector {
    Ethertype,
    TcpPort,
    UdpPort,
    AnyPort,
    Dscp,
    Reserved,
}

impl fmt::Display for Pfc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PFC on {}, {}willing", self.priorities.phrase(), if self.willing { "" } else { "not " })
    }
}

impl fmt::Display for Ets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "classes {}, bandwidth {}",
            join(self.priority_class, ","),
            join(self.bandwidth_percent, ",")
        )?;
        if let Some(algorithms) = self.algorithm {
            write!(f, ", {}", join(algorithms.map(Scheduling::name_of_code), ","))?;
        }
        if self.willing { f.write_str(", willing") } else { Ok(()) }
    }
}

impl AppEntry {
    /// The traffic that it is about, such as `UDP 4791`.
    pub fn traffic(self) -> String {
        let protocol = self.protocol;
        match self.selector {
            AppSelector::Ethertype => format!("EtherType {protocol:#06x}"),
            AppSelector::TcpPort => format!("TCP {protocol}"),
            AppSelector::UdpPort => format!("UDP {protocol}"),
            AppSelector::AnyPort => format!("port {protocol}"),
            AppSelector::Dscp => format!("DSCP {protocol}"),
            AppSelector::Reserved => format!("protocol {protocol}"),
        }
    }
}

impl fmt::Display for AppEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on priority {}", self.traffic(), self.priority)
    }
}
