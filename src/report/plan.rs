//! Plans and rollouts as text.

use std::collections::BTreeMap;

use rocectl_analysis::change_order::{Devices, Order};
use rocectl_model::Subject;
use rocectl_model::plan::{Change, Impact, Plan, PortPlan};
use rocectl_model::text::{and_list, count, join, printable};

use super::subjects::{fold, fold_names};
use super::{grouped, paragraph};
use crate::change::fleet_plan::{Planned, SwitchPlan};
use crate::change::rollout::RolledOut;
use crate::output::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, styled};

/// The hosts' changes, the switches' commands, their order, and what applying them takes.
pub fn text(planned: &Planned) -> String {
    let mut text = folded_changes(&planned.plans) + &switches(&planned.switches);
    text.extend(planned.order.iter().filter(|order| !order.steps.is_empty()).map(order));
    if !planned.plans.is_empty() {
        text += &paragraph("", &host_summary(&planned.plans));
    }
    if !planned.switches.is_empty() {
        text += &paragraph("", &switch_summary(&planned.switches));
    }
    if !planned.not_collected.is_empty() {
        let hosts = fold_names(planned.not_collected.iter().map(String::as_str));
        let label = format!("{} ", styled(YELLOW, "Not collected:"));
        text += &paragraph(
            &label,
            &format!("{hosts}. Collect them and plan again, or leave them out of `apply --hosts`."),
        );
    }
    text
}

fn host_summary(plans: &[Plan]) -> String {
    let all = || plans.iter().flat_map(Plan::changes);
    let (total, unread) = (all().count(), all().filter(|(_, change)| change.before.is_none()).count());
    let blockers = plans.iter().flat_map(Plan::blockers).count();
    let changing = plans.iter().filter(|plan| !plan.is_empty()).count();
    let on = if plans.len() > 1 {
        format!(" on {changing} of {}", count(plans.len(), "host"))
    } else {
        String::new()
    };
    let mut words = match (total - unread, unread) {
        (0, 0) if plans.len() > 1 => format!("Nothing to change on {}.", count(plans.len(), "host")),
        (0, 0) => "Nothing to change.".to_owned(),
        (known, 0) => format!("{}{on}.", count(known, "change")),
        (known, _) => format!(
            "{}, and {} that may be right already{}.",
            count(known, "change"),
            count(unread, "unread setting"),
            if on.is_empty() { on } else { format!(",{on}") }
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
    words
}

pub fn changes(plan: &Plan) -> String {
    folded_changes(std::slice::from_ref(plan))
}

/// Ports that change alike are shown once, whichever hosts they are on.
pub fn folded_changes(plans: &[Plan]) -> String {
    let ports = plans.iter().flat_map(|plan| {
        plan.ports.iter().map(|port| (body(port), Subject::port(&plan.device, port.port.label())))
    });
    let mut text = String::new();
    for (body, ports) in grouped(ports.filter(|(body, _)| !body.is_empty())) {
        let heading = match plans {
            [plan] => format!("{} {}", plan.device, join(ports.iter().flat_map(|it| &it.port), ", ")),
            _ => fold(&ports),
        };
        text += &format!("{}\n{body}\n", styled(BOLD, heading.trim()));
    }
    text
}

/// Switches that take the same commands are shown once.
fn switches(plans: &[SwitchPlan]) -> String {
    let bodies = plans.iter().map(|plan| ((&plan.platform, switch_body(plan)), plan.device.as_str()));
    let mut text = String::new();
    for ((platform, body), names) in grouped(bodies.filter(|((_, body), _)| !body.is_empty())) {
        let heading = format!("{} ({platform})", fold_names(names.into_iter()));
        text += &format!("{}\n{body}\n", styled(BOLD, heading));
    }
    text
}

fn switch_body(plan: &SwitchPlan) -> String {
    let mut text: String = plan.changes.iter().map(|change| paragraph("  ", change)).collect();
    text.extend(plan.cautions.iter().map(|it| paragraph(&format!("  {} ", styled(YELLOW, "caution:")), it)));
    text.extend(plan.unmet.iter().map(|it| paragraph(&format!("  {} ", styled(RED, "not reached:")), it)));
    for (label, commands) in [("commands:", &plan.commands), ("undo:", &plan.undo)] {
        if !commands.is_empty() {
            text += &format!("  {}\n", styled(DIM, label));
            text.extend(commands.lines().map(|line| format!("    {}\n", styled(CYAN, line))));
        }
    }
    text
}

fn switch_summary(plans: &[SwitchPlan]) -> String {
    let all = count(plans.len(), "switch");
    let mut words = match plans.iter().filter(|plan| !plan.commands.is_empty()).count() {
        0 => format!("No commands for the {all}."),
        changing => {
            format!("Commands for {changing} of {all}. Paste them yourself: rocectl never changes a switch.")
        }
    };
    let short = plans.iter().filter(|plan| !plan.unmet.is_empty()).count();
    if short > 0 {
        words += &format!(" The intent is not fully reached on {}.", count(short, "switch"));
    }
    words
}

pub fn order(order: &Order) -> String {
    let heading = if order.stays_lossless { "Order" } else { "No order keeps traffic lossless" };
    let mut text = format!("{}\n", styled(BOLD, heading));
    for (number, step) in (1..).zip(&order.steps) {
        let label = match step.devices {
            Devices::Switches => format!("  {number}. Switches: "),
            Devices::Hosts => format!("  {number}. Hosts: "),
            Devices::All => "  ".to_owned(),
        };
        text += &paragraph(&label, &step.action);
    }
    text + "\n"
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
        paragraph(&format!("{} {outcome}: ", count(hosts.len(), "host")), &fold(&hosts))
    };
    let mut text: String = by_outcome.into_iter().map(line).collect();
    let errors = result.hosts.iter().filter_map(|host| Some((host.error.as_ref()?, host.device.as_str())));
    for (error, hosts) in grouped(errors) {
        text += &paragraph(&format!("  {}: ", fold_names(hosts.into_iter())), &error.replace('\n', " "));
    }
    text
}
