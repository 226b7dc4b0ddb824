//! A search's result as text and as a page.

use std::path::Path;

use anyhow::Result;
use askama::Template;
use rocectl_model::Bytes;
use rocectl_model::text::{and_list, count, printable, shell_word};
use rocectl_predict::tune::advice::{Advice, NamedCost};
use rocectl_predict::tune::{Figure, Method, Objective, Score, Verdict};
use rocectl_sim::Engine;

use super::chart::{Axis, Chart, Series};
use super::table::table;
use super::{paragraph, sim, twin};
use crate::output::{BOLD, GREEN, YELLOW, styled};
use rocectl_predict::tune::result::{Comparison, Settings, Spread, Tuning, Workload};

/// Where a trial goes on the chart.
type Placement = fn(&Score) -> (f64, f64);

type Rows = Vec<Vec<String>>;

/// A trial that is this many times worse than today's settings is left off the charts, to keep them legible.
const OFF_THE_CHART: f64 = 2.0;
const NEEDED: &str = "Make all the changes. Those with a worth below zero raise the cost, but without them the others \
                      would break a limit or harm other traffic.";

#[derive(Template)]
#[template(path = "tune.html")]
struct Page<'a> {
    overview: String,
    is_better: bool,
    verdict: (&'static str, String),
    tables: Vec<(String, Rows)>,
    charts: Vec<Chart>,
    assumptions: Vec<String>,
    intent: Option<&'a str>,
    caveat: &'static str,
    commands: Vec<String>,
}

