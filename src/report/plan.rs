//! Plans and rollouts as text.

use std::collections::BTreeMap;

use rocectl_model::Subject;
use rocectl_model::plan::{Change, Impact, Plan, PortPlan};
use rocectl_model::text::{and_list, count, printable};

use super::paragraph;
use crate::change::rollout::RolledOut;
use crate::output::{BOLD, DIM, GREEN, RED, YELLOW, styled};

/// Each host's changes, then what applying them takes.
pub fn text(plans: &[Plan]) -> String {
    let mut text: String = plans.iter().map(changes).collect();
    let all = || plans.iter().flat_map(Plan::changes);
    let (total, unread) = (all().count(), all().filter(|(_, change)| change.before.is_none()).count());
    let blockers = plans.iter().flat_map(Plan::blockers).count();
    let mut words = match (total - unread, unread) {
        (0, 0) => "Nothing to change.".to_owned(),
        (known, 0) => format!("{}.", count(known, "change")),
        (known, _) => format!(
            "{}, and {} that may be right already.",
            count(known, "change"),
            count(unread, "unread setting")
        ),
    };
    let flags = [(Impact::LinkFlap, "--allow-disruption"), (Impact::Reboot, "--allow-firmware")];
    let flags: Vec<_> =
        flags.iter().filter(|(impact, _)| plans.iter().any(|plan| plan.has(*impact))).collect();
    if blockers > 0 {
        words += " It is blocked, and `apply` would refuse it.";
    } else if !flags.is_empty() {
        words += &format!(" `apply` needs {}.", and_list(flags.iter().map(|(_, flag)| flag)));
    }
    text += &paragraph("", &words);
    text
}

/// Ports that change alike are shown once.
pub fn changes(plan: &Plan) -> String {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for port in &plan.ports {
        let body = body(port);
        match groups.iter_mut().find(|(other, _)| *other == body) {
            Some((_, ports)) => ports.push(port.port.label()),
            None => groups.push((body, vec![port.port.label()])),
        }
    }
    let group = |(body, ports): &(String, Vec<&str>)| {
        let heading = format!("{} {}", plan.device, ports.join(", "));
        format!("{}\n{body}\n", styled(BOLD, heading.trim()))
    };
    groups.iter().filter(|(body, _)| !body.is_empty()).map(group).collect()
}

fn body(plan: &PortPlan) -> String {
    let own_mtu = format!("MTU of {}", plan.port);
    let name =
        |change: &Change| if change.setting == own_mtu { "MTU".to_owned() } else { change.setting.clone() };
    let mut text: String = plan.changes.iter().map(|one| change(&name(one), one)).collect();
    text.extend(plan.notes.iter().map(|note| paragraph(&format!("  {} ", styled(DIM, "note:")), note)));
    text.extend(plan.blockers.iter().map(|why| paragraph(&format!("  {} ", styled(RED, "blocked:")), why)));
    text
}

fn change(name: &str, change: &Change) -> String {
    let style = if change.impact == Impact::Hitless { GREEN } else { YELLOW };
    let impact = styled(style, format_args!("[{}]", change.impact));
    let before = change.before.as_deref().unwrap_or("not read");
    let line = format!("{name}: {before} -> {}", change.after);
    let mut text = if line.len() <= 76 {
        format!("  {}  {impact}\n", printable(&line))
    } else {
        format!("  {}  {impact}\n", printable(name))
            + &paragraph("      from ", before)
            + &paragraph("      to   ", &change.after)
    };
    let label = format!("      {} ", styled(YELLOW, "not exactly undoable:"));
    text.extend(change.not_undoable.iter().map(|caveat| paragraph(&label, caveat)));
    text
}

pub fn rollout(result: &RolledOut) -> String {
    let mut by_outcome = BTreeMap::<_, Vec<Subject>>::new();
    for host in &result.hosts {
        by_outcome.entry(host.outcome).or_default().push(Subject::device(&host.device));
    }
    let line = |(outcome, hosts): (_, Vec<Subject>)| {
        paragraph(&format!("{} {outcome}: ", count(hosts.len(), "host")), &super::subjects::fold(&hosts))
    };
    let mut text: String = by_outcome.into_iter().map(line).collect();
    for host in &result.hosts {
        let label = format!("  {}: ", host.device);
        text.extend(host.error.iter().map(|error| paragraph(&label, &error.replace('\n', " "))));
    }
    text
}
