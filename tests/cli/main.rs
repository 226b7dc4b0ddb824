//! Tests of the built binary, as users run it. They need only Rust.

mod capture;
mod cases;
mod diagnosis;
mod diff;
mod fabric;
mod fabric_corpus;
mod generated;
mod headroom;
mod host_rules;
mod intent;
mod jobs;
mod live;
mod manual;
mod monitoring;
mod planted_faults;
mod render;
mod rule_pages;
mod saved_output;
mod sim;
mod support;
mod tool_output;
mod trace;
mod tune;
mod twin;
