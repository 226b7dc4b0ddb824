//! The sending side of a port, in a switch or a NIC.

use std::collections::VecDeque;

use super::Engine;
use super::event::{Event, Kind};
use super::profile::Profile;
use super::wheel::is_later;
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
    /// The serial number that is kept for the event at `busy_until`, should it be needed.
    pub free_serial: u32,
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
    /// A frame may outlast the wheel's reach, where no event can be put in afterwards.
    pub is_slow: bool,
    pub is_inspected: bool,
    pub has_rate_caps: bool,
}

const _: () = assert!(size_of::<Port>() == 64);

impl Port {
    #[inline(always)]
    pub fn eligible(&self) -> u16 {
        self.waiting & !u16::from(self.paused)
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

impl<P: Profile> Engine<'_, P> {
    #[inline(always)]
    pub(super) fn is_busy(&self, port: &Port) -> bool {
        let ends_later_this_tick = (port.busy_until == self.now) & is_later(port.free_serial, self.serial);
        port.free_is_scheduled | (port.busy_until > self.now) | (P::EXACT_ORDER & ends_later_this_tick)
    }

    /// Starts a frame on an idle port.
    #[inline(always)]
    pub fn transmit(&mut self, index: u32, mut frame: Event) {
        let free_serial = if P::EXACT_ORDER { self.take_serial() } else { 0 };
        let port = &mut self.ports[index as usize];
        let end = self.now + P::frame_time(frame.size, port.byte_time);
        port.busy_until = end;
        port.free_serial = free_serial;
        port.sent_bytes += u64::from(frame.size);
        port.sent_frames += 1;
        if port.is_inspected {
            frame.kind = Kind::Inspect;
        }
        let arrival = end + port.delay;
        if (port.eligible() | u16::from(port.sending) | u16::from(port.is_slow)) != 0 {
            port.free_is_scheduled = true;
            let tag = if P::EXACT_ORDER { free_serial } else { end as u32 };
            self.wheel.push(end / P::TICK, Event { tag, ..Event::new(port.free_kind, index, 0) });
        }
        self.schedule(arrival, frame);
    }

    /// Has a busy port look for more to send when its frame ends.
    #[inline(always)]
    pub(super) fn call_back_when_free(&mut self, index: u32) {
        let port = &mut self.ports[index as usize];
        if port.free_is_scheduled {
            return;
        }
        port.free_is_scheduled = true;
        let (end, event) = (port.busy_until, Event::new(port.free_kind, index, 0));
        if P::EXACT_ORDER {
            self.wheel.insert_by_serial(end / P::TICK, Event { tag: port.free_serial, ..event });
        } else {
            self.schedule(end, event);
        }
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
        let port = &self.ports[index as usize];
        if self.is_busy(port) {
            self.call_back_when_free(index);
        } else if port.free_kind == Kind::NicFree {
            self.serve_nic(index);
        } else {
            self.serve_switch(index);
        }
    }

    #[inline(always)]
    pub(super) fn serve_nic(&mut self, port: u32) {
        if self.ports[port as usize].waiting >> PAUSE_QUEUE != 0 {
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
        let packets = &mut self.queues[index].packets;
        let packet = packets.pop_front().expect("a queue marked as waiting holds a packet");
        self.ports[port as usize].waiting &= !(u16::from(packets.is_empty()) << queue);
        packet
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
