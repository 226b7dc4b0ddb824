use std::collections::BTreeMap;

use rocectl_model::host::Host;
use rocectl_model::job::Sign;
use rocectl_model::text::{count, shell_word};
use rocectl_model::{Origin, Severity, Subject, Time};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage};
use crate::job::failure::{Failure, Failures, explaining};

pub(super) const RULE: Rule = Rule {
    id: "link-went-down",
    summary: "A log shows a link going down",
    manual: "\
A link that is down for longer than a queue pair's retries last ends the job with completion error 12, on
this host or on its peers, and is up again by the time anyone looks. The kernel logs `Link down`, and NCCL and
UCX log a port error.

It is an error beside such a failure, unless their dates are more than a day apart. Without one, a port error
in the job's log or three drops in the kernel's are a warning. The first five minutes after boot are passed
over.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["link-flapping"],
    check: Check::Fabric(check),
};

const FLAPPING: usize = 3;
/// Logs do not give their time zones.
const SAME_DAY_NANOS: u64 = 24 * 3600 * 1_000_000_000;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let failures = Failures::to_reach(context);
    for host in &context.fabric.hosts {
        for (subject, (drops, is_from_job)) in drops(host) {
            let failure =
                failures.near(host).filter(|failure| drops.iter().any(|drop| may_coincide(drop, failure)));
            if failure.is_none() && !is_from_job && drops.len() < FLAPPING {
                continue;
            }
            let severity = if failure.is_some() { Severity::Error } else { Severity::Warning };
            let netdev = subject.port.as_deref().map_or("NETDEV".into(), shell_word);
            let fault = Fault::new(severity, "The link is flapping, which no QoS setting can make up for.")
                .detail(format!("The logs show it going down {}.", count(drops.len(), "time")))
                .quote(drops.iter().rev().take(3).rev().copied());
            let fault = explaining(fault, failure)
                .advise("Reseat or replace the cable and transceivers, and read the switch port's log. The port's error counters may confirm it:")
                .command(format!("ethtool -S {netdev} | grep -E 'link_down|crc|symbol'"));
            recorder.record(subject, fault.into());
        }
    }
}

/// Each port's drops, and whether the job itself saw one. Ports that the job does not use are left out.
fn drops(host: &Host) -> BTreeMap<Subject, (Vec<&Origin>, bool)> {
    let mut drops: BTreeMap<Subject, (Vec<&Origin>, bool)> = BTreeMap::new();
    let is_drop = |(sign, _): &(&Sign, _)| matches!(sign, Sign::PortError(_) | Sign::LinkDown { .. });
    let ports = if host.job.signs().any(|sign| is_drop(&sign)) { host.ports() } else { Vec::new() };
    for (sign, origin) in host.job.signs() {
        let (port, subject) = match sign {
            Sign::LinkDown { netdev, .. } => {
                (ports.iter().find(|port| port.name == Some(netdev)), Subject::port(&host.name, netdev))
            }
            Sign::PortError(device) => {
                let rdma_device = Some(device.clone()).filter(|device| !device.is_empty());
                (
                    ports.iter().find(|port| port.rdma_device() == Some(device)),
                    Subject { rdma_device, ..Subject::device(&host.name) },
                )
            }
            _ => continue,
        };
        let has_choice = ports.iter().any(crate::job::selection::is_used);
        if port.is_some_and(|port| {
            port.is_unused() || has_choice && !port.is_down() && !crate::job::selection::is_used(port)
        }) {
            continue;
        }
        let (origins, is_from_job) = drops.entry(port.map_or(subject, |port| port.subject())).or_default();
        origins.push(origin);
        *is_from_job |= matches!(sign, Sign::PortError(_));
    }
    drops
}

fn may_coincide(drop: &Origin, failure: &Failure<'_>) -> bool {
    match (drop.time(), failure.origin.time()) {
        (Some(Time::Wall(a)), Some(Time::Wall(b))) => a.abs_diff(b) <= SAME_DAY_NANOS,
        _ => true,
    }
}
