//! The files that say what to apply: an intent, or a plan that was saved for review.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rocectl_formats::text::Document;
use rocectl_model::intent::Intent;
use rocectl_model::plan::Plan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Room for the saved plan of a host with hundreds of ports.
const LARGEST_FILE: u64 = 16 << 20;

/// What `plan -o` writes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SavedPlan {
    /// The version of this format.
    pub version: u32,
    /// The text of the intent, a line an item.
    pub intent: Vec<String>,
    pub plan: Plan,
}

impl SavedPlan {
    const VERSION: u32 = 1;

    pub fn new(source: &Source, plan: Plan) -> Self {
        Self { version: Self::VERSION, intent: source.text.lines().map(str::to_owned).collect(), plan }
    }

    fn parse(text: &str) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_str(text)?;
        ensure!(value.get("intent").is_some(), "it is neither an intent nor a plan saved with `plan -o`");
        ensure!(
            value["version"] == Self::VERSION,
            "this release reads version {} of saved plans",
            Self::VERSION
        );
        Ok(serde_json::from_str(text)?)
    }
}

pub struct Source {
    pub name: String,
    /// The intent as it was written.
    pub text: String,
    pub intent: Intent,
    pub reviewed: Option<Plan>,
}

impl Source {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let read = || -> Result<Vec<u8>> {
            let input: Box<dyn Read> =
                if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let mut bytes = Vec::new();
            input.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= LARGEST_FILE, "it is larger than 16 MiB");
            Ok(bytes)
        };
        let bytes = read().with_context(|| format!("cannot read {name}"))?;
        Self::parse(&name, Document::new(&name, &bytes).text.to_string()).context(name)
    }

    fn parse(name: &str, text: String) -> Result<Self> {
        let (text, reviewed) = if text.trim_start().starts_with('{') {
            let saved = SavedPlan::parse(&text)?;
            (saved.intent.join("\n") + "\n", Some(saved.plan))
        } else {
            (text, None)
        };
        Ok(Self { name: name.to_owned(), intent: Intent::parse(&text)?, text, reviewed })
    }

    /// From `--intent FILE`, or else from the first operand, which is removed.
    pub fn from_arguments(flag: Option<PathBuf>, operands: &mut Vec<PathBuf>) -> Result<Self> {
        match flag {
            Some(path) => Self::read(&path),
            None if operands.is_empty() => {
                bail!("name an intent file; `rocectl init` prints one to start from")
            }
            None => Self::read(&operands.remove(0)),
        }
    }
}

pub fn read_intent(path: &Path) -> Result<Intent> {
    Source::read(path).map(|source| source.intent)
}
