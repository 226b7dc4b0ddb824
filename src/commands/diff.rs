use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rocectl_analysis::diff::Diff;
use rocectl_model::Fabric;

use crate::options::{Format, Status};
use crate::{input, output, report};

/// Show what changed between two snapshots, configurations or folders of them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rocectl diff monday/ friday/
  rocectl diff good-host.tar.gz slow-host.tar.gz")]
pub struct Args {
    /// Anything that `check` reads: a file, a directory, an archive, or - for standard input
    before: PathBuf,
    /// The same, to compare it with
    after: PathBuf,
    /// List everything that only one side shows
    #[arg(short, long)]
    verbose: bool,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!([&self.before, &self.after] != [Path::new("-"); 2], "only one side can be standard input");
        let diff = Diff::new(&read(&self.before)?, &read(&self.after)?);
        match self.format {
            Format::Text => {
                let names = [&self.before, &self.after].map(|path| path.to_string_lossy());
                output::print(&report::diff::diff(&diff, [&names[0], &names[1]], self.verbose))?;
            }
            Format::Json => output::print_json(&diff)?,
        }
        let differs = !diff.changes.is_empty() || !diff.one_sided.is_empty();
        Ok(if differs && self.exit_code { Status::Findings } else { Status::Clean })
    }
}

fn read(path: &Path) -> Result<Fabric> {
    let fabric = input::read(&[path.to_owned()])?.fabric;
    let has_settings = !fabric.hosts.is_empty() || !fabric.switches.is_empty() || !fabric.cables.is_empty();
    ensure!(has_settings, "{} has no host, switch or cabling to compare", path.display());
    for unread in fabric.unread.iter().take(10) {
        let line = unread.origin.line().map(|line| format!(":{line}")).unwrap_or_default();
        output::note(format_args!("{}{line} is not compared: {}", unread.origin.source(), unread.reason));
    }
    Ok(fabric)
}
