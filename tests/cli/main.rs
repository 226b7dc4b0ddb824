//! Tests of the built binary, as users run it. They need only Rust.

mod capture;
mod headroom;
mod support;
