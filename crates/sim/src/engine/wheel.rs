//! The event queue: a ring of short lists, one a tick, and a heap for the distant future.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::event::Event;
use crate::network::NEVER;

const SLOTS: std::ops::RangeInclusive<u64> = 256..=1 << 17;

/// Events of one tick come out in the order in which they went in.
pub(crate) struct Wheel {
    slots: Vec<Vec<Event>>,
    occupied: Vec<u64>,
    mask: u64,
    tick: u64,
    distant: BinaryHeap<Reverse<(u64, u64, Event)>>,
    distant_serial: u64,
    next_distant: u64,
}

impl Wheel {
    /// Events up to `reach` ticks ahead avoid the heap, within reason.
    pub fn new(reach: u64) -> Self {
        let slots = (reach + 2).clamp(*SLOTS.start(), *SLOTS.end()).next_power_of_two();
        Self {
            slots: vec![Vec::new(); slots as usize],
            occupied: vec![0; slots as usize / 64],
            mask: slots - 1,
            tick: 0,
            distant: BinaryHeap::new(),
            distant_serial: 0,
            next_distant: NEVER,
        }
    }

    pub fn reach(&self) -> u64 {
        self.mask
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    #[inline(always)]
    pub fn push(&mut self, tick: u64, event: Event) {
        if tick - self.tick > self.mask {
            return self.push_distant(
                tick,
                event.target,
                event.value,
                event.tag,
                event.size,
                (event.kind, event.flags),
            );
        }
        self.slot(tick).push(event);
    }

    /// Puts an event where it would be had it been pushed when its serial number was taken.
    #[inline(always)]
    pub fn insert_by_serial(&mut self, tick: u64, event: Event) {
        let slot = self.slot(tick);
        let mut place = slot.len();
        slot.push(event);
        while place > 0 && is_later(slot[place - 1].tag, event.tag) {
            slot[place] = slot[place - 1];
            place -= 1;
            slot[place] = event;
        }
    }

    #[inline(always)]
    fn slot(&mut self, tick: u64) -> &mut Vec<Event> {
        let index = (tick & self.mask) as usize;
        self.occupied[index / 64] |= 1 << (index % 64);
        &mut self.slots[index]
    }

    // The fields come apart so that callers can keep their event in registers.
    #[cold]
    #[inline(never)]
    fn push_distant(
        &mut self,
        tick: u64,
        target: u32,
        value: u32,
        tag: u32,
        size: u16,
        (kind, flags): (super::event::Kind, u8),
    ) {
        self.distant_serial += 1;
        self.distant.push(Reverse((
            tick,
            self.distant_serial,
            Event { target, value, tag, size, kind, flags },
        )));
        self.next_distant = self.next_distant.min(tick);
    }

    /// The current tick's list, which may grow while it is read.
    #[inline(always)]
    pub fn current(&self) -> &[Event] {
        &self.slots[(self.tick & self.mask) as usize]
    }

    #[inline(always)]
    pub fn finish_tick(&mut self) {
        let index = (self.tick & self.mask) as usize;
        self.slots[index].clear();
        self.occupied[index / 64] &= !(1 << (index % 64));
    }

    /// `NEVER` when no event is left.
    #[inline(always)]
    pub fn next_tick(&self) -> u64 {
        let index = (self.tick & self.mask) as usize;
        let ahead = self.occupied[index / 64] >> (index % 64);
        if ahead != 0 {
            return self.tick + u64::from(ahead.trailing_zeros());
        }
        let words = self.occupied.len();
        (1..=words)
            .find_map(|step| {
                let word = self.occupied[(index / 64 + step) & (words - 1)];
                (word != 0).then(|| (self.tick & !63) + step as u64 * 64 + u64::from(word.trailing_zeros()))
            })
            .unwrap_or(self.next_distant)
    }

    /// Moves on. Distant events that come within reach pass through `admit`.
    #[inline(always)]
    pub fn advance(&mut self, tick: u64, mut admit: impl FnMut(&mut Event)) {
        self.tick = tick;
        while self.next_distant - tick <= self.mask {
            if let Some(Reverse((due, _, mut event))) = self.distant.pop() {
                admit(&mut event);
                self.slot(due).push(event);
            }
            self.next_distant = self.distant.peek().map_or(NEVER, |entry| entry.0.0);
        }
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.slots.iter().flatten().chain(self.distant.iter().map(|entry| &entry.0.2))
    }
}

/// Serial numbers wrap, but those in the wheel at one time lie close together.
pub(crate) const fn is_later(serial: u32, other: u32) -> bool {
    serial.wrapping_sub(other).cast_signed() > 0
}

#[cfg(test)]
mod tests {
    use super::super::event::Kind;
    use super::*;

    #[test]
    fn orders_near_and_distant_events_by_tick_then_by_arrival() {
        let mut wheel = Wheel::new(10);
        let ticks = [70_000, 3, 255, 256, 3, 70_000, 0, 300];
        for (number, tick) in (0..).zip(ticks) {
            wheel.push(tick, Event::new(Kind::Start, number, 0));
        }
        let mut seen = Vec::new();
        while wheel.next_tick() != NEVER {
            wheel.advance(wheel.next_tick(), |_| {});
            if wheel.tick() == 255 {
                wheel.push(300, Event::new(Kind::Start, 8, 0));
            }
            seen.extend(wheel.current().iter().map(|event| event.target));
            wheel.finish_tick();
        }
        assert_eq!(seen, [6, 1, 4, 2, 3, 7, 8, 0, 5]);
    }
}
