pub mod state;

use std::path::PathBuf;

use anyhow::{Result, bail};
use rocectl_model::host::{Host, HostPort};
use rocectl_model::text::join;
use schemars::JsonSchema;
use serde::Serialize;

use crate::input;
use crate::live::{LiveOptions, Span};
use crate::options::{Format, Status, names_port};
use crate::{output, report};
use state::PortState;

/// Show each host port's whole state on one screen
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rocectl show\n  rocectl show --port ens1np0 --qps\n  rocectl show gpu-07.tar.gz"
)]
pub struct Args {
    /// Saved output, snapshots, directories, archives, or - for standard input. With none, this host
    #[arg(value_name = "PATH", conflicts_with = "LiveOptions")]
    paths: Vec<PathBuf>,
    /// Only this netdev or RDMA device; HOST:PORT picks one host's
    #[arg(long)]
    port: Option<String>,
    /// Also list the queue pairs, by process
    #[arg(long)]
    qps: bool,
    #[command(flatten)]
    live: LiveOptions,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The result of `show`. Null is unknown.
#[derive(Serialize, JsonSchema)]
pub struct Shown {
    ports: Vec<PortState>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let fabric = input::read_or_collect(&self.paths, &self.live, &Span::Instant, self.qps)?.fabric;
        let all: Vec<HostPort<'_>> = fabric.hosts.iter().flat_map(Host::ports).collect();
        if all.is_empty() {
            bail!(
                "the evidence shows no host port; for a switch port, use `rocectl trace --dscp N --port NAME`"
            );
        }
        let chosen = all.iter().filter(|port| self.port.as_deref().is_none_or(|name| names_port(name, port)));
        let ports: Vec<PortState> = chosen.map(|port| PortState::of(port, self.qps)).collect();
        if let (Some(name), []) = (&self.port, &ports[..]) {
            bail!(
                "there is no port `{name}`; there are: {}",
                join(all.iter().take(16).map(HostPort::subject), ", ")
            );
        }
        match self.format {
            Format::Text => output::print(&join(ports.iter().map(report::show::port), "\n"))?,
            Format::Json => output::print_json(&Shown { ports })?,
        }
        Ok(Status::Clean)
    }
}
