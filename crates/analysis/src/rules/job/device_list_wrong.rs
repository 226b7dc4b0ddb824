use rocectl_model::host::{Host, HostPort, LinkLayer};
use rocectl_model::job::{Library, Sign};
use rocectl_model::text::{and_list, join};
use rocectl_model::{BitRate, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict};
use crate::job::failure::{Failures, explaining, tcp_fallback, with_fallback};
use crate::job::selection::{device_list, naming};
use crate::job::{assign, ports_by_host};

pub(super) const RULE: Rule = Rule {
    id: "device-list-wrong",
    summary: "The job's device list selects a wrong, slow or down port",
    manual: "\
`NCCL_IB_HCA`, `NVSHMEM_HCA_LIST` and `UCX_NET_DEVICES` are usually written once for all hosts, while names such
as `mlx5_1` follow each host's PCI order. NCCL also takes each name as a prefix unless the list starts with
`=`, so `mlx5_1` selects `mlx5_10` too; and with no list it takes every active port.

It is an error when the ports selected include one that is down, one without an address, one at half the
speed of the others or less, or both InfiniBand and Ethernet; or when the list matches no device. With no
list and no failure, it is a warning.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let failures = Failures::to_reach(context);
    for (host, ports) in ports_by_host(context).filter(|(host, _)| !host.job.is_empty()) {
        for library in Library::ALL {
            let chosen: Vec<&HostPort<'_>> =
                ports.iter().filter(|port| naming(port, library).is_some()).collect();
            for port in &chosen {
                let outcome = match judge(port, library, &chosen, ports) {
                    Some(fault) if chosen.iter().all(|port| port.is_down()) => {
                        with_fallback(fault, context, host).into()
                    }
                    Some(fault) => explaining(fault, failures.near(host)).into(),
                    None => Ok(Verdict::Pass),
                };
                recorder.record(port.subject(), outcome);
            }
        }
    }
    for host in &context.fabric.hosts {
        if let Some(fault) = unmatched(host) {
            recorder.record(Subject::device(&host.name), with_fallback(fault, context, host).into());
        }
    }
}

/// The RDMA device's own rate first, since a bond's is that of all its members.
fn speed(port: &HostPort<'_>) -> Option<BitRate> {
    port.rdma.rate.or(&port.netdev.speed).value().copied().filter(|_| !is_down(port))
}

/// A bond carries on without one of its members.
fn is_down(port: &HostPort<'_>) -> bool {
    port.rdma.active.value().map_or(port.is_down() && port.uppers.is_empty(), |active| !active)
}

