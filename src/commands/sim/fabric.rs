//! Tells a fabric's files from a ready-made model, and saves the scenario that is built from them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use rocectl_formats::text::{Document, Encoding};
use rocectl_model::text::printable;
use rocectl_sim::reference::Config;

use crate::output;
use crate::report::subjects;
use crate::twin::Assumption;

const OPENING_BYTES: u64 = 64 << 10;

/// Whether a path is a scenario or the reference simulator's input. What is not clearly one of those is a
/// fabric only if the flags say so, because a damaged scenario should get the scenario reader's error.
pub fn is_model(path: &Path, flags_need_fabric: bool) -> bool {
    let config = path.join("config.txt");
    let file = if path.is_dir() { &config } else { path };
    let mut opening = Vec::new();
    // A pipe can be read only once.
    if !file.is_file()
        || File::open(file).and_then(|file| file.take(OPENING_BYTES).read_to_end(&mut opening)).is_err()
    {
        return !path.is_dir() && !flags_need_fabric;
    }
    let text = Document::new("", &opening).text;
    let is_scenario = text.lines().any(|line| {
        ["[topology]", "[[workload]]"].contains(&line.trim()) || line.starts_with("topology = {")
    });
    let is_archive = opening.starts_with(&[0x1f, 0x8b])
        || opening.starts_with(b"PK")
        || Encoding::sniff(&opening) == Encoding::Binary && opening.get(257..262) == Some(b"ustar");
    Config::recognises(&text) || is_scenario || !(path.is_dir() || is_archive || flags_need_fabric)
}

/// The assumptions go at the top, as the list of what is worth correcting.
pub fn save(path: &Path, scenario: &str, assumptions: &[Assumption]) -> Result<()> {
    let mut text = "# Built from a fabric's own files. Assumed:\n".to_owned();
    for assumption in assumptions {
        let about = if assumption.subjects.is_empty() {
            String::new()
        } else {
            format!("{}: ", subjects::fold(&assumption.subjects))
        };
        text += &format!("# - {}\n", printable(&format!("{about}{}", assumption.assumed)));
    }
    text += scenario;
    if path == "-" {
        output::print(&text)
    } else {
        output::write_file(path, |file| Ok(file.write_all(text.as_bytes())?))
    }
}
