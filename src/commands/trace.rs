use std::path::PathBuf;

use anyhow::{Result, bail};
use rocectl_analysis::engine::{Context, Options};
use rocectl_analysis::topology::{End, Topology};
use rocectl_analysis::trace::{Marks, Trace};
use rocectl_model::text::join;
use rocectl_model::{Dscp, Priority};

use crate::live::{LiveOptions, Span};
use crate::options::{FailLinks, Format, Status};
use crate::{input, output, report};

/// Show what happens to a RoCE packet at one port, or at each hop between two hosts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Anything that `check` reads. With none, this host
    #[arg(value_name = "PATH", conflicts_with = "LiveOptions")]
    paths: Vec<PathBuf>,
    /// One port or port-channel; as DEVICE:PORT if several devices have it
    #[arg(long, conflicts_with_all = ["from", "to"])]
    port: Option<String>,
    /// The sender, or one of its ports as HOST:PORT
    #[arg(long, value_name = "HOST", requires = "to")]
    from: Option<String>,
    /// The receiver, or one of its ports as HOST:PORT
    #[arg(long, value_name = "HOST", requires = "from")]
    to: Option<String>,
    /// The packet's DSCP [default: what the sender gives RoCE]
    #[arg(long)]
    dscp: Option<Dscp>,
    /// The priority in its VLAN tag [default: the sender's, or no tag]
    #[arg(long, value_name = "PRIORITY")]
    pcp: Option<Priority>,
    #[command(flatten)]
    fail: FailLinks,
    #[command(flatten)]
    live: LiveOptions,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  rocectl trace --port ens1np0
  rocectl trace config_db.json --dscp 26 --port Ethernet4
  rocectl trace fabric/ --from gpu-1 --to gpu-3";

impl Args {
    pub fn run(self) -> Result<Status> {
        let fabric = input::read_or_collect(&self.paths, &self.live, &Span::Instant, false)?.fabric;
        let options = Options { dscp: self.dscp, ..Options::default() };
        let context = Context::with_failures(&fabric, &options, &self.fail.links)?;
        let (network, marks) = (&context.network, Marks { dscp: self.dscp, pcp: self.pcp });
        let trace = match (&self.port, &self.from, &self.to) {
            (Some(port), ..) => Trace::of_ports(network, &find_ports(&network.topology, port)?, marks)?,
            (None, Some(from), Some(to)) => {
                let (from, to) = (network.topology.select(from)?, network.topology.select(to)?);
                if from == to {
                    bail!(
                        "--from and --to are the same; to go between a host's ports, give each as HOST:PORT"
                    );
                }
                Trace::between(network, &from.1, &to.1, marks)?
            }
            _ => bail!("give --port, or --from and --to; `rocectl show` lists the devices and their ports"),
        };
        match self.format {
            Format::Text => output::print(&report::trace::text(&trace))?,
            Format::Json => output::print_json(&trace)?,
        }
        Ok(Status::Clean)
    }
}

fn find_ports(topology: &Topology<'_>, text: &str) -> Result<Vec<End>> {
    if text.split_once(':').is_some_and(|(device, _)| topology.find_node(device).is_some()) {
        return Ok(topology.select(text)?.1);
    }
    let seen: Vec<usize> = (0..topology.nodes.len()).filter(|&node| topology.nodes[node].is_seen()).collect();
    let found: Vec<Vec<End>> =
        seen.iter().filter_map(|&node| topology.select_ports(node, text).ok()).collect();
    match (&seen[..], &found[..]) {
        (_, [only]) => Ok(only.clone()),
        (&[only], []) => Ok(topology.select_ports(only, text)?),
        (_, []) => bail!("no device in the evidence has a port `{text}`"),
        _ => {
            let choices =
                found.iter().take(3).map(|ends| format!("{}:{text}", topology.nodes[ends[0].node].name));
            bail!("{} devices have a port `{text}`; name one, such as {}", found.len(), join(choices, " or "))
        }
    }
}
