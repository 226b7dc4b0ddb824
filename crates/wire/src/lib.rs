//! Frame codecs and capture summaries.

pub mod file;
pub mod frame;
mod summary;

pub use summary::summarise;
