//! MAC control frames: 802.3x PAUSE and 802.1Qbb PFC.

use rocectl_model::Priority;
use rocectl_model::capture::Mac;

use super::{ethernet_header, padded, u16_at};

pub(super) const ETHER_TYPE: u16 = 0x8808;
const DESTINATION: Mac = Mac([0x01, 0x80, 0xc2, 0, 0, 0x01]);
const GLOBAL: u16 = 0x0001;
const PER_PRIORITY: u16 = 0x0101;

/// Times are in quanta of 512 bit times; zero resumes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pause {
    Global(u16),
    /// `None` for a priority that the frame leaves as it is.
    PerPriority([Option<u16>; 8]),
}

impl Pause {
    pub fn of_priority(priority: Priority, quanta: u16) -> Self {
        Self::PerPriority(std::array::from_fn(|index| (index == priority.index()).then_some(quanta)))
    }

    pub(super) fn parse(payload: &[u8]) -> Option<Self> {
        let parameter = u16_at(payload, 2)?;
        match u16_at(payload, 0)? {
            GLOBAL => Some(Self::Global(parameter)),
            PER_PRIORITY => {
                let times = payload.get(4..20)?;
                let time = |index: usize| u16_at(times, 2 * index).filter(|_| parameter >> index & 1 == 1);
                Some(Self::PerPriority(std::array::from_fn(time)))
            }
            _ => None,
        }
    }

    pub fn frame(self, source: Mac) -> Vec<u8> {
        let words = match self {
            Self::Global(quanta) => vec![GLOBAL, quanta],
            Self::PerPriority(times) => {
                let enabled = times.iter().rfold(0, |mask, time| mask << 1 | u16::from(time.is_some()));
                [PER_PRIORITY, enabled].into_iter().chain(times.map(Option::unwrap_or_default)).collect()
            }
        };
        let mut frame = ethernet_header(DESTINATION, source, ETHER_TYPE);
        frame.extend(words.into_iter().flat_map(u16::to_be_bytes));
        padded(frame)
    }
}
