//! Everything that the evidence says.

use crate::host::Host;
use crate::origin::Origin;

#[derive(Debug, Clone, Default)]
pub struct Fabric {
    /// In natural order of name.
    pub hosts: Vec<Host>,
    /// Files, and lines about QoS, that were not understood.
    pub unread: Vec<Unread>,
}

impl Fabric {
    /// Whether nothing at all was recognised.
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct Unread {
    /// The host or switch, if known.
    pub device: String,
    pub origin: Origin,
    pub reason: String,
}
