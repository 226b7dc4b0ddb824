use foldhash::HashMap;
use rocectl_model::Severity;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::history::{Change, ChangeKind};
use rocectl_model::text::short_host_name;

use super::describe;
use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage};
use crate::history::is_same_port;

pub(super) const RULE: Rule = Rule {
    id: "link-worsened",
    summary: "A link went down, or became slower, in the course of the history",
    manual: "\
One reading cannot tell a spare port from a dead one, or a slow link from one that was meant to be slow. A recording or
the metrics of an exporter can: this link went down and stayed down, or came back at a lower speed.

It is an error if the port carried RDMA traffic in that time, and a warning otherwise. A link that came back is a
warning too, where no counter of flaps shows it to `link-flapping`.

Unless someone changed the port on purpose, reseat the cable, and then replace it and the transceivers.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["link-down", "nic-missing"],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let mut by_host: HashMap<&str, Vec<&Change>> = HashMap::default();
    for change in &context.fabric.history.changes {
        if matches!(change.kind, ChangeKind::WentDown | ChangeKind::Slowed) {
            by_host.entry(short_host_name(&change.subject.device)).or_default().push(change);
        }
    }
    for cable in network.cables.iter().filter(|_| !by_host.is_empty()) {
        for end in cable.ends.iter().filter(|end| end.host().is_some()) {
            let subject = end.subject();
            // A later snapshot may show the link up again, and a link that is down has no speed.
            let kind = if cable.is_down() { ChangeKind::WentDown } else { ChangeKind::Slowed };
            let on_host = by_host.get(short_host_name(&subject.device)).into_iter().flatten();
            let own = on_host.filter(|it| is_same_port(&it.subject, &subject));
            let lasting = own.clone().find(|it| it.kind == kind && it.current.is_some());
            let was_counted = end.growth(Counter::LinkDowns).is_some_and(|downs| downs.amount > 0);
            let passing =
                own.clone().rfind(|it| it.kind == ChangeKind::WentDown && !cable.is_down() && !was_counted);
            let Some(change) = lasting.or(passing) else { continue };
            let has_moved = |way| end.growth(Counter::RdmaBytes(way)).is_some_and(|growth| growth.amount > 0);
            let severity =
                if Direction::BOTH.into_iter().any(has_moved) { Severity::Error } else { Severity::Warning };
            let fault = match kind {
                _ if lasting.is_none() => Fault::warning("The link went down, and came back."),
                ChangeKind::WentDown => Fault::new(severity, "The link went down, and is still down."),
                _ => Fault::new(severity, "The link runs slower than it did.")
                    .detail(format!("Its {}.", change.what)),
            };
            let place = describe::place(network, cable, end);
            let fault = fault.quote([&change.origin]).quote(&change.current).advise(format!(
                "Unless that was meant, reseat the cable {place}. If that does not help, replace it and then the transceivers."
            ));
            recorder.record_with(|| network.subjects(end, cable), fault.into());
        }
    }
}