pub fn text(tuning: &Tuning, intent_path: Option<&Path>) -> String {
    let mut text = paragraph("", &overview(tuning));
    if !tuning.assumptions.is_empty() {
        text += &format!("\n{}\n", styled(BOLD, "Assumed"));
        text.extend(tuning.assumptions.iter().map(|assumption| paragraph("  - ", &twin::spell(assumption))));
    }
    for (heading, rows) in tables(tuning) {
        text += &format!("\n{}\n{}", styled(BOLD, heading), table("  ", &rows));
    }
    let sets_devices = |settings: &Settings| !settings.ecn.is_empty() || !settings.dcqcn.is_empty();
    if let (Some(intent), None) = (&tuning.intent, intent_path)
        && tuning.settings.as_ref().is_some_and(sets_devices)
    {
        text += &format!("\n{}\n", styled(BOLD, "As an intent, which --out DIR would save"));
        text.extend(intent.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n"));
    }
    let (label, verdict) = verdict(tuning);
    let style = if tuning.verdict == Verdict::Better { GREEN } else { YELLOW };
    text += &format!("\n{}", paragraph(&format!("{} ", styled(style, label)), &verdict));
    if tuning.changes.iter().any(|change| change.worth.is_some_and(|worth| worth < 0.0)) {
        text += &paragraph("", NEEDED);
    }
    text += &paragraph("", caveat(tuning));
    text.extend(commands(tuning, intent_path).iter().map(|command| format!("  {command}\n")));
    text
}

pub fn html(tuning: &Tuning, intent_path: Option<&Path>) -> Result<String> {
    let page = Page {
        overview: overview(tuning),
        is_better: tuning.verdict == Verdict::Better,
        verdict: verdict(tuning),
        tables: tables(tuning),
        charts: [trade_off(tuning), progress(tuning)].into_iter().flatten().collect(),
        assumptions: tuning.assumptions.iter().map(twin::spell).collect(),
        intent: tuning.intent.as_deref(),
        caveat: caveat(tuning),
        commands: commands(tuning, intent_path),
    };
    Ok(page.render()?)
}

fn overview(tuning: &Tuning) -> String {
    if !tuning.is_congested {
        return "Each workload ran once, with today's settings.".to_owned();
    }
    let aim = match tuning.objective {
        Objective::Latency => "latency",
        Objective::Throughput => "throughput",
        Objective::Balanced => "a balance of latency, throughput and pauses",
    };
    let method = match tuning.optimiser {
        _ if !tuning.used_optimiser => "published values",
        Method::Bayesian => "Bayesian optimisation",
        Method::Random => "random search",
    };
    let samples = if tuning.is_live { "further runs of each" } else { "seeds that the search never saw" };
    let engine = match tuning.judged_on {
        Some(Engine::Packet) => " They are from the packet engine.",
        Some(Engine::Fluid) => " They are from the fluid engine, as packets would take too long.",
        None => "",
    };
    format!(
        "Tuned for {aim} in {} of {method}. The figures are means over {} {samples}, with their range.{engine}",
        count(tuning.trials.len(), "trial"),
        tuning.costs.len()
    )
}

fn verdict(tuning: &Tuning) -> (&'static str, String) {
    let bound = |pick: fn(f64, f64) -> f64| tuning.costs.iter().copied().reduce(pick).unwrap_or(1.0);
    let cost = format!(
        "the objective's cost is {:.2} of today's ({:.2} to {:.2})",
        tuning.score.cost,
        bound(f64::min),
        bound(f64::max)
    );
    match tuning.verdict {
        Verdict::Better => ("Better:", format!("{cost}, within every limit.")),
        _ if !tuning.is_congested => (
            "No better:",
            "nothing is congested: no packet was marked, paused or dropped. Nothing is recommended."
                .to_owned(),
        ),
        Verdict::NoBetter if tuning.advice.is_some() && tuning.costs.iter().all(|&cost| cost == 1.0) => (
            "No better:",
            "no change within published practice gains 2% and harms nothing else; --unbounded searches further. Nothing is recommended."
                .to_owned(),
        ),
        Verdict::NoBetter => (
            "No better:",
            format!("with the best settings found, {cost}, which is no clear gain. Nothing is recommended."),
        ),
        Verdict::BreaksLimits => {
            let breaches = and_list(tuning.score.broken_limits.iter().map(|limit| limit.breach()));
            ("No better:", format!("the best settings found {breaches}. Nothing is recommended."))
        }
    }
}

fn caveat(tuning: &Tuning) -> &'static str {
    let has = |figure| tuning.workloads.iter().any(|workload| workload.figures.contains_key(&figure));
    match (tuning.is_live, tuning.intent.is_some()) {
        (false, true) => {
            "These are predictions of a model. Test them on a few hosts before you rely on them:"
        }
        (false, false) => "These are predictions of a model.",
        (true, _) if has(Figure::LossEvents) && (has(Figure::PausedNs) || has(Figure::PauseFrames)) => {
            "The starting settings are back in place."
        }
        (true, _) => {
            "The starting settings are back in place. Pauses or loss could not be read, and were not judged."
        }
    }
}

fn commands(tuning: &Tuning, intent_path: Option<&Path>) -> Vec<String> {
    let path = intent_path.map_or("intent.toml".into(), Path::to_string_lossy);
    let path = printable(&shell_word(&path)).into_owned();
    let Some(settings) = &tuning.settings else { return Vec::new() };
    let speed = if settings.ecn.len() > 1 { " --speed RATE" } else { "" };
    let render = format!("rocectl render --intent {path} --platform PLATFORM --ports LIST{speed}");
    let on_switches = (!settings.ecn.is_empty() || settings.pfc_threshold_bytes.is_some()).then_some(render);
    let on_nics = (!settings.dcqcn.is_empty()).then(|| format!("rocectl apply {path} --hosts A,B,C"));
    let in_jobs =
        (!tuning.environment.is_empty()).then(|| format!("export {}", tuning.environment.join(" ")));
    let verify = (on_switches.is_some() || on_nics.is_some())
        .then(|| format!("rocectl verify --intent {path} --hosts A,B,C"));
    let mut commands = [("switches", on_switches), ("NICs", on_nics), ("jobs", in_jobs)];
    let rollout = tuning.advice.as_ref().map_or(&[][..], |advice| &advice.rollout);
    commands.sort_by_key(|(part, _)| rollout.iter().position(|step| step.part == *part));
    commands.into_iter().filter_map(|(_, command)| command).chain(verify).collect()
}

