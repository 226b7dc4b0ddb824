//! Reads a host into raw evidence, starting no program and writing nothing unless asked to probe.

mod counters;
mod dcb;
mod log;
mod netdev;
mod pci;
mod rdma;
mod system;

use std::collections::BTreeSet;
use std::io;
use std::time::{Instant, SystemTime};

use rocectl_model::raw::Reading;

use crate::ethtool::Ethtool;
use crate::netlink::Netlink;
use crate::rdma::Rdma;
use crate::sysroot::Sysroot;
use crate::topology::{self, DiscoveryError, Topology};
use log::Log;

/// Readings that are made only on request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extras {
    /// Reveal a hidden RDMA-CM ToS by making and removing its configfs directory.
    pub probe: bool,
    /// List queue pairs, which costs most NICs a firmware command for each.
    pub queue_pairs: bool,
}

/// This host. Keep one for as long as readings are to be compared, since it holds their clock.
pub struct LiveHost {
    root: Sysroot,
    /// `None` if the sysroot shows other devices than our sockets would reach.
    sockets: Option<Sockets>,
    topology: Topology,
    opened: (SystemTime, Instant),
}

struct Sockets {
    route: Netlink,
    ethtool: Ethtool,
}

impl Sockets {
    fn open() -> io::Result<Self> {
        Ok(Self { route: Netlink::route()?, ethtool: Ethtool::open()? })
    }
}

impl LiveHost {
    /// Fails if the host has no RDMA device.
    pub fn open(root: Sysroot) -> Result<Self, DiscoveryError> {
        topology::device_names(&root)?;
        let sockets = root.is_our_network().then(Sockets::open).and_then(Result::ok);
        Ok(Self { root, sockets, topology: Topology::default(), opened: (SystemTime::now(), Instant::now()) })
    }

    pub fn name(&self) -> String {
        system::host_name(&self.root)
    }

    /// Whether DCB, ethtool and addresses can be read, and not only files.
    pub fn has_sockets(&self) -> bool {
        self.sockets.is_some()
    }

    /// Finds the devices afresh and reads their settings and counters.
    pub fn read_all(&mut self, extras: Extras) -> Result<Reading, DiscoveryError> {
        let mut rdma = self.discover()?;
        let mut log = Log::new(&self.root);
        system::read(&mut log, self.sockets.is_some());
        let mut functions = BTreeSet::new();
        for device in &self.topology.devices {
            functions.extend(rdma::read(&mut log, device, rdma.as_mut(), extras));
        }
        functions.extend(netdev::read_all(&mut log, &self.topology, self.sockets.as_mut()));
        pci::read(&mut log, &functions);
        let mut entries = log.finish();
        // Last and together, so that the reading's time is theirs.
        let counters = self.read_counters();
        entries.extend(counters.entries);
        Ok(Reading { time: counters.time, entries })
    }

    /// Only counters and link state, of the devices that were last found. Cheap enough to poll.
    pub fn read_counters(&mut self) -> Reading {
        if self.topology.devices.is_empty() {
            // Where that fails there is nothing to count, and the reading is empty.
            let _ = self.discover();
        }
        let start = self.opened.1.elapsed();
        let mut log = Log::new(&self.root);
        counters::read(&mut log, &self.topology, self.sockets.as_mut().map(|sockets| &mut sockets.ethtool));
        // A step of the wall clock between two readings must not change a rate.
        let time = self.opened.0 + (start + self.opened.1.elapsed()) / 2;
        let nanos = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        Reading { time: i64::try_from(nanos).unwrap_or(i64::MAX), entries: log.finish() }
    }

    fn discover(&mut self) -> Result<Option<Rdma>, DiscoveryError> {
        let mut rdma = self.sockets.as_ref().and_then(|_| Rdma::open().ok());
        self.topology = Topology::discover(&self.root, rdma.as_mut())?;
        Ok(rdma)
    }
}
