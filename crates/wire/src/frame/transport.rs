//! The InfiniBand transport headers that RoCE carries: BTH, and after it AETH or RETH.

use super::{u24_at, u32_at};

const BTH: usize = 12;
const RETH: usize = 16;
const RETH_LENGTH: usize = 12;
const XRCETH: usize = 4;
const CNP_PADDING: usize = 16;
const DEFAULT_PARTITION: [u8; 2] = [0xff, 0xff];
const BECN: u8 = 0x40;

/// Opcodes of the reliable connection service, and the CNP's.
pub mod opcode {
    pub const SEND_ONLY: u8 = 0x04;
    pub const WRITE_MIDDLE: u8 = 0x07;
    pub const READ_REQUEST: u8 = 0x0c;
    pub const ACKNOWLEDGE: u8 = 0x11;
    pub const CNP: u8 = 0x81;
}

/// The upper three bits of an opcode.
mod service {
    pub const RELIABLE: u8 = 0;
    pub const UNRELIABLE: u8 = 1;
    pub const EXTENDED_RELIABLE: u8 = 5;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transport {
    pub opcode: u8,
    /// 24 bits, as is `psn`.
    pub destination_qp: u32,
    pub psn: u32,
    /// `None` if the packet has no AETH, or was cut before it.
    pub reply: Option<Reply>,
    /// The bytes that a READ request asks for.
    pub read_length: Option<u32>,
}

/// An AETH's syndrome.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Ack,
    ReceiverNotReady,
    SequenceError,
    /// With its code: 1 invalid request, 2 remote access error, 3 remote operational error.
    OtherNak(u8),
}

impl Reply {
    fn syndrome(self) -> u8 {
        match self {
            Self::Ack => 0x1f,
            Self::ReceiverNotReady => 0x20,
            Self::SequenceError => 0x60,
            Self::OtherNak(code) => 0x60 | code & 0x1f,
        }
    }
}

impl Transport {
    /// A packet with no header after its BTH.
    pub fn new(opcode: u8, destination_qp: u32, psn: u32) -> Self {
        Self { opcode, destination_qp, psn, reply: None, read_length: None }
    }

    pub fn acknowledge(destination_qp: u32, psn: u32, reply: Reply) -> Self {
        Self { reply: Some(reply), ..Self::new(opcode::ACKNOWLEDGE, destination_qp, psn) }
    }

    pub fn cnp(destination_qp: u32) -> Self {
        Self::new(opcode::CNP, destination_qp, 0)
    }

    /// What tells it from the other packets to its queue pair, in one word.
    pub fn packed(self) -> u64 {
        u64::from(self.psn) << 16
            | u64::from(u16::from_be_bytes([self.opcode, self.reply.map_or(0, Reply::syndrome)]))
    }

    pub fn is_cnp(self) -> bool {
        self.opcode == opcode::CNP
    }

    /// Whether it takes the next of its sender's sequence numbers. Datagrams and vendors' own opcodes
    /// have none that can be followed.
    pub fn is_request(self) -> bool {
        (self.is_reliable() || self.opcode >> 5 == service::UNRELIABLE) && !self.is_response()
    }

    /// Whether it echoes a sequence number of the opposite flow.
    pub fn is_response(self) -> bool {
        self.is_reliable() && matches!(self.operation(), 0x0d..=0x12)
    }

    pub fn is_acknowledgement(self) -> bool {
        self.is_reliable() && matches!(self.operation(), 0x11 | 0x12)
    }

    /// Not counting "receiver not ready".
    pub fn is_nak(self) -> bool {
        matches!(self.reply, Some(Reply::SequenceError | Reply::OtherNak(_)))
    }

    pub fn is_read_request(self) -> bool {
        self.is_reliable() && self.operation() == opcode::READ_REQUEST
    }

    fn is_reliable(self) -> bool {
        matches!(self.opcode >> 5, service::RELIABLE | service::EXTENDED_RELIABLE)
    }

    fn operation(self) -> u8 {
        self.opcode & 0x1f
    }

    #[inline]
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut header = Self::new(*bytes.first()?, u24_at(bytes, 5)?, u24_at(bytes, 9)?);
        // The low four bits are the header's version, and there has only ever been one.
        if bytes[1] & 0x0f != 0 {
            return None;
        }
        const READ_RESPONSE_MIDDLE: u8 = 0x0e;
        if header.is_response() && header.operation() != READ_RESPONSE_MIDDLE {
            header.reply = bytes.get(BTH).map(|syndrome| match (syndrome >> 5 & 0b11, syndrome & 0x1f) {
                (1, _) => Reply::ReceiverNotReady,
                (3, 0) => Reply::SequenceError,
                (3, code) => Reply::OtherNak(code),
                _ => Reply::Ack,
            });
        } else if header.is_read_request() {
            let extension = if header.opcode >> 5 == service::EXTENDED_RELIABLE { XRCETH } else { 0 };
            header.read_length = u32_at(bytes, BTH + extension + RETH_LENGTH);
        }
        Some(header)
    }

    pub(super) fn emit(self) -> Vec<u8> {
        let mut bytes = [[self.opcode, 0], DEFAULT_PARTITION].concat();
        bytes.push(if self.is_cnp() { BECN } else { 0 });
        bytes.extend(&self.destination_qp.to_be_bytes()[1..]);
        bytes.push(0);
        bytes.extend(&self.psn.to_be_bytes()[1..]);
        if let Some(reply) = self.reply {
            bytes.extend([reply.syndrome(), 0, 0, 0]);
        }
        if let Some(length) = self.read_length {
            bytes.extend([0; RETH - size_of::<u32>()].into_iter().chain(length.to_be_bytes()));
        }
        if self.is_cnp() {
            bytes.extend([0; CNP_PADDING]);
        }
        bytes
    }
}
