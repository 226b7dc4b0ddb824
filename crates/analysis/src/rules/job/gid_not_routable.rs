use std::net::IpAddr;

use rocectl_model::host::{Gid, Host, HostPort, RoceVersion};
use rocectl_model::job::Library;
use rocectl_model::{Origin, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::job::addresses;
use crate::job::failure::{Failures, Logged, explaining};
use crate::job::gids::{self, GidChoice};

pub(super) const RULE: Rule = Rule {
    id: "gid-not-routable",
    summary: "The job uses a RoCE v1 or link-local GID",
    manual: "\
RoCE v1 has no IP header, and a link-local address is not forwarded, so neither crosses a router. Ping works,
the job works within a rack, and the first transfer between racks ends with completion error 12. Index 0 is
usually both, and is NCCL's default before 2.21.

It is an error when the evidence shows a router between the peers, or when the job failed and nothing shows
them on one subnet. Otherwise it is a warning, since RoCE v1 also has no DSCP and no ECN. A port with no
better GID is left alone unless the job failed.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["device-list-wrong", "gid-index-empty"],
    check: Check::Fabric(check),
};

/// Enough peers to tell whether any is behind a router.
const MOST_PEERS: usize = 64;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let (failures, common) = (Failures::to_reach(context), gids::common_best(context.ports.iter()));
    let with_address =
        context.ports.iter().filter(|port| !port.host.job.is_empty() || context.fabric.hosts.len() == 2);
    let peers: Vec<(&HostPort<'_>, IpAddr)> = with_address
        .filter_map(|port| Some((port, *addresses::of_port(port).first()?)))
        .take(MOST_PEERS)
        .collect();
    for port in &context.ports {
        for choice in gids::choices(port) {
            let outcome = match judge(port, &choice, &peers, failures.near(port.host)) {
                Verdict::Fault(fault) => gids::advise(fault, port.host, choice.library, common).into(),
                verdict => Ok(verdict),
            };
            recorder.record(port.subject(), outcome);
        }
    }
    for host in &context.fabric.hosts {
        if let Some(fault) = from_log_alone(host, &failures) {
            recorder.record(Subject::device(&host.name), fault.into());
        }
    }
}

fn judge(
    port: &HostPort<'_>,
    choice: &GidChoice<'_>,
    peers: &[(&HostPort<'_>, IpAddr)],
    failure: Option<Logged<'_>>,
) -> Verdict {
    let Some((entry, gid)) =
        port.rdma.gids.get(&choice.index).and_then(|entry| Some((entry, entry.gid.known()?)))
    else {
        return Verdict::NotApplicable;
    };
    if !gid.is_link_local() && entry.version.value() != Some(&RoceVersion::V1) {
        return Verdict::Pass;
    }
    let is_counterpart =
        |peer: &HostPort<'_>| !std::ptr::eq(peer.host, port.host) && peer.rdma_name == port.rdma_name;
    let same_rail: Vec<IpAddr> =
        peers.iter().filter(|(peer, _)| is_counterpart(peer)).map(|&(_, address)| address).collect();
    let (router, best) = (router(port, &same_rail), gids::best(port));
    let is_flat = router.is_none() && !same_rail.is_empty() && !addresses::subnets(port).is_empty();
    let failure = failure.filter(|_| !is_flat);
    // An old NCCL's default is inferred from silence, which is too little without a failure.
    let is_inferred =
        port.host.job.version(Library::Nccl).is_some_and(|(_, origin)| std::ptr::eq(origin, choice.origin));
    if failure.is_none() && (best.is_none() || is_inferred && router.is_none()) {
        return Verdict::NotApplicable;
    }

    let severity = if router.is_some() || failure.is_some() { Severity::Error } else { Severity::Warning };
    let kind = |entry| gids::kind(entry).unwrap_or_default();
    let cause = cause!(
        "{choice}, a {kind} GID, which cannot cross a router.",
        choice = choice.phrase(),
        kind = kind(entry)
    );
    let mut fault = Fault::new(severity, cause).quote([choice.origin, &gid.origin]);
    if let Some((peer, origin)) = router {
        fault = fault.detail(format!("There is one on the way to {peer}.")).quote([origin]);
    }
    if let Some((index, entry)) = best {
        fault = fault.detail(format!("The {} GID is at index {index}.", kind(entry))).cite_fact(&entry.gid);
    }
    Verdict::Fault(explaining(fault, failure))
}

/// A peer that is behind a router, and the line that shows it.
fn router<'a>(port: &HostPort<'a>, same_rail: &[IpAddr]) -> Option<(IpAddr, &'a Origin)> {
    let asked = port
        .host
        .routing
        .routes
        .keys()
        .filter(|route| route.destination.prefix_len() == route.destination.max_prefix_len());
    let asked = asked.filter(|route| addresses::netdev_names(port).any(|name| name == route.netdev));
    let mut peers = same_rail.iter().copied().chain(asked.map(|route| route.destination.addr()));
    peers.find_map(|peer| Some((peer, addresses::router_towards(port, peer)?)))
}

fn from_log_alone(host: &Host, failures: &Failures<'_>) -> Option<Fault> {
    let is_infiniband = || host.ports().iter().any(HostPort::is_infiniband);
    let is_link_local = |gid: Gid| gid.is_link_local() && !gid.is_empty();
    let failure = failures.near(host).filter(|_| !gids::has_table(host) && !is_infiniband())?;
    let failed = &failure.failure.connection.device;
    let (_, origin) = host.job.connections().find(|(connection, _)| {
        let is_other_device = failed.as_ref().zip(connection.device.as_ref()).is_some_and(|(a, b)| a != b);
        connection.local.is_some_and(is_link_local) && !is_other_device
    })?;
    let fault = Fault::error("The job uses a link-local GID, which cannot cross a router; the RoCE v2 GID of the port's IP address can.").quote([origin]);
    let fault = gids::advise_for_logs(explaining(fault, Some(failure)), host);
    Some(fault.advise("If the port has no other GID, give its netdev an IP address first."))
}
