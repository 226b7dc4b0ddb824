//! Every run that a search has finished, as lines of JSON: a header, and then a line a run.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rocectl_sim::tune::{Measurement, Run};
use serde::{Deserialize, Serialize};

use crate::output;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    version: u32,
    /// The fingerprint of what the runs were runs of.
    input: String,
    /// Kept, so that a search goes the same way when it is resumed with more trials or on more cores.
    population: u16,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    run: Run,
    measurement: Measurement,
}

pub struct Record {
    pub population: u16,
    runs: BTreeMap<Run, Measurement>,
    /// Locked.
    file: Option<(PathBuf, File)>,
    is_cached: bool,
}

/// Of an input and this release, since another release may simulate it differently.
pub fn fingerprint(input: &impl Serialize) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), input)).expect("its keys are text"));
    format!("{:016x}", hasher.finish())
}

impl Record {
    pub fn in_memory(population: u16) -> Self {
        Self { population, runs: BTreeMap::new(), file: None, is_cached: false }
    }

    /// In the user's cache, until the search ends. A search needs no cache to run.
    pub fn in_cache(name: &str, input: &str, population: u16) -> Self {
        let open = || {
            let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
            let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
            let folder = cache.context("HOME is not set")?.join("rocectl/tune");
            output::make_folder(&folder)?;
            Self::open(&folder.join(format!("{name}.jsonl")), input, population)
        };
        open().map(|record| Self { is_cached: true, ..record }).unwrap_or_else(|error| {
            output::note(format_args!("this search cannot be resumed without --out: {error:#}"));
            Self::in_memory(population)
        })
    }

    pub fn open(path: &Path, input: &str, population: u16) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            // Some cluster file systems have no locks, which is no reason to refuse.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                bail!("another search is using it");
            }
            let mut text = String::new();
            file.read_to_string(&mut text)?;
            let mut record = Self::in_memory(population);
            if text.is_empty() {
                append(&mut file, &Header { version: VERSION, input: input.to_owned(), population })?;
            } else {
                // A crash may have left half a line.
                let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
                record = Self::parse(whole, input)?;
                file.set_len(whole.len() as u64)?;
            }
            Ok(Self { file: Some((path.to_owned(), file)), ..record })
        };
        attempt().with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: &str, input: &str) -> Result<Self> {
        let mut lines = text.lines();
        let header = serde_json::from_str::<serde_json::Value>(lines.next().unwrap_or_default()).ok();
        let header =
            header.filter(|header| header["version"].is_u64()).context("it is not the record of a search")?;
        ensure!(
            header["version"] == VERSION,
            "this release reads version {VERSION}, not {}",
            header["version"]
        );
        let header: Header = serde_json::from_value(header).context("line 1")?;
        ensure!(header.population > 1, "line 1: a population is at least 2");
        ensure!(
            header.input == input,
            "it records a search of other input, or by another release; remove it, or choose another --out"
        );
        let mut record = Self::in_memory(header.population);
        for (number, line) in (2..).zip(lines) {
            let line: Line =
                serde_json::from_str(line).with_context(|| format!("line {number} is damaged"))?;
            record.runs.insert(line.run, line.measurement);
        }
        Ok(record)
    }

    pub fn get(&self, run: &Run) -> Option<&Measurement> {
        self.runs.get(run)
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    pub fn add(&mut self, run: &Run, measurement: Measurement) -> Result<()> {
        let line = Line { run: run.clone(), measurement };
        if let Some((path, file)) = &mut self.file {
            append(file, &line).with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.runs.insert(line.run, line.measurement);
        Ok(())
    }

    pub fn discard_if_cached(&self) {
        if let Some(path) = self.path().filter(|_| self.is_cached) {
            // If it stays, it only saves the next search its work.
            let _ = fs::remove_file(path);
        }
    }
}

fn append(file: &mut File, line: &impl Serialize) -> Result<()> {
    Ok(file.write_all((serde_json::to_string(line)? + "\n").as_bytes())?)
}

#[cfg(test)]
mod tests {
    use rocectl_sim::tune::{Candidate, Figure};

    use super::*;

    const FROZEN: &str = include_str!("../../../tests/frozen/search-1.jsonl");

    #[test]
    fn version_1_is_still_read() {
        let record = Record::parse(FROZEN, "0123456789abcdef").unwrap();
        let baseline = record.get(&Run { candidate: Candidate::default(), workload: 0, seed: 11 }).unwrap();
        assert_eq!((record.population, record.runs(), baseline.get(Figure::PausedNs)), (8, 3, Some(1_500.0)));
    }

    #[test]
    fn a_later_version_other_input_and_damage_are_refused() {
        let refusal = |text: &str, input| Record::parse(text, input).err().unwrap().to_string();
        assert!(refusal(&FROZEN.replacen(":1,", ":2,", 1), "").contains("reads version 1, not 2"));
        assert!(refusal(FROZEN, "another").contains("other input"));
        assert!(refusal(&FROZEN.replace("\"seed\":12", "?"), "0123456789abcdef").contains("line 3"));
    }
}