fn tables(tuning: &Tuning) -> Vec<(String, Rows)> {
    let after = if tuning.verdict == Verdict::Better { "TUNED" } else { "BEST FOUND" };
    let of_workload = |workload: &Workload| {
        let heading = ["FIGURE", "TODAY", after, "RATIO"].map(str::to_owned).to_vec();
        let rows = workload.figures.iter().filter_map(|(&figure, comparison)| row(figure, comparison));
        (workload.name.clone(), [heading].into_iter().chain(rows).collect())
    };
    let mut tables: Vec<(String, Rows)> = tuning.workloads.iter().map(of_workload).collect();
    if !tuning.changes.is_empty() {
        let worth = |worth: Option<f64>| worth.map(|share| format!("{:.0}%", 100.0 * share));
        let heading =
            ["SETTING", "TODAY", "TUNED"].into_iter().chain(tuning.advice.as_ref().map(|_| "WORTH"));
        let mut rows: Rows = vec![heading.map(str::to_owned).collect()];
        for change in &tuning.changes {
            let cells = [&change.setting, &change.before, &change.after].map(String::clone);
            rows.push(cells.into_iter().chain(worth(change.worth)).collect());
        }
        tables.push(("Settings".to_owned(), rows));
    }
    tables.extend(tuning.advice.iter().flat_map(advice_tables));
    tables
}

fn advice_tables(advice: &Advice) -> Vec<(String, Rows)> {
    let of_costs = |costs: &[NamedCost]| -> Rows {
        let row = |each: &NamedCost| {
            let breaches = and_list(each.broken_limits.iter().map(|limit| limit.breach()));
            let remark =
                if each.broken_limits.is_empty() { String::new() } else { format!("would {breaches}") };
            vec![each.name.to_owned(), format!("{:.2}", each.cost), remark]
        };
        costs.iter().map(row).collect()
    };
    let steps = (1..).zip(&advice.rollout).filter(|_| advice.rollout.len() > 1).map(|(number, step)| {
        vec![
            format!("{number}. {}", step.part),
            format!("{:.2}", step.cost),
            format!("{:.2}", step.cost_alone),
        ]
    });
    let tables: [(_, _, Rows); 4] = [
        ("Roll out in this order", ["STEP", "COST SO FAR", "COST ALONE"], steps.collect()),
        ("Other traffic with these settings", ["TRAFFIC", "TIME OVER TODAY'S", ""], of_costs(&advice.guards)),
        ("If the model is wrong", ["WITH", "COST OVER TODAY'S", ""], of_costs(&advice.doubts)),
        ("For comparison", ["SETTINGS", "COST OVER TODAY'S", ""], of_costs(&advice.alternatives)),
    ];
    let filled = tables.into_iter().filter(|(.., rows)| !rows.is_empty());
    filled
        .map(|(title, heading, rows)| {
            (title.to_owned(), [vec![heading.map(str::to_owned).to_vec()], rows].concat())
        })
        .collect()
}

