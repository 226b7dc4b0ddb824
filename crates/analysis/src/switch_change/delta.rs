//! The smallest change that brings a switch to an intent, and its undo.

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rocectl_model::intent::Intent;
use rocectl_model::switch::{Reach, Switch, SwitchPort};
use rocectl_model::text::sentence;
use rocectl_model::{Fabric, PrioritySet, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::stages::{self, Stage};
use super::{Goal, fixes};
use crate::engine::{Context, Options};
use crate::rules::intent::switch_drift;

/// What to paste into one switch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Delta {
    pub switch: String,
    pub platform: &'static str,
    /// The ports that differ from the intent.
    pub ports: Vec<String>,
    /// What the commands do, one sentence each.
    pub changes: Vec<String>,
    /// They were applied to the saved configuration and read back. Empty if there is nothing to do.
    pub commands: String,
    /// Applied after those, these give the first reading again.
    pub undo: String,
    /// What the commands do besides, such as flap a link.
    pub cautions: Vec<String>,
    /// What could not be written or compared. If there is any, the switch may not be at the intent afterwards.
    pub unmet: Vec<String>,
    /// The priorities that some port starts to pause, and those that some port stops pausing.
    pub enables_pfc: PrioritySet,
    pub disables_pfc: PrioritySet,
}

/// One for each switch that the intent covers, in the fabric's order.
pub fn deltas(fabric: &Fabric, intent: &Intent) -> Vec<Delta> {
    let options = Options { intent: Some(intent.clone()), ..Options::default() };
    let covered = fabric.switches.iter().filter(|switch| intent.scope.covers_switch(&switch.name));
    let mut ports: IndexMap<&str, (&Switch, Vec<&SwitchPort>)> =
        covered.map(|it| (it.name.as_str(), (it, Vec::new()))).collect();
    for (switch, port) in switch_drift::covered_ports(&Context::new(fabric, &options), intent) {
        ports.entry(&switch.name).and_modify(|(_, ports)| ports.push(port));
    }
    Vec::from_iter(ports.into_values())
        .par_iter()
        .map(|(switch, ports)| delta(intent, switch, ports))
        .collect()
}

fn delta(intent: &Intent, switch: &Switch, ports: &[&SwitchPort]) -> Delta {
    let nothing = Delta {
        switch: Subject::device(&switch.name).device,
        platform: switch.dialect.name,
        ..Delta::default()
    };
    let refuse = |why: &str| Delta { unmet: vec![sentence(why)], ..nothing.clone() };
    let configuration = match &switch.configuration {
        None if switch.configured => {
            return refuse(&format!("no commands are known for {}", switch.dialect));
        }
        None => return refuse("its configuration was not read"),
        Some(configuration) if !configuration.is_whole() => {
            return refuse("only part of its configuration was seen, so no undo can be written");
        }
        Some(_) if ports.is_empty() => {
            return refuse("the intent covers no port of it that is known to carry RoCE");
        }
        Some(configuration) => configuration,
    };
    let goal = Goal::Intent(Stage::Pfc);
    let goals: IndexMap<&str, &Goal> = ports.iter().map(|port| (port.name.as_str(), &goal)).collect();
    let wants = fixes::wants(switch, &goals, None, Some(intent));
    let mut draft = configuration.draft(Reach::NamedPorts);
    let mut progress = stages::run(&mut *draft, &wants, |_| true);
    // Classes and PFC that are changed by half leave lossless traffic lossy.
    let [classes, essential] = goal.stages();
    if progress.refusals.iter().any(|refusal| essential.contains(&refusal.stage)) {
        draft = configuration.draft(Reach::NamedPorts);
        progress.made = stages::run(&mut *draft, &wants, |stage| !classes.contains(&stage)).made;
    }
    let Some(undo) = draft.undo() else { return refuse("no commands are known that would undo the change") };
    let refused = progress.refusals.iter().map(|it| sentence(format!("cannot {}: {}", it.setting, it.why)));
    let mut unmet: IndexSet<String> = refused.collect();
    let mut delta = Delta { commands: draft.commands(), undo, ..nothing.clone() };
    let after: IndexMap<&str, &SwitchPort> =
        draft.switch().ports.iter().map(|port| (port.name.as_str(), port)).collect();
    for old in ports {
        let new = after.get(old.name.as_str()).copied().unwrap_or(old);
        unmet.extend(switch_drift::differences(intent, switch, new).into_iter().map(sentence));
        if progress.made.iter().any(|setting| setting.is_met(new) && !setting.is_met(old)) {
            delta.ports.push(old.name.clone());
        }
        let [before, after] = [old, new].map(|port| port.pfc.priorities.value().copied().unwrap_or_default());
        delta.enables_pfc.0 |= after.without(before).0;
        delta.disables_pfc.0 |= before.without(after).0;
    }
    Delta {
        changes: progress.made.iter().map(sentence).collect(),
        cautions: draft.cautions().into_iter().map(sentence).collect(),
        unmet: unmet.into_iter().collect(),
        ..delta
    }
}
