use std::cmp::Ordering;

use rocectl_model::text::{count, natural_order};
use rocectl_model::{Origin, PrioritySet};

use super::peers::grouped;
use crate::engine::{Cause, Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::network::Nic;

pub(super) const RULE: Rule = Rule {
    id: "nics-disagree",
    summary: "Hosts are split between firmware versions or PFC settings",
    manual: "\
An upgrade that stopped halfway leaves no odd one out, and neither does a test between two hosts. Congestion control
differs between firmware releases, and a host without PFC drops what its peer takes to be lossless.

The ports of one name and vendor are compared across hosts, or all ports if each host has one. Firmware is compared
only between boards of one kind, and PFC only within one fabric. Those outside the largest group are named; of equal
groups, the newer firmware or the wider PFC is taken to be the one meant. This is a warning.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[
        "nic-odd-one-out",
        "host-drift",
        "unexpected-version",
        "roce-not-lossless",
        "pfc-all-priorities",
        "link-pfc-mismatch",
        "link-priority-mismatch",
    ],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let nics = Vec::from_iter(
        network.nics.iter().filter(|nic| !nic.port.is_down() && !nic.port.host.name.is_empty()),
    );
    let has_one_each = nics.windows(2).all(|pair| !std::ptr::eq(pair[0].port.host, pair[1].port.host));
    let role = |nic: &Nic<'_>| if has_one_each { String::new() } else { nic.port.label().to_owned() };

    // Cards of different names and unknown boards may be different models, which have different firmware.
    let kind = |nic: &Nic<'_>| {
        (nic.port.profile.id, board(nic), board(nic).map_or(nic.port.label().to_owned(), |_| role(nic)))
    };
    for members in grouped(nics.iter().copied(), kind).into_values() {
        let newer = |a: &&str, b: &&str| natural_order(a, b);
        compare(&members, Nic::firmware, newer, recorder, |own, usual| {
            cause!(
                "The hosts are split between firmware versions: these have {own}, and others {usual}.",
                own,
                usual
            )
        });
    }
    let fabrics = network.design.graph.components();
    let fabric = |nic: &Nic<'_>| Some(fabrics[network.topology.peer(nic.end?)?.node]);
    for members in grouped(nics, |nic| (role(nic), fabric(nic))).into_values() {
        let wider = |a: &PrioritySet, b: &PrioritySet| (a.len(), a.0).cmp(&(b.len(), b.0));
        compare(&members, pfc, wider, recorder, |own, usual| {
            cause!(
                "The hosts disagree on PFC: these have it on {own}, and others on {usual}.",
                own = own.phrase(),
                usual = usual.phrase()
            )
        });
    }
}

/// `ethtool -i` gives it in brackets after the version.
fn board(nic: &Nic<'_>) -> Option<String> {
    Some(nic.port.netdev.firmware_version.value()?.split_once('(')?.1.to_owned())
}

fn pfc<'n>(nic: &'n Nic<'_>) -> Option<(PrioritySet, &'n Origin)> {
    nic.port.netdev.qos.pfc.known().map(|pfc| (pfc.value, &pfc.origin))
}

fn compare<'n, 'a, T>(
    members: &[&'n Nic<'a>],
    read: fn(&'n Nic<'a>) -> Option<(T, &'n Origin)>,
    order: impl Fn(&T, &T) -> Ordering,
    recorder: &mut Recorder,
    cause: impl Fn(&T, &T) -> Cause,
) {
    let mut readings = Vec::from_iter(members.iter().filter_map(|&nic| Some((nic, read(nic)?))));
    readings.sort_by(|a, b| order(&a.1.0, &b.1.0));
    let groups = Vec::from_iter(readings.chunk_by(|a, b| order(&a.1.0, &b.1.0).is_eq()));
    let Some(&largest) = groups.iter().max_by_key(|group| group.len()) else { return };
    if groups.len() == 1 && largest.len() > 1 {
        recorder.record_with(Vec::new, Ok(Verdict::Pass));
    }
    let (usual, usual_origin) = &largest[0].1;
    for group in groups.iter().filter(|group| !std::ptr::eq(**group, largest)) {
        for (nic, (own, origin)) in *group {
            let fault = Fault::warning(cause(own, usual))
                .detail(format!("It is one of {} against {}.", count(group.len(), "port"), largest.len()))
                .quote([*origin, *usual_origin])
                .advise("Unless the difference is meant, bring them all to one.");
            recorder.record(nic.port.subject(), fault.into());
        }
    }
}
