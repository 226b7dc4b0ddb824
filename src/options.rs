//! Flags that mean the same in every command.

use std::process::ExitCode;

use clap::ValueEnum;
use rocectl_model::{Finding, Severity};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, clap::Args)]
pub struct FailLinks {
    /// As if a link were down: DEVICE:PORT, DEVICE--DEVICE, or all of a DEVICE's; may be repeated
    #[arg(long = "fail", value_name = "LINK")]
    pub links: Vec<String>,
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
    /// Errors, warnings and undecided rules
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
