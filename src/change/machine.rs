//! This host as a [`Device`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rocectl_analysis::plan::{Survey, survey};
use rocectl_catalog::nics;
use rocectl_host::apply::Kernel;
use rocectl_model::intent::Intent;
use rocectl_model::nic::NicProfile;
use rocectl_model::plan::{Device, Key, Port, Setting, Unread, Write};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::boot;
use super::firmware::Firmware;
use crate::{live, process, signals};

pub struct Machine {
    kernel: Kernel,
    firmware: Firmware,
    /// How long a link may take to come back.
    pub link_patience: Duration,
    interrupted: Arc<AtomicBool>,
}

impl Machine {
    /// Without `probes`, reading writes nothing at all.
    pub fn open(probes: bool) -> Result<Self> {
        Ok(Self {
            kernel: Kernel::open(probes, nics::ALL).context("cannot open a netlink socket")?,
            firmware: Firmware::default(),
            link_patience: Duration::from_secs(60),
            interrupted: Arc::default(),
        })
    }

    /// From now on Ctrl-C, a hang-up or SIGTERM ends a change by undoing it, and never ends an undo.
    pub fn catch_signals(&self) -> Result<()> {
        Ok(signals::catch(&[SIGINT, SIGTERM, SIGHUP, SIGQUIT], &self.interrupted)?)
    }
}

/// This host's name, and the ports that `intent` covers as they are now. There may be none.
pub fn local_surveys(intent: &Intent, machine: &mut Machine) -> Result<(String, Vec<Survey>)> {
    let host = live::this_host()?;
    let mut surveys = survey(intent, &host);
    machine.firmware = Firmware::default();
    surveys.iter_mut().for_each(|survey| survey.refresh(intent, machine));
    Ok((host.name, surveys))
}

impl Device for Machine {
    fn profile(&self, port: &Port) -> &'static NicProfile {
        nics::ALL.of(port)
    }

    fn read(&mut self, port: &Port, key: &Key) -> Result<Setting, Unread> {
        match key {
            Key::Firmware(name) => self.firmware.read(port, name),
            Key::Lldpad => lldpad_status(port).map_err(|error| Unread::Failed(format!("{error:#}"))),
            _ => self.kernel.read(port, key),
        }
    }

    fn write(&mut self, port: &Port, write: &Write) -> Result<(), String> {
        let outcome = match write {
            Write::Set(Setting::Firmware { name, value }) => self.firmware.write(port, name, value),
            Write::Set(Setting::Lldpad(status)) => {
                lldptool("-L", port, &format!("adminStatus={status}")).map(drop)
            }
            _ => self.kernel.write(port, write).map_err(Into::into),
        };
        outcome.map_err(|error| format!("{error:#}"))
    }

    fn link_is_up(&mut self, port: &Port) -> bool {
        self.kernel.link_is_up(port)
    }

    fn wait_for_link(&mut self, port: &Port) -> bool {
        self.kernel.wait_for_link(port, self.link_patience)
    }

    fn persist(&mut self, intent: Option<&str>) -> Result<(), String> {
        intent.map_or_else(boot::remove, boot::install).map_err(|error| format!("persistence: {error:#}"))
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

fn lldptool(action: &str, port: &Port, argument: &str) -> Result<String> {
    process::output(&["lldptool", action, "-i", port.label(), argument])
}

fn lldpad_status(port: &Port) -> Result<Setting> {
    let printed = lldptool("-l", port, "adminStatus")?;
    let status = printed.rsplit('=').next().unwrap_or_default().trim();
    ensure!(["disabled", "rx", "tx", "rxtx"].contains(&status), "lldptool printed `{}`", printed.trim());
    Ok(Setting::Lldpad(status.to_owned()))
}
