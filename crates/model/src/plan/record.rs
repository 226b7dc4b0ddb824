//! The journal's entries: all that another process needs to undo a change.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, Port, State};
use crate::named_values;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    pub id: u64,
    /// When it began, in RFC 3339.
    pub time: String,
    /// The kernel's name for the boot in which it was made.
    pub boot_id: String,
    /// What asked for it, such as the intent's file.
    pub source: String,
    pub kind: Kind,
    pub status: Status,
    pub ports: Vec<Saved>,
    pub persistence: Option<Persistence>,
    /// What the last undo could not restore.
    pub not_restored: Vec<String>,
}

impl Record {
    pub const VERSION: u32 = 1;

    /// What no undo brings back exactly, and on which ports.
    pub fn caveats(&self) -> BTreeMap<&str, Vec<&Port>> {
        let mut caveats = BTreeMap::<_, Vec<_>>::new();
        for saved in &self.ports {
            for caveat in saved.changes.iter().filter_map(|change| change.not_undoable.as_deref()) {
                caveats.entry(caveat).or_default().push(&saved.port);
            }
        }
        caveats
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    pub port: Port,
    pub link_was_up: bool,
    /// What an undo restores.
    pub before: State,
    pub changes: Vec<Change>,
}

/// The text of the intent that is reapplied at boot; null for none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Persistence {
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// An operator's change.
    Lasting,
    /// The persisted intent, after a boot or a driver reload.
    Reapplied,
    /// Settings that a running command holds, and restores when it ends.
    Temporary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Applying,
    Unconfirmed,
    Applied,
    Undoing,
    /// Undone on request.
    RolledBack,
    /// Undone because a step failed.
    Failed,
    /// Undone because nobody confirmed it.
    Expired,
    /// An undo left something changed.
    PartlyRestored,
}

named_values!(Status {
    Applying: "being applied, or cut short",
    Unconfirmed: "awaiting confirmation",
    Applied: "applied",
    Undoing: "being undone, or cut short",
    RolledBack: "rolled back",
    Failed: "failed and undone",
    Expired: "unconfirmed and undone",
    PartlyRestored: "only partly undone",
});

impl Status {
    /// Whether it must be confirmed or undone before anything else changes.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Applying | Self::Unconfirmed | Self::Undoing)
    }

    pub fn is_undone(self) -> bool {
        matches!(self, Self::RolledBack | Self::Failed | Self::Expired)
    }
}
