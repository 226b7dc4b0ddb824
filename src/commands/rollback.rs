use anyhow::{Context, Result, ensure};
use rocectl_analysis::plan::transaction::undo_plan;
use rocectl_model::plan::{self, Change, Record};
use rocectl_model::text::join;
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::{Session, Wait, check_restored, consent, guard, store};
use crate::options::{Format, Status};
use crate::report::rollback::{listing, nothing_to_undo, outcome};
use crate::{output, report};

/// Undo the latest change, or list the history
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Undo this change and every later one [default: the latest that is in force]
    id: Option<u64>,
    /// Show the history, and undo nothing
    #[arg(long, conflicts_with_all = ["id", "yes"])]
    list: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// What `apply --confirm-within` starts in the background
    #[arg(long, hide = true, value_name = "TIME", requires = "id")]
    unless_confirmed_within: Option<Interval>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl rollback
  rocectl rollback --list
  rocectl rollback 3

Undoing a change that flapped a link flaps it again.
Exit status: 0 everything was restored; 2 something was not, and is named.";

/// The result of `rollback` and `confirm`: the changes that they listed or acted on.
#[derive(Serialize, JsonSchema)]
pub struct History {
    pub changes: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    id: u64,
    /// When it began, in RFC 3339.
    time: String,
    source: String,
    status: plan::Status,
    ports: Vec<ChangedPort>,
    /// Whether it changed what is reapplied at boot.
    changes_persistence: bool,
    /// What an undo failed to restore.
    not_restored: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ChangedPort {
    port: String,
    changes: Vec<Change>,
}

impl From<&Record> for Entry {
    fn from(record: &Record) -> Self {
        let port = |saved: &plan::Saved| ChangedPort {
            port: saved.port.to_string(),
            changes: saved.changes.clone(),
        };
        Self {
            id: record.id,
            time: record.time.clone(),
            source: record.source.clone(),
            status: record.status,
            ports: record.ports.iter().map(port).collect(),
            changes_persistence: record.persistence.is_some(),
            not_restored: record.not_restored.clone(),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if let Some((id, within)) = self.id.zip(self.unless_confirmed_within) {
            return guard::run(id, within).map(|()| Status::Clean);
        }
        if self.list {
            let records = store().records().context("cannot read the journal")?;
            return self.print(&records, &listing(&records)).map(|()| Status::Clean);
        }
        let mut session = Session::open(Wait::Briefly)?;
        let history = session.records()?;
        let mut chosen = self.choose(&history)?;
        if chosen.is_empty() {
            return self.print(&[], &nothing_to_undo(&history)).map(|()| Status::Clean);
        }
        self.ask(&mut session, &mut chosen, &history)?;
        for record in &mut chosen {
            session.undo(record, plan::Status::RolledBack)?;
        }
        drop(session);
        self.print(&chosen, &chosen.iter().map(outcome).collect::<String>())?;
        chosen.iter().try_for_each(check_restored)?;
        Ok(Status::Clean)
    }

    /// Newest first. Someone who has just seen a change fail means that one, so with no number given the
    /// search stops at a change that undid itself.
    fn choose(&self, history: &[Record]) -> Result<Vec<Record>> {
        let latest = history.iter().rfind(|record| record.status != plan::Status::RolledBack);
        let Some(id) = self.id.or(latest.map(|record| record.id)) else { return Ok(Vec::new()) };
        let named = history.iter().find(|record| record.id == id);
        let named =
            named.with_context(|| format!("there is no change {id}; see `rocectl rollback --list`"))?;
        let later = history.iter().rev().filter(|record| record.id >= id && !named.status.is_undone());
        Ok(later.filter(|record| !record.status.is_undone()).cloned().collect())
    }

    /// A script needs `--yes` only to reach further back than the latest change. An unfinished change is
    /// never asked about, since the wait would hold up its automatic rollback.
    fn ask(&self, session: &mut Session, chosen: &mut [Record], history: &[Record]) -> Result<()> {
        let is_latest = matches!((&*chosen, history.last()), ([only], Some(last)) if only.id == last.id);
        if self.yes || is_latest && (chosen[0].status.is_open() || !consent::can_ask()) {
            return Ok(());
        }
        let ids = join(chosen.iter().map(|record| record.id), ", ");
        ensure!(
            !chosen[0].status.is_open(),
            "change {} is unfinished; to undo {ids}, give --yes",
            chosen[0].id
        );
        for record in chosen {
            session.allow_for_reboot(record)?;
            let plan = undo_plan(&mut session.machine, "", record);
            output::note(format_args!("undoing change {} ({}) means:", record.id, record.source));
            output::preview(&report::plan::changes(&plan));
        }
        consent::ask(&format!("Undo change {ids}?"))
    }

    fn print(&self, records: &[Record], text: &str) -> Result<()> {
        match self.format {
            Format::Text => output::print(text),
            Format::Json => {
                output::print_json(&History { changes: records.iter().map(Entry::from).collect() })
            }
        }
    }
}
