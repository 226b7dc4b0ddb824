//! The journal, and what an undo did, as text.

use rocectl_model::plan::Record;
use rocectl_model::text::{and_list, count, join, printable};

use super::paragraph;
use super::table::headed;

pub fn nothing_to_undo(history: &[Record]) -> String {
    let last = history.last().map(|last| format!(": change {} is {}", last.id, last.status));
    let older = history.iter().rfind(|record| !record.status.is_undone());
    let older = older.map(|older| format!(" `rocectl rollback {0}` undoes change {0}.", older.id));
    format!("Nothing to roll back{}.{}\n", last.unwrap_or_default(), older.unwrap_or_default())
}

pub fn outcome(record: &Record) -> String {
    let mut text = format!("Change {} ({}) is {}.\n", record.id, printable(&record.source), record.status);
    for (caveat, ports) in record.caveats() {
        text += &paragraph("  ", &format!("Not exactly as before on {}: {caveat}.", and_list(ports)));
    }
    text
}

pub fn listing(records: &[Record]) -> String {
    if records.is_empty() {
        return "No change has been made on this host.\n".to_owned();
    }
    let row = |record: &Record| {
        let ports = record
            .ports
            .iter()
            .map(|saved| format!("{}: {}", saved.port, count(saved.changes.len(), "setting")));
        let what = join(ports.chain(record.persistence.iter().map(|_| "persistence".to_owned())), ", ");
        vec![
            record.id.to_string(),
            record.time.clone(),
            record.status.to_string(),
            record.source.clone(),
            what,
        ]
    };
    let mut text = headed("", &["ID", "TIME", "STATUS", "SOURCE", "CHANGED"], records.iter().map(row));
    for record in records {
        let label = format!("Change {} did not restore ", record.id);
        text.extend(record.not_restored.iter().map(|left| paragraph(&label, left)));
    }
    text
}
