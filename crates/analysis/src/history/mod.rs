//! Time within the evidence: the windows that rules judge, when each finding began, and the timeline.

mod dating;
mod episodes;
mod events;
mod series;
mod strays;
mod timeline;
mod trouble;
mod windows;

pub(crate) use strays::without_strays;
pub use timeline::{Event, EventKind, Stretch};
pub(crate) use windows::Windows;

use crate::engine::{Context, Report};
pub(crate) use episodes::Survey;
pub(crate) use series::is_same_port;

/// Dates the findings, and adds the timeline.
pub(crate) fn complete(report: &mut Report, context: &Context<'_>, survey: &Survey<'_>) {
    let changes = events::changes(context, report);
    dating::date(&mut report.findings, context, survey, &changes);
    report.timeline = timeline::fold(events::all(context, survey, &changes), &report.findings);
}