fn judge(
    port: &HostPort<'_>,
    library: Library,
    chosen: &[&HostPort<'_>],
    all: &[HostPort<'_>],
) -> Option<Fault> {
    let list = device_list(port.host, library);
    let is_named =
        list.as_ref().is_some_and(|(list, _)| list.wanted().any(|name| Some(name) == port.rdma_device()));
    let fastest = chosen.iter().filter_map(|port| speed(port)).max();
    let is_slow =
        |port: &HostPort<'_>| speed(port).zip(fastest).is_some_and(|(own, best)| own.0 <= best.0 / 2);
    let infiniband = chosen.iter().filter(|port| port.is_infiniband() && !is_down(port)).count();
    let ethernet = chosen
        .iter()
        .filter(|port| port.rdma.link_layer.value() == Some(&LinkLayer::Ethernet) && !is_down(port))
        .count();
    let is_minority = infiniband > 0 && ethernet > 0 && port.is_infiniband() == (infiniband < ethernet);
    let has_no_address = !port.is_infiniband()
        && port.has_address() == Some(false)
        && all.iter().any(|other| other.has_address() == Some(true));
    let has_failed = port.host.job.find(|sign| {
        matches!(sign, Sign::ConnectFailed(..) | Sign::CompletionError { .. } | Sign::MixedLinkLayers)
    });
    let (severity, problem, evidence) = match () {
        // NCCL passes over a port that is down, which is harmless unless someone asked for it.
        () if is_down(port) && !is_named && !chosen.iter().all(|port| is_down(port)) => return None,
        () if is_down(port) => {
            (Severity::Error, "a port that is down".to_owned(), port.rdma.active.or(&port.netdev.up).origin())
        }
        () if is_slow(port) => {
            let problem = format!("a {} port beside {} ones", speed(port)?, fastest?);
            (Severity::Error, problem, port.rdma.rate.or(&port.netdev.speed).origin())
        }
        () if is_minority => {
            let severity = if has_failed.is_some() { Severity::Error } else { Severity::Warning };
            (
                severity,
                "both InfiniBand and Ethernet ports, which cannot reach each other".to_owned(),
                port.rdma.link_layer.origin(),
            )
        }
        () if has_no_address => {
            (Severity::Error, "a port that has no IP address".to_owned(), port.rdma.gids_complete.origin())
        }
        () => return None,
    };
    // Left to itself, NCCL may route around a poor port.
    let severity = if list.is_none() && has_failed.is_none() { Severity::Warning } else { severity };
    let is_good = |other: &&HostPort<'_>| {
        !is_down(other)
            && !is_slow(other)
            && !other.is_unused()
            && other.is_infiniband() == (infiniband >= ethernet && infiniband > 0)
            && other.rdma_name != port.rdma_name
    };
    let mut good: Vec<&str> = all.iter().filter(is_good).filter_map(HostPort::rdma_device).collect();
    good.dedup();
    let left_out: Vec<&str> = good
        .iter()
        .copied()
        .filter(|&name| chosen.iter().all(|port| port.rdma_device() != Some(name)))
        .collect();
    let variable = library.device_variable();
    let who = if list.is_some() { variable.to_owned() } else { format!("With no {variable}, {library}") };
    let device = port.rdma_device()?;
    let mut fault = Fault::new(severity, format!("{who} selects {problem}."))
        .quote(naming(port, library))
        .quote(evidence);
    fault = match &left_out[..] {
        [] => fault.detail(format!("That is {device}.")),
        _ => fault.detail(format!(
            "It takes {device} and leaves out {}; the same name can be another port on another host.",
            and_list(&left_out)
        )),
    };
    if list.is_some_and(|(list, _)| list.wanted().next().is_some()) && !is_named {
        fault = fault.detail("Names in the list match as prefixes unless it starts with `=`.");
    }
    if good.is_empty() {
        return Some(fault.advise("Bring the port up, or choose another:").command("rdma link"));
    }
    let names = match library {
        Library::Nccl => format!("={}", good.join(",")),
        Library::Perftest => good[0].to_owned(),
        _ => join(good.iter().map(|name| format!("{name}:1")), ","),
    };
    let host = rocectl_model::text::printable(&port.subject().device).into_owned();
    let advice =
        format!("Set {variable} for each host, or give the devices the same stable names everywhere:");
    Some(fault.advise(advice).command(format!("{}    # on {host}", assign(variable, names))))
}

/// A listing may be partial, so a list that matches nothing counts only when the job found no device.
fn unmatched(host: &Host) -> Option<Fault> {
    let job = &host.job;
    let devices: Vec<&str> = host
        .devices
        .rdma_ports
        .keys()
        .map(|name| name.device.as_str())
        .filter(|name| !name.is_empty())
        .collect();
    let refused = job.signs().find_map(|(sign, origin)| match sign {
        Sign::NoSuchDevice(device) => Some((device, origin)),
        _ => None,
    });
    let is_certain = job
        .shows(&Sign::NoDevice)
        .or(tcp_fallback(host))
        .or(job.shows(&Sign::Preflight { in_job: true }))
        .is_some();
    let matches_nothing =
        Library::ALL.into_iter().filter_map(|library| device_list(host, library)).find(|(list, variable)| {
            let may_be_netdev = variable.name == Library::Ucx.device_variable()
                && !variable.value.iter().any(|value| value.contains(':'));
            is_certain
                && !devices.is_empty()
                && !may_be_netdev
                && !host.devices.rdma_ports.keys().any(|name| list.selects(name))
        });
    let is_hidden = [Sign::VerbsLibrary(false), Sign::DeviceNodes(false), Sign::NoProvider]
        .iter()
        .any(|sign| job.shows(sign).is_some());
    let fault = match (matches_nothing, refused) {
        (Some((_, variable)), _) => {
            Fault::error(format!("{} matches no RDMA device of the host.", variable.name))
                .quote([&variable.origin])
        }
        (None, Some((device, origin))) if !is_hidden => {
            Fault::error(format!("The job asks for {device}, which it cannot find or which is down."))
                .quote([origin])
        }
        _ => return None,
    };
    let fault =
        if devices.is_empty() { fault } else { fault.detail(format!("The host has {}.", and_list(devices))) };
    Some(fault.advise("Use the names that this prints where the job runs:").command("ibv_devices"))
}
