use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use rocectl_analysis::engine::{self, Context, OpenQuestion, Options, Report};
use rocectl_analysis::rules;
use rocectl_model::capture::Capture;
use rocectl_model::text::count;
use rocectl_model::{BitRate, Dscp, Fabric, Finding, Severity};
use schemars::JsonSchema;
use serde::Serialize;

use crate::interruptible::Interruptible;
use crate::options::{FailOn, Format, Status};
use crate::output::{self, BOLD, styled};
use crate::report::{self, paragraph};

/// Summarise a packet capture: markings, loss, CNPs, pauses and DCBX
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rocectl capture mirror.pcapng.gz --speed 400G
  tcpdump -i mlx5_0 -s 128 -w - | rocectl capture -     Ctrl-C gives the result")]
pub struct Args {
    /// A pcap or pcapng file, which may be gzipped, or - for standard input
    file: PathBuf,
    /// The captured link's speed, which pause times depend on
    #[arg(long, value_name = "RATE")]
    speed: Option<BitRate>,
    /// The DSCP that RoCE should have
    #[arg(long)]
    dscp: Option<Dscp>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// What makes the exit status 1
    #[arg(long, value_enum, default_value_t)]
    fail_on: FailOn,
}

/// The result of `capture`.
#[derive(Serialize, JsonSchema)]
pub struct Analysed<'a> {
    #[serde(flatten)]
    capture: &'a Capture,
    findings: &'a [Finding],
    /// Rules that this capture does not settle.
    undecided: &'a [OpenQuestion],
}

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!(
            self.speed.is_none_or(|speed| speed >= BitRate::from_mbps(10)),
            "--speed must be at least 10M"
        );
        let fabric = Fabric { captures: vec![self.read()?], ..Fabric::default() };
        let capture = &fabric.captures[0];
        crate::input::warn_of_gaps(capture);
        let options = Options { dscp: self.dscp, ..Options::default() };
        let report = engine::run(&Context::new(&fabric, &options), rules::capture::RULES.iter().copied());
        match self.format {
            Format::Json => output::print_json(&Analysed {
                capture,
                findings: &report.findings,
                undecided: &report.unchecked,
            })?,
            Format::Text => {
                let findings = report::findings::findings(&report.findings);
                output::print(
                    &(report::capture::capture(capture) + &findings + &conclusion(capture, &report)),
                )?;
            }
        }
        Ok(self.fail_on.status(&report.findings, !report.unchecked.is_empty()))
    }

    fn read(&self) -> Result<Capture> {
        let is_stdin = self.file == Path::new("-");
        ensure!(
            !is_stdin || !io::stdin().is_terminal(),
            "standard input is a terminal; pipe `tcpdump -w -` into it"
        );
        let name = if is_stdin { "standard input".to_owned() } else { self.file.display().to_string() };
        let attempt = || -> Result<Capture> {
            let file = if is_stdin {
                io::stdin().as_fd().try_clone_to_owned()?.into()
            } else {
                File::open(&self.file)?
            };
            let mut input = Interruptible::new(file)?;
            let mut capture = rocectl_wire::summarise(&name, decompressed(&mut input)?, self.speed)?;
            if input.was_interrupted() {
                capture
                    .warnings
                    .push("reading was interrupted; the result is for what had arrived".to_owned());
            }
            Ok(capture)
        };
        attempt().with_context(|| format!("cannot read {name}"))
    }
}

fn decompressed<'a>(mut input: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == [0x1f, 0x8b];
    let input = io::Cursor::new(magic).chain(input);
    Ok(if is_gzip { Box::new(flate2::read::MultiGzDecoder::new(input)) } else { Box::new(input) })
}

fn conclusion(capture: &Capture, report: &Report) -> String {
    let undecided = |question: &OpenQuestion| {
        paragraph("undecided: ", &format!("{} [{}]", question.reason, question.rule))
    };
    let mut text: String = report.unchecked.iter().map(undecided).collect();
    if capture.roce_packets == 0 && capture.pauses.is_empty() && capture.lldp_frames == 0 {
        return text
            + &paragraph(
                "",
                "The capture holds no RoCE, pause or LLDP frames. RDMA bypasses the kernel, so capture on the \
            RDMA device (`tcpdump -i mlx5_0`) or at a switch's mirror port, not on the netdev.",
            );
    }
    let of = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    text += &match (of(Severity::Error), of(Severity::Warning)) {
        (0, 0) => styled(BOLD, "No faults in what was captured."),
        (errors, warnings) => {
            styled(BOLD, format!("{}, {}.", count(errors, "error"), count(warnings, "warning")))
        }
    };
    text + "\n"
}
