//! A port's PFC profile, its deadlock detection and its ingress buffers.

use std::collections::BTreeMap;

use rocectl_model::switch::{
    Amount, BufferGroup, Headroom, PfcMode, SharedLimit, SwitchPort, Watchdog, WatchdogAction,
};
use rocectl_model::units::Interval;
use rocectl_model::{Bytes, Fact, Gap, Priority, PrioritySet};

use super::{Family, Huawei, slot};
use crate::switches::notes::Notes;
use crate::switches::parts::{amount, only};
use crate::switches::views::{Entry, View, ports};

/// Every profile has it until `undo priority 3`.
pub const DEFAULT_PRIORITY: Priority = Priority::of::<3>();
pub const TIMERS: [&str; 2] = ["deadlock-detect", "deadlock-recovery"];
pub const UNIT_KEY: &str = "dcb pfc deadlock-detect interval";
pub const DEFAULT_UNIT_MILLIS: u64 = 10;
pub const DEFAULT_UNITS: u64 = 10;
const DEFAULT_TIMER_MILLIS: u64 = 100;

impl Huawei<'_> {
    pub(super) fn read_pfc(&self, port: &mut SwitchPort, view: &View, notes: &mut Notes) {
        let enable = view.get("dcb pfc enable");
        let profile = self.config.bound("dcb pfc", enable, notes);
        let mode = match (self.config.global.get("dcb pfc global disable"), enable, &profile) {
            (Some(disable), ..) => disable.fact(PfcMode::Off),
            (None, Some(enable), Ok(Some(_)) | Err(_)) => {
                let modes = [("manual", PfcMode::On), ("auto", PfcMode::Auto)];
                enable.read(modes.iter().find(|(word, _)| enable.value()[2] == *word).map(|it| it.1), notes)
            }
            _ => notes.by_default(PfcMode::Off, "PFC is off without `dcb pfc enable`"),
        };
        let priorities = match &profile {
            Ok(Some(profile)) => priorities(profile, notes),
            Ok(None) => Fact::default(),
            Err(gap) => Fact::unknown(gap.clone()),
        };
        ports::set_pfc(port, mode, priorities);
        port.watchdog =
            self.watchdog(port, view, profile.ok().flatten(), notes).unwrap_or_else(Fact::unknown);
    }

    fn watchdog(
        &self,
        port: &SwitchPort,
        view: &View,
        profile: Option<&View>,
        notes: &mut Notes,
    ) -> Result<Fact<Option<Watchdog>>, Gap> {
        let (global, mut cited) = (&self.config.global, None);
        let mut number = |entry: Option<&Entry>, default: u64| {
            let Some(entry) = entry else { return Ok(default) };
            cited = Some(entry.origin().clone());
            entry.first().parse::<u16>().map(u64::from).map_err(|_| notes.not_understood(entry.origin()))
        };
        let unit = number(global.get(UNIT_KEY), DEFAULT_UNIT_MILLIS)?;
        let paused = port.pfc.priorities.value().copied().filter(|set| !set.is_empty());
        let mut times = [Vec::new(), Vec::new()];
        for (times, timer) in times.iter_mut().zip(TIMERS) {
            if let Some(entry) = global.get(&format!("dcb pfc {timer} timer")) {
                times.push(number(Some(entry), DEFAULT_TIMER_MILLIS)?);
                continue;
            }
            for priority in paused.unwrap_or(only(DEFAULT_PRIORITY)).iter() {
                let entry =
                    profile.and_then(|profile| profile.get(&format!("priority {priority} {timer} time")));
                times.push(unit * number(entry, DEFAULT_UNITS)?);
            }
        }
        let behaviour = global.get(&format!("dcb pfc deadlock recovery-behavior slot {}", slot(&port.name)));
        let trigger = view.get("port pfc-deadlock trigger").filter(|trigger| trigger.first() == "error-down");
        let action = match (behaviour.map(Entry::first), self.family) {
            // With no time to recover in, it only counts the deadlock and looks again.
            _ if times[1].contains(&0) => Some(WatchdogAction::Alert),
            _ if trigger.is_some() => Some(WatchdogAction::Disable),
            (Some("discard"), _) | (None, Family::Ce6866) => Some(WatchdogAction::Drop),
            (Some("forwarding"), _) | (None, Family::Ce6885) => Some(WatchdogAction::Forward),
            _ => None,
        };
        let is_seen = !notes.is_excerpt || cited.is_some();
        let [detection, recovery] = times.map(|times| {
            (is_seen && times.iter().all(|time| *time == times[0])).then(|| Interval::from_millis(times[0]))
        });
        let watchdog = Some(Watchdog { action, detection, recovery, ..Watchdog::default() });
        Ok(match cited.or(trigger.or(behaviour).map(|entry| entry.origin().clone())) {
            Some(origin) => Fact::new(watchdog, origin),
            None => notes.by_default(
                watchdog,
                "deadlock detection is always on, and 30 deadlocks in 20 s turn PFC off",
            ),
        })
    }

    pub(super) fn buffers(
        &self,
        port: &SwitchPort,
        view: &View,
        notes: &mut Notes,
    ) -> BTreeMap<u8, BufferGroup> {
        let group = |priority: Priority| {
            let mut group = BufferGroup::default();
            if self.family == Family::Ce6885 {
                group.headroom =
                    notes.assumed(Headroom::Fixed(Bytes(256_000)), "a queue has 256 kbytes of headroom");
            }
            for entry in view.under(&format!("dcb pfc buffer {priority}")) {
                read_buffer(entry, &mut group, notes);
            }
            (priority.get(), group)
        };
        port.pfc.priorities.value().copied().unwrap_or_default().iter().map(group).collect()
    }
}

