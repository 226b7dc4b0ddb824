//! Full disks, closed pipes, and the files that are replaced.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::{Folder, Run, run};

const SCENARIO: &str =
    "version = 1\ntopology = { kind = 'star', hosts = 3 }\nworkload = [{ kind = 'incast', size = '9KB' }]";

fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => BTreeMap::from([(path.to_owned(), fs::read(path).unwrap())]),
    }
}

/// Past so many blocks of 512 bytes, a write to a file fails as it does on a full disk.
fn run_with_room(folder: &Folder, blocks: u32, line: &str) -> Run {
    let script = format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#);
    let mut shell = folder.start("sh");
    shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_rocectl")]);
    run(shell.args(shell_words::split(line).unwrap()))
}

#[test]
fn a_recording_that_fills_the_disk_ends_with_its_last_whole_sample() {
    let folder = Folder::furnished();
    let stopped = run_with_room(&folder, 6, "watch --sysroot root --interval 100ms --record kept");
    assert!(stopped.code == 2 && stopped.stderr.contains("cannot write kept"), "{}", stopped.stderr);
    let replayed = folder.run("watch kept");
    assert_eq!((replayed.stdout, replayed.stderr.as_str()), (stopped.stdout.clone(), ""));
    assert!(!stopped.stdout.is_empty());
}

#[test]
fn a_full_disk_leaves_every_good_file_as_it_was() {
    let folder = Folder::furnished();
    folder.write("star.toml", SCENARIO);
    folder.write("out/other", "");
    let fleet = format!("snapshot --sysroot root --hosts gpu-1 {}", folder.add_ssh());
    let replacing = [
        "plan roce.toml examples/host/ticket.txt -o out/plan",
        "render roce.toml --platform env -o out/env",
        "snapshot --sysroot root -o out/snapshot",
        &format!("{fleet} -o out/fleet"),
        &format!("{fleet} -o out/fleet.tar.gz"),
        "export --sysroot root --textfile out/metrics",
        "sim examples/fabric/healthy --save-scenario out/scenario",
        "sim star.toml --out out/sim",
        "sim star.toml --out out/sim --pcap h0",
        "generate out",
    ];
    replacing.iter().for_each(|line| assert_eq!(folder.run(line).code, 0, "{line}"));
    let good = contents(&folder.path("out"));
    for line in replacing.into_iter().chain(["init -o out/new", "watch --sysroot root --record out/new"]) {
        let refused = run_with_room(&folder, 0, line);
        assert!(refused.code == 2 && refused.stderr.contains("cannot write"), "{line}: {}", refused.stderr);
        assert!(contents(&folder.path("out")) == good, "{line}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_one_is_an_error() {
    let folder = Folder::furnished();
    for (line, status) in [
        ("check examples/host/ticket.txt", 1),
        ("check examples/host/ticket.txt --format json", 1),
        ("check examples/host/ticket.txt --format html", 1),
        ("init", 0),
        ("snapshot --sysroot root -o -", 0),
        // These two would otherwise never end.
        ("watch --sysroot root --interval 100ms", 0),
        ("export --sysroot root --textfile - --interval 100ms", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = run(folder.command(line).stdout(writer));
        assert!(closed.code == status && !closed.stderr.contains("error"), "{line}: {}", closed.stderr);
        let full = run(folder.command(line).stdout(File::options().write(true).open("/dev/full").unwrap()));
        assert!(full.code == 2 && full.stderr.contains("No space left"), "{line}: {}", full.stderr);
    }
}

#[test]
fn a_dash_is_standard_output_wherever_a_file_is_written() {
    let folder = Folder::furnished();
    for line in [
        "init -o",
        "plan roce.toml examples/host/ticket.txt -o",
        "render roce.toml --platform env -o",
        "sim examples/fabric/healthy --save-scenario",
    ] {
        assert_eq!(folder.run(&format!("{line} file")).code, 0, "{line}");
        assert_eq!(folder.run(&format!("{line} -")).stdout, folder.read("file"), "{line}");
    }
    assert!(!folder.path("-").exists());
}

#[test]
fn a_replaced_file_keeps_its_mode_and_the_link_to_it() {
    let folder = Folder::furnished();
    folder.write("shared", "old");
    fs::set_permissions(folder.path("shared"), Permissions::from_mode(0o660)).unwrap();
    symlink("shared", folder.path("link")).unwrap();
    folder.run("render roce.toml --platform env -o link");
    assert!(folder.read("shared").contains("NCCL") && folder.path("link").is_symlink());
    assert_eq!(folder.path("shared").metadata().unwrap().permissions().mode() & 0o777, 0o660);
}
