//! One entry for each switch, NIC, tool and log that we know, and the collector that joins what they read.

pub mod bundles;
pub mod cabling;
pub mod collect;
pub mod live;
pub mod logs;
pub mod metrics;
pub mod nics;
pub mod scripts;
pub mod standing;
pub mod switches;
pub mod terms;

mod benchmarks;
mod cells;
mod collector;
mod join;
mod tools;

pub use collector::{Assumed, Collector, LARGEST_DOCUMENT, Outcome};
