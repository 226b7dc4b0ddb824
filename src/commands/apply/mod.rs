mod hosts;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rocectl_model::plan::{self, Impact, Key, Kind, Persistence, Plan, Record};
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::consent::{self, Allowed};
use crate::change::preflight::{ensure_reviewed, ensure_unchanged};
use crate::change::rollout::Hooks;
use crate::change::source::Source;
use crate::change::{Session, Wait, boot, guard, save_network};
use crate::options::{Format, IntentFile, Status};
use crate::ssh::SshArgs;
use crate::{output, report};

/// Give hosts the settings of an intent, as one change that can be undone
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("file", |file| file.help("The intent, a plan saved with `plan -o`, or - for standard input")))]
pub struct Args {
    #[command(flatten)]
    intent: IntentFile,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    allowed: Allowed,
    /// Roll back unless `rocectl confirm` is run within this time [default with --hosts: 5m]
    #[arg(long, value_name = "TIME")]
    confirm_within: Option<Interval>,
    /// Once the change is confirmed, reapply the intent at every boot and driver reload
    #[arg(long)]
    persist: bool,
    /// Stop reapplying, and leave the running settings as they are
    #[arg(long, conflicts_with_all = ["file", "intent", "persist"])]
    unpersist: bool,
    /// Apply the persisted intent now, to all ports or to one netdev or RDMA device, as the boot units do
    #[arg(long, value_name = "PORT", require_equals = true, exclusive = true)]
    reapply: Option<Option<String>>,
    /// Undo the change if a link is still down this long after a flap
    #[arg(long, value_name = "TIME", default_value = "60s")]
    link_timeout: Interval,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// How many hosts to change together, once the first host has succeeded
    #[arg(long, value_name = "N", default_value_t = 8, requires = "hosts", help_heading = "Other hosts")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    batch: u16,
    #[command(flatten)]
    hooks: Hooks,
    #[command(flatten)]
    ssh: SshArgs,
}

const EXAMPLES: &str = "\
Examples:
  # This host. The change is undone unless you run `rocectl confirm` within a minute
  rocectl apply roce.toml --allow-disruption --confirm-within 60s --persist
  # A plan that someone has reviewed
  rocectl apply gpu-07.plan --allow-disruption
  # Many hosts: one first, and then the others in batches
  rocectl apply roce.toml --allow-disruption --hosts 'gpu-[001-512]' --sudo
  # The same, with each batch drained before its change
  rocectl apply fleet.plan --allow-disruption --hosts 'gpu-[001-512]' --sudo \\
      --before-batch ./drain --after-batch ./resume

Exit status: 0 the host is as intended; 2 the change was refused, or failed and was undone.";

