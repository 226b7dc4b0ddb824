//! Adds up the time for which each sender paused each priority.

use std::collections::BTreeMap;
use std::ops::Range;

use rocectl_model::capture::{Capture, Mac, PauseSender, PausedTime};
use rocectl_model::{BitRate, Priority};

use super::Sighting;
use super::copies::Copies;
use crate::frame::Pause;

const MOST_SENDERS: usize = 8192;
const COMMON_GBPS: [u64; 8] = [10, 25, 40, 50, 100, 200, 400, 800];
const BITS_PER_QUANTUM: u128 = 512;
const PICOS_PER_NANO: u128 = 1000;

#[derive(Default)]
pub struct Pauses {
    senders: BTreeMap<(Mac, Option<Priority>), (PauseSender, Vec<Timer>)>,
    copies: Copies,
    overflowed: bool,
}

/// The receiver's pause timer at one link speed, in picoseconds.
struct Timer {
    speed: BitRate,
    /// The present stretch of pause, up to when it will expire.
    stretch: Range<u128>,
    earlier: u128,
    longest_earlier: u128,
}

impl Pauses {
    pub fn add(&mut self, pause: Pause, sighting: Sighting, speed: Option<BitRate>, totals: &mut Capture) {
        // Equal frames in a row are what a pause looks like, so only another vantage makes one a copy.
        if self.copies.original_of((sighting.vantage.sender, pause), sighting, false, |_| false).is_some() {
            totals.duplicates += 1;
            return;
        }
        match pause {
            Pause::Global(quanta) => {
                totals.global_pause_frames += 1;
                self.set(None, quanta, sighting, speed);
            }
            Pause::PerPriority(times) => {
                totals.pfc_frames += 1;
                for (priority, quanta) in Priority::all().zip(times) {
                    if let Some(quanta) = quanta {
                        self.set(Some(priority), quanta, sighting, speed);
                    }
                }
            }
        }
    }

    fn set(&mut self, priority: Option<Priority>, quanta: u16, sighting: Sighting, speed: Option<BitRate>) {
        let key = (sighting.vantage.sender, priority);
        if self.senders.len() == MOST_SENDERS && !self.senders.contains_key(&key) {
            self.overflowed = true;
            return;
        }
        let (sender, timers) = self.senders.entry(key).or_insert_with(|| {
            let mut speeds: Vec<BitRate> =
                COMMON_GBPS.map(BitRate::from_gbps).into_iter().chain(speed).collect();
            speeds.sort();
            speeds.dedup();
            let sender = PauseSender {
                sender: key.0,
                priority,
                xoff_frames: 0,
                xon_frames: 0,
                first_packet: sighting.number,
                paused_ns: None,
                speed_bps: speed.map(|speed| speed.0),
                by_speed: Vec::new(),
            };
            (
                sender,
                speeds
                    .into_iter()
                    .map(|speed| Timer { speed, stretch: 0..0, earlier: 0, longest_earlier: 0 })
                    .collect(),
            )
        });
        *(if quanta == 0 { &mut sender.xon_frames } else { &mut sender.xoff_frames }) += 1;
        timers.iter_mut().for_each(|timer| timer.set(u128::from(sighting.time_ns) * PICOS_PER_NANO, quanta));
    }

    pub fn warning(&self) -> Option<String> {
        self.overflowed
            .then(|| format!("only the first {MOST_SENDERS} senders and priorities of pauses were followed"))
    }

    pub fn finish(self, span_ns: (u64, u64)) -> Vec<PauseSender> {
        let finish = |(mut sender, timers): (PauseSender, Vec<Timer>)| {
            sender.by_speed = timers.iter().map(|timer| timer.total(span_ns)).collect();
            sender.paused_ns =
                sender.speed_bps.and_then(|speed| sender.at(BitRate(speed))).map(|time| time.paused_ns);
            sender
        };
        self.senders.into_values().map(finish).collect()
    }
}

impl Timer {
    /// Each frame replaces what is left of the one before.
    fn set(&mut self, now: u128, quanta: u16) {
        let now = now.max(self.stretch.start);
        if now > self.stretch.end {
            self.earlier += self.present();
            self.longest_earlier = self.longest_earlier.max(self.present());
            self.stretch.start = now;
        }
        self.stretch.end =
            now + u128::from(quanta) * BITS_PER_QUANTUM * 1_000_000_000_000 / u128::from(self.speed.0.max(1));
    }

    fn present(&self) -> u128 {
        self.stretch.end - self.stretch.start
    }

    fn total(&self, (start_ns, end_ns): (u64, u64)) -> PausedTime {
        let nanos = |picos: u128| u64::try_from(picos / PICOS_PER_NANO).unwrap_or(u64::MAX);
        let paused_ns = nanos(self.earlier + self.present());
        let observed_ns = end_ns.max(nanos(self.stretch.end)) - start_ns;
        PausedTime {
            speed_bps: self.speed.0,
            paused_ns,
            longest_ns: nanos(self.longest_earlier.max(self.present())),
            share: paused_ns as f64 / observed_ns.max(1) as f64,
        }
    }
}