fn priorities(profile: &View, notes: &mut Notes) -> Fact<PrioritySet> {
    let mut paused = notes.by_default(only(DEFAULT_PRIORITY), "a PFC profile has priority 3");
    for entry in profile.under("priority").filter(|entry| entry.line.word(2) == "pause") {
        let Ok(priority) = entry.line.word(1).parse() else { return notes.unread(entry.origin()) };
        let so_far = paused.value().copied().unwrap_or_default();
        paused =
            entry.fact(if entry.is_on() { so_far.with(priority) } else { so_far.without(only(priority)) });
    }
    paused
}

/// Some releases put several thresholds on one line.
fn read_buffer(entry: &Entry, group: &mut BufferGroup, notes: &mut Notes) {
    let words = entry.line.words_from(4);
    for part in words.chunk_by(|_, next| !matches!(*next, "xon" | "xoff" | "hdrm" | "guaranteed")) {
        match *part {
            ["hdrm", ref stated @ ..] => {
                let headroom = match size(stated) {
                    Some(Amount::Bytes(bytes)) => Some(Headroom::Fixed(bytes)),
                    Some(Amount::Cells(cells)) => Some(Headroom::Cells(cells)),
                    _ => None,
                };
                group.headroom = entry.read(headroom, notes);
            }
            ["xoff", ref stated @ ..] => group.limit = limit(entry, stated, notes),
            _ => {}
        }
    }
}

/// A number whose unit is kbytes unless it has one.
fn size(words: &[&str]) -> Option<Amount> {
    amount(words.first()?, words.get(1).unwrap_or(&"kbytes"))
}

/// The manual does not say what share of the buffer a dynamic threshold's number stands for, nor what a cell is.
pub fn limit(entry: &Entry, words: &[&str], notes: &mut Notes) -> Fact<SharedLimit> {
    let stated = words.strip_prefix(&["static"]).unwrap_or(words);
    match size(stated) {
        Some(Amount::Bytes(bytes)) => entry.fact(SharedLimit::Static(bytes)),
        None if !matches!(words, ["dynamic", _, ..]) => notes.unread(entry.origin()),
        _ => Fact::unknown(Gap::NoKnownDefault),
    }
}
