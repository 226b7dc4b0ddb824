//! Readers that turn evidence into the model, and writers of switch configuration.

pub mod cabling;
pub mod host;
pub mod live;
pub mod names;
pub mod switch;
pub mod text;
pub mod transcript;

mod collector;
mod job;
mod join;
mod saved_output;

pub use collector::{Collector, LARGEST_DOCUMENT, Outcome};
