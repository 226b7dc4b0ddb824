use std::collections::BTreeMap;

use ipnet::IpNet;
use rocectl_model::host::HostPort;
use rocectl_model::job::FailureKind;
use rocectl_model::{Origin, Severity};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::job::ends::Ends;
use crate::job::failure::{Failures, Logged, explaining};
use crate::job::{addresses, selection};
use crate::port::fixes;

pub(super) const RULE: Rule = Rule {
    id: "peer-mtu-mismatch",
    summary: "Peers have different RoCE MTUs",
    manual: "\
Both ends of a queue pair must use one MTU. NCCL and RDMA-CM settle on the smaller, at a cost in speed; other
programs use their own, and then small messages pass while large ones are dropped or refused, with completion
error 12 or 9.

Ports are compared when they share a subnet, belong to one job or are the ends of a failed connection. It is an
error when the job failed that way, and otherwise a warning. Interface MTUs that give the same RoCE MTU, such as
4200 and 9000, agree.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["device-list-wrong"],
    check: Check::Fabric(check),
};

/// The ends of this many failed connections are looked for.
const MOST_JOINED: usize = 16;

type Member<'c, 'a> = (&'c HostPort<'a>, u32, &'a Origin);

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let failures = Failures::of_kinds(context, &[FailureKind::Length, FailureKind::Lost]);
    let logged =
        context.fabric.hosts.iter().flat_map(Logged::on).filter(|it| it.failure.connection.remote.is_some());
    let ends = Vec::from_iter(logged.take(MOST_JOINED).map(|logged| Ends::of(context, logged)));
    let ends = Vec::from_iter(ends.iter().filter_map(|ends| Some([ends.local?, ends.remote?])).flatten());
    let is_pair = context.fabric.hosts.iter().filter(|host| !host.name.is_empty()).count() == 2;
    let mut groups: BTreeMap<Option<IpNet>, Vec<Member<'_, '_>>> = BTreeMap::new();
    for port in context.roce_ports().filter(|port| !port.is_down()) {
        let Some((mtu, origin)) = port.roce_mtu() else { continue };
        let is_failing =
            || is_pair && port.host.devices.rdma_ports.len() <= 1 && failures.near(port.host).is_some();
        if selection::is_used(port) || is_failing() || ends.iter().any(|&end| std::ptr::eq(end, port)) {
            groups.entry(None).or_default().push((port, mtu, origin));
        } else if let Some(&(subnet, ..)) = addresses::subnets(port).first() {
            groups.entry(Some(subnet)).or_default().push((port, mtu, origin));
        }
    }
    for members in groups.values() {
        let Some(&(peer, largest, peer_origin)) = members.iter().max_by_key(|&&(_, mtu, _)| mtu) else {
            continue;
        };
        if members.iter().all(|(port, ..)| std::ptr::eq(port.host, peer.host)) {
            continue;
        }
        for &(port, mtu, origin) in members {
            if mtu == largest {
                recorder.record(port.subject(), Ok(Verdict::Pass));
                continue;
            }
            let failure = failures.near(port.host);
            let severity = if failure.is_some() { Severity::Error } else { Severity::Warning };
            let fault = Fault::new(
                severity,
                cause!(
                    "The MTU differs between peers: the RoCE MTU is {mtu} here and {largest} on others.",
                    mtu,
                    largest
                ),
            )
            .detail(format!("One of them is {}.", peer.subject()))
            .quote([origin, peer_origin]);
            let wanted = peer.interface_mtu().map_or(fixes::FULL_ROCE_MTU, |mtu| mtu.value);
            let fault = explaining(fault, failure).change(
                port,
                "Use one MTU on every host, once the switches allow it",
                fixes::raise_mtu(port, wanted),
            );
            recorder.record(port.subject(), fault.into());
        }
    }
}
