//! The right to change this host, which one process has at a time.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rocectl_analysis::plan::transaction::{Abandoned, Transaction};
use rocectl_analysis::plan::{Survey, plan};
use rocectl_host::apply::{Store, is_root};
use rocectl_model::intent::Intent;
use rocectl_model::plan::{Key, Kind, Plan, Record, Status};

use super::{Machine, boot, local_surveys};
use crate::output;

pub fn store() -> Store {
    Store::at(std::env::var_os("ROCECTL_STATE_DIR").map_or_else(|| "/var/lib/rocectl".into(), PathBuf::from))
}

/// How long to wait for another process's change to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Briefly,
    ForEver,
}

pub struct Session {
    pub machine: Machine,
    pub store: Store,
    boot_id: String,
    _lock: File,
}

impl Session {
    pub fn open(wait: Wait) -> Result<Self> {
        let start = Instant::now();
        loop {
            match Self::try_open()? {
                Ok(session) => return Ok(session),
                Err(holder) if wait == Wait::Briefly && start.elapsed() > Duration::from_secs(2) => {
                    bail!("another rocectl is changing this host ({holder}); wait for it, or stop it")
                }
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    /// The inner error names the process that has it.
    pub fn try_open() -> Result<Result<Self, String>> {
        ensure!(is_root(), "changing a host needs root");
        let store = store();
        let command = std::env::args_os().nth(1).unwrap_or_default();
        let holder = format!("`{}`, process {}", command.display(), std::process::id());
        let lock = match store.try_lock(&holder).context("cannot lock the journal")? {
            Ok(lock) => lock,
            Err(holder) => return Ok(Err(holder)),
        };
        let boot_id =
            std::fs::read_to_string("/proc/sys/kernel/random/boot_id").context("cannot read /proc")?;
        Ok(Ok(Self { machine: Machine::open(true)?, store, boot_id: boot_id.trim().to_owned(), _lock: lock }))
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        self.store.records().context("cannot read the journal")
    }

    /// Whether someone may still confirm it. A reboot ends that.
    pub fn awaits_confirmation(&self, record: &Record) -> bool {
        record.status == Status::Unconfirmed && record.boot_id == self.boot_id
    }

    /// Undoes what dead processes left half done. An operator's own change is left to the operator,
    /// unless `is_unattended`.
    pub fn settle(&mut self, is_unattended: bool) -> Result<()> {
        for mut record in self.records()?.into_iter().rev().filter(|record| record.status.is_open()) {
            let id = record.id;
            if self.awaits_confirmation(&record) {
                bail!("change {id} awaits confirmation; run `rocectl confirm` or `rocectl rollback` first");
            }
            ensure!(
                is_unattended || record.kind != Kind::Lasting,
                "change {id} was never finished; run `rocectl rollback` first"
            );
            output::note(format_args!("undoing change {id} ({}), which was never finished", record.source));
            let ending = if record.status == Status::Unconfirmed { Status::Expired } else { Status::Failed };
            self.undo(&mut record, ending)?;
        }
        Ok(())
    }

    /// The host's name and its covered ports, of which there is at least one.
    pub fn surveys(&mut self, intent: &Intent) -> Result<(String, Vec<Survey>)> {
        let (name, surveys) = local_surveys(intent, &mut self.machine)?;
        ensure!(!surveys.is_empty(), "the intent's [scope] covers no port of {name}");
        Ok((name, surveys))
    }

    pub fn plan(&mut self, intent: &Intent) -> Result<Plan> {
        let (name, surveys) = self.surveys(intent)?;
        Ok(plan(intent, &name, &surveys))
    }

    /// A record that is not yet in the journal.
    pub fn new_record(&self, kind: Kind, source: &str) -> Result<Record> {
        Ok(Record {
            version: Record::VERSION,
            id: self.store.next_id().context("cannot read the journal")?,
            time: format!("{:.0}", jiff::Timestamp::now()),
            boot_id: self.boot_id.clone(),
            source: source.to_owned(),
            kind,
            status: Status::Applying,
            ports: Vec::new(),
            persistence: None,
            not_restored: Vec::new(),
        })
    }

    pub fn transaction<'a>(&'a mut self, record: &'a mut Record) -> Transaction<'a> {
        Transaction { device: &mut self.machine, journal: &mut self.store, record }
    }

    /// Journals `plan`. Nothing has been written to a device when this returns.
    pub fn prepare(&mut self, record: &mut Record, plan: &Plan) -> Result<()> {
        self.machine.catch_signals()?;
        self.transaction(record).prepare(plan).map_err(|reason| anyhow!("{reason}\nNothing was changed."))
    }

    /// Runs a step that undoes the record if it fails, and says how that went.
    pub fn step(
        &mut self,
        record: &mut Record,
        step: impl FnOnce(&mut Transaction<'_>) -> Result<(), Abandoned>,
    ) -> Result<()> {
        let Err(reason) = step(&mut self.transaction(record)) else { return Ok(()) };
        self.forget_if_automatic(record)?;
        match check_restored(record) {
            Ok(()) => bail!("{reason}\nThe earlier state was restored."),
            Err(left) => bail!("{reason}\n{left}"),
        }
    }

    /// Drops from a record of an earlier boot what that boot took with it. Only an intent that was
    /// persisted has been brought back since.
    pub fn allow_for_reboot(&self, record: &mut Record) -> Result<()> {
        if record.boot_id != self.boot_id && (record.status.is_open() || boot::persisted()?.is_none()) {
            record.ports.iter_mut().for_each(|saved| saved.before.retain(Key::survives_reboot));
        }
        Ok(())
    }

    /// The record says what was not restored.
    pub fn undo(&mut self, record: &mut Record, ending: Status) -> Result<()> {
        self.machine.catch_signals()?;
        self.allow_for_reboot(record)?;
        self.transaction(record).undo(ending);
        self.forget_if_automatic(record)
    }

    /// The history is of operators' changes, and of whatever still needs undoing.
    pub fn forget_if_automatic(&self, record: &Record) -> Result<()> {
        if record.kind != Kind::Lasting && (record.status.is_undone() || record.status == Status::Applied) {
            self.store.forget(record.id)?;
        }
        Ok(())
    }
}

pub fn check_restored(record: &Record) -> Result<()> {
    ensure!(
        record.not_restored.is_empty(),
        "change {0} was NOT fully undone; `rocectl rollback {0}` tries again:\n  {1}",
        record.id,
        record.not_restored.join("\n  ")
    );
    Ok(())
}
