use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::topology::LinkState;

pub(super) const RULE: Rule = Rule {
    id: "uplink-capacity",
    summary: "A switch is oversubscribed, or has lost uplinks",
    manual: "\
A switch's uplinks are its links to the next tier away from the hosts. This note gives how many of them work, their
speed together, and how many times more can arrive from below. It appears when that is more than once, and when an
uplink is down or is named by `--fail`. Many fabrics are oversubscribed by design. The hosts that `--fail` takes
links from get a note too.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let topology = &network.topology;
    // A switch that is only named has links that nobody listed.
    let nodes = (0..topology.nodes.len()).filter(|&node| topology.nodes[node].is_seen());
    for uplinks in nodes.filter_map(|node| network.uplinks(node)) {
        let links = || uplinks.all.iter().filter_map(|&end| topology.link_at(end));
        let has_failed = |end| topology.link_at(end).is_none_or(|link| link.state == LinkState::Failed);
        let what = uplinks.describe();
        let outcome = if topology.ends(uplinks.node).all(has_failed) {
            Ok(Verdict::NotApplicable)
        } else if links().any(|link| link.state == LinkState::Failed) {
            Fault::info(cause!("Without the failed links, the switch would have {what}.", what)).into()
        } else if !uplinks.is_whole() || uplinks.oversubscription().is_some_and(|ratio| ratio > 1.0) {
            Fault::info(cause!("By the known cabling, the switch has {what}.", what)).into()
        } else {
            Ok(Verdict::Pass)
        };
        recorder.record_with(|| vec![network.device(uplinks.node)], outcome);
    }
    for node in (0..topology.nodes.len()).filter(|&node| !topology.nodes[node].is_switch()) {
        let links = || topology.ends(node).filter_map(|end| topology.link_at(end));
        if links().any(|link| link.state == LinkState::Failed) {
            let fault = match links().filter(|link| link.is_up()).count() {
                0 => Fault::info("Without the failed links, the host would be cut off."),
                left => Fault::info(cause!(
                    "Without the failed links, the host would have {left} of its {all} links.",
                    left,
                    all = links().count()
                )),
            };
            recorder.record(network.device(node), fault.into());
        }
    }
}
