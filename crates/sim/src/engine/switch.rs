//! A packet's way through a switch: admission, queueing, marking and departure.

use super::Engine;
use super::buffer::Admission;
use super::event::{CONGESTED, ECN_CAPABLE, Event};
use super::port::PAUSE_QUEUE;
use super::profile::Profile;
use crate::outcome::DropCause;

impl<P: Profile> Engine<'_, P> {
    #[inline(always)]
    pub(super) fn forward(&mut self, arrived: Event) {
        let hop = self.hops[arrived.target as usize];
        let packet =
            Event { target: arrived.target + 1, tag: hop.ingress_group, kind: hop.arrival, ..arrived };
        let port = &self.ports[hop.port as usize];
        let is_busy = self.is_busy(port);
        let is_held = (port.paused | port.discarding) >> hop.priority & 1 != 0;
        if !(is_busy | is_held | port.has_rate_caps) {
            let group = &self.groups[hop.ingress_group as usize];
            if P::passes_through(group, packet.size, &self.pools) {
                self.ports[hop.port as usize].last_priority = hop.priority;
                return self.transmit(hop.port, packet);
            }
        }
        let index = self.index(hop.port, hop.priority);
        if port.discarding >> hop.priority & 1 != 0 {
            return self.count_drop(index, packet.size, DropCause::Watchdog);
        }
        let (group, queue) = (&mut self.groups[hop.ingress_group as usize], &mut self.queues[index]);
        let free = &mut self.pools[group.pool as usize];
        let bytes = P::footprint(group, packet.size);
        match P::admit(group, bytes, *free, queue.bytes) {
            Admission::Shared => group.charge_shared(bytes, free),
            Admission::Headroom => group.headroom_used += bytes,
            Admission::Drop(DropCause::Headroom) => {
                return self.count_drop(hop.ingress_group as usize, packet.size, DropCause::Headroom);
            }
            Admission::Drop(cause) => return self.count_drop(index, packet.size, cause),
        }
        queue.bytes += bytes;
        queue.peak_bytes = queue.peak_bytes.max(queue.bytes);
        queue.packets.push_back(packet);
        let must_pause = group.must_pause(*free);
        self.ports[hop.port as usize].waiting |= 1 << hop.priority;
        if must_pause {
            self.set_pausing(hop.ingress_group, true);
        }
        if is_busy & !is_held {
            self.call_back_when_free(hop.port);
        } else if !is_held {
            self.kick(hop.port);
        }
    }

    #[inline(always)]
    pub(super) fn serve_switch(&mut self, port: u32) {
        let eligible = self.ports[port as usize].eligible();
        if eligible >> PAUSE_QUEUE != 0 {
            return self.send_pause_frame(port);
        }
        if eligible == 0 {
            return;
        }
        let Some(priority) = P::choose(self, port, eligible as u8) else { return };
        let mut packet = self.dequeue(port, priority);
        let index = self.index(port, priority);
        let may_resume = self.release(index, &packet);
        let queue = &mut self.queues[index];
        if queue.bytes > queue.mark_above {
            let is_marked = queue.bytes > queue.always_mark_above || {
                let depth = f64::from(queue.bytes - queue.mark_above);
                let span = f64::from(queue.always_mark_above - queue.mark_above);
                self.profile.draws_mark(packet.has(ECN_CAPABLE), queue.mark_probability * depth / span)
            };
            let is_new_mark = is_marked & (packet.flags & (ECN_CAPABLE | CONGESTED) == ECN_CAPABLE);
            queue.marks += u64::from(is_new_mark);
            packet.flags |= u8::from(is_new_mark) * CONGESTED;
        }
        P::note_sent(self, port, priority, packet.size);
        if may_resume {
            // Held as busy meanwhile, since the frame may have come in by the port that it leaves by.
            self.ports[port as usize].free_is_scheduled = true;
            self.set_pausing(packet.tag, false);
            self.ports[port as usize].free_is_scheduled = false;
        }
        self.transmit(port, packet);
    }

    /// Frees a dequeued packet's buffer, and says whether its ingress may now resume.
    #[inline(always)]
    pub(super) fn release(&mut self, queue: usize, packet: &Event) -> bool {
        let group = &mut self.groups[packet.tag as usize];
        let free = &mut self.pools[group.pool as usize];
        let bytes = P::footprint(group, packet.size);
        group.release(bytes, free);
        self.queues[queue].bytes -= bytes;
        group.may_resume(*free)
    }

    #[cold]
    pub(super) fn count_drop(&mut self, index: usize, size: u16, cause: DropCause) {
        self.pauses[index].drops += 1;
        self.totals.dropped_bytes += u64::from(size);
        self.totals.drops.add(cause);
    }
}