fn row(figure: Figure, Comparison { before, after, ratio }: &Comparison) -> Option<Vec<String>> {
    let time: fn(f64) -> String = |nanoseconds| sim::time(nanoseconds.round() as u64);
    let (label, spell): (_, fn(f64) -> String) = match figure {
        Figure::LossyDrops | Figure::UnfinishedFlows if before.max == 0.0 && after.max == 0.0 => return None,
        Figure::Benchmark => ("benchmark", number),
        Figure::CollectiveNs => ("time of the collectives", time),
        Figure::SmallFlowP99Ns => ("p99 time, under 100KB", time),
        Figure::LargeFlowMeanNs => ("mean time, 1MB and up", time),
        Figure::ThroughputBps => ("throughput, start to end", |rate| sim::rate(rate as u64)),
        Figure::QueueBytes => ("deepest queue, mean", |bytes| Bytes(bytes as u64).rounded()),
        Figure::PausedNs => ("time paused, all ports", time),
        Figure::PauseFrames => ("pause frames", number),
        Figure::LosslessDrops => ("lossless drops", number),
        Figure::LossyDrops => ("lossy drops", number),
        Figure::LossEvents => ("loss events", number),
        Figure::UnfinishedFlows => ("unfinished flows", number),
    };
    let cell = |spread: &Spread| match [spread.mean, spread.min, spread.max].map(spell) {
        [mean, min, max] if min == max => mean,
        [mean, min, max] => format!("{mean} ({min} to {max})"),
    };
    Some(vec![
        label.to_owned(),
        cell(before),
        cell(after),
        ratio.map_or(String::new(), |ratio| format!("{ratio:.2}")),
    ])
}

/// Rounds to three digits, but keeps all those before the point.
fn number(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.log10().floor() };
    format!("{value:.0$}", decimals.clamp(0.0, 12.0) as usize)
}

/// What each trial gained and what it paid. A live benchmark has one figure, which is set against pauses.
fn trade_off(tuning: &Tuning) -> Option<Chart> {
    let (x_unit, y_unit, place): (_, _, Placement) = if tuning.is_live {
        ("speed, % of today's", "pauses, % of today's", |score| {
            (score.throughput_ratio / score.latency_ratio, score.pause_ratio)
        })
    } else {
        ("throughput, % of today's", "latency, % of today's", |score| {
            (score.throughput_ratio, score.latency_ratio)
        })
    };
    let points = |is_allowed: bool| {
        let scores = tuning.trials.iter().map(|trial| &trial.score);
        let placed = scores.filter(move |score| score.broken_limits.is_empty() == is_allowed).map(place);
        placed.filter(|&(x, y)| x * OFF_THE_CHART > 1.0 && y < OFF_THE_CHART).collect::<Vec<_>>()
    };
    let percent = |points: Vec<(f64, f64)>| points.into_iter().map(|(x, y)| (100.0 * x, 100.0 * y));
    let series = vec![
        Series::dots("within the limits", percent(points(true)), 2.0),
        Series::dots("outside them", percent(points(false)), 2.0),
        Series::new("best trade-offs", percent(frontier([points(true), points(false)].concat()))),
        Series::dots("today", percent(vec![(1.0, 1.0)]), 5.0),
        Series::dots("winner, judged afresh", percent(vec![place(&tuning.score)]), 5.0),
    ];
    Chart::new("The trade-off", Axis::Close(x_unit), y_unit, series)
}

/// The points that no other beats with both a higher x and a lower y.
fn frontier(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    points.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
    points.dedup_by(|later, kept| later.1 >= kept.1);
    points
}

fn progress(tuning: &Tuning) -> Option<Chart> {
    let allowed = (1..).zip(&tuning.trials).filter(|(_, trial)| trial.score.broken_limits.is_empty());
    let costs = allowed.map(|(number, trial)| (f64::from(number), trial.score.cost));
    let costs = costs.filter(|&(_, cost)| cost < OFF_THE_CHART).map(|(number, cost)| (number, 100.0 * cost));
    let best = costs.clone().scan(f64::MAX, |best, (number, cost)| {
        *best = best.min(cost);
        Some((number, *best))
    });
    let series = vec![Series::dots("trials within the limits", costs, 2.0), Series::new("best so far", best)];
    Chart::new("The search", Axis::Linear("trial"), "cost, % of today's", series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frontier_has_only_points_that_nothing_beats() {
        let points = vec![(1.0, 1.0), (2.0, 3.0), (1.5, 4.0), (3.0, 5.0), (0.5, 1.0)];
        assert_eq!(frontier(points), [(3.0, 5.0), (2.0, 3.0), (1.0, 1.0)]);
    }
}
