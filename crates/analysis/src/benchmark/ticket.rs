//! Answers a slowdown that a person describes, where no result or other finding does.

use rocectl_model::Subject;
use rocectl_model::benchmark::{Ticket, Trouble};
use rocectl_model::job::Observation;

use super::causes::{self, Standing, with_causes};
use super::{Case, Judgement, Surroundings, cases, level, words};
use crate::engine::{Context, Fault, Recorder, Undecided};
use crate::job::anywhere;

pub fn report(context: &Context<'_>, recorder: &mut Recorder) {
    let has_devices = !context.ports.is_empty() || !context.fabric.switches.is_empty();
    // A bare figure is worth an answer only where there is nothing else to judge.
    let is_alone = !has_devices && context.fabric.benchmarks.is_empty();
    let is_asked = |ticket: &&Ticket| ticket.result.is_some() && (ticket.is_complaint || is_alone);
    let Some(ticket) = context.fabric.tickets.iter().find(is_asked) else { return };
    let Some(result) = &ticket.result else { return };
    let case = Surroundings::new(context, recorder).case(result, &[]);
    let has_failed =
        result.points.is_empty() && anywhere(context, |it| matches!(it, Observation::Failed(_))).is_some();
    let measured = cases(context, recorder);
    if has_failed || causes::is_accounted_for(&case) || measured.iter().any(Case::gets_causes) {
        return;
    }
    let subjects = || vec![Subject::device(&result.host)];
    let is_sound = |case: &Case<'_, '_>| case.judge().is_some_and(|it| it.judgement == Judgement::AtCeiling);
    if context.ports.is_empty() {
        let next = "rocectl check -- COMMAND    # on each host, while it is slow";
        recorder
            .record_with(subjects, Err(Undecided::new("the hosts' links and counters were not seen", next)));
    } else if !measured.iter().any(is_sound) {
        recorder
            .record_with(subjects, Err(Undecided::new("no finding is sure to account for the slowdown", "")));
    }
    if has_devices && !recorder.found().is_empty() {
        return;
    }
    let mut fault = Fault::info("The text describes a slowdown, and nothing that was measured shows its cause. These causes go by its words.")
        .quote(Some(&result.origin).filter(|origin| result.level().is_none_or(|level| level.origin.line() != origin.line())));
    let mut standing = Standing::default();
    if let Some(level) = result.level() {
        standing = Standing::of(&case, level, &[]);
        let fits = level::fits(&case, &standing);
        fault = fault
            .detail(format!("It gives a rate of {}. {fits}", words::rate(result, level.gbps)))
            .quote([&level.origin]);
    }
    let trouble = match result.points.is_empty() {
        true if case.mentions("latency-tail") => Trouble::Tail,
        true if case.mentions("latency") && !case.mentions("nccl") => Trouble::Latency,
        _ => Trouble::Low,
    };
    recorder.record_with(subjects, with_causes(fault, &case, trouble, &standing).into());
}

impl Case<'_, '_> {
    /// Whether its own finding lists causes.
    fn gets_causes(&self) -> bool {
        self.judge().is_some_and(|judged| match judged.judgement {
            Judgement::AtCeiling => false,
            Judgement::Inconclusive => judged.question.is_some() && !self.result.points.is_empty(),
            _ => true,
        })
    }
}
