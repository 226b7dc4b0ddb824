//! What a live search does on each host, whether that is this one or one reached over SSH.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rocectl_analysis::plan::is_covered;
use rocectl_analysis::port::activity::LOSS;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::host::{DcqcnParameter, HostPort};
use rocectl_model::intent::Intent;
use rocectl_model::plan::{Kind, Plan, Status};
use rocectl_model::units::Interval;
use rocectl_model::{BitRate, Priority};
use rocectl_predict::tune::Figure;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::change::consent::Allowed;
use crate::change::{Session, Wait, check_restored, guard};
use crate::live;

#[derive(Serialize, Deserialize)]
pub struct Nic {
    pub name: String,
    pub speed: Option<BitRate>,
    /// The parameters that can be read.
    pub parameters: BTreeMap<DcqcnParameter, u32>,
}

/// Counters' totals by the figure that they add to, and then by port and name.
pub type Totals = BTreeMap<Figure, BTreeMap<String, u64>>;

/// `search` names the search in the host's journal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Survey,
    /// The host undoes it unasked after `within`, in case we are cut off.
    Set {
        search: String,
        within: Interval,
    },
    Restore {
        search: String,
    },
}

impl Request for (Step, Intent) {
    const COMMAND: &[&str] = &["tune", "--host-step"];

    /// A survey is answered with NICs, and the other steps with totals.
    fn answer(self) -> Result<String> {
        let (step, intent) = self;
        Ok(match step {
            Step::Survey => serde_json::to_string(&survey(&intent)?)?,
            Step::Set { search, within } => {
                set(&intent, &search, within)?;
                serde_json::to_string(&totals(&intent)?)?
            }
            Step::Restore { search } => {
                let totals = totals(&intent);
                restore(&search)?;
                serde_json::to_string(&totals?)?
            }
        })
    }
}

/// Reads the NICs. It takes the lock, which also shows that we may change this host.
pub fn survey(scope: &Intent) -> Result<Vec<Nic>> {
    let mut asking = scope.clone();
    asking.dcqcn.parameters = DcqcnParameter::ALL.iter().map(|&parameter| (parameter, 0)).collect();
    let mut session = Session::open(Wait::Briefly)?;
    // What a killed search left must not pass for today's settings.
    session.settle(false)?;
    let (_, surveys) = session.surveys(&asking)?;
    let host = live::this_host()?;
    let ports = host.ports();
    let nics = surveys.iter().filter(|survey| !survey.is_infiniband).map(|survey| {
        let port = ports.iter().find(|port| port.label() == survey.port.label());
        let read = |&parameter: &DcqcnParameter| Some((parameter, survey.state.dcqcn(parameter)?));
        Nic {
            name: format!("{} {}", host.name, survey.port),
            speed: port.and_then(|port| port.speed().value().copied()),
            parameters: DcqcnParameter::ALL.iter().filter_map(read).collect(),
        }
    });
    Ok(nics.collect())
}

/// Refuses a plan that would take a link down.
pub fn hitless_plan(session: &mut Session, intent: &Intent) -> Result<Plan> {
    let plan = session.plan(intent)?;
    Allowed { allow_disruption: false, allow_firmware: false }.check(&plan)?;
    Ok(plan)
}

fn set(intent: &Intent, search: &str, within: Interval) -> Result<()> {
    let mut session = Session::open(Wait::Briefly)?;
    session.settle(false)?;
    let plan = hitless_plan(&mut session, intent)?;
    if plan.is_empty() {
        return Ok(());
    }
    let mut record = session.new_record(Kind::Temporary, search)?;
    session.prepare(&mut record, &plan)?;
    guard::start(record.id, within).context("cannot start the automatic rollback")?;
    session.step(&mut record, |transaction| {
        transaction.apply(&plan)?;
        transaction.await_confirmation()
    })
}

fn restore(search: &str) -> Result<()> {
    let mut session = Session::open(Wait::ForEver)?;
    for mut record in session.records()?.into_iter().rev() {
        if record.source == search && !record.status.is_undone() {
            session.undo(&mut record, Status::RolledBack)?;
            check_restored(&record)?;
        }
    }
    Ok(())
}

pub fn totals(scope: &Intent) -> Result<Totals> {
    let mut totals = Totals::new();
    for port in live::this_host()?.ports().iter().filter(|port| is_covered(scope, port)) {
        for (figure, counter) in counters(port) {
            if let Some(total) = port.total(counter) {
                totals
                    .entry(figure)
                    .or_default()
                    .insert(format!("{} {counter:?}", port.label()), total.value);
            }
        }
    }
    Ok(totals)
}

fn counters(port: &HostPort<'_>) -> Vec<(Figure, Counter)> {
    let mut counters: Vec<_> = LOSS.map(|(counter, _)| (Figure::LossEvents, counter)).into();
    counters.extend(Priority::all().map(|priority| (Figure::LossEvents, Counter::Discards(priority))));
    for way in Direction::BOTH {
        let times = Priority::all().map(|priority| Counter::PfcMicros(way, priority));
        counters.extend(times.chain([Counter::GlobalPauseMicros(way)]).map(|time| (Figure::PausedNs, time)));
        let mut frames: Vec<_> = Priority::all().map(|priority| Counter::PfcFrames(way, priority)).collect();
        frames.push(Counter::GlobalPauseFrames(way));
        if frames.iter().all(|&counter| port.total(counter).is_none()) {
            frames = vec![Counter::PortPauseFrames(way)];
        }
        counters.extend(frames.into_iter().map(|counter| (Figure::PauseFrames, counter)));
    }
    counters
}
