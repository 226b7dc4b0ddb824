//! `rocectl snapshot`: saves the raw evidence of this host, or of many hosts and switches.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rocectl_catalog::live::Redactor;
use rocectl_catalog::switches::collect::Collect;
use rocectl_model::text::{and_list, count};
use rocectl_model::units::Interval;

use crate::live::fleet::switch::{Told, parse_platform};
use crate::live::fleet::{Collected, Collection, HostOutcome};
use crate::live::{LiveOptions, Span, archive};
use crate::options::{Format, Status, parse_interval};
use crate::ssh::SshArgs;
use crate::{operand, output};

const SHORTEST_KEY: usize = 16;
const LONGEST_KEY: u64 = 4096;

/// Save the raw evidence of this host, or of many hosts and switches over SSH, to be checked later or elsewhere
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  # This host, with its counters 10 seconds apart, or before and after a job
  sudo rocectl snapshot --interval 10s --probe -o gpu-01.tar.gz
  rocectl snapshot -o gpu-01.tar.gz -- ib_write_bw -d mlx5_0 gpu-02
  # Check it anywhere, or read it yourself
  rocectl check gpu-01.tar.gz
  tar xzOf gpu-01.tar.gz | grep prio-pfc
  # Many hosts, and their switches
  rocectl snapshot --hosts 'gpu-[001-512]' --sudo -o fleet/
  rocectl snapshot --hosts 'gpu-*' --switches 'admin@leaf-*' --interval 10s -o incident/
  # The commands to paste into a switch that SSH cannot reach
  rocectl snapshot --print-commands eos

Exit status: 0 every host and switch was collected; 1 only some were; 2 none was.")]
pub struct Args {
    /// The tar.gz to write, or - for standard output; with --hosts or --switches, also a directory
    #[arg(short, long, value_name = "FILE", required_unless_present = "print_commands")]
    output: Option<PathBuf>,

    /// Also collect from these switches, by running show commands over SSH. Name them as you would for --hosts
    #[arg(long, value_name = "LIST|FILE", group = "remote")]
    switches: Vec<String>,

    /// What the switches run, as in eos or 'leaf-*=sonic'; may be repeated [default: ask each]
    #[arg(long, value_name = "PLATFORM", requires = "switches")]
    platform: Vec<Told>,

    /// Only print a platform's commands, to paste into a switch yourself
    #[arg(long, value_name = "PLATFORM", value_parser = parse_platform, conflicts_with_all = ["output", "remote", "redact", "format"])]
    print_commands: Option<&'static Collect>,

    /// Replace host and process names, and IP and MAC addresses; subnets, GIDs and findings survive
    #[arg(long)]
    redact: bool,

    /// Derive the replacements from the secret in FILE, so that they match between snapshots
    #[arg(long, value_name = "FILE", requires = "redact")]
    redact_key: Option<PathBuf>,

    /// Read the counters twice, this long apart, so that their rates can be judged
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    interval: Option<Interval>,

    /// Run this command between two readings of this host's counters, and save what it prints too
    #[arg(last = true, conflicts_with_all = ["interval", "remote", "redact", "print_commands"])]
    command: Vec<OsString>,

    #[command(flatten)]
    live: LiveOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    ssh: SshArgs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if let Some(platform) = self.print_commands {
            output::note(
                "log the terminal to a file, paste these lines, and give the file to `rocectl check`",
            );
            output::note("that file will hold the switch's secrets, so read it before you pass it on");
            return output::print(&platform.script()).map(|()| Status::Clean);
        }
        let output = self.output.as_deref().context("--output is missing")?;
        if output::is_stdout(output) {
            ensure!(!io::stdout().is_terminal(), "a snapshot is compressed; send it to a file or a pipe");
            ensure!(self.format == Format::Text, "the snapshot and JSON cannot both go to standard output");
        }
        let redactor = self.redact.then(|| redactor(self.redact_key.as_deref())).transpose()?;
        if !self.ssh.has_hosts() && self.switches.is_empty() {
            return self.print(&self.save_here(output, redactor)?).map(|()| Status::Clean);
        }
        let Self { ssh, switches, platform: platforms, live, interval, .. } = &self;
        let collected =
            Collection { ssh, switches, platforms, live, interval: *interval, redactor }.save(output)?;
        self.print(&collected)?;
        let tallies = [
            (collected.saved(), collected.hosts.len(), "host"),
            (collected.whole_switches(), collected.switches.len(), "switch"),
        ];
        let asked = || tallies.iter().filter(|&&(_, all, _)| all > 0);
        ensure!(
            !collected.is_empty(),
            "no {} gave a snapshot",
            Vec::from_iter(asked().map(|it| it.2)).join(" or ")
        );
        let saved = and_list(asked().map(|&(saved, all, noun)| format!("{saved} of {}", count(all, noun))));
        output::note(format_args!("saved {saved} to {}", output.display()));
        Ok(if asked().all(|(saved, all, _)| saved == all) { Status::Clean } else { Status::Findings })
    }

    fn save_here(&self, output: &Path, redactor: Option<Redactor>) -> Result<Collected> {
        output::try_writing(output)?;
        let mut snapshot = self.live.collect(&Span::new(self.interval, &self.command), true)?;
        if let Some(redactor) = redactor {
            redactor.redact(&mut snapshot);
        }
        output::write_file(output, |file| Ok(archive::write(&snapshot, file)?))?;
        let file = output.display().to_string();
        if !output::is_stdout(output) {
            output::note(format_args!("saved {} to {file}", snapshot.host));
        }
        let hosts = vec![HostOutcome { device: snapshot.host, file: Some(file), error: None }];
        Ok(Collected { hosts, switches: Vec::new() })
    }

    /// The remarks on stderr are all the text there is, since stdout may carry the snapshot.
    fn print(&self, collected: &Collected) -> Result<()> {
        if self.format == Format::Json { output::print_json(collected) } else { Ok(()) }
    }
}

/// If the user gives no key, a random one is used and never stored.
fn redactor(key: Option<&Path>) -> Result<Redactor> {
    let path = key.unwrap_or(Path::new("/dev/urandom"));
    let mut secret = Vec::new();
    operand::open(path)
        .and_then(|file| file.take(LONGEST_KEY).read_to_end(&mut secret))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let secret = secret.trim_ascii();
    ensure!(
        secret.len() >= SHORTEST_KEY,
        "{} is too short for a secret: it needs {SHORTEST_KEY} bytes",
        path.display()
    );
    Ok(Redactor::new(secret))
}