/// The result of `apply` on one host.
#[derive(Serialize, JsonSchema)]
pub struct Applied {
    /// The change's number in the journal; null if there was nothing to change.
    id: Option<u64>,
    status: Option<plan::Status>,
    /// Null with `--unpersist`.
    plan: Option<Plan>,
    /// Where the addresses and routes were saved before a change of link type.
    network_saved_to: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if let Some(only) = &self.reapply {
            return boot::reapply(only.as_deref()).map(|()| Status::Clean);
        }
        ensure!(
            self.confirm_within.is_none_or(|time| time.seconds() >= 1.0),
            "--confirm-within is at least 1s"
        );
        let source = (!self.unpersist).then(|| self.intent.read());
        match (source.transpose()?, self.ssh.has_hosts()) {
            (source, true) => self.roll_out(source.as_ref())?,
            (source, false) => {
                let applied = self.apply_here(source.as_ref())?;
                match self.format {
                    Format::Text => output::print(&self.closing_words(&applied))?,
                    Format::Json => output::print_json(&applied)?,
                }
            }
        }
        Ok(Status::Clean)
    }

    fn apply_here(&self, source: Option<&Source>) -> Result<Applied> {
        let mut session = Session::open(Wait::Briefly)?;
        session.machine.link_patience = self.link_timeout.duration();
        session.settle(false)?;
        let plan = source.map(|source| self.approved_plan(&mut session, source)).transpose()?;
        let persistence = self.persistence(source)?;
        let mut applied = Applied { id: None, status: None, plan, network_saved_to: None };
        let nothing = Plan { device: String::new(), ports: Vec::new() };
        let plan = applied.plan.as_ref().unwrap_or(&nothing);
        if plan.is_empty() && persistence.is_none() {
            return Ok(applied);
        }
        if !self.yes {
            consent::ask(if self.unpersist { "Stop reapplying the intent at boot?" } else { "Apply this?" })?;
            if let Some(source) = source {
                ensure_unchanged(plan, &session.plan(&source.intent)?)?;
            }
        }
        let name = source.map_or("--unpersist", |source| &source.name);
        let mut record = Record { persistence, ..session.new_record(Kind::Lasting, name)? };
        if plan
            .changes()
            .any(|(_, change)| matches!(&change.key, Key::Firmware(name) if name.starts_with("LINK_TYPE")))
        {
            let path = session.store.path(record.id, "network");
            save_network(&path)?;
            applied.network_saved_to = Some(path);
        }
        self.transact(&mut session, &mut record, plan)?;
        Ok(Applied { id: Some(record.id), status: Some(record.status), ..applied })
    }

    /// The plan, shown, and within what the flags allow.
    fn approved_plan(&self, session: &mut Session, source: &Source) -> Result<Plan> {
        let plan = session.plan(&source.intent)?;
        if let Some(reviewed) = &source.reviewed {
            ensure_reviewed(reviewed, &plan).with_context(|| format!("{} is out of date", source.name))?;
        }
        match self.format {
            Format::Text => output::print(&report::plan::changes(&plan))?,
            Format::Json if !self.yes => output::preview(&report::plan::changes(&plan)),
            Format::Json => {}
        }
        self.allowed.check(&plan)?;
        Ok(plan)
    }

    fn persistence(&self, source: Option<&Source>) -> Result<Option<Persistence>> {
        let before = boot::persisted()?;
        let after = source.map(|source| source.text.clone());
        let changes = match &after {
            Some(text) if self.persist => !boot::holds(text)?,
            Some(_) => false,
            None => before.is_some(),
        };
        if !self.persist && after.is_some() && before.is_some() && before != after {
            output::note(format_args!("the next boot brings back {}; --persist replaces it", boot::INTENT));
        }
        if self.persist && !boot::systemd_runs() {
            output::note("systemd is not running here; without it, run `rocectl apply --reapply` at boot");
        }
        Ok(changes.then_some(Persistence { before, after }))
    }

    fn transact(&self, session: &mut Session, record: &mut Record, plan: &Plan) -> Result<()> {
        session.prepare(record, plan)?;
        if let Some(within) = self.confirm_within
            && let Err(error) = guard::start(record.id, within)
        {
            session.store.forget(record.id)?;
            bail!("cannot start the automatic rollback: {error:#}\nNothing was changed.");
        }
        session.step(record, |transaction| {
            transaction.apply(plan)?;
            if self.confirm_within.is_some() {
                transaction.await_confirmation()
            } else {
                transaction.confirm()
            }
        })
    }

    fn closing_words(&self, applied: &Applied) -> String {
        let Some(id) = applied.id else { return "Nothing to change.\n".to_owned() };
        let mut lines = vec![match self.confirm_within {
            Some(time) => {
                format!("Applied as change {id}. Run `rocectl confirm` within {time}, or it is rolled back.")
            }
            None => format!("Applied as change {id}. `rocectl rollback` undoes it."),
        }];
        let when = if self.confirm_within.is_some() { "Once confirmed, it is" } else { "It is" };
        if self.persist || self.unpersist {
            let not = if self.unpersist { " no longer" } else { "" };
            lines.push(format!("{when}{not} reapplied at boot and after a driver reload."));
        } else if applied.plan.iter().flat_map(Plan::changes).any(|(_, change)| !change.key.survives_reboot())
        {
            lines.push("It lasts until a reboot or driver reload; --persist keeps it.".to_owned());
        }
        if applied.plan.as_ref().is_some_and(|plan| plan.has(Impact::Reboot)) {
            lines.push("The firmware settings take effect when you reboot.".to_owned());
        }
        let saved = applied.network_saved_to.iter();
        lines.extend(saved.map(|path| format!("Today's addresses and routes are in {}.", path.display())));
        lines.join("\n") + "\n"
    }
}
