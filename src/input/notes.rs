//! Tells the user which files were not used, and which were decoded by a guess.

use std::collections::HashMap;

use rocectl_model::fabric::{Unread, UnreadKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::output;

const MOST_NAMED: usize = 20;
pub(super) const UNRECOGNISED: &str = "nothing in it was recognised";

/// A file that added nothing to the evidence.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Skipped {
    pub source: String,
    pub reason: String,
}

impl Skipped {
    pub(super) fn new(source: &str, reason: &str) -> Self {
        Self { source: source.to_owned(), reason: reason.to_owned() }
    }
}

/// A damaged file gives no evidence either, but its reader knows why.
pub(super) fn name_damage(skipped: &mut [Skipped], unread: &[Unread]) {
    let damaged = unread.iter().rev().filter(|it| it.kind == UnreadKind::File);
    let causes: HashMap<&str, &String> = damaged.map(|it| (it.origin.source(), &it.reason)).collect();
    for file in skipped.iter_mut().filter(|file| file.reason == UNRECOGNISED) {
        if let Some(&cause) = causes.get(file.source.as_str()) {
            file.reason.clone_from(cause);
        }
    }
}

pub(super) fn print(skipped: &[Skipped], guessed_encodings: &[(String, &str)]) {
    for line in listed(skipped) {
        output::note(format!("skipped {line}"));
    }
    for (source, encoding) in guessed_encodings.iter().take(MOST_NAMED) {
        output::note(format!("{source} is not Unicode; read it as {encoding}"));
    }
}

pub(super) fn nothing_recognised(skipped: &[Skipped]) -> String {
    let files = match skipped {
        [] => "no file shows a host or a switch".to_owned(),
        [only] => format!("cannot use {}: {}", only.source, only.reason),
        _ => format!("none of the files can be used:\n  {}", listed(skipped).join("\n  ")),
    };
    format!(
        "{files}\nExpected the output of tools such as mlnx_qos, dcb, ethtool or ibv_devinfo, a job log, a switch configuration, a packet capture or a snapshot."
    )
}

fn listed(skipped: &[Skipped]) -> Vec<String> {
    let named = skipped.iter().take(MOST_NAMED).map(|file| format!("{}: {}", file.source, file.reason));
    let rest = (skipped.len() > MOST_NAMED).then(|| format!("{} more files", skipped.len() - MOST_NAMED));
    named.chain(rest).collect()
}
