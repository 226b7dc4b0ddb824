//! A module for each command.

pub mod adapt;
pub mod apply;
pub mod capture;
pub mod check;
pub mod confirm;
pub mod diff;
pub mod explain;
pub mod export;
pub mod generate;
pub mod headroom;
pub mod init;
pub mod plan;
pub mod render;
pub mod rollback;
pub mod show;
pub mod sim;
pub mod snapshot;
pub mod trace;
pub mod tune;
pub mod verify;
pub mod watch;
