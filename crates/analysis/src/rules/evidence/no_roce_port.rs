use std::collections::BTreeSet;

use rocectl_model::Subject;
use rocectl_model::host::HostPort;

use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage, Undecided};

pub(super) const RULE: Rule = Rule {
    id: "no-roce-port",
    summary: "Nothing shows a RoCE port in use on a host",
    manual: "\
The evidence is about a host, but shows no RDMA port that is in use, and no QoS setting of any port. No rule
about the lossless chain could run, so the host is undecided and not fine. So is a host whose RDMA ports are all
InfiniBand.

Collect the RDMA ports and their settings, or run `rocectl snapshot` on the host.",
    stage: Stage::Evidence,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let judged = context.ports.iter().filter(|port| port.is_infiniband() || !port.is_unused());
    let with_ports: BTreeSet<&str> = judged.map(|port| port.host.name.as_str()).collect();
    // Unnamed evidence, such as a job script, may well be about the hosts that were seen.
    let is_bare = |name: &str| !with_ports.contains(name) && (!name.is_empty() || with_ports.is_empty());
    let collected =
        context.fabric.hosts.iter().filter(|host| host.system.collection_failure.known().is_none());
    for host in collected.filter(|host| is_bare(&host.name)) {
        recorder.record(
            Subject::device(&host.name),
            Err(Undecided::new("a RoCE port in use was not seen", "rdma link")),
        );
    }
    for (host, ports) in context.ports_by_host() {
        if ports.iter().any(HostPort::is_infiniband)
            && ports.iter().all(|port| port.is_infiniband() || port.is_unused())
        {
            let reason = "its RDMA ports are InfiniBand, and only RoCE is judged";
            recorder.record(Subject::device(&host.name), Err(Undecided::new(reason, "")));
        }
    }
}
