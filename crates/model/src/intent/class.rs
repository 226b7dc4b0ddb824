//! Traffic classes: the part of an intent that hosts and switches share.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use super::spelling::{OneOrMany, one_or_many};
use crate::host::RateCap;
use crate::units::{BitRate, Bytes, Dscp, Interval, Priority};

/// The name of the traffic that is in no class.
pub const OTHER: &str = "other";

/// One kind of traffic, on a priority of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// Letters, digits, `-` and `_`.
    pub name: String,
    /// The DSCPs that belong to it. Applications are told to use the first.
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany<Dscp>")]
    pub dscp: Vec<Dscp>,
    pub priority: Priority,
    /// Whether PFC pauses it.
    pub lossless: Option<bool>,
    /// The percentage of the link that ETS guarantees it. It is not a cap.
    #[schemars(range(min = 1, max = 100))]
    pub share: Option<u8>,
    /// Served before every class that has a share.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strict: bool,
    /// The most that a NIC sends in it.
    pub rate_cap: Option<RateCap>,
    /// The size of a NIC receive buffer for it alone. Setting one takes sizing from the firmware.
    pub buffer: Option<Bytes>,
    /// The fill of a switch's ingress buffer at which it sends a pause.
    pub pfc_threshold: Option<Bytes>,
    /// When switches mark its packets, on ports whose speed `ecn_by_speed` does not list.
    pub ecn: Option<Ecn>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Ecn>")]
    pub ecn_by_speed: BTreeMap<BitRate, Ecn>,
}

impl Class {
    /// A class that says nothing but its priority.
    pub fn new(name: &str, priority: Priority) -> Self {
        Self {
            name: name.to_owned(),
            dscp: Vec::new(),
            priority,
            lossless: None,
            share: None,
            strict: false,
            rate_cap: None,
            buffer: None,
            pfc_threshold: None,
            ecn: None,
            ecn_by_speed: BTreeMap::new(),
        }
    }

    /// The marking on a switch port of this speed.
    pub fn ecn_at(&self, speed: BitRate) -> Option<Ecn> {
        self.ecn_by_speed.get(&speed).copied().or(self.ecn)
    }
}

/// Marking rises from none at a queue of `min` to `probability_percent` at `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ecn {
    pub min: Bytes,
    pub max: Bytes,
    #[schemars(range(min = 1, max = 100))]
    pub probability_percent: u8,
}

/// How congestion notifications are marked. Unless a class has their priority, they get a strict queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cnp {
    pub dscp: Dscp,
    pub priority: Priority,
}

/// Every priority that no class has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Other {
    /// `false` turns PFC off on them all, the CNPs' priority included.
    pub lossless: Option<bool>,
    /// The percentage of the link that ETS guarantees them together.
    #[schemars(range(min = 1, max = 100))]
    pub share: Option<u8>,
    /// The size of the NIC receive buffer that they share.
    pub buffer: Option<Bytes>,
}

/// The switches' PFC watchdog, which unblocks a queue that stays paused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Watchdog {
    pub enabled: bool,
    /// How long a queue may stay paused. Left out, it is the platform's usual time.
    pub detection: Option<Interval>,
    /// How long before pauses are obeyed again. Left out, it is the platform's usual time.
    pub recovery: Option<Interval>,
}

/// ETS shares for one range of the signal that `rocectl adapt` follows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The signal from which it applies. The lowest profile also covers everything below.
    pub from: f64,
    /// By class name, and `other`.
    pub shares: BTreeMap<String, u8>,
}
