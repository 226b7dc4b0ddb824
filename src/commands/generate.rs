use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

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
        let [man, completions, schemas] =
            ["man", "completions", "schemas"].map(|name| self.folder.join(name));
        [&man, &completions, &schemas].into_iter().try_for_each(|folder| output::make_folder(folder))?;
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        write_manual(&command, &man)?;
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
            // The generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rocectl", &mut script);
            output::write_text(&completions.join(shell.file_name("rocectl")), str::from_utf8(&script)?)?;
        }
        for (name, schema) in schemas::all() {
            output::write_text(&schemas.join(format!("{name}.json")), &format!("{:#}\n", schema.as_value()))?;
        }
        Ok(Status::Clean)
    }
}

fn write_manual(command: &Command, folder: &Path) -> Result<()> {
    let page = Man::new(command.clone());
    output::write_file(&folder.join(page.get_filename()), |file| Ok(page.render(file)?))?;
    let mut listed = command.get_subcommands().filter(|command| !command.is_hide_set());
    listed.try_for_each(|command| write_manual(command, folder))
}
