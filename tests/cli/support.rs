use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::test_runner::{Config as ProptestConfig, RngSeed};
use serde_json::Value;
use tempfile::TempDir;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}\n{}\n{}", self.stdout, self.stderr))
    }
}

/// The binary, to be run in the repository's root.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rocectl"));
    command.current_dir(repository());
    command
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let run =
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) };
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    run
}

pub fn rocectl(args: &[&str]) -> Run {
    run(command().args(args))
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A temporary working directory.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// With the repository's `examples` and `tests`, the default intent as `roce.toml`, and under `root` the sysfs
    /// of the host gpu-1, with a ConnectX and a Broadcom NIC.
    pub fn furnished() -> Self {
        let folder = Self::with(&[("roce.toml", &rocectl(&["init"]).stdout), ("root/etc/hostname", "gpu-1")]);
        for name in ["examples", "tests"] {
            symlink(repository().join(name), folder.path(name)).unwrap();
        }
        folder.add_nic("mlx5_0", "eth0", "rp_cnp_handled");
        folder.add_nic("bnxt_re0", "eth1", "rx_cnp_pkts");
        folder
    }

    pub fn add_nic(&self, device: &str, netdev: &str, cnp_counter: &str) {
        let port = format!("root/sys/class/infiniband/{device}/ports/1");
        self.write(&format!("{port}/link_layer"), "Ethernet");
        self.write(&format!("{port}/state"), "4: ACTIVE");
        self.write(&format!("{port}/gids/3"), "0000:0000:0000:0000:0000:ffff:c000:0201");
        self.write(&format!("{port}/gid_attrs/ndevs/3"), netdev);
        self.write(&format!("{port}/hw_counters/{cnp_counter}"), "18446744073709551000");
        self.write(&format!("{port}/counters/port_xmit_data"), "250");
        self.write(&format!("root/sys/class/net/{netdev}/mtu"), "1500");
    }

    /// Commands run here find it before any other of that name.
    pub fn add_program(&self, name: &str, script: &str) {
        // A thread that forks while we write would keep the file busy, so the one that runs is another's copy.
        self.write("bin/draft", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path("bin/draft"), fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(run(Command::new("cp").current_dir(self.path("bin")).args(["draft", name])).code, 0);
    }

    /// An `ssh` that runs its command here, and is refused by hosts whose names start with `down`. Returns the
    /// flags that go with it.
    pub fn add_ssh(&self) -> String {
        self.add_program(
            "ssh",
            r#"while [ "$1" != -- ]; do shift; done
            case $2 in down*) echo "ssh: connect to host $2 port 22: Connection refused" >&2; exit 255;; esac
            exec sh -c "$3""#,
        );
        shell_words::join(["--remote-binary", env!("CARGO_BIN_EXE_rocectl")])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a directory, in order.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn start(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let search = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.current_dir(self.0.path()).env("PATH", search).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// The binary, with a line of arguments as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.start(env!("CARGO_BIN_EXE_rocectl"));
        command.args(shell_words::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        run(&mut self.command(line))
    }
}

/// A path in the corpus, which is kept outside the repository. Tests that need it are `#[ignore]`d, and
/// the system tests run them.
pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var_os("ROCECTL_CORPUS")
        .map_or_else(|| repository().join("../shared/corpus"), PathBuf::from);
    let path = root.join(path);
    assert!(path.exists(), "{} is missing; set ROCECTL_CORPUS", path.display());
    path
}

/// One host's saved output, on which every rule that matters passes.
pub fn healthy_host() -> String {
    fs::read_to_string(repository().join("examples/host/healthy.txt")).unwrap()
}

/// The text of a snapshot of a real kernel.
pub fn frozen_snapshot() -> String {
    unpacked(&repository().join("tests/frozen/snapshot-1.tar.gz"))
}

/// The text of a snapshot, as tar unpacks it.
pub fn unpacked(snapshot: &Path) -> String {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(fs::File::open(snapshot).unwrap()));
    std::io::read_to_string(archive.entries().unwrap().next().unwrap().unwrap()).unwrap()
}

/// The JSON report on one file with this content.
pub fn check_text(text: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("saved"), text).unwrap();
    run(command().current_dir(folder.path()).args(["check", "--format", "json", "saved"])).json()
}

/// A report's errors and warnings in order, each as `error rule-id`.
pub fn problems(report: &Value) -> Vec<String> {
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "info");
    findings
        .map(|finding| {
            format!("{} {}", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap())
        })
        .collect()
}

/// Compares a generated file with the one in the repository, or with `ROCECTL_REGENERATE=1` rewrites that.
pub fn assert_generated(path: &str, content: &str) {
    let file = repository().join(path);
    if std::env::var_os("ROCECTL_REGENERATE").is_some() {
        fs::write(&file, content).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|stored| stored == content);
    assert!(is_current, "{path} is stale; run `ROCECTL_REGENERATE=1 cargo test --test cli`");
}

/// The same cases in every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4791),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    }
}
