//! Logs of RDMA programs and the kernel, and job environments, on through the rules.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rocectl_fuzz::check(data));
