use rocectl_model::text::{first_few, printable};

use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict};
use crate::network::Rails;
use crate::topology::End;

pub(super) const RULE: Rule = Rule {
    id: "rails-swapped",
    summary: "A NIC is cabled to another rail's leaf",
    manual: "\
In a rail-optimised fabric each leaf takes the same NIC of every host, so that a rail's traffic stays on one switch.
The rails are inferred from the cabling itself, and no plan is needed: a NIC is astray if its leaf has at least
three NICs of another name and hardly any of its own, which other leaves have. Everything still works, but its
traffic crosses the spines.

Where the hosts of the same leaves are cabled in two ways and neither is rare, the cabling cannot show which is
meant, and the finding names both.

This is a warning. Move the cables, and the addresses with them if those follow the leaf.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let topology = &network.topology;
    let rails = Rails::new(topology);
    let disputes = rails.disputes(topology);
    if rails.strays.is_empty() && disputes.is_empty() && rails.by_leaf.len() > 1 {
        recorder.record_with(Vec::new, Ok(Verdict::Pass));
    }
    let leaf_port = |end: End| topology.link_at(end).map_or(end, |link| link.other(end));
    for strays in rails.strays.chunk_by(|a, b| a.node == b.node) {
        let mut fault =
            Fault::warning("A NIC is cabled to the leaf of another rail, so its traffic crosses the spines.");
        for &end in strays {
            let (name, leaf) = (printable(topology.port_name(end)), leaf_port(end));
            let usual =
                rails.by_leaf.get(&leaf.node).into_iter().flatten().map(|&(usual, _)| printable(usual));
            let sentence = format!(
                "{name} is on {}, where other hosts have {}.",
                topology.subject(leaf),
                first_few(usual, 2)
            );
            fault = fault.detail(sentence).quote(topology.link_at(end).map(|link| link.origin));
        }
        let fits = |end: End, other: End| rails.belongs(topology.port_name(end), leaf_port(other).node);
        let advice = match *strays {
            [a, b] if fits(a, b) && fits(b, a) => {
                format!("Swap the cables of {} and {}", topology.subject(a), topology.port_name(b))
            }
            _ => "Move each cable to its own rail's leaf".to_owned(),
        };
        let fault = fault.advise(format!("{advice}, and the addresses too if they follow the leaf."));
        recorder.record_with(|| strays.iter().map(|&end| network.subject(end)).collect(), fault.into());
    }
    for sides in &disputes {
        let by_host = |side: usize| sides[side].chunk_by(|a, b| a.node == b.node);
        let hosts = |side: usize| first_few(by_host(side).map(|ends| topology.subject(ends[0]).device), 4);
        let example = |side: usize| by_host(side).next().unwrap_or_default();
        let way = |side: usize| {
            let cable = |&end: &End| {
                format!("{} on {}", topology.port_name(end), topology.subject(leaf_port(end)).device)
            };
            format!("{} ({})", hosts(side), first_few(example(side).iter().map(cable), 4))
        };
        let sentence = format!("The cables are swapped either at {}, or at {}.", way(0), way(1));
        let quoted = [0, 1].into_iter().flat_map(example);
        let fault = Fault::warning("Hosts on the same leaves are cabled in two ways, so traffic between them crosses the spines.")
            .detail(printable(&sentence))
            .quote(quoted.filter_map(|&end| topology.link_at(end)).map(|link| link.origin))
            .advise("See in your design which leaf each NIC belongs on. Move the cables of the hosts that differ from it, and the addresses too if they follow the leaf.");
        let mut ends = sides.concat();
        ends.sort_unstable();
        recorder.record_with(|| ends.iter().map(|&end| network.subject(end)).collect(), fault.into());
    }
}
