use rocectl_model::counters::Counter;

use super::describe;
use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict};
use crate::network::quality::ratio;

pub(super) const RULE: Rule = Rule {
    id: "link-marginal",
    summary: "FEC is repairing so many errors that the link will soon lose packets",
    manual: "\
A fast link always has bit errors, which FEC repairs. It starts to fail at a ratio near 2e-4, and a link that is
getting dirty or hot climbs towards that with no packet lost. The present ratio is used where a switch gives it or
two readings of corrected bits do, since an average since the last clear dilutes a new fault.

It is a warning from 1e-5, the limit of Oracle's health checks for GPU clusters. From 1e-7, the limit of Arista's,
it is a note if the link is also a thousand times worse than the median of eight or more. Clean the connectors at
the next chance.

A present ratio of 2e-4 or more is an error if the port's one reading has uncorrected FEC blocks too.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["link-flapping", "link-errors", "module-limits"],
    check: Check::Fabric(check),
};

const FAILING: f64 = 2e-4;
const MARGINAL: f64 = 1e-5;
const NOTABLE: f64 = 1e-7;
const TIMES_THE_MEDIAN: f64 = 1000.0;
const FEWEST_PEERS: usize = 8;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    let mut links = Vec::new();
    for cable in network.cables.iter().filter(|cable| !cable.is_down()) {
        let ends = cable.ends.iter().filter_map(|end| Some((cable, end, end.raw_ber(cable)?)));
        links.extend(ends.max_by(|a, b| a.2.value.total_cmp(&b.2.value)));
    }
    links.sort_by(|a, b| b.2.value.total_cmp(&a.2.value));
    // Links without FEC, or that count nothing, are no measure for the rest.
    let with_errors = links.partition_point(|(.., ber)| ber.value > 0.0);
    let median = (with_errors >= FEWEST_PEERS).then(|| links[with_errors / 2].2.value);
    for (cable, end, ber) in links {
        let stands_out = median.is_some_and(|median| ber.value >= median * TIMES_THE_MEDIAN);
        // With two readings, `link-errors` judges what is lost.
        let lost = end
            .total(Counter::UncorrectedBlocks)
            .filter(|total| total.value > 0 && end.growth(Counter::UncorrectedBlocks).is_none());
        let fault = if let Some(lost) = lost.filter(|_| ber.is_present && ber.value >= FAILING) {
            Fault::error("The link has more bit errors than FEC can repair, so it loses packets.").cite(lost)
        } else if ber.value >= MARGINAL {
            Fault::warning("The link is marginal: FEC still repairs its errors, with little to spare.")
        } else if ber.value >= NOTABLE && stands_out {
            Fault::info("FEC repairs far more errors on this link than on its peers.")
        } else {
            recorder.record_with(Vec::new, Ok(Verdict::Pass));
            continue;
        };
        let when = if ber.is_present { "" } else { " since its counters were cleared" };
        let peers =
            median.map(|median| format!("; the median link has {}", ratio(median))).unwrap_or_default();
        let fault = fault
            .detail(format!("Its BER before FEC is {}{when}{peers}.", ratio(ber.value)))
            .quote(ber.origins);
        let fault = describe::with_repair(describe::with_module(fault, end), network, cable, end);
        recorder.record_with(|| network.subjects(end, cable), fault.into());
    }
}
