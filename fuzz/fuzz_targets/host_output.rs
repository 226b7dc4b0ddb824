//! Encodings, transcripts, set-up scripts and the output of host tools, on through the rules.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    rocectl_fuzz::check(data);
});
