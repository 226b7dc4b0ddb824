//! Cabling plans as spreadsheets, Graphviz and JSON.
#![no_main]

use rocectl_catalog::cabling;
use rocectl_intake::text::Document;
use rocectl_model::Fabric;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(plan) = cabling::read(&Document::new("cabling", data)) {
        rocectl_fuzz::judge(&Fabric { cables: plan.cables, ..Fabric::default() });
    }
});
