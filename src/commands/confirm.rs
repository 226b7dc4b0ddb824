use anyhow::{Context, Result, bail};
use rocectl_model::plan::{self, Kind};

use super::rollback::{Entry, History};
use crate::change::{Session, Wait};
use crate::options::{Format, Status};
use crate::output;

/// Keep a change that was applied with --confirm-within
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rocectl apply roce.toml --confirm-within 60s\n  rocectl confirm")]
pub struct Args {
    /// The change's number [default: the latest]
    id: Option<u64>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut session = Session::open(Wait::Briefly)?;
        let is_meant =
            |record: &plan::Record| self.id.map_or(record.kind == Kind::Lasting, |id| record.id == id);
        let mut record = session
            .records()?
            .into_iter()
            .rfind(is_meant)
            .context("there is no change to confirm; see `rocectl rollback --list`")?;
        let id = record.id;
        let words = match record.status {
            plan::Status::Applied => format!("Change {id} was confirmed already.\n"),
            _ if session.awaits_confirmation(&record) => {
                session.machine.catch_signals()?;
                session.step(&mut record, |transaction| transaction.confirm())?;
                format!("Confirmed change {id}.\n")
            }
            plan::Status::Unconfirmed => {
                bail!("the host has rebooted since change {id}; run `rocectl rollback`")
            }
            status => bail!("change {id} cannot be confirmed: it is {status}"),
        };
        drop(session);
        match self.format {
            Format::Text => output::print(&words)?,
            Format::Json => output::print_json(&History { changes: vec![Entry::from(&record)] })?,
        }
        Ok(Status::Clean)
    }
}
