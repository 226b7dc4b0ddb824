use rocectl_analysis::diff::{Change, Diff};
use rocectl_model::text::{and_list, count, printable};

use super::{grouped, subjects};
use crate::output::{BOLD, DIM, GREEN, RED, styled};

/// Unless all are asked for, text shows this many settings that only one side has.
const MOST_ONE_SIDED: usize = 40;

pub fn diff(diff: &Diff, names: [&str; 2], show_all: bool) -> String {
    let mut text = by_subjects(diff.changes.iter(), |change| {
        let [before, after] =
            [&change.before, &change.after].map(|value| value.as_deref().unwrap_or_default());
        format!("{}: {} -> {}", printable(&change.setting), styled(RED, before), styled(GREEN, after))
    });
    for (side, name) in names.into_iter().enumerate() {
        let value = move |change: &Change| [&change.before, &change.after][side].clone();
        let only: Vec<&Change> = diff.one_sided.iter().filter(|change| value(change).is_some()).collect();
        if only.is_empty() {
            continue;
        }
        let shown = if show_all { only.len() } else { only.len().min(MOST_ONE_SIDED) };
        text += &format!("{}\n", styled(BOLD, format!("== Seen only in {name}")));
        text += &by_subjects(only[..shown].iter().copied(), |change| {
            printable(&format!("{}: {}", change.setting, value(change).unwrap_or_default())).into_owned()
        });
        if shown < only.len() {
            text += &format!("{}\n\n", styled(DIM, format!("… {} more with -v", only.len() - shown)));
        }
    }
    if !diff.not_compared.is_empty() {
        let note = format!("Not compared: {}. `rocectl check` judges those.", and_list(&diff.not_compared));
        text += &format!("{}\n", styled(DIM, note));
    }
    let compared = count(diff.devices_compared, "device");
    let summary = match (diff.changes.len(), diff.one_sided.len()) {
        (0, 0) => format!("No differences on {compared}."),
        (changes, 0) => format!("{} on {compared} compared.", count(changes, "change")),
        (changes, one_sided) => {
            format!("{} on {compared} compared; {one_sided} seen on one side only.", count(changes, "change"))
        }
    };
    text + &styled(BOLD, summary) + "\n"
}

/// Changes with the same subjects share a heading.
fn by_subjects<'a>(changes: impl Iterator<Item = &'a Change>, line: impl Fn(&Change) -> String) -> String {
    let groups = grouped(changes.map(|change| (&change.subjects, format!("  {}\n", line(change)))));
    let spelt =
        groups.into_iter().map(|(about, lines)| styled(BOLD, subjects::fold(about)) + "\n" + &lines.concat());
    spelt.map(|group| group + "\n").collect()
}
