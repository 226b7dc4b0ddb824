//! Whole commands: waivers, baselines, folders of evidence, and every kind of report.
#![no_main]

use std::ffi::OsString;
use std::fs;

const COMMANDS: [&str; 7] = [
    "check --verbose",
    "check --summary",
    "check --summary --format json",
    "check --format json",
    "check --format html",
    "check --format sarif",
    "show --verbose",
];

/// So that waivers and baselines have findings to match.
const TICKET: &str = include_str!("../../examples/host/ticket.txt");

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let command = COMMANDS[data.len() % COMMANDS.len()];
    let mut arguments = Vec::from_iter(["rocectl"].into_iter().chain(command.split(' ')).map(OsString::from));
    // Without a path, the command would read this machine.
    let mut evidence = Vec::new();
    for (number, file) in rocectl_fuzz::files(data).enumerate() {
        let text = rocectl_fuzz::text(file);
        let flag = [("[[waiver]]", "--waivers"), ("\"verdict\"", "--baseline")]
            .into_iter()
            .find_map(|(mark, flag)| text.contains(mark).then_some(flag))
            .filter(|flag| command.starts_with("check") && !arguments.contains(&flag.into()));
        let path = folder.path().join(format!("node-{number}.txt"));
        fs::write(&path, file).unwrap();
        match flag {
            Some(flag) => arguments.extend([flag.into(), path.into()]),
            None => evidence.push(path),
        }
    }
    if evidence.is_empty() {
        evidence.push(folder.path().join("ticket.txt"));
        fs::write(&evidence[0], TICKET).unwrap();
    }
    arguments.extend(evidence.into_iter().map(OsString::from));
    rocectl::run(arguments);
});
