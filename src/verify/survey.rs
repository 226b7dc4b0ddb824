//! The hosts as they are before any traffic: read over SSH, or taken from saved evidence.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rocectl_catalog::live::Stored;
use rocectl_intake::text::Document;
use rocectl_model::Fabric;
use rocectl_model::raw::Snapshot;
use rocectl_model::text::short_host_name;

use crate::agent::Request;
use crate::agent::traffic::{IPERF, PERFTEST, Task, is_installed};
use crate::ssh::{Failure, Host, Job, Reply, Runner};

/// In perftest's help since it took a list of flow labels, in August 2024.
const TAKES_LABELS: &str = "--flow_label=<fl0,";

pub struct Surveyed {
    /// A fabric of this one host.
    pub alone: Fabric,
    pub has_iperf: bool,
    pub takes_flow_labels: bool,
}

/// Each host, with what was read of it or why nothing was.
pub type Survey = Vec<(Host, Result<Surveyed>)>;

impl Surveyed {
    fn new(host: rocectl_model::host::Host, has_iperf: bool, takes_flow_labels: bool) -> Self {
        Self { alone: Fabric { hosts: vec![host], ..Fabric::default() }, has_iperf, takes_flow_labels }
    }

    pub fn host(&self) -> &rocectl_model::host::Host {
        &self.alone.hosts[0]
    }
}

/// Also returns how long reaching them all took.
pub fn over_ssh(runner: &Runner, hosts: &[Host], asks_perftest: bool) -> (Survey, Duration) {
    let start = Instant::now();
    let help = asks_perftest.then(|| vec![PERFTEST.to_owned(), "--help".to_owned()]);
    let task = Task::new(help.into_iter().collect(), 0);
    let read =
        runner.run("reading", &Vec::from_iter(hosts.iter().map(|host| task.job(host))), |job, outcome| {
            let snapshot = snapshot(job, outcome)?;
            ensure!(
                is_installed(&snapshot.readings, PERFTEST),
                "{PERFTEST} is not on its PATH; install perftest"
            );
            let takes_labels = snapshot.outputs.iter().any(|help| help.text.contains(TAKES_LABELS));
            let has_iperf = is_installed(&snapshot.readings, IPERF);
            Ok(Surveyed::new(rocectl_catalog::live::host(&snapshot), has_iperf, takes_labels))
        });
    (hosts.iter().cloned().zip(read).collect(), start.elapsed())
}

/// The `wanted` hosts, or else all that the evidence has. Their programs are taken to be installed and recent.
pub fn from_evidence(fabric: &Fabric, wanted: Option<Vec<Host>>) -> Result<Survey> {
    let all = || {
        let named = fabric.hosts.iter().filter(|host| !host.name.is_empty());
        let with_ports =
            named.filter(|it| !it.ports().is_empty() || it.system.collection_failure.known().is_some());
        with_ports.map(|host| Host::parse(&host.name)).collect::<Result<Vec<_>>>()
    };
    let read = |host: &Host| {
        let is_alike = |name: &str| short_host_name(name).eq_ignore_ascii_case(short_host_name(host.name()));
        let exact = fabric.hosts.iter().find(|it| it.name == host.name());
        let found = exact.or_else(|| fabric.hosts.iter().find(|it| is_alike(&it.name)));
        let found =
            found.filter(|it| !it.ports().is_empty()).context("the evidence does not show its ports")?;
        ensure!(
            found.ports().iter().any(|port| !port.rdma.gids.is_empty()),
            "the evidence does not show its GIDs; collect it with `rocectl snapshot`"
        );
        Ok(Surveyed::new(found.clone(), true, true))
    };
    let hosts = wanted.map_or_else(all, Ok)?;
    Ok(hosts.iter().map(|host| (host.clone(), read(host))).collect())
}

pub fn snapshot(job: &Job, outcome: Result<Reply, Failure>) -> Result<Snapshot> {
    let reply = outcome?.done()?;
    let stored = Stored::parse_all(&Document::new(&job.host.to_string(), &reply.stdout))?;
    Ok(stored.into_iter().next().context("it sent no result")?.snapshot)
}
