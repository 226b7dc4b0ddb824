//! Collects a snapshot from each of many hosts.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use rocectl_formats::live::Redactor;
use rocectl_model::text::count;
use rocectl_model::units::Interval;
use schemars::JsonSchema;
use serde::Serialize;

use super::{LiveOptions, archive};
use crate::output;
use crate::report::subjects::fold_names;
use crate::ssh::{Host, Job, Reply, SshArgs};

/// The result of `snapshot --hosts`.
#[derive(Serialize, JsonSchema)]
pub struct Collected {
    /// In the order given.
    pub hosts: Vec<HostOutcome>,
}

#[derive(Serialize, JsonSchema)]
pub struct HostOutcome {
    pub host: String,
    /// Its snapshot's name in the directory or archive; null if it failed.
    pub file: Option<String>,
    pub error: Option<String>,
}

pub struct Collection<'a> {
    pub ssh: &'a SshArgs,
    pub live: &'a LiveOptions,
    pub interval: Option<Interval>,
    /// Used here, so that the secret stays on this host.
    pub redactor: Option<Redactor>,
}

/// Whether `--output` names one archive for all the hosts, and not a directory.
fn is_archive(output: &Path) -> bool {
    let name = output.to_string_lossy();
    name == "-" || !output.is_dir() && (name.ends_with(".tar.gz") || name.ends_with(".tgz"))
}

impl Collection<'_> {
    /// Each snapshot is stored as it arrives, so that a failure or Ctrl-C loses none from a directory.
    pub fn save(&self, output: &Path) -> Result<Collected> {
        let (hosts, runner) = (self.ssh.hosts()?, self.ssh.runner()?);
        let staging = match output.parent() {
            _ if !is_archive(output) => None,
            // Beside the archive, which also shows in time that it can be written.
            Some(parent) if output != Path::new("-") => {
                Some(tempfile::tempdir_in(Path::new(".").join(parent)))
            }
            _ => Some(tempfile::tempdir()),
        };
        let cannot_write = || format!("cannot write {}", output.display());
        let staging = staging.transpose().with_context(cannot_write)?;
        let folder = staging.as_ref().map_or(output, |staging| staging.path());
        fs::create_dir_all(folder).with_context(cannot_write)?;

        let arguments = self.arguments()?;
        let job = |host| Job { duration: self.interval.unwrap_or_default(), ..Job::new(host, &arguments) };
        let mut store = Store {
            folder,
            redactor: self.redactor.as_ref(),
            called: HashMap::new(),
            remarks: Remarks::new(),
        };
        let hosts = runner.run("collecting", &Vec::from_iter(hosts.iter().map(job)), |job, outcome| {
            let saved = outcome
                .and_then(Reply::done)
                .map_err(Into::into)
                .and_then(|reply| store.add(&job.host, &reply));
            let error = saved.as_ref().err().map(|error| format!("{error:#}"));
            HostOutcome { host: job.host.to_string(), file: saved.ok(), error }
        });
        store.report(&hosts);
        if staging.is_some() && hosts.iter().any(|host| host.file.is_some()) {
            pack(folder, &hosts, output)?;
        }
        Ok(Collected { hosts })
    }

    fn arguments(&self) -> Result<Vec<String>> {
        let LiveOptions { sysroot, firmware, probe } = self.live;
        let sysroot =
            sysroot.as_ref().map(|root| root.to_str().context("--sysroot is not UTF-8")).transpose()?;
        let flags = [
            self.interval.map(|interval| format!("--interval={interval}")),
            sysroot.map(|root| format!("--sysroot={root}")),
            firmware.then(|| "--firmware".to_owned()),
            probe.then(|| "--probe".to_owned()),
        ];
        Ok(["snapshot", "--output=-"]
            .map(str::to_owned)
            .into_iter()
            .chain(flags.into_iter().flatten())
            .collect())
    }
}

/// The hosts to which each remark applies.
type Remarks = BTreeMap<String, Vec<String>>;

struct Store<'a> {
    folder: &'a Path,
    redactor: Option<&'a Redactor>,
    /// The hosts that gave each name as their own.
    called: HashMap<String, Vec<String>>,
    remarks: Remarks,
}

impl Store<'_> {
    fn add(&mut self, host: &Host, reply: &Reply) -> Result<String> {
        let mut snapshot = archive::read(&reply.stdout).context("it did not send a snapshot")?;
        let namesakes = self.called.entry(snapshot.host.clone()).or_default();
        namesakes.push(host.to_string());
        let file = match self.redactor {
            Some(redactor) => {
                redactor.redact(&mut snapshot);
                let repeat =
                    if namesakes.len() > 1 { format!("-{}", namesakes.len()) } else { String::new() };
                format!("{}{repeat}.tar.gz", archive::plain(&snapshot.host))
            }
            None => file_name(&host.to_string()),
        };
        output::write_file(&self.folder.join(&file), |file| Ok(archive::write(&snapshot, file)?))?;
        for remark in reply.stderr.lines().filter_map(|line| line.strip_prefix("rocectl: ")).take(20) {
            self.remarks.entry(remark.to_owned()).or_default().push(host.to_string());
        }
        Ok(file)
    }

    /// Hosts with the same thing to say share a line.
    fn report(mut self, outcomes: &[HostOutcome]) {
        for (name, hosts) in self.called.into_iter().filter(|(_, hosts)| hosts.len() > 1) {
            self.remarks
                .insert(format!("all call themselves {name}, so `check` will take them for one host"), hosts);
        }
        let mut failures = Remarks::new();
        for HostOutcome { host, error, .. } in outcomes {
            let Some(error) = error else { continue };
            // ssh names the host in most of its errors.
            failures.entry(error.replace(&format!("host {host} "), "")).or_default().push(host.clone());
            if self.folder.join(file_name(host)).exists() {
                let remark = format!("an older snapshot is still in {}", self.folder.display());
                self.remarks.entry(remark).or_default().push(host.clone());
            }
        }
        for (verb, lines) in [("", self.remarks), (" failed", failures)] {
            for (text, mut hosts) in lines {
                hosts.sort_by(|a, b| rocectl_model::text::natural_order(a, b));
                output::note(format_args!("{}{verb}: {text}", fold_names(hosts.iter().map(String::as_str))));
            }
        }
    }
}

fn file_name(host: &str) -> String {
    // tar would take a name with a colon for one on another machine.
    format!("{}.tar.gz", host.replace(':', "_"))
}

fn pack(folder: &Path, hosts: &[HostOutcome], output: &Path) -> Result<()> {
    let write = |file: &mut dyn Write| {
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::none()));
        archive.mode(tar::HeaderMode::Deterministic);
        for name in hosts.iter().filter_map(|host| host.file.as_ref()) {
            archive.append_path_with_name(folder.join(name), name)?;
        }
        archive.into_inner()?.finish()?.flush()
    };
    if output == Path::new("-") {
        output::unless_pipe_closed(write(&mut std::io::stdout().lock()))
    } else {
        output::write_file(output, |file| Ok(write(file)?))
    }
}

impl Collected {
    /// Says how it went, and whether every host answered. It is an error if none did.
    pub fn conclude(&self, output: &Path) -> Result<bool> {
        let saved = self.hosts.iter().filter(|host| host.file.is_some()).count();
        if saved == 0 {
            bail!("no host gave a snapshot");
        }
        output::note(format_args!(
            "saved {saved} of {} to {}",
            count(self.hosts.len(), "host"),
            output.display()
        ));
        Ok(saved == self.hosts.len())
    }
}
