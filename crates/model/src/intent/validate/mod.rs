//! Refuses intents that contradict themselves or that no device could hold.

mod classes;
mod nic;

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Intent, VERSION};
use crate::host::{DcbxOwner, Trust};
use crate::units::Interval;

/// What is wrong with an intent, and at which key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct Invalid {
    /// As `class.0.share`.
    pub key: String,
    pub reason: String,
}

type Checked = Result<(), Invalid>;

fn require(holds: bool, key: impl Display, reason: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Invalid { key: key.to_string(), reason: reason.to_string() }) }
}

fn within<T: PartialOrd + Display>(value: Option<T>, range: RangeInclusive<T>, key: &str) -> Checked {
    let Some(value) = value else { return Ok(()) };
    let name = key.rsplit('.').next().unwrap_or(key);
    let (least, most) = (range.start(), range.end());
    require(range.contains(&value), key, format_args!("`{name}` is {value}, but must be {least} to {most}"))
}

fn is_word(text: &str, also: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}

impl Intent {
    /// [`Intent::parse`] has done this; call it on an intent built in code.
    pub fn validate(&self) -> Checked {
        require(self.version == VERSION, "version", format_args!("this release reads version {VERSION}"))?;
        within(self.mtu, 1280..=9978, "mtu")?;
        within(self.cable_metres, 1..=100_000, "cable_metres")?;
        let stall = self.stall_prevention.and_then(|time| time.0);
        within(stall, Interval::from_millis(80)..=Interval::from_millis(8000), "stall_prevention")?;
        let whole_millis = stall.is_none_or(|time| time.0.is_multiple_of(1_000_000));
        require(whole_millis, "stall_prevention", "it must be a whole number of milliseconds")?;
        for (index, class) in self.classes.iter().enumerate() {
            classes::validate_class(class, &self.classes[..index], &format!("class.{index}"))?;
        }
        self.validate_marking()?;
        self.validate_pause()?;
        self.validate_shares()?;
        self.validate_profiles()?;
        self.validate_rdma()?;
        self.validate_dcqcn()?;
        self.validate_firmware()
    }

    fn validate_marking(&self) -> Checked {
        let on_priority = |dscp| self.classes.iter().find(|class| class.dscp.contains(&dscp));
        if let Some(cnp) = self.cnp
            && let Some(class) = on_priority(cnp.dscp)
        {
            let reason =
                format!("DSCP {} is on priority {} in class `{}`", cnp.dscp, class.priority, class.name);
            require(class.priority == cnp.priority, "cnp.dscp", reason)?;
        }
        let first_with_dscp = self.classes.iter().position(|class| !class.dscp.is_empty());
        if let (Some(Trust::Pcp), Some(index)) = (self.trust, first_with_dscp) {
            require(false, format!("class.{index}.dscp"), "a DSCP picks no priority under trust = \"pcp\"")?;
        }
        let sets_dcb = self.mentions_pfc() || self.schedules();
        require(
            !(sets_dcb && self.dcbx == Some(DcbxOwner::Firmware)),
            "dcbx",
            "firmware that owns DCBX takes PFC and ETS from the switch; leave out `lossless` and `share`, or use \"host\"",
        )
    }

    fn validate_pause(&self) -> Checked {
        require(
            self.global_pause != Some(true) || self.lossless_priorities().is_empty(),
            "global_pause",
            "a port has either global pause or PFC, and a class is lossless",
        )?;
        require(self.other.lossless != Some(true), "other.lossless", "lossless traffic needs a [[class]]")?;
        let Some(watchdog) = self.watchdog else { return Ok(()) };
        for (time, key) in
            [(watchdog.detection, "watchdog.detection"), (watchdog.recovery, "watchdog.recovery")]
        {
            require(watchdog.enabled || time.is_none(), key, "the watchdog is not enabled")?;
            within(time, Interval::from_millis(10)..=Interval::from_millis(60_000), key)?;
        }
        Ok(())
    }
}
