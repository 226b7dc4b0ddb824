//! Everything that the evidence says.

use crate::cabling::Cable;
use crate::capture::Capture;
use crate::host::Host;
use crate::origin::Origin;
use crate::switch::Switch;

#[derive(Debug, Clone, Default)]
pub struct Fabric {
    /// In natural order of name.
    pub hosts: Vec<Host>,
    /// In natural order of name.
    pub switches: Vec<Switch>,
    /// From cabling plans.
    pub cables: Vec<Cable>,
    pub captures: Vec<Capture>,
    /// Files, and lines about QoS, that were not understood.
    pub unread: Vec<Unread>,
}

impl Fabric {
    /// Whether nothing at all was recognised.
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.switches.is_empty() && self.captures.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct Unread {
    /// The host or switch, if known.
    pub device: String,
    pub origin: Origin,
    pub reason: String,
}
