//! The schemas and the commands in the docs.

use std::collections::BTreeSet;
use std::fs;

use crate::help::HELPS;
use crate::support::{Folder, assert_generated, repository, rocectl};

#[test]
fn the_published_schemas_are_current() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(rocectl(&["generate", folder.path().to_str().unwrap()]).code, 0);
    assert!(folder.path().join("man/rocectl-check.1").is_file());
    for entry in fs::read_dir(folder.path().join("schemas")).unwrap().map(Result::unwrap) {
        let published = format!("docs/schemas/{}", entry.file_name().to_str().unwrap());
        assert_generated(&published, &fs::read_to_string(entry.path()).unwrap());
    }
}

fn pages() -> Vec<(String, String)> {
    let folders = [repository().to_owned(), repository().join("docs")];
    let paths = folders
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    for (page, text) in pages() {
        for target in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let path = std::path::Path::new(&page).with_file_name(target);
            assert!(target.is_empty() || target.contains("://") || path.exists(), "{page} links to {target}");
        }
    }
}

/// Those that need a NIC or other hosts cannot run here, so this much holds for all of them.
#[test]
fn every_command_in_the_docs_uses_flags_that_exist() {
    for (page, text) in pages() {
        let in_code = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let inline = text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
        for line in in_code.chain(inline) {
            let Some(rest) =
                line.trim_start_matches(['$', ' ']).trim_start_matches("sudo ").strip_prefix("rocectl ")
            else {
                continue;
            };
            let mut words =
                rest.split_whitespace().take_while(|word| !["|", "--", "#", "&&", ";"].contains(word));
            let command = words.next().unwrap();
            // The first line of a stored file, such as `rocectl recording 1`.
            if words.clone().eq(["1"]) {
                continue;
            }
            let help = HELPS.iter().find(|help| help.command == command);
            let help = help.unwrap_or_else(|| panic!("{page}: {line}"));
            for flag in words.filter(|word| word.starts_with("--")).filter_map(|word| word.split('=').next())
            {
                assert!(help.has(flag), "{page}: {flag} in {line}");
            }
        }
    }
}

/// Those on the examples or on no input, but for searches, which take too long. The system tests run one.
#[test]
fn the_commands_in_the_docs_run() {
    let mut lines = BTreeSet::new();
    for (_, text) in pages() {
        let in_code = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let commands =
            in_code.filter_map(|line| line.strip_prefix("rocectl ").or(line.strip_prefix("cargo run -- ")));
        let can_run = |line: &&str| match line.split(' ').next().unwrap() {
            "tune" => false,
            "init" | "render" | "headroom" | "explain" => true,
            _ => line.contains(" examples/"),
        };
        let alone = commands.filter_map(|line| line.split(['#', '>', '|']).next());
        lines.extend(alone.filter(can_run).map(|line| line.trim().to_owned()));
    }
    assert!(lines.len() > 10, "{lines:?}");
    let folder = Folder::furnished();
    for line in lines {
        let run = folder.run(&line);
        assert!(run.code < 2, "rocectl {line}: {}", run.stderr);
    }
}

/// A `console` block with one command on the examples, or `headroom`, shows its real output; `...` stands for lines left out.
/// Searches take too long to run here.
#[test]
fn output_in_the_docs_is_real() {
    let (folder, mut checked) = (Folder::furnished(), 0);
    for (page, text) in pages() {
        for block in text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let Some((command, shown)) =
                block.strip_prefix("$ rocectl ").and_then(|block| block.split_once('\n'))
            else {
                continue;
            };
            let can_run = command.contains(" examples/") || command.starts_with("headroom ");
            if !can_run || command.starts_with("tune ") || shown.contains("\n$ ") {
                continue;
            }
            let printed = folder.run(command).stdout;
            let mut lines = printed.lines().map(str::trim_end);
            for line in shown.lines().filter(|line| !["...", "…"].contains(&line.trim())) {
                assert!(
                    lines.any(|printed| printed == line),
                    "{page}: `{command}` does not print:\n{line}\nbut:\n{printed}"
                );
            }
            checked += 1;
        }
    }
    assert!(checked > 0);
}
