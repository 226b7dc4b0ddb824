//! The sending side of a port, in a switch or a NIC.

use std::collections::VecDeque;

use super::Engine;
use super::event::{Event, Kind};
use super::profile::Profile;
use super::wheel::Wheel;
use crate::network::{NANOSECOND, NEVER};

/// Pause frames wait in a queue of their own, after those of the eight priorities.
pub(super) const PAUSE_QUEUE: u8 = 8;

/// The masks have a bit for each priority.
#[derive(Debug, Clone)]
#[repr(align(64))]
pub(crate) struct Port {
    pub busy_until: u64,
    pub byte_time: u64,
    pub delay: u64,
    pub wake_at: u64,
    pub sent_bytes: u64,
    pub sent_frames: u64,
    pub delay_ticks: u32,
    /// Queues that hold a packet, `PAUSE_QUEUE` included.
    pub waiting: u16,
    pub paused: u8,
    /// Queues that a watchdog has shut.
    pub discarding: u8,
    /// Lanes that hold a queue pair.
    pub sending: u8,
    pub last_priority: u8,
    /// `SwitchFree` or `NicFree`.
    pub free_kind: Kind,
    pub free_is_scheduled: bool,
    pub is_inspected: bool,
    pub has_rate_caps: bool,
}

const _: () = assert!(size_of::<Port>() == 64);

impl Port {
    #[inline(always)]
    pub fn eligible(&self) -> u16 {
        self.waiting & !u16::from(self.paused)
    }

    #[inline(always)]
    pub(super) fn is_busy<P: Profile>(&self, now: u64) -> bool {
        self.free_is_scheduled | (!P::WHOLE_TICKS & (self.busy_until > now))
    }

    /// Starts a frame on this idle port, whose number is `index`.
    #[inline(always)]
    pub(super) fn transmit<P: Profile>(&mut self, index: u32, frame: Event, now: u64, wheel: &mut Wheel) {
        self.sent_bytes += u64::from(frame.size);
        self.sent_frames += 1;
        let frame = Event { kind: if self.is_inspected { Kind::Inspect } else { frame.kind }, ..frame };
        let duration = P::frame_time(frame.size, self.byte_time);
        if P::WHOLE_TICKS {
            let end = wheel.tick() + duration / P::TICK;
            let (arrival, free) = (end + u64::from(self.delay_ticks), Event::new(self.free_kind, index, 0));
            self.free_is_scheduled = true;
            wheel.push(end, free);
            wheel.push(arrival, frame);
        } else {
            self.busy_until = now + duration;
            let arrival = self.busy_until + self.delay;
            if self.eligible() | u16::from(self.sending) != 0 {
                self.call_back_when_free::<P>(index, wheel);
            }
            wheel.push(arrival / P::TICK, Event { tag: arrival as u32, ..frame });
        }
    }

    /// Has a busy port look for more to send when its frame ends.
    #[inline(always)]
    pub(super) fn call_back_when_free<P: Profile>(&mut self, index: u32, wheel: &mut Wheel) {
        if !P::WHOLE_TICKS && !self.free_is_scheduled {
            self.free_is_scheduled = true;
            let event = Event { tag: self.busy_until as u32, ..Event::new(self.free_kind, index, 0) };
            wheel.push(self.busy_until / P::TICK, event);
        }
    }
}

#[derive(Debug, Clone)]
#[repr(align(64))]
pub(super) struct Queue {
    pub packets: VecDeque<Event>,
    pub bytes: u32,
    pub peak_bytes: u32,
    pub mark_above: u32,
    pub always_mark_above: u32,
    pub mark_probability: f64,
    pub marks: u64,
}

impl Queue {
    /// Takes the first packet of queue `number` of `port`.
    #[inline(always)]
    pub fn pop(&mut self, port: &mut Port, number: u8) -> Event {
        let packet = self.packets.pop_front().expect("a queue marked as waiting holds a packet");
        port.waiting &= !(u16::from(self.packets.is_empty()) << number);
        packet
    }
}

impl<P: Profile> Engine<'_, P> {
    #[inline(always)]
    pub fn transmit(&mut self, port: u32, frame: Event) {
        self.ports[port as usize].transmit::<P>(port, frame, self.now, &mut self.wheel);
    }

    /// Tells a port that it may have something new to send.
    #[inline(always)]
    pub(super) fn kick(&mut self, index: u32) {
        if !self.ports[index as usize].free_is_scheduled {
            self.kick_unscheduled(index);
        }
    }

    #[inline(never)]
    fn kick_unscheduled(&mut self, index: u32) {
        let port = &mut self.ports[index as usize];
        if port.is_busy::<P>(self.now) {
            port.call_back_when_free::<P>(index, &mut self.wheel);
        } else if port.free_kind == Kind::NicFree {
            self.serve_nic(index);
        } else {
            self.serve_switch(index);
        }
    }

    #[inline(always)]
    pub(super) fn serve_nic(&mut self, port: u32) {
        let state = &mut self.ports[port as usize];
        state.free_is_scheduled = false;
        if state.waiting | u16::from(state.sending) == 0 {
            return;
        }
        if state.waiting >> PAUSE_QUEUE != 0 {
            return self.send_pause_frame(port);
        }
        P::serve_nic(self, port);
    }

    #[inline(never)]
    pub(super) fn send_pause_frame(&mut self, port: u32) {
        let frame = self.dequeue(port, PAUSE_QUEUE);
        self.transmit(port, frame);
    }

    #[inline(always)]
    pub(super) fn enqueue(&mut self, port: u32, queue: u8, packet: Event) {
        let index = self.index(port, queue);
        self.queues[index].packets.push_back(packet);
        self.ports[port as usize].waiting |= 1 << queue;
    }

    #[inline(always)]
    pub fn dequeue(&mut self, port: u32, queue: u8) -> Event {
        let index = self.index(port, queue);
        self.queues[index].pop(&mut self.ports[port as usize], queue)
    }

    #[inline(always)]
    pub fn set_wake(&mut self, port: u32, at: u64) {
        self.ports[port as usize].wake_at = at;
        let lead = u32::try_from((at - self.now) / NANOSECOND).unwrap_or(u32::MAX);
        self.schedule(at, Event::new(Kind::Wake, port, lead));
    }

    #[inline(always)]
    pub(super) fn wake(&mut self, index: u32, lead: u64) {
        let port = &mut self.ports[index as usize];
        if port.wake_at <= self.now {
            port.wake_at = NEVER;
            self.lead = lead;
            self.kick(index);
        }
    }
}
