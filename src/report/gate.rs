//! What was waived, ignored or known before, in a line each.

use rocectl_analysis::engine::{Report, Waiver};
use rocectl_model::text::{count, first_few, join};

use super::subjects;
use crate::gate::Gated;

const MOST_NAMED: usize = 6;
pub const NEW_GAP: &str = "New gap";

/// Each remark with its label. Labels are at most eight letters long.
pub fn remarks(report: &Report, gated: &Gated, verbose: bool) -> Vec<(&'static str, String)> {
    let most = if verbose { usize::MAX } else { MOST_NAMED };
    let mut remarks = Vec::new();
    let mut add = |label, all: Vec<String>, noun: &str| {
        let more = (all.len() > most).then(|| format!("{} with -v.", count(all.len() - most, noun)));
        remarks.extend(all.into_iter().take(most).chain(more).map(|remark| (label, remark)));
    };
    let waived = report.waived.iter().map(|it| {
        let (finding, waiver) = (&it.finding, &it.waiver);
        let place = subjects::fold(&finding.subjects);
        format!("{}[{}] {place}, until {}: {}", finding.severity, finding.rule, waiver.expires, waiver.reason)
    });
    add("Waived", waived.collect(), "more finding");
    let name = |waiver: &Waiver| format!("The waiver of {} on {}", waiver.rule, join(&waiver.subjects, ", "));
    let expired =
        gated.expired_waivers.iter().map(|it| format!("{} ended on {}: {}", name(it), it.expires, it.reason));
    add("Expired", expired.collect(), "more waiver");
    add(
        "Unused",
        gated.unused_waivers.iter().map(|it| format!("{} matches no finding.", name(it))).collect(),
        "more waiver",
    );
    add(NEW_GAP, gated.new_gaps().iter().map(|gap| format!("{gap}.")).collect(), "more gap");
    if !report.ignored.is_empty() {
        let rules =
            report.ignored.iter().map(|it| format!("{} ({})", it.rule, count(it.findings, "finding")));
        remarks.push(("Ignored", format!("{}.", first_few(rules, most))));
    }
    if let Some(it) = &gated.baseline {
        let mut unknowns = match (it.new_gaps.is_empty(), it.has_new_unknowns) {
            (false, _) => " A new gap in the evidence counts as a new error.",
            (true, true) => " Something is newly undecided.",
            (true, false) => "",
        }
        .to_owned();
        if !it.missing_devices.is_empty() {
            let names = subjects::fold_names(it.missing_devices.iter().map(String::as_str));
            unknowns += &format!(" Only the baseline has {names}.");
        }
        let new = count(it.new.len(), "new finding");
        remarks.push((
            "Baseline",
            format!("{new}, {} known and {} gone since {}.{unknowns}", it.known, it.gone, it.source),
        ));
    }
    remarks
}
