//! What an operator has to agree to before a change.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use rocectl_model::plan::{Impact, Plan};
use rocectl_model::text::and_list;

#[derive(clap::Args, Debug, Clone, Copy)]
pub struct Allowed {
    /// Allow changes that take a link down for a moment, as a new PFC mask does
    #[arg(long)]
    pub allow_disruption: bool,
    /// Allow changes to firmware settings, which take effect at the next boot
    #[arg(long)]
    pub allow_firmware: bool,
}

impl Allowed {
    /// Refuses a plan that is blocked, could not be undone, or does more than is allowed.
    pub fn check(self, plan: &Plan) -> Result<()> {
        let mut reasons: Vec<String> =
            plan.blockers().map(|(port, reason)| format!("{port}: {reason}")).collect();
        let unread = plan.changes().filter(|(_, change)| change.before.is_none());
        reasons.extend(unread.map(|(port, change)| format!("{port}: {} cannot be read", change.setting)));
        let needs = [
            (
                Impact::LinkFlap,
                self.allow_disruption,
                "would lose its link for a moment",
                "--allow-disruption",
            ),
            (
                Impact::Reboot,
                self.allow_firmware,
                "would have its firmware settings changed",
                "--allow-firmware",
            ),
        ];
        for (impact, _, harm, flag) in needs.into_iter().filter(|&(_, is_allowed, ..)| !is_allowed) {
            let ports =
                plan.ports.iter().filter(|port| port.changes.iter().any(|change| change.impact == impact));
            let ports: Vec<_> = ports.map(|plan| &plan.port).collect();
            if !ports.is_empty() {
                let each = if ports.len() > 1 { "each of " } else { "" };
                reasons.push(format!("{each}{} {harm}, which needs {flag}", and_list(ports)));
            }
        }
        ensure!(reasons.is_empty(), "nothing was changed:\n  {}", reasons.join("\n  "));
        Ok(())
    }

    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        let flags =
            [(self.allow_disruption, "--allow-disruption"), (self.allow_firmware, "--allow-firmware")];
        flags.into_iter().filter_map(|(is_given, flag)| is_given.then_some(flag))
    }
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Fails unless someone at the terminal says yes.
pub fn ask(question: &str) -> Result<()> {
    ask_or(question, "nothing was changed")
}

/// The same, where `refusal` says what a no leaves undone.
pub fn ask_or(question: &str, refusal: &str) -> Result<()> {
    ensure!(can_ask(), "{refusal}: there is no terminal to ask on, so give --yes");
    // Output may be going to a file.
    let mut terminal: Box<dyn Write> = match File::options().write(true).open("/dev/tty") {
        Ok(terminal) => Box::new(terminal),
        Err(_) => Box::new(io::stderr()),
    };
    write!(terminal, "{question} [y/N] ")?;
    let answer = BufReader::new(io::stdin()).lines().next().transpose().context("cannot read the answer")?;
    let answer = answer.unwrap_or_default().trim().to_lowercase();
    ensure!(answer == "y" || answer == "yes", "{refusal}");
    Ok(())
}
