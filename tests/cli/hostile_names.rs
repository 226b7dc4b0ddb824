//! Names from the input stay text, whatever they are printed into.

use serde_json::Value;

use crate::support::{Folder, frozen_snapshot, repository, run};

/// It would clear a terminal, turn text around, load a picture, start a line, and run two commands.
const HOSTILE: &str = "=$(boom)';boom;\"<img>,\u{1b}[2J\u{9b}2J\u{202e}\nboom";

/// The broken example with one leaf, its port and its file so named, and a host whose own names are.
fn hostile_evidence() -> Folder {
    let folder = Folder::furnished();
    let in_json = Value::from(HOSTILE).to_string();
    let in_json = &in_json[1..in_json.len() - 1];
    let leaf = std::fs::read_to_string(repository().join("examples/fabric/broken/leaf-1.json")).unwrap();
    let leaf =
        leaf.replace("leaf-1", &format!("leaf{in_json}")).replace("Ethernet4", &format!("Ethernet{in_json}"));
    folder.write(&format!("in/{HOSTILE}.json"), &leaf);
    folder.write("leaf.json", &leaf);
    folder.write(&format!("in/{HOSTILE}.txt"), "nothing of use");
    let coded: String = HOSTILE.chars().flat_map(char::escape_unicode).collect();
    let mut snapshot = frozen_snapshot();
    for name in ["lab-host", "lab0", "rxe0"] {
        snapshot = snapshot.replace(name, &format!("{name}{coded}"));
    }
    folder.write("in/host", &snapshot);
    // Without its QoS, so that there is much to ask for.
    let bare = snapshot.lines().filter(|line| !line.starts_with("dcb/") && !line.starts_with("ethtool/"));
    folder.write("in/bare", &bare.collect::<Vec<_>>().join("\n").replace("lab-host", "other"));
    folder.write("root/etc/hostname", &HOSTILE.replace('\n', ""));
    folder.add_nic(
        &format!("mlx5_{HOSTILE}"),
        &format!("eth{}", HOSTILE.replace('\n', "")),
        "rp_cnp_handled",
    );
    folder
}

#[test]
fn no_output_can_drive_a_terminal_or_a_browser() {
    let folder = hostile_evidence();
    let reports = [
        "check in -v --intent roce.toml",
        "show in --qps",
        "trace in --dscp 26 --port Ethernet0",
        "diff in examples/fabric/healthy -v",
        "plan roce.toml in",
        "watch --sysroot root --interval 100ms --count 1",
        "sim leaf.json --dscp 26",
    ];
    let as_json = reports.map(|line| format!("{line} --format json"));
    let others = [
        "check in --format html",
        "sim leaf.json --dscp 26 --format html --out out",
        "sim leaf.json --dscp 26 --save-scenario -",
        "init --from in/host --port lab1",
        "export --sysroot root --textfile -",
    ];
    let mut printed = Vec::new();
    for line in reports.into_iter().chain(as_json.iter().map(String::as_str)).chain(others) {
        // As on a terminal, where escape sequences are not stripped.
        let run = run(folder.command(line).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"));
        assert!(run.code < 2 && run.stdout.contains("boom"), "{line}: {}{}", run.stdout, run.stderr);
        assert!(!line.contains("html") || !run.stdout.contains("<img"), "{line}");
        printed.push((line, run.stdout + &run.stderr));
    }
    printed.push(("an error", run(folder.command("show in --port none").env("CLICOLOR_FORCE", "1")).stderr));
    printed.extend(["out/flows.csv", "out/queues.csv"].map(|name| (name, folder.read(name))));
    for (line, text) in printed {
        // To a browser, a line break is a blank.
        let line_break = (!line.contains("html")).then_some("\nboom");
        for active in ["\u{1b}[2J", "\u{9b}", "\u{202e}"].into_iter().chain(line_break) {
            let found =
                text.find(active).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at]);
            assert_eq!(found, None, "{line} prints {active:?}");
        }
    }
}

#[test]
fn json_still_gives_the_names_as_they_are() {
    let shown = hostile_evidence().run("show in --format json").json();
    assert_eq!(shown["ports"][0]["port"], format!("lab0{HOSTILE}"));
}

#[test]
fn a_suggested_command_has_each_name_as_one_quoted_word() {
    let report = hostile_evidence().run("check in --intent roce.toml --format json").json();
    let lines = |list: &str, field: &'static str| {
        report[list].as_array().unwrap().iter().flat_map(move |item| item[field].as_str().unwrap().lines())
    };
    assert!(lines("findings", "fix").all(|line| !line.trim_start().starts_with("boom")), "{report:#}");
    let fixes = lines("findings", "fix").filter(|line| line.starts_with("  "));
    let commands = fixes.chain(lines("undecided", "next")).chain(lines("unchecked", "next"));
    let commands: Vec<&str> = commands.filter(|command| command.contains("boom")).collect();
    assert!(commands.len() > 3);
    for command in commands {
        let unquoted: String = command.replace(r"'\''", "").split('\'').step_by(2).collect();
        assert!(!unquoted.contains("boom"), "{command}");
    }
}

#[test]
fn ssh_is_not_started_for_a_name_that_it_or_a_shell_would_act_on() {
    let folder = Folder::furnished();
    folder.add_program("ssh", "touch started");
    folder.write("inventory", "gpu-1 ansible_host=-oProxyCommand=boom");
    for hosts in ["-oProxyCommand=boom", "gpu-1,$(boom)", "a;boom", "-boom@gpu-1", "inventory"] {
        let refused = run(folder.command("snapshot -o fleet").arg(format!("--hosts={hosts}")));
        assert!(refused.code == 2 && refused.stderr.contains("is not a"), "{hosts}: {}", refused.stderr);
    }
    assert!(!folder.path("started").exists());
}
