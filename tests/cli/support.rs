use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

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
    std::fs::read_to_string(repository().join("examples/host/healthy.txt")).unwrap()
}

/// The JSON report on one file with this content.
pub fn check_text(text: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("saved"), text).unwrap();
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
        std::fs::write(&file, content).unwrap();
    }
    let is_current = std::fs::read_to_string(file).is_ok_and(|stored| stored == content);
    assert!(is_current, "{path} is stale; run `ROCECTL_REGENERATE=1 cargo test --test cli`");
}
