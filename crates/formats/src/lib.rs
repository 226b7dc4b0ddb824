//! Readers that turn evidence into the model, and writers of switch configuration.

pub mod cabling;
pub mod live;
pub mod switch;
pub mod text;

mod collector;
mod host;
mod job;
mod join;
mod names;
mod saved_output;
mod transcript;

pub use collector::{Collector, LARGEST_DOCUMENT, Outcome};
