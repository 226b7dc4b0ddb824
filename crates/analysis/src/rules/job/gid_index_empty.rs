use rocectl_model::host::HostPort;
use rocectl_model::job::{Failure, FailureKind, Library, Observation};
use rocectl_model::{Origin, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::job::failure::{Failures, explaining};
use crate::job::gids::{self, GidChoice};
use crate::job::was_run;

pub(super) const RULE: Rule = Rule {
    id: "gid-index-empty",
    summary: "The job's GID index is an empty slot",
    manual: "\
GID indices follow the addresses that a port has had. When a link flaps or an address is renewed while a
queue pair holds the old GID, the new one takes the next free slot; in a pod, the slots depend on the pods
before it. A pinned index then points at nothing, and connecting fails with \"No data available\" or
\"Invalid argument\".

Do not pin another index for the whole job: it would be wrong on the ports that did not move.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["port-unusable", "device-list-wrong"],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let (failures, common) = (Failures::of_addressing(context), gids::common_best(context.ports.iter()));
    // No index is right on a port without GIDs.
    let has_gids = |port: &&HostPort<'_>| {
        !port.rdma.gids.is_empty() || port.host.job.shows(&Observation::NoGids).is_none()
    };
    for port in context.ports.iter().filter(has_gids) {
        for choice in gids::choices(port) {
            let Some(proof) = emptiness(port, &choice) else {
                if port.rdma.gids.contains_key(&choice.index) {
                    recorder.record(port.subject(), Ok(Verdict::Pass));
                }
                continue;
            };
            let mut fault =
                Fault::error(cause!("{choice}, which is empty on this port.", choice = choice.phrase()))
                    .quote([choice.origin]);
            fault = match gids::best(port) {
                Some((index, entry)) => {
                    let others = if common.is_none() { ", so no single index fits every port" } else { "" };
                    let kind = gids::kind(entry).unwrap_or_default();
                    fault.detail(format!("Its {kind} GID is at index {index}{others}.")).cite_fact(&entry.gid)
                }
                None if port.has_address() == Some(false) => {
                    fault.detail("The port has no IP address.").quote([proof])
                }
                None => fault.quote([proof]),
            };
            let fault =
                gids::advise(explaining(fault, failures.near(port.host)), port.host, choice.library, common);
            let fault = match port.rdma.gids.is_empty() {
                true => fault.advise("If the port has no GID at all, its netdev is down or in another network namespace, as in a pod that is given only the RDMA device."),
                false if was_run(context, "dmesg") => fault,
                false => fault
                    .advise("If it used to work, look for the link or address event that moved the GID:")
                    .inspect("dmesg -T | grep -i link"),
            };
            recorder.record(port.subject(), fault.into());
        }
    }
    from_logs_alone(context, recorder);
}

/// The line that shows the slot to be empty.
fn emptiness<'a>(port: &HostPort<'a>, choice: &GidChoice<'_>) -> Option<&'a Origin> {
    let logged = port.host.job.connections().find(|(connection, _)| {
        connection.device.as_deref() == port.rdma_device()
            && connection.gid_index == Some(choice.index)
            && connection.local.is_some_and(|gid| gid.is_empty())
    });
    // A table with a gap between two listed slots shows it even if its end was cut off.
    let gids = &port.rdma.gids;
    let listed_around = || {
        let origin = gids.range(choice.index..).next()?.1.gid.origin();
        origin.filter(|_| gids.contains_key(&0) && gids.contains_key(&1))
    };
    let in_table =
        port.rdma.gids_complete.origin().or_else(listed_around).filter(|_| !gids.contains_key(&choice.index));
    in_table.or(logged.map(|(_, origin)| origin))
}

/// With no table and no device list, the failure itself says so.
fn from_logs_alone(context: &Context<'_>, recorder: &mut Recorder) {
    let failures = Failures::of_addressing(context);
    for host in &context.fabric.hosts {
        let is_unplaced = |failure: &Failure| {
            let connection = &failure.connection;
            let is_known =
                host.devices.rdma_ports.keys().any(|name| Some(&name.device) == connection.device.as_ref());
            let is_refused = matches!(failure.symptom.kind, FailureKind::Refused | FailureKind::Unconnected);
            !is_known
                && !gids::has_table(host)
                && is_refused
                && connection.local.is_some_and(|gid| gid.is_empty())
        };
        if host.job.failures().any(|(failure, _)| is_unplaced(failure)) {
            let pinned =
                Library::ALL.into_iter().find_map(|library| host.job.variable(library.gid_variable()));
            let fault = Fault::error("The job's GID index is empty on one of the host's ports. If every index is, the port's netdev is down or in another network namespace.")
                .quote(pinned.map(|variable| &variable.origin));
            let fault = gids::advise_for_logs(explaining(fault, failures.near(host)), host);
            recorder.record(Subject::device(&host.name), fault.into());
        }
    }
}
