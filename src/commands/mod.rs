//! A module for each command.

pub mod check;
pub mod explain;
pub mod headroom;
pub mod snapshot;
