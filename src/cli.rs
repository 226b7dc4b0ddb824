//! The list of commands. Each one's arguments and help are in its own module.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand};
use rocectl_model::text::printable;

use crate::options::Status;
use crate::{agent, commands};

/// Finds out why a lossless RoCEv2 network is slow or drops packets, fixes it safely, and keeps it that way
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  rocectl check                       Check this host; it only reads
  rocectl check ticket.txt job.log    Check output that someone pasted, and a job's log
  rocectl check fabric/               Check the saved files of hosts and switches together
  rocectl init > roce.toml            Start an intent: the file with the settings that you want

`rocectl COMMAND --help` has examples of each command.
Exit status: 0 done; 1 done, and a problem was found; 2 the job could not be done.";

#[derive(Subcommand)]
enum Command {
    // Inspect
    Check(commands::check::Args),
    Show(commands::show::Args),
    Trace(commands::trace::Args),
    Explain(commands::explain::Args),
    Snapshot(commands::snapshot::Args),
    Diff(commands::diff::Args),
    Capture(commands::capture::Args),

    // Change
    Init(commands::init::Args),
    Plan(commands::plan::Args),
    Apply(commands::apply::Args),
    Confirm(commands::confirm::Args),
    Rollback(commands::rollback::Args),
    Render(commands::render::Args),
    Adapt(commands::adapt::Args),

    // Observe
    Watch(commands::watch::Args),
    Export(commands::export::Args),
    Verify(commands::verify::Args),
    #[command(hide = true)]
    VerifyAgent,

    // Predict
    Sim(commands::sim::Args),
    Tune(Box<commands::tune::Args>),
    Headroom(commands::headroom::Args),

    Generate(commands::generate::Args),
}

impl Cli {
    /// Exits if the command line is wrong or asks for help.
    pub fn read(arguments: Vec<OsString>) -> Self {
        Self::try_parse_from(arguments).unwrap_or_else(|mut error| {
            if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
                && Path::new(word).exists()
            {
                let tip =
                    format!("to check it, run `rocectl check {}`", printable(&shell_words::quote(word)));
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        })
    }

    pub fn run(self) -> Result<Status> {
        match self.command {
            Command::Check(args) => args.run(),
            Command::Show(args) => args.run(),
            Command::Trace(args) => args.run(),
            Command::Explain(args) => args.run(),
            Command::Init(args) => args.run(),
            Command::Plan(args) => args.run(),
            Command::Apply(args) => args.run(),
            Command::Confirm(args) => args.run(),
            Command::Rollback(args) => args.run(),
            Command::Render(args) => args.run(),
            Command::Adapt(args) => args.run(),
            Command::Capture(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Snapshot(args) => args.run(),
            Command::Sim(args) => args.run(),
            Command::Watch(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Verify(args) => args.run(),
            Command::VerifyAgent => agent::serve::<agent::traffic::Task>(),
            Command::Tune(args) => args.run(),
            Command::Headroom(args) => args.run(),
            Command::Generate(args) => args.run(),
        }
    }
}
