//! Collects this host's evidence as the flags ask.

pub mod archive;
pub mod firmware;
pub mod fleet;

mod command;
mod span;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use rocectl_host::{DiscoveryError, Extras, LiveHost, Sysroot};
use rocectl_model::host::Host;
use rocectl_model::raw::{Failure, Reading, Snapshot};

use crate::output;
pub use span::Span;

/// How to read this host.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct LiveOptions {
    /// Read /sys and /proc under DIR, as in a container
    #[arg(long, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,

    /// Also query ConnectX firmware settings with mlxconfig or mstconfig (needs root)
    #[arg(long)]
    pub firmware: bool,

    /// Also read RDMA-CM's default ToS where it is hidden. This makes a directory in configfs and removes it again (needs root)
    #[arg(long)]
    pub probe: bool,
}

impl LiveOptions {
    /// Reads the host's settings, and its counters at both ends of `span`.
    pub fn collect(&self, span: &Span, queue_pairs: bool) -> Result<Snapshot> {
        let mut host = open(self.sysroot.as_deref())?;
        let first = host.read_all(Extras { probe: self.probe, queue_pairs })?;
        report_failed_probes(&first);
        let mut snapshot = Snapshot { host: host.name(), readings: vec![first], outputs: Vec::new() };
        if !matches!(span, Span::Instant) {
            snapshot.outputs.extend(span.pass()?);
            snapshot.readings.push(host.read_counters());
        }
        if self.firmware {
            snapshot.outputs.extend(firmware::query(&rocectl_catalog::live::host(&snapshot)));
        }
        Ok(snapshot)
    }
}

/// This host, or a message for one that has no RDMA device.
pub fn open(sysroot: Option<&std::path::Path>) -> Result<LiveHost> {
    if let Some(root) = sysroot {
        let metadata =
            root.metadata().with_context(|| format!("cannot read the sysroot {}", root.display()))?;
        ensure!(metadata.is_dir(), "the sysroot {} is not a directory", root.display());
    }
    let host = LiveHost::open(
        sysroot.map_or_else(Sysroot::default, Sysroot::new),
        rocectl_catalog::nics::ALL,
    )
    .map_err(|error| match error {
        DiscoveryError::NoDevice(_) => anyhow!(
            "{error}\nIf this host has an RDMA NIC, load its driver, such as mlx5_ib, bnxt_re or irdma.\n\
             To audit saved output or a snapshot, name it: rocectl check FILE"
        ),
        DiscoveryError::Unreadable(..) => error.into(),
    })?;
    if !host.has_sockets() {
        output::note(
            "reading files only: DCB, ethtool and addresses need netlink in the host's network namespace",
        );
    }
    Ok(host)
}

/// This host's settings as they are now.
pub fn this_host() -> Result<Host> {
    let mut live = open(None)?;
    let readings = vec![live.read_all(Extras::default())?];
    Ok(rocectl_catalog::live::host(&Snapshot { host: live.name(), readings, outputs: Vec::new() }))
}

fn report_failed_probes(reading: &Reading) {
    for entry in &reading.entries {
        if let (Some(device), Err(failure)) = (entry.key.strip_prefix("probe/"), &entry.value) {
            let reason = match failure {
                Failure::Denied => "it needs root",
                Failure::Unsupported => "the kernel does not offer it",
                Failure::Other(reason) => reason,
            };
            output::note(format_args!("--probe failed on {device}: {reason}"));
        }
    }
}
