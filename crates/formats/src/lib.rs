//! Readers that turn evidence into the model, and writers of switch configuration.

pub mod cabling;
pub mod text;
