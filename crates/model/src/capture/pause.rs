use schemars::JsonSchema;
use serde::Serialize;

use super::Mac;
use crate::units::{BitRate, Priority};

/// The pauses that one station sent for one priority.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PauseSender {
    pub sender: Mac,
    /// Null for 802.3x pause, which stops every priority.
    pub priority: Option<Priority>,
    /// Frames that pause.
    pub xoff_frames: u64,
    /// Frames that resume.
    pub xon_frames: u64,
    pub first_packet: u64,
    /// Null unless the link's speed is known.
    pub paused_ns: Option<u64>,
    /// The link's speed, from `--speed` or the file.
    pub speed_bps: Option<u64>,
    /// A pause is counted in bit times, so here is what the frames mean at each speed, slowest first.
    pub by_speed: Vec<PausedTime>,
}

impl PauseSender {
    pub fn at(&self, speed: BitRate) -> Option<&PausedTime> {
        self.by_speed.iter().find(|time| time.speed_bps == speed.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct PausedTime {
    pub speed_bps: u64,
    pub paused_ns: u64,
    /// The longest stretch without a break.
    pub longest_ns: u64,
    /// Of the capture's duration, from 0 to 1.
    pub share: f64,
}
