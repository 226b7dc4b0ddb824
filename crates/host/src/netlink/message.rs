//! Netlink's framing and attributes, in native byte order.

use std::io;

const HEADER: usize = 16;
const ERROR: u16 = 2;
const DONE: u16 = 3;

const REQUEST: u16 = 0x1;
pub(super) const ACK: u16 = 0x4;
pub(super) const DUMP: u16 = 0x300;

/// Set on some nests and not on others.
pub const NESTED: u16 = 0x8000;
const KIND_MASK: u16 = 0x3fff;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Reply<'a> {
    Data(&'a [u8]),
    /// An acknowledgement, an error or the end of a dump.
    End {
        errno: i32,
    },
}

pub fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the kernel's reply is malformed")
}

pub(super) fn request(kind: u16, flags: u16, sequence: u32, payload: &[u8]) -> Vec<u8> {
    let length = (HEADER + payload.len()) as u32;
    let flags = REQUEST | flags;
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &sequence.to_ne_bytes(),
        &[0; 4],
        payload,
    ]
    .concat()
}

/// The messages of one datagram that answer request `sequence`.
pub(super) fn replies(mut datagram: &[u8], sequence: u32) -> io::Result<Vec<Reply<'_>>> {
    let mut replies = Vec::new();
    while !datagram.is_empty() {
        let length = u32_at(datagram, 0).ok_or_else(malformed)? as usize;
        let payload = datagram.get(HEADER..length).ok_or_else(malformed)?;
        if u32_at(datagram, 8) == Some(sequence) {
            replies.push(match u16_at(datagram, 4) {
                Some(ERROR | DONE) => {
                    Reply::End { errno: array_at(payload, 0).map_or(0, i32::from_ne_bytes).saturating_neg() }
                }
                _ => Reply::Data(payload),
            });
        }
        datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(replies)
}

/// One attribute, padded. A nest's value is its attributes, one after another.
pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = u16::try_from(4 + value.len()).expect("our requests are far below 64 KiB");
    let mut bytes = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub fn text_attribute(kind: u16, text: &str) -> Vec<u8> {
    attribute(kind, &[text.as_bytes(), &[0]].concat())
}

/// A run of attributes. It ends at the first one that does not fit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attributes<'a>(pub &'a [u8]);

impl<'a> Attributes<'a> {
    /// Those that follow a family's fixed header.
    pub fn after(header: usize, payload: &'a [u8]) -> Self {
        Self(payload.get(header..).unwrap_or_default())
    }

    pub fn all(self, kind: u16) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.0;
        let each = std::iter::from_fn(move || {
            let length = usize::from(u16_at(rest, 0)?);
            let found = (u16_at(rest, 2)? & KIND_MASK, rest.get(4..length)?);
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            Some(found)
        });
        each.filter(move |&(found, _)| found == kind).map(|(_, value)| value)
    }

    pub fn bytes(self, kind: u16) -> Option<&'a [u8]> {
        self.all(kind).next()
    }

    /// Empty if it is absent.
    pub fn nest(self, kind: u16) -> Self {
        Self(self.bytes(kind).unwrap_or_default())
    }

    pub fn u8(self, kind: u16) -> Option<u8> {
        self.bytes(kind)?.first().copied()
    }

    pub fn u16(self, kind: u16) -> Option<u16> {
        u16_at(self.bytes(kind)?, 0)
    }

    pub fn u32(self, kind: u16) -> Option<u32> {
        u32_at(self.bytes(kind)?, 0)
    }

    pub fn text(self, kind: u16) -> Option<String> {
        self.bytes(kind).map(c_text)
    }
}

pub fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    array_at(bytes, offset).map(u16::from_ne_bytes)
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array_at(bytes, offset).map(u32::from_ne_bytes)
}

/// The text before the first NUL.
pub fn c_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_attributes_past_padding_and_the_nested_flag() {
        let bytes = [text_attribute(1, "eth10"), attribute(13 | NESTED, &attribute(2, &[7]))].concat();
        assert_eq!(bytes.len(), 12 + 12);
        assert_eq!(Attributes(&bytes).text(1).as_deref(), Some("eth10"));
        assert_eq!(Attributes(&bytes).nest(13).u8(2), Some(7));
        assert_eq!(Attributes(&bytes[..20]).bytes(13), None);
        assert_eq!(Attributes(&[0; 8]).bytes(0), None);
    }

    #[test]
    fn late_replies_to_an_earlier_request_are_dropped() {
        let refusal = (-libc::EOPNOTSUPP).to_ne_bytes();
        let datagram =
            [request(78, 0, 1, b"old!"), request(78, 0, 2, b"new!"), request(ERROR, 0, 2, &refusal)].concat();
        assert_eq!(
            replies(&datagram, 2).unwrap(),
            [Reply::Data(b"new!"), Reply::End { errno: libc::EOPNOTSUPP }]
        );
        assert!(replies(&datagram[..30], 2).is_err());
    }
}
