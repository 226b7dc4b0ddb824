//! Changes to a host: what would be written, and what was.

mod device;
mod port;
mod record;
mod setting;
mod state;

pub use device::{Device, Journal, Unread, Write};
pub use port::{Driver, Port};
pub use record::{Kind, Persistence, Record, Saved, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use setting::{Buffers, DscpEntries, Ets, Key, Setting};
pub use state::State;

use crate::named_values;

/// What an intent would change on one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub device: String,
    /// Every covered port, in the order in which they are changed.
    pub ports: Vec<PortPlan>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PortPlan {
    pub port: Port,
    pub changes: Vec<Change>,
    /// Why the plan cannot be applied.
    pub blockers: Vec<String>,
    pub notes: Vec<String>,
    /// Everything that was read.
    pub seen: State,
    /// The settings that change, and those that a driver may upset on the way.
    pub target: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub key: Key,
    /// The key, in words.
    pub setting: String,
    /// Null if it could not be read, in which case it may be right already.
    pub before: Option<String>,
    pub after: String,
    pub impact: Impact,
    /// What an undo cannot bring back.
    pub not_undoable: Option<String>,
}

/// What a change does to traffic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    Hitless,
    /// The link stays up, but the driver rebuilds its queues and may lose what is in them.
    QueueRestart,
    LinkFlap,
    /// Nothing changes until the next boot.
    Reboot,
}

named_values!(Impact {
    Hitless: "hitless",
    QueueRestart: "restarts queues",
    LinkFlap: "flaps the link",
    Reboot: "needs a reboot"
});

impl Plan {
    pub fn changes(&self) -> impl Iterator<Item = (&Port, &Change)> {
        self.ports.iter().flat_map(|plan| plan.changes.iter().map(|change| (&plan.port, change)))
    }

    pub fn blockers(&self) -> impl Iterator<Item = (&Port, &str)> {
        self.ports.iter().flat_map(|plan| plan.blockers.iter().map(|reason| (&plan.port, reason.as_str())))
    }

    pub fn has(&self, impact: Impact) -> bool {
        self.changes().any(|(_, change)| change.impact == impact)
    }

    /// Whether there is nothing to change, and nothing that cannot be.
    pub fn is_idle(&self) -> bool {
        self.is_empty() && self.blockers().next().is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.changes().next().is_none()
    }
}
