//! Reads `PATH…`: any mix of files, directories, archives and `-`, told apart by content.

mod ansible;
mod batch;
mod folder;
mod loader;
mod notes;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use batch::{Batch, Content};
use loader::Loader;
pub use notes::Skipped;
use rocectl_catalog::Collector;
use rocectl_model::Fabric;

use crate::live::{LiveOptions, Span};

/// What was made of the paths.
pub struct Input {
    pub fabric: Fabric,
    /// Files that added nothing.
    pub skipped: Vec<Skipped>,
}

/// Reads the paths, says on stderr what it could not use, and fails if that is everything.
pub fn read(paths: &[PathBuf]) -> Result<Input> {
    read_beside(paths, Collector::default())
}

/// The same, with evidence that came some other way.
pub fn read_beside(paths: &[PathBuf], other: Collector) -> Result<Input> {
    let mut batch = Batch::default();
    for path in paths {
        if path == Path::new("-") {
            if io::stdin().is_terminal() {
                crate::output::note("paste the output, then press Ctrl-D");
            }
            batch.add_named("stdin", Content::StandardInput);
        } else if path.is_dir() {
            folder::add(path, &mut batch).with_context(|| format!("cannot read {}", path.display()))?;
        } else {
            batch.add_named(&path.to_string_lossy(), Content::Path(path.clone()));
        }
    }
    let mut loader = batch.finish();
    loader.collector.merge(other);
    finish(loader).inspect(|input| release_unused(input, paths))
}

/// A result may replace a file that merely lay in a directory of evidence, as an earlier result does.
fn release_unused(input: &Input, named: &[PathBuf]) {
    let unread: BTreeSet<&str> = input.fabric.unread.iter().map(|unread| unread.origin.source()).collect();
    for Skipped { source, .. } in &input.skipped {
        if !unread.contains(source.as_str()) && !named.iter().any(|path| path == Path::new(source)) {
            crate::output::forget_input(Path::new(source));
        }
    }
}

/// Reads the paths or, with none, this host. `span` and `queue_pairs` are as for [`LiveOptions::collect`].
pub fn read_or_collect(
    paths: &[PathBuf],
    live: &LiveOptions,
    span: &Span,
    queue_pairs: bool,
) -> Result<Input> {
    if !paths.is_empty() {
        return read(paths);
    }
    let mut loader = Loader::default();
    loader.collector.add_live(&live.collect(span, queue_pairs)?);
    finish(loader)
}

fn finish(loader: Loader) -> Result<Input> {
    let Loader { collector, captures, renderings, unread, mut skipped, guessed_encodings, refusal } = loader;
    if let Some(refusal) = refusal {
        bail!(refusal);
    }
    let mut fabric = Fabric { captures, ..collector.finish() };
    fabric.unread.splice(..0, unread);
    ansible::excuse_sources(&mut fabric.unread, &mut skipped);
    // Someone who gives nothing but renderings means to have those judged.
    let is_alone = fabric.is_empty();
    let mut proposed = Collector::default();
    for (source, rendering) in renderings {
        if is_alone {
            proposed.merge(rendering);
        } else {
            skipped.push(Skipped::new(&source, "rocectl rendered it, and nothing shows that it was applied"));
        }
    }
    if is_alone {
        let proposed = proposed.finish();
        (fabric.hosts, fabric.switches) = (proposed.hosts, proposed.switches);
        fabric.unread.extend(proposed.unread);
    }
    if fabric.is_empty() {
        bail!(notes::nothing_recognised(&unusable(&fabric, &skipped)));
    }
    notes::name_damage(&mut skipped, &fabric.unread);
    notes::print(&skipped, &guessed_encodings);
    Ok(Input { fabric, skipped })
}

/// Each file with the best reason why it shows no device.
fn unusable(fabric: &Fabric, skipped: &[Skipped]) -> Vec<Skipped> {
    let mut by_file: BTreeMap<&str, String> = BTreeMap::new();
    by_file.extend(skipped.iter().map(|file| (file.source.as_str(), file.reason.clone())));
    for unread in fabric.unread.iter().rev() {
        let device = if unread.device.is_empty() { String::new() } else { format!("{}: ", unread.device) };
        by_file.insert(unread.origin.source(), device + &unread.reason);
    }
    for cable in &fabric.cables {
        by_file.insert(cable.origin.source(), "it shows no host or switch, only cabling".to_owned());
    }
    by_file.into_iter().map(|(source, reason)| Skipped::new(source, &reason)).collect()
}
