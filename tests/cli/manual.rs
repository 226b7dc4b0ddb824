//! The help, the schemas and the commands in the docs.

use std::fs;

use crate::support::{assert_generated, repository, rocectl};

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

#[test]
fn every_help_has_an_example() {
    let overview = rocectl(&["--help"]).stdout;
    let listed =
        overview.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.len() > 15);
    for command in commands {
        let help = rocectl(&[command, "--help"]).stdout;
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, examples)| examples.contains(&format!("rocectl {command}"))),
            "{command}"
        );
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
    let mut helps = std::collections::HashMap::new();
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
            let help = helps.entry(command.to_owned()).or_insert_with(|| rocectl(&[command, "--help"]));
            assert_eq!(help.code, 0, "{page}: {line}");
            for flag in words.filter(|word| word.starts_with("--")).filter_map(|word| word.split('=').next())
            {
                assert!(
                    help.stdout.split([' ', '\n', '[', '=']).any(|word| word == flag),
                    "{page}: {flag} in {line}"
                );
            }
        }
    }
}

/// A `console` block that starts with a command on the examples shows its real output; `...` stands for lines left out.
#[test]
fn output_in_the_docs_is_real() {
    let mut checked = 0;
    for (page, text) in pages() {
        for block in text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let Some((command, shown)) =
                block.strip_prefix("$ rocectl ").and_then(|block| block.split_once('\n'))
            else {
                continue;
            };
            if !command.contains(" examples/") || shown.contains("\n$ ") {
                continue;
            }
            let printed = rocectl(&command.split(' ').collect::<Vec<_>>()).stdout;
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
