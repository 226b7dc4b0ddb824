//! The findings of `check` as SARIF 2.1.0, which code hosts show on the lines of a pull request.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rocectl_analysis::engine::Report;
use rocectl_analysis::rules;
use rocectl_model::text::join;
use rocectl_model::{Evidence, Finding, Severity};
use serde_json::{Value, json};

use super::questions::distinct;
use super::{findings, gate, subjects};
use crate::gate::Gated;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');
/// JSON has them all.
const MOST_LISTED: usize = 100;

/// `paths` are those on the command line.
pub fn log(report: &Report, gated: &Gated, paths: &[PathBuf]) -> Value {
    let ids = distinct(report.findings.iter().map(|finding| finding.rule.as_str()));
    let descriptors = ids.into_iter().filter_map(rules::find).map(|rule| {
        let help = json!({"text": rule.manual, "markdown": rule.manual});
        json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "help": help})
    });
    let results = report.findings.iter().enumerate().flat_map(|(index, finding)| {
        let is_new = gated.baseline.as_ref().map(|it| it.new.iter().any(|new| new.finding == index));
        results(finding, is_new, paths)
    });
    let notification = |level: &str, text: String| json!({"level": level, "message": message(&text)});
    // An error here tells a code host that results which are missing have not been fixed.
    let lost = gated.new_gaps().iter().map(|gap| notification("error", format!("New gap: {gap}")));
    let unread = report.unread.iter().map(|it| {
        let mut unread = notification("warning", format!("Unread: {}: {}", it.evidence.source, it.reason));
        unread["locations"] = Value::from_iter(location(&it.evidence));
        unread
    });
    let undecided = report.undecided.iter().map(|it| {
        let subjects = subjects::fold(&it.subjects);
        notification("warning", format!("Undecided: {} on {subjects}: {}", it.rule, it.reason))
    });
    let gaps = lost.chain(unread).chain(undecided).take(MOST_LISTED);
    let remarks = gate::remarks(report, gated, false)
        .into_iter()
        .filter(|&(label, _)| label != gate::NEW_GAP)
        .map(|(label, text)| notification("note", format!("{label}: {text}")));
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "rocectl", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(descriptors)}},
            "invocations": [{"executionSuccessful": gated.new_gaps().is_empty(), "toolExecutionNotifications": Vec::from_iter(gaps.chain(remarks))}],
            "results": Vec::from_iter(results),
            "properties": {"verdict": report.verdict},
        }],
    })
}

/// One for each file that the finding quotes, since a pull request may have changed any of them.
fn results(finding: &Finding, is_new: Option<bool>, paths: &[PathBuf]) -> Vec<Value> {
    let located = Vec::from_iter(
        finding.evidence.iter().filter_map(|quote| Some((quote.source.as_str(), location(quote)?))),
    );
    let first_in =
        |source: &str| located.iter().find(|(own, _)| *own == source).map(|(_, location)| location.clone());
    let mut primaries =
        Vec::from_iter(distinct(located.iter().map(|&(source, _)| source)).into_iter().map(first_in));
    if primaries.is_empty() {
        // Code hosts refuse a result with no place.
        let given = paths.iter().find(|path| path.exists());
        primaries
            .push(given.map(|path| json!({"physicalLocation": {"artifactLocation": {"uri": uri(path)}}})));
    }
    let steps = findings::first_steps(&finding.fix);
    let fix = steps.iter().flat_map(|step| [step.advice.clone()].into_iter().chain(step.command_lines()));
    let fix = Vec::from_iter(fix);
    // Half of a switch's commands must not pass for the whole.
    let fix = if fix.len() > MOST_LISTED {
        "`rocectl check -v` prints the fix.".to_owned()
    } else {
        join(fix, "\n")
    };
    let text = format!("{}: {}\n\n{fix}", subjects::fold(&finding.subjects), finding.message);
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let result = |primary: Option<Value>| {
        let others = located
            .iter()
            .map(|(_, location)| location)
            .filter(|&location| Some(location) != primary.as_ref());
        let related = others
            .enumerate()
            .map(|(id, location)| json!({"id": id, "physicalLocation": location["physicalLocation"]}));
        let mut result = json!({
            "ruleId": finding.rule,
            "level": level,
            "message": message(text.trim_end()),
            "relatedLocations": Vec::from_iter(related),
            "locations": Vec::from_iter(&primary),
        });
        if let Some(is_new) = is_new {
            result["baselineState"] = if is_new { "new" } else { "unchanged" }.into();
        }
        result
    };
    primaries.into_iter().map(result).collect()
}

/// In a message, `[text](target)` is a link and braces are a placeholder. Other brackets are shown as they are.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

/// A line within an archive is placed on the archive. A platform's default or a live reading has no place.
fn location(quote: &Evidence) -> Option<Value> {
    let source = Path::new(&quote.source);
    let file = source.ancestors().find(|path| path.is_file())?;
    let mut place = json!({"artifactLocation": {"uri": uri(file)}});
    if let Some(line) = quote.line.filter(|&line| line > 0 && file == source) {
        place["region"] = json!({"startLine": line, "snippet": {"text": quote.text}});
    }
    Some(json!({"physicalLocation": place}))
}

/// Relative to the working directory, which in a pipeline is the repository's root.
fn uri(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(&here).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    let encoded = utf8_percent_encode(&path.to_string_lossy(), IN_A_PATH).to_string();
    match encoded.chars().next() {
        None => ".".to_owned(),
        Some('/') => format!("file://{encoded}"),
        Some(_) => encoded,
    }
}
