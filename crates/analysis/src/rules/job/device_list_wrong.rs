use rocectl_model::host::{Host, HostPort, LinkLayer};
use rocectl_model::job::{FailureKind, Library, Observation};
use rocectl_model::text::{and_list, join};
use rocectl_model::{BitRate, Origin, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::job::advise_setting;
use crate::job::failure::{Failures, explaining, tcp_fallback, with_fallback};
use crate::job::selection::{device_list, naming};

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
    let failures = Failures::of_addressing(context);
    for (host, ports) in context.ports_by_host().filter(|(host, _)| !host.job.is_empty()) {
        for library in Library::ALL {
            let selection = Selection::new(library, ports);
            for port in &selection.chosen {
                let outcome = match selection.judge(port) {
                    Some(fault) if selection.chosen.iter().all(|port| port.is_down()) => {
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

/// The ports that one library takes on one host.
struct Selection<'c, 'a> {
    library: Library,
    all: &'c [HostPort<'a>],
    chosen: Vec<&'c HostPort<'a>>,
    fastest: Option<BitRate>,
    /// How many of those that are up have each link layer.
    infiniband: usize,
    ethernet: usize,
}

impl<'c, 'a> Selection<'c, 'a> {
    fn new(library: Library, all: &'c [HostPort<'a>]) -> Self {
        let chosen: Vec<_> = all.iter().filter(|port| naming(port, library).is_some()).collect();
        let up = || chosen.iter().filter(|port| !is_down(port));
        Self {
            fastest: up().filter_map(|port| speed(port)).max(),
            infiniband: up().filter(|port| port.is_infiniband()).count(),
            ethernet: up().filter(|port| port.rdma.link_layer.value() == Some(&LinkLayer::Ethernet)).count(),
            library,
            all,
            chosen,
        }
    }

    fn is_slow(&self, port: &HostPort<'_>) -> bool {
        speed(port).zip(self.fastest).is_some_and(|(own, best)| own.0 <= best.0 / 2)
    }

    fn is_of_usual_layer(&self, port: &HostPort<'_>) -> bool {
        port.is_infiniband() == (self.infiniband > 0 && self.infiniband >= self.ethernet)
    }

    /// Whether the list has the port's very name, and not only a prefix of it.
    fn names(&self, port: &HostPort<'_>) -> bool {
        device_list(port.host, self.library)
            .is_some_and(|(list, _)| list.wanted().any(|name| Some(name) == port.rdma_device()))
    }

    /// What is wrong with a chosen port, and the line that shows it.
    fn problem(
        &self,
        port: &HostPort<'a>,
        has_failed: bool,
    ) -> Option<(Severity, String, Option<&'a Origin>)> {
        if is_down(port) {
            // NCCL passes over a port that is down, which is harmless unless someone asked for it.
            let matters = self.names(port) || self.chosen.iter().all(|port| is_down(port));
            let evidence = port.rdma.active.or(&port.netdev.up).origin();
            return matters.then(|| (Severity::Error, "a port that is down".to_owned(), evidence));
        }
        if self.is_slow(port) {
            let problem = format!("a {} port beside {} ones", speed(port)?, self.fastest?);
            return Some((Severity::Error, problem, port.rdma.rate.or(&port.netdev.speed).origin()));
        }
        if self.infiniband > 0 && self.ethernet > 0 && !self.is_of_usual_layer(port) {
            let severity = if has_failed { Severity::Error } else { Severity::Warning };
            let problem = "both InfiniBand and Ethernet ports, which cannot reach each other";
            return Some((severity, problem.to_owned(), port.rdma.link_layer.origin()));
        }
        let has_no_address = !port.is_infiniband()
            && port.has_address() == Some(false)
            && self.all.iter().any(|other| other.has_address() == Some(true));
        has_no_address.then(|| {
            (Severity::Error, "a port that has no IP address".to_owned(), port.rdma.gids_complete.origin())
        })
    }

    /// The host's other devices that would do.
    fn alternatives(&self, port: &HostPort<'_>) -> Vec<&'a str> {
        let is_good = |other: &&HostPort<'_>| {
            !is_down(other) && !self.is_slow(other) && !other.is_unused() && self.is_of_usual_layer(other)
        };
        let others = self.all.iter().filter(|other| other.rdma_name != port.rdma_name);
        let mut good: Vec<&str> = others.filter(is_good).filter_map(HostPort::rdma_device).collect();
        good.dedup();
        good
    }

    fn judge(&self, port: &HostPort<'a>) -> Option<Fault> {
        let (library, variable) = (self.library, self.library.device_variable());
        let list = device_list(port.host, library).map(|(list, _)| list);
        let is_of_rdma =
            |kind| !matches!(kind, FailureKind::Local | FailureKind::Echo | FailureKind::Unexplained);
        let has_failed = port.host.job.failures().any(|(failure, _)| is_of_rdma(failure.symptom.kind));
        let (severity, problem, evidence) = self.problem(port, has_failed)?;
        // Left to itself, NCCL may route around a poor port.
        let severity = if list.is_none() && !has_failed { Severity::Warning } else { severity };
        let who = if list.is_some() { variable.to_owned() } else { format!("With no {variable}, {library}") };
        let mut fault = Fault::new(severity, cause!("{who} selects {problem}.", who, problem))
            .quote(naming(port, library))
            .quote(evidence);

        let (device, good) = (port.rdma_device()?, self.alternatives(port));
        let is_left_out = |name: &&&str| self.chosen.iter().all(|port| port.rdma_device() != Some(name));
        fault = match and_list(good.iter().filter(is_left_out)) {
            left_out if left_out.is_empty() => fault.detail(format!("That is {device}.")),
            left_out => fault.detail(format!("It takes {device} and leaves out {left_out}; the same name can be another port on another host.")),
        };
        if list.is_some_and(|list| list.wanted().next().is_some()) && !self.names(port) {
            fault = fault.detail("Names in the list match as prefixes unless it starts with `=`.");
        }
        Some(with_remedy(fault, library, &good))
    }
}

fn with_remedy(fault: Fault, library: Library, good: &[&str]) -> Fault {
    let names = match (library, good) {
        (_, []) => return fault.advise("Bring the port up, or choose another:").inspect("rdma link"),
        (Library::Nccl, _) => format!("={}", good.join(",")),
        (Library::Perftest, [first, ..]) => (*first).to_owned(),
        (Library::Mooncake | Library::Mori, _) => good.join(","),
        _ => join(good.iter().map(|name| format!("{name}:1")), ","),
    };
    let variable = library.device_variable();
    let advice = format!(
        "Set {variable} for each of these hosts, or give the devices the same stable names everywhere"
    );
    advise_setting(fault, &advice, variable, names)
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
    let refused = job.observations().find_map(|(observation, origin)| match observation {
        Observation::NoSuchDevice(device) => Some((device, origin)),
        _ => None,
    });
    let is_certain = job
        .shows(&Observation::NoDevice)
        .or(tcp_fallback(host))
        .or(job.shows(&Observation::Preflight { in_job: true }))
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
    let is_hidden =
        [Observation::VerbsLibrary(false), Observation::DeviceNodes(false), Observation::NoProvider]
            .iter()
            .any(|observation| job.shows(observation).is_some());
    let fault = match (matches_nothing, refused) {
        (Some((_, variable)), _) => {
            Fault::error(cause!("{name} matches no RDMA device of the host.", name = variable.name))
                .quote([&variable.origin])
        }
        (None, Some((device, origin))) if !is_hidden => {
            Fault::error(cause!("The job asks for {device}, which it cannot find, or which is down or has no GID at the chosen index.", device))
                .quote([origin])
        }
        _ => return None,
    };
    let fault = if devices.is_empty() {
        fault
    } else {
        fault.detail(format!("The host has {}.", and_list(&devices)))
    };
    let fault = fault.advise("Use the names that this prints where the job runs:").inspect("ibv_devices");
    Some(match devices.is_empty() || refused.is_some() {
        true => fault.advise("If it prints none, /dev/infiniband or the NIC's provider is missing there. If it has the name and the port is active, the library was built or installed without its verbs module."),
        false => fault,
    })
}
