use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::options::Status;
use crate::{output, schemas};

/// Write the manual pages, shell completions and JSON Schemas
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rocectl generate out && source out/completions/rocectl.bash")]
pub struct Args {
    /// Gets the folders man, completions and schemas
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.fill("man", |folder| Ok(clap_mangen::generate_to(Cli::command(), folder)?))?;
        self.fill("completions", |folder| {
            for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
                clap_complete::generate_to(shell, &mut Cli::command(), "rocectl", folder)?;
            }
            Ok(())
        })?;
        self.fill("schemas", |folder| {
            schemas::all().into_iter().try_for_each(|(name, schema)| {
                output::write_file(&folder.join(format!("{name}.json")), |file| {
                    Ok(writeln!(file, "{:#}", schema.as_value())?)
                })
            })
        })?;
        Ok(Status::Clean)
    }

    fn fill(&self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let folder = self.folder.join(name);
        let made = fs::create_dir_all(&folder).map_err(anyhow::Error::from);
        made.and_then(|()| write(&folder)).with_context(|| format!("cannot write to {}", folder.display()))
    }
}
