use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rocectl_analysis::plan::{Adopted, adopt};
use rocectl_model::intent::{Intent, Preset};
use rocectl_model::text::{and_list, printable};

use crate::options::{Status, names_port};
use crate::{input, output};

/// Print an intent to start from: the file with the settings that you want on hosts and switches
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One lossless class, the same without PFC, or two lossless classes
    #[arg(long, default_value = "lossless", value_parser = presets())]
    preset: Preset,
    /// Adopt the settings of a good host, from its snapshot or saved output
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "preset")]
    from: Vec<PathBuf>,
    /// With --from, the netdev or RDMA device to adopt where they differ; HOST:PORT picks one host's
    #[arg(long, requires = "from")]
    port: Option<String>,
    /// Write to this file, which must not exist
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
}

const EXAMPLES: &str = "\
Examples:
  rocectl init > roce.toml
  rocectl init --preset gpu-storage -o roce.toml
  rocectl init --from good-host.tar.gz";

fn presets() -> impl TypedValueParser<Value = Preset> {
    let named =
        |name: String| Preset::ALL.into_iter().find(|preset| preset.name() == name).ok_or("no such preset");
    PossibleValuesParser::new(Preset::ALL.map(Preset::name)).try_map(named)
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let text = if self.from.is_empty() { self.preset.text() } else { self.adopted()? };
        ensure!(
            output::is_stdout(&self.output) || !self.output.is_file(),
            "{} exists already",
            self.output.display()
        );
        output::write_text(&self.output, &text)?;
        Ok(Status::Clean)
    }

    fn adopted(&self) -> Result<String> {
        let fabric = input::read(&self.from)?.fabric;
        let mut ports: Vec<_> = fabric.hosts.iter().flat_map(|host| host.ports()).collect();
        ports.retain(|port| match self.port.as_deref() {
            Some(name) => names_port(name, port),
            None => !port.is_infiniband() && !port.is_unused(),
        });
        let adoptions: Vec<_> = ports.iter().map(|port| (port.subject(), adopt(port))).collect();
        let (subject, Adopted { intent, left_out }) =
            adoptions.first().context("no such RoCE port is in the evidence")?;
        let differing = adoptions.iter().find(|(_, other)| other.intent != *intent);
        if let Some((other, _)) = differing {
            anyhow::bail!("{} differ; choose one with --port HOST:PORT", and_list([subject, other]));
        }
        ensure!(
            *intent != Intent::default(),
            "the evidence shows no setting of {subject} that an intent holds"
        );
        let mut comments = vec![
            format!("Adopted from {subject}. What is left out is left alone."),
            "A host does not show ECN thresholds or the watchdog: for switches, add them as `rocectl init` does.".to_owned(),
        ];
        comments.extend(left_out.iter().map(|reason| format!("Left out, {reason}.")));
        let comments: String = comments.iter().map(|comment| format!("# {}\n", printable(comment))).collect();
        Ok(comments + &intent.to_toml())
    }
}
