//! Results of benchmarks, and the prose of tickets around them, on through the rules.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rocectl_fuzz::check(data));
