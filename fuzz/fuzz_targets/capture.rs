//! pcap and pcapng files and the frames in them, on through the rules.
#![no_main]

use rocectl_model::{BitRate, Fabric};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(capture) = rocectl_wire::summarise("capture", data, Some(BitRate::from_gbps(100))) {
        rocectl_fuzz::judge(&Fabric { captures: vec![capture], ..Fabric::default() });
    }
});
