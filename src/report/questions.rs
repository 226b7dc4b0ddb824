//! What is still unknown, grouped by who must run which command.

use std::collections::BTreeSet;

use rocectl_analysis::engine::OpenQuestion;
use rocectl_model::text::{and_list, count, sentence};
use rocectl_model::{Fabric, Subject};

use super::{findings, paragraph, subjects};
use crate::output::{BOLD, DIM, styled};

const NOT_SEEN: &str = " was not seen";

/// The usual report shows this many commands for one question.
const MOST_COMMANDS: usize = 4;

/// The questions that fit in `room` lines, or all of them with every command. Also returns those that it shows.
pub fn text<'q>(
    title: &str,
    questions: &[&'q OpenQuestion],
    room: Option<usize>,
) -> (String, Vec<&'q OpenQuestion>) {
    let (mut text, mut shown) = (String::new(), Vec::new());
    for on_subjects in grouped(questions, |a, b| a.subjects == b.subjects) {
        let mut heading = heading(&on_subjects[0].subjects);
        for by_command in
            grouped(&on_subjects, |a, b| a.next == b.next && !a.next.is_empty() || a.reason == b.reason)
        {
            let commands = distinct(by_command.iter().flat_map(|question| question.next.lines()));
            let commands =
                findings::commands("      ", &commands, room.map_or(usize::MAX, |_| MOST_COMMANDS));
            let entry = format!("{heading}{}{commands}", paragraph("    ", &reasons(&by_command)));
            if text.is_empty() || room.is_none_or(|room| text.lines().count() + entry.lines().count() <= room)
            {
                text += &entry;
                heading.clear();
                shown.extend(by_command);
            }
        }
    }
    (if text.is_empty() { text } else { format!("{}\n{text}\n", styled(BOLD, title)) }, shown)
}

/// One line for the questions that are not shown, with one way to collect what they all need.
pub fn folded(questions: &[&OpenQuestion], fabric: &Fabric) -> String {
    let reasons = distinct(questions.iter().map(|question| question.reason.as_str()));
    if reasons.is_empty() {
        return String::new();
    }
    let switches: BTreeSet<&str> = fabric.switches.iter().map(|switch| switch.name.as_str()).collect();
    let with_snapshot = fabric.hosts.iter().filter(|host| host.system.privileged.known().is_some());
    let settled: BTreeSet<&str> = with_snapshot.map(|host| host.name.as_str()).chain(switches).collect();
    let mut subjects = questions.iter().flat_map(|question| question.subjects.iter());
    let way = if subjects.any(|subject| !settled.contains(subject.device.as_str())) {
        " To collect it all, run `rocectl snapshot` on each host, or the script that `rocectl check --script` prints."
    } else {
        ""
    };
    let line = format!("{} (see -v).{way}", count(reasons.len(), "open question"));
    paragraph(&format!("{} ", styled(DIM, "Also:   ")), &line)
}

fn heading(all: &[Subject]) -> String {
    if all.is_empty() { String::new() } else { paragraph("  ", &subjects::fold(all)) }
}

fn grouped<'q>(
    questions: &[&'q OpenQuestion],
    belong: fn(&OpenQuestion, &OpenQuestion) -> bool,
) -> Vec<Vec<&'q OpenQuestion>> {
    let mut groups: Vec<Vec<&OpenQuestion>> = Vec::new();
    for &question in questions {
        match groups.iter_mut().find(|group| belong(group[0], question)) {
            Some(group) => group.push(question),
            None => groups.push(vec![question]),
        }
    }
    groups
}

/// `Not seen: the trust mode, PFC and ETS.`
fn reasons(questions: &[&OpenQuestion]) -> String {
    let all = distinct(questions.iter().map(|question| question.reason.as_str()));
    let unseen: Vec<&str> = all
        .iter()
        .filter_map(|reason| reason.strip_suffix(NOT_SEEN))
        .filter(|what| !what.contains(", "))
        .collect();
    let others =
        all.iter().filter(|reason| reason.strip_suffix(NOT_SEEN).is_none_or(|what| !unseen.contains(&what)));
    let first = (!unseen.is_empty()).then(|| format!("Not seen: {}.", and_list(&unseen)));
    first.into_iter().chain(others.map(sentence)).collect::<Vec<_>>().join(" ")
}

pub fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}
