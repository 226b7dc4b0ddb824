//! Strict and weighted classes with rate caps, by start-time fair queueing.

use std::cmp::Reverse;

use super::next_in_turn;
use crate::network::{NEVER, time_to_send};
use crate::scenario::EtsClass;

/// Virtual time for a byte at weight 1.
const BYTE_COST: u64 = 1 << 16;
/// How far a capped class may catch up after waiting for the port.
const BURST_BYTES: u64 = 16_384;

#[derive(Debug)]
struct Class {
    priorities: u8,
    last_priority: u8,
    is_strict: bool,
    byte_cost: u64,
    finish: u64,
    max_rate: Option<u64>,
    allowed_at: u64,
}

#[derive(Debug)]
pub(super) struct Scheduler {
    /// Strict classes first, highest priority first.
    classes: Vec<Class>,
    virtual_time: u64,
}

impl Scheduler {
    /// Priorities that no class names form one more, with the weight that is left of 100.
    pub fn new(listed: &[EtsClass]) -> Self {
        let class = |priorities, is_strict, weight: u64, max_rate| Class {
            priorities,
            last_priority: 0,
            is_strict,
            byte_cost: BYTE_COST / weight.max(1),
            finish: 0,
            max_rate,
            allowed_at: 0,
        };
        let weight = |listed: &EtsClass| u64::from(listed.weight.unwrap_or(0));
        let mut classes: Vec<Class> = listed
            .iter()
            .map(|each| class(each.priorities.0, each.strict, weight(each), each.max_rate.map(|rate| rate.0)))
            .collect();
        let rest = !listed.iter().fold(0, |mask, each| mask | each.priorities.0);
        classes.push(class(rest, false, 100u64.saturating_sub(listed.iter().map(weight).sum()), None));
        classes.sort_by_key(|class| Reverse((class.is_strict, class.priorities)));
        Self { classes, virtual_time: 0 }
    }

    /// The priority to serve, or else when a capped class may next send.
    pub fn choose(&self, waiting: u8, now: u64) -> Result<u8, u64> {
        let mut best: Option<&Class> = None;
        let mut retry_at = NEVER;
        for class in self.classes.iter().filter(|class| class.priorities & waiting != 0) {
            if class.allowed_at > now {
                retry_at = retry_at.min(class.allowed_at);
            } else if best.is_none_or(|best| !best.is_strict && class.finish < best.finish) {
                best = Some(class);
            }
        }
        best.map(|class| next_in_turn(class.priorities & waiting, class.last_priority)).ok_or(retry_at)
    }

    pub fn charge(&mut self, priority: u8, wire_bytes: u64, now: u64) {
        let Some(class) = self.classes.iter_mut().find(|class| class.priorities >> priority & 1 != 0) else {
            return;
        };
        class.last_priority = priority;
        if !class.is_strict {
            self.virtual_time = self.virtual_time.max(class.finish);
            class.finish = self.virtual_time + wire_bytes * class.byte_cost;
        }
        if let Some(rate) = class.max_rate {
            let earliest = now.saturating_sub(time_to_send(BURST_BYTES, rate));
            class.allowed_at = class.allowed_at.max(earliest) + time_to_send(wire_bytes, rate);
        }
    }
}
