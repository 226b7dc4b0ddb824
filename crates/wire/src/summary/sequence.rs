//! Follows the packet sequence numbers of one sender's requests.

use std::collections::VecDeque;
use std::ops::Range;

use crate::frame::Transport;

const PSN_BITS: u32 = 24;
/// No sender goes further back than this, so a longer jump is a new connection on the same queue pair.
const LONGEST_JUMP: i64 = 1 << 17;
const MOST_HOLES: usize = 64;
const PATH_MTUS: [u32; 5] = [256, 512, 1024, 2048, 4096];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    InOrder,
    /// After jumping over this many.
    Gap(u64),
    /// It was jumped over earlier.
    Late,
    /// Older than the first that was seen, so nothing is known about it.
    Early,
    Repeated,
}

/// Positions are sequence numbers that do not wrap.
#[derive(Debug)]
pub struct Sequence {
    first: i64,
    highest: i64,
    /// Set if the highest is a READ request, which uses up a number for each packet of its response. Its
    /// length is unknown if the capture cut it off.
    read: Option<Option<u32>>,
    holes: VecDeque<Range<i64>>,
    acknowledged: Option<i64>,
}

impl Sequence {
    pub fn new(request: Transport) -> Self {
        let first = i64::from(request.psn);
        Self { first, highest: first, read: read_of(request), holes: VecDeque::new(), acknowledged: None }
    }

    pub fn add(&mut self, request: Transport) -> Arrival {
        let position = self.position(request.psn);
        let step = position - self.highest;
        if step == 1 {
            (self.highest, self.read) = (position, read_of(request));
            return Arrival::InOrder;
        }
        if step.abs() > LONGEST_JUMP + self.read_spans().max().unwrap_or(0) {
            *self = Self::new(request);
            return Arrival::InOrder;
        }
        if step <= 0 {
            return self.revisit(position);
        }
        let used = match self.read {
            Some(None) => step,
            _ => self.read_spans().filter(|&span| span <= step).max().unwrap_or(1),
        };
        let hole = self.highest + used..position;
        (self.highest, self.read) = (position, read_of(request));
        if hole.is_empty() {
            return Arrival::InOrder;
        }
        self.remember(hole);
        Arrival::Gap((step - used) as u64)
    }

    fn revisit(&mut self, position: i64) -> Arrival {
        if position < self.first {
            self.remember(position + 1..self.first);
            self.first = position;
            return Arrival::Early;
        }
        let index = self.holes.iter().position(|hole| hole.contains(&position));
        let Some(hole) = index.and_then(|index| self.holes.remove(index)) else { return Arrival::Repeated };
        self.remember(hole.start..position);
        self.remember(position + 1..hole.end);
        Arrival::Late
    }

    fn remember(&mut self, hole: Range<i64>) {
        if !hole.is_empty() {
            if self.holes.len() == MOST_HOLES {
                self.holes.pop_front();
            }
            self.holes.push_back(hole);
        }
    }

    /// How many numbers the latest READ uses at each path MTU.
    fn read_spans(&self) -> impl Iterator<Item = i64> + use<> {
        let length = self.read.flatten();
        length.into_iter().flat_map(|length| PATH_MTUS.map(|mtu| length.div_ceil(mtu).max(1).into()))
    }

    fn position(&self, psn: u32) -> i64 {
        let unused = u32::BITS - PSN_BITS;
        self.highest + i64::from((psn.wrapping_sub(self.highest as u32) << unused) as i32 >> unused)
    }

    /// Whether a response with this number can be for these requests.
    pub fn covers(&self, psn: u32) -> bool {
        const IN_FLIGHT: i64 = 4096;
        let ahead = self.read_spans().max().unwrap_or(0);
        (self.first.max(self.highest - IN_FLIGHT)..=self.highest + ahead).contains(&self.position(psn))
    }

    pub fn acknowledge(&mut self, psn: u32) {
        self.acknowledged = self.acknowledged.max(Some(self.position(psn)));
    }

    /// Whether this goes back to the very start of several requests that were all acknowledged.
    pub fn starts_again_with(&self, psn: u32) -> bool {
        self.position(psn) == self.first
            && self.highest > self.first
            && self.acknowledged >= Some(self.highest)
    }
}

fn read_of(request: Transport) -> Option<Option<u32>> {
    request.is_read_request().then_some(request.read_length)
}

#[cfg(test)]
mod tests {
    use super::Arrival::*;
    use super::*;
    use crate::frame::opcode;

    fn write(psn: u32) -> Transport {
        Transport::new(opcode::WRITE_MIDDLE, 2, psn)
    }

    #[test]
    fn go_back_n_across_the_wrap() {
        let mut sequence = Sequence::new(write(0xff_fffe));
        let arrivals = [0xff_ffff, 1, 2, 0, 1, 2, 3].map(|psn| sequence.add(write(psn)));
        assert_eq!(arrivals, [InOrder, Gap(1), InOrder, Late, Repeated, Repeated, InOrder]);
    }

    #[test]
    fn a_read_uses_a_number_for_each_packet_of_its_response() {
        let read =
            |psn| Transport { read_length: Some(8192), ..Transport::new(opcode::READ_REQUEST, 2, psn) };
        let mut sequence = Sequence::new(read(100));
        assert_eq!([108, 116, 110].map(|psn| sequence.add(read(psn))), [InOrder, InOrder, Repeated]);
    }

    #[test]
    fn a_new_connection_on_the_same_queue_pair_is_no_loss() {
        let mut sequence = Sequence::new(write(5_000_000));
        assert_eq!([1_000_000, 1_000_001].map(|psn| sequence.add(write(psn))), [InOrder, InOrder]);
    }
}
