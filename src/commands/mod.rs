//! A module for each command.

pub mod capture;
pub mod check;
pub mod explain;
pub mod headroom;
pub mod snapshot;
pub mod trace;
