//! What is still unknown, grouped by who must run which command.

use std::collections::BTreeSet;

use rocectl_analysis::engine::OpenQuestion;
use rocectl_model::Subject;
use rocectl_model::text::and_list;

use super::{findings, paragraph, subjects};
use crate::output::{BOLD, styled};

const NOT_SEEN: &str = " was not seen";

/// Leaves out those that the commands for `already_asked` would settle too.
pub fn text(title: &str, questions: &[OpenQuestion], already_asked: &[OpenQuestion]) -> String {
    let is_new = |question: &&OpenQuestion| !already_asked.iter().any(|asked| asked.next == question.next);
    let questions: Vec<&OpenQuestion> = questions.iter().filter(is_new).collect();
    let mut text = String::new();
    for on_subjects in grouped(&questions, |a, b| a.subjects == b.subjects) {
        text += &heading(&on_subjects[0].subjects);
        for by_command in grouped(&on_subjects, |a, b| a.next == b.next || a.reason == b.reason) {
            text += &paragraph("    ", &reasons(&by_command));
            text += &findings::commands(
                "      ",
                &distinct(by_command.iter().flat_map(|question| question.next.lines())),
            );
        }
    }
    if text.is_empty() { text } else { format!("{}\n{text}\n", styled(BOLD, title)) }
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
    first.into_iter().chain(others.map(|reason| sentence(reason))).collect::<Vec<_>>().join(" ")
}

fn sentence(clause: &str) -> String {
    let mut chars = clause.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).chain(['.']).collect()
}

pub fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}
