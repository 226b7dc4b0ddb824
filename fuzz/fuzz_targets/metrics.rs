//! Exporters' pages and the answers of Prometheus, on through the rules.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rocectl_fuzz::check(data));
