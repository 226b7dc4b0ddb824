//! Flags that mean the same in every command.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use rocectl_analysis::engine::{Options, Rule};
use rocectl_analysis::rules;
use rocectl_model::host::HostPort;
use rocectl_model::text::nearest;
use rocectl_model::units::Interval;
use rocectl_model::{Dscp, Finding, Priority, Severity};

use crate::change::source::{Source, read_intent};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// For results that can also be a web page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum PageFormat {
    #[default]
    Text,
    Json,
    Html,
}

/// How a command that did its job ends. One that could not do it returns an error, which exits with 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Clean,
    Findings,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(u8::from(status == Status::Findings))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    /// Errors
    #[default]
    Error,
    /// Errors and warnings
    Warning,
    /// Errors, warnings, undecided rules and unread input
    Unknown,
    /// Nothing
    Never,
}

impl FailOn {
    pub fn status(self, findings: &[Finding], has_undecided: bool) -> Status {
        let reaches = |severity| findings.iter().any(|finding| finding.severity >= severity);
        let fails = match self {
            Self::Error => reaches(Severity::Error),
            Self::Warning => reaches(Severity::Warning),
            Self::Unknown => reaches(Severity::Warning) || has_undecided,
            Self::Never => false,
        };
        if fails { Status::Findings } else { Status::Clean }
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct FailLinks {
    /// Suppose that this link is down. Name it as DEVICE:PORT or DEVICE--DEVICE, or give a DEVICE for all its links. May be repeated
    #[arg(long = "fail", value_name = "LINK")]
    pub links: Vec<String>,
}

/// What the rules are told beside the evidence.
#[derive(Debug, Clone, clap::Args)]
pub struct RuleArgs {
    /// Also report settings that differ from this intent file
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// The DSCP that RoCE uses, if the hosts do not show it
    #[arg(long)]
    dscp: Option<Dscp>,
    /// The priority in RoCE's VLAN tag, if the hosts do not show it [default: no tag]
    #[arg(long, value_name = "PRIORITY")]
    pcp: Option<Priority>,
    #[command(flatten)]
    ignore: IgnoreRules,
}

impl RuleArgs {
    pub fn options(self) -> Result<Options> {
        let intent = self.intent.as_deref().map(read_intent).transpose()?;
        let intent_path = self.intent.map(|path| path.display().to_string()).filter(|path| path != "-");
        Ok(Options {
            dscp: self.dscp,
            pcp: self.pcp,
            ignore: self.ignore.ids()?,
            intent,
            intent_path,
            ..Options::default()
        })
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct IgnoreRules {
    /// Leave out a rule; repeat the flag or separate ids with commas
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl IgnoreRules {
    pub fn ids(&self) -> Result<Vec<String>> {
        self.ignore.iter().map(|id| Ok(find_rule(id)?.id.to_owned())).collect()
    }
}

pub fn find_rule(id: &str) -> Result<&'static Rule> {
    rules::find(id).ok_or_else(|| {
        let best = nearest(id, rules::all().map(|rule| rule.id)).unwrap_or_default();
        anyhow!("there is no rule `{id}`; did you mean `{best}`? `rocectl explain` lists them all")
    })
}

/// The intent of a command that cannot do without one.
#[derive(Debug, Clone, clap::Args)]
pub struct IntentFile {
    /// The intent, or - for standard input
    #[arg(value_name = "FILE", conflicts_with = "intent")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
}

impl IntentFile {
    pub fn read(&self) -> Result<Source> {
        Source::read_required(self.intent.as_deref().or(self.file.as_deref()))
    }
}

/// For `--interval`. Drivers cache their counters, so a shorter time gives no true rate.
pub fn parse_interval(text: &str) -> Result<Interval> {
    const SHORTEST: Interval = Interval::from_millis(100);
    let interval: Interval = text.parse()?;
    anyhow::ensure!(interval >= SHORTEST, "the shortest interval is {SHORTEST}");
    Ok(interval)
}

/// Whether `--port` means this port: by its netdev, its RDMA device, or a bond or VLAN on it, after any `HOST:`.
pub fn names_port(wanted: &str, port: &HostPort<'_>) -> bool {
    let name = wanted.strip_prefix(&port.host.name).and_then(|rest| rest.strip_prefix(':')).unwrap_or(wanted);
    [port.name, port.rdma_device()].contains(&Some(name))
        || port.uppers.iter().any(|&(upper, _)| upper == name)
}
