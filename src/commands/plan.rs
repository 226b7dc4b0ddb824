use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rocectl_analysis::plan::plan;
use rocectl_model::text::{count, first_few};

use crate::change::fleet_plan::{Planned, SwitchPlan};
use crate::change::source::Source;
use crate::change::{Machine, local_surveys};
use crate::live::archive::plain;
use crate::options::{Format, Status};
use crate::{input, output, report};

/// Show what an intent would change on a host or a whole fabric, without changing it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// First the intent file. Then any snapshots, saved output and switch configurations to plan for; without those, the plan is for this host
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The intent, or - for standard input
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Save the plan for someone to review; `apply` refuses it if a host has changed since
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each switch's commands and their undo into this new directory
    #[arg(long, value_name = "DIR")]
    save_commands: Option<PathBuf>,
    /// Also read RDMA-CM's default ToS where it is hidden. This makes a directory in configfs and removes it again (needs root)
    #[arg(long)]
    probe: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  # For this host
  rocectl plan roce.toml
  # For another host from its snapshot, saved for review
  rocectl plan roce.toml gpu-07.tar.gz -o gpu-07.plan
  # For a whole fabric, with a file of commands for each switch
  rocectl plan roce.toml snapshots/ switches/ -o fleet.plan --save-commands commands/
  # Read a saved plan
  rocectl plan fleet.plan

Exit status: 0 the plan can be applied; 1 something blocks it; 2 it could not be made.";

impl Args {
    pub fn run(mut self) -> Result<Status> {
        let first = (self.intent.is_none() && !self.paths.is_empty()).then(|| self.paths.remove(0));
        ensure!(
            !first.as_deref().is_some_and(Path::is_dir),
            "name the intent first, as in `rocectl plan roce.toml DIR`; `rocectl init` prints one to start from"
        );
        let source = Source::read_required(self.intent.as_deref().or(first.as_deref()))?;
        let planned = match &source.reviewed {
            // A reviewer reads a saved plan with the same command.
            Some(saved) if self.paths.is_empty() => saved.clone(),
            _ => self.plan(&source)?,
        };
        let command_files =
            self.save_commands.as_deref().map(|folder| command_files(folder, &planned.switches));
        let command_files = command_files.transpose()?;
        if let Some(path) = &self.output {
            output::write_text(path, &planned.to_file(&source.text)?)?;
        }
        if let Some((folder, files)) = self.save_commands.as_ref().zip(command_files) {
            output::make_folder(folder)?;
            files.iter().try_for_each(|(path, commands)| output::write_text(path, commands))?;
            output::note(format_args!(
                "saved the commands for {} in {}",
                count(files.len() / 2, "switch"),
                folder.display()
            ));
        }
        match self.format {
            _ if self.output.as_deref().is_some_and(output::is_stdout) => {}
            Format::Text => output::print(&report::plan::text(&planned))?,
            Format::Json => output::print_json(&planned)?,
        }
        Ok(if planned.is_blocked() { Status::Findings } else { Status::Clean })
    }

    fn plan(&self, source: &Source) -> Result<Planned> {
        let intent = &source.intent;
        if self.paths.is_empty() {
            let (name, surveys) = local_surveys(intent, &mut Machine::open(self.probe)?)?;
            ensure!(!surveys.is_empty(), "{} covers no host port here; see its [scope]", source.name);
            return Ok(Planned::of_host(plan(intent, &name, &surveys)));
        }
        ensure!(!self.probe, "--probe is for this host, not for saved evidence");
        let planned = Planned::of_fabric(intent, &input::read(&self.paths)?.fabric);
        if planned.plans.is_empty() && planned.switches.is_empty() {
            ensure!(
                planned.not_collected.is_empty(),
                "there is nothing to plan on, since these hosts were not collected: {}",
                first_few(&planned.not_collected, 8)
            );
            bail!("{} covers no host port here, and no switch; see its [scope]", source.name);
        }
        Ok(planned)
    }
}

fn command_files<'a>(folder: &Path, switches: &'a [SwitchPlan]) -> Result<BTreeMap<PathBuf, &'a str>> {
    // An earlier plan's undo may be the only way back, and its commands must not pass for this plan's.
    let is_empty = folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} is not empty; give --save-commands a new directory", folder.display());
    let mut files = BTreeMap::new();
    for switch in switches.iter().filter(|switch| !switch.commands.is_empty()) {
        for (kind, commands) in [("change", &switch.commands), ("undo", &switch.undo)] {
            let path = folder.join(format!("{}.{kind}.txt", plain(&switch.device)));
            ensure!(!files.contains_key(&path), "two switches would both be written to {}", path.display());
            files.insert(path, commands.as_str());
        }
    }
    Ok(files)
}
