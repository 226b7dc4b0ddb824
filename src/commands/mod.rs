//! A module for each command.

pub mod explain;
pub mod headroom;
