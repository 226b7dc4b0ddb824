//! Sends each entry of a reading to the code that knows its key.

use std::sync::Arc;

use rocectl_model::counters::Counter;
use rocectl_model::fabric::Unread;
use rocectl_model::host::{Host, PciAddress};
use rocectl_model::raw::{Entry, Reading};
use rocectl_model::{Origin, Time};

use super::stored::EntryLine;
use super::{dcb, gaps, netdev, rdma};
use crate::host::counter_names::netdev_counter;
use crate::host::files::File;
use crate::host::number;

pub struct Observer<'h> {
    host: &'h mut Host,
    source: Arc<str>,
    /// Entries with a key that we know and a value that makes no sense.
    pub unread: Vec<Unread>,
}

impl<'h> Observer<'h> {
    pub fn new(host: &'h mut Host, source: &str) -> Self {
        Self { host, source: source.into(), unread: Vec::new() }
    }

    pub fn reading(&mut self, reading: &Reading, lines: &[u32]) {
        for (index, entry) in reading.entries.iter().enumerate() {
            let origin = || {
                Origin::new(self.source.clone(), lines.get(index).copied(), &EntryLine(entry).to_string())
                    .with_time(Some(Time::Wall(reading.time)))
            };
            if observe(self.host, entry, &origin).is_none() {
                let reason = "this value is not in the form that the kernel gives".to_owned();
                self.unread.push(Unread { device: self.host.name.clone(), origin: origin(), reason });
            }
        }
    }
}

/// Keys that we do not know are skipped: a snapshot holds more than today's rules use.
fn observe(host: &mut Host, entry: &Entry, origin: &dyn Fn() -> Origin) -> Option<()> {
    let value = match &entry.value {
        Ok(value) => value.as_str(),
        Err(failure) => {
            gaps::record(host, &entry.key, failure);
            return Some(());
        }
    };
    match entry.key.split('/').collect::<Vec<_>>()[..] {
        ["ethtool", netdev, "statistics", name] => {
            if let Some(counter) = netdev_counter(name) {
                host.netdev_mut(netdev).counters.record(counter, number(value)?, origin());
            }
        }
        ["", "sys", "class", "net", netdev, "carrier_down_count"] => {
            let (counters, origin) = (&mut host.netdev_mut(netdev).counters, origin());
            // The driver's own count, if it has one, came earlier in this reading.
            if counters.total(Counter::LinkDowns).is_none_or(|last| last.origin.time() != origin.time()) {
                counters.record(Counter::LinkDowns, number(value)?, origin);
            }
        }
        ["", "proc", "sys", "kernel", "osrelease"] => host.system.kernel.observe(value.to_owned(), origin()),
        // Drivers leave a file empty if they have no value or failed to get it. Only this one means "none" by that.
        ["", .., name] if value.is_empty() && name != "traffic_class" => {}
        ["", ..] => {
            if let Some(file) = File::at(&entry.key) {
                file.observe(host, value, &origin()).then_some(())?;
            }
        }
        ["process", "rocectl", "uid"] => host.system.privileged.observe(number::<u32>(value)? == 0, origin()),
        ["process", "lldpad"] => host.system.lldpad_running.observe(value == "running", origin()),
        ["link", upper, "lower"] => {
            value.split_whitespace().for_each(|lower| host.stack(upper, lower, &origin()))
        }
        ["link" | "ethtool", name, field] => netdev::observe(host.netdev_mut(name), field, value, origin())?,
        ["dcb", name, ref field @ ..] => dcb::observe(host.netdev_mut(name), field, value, &origin())?,
        ["rdma", device, ref field @ ..] => rdma::observe(host, device, field, value, origin())?,
        ["pci", address, field @ ("bridge" | "physfn")] => {
            let device = host.pci_mut(PciAddress::parse(address)?);
            let fact = if field == "bridge" { &mut device.parent } else { &mut device.physical_function };
            fact.observe(PciAddress::parse(value)?, origin());
        }
        _ => {}
    }
    Some(())
}
