//! Quantities, and the small numbers that are easy to swap.

mod marking;
mod quantity;

pub use marking::{Dscp, Priority, PrioritySet, Tos, TrafficClass};
pub use quantity::{BitRate, Bytes, Interval, Picos};

/// Text that does not spell the quantity or number that was wanted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct UnitError {
    text: String,
    expected: &'static str,
}

impl UnitError {
    fn new(text: impl ToString, expected: &'static str) -> Self {
        Self { text: text.to_string(), expected }
    }
}
