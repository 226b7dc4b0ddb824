//! Runs this program on many hosts through the system's `ssh`, with nothing installed there.

mod binaries;
mod host;
mod host_file;
mod runner;
mod session;
mod switch;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rocectl_model::pattern;
use rocectl_model::text::count;
use rocectl_model::units::Interval;

pub use host::Host;
pub use runner::{Job, Runner};
pub use session::{Failure, Reply};
pub use switch::Response;

use crate::report::subjects::fold_names;
use crate::{operand, output};

/// The flags of every command that reaches other hosts.
#[derive(clap::Args, Debug, Clone)]
#[command(next_help_heading = "Other hosts", group = clap::ArgGroup::new("remote").multiple(true))]
pub struct SshArgs {
    /// Hosts to reach over SSH, such as 'gpu-[001-512],admin@store1', or a file that lists them
    #[arg(long, value_name = "LIST|FILE", group = "remote")]
    hosts: Vec<String>,
    /// Run as root on the hosts, through sudo without a password
    #[arg(long, requires = "hosts")]
    sudo: bool,
    /// Run the rocectl at this path on the hosts, instead of copying this one to them
    #[arg(long, value_name = "PATH", requires = "hosts")]
    remote_binary: Option<String>,
    /// A rocectl built for another architecture, to send to the hosts that have it; may be repeated
    #[arg(long, value_name = "FILE", requires = "hosts", conflicts_with = "remote_binary")]
    send_binary: Vec<PathBuf>,
    /// Where to keep temporary files on the hosts [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR", requires = "hosts")]
    remote_tmp: Option<String>,
    /// An option for ssh's -o, such as User=admin
    #[arg(long, value_name = "KEY=VALUE", requires = "remote")]
    ssh_option: Vec<String>,
    /// A configuration file for ssh's -F
    #[arg(long, value_name = "FILE", requires = "remote")]
    ssh_config: Option<PathBuf>,
    /// How many hosts to work on at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=256))]
    parallel: u16,
    /// Give up on a host that takes this much longer than its work should
    #[arg(long, value_name = "TIME", default_value = "2m")]
    host_timeout: Interval,
}

impl SshArgs {
    pub fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// The hosts in the order given, each once.
    pub fn hosts(&self) -> Result<Vec<Host>> {
        self.list("--hosts", &self.hosts)
    }

    /// Whether each job carries a binary to its host.
    pub fn sends_binary(&self) -> bool {
        self.remote_binary.is_none()
    }

    pub fn parallel(&self) -> usize {
        self.parallel.into()
    }

    /// The same for the values of another flag that names machines.
    pub fn list(&self, flag: &str, values: &[String]) -> Result<Vec<Host>> {
        let mut hosts = host::List::default();
        for value in values {
            match host_file_named(value) {
                Some(path) => {
                    let before = hosts.len();
                    operand::open(path)
                        .map_err(Into::into)
                        .and_then(|file| host_file::read(file, &mut hosts))
                        .with_context(|| format!("cannot read hosts from {}", path.display()))?;
                    let added = count(hosts.len() - before, "host");
                    output::note(format!("{added} from the file {}", path.display()));
                }
                None => {
                    for word in host::words(value) {
                        for name in self.names(word).with_context(|| format!("cannot read {flag}"))? {
                            hosts.add(Host::parse(&name)?)?;
                        }
                    }
                }
            }
        }
        ensure!(hosts.len() > 0, "{flag} names no host");
        Ok(hosts.into_vec())
    }

    fn names(&self, word: &str) -> Result<Vec<String>> {
        if !pattern::has_wildcard(word) {
            return host::expand(word);
        }
        let (user, wanted) = word.split_at(word.rfind('@').map_or(0, |at| at + 1));
        let mut names = host_file::known(self.ssh_config.as_deref());
        names.retain(|name| pattern::matches(wanted, name));
        ensure!(!names.is_empty(), "`{wanted}` matches no host in ssh's configuration or in /etc/hosts");
        output::note(format!("`{wanted}` matches {}", fold_names(names.iter().map(String::as_str))));
        Ok(names.iter().map(|name| format!("{user}{name}")).collect())
    }

    pub fn runner(&self) -> Result<Runner> {
        Runner::new(self.clone())
    }
}

/// `@FILE` and pdsh's `^FILE` are files, as are a path and the name of a file that exists.
fn host_file_named(value: &str) -> Option<&Path> {
    let is_path = value.contains('/') && !value.contains("://") || Path::new(value).is_file();
    value.strip_prefix(['@', '^']).or(is_path.then_some(value)).map(Path::new)
}
