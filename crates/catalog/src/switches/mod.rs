//! Switch configurations, neighbour tables and counters; and configuration written from an intent.
//!
//! `find` picks fragments out of text, `intake` says which switch each is about, and `assemble` hands all
//! of a switch's fragments to its platform. Each platform is one folder, or one row of `named`.

mod aoscx;
mod asics;
mod assemble;
mod boundaries;
mod cli;
pub mod collect;
mod command;
mod comware;
mod detect;
mod edit;
mod eos;
mod filter;
mod find;
mod huawei;
mod intake;
mod junos;
mod matching;
mod named;
mod notes;
mod nvue;
mod nxos;
mod onyx;
mod os10;
mod parts;
mod platform;
pub mod render;
mod sonic;
mod sonic_cli;
mod syntax;
mod tables;
mod traffic_conf;
mod values;
mod views;

pub(crate) use intake::{FACTORY_NAMES, SwitchCollector};
pub use platform::{Platform, UNKNOWN};
pub(crate) use syntax::json::{Json, Tree};
pub(crate) use syntax::ranges::dscps;
pub use syntax::ranges::{RangeError, expand_ports};
pub(crate) use tables::json::is_json_table;
pub(crate) use tables::{NeighbourColumns, is_port};

pub static PLATFORMS: &[&Platform] = &[
    &sonic::PLATFORM,
    &nvue::PLATFORM,
    &eos::PLATFORM,
    &nxos::PLATFORM,
    &junos::PLATFORM,
    &os10::PLATFORM,
    &huawei::PLATFORM,
    &comware::PLATFORM,
    &sonic_cli::PLATFORM,
    &onyx::PLATFORM,
    &aoscx::PLATFORM,
    &traffic_conf::PLATFORM,
    &named::CUMULUS_CLASSIC,
    &named::IOS,
    &named::RUIJIE,
    &named::OS9,
];

#[cfg(test)]
mod tests;
