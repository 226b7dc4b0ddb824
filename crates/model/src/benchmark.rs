//! The result of a benchmark, whichever tool printed it.

use std::sync::Arc;

use serde::Deserialize;

use crate::fact::Known;
use crate::job::{Candidate, Library};
use crate::origin::Origin;

/// A benchmark program, and how its figures are to be judged.
#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub library: Option<Library>,
    /// Whether its users speak of GB/s and not of Gb/s.
    pub counts_bytes: bool,
    /// If it may go over TCP without being asked to: the setting that makes it log which way it went.
    pub shows_transport: Option<&'static str>,
    /// Whether disks take part, so that a low figure need not be the network's fault.
    pub is_storage: bool,
    /// As shares of a ceiling: a result is far below it under the first, near it from the second on, and cannot
    /// have been bound by it above the third.
    pub shares: [f64; 3],
    /// A message that takes this long is bound by bandwidth, and not by latency or the rate of messages.
    pub filling_seconds: f64,
    /// Its own settings, as advice names them.
    pub larger_messages: &'static str,
    pub more_queue_pairs: &'static str,
    pub relaxed_ordering: &'static str,
    /// The possible causes of each kind of poor result, likeliest first.
    pub causes: fn(Trouble) -> &'static [Candidate],
}

/// One run of one test.
#[derive(Debug, Clone)]
pub struct Benchmark {
    pub tool: &'static Tool,
    /// As it stands in a sentence: `ib_write_bw`, `DeepEP's combine`.
    pub test: String,
    /// The line that starts its output.
    pub origin: Origin,
    /// The host that printed it. It is empty if the input does not say.
    pub host: String,
    /// The RDMA devices that it was given.
    pub devices: Vec<String>,
    /// The addresses of its own end and of the other, as it prints them.
    pub address: Option<String>,
    pub peer: Option<String>,
    /// The hosts that it lists, each with its number of ranks.
    pub ranks: Vec<(String, usize)>,
    /// How many hosts took part, if that is sure.
    pub hosts: Option<usize>,
    pub traffic: Traffic,
    /// Why the figures say nothing about a link, as a clause.
    pub caveat: Option<&'static str>,
    pub uses_gpu_memory: bool,
    pub queue_pairs: Option<u32>,
    pub mtu: Option<Known<u32>>,
    pub mtu_asked_for: Option<u32>,
    pub relaxed_ordering: Option<Known<bool>>,
    /// What the library takes the best NIC and its PCIe link to carry, in Gb/s.
    pub nic_rating: Option<Known<f64>>,
    pub pcie_rating: Option<Known<f64>>,
    /// In the order printed.
    pub points: Vec<Point>,
    pub latency: Option<Latency>,
    /// The first line that reports wrong data.
    pub wrong_values: Option<Origin>,
}

/// What a file says in words, beside any results in it. It puts causes in order, and shows no fault.
#[derive(Debug, Clone)]
pub struct Ticket {
    pub source: Arc<str>,
    /// The run that it describes, with the rate that it states as the only point.
    pub result: Option<Benchmark>,
    /// Whether it calls something slow, and does not merely give a figure.
    pub is_complaint: bool,
    pub link_gbps: Option<Known<f64>>,
    /// In each host.
    pub nics: Option<usize>,
    /// The clues that its words give, by the names that causes use.
    pub mentions: Vec<Known<&'static str>>,
}

/// How a figure relates to what the NICs of one host carry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    /// It is what one NIC, or the devices given, carried one way.
    OneWay,
    /// It is the sum of both directions.
    BothWays,
    /// It is a bus bandwidth, which all of a host's NICs carry together.
    Ring,
    /// It is one rank's, and part of it stays within the host.
    AllToAll,
}

#[derive(Debug, Clone)]
pub struct Point {
    /// Of one message, if the tool says.
    pub bytes: Option<u64>,
    pub gbps: f64,
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub struct Latency {
    pub bytes: Option<u64>,
    pub typical_seconds: Known<f64>,
    /// The time of the slowest operations, where they stand far apart from the rest.
    pub stall_seconds: Option<Known<f64>>,
    /// The 99th percentile, of a test that measures the network alone.
    pub tail_seconds: Option<Known<f64>>,
}

impl Latency {
    pub fn new(bytes: Option<u64>, typical_seconds: Known<f64>) -> Self {
        Self { bytes, typical_seconds, stall_seconds: None, tail_seconds: None }
    }
}

/// The ways in which a result can be poor. Each has its own list of causes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Low,
    Collapse,
    Stall,
    Latency,
    Tail,
    Scale,
    Application,
    /// Causes of any of these, which each need a particular program, platform or symptom.
    Particular,
}

/// Something that a result, or the evidence beside it, shows for or against a cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultClue {
    Storage,
    GpuMemory,
    SeveralGpus,
    /// Nothing shows that the library chose RDMA, and TCP could reach the figure.
    MayBeTcp,
    GpuDirectInUse,
    AcsOff,
    IommuPassesThrough,
    PcieSeen,
    /// The figure is what some PCIe link carries, or some Ethernet link.
    FitsPcie,
    FitsLink,
    /// It is near what the links that a ticket describes carry.
    FillsStatedLink,
    /// It is a small part of its ceiling, or most of it.
    VeryLow,
    SlightlyLow,
    SmallMtu,
    /// No run on this path with several queue pairs was as slow.
    FewQueuePairs,
    FasterWithMoreQueuePairs,
    FasterFromHostMemory,
    StrictOrdering,
    /// The counters were read twice, and show loss or none.
    Loss,
    NoLoss,
    PfcOn,
}

impl Benchmark {
    pub fn new(tool: &'static Tool, test: &str, origin: Origin) -> Self {
        Self {
            tool,
            test: test.to_owned(),
            origin,
            host: String::new(),
            devices: Vec::new(),
            address: None,
            peer: None,
            ranks: Vec::new(),
            hosts: None,
            traffic: Traffic::OneWay,
            caveat: None,
            uses_gpu_memory: false,
            queue_pairs: None,
            mtu: None,
            mtu_asked_for: None,
            relaxed_ordering: None,
            nic_rating: None,
            pcie_rating: None,
            points: Vec::new(),
            latency: None,
            wrong_values: None,
        }
    }

    /// The median at the largest size. An average over all sizes would mostly measure latency.
    pub fn level(&self) -> Option<&Point> {
        let largest = self.points.iter().map(|point| point.bytes).max()?;
        let mut points = Vec::from_iter(self.points.iter().filter(|point| point.bytes == largest));
        points.sort_by(|a, b| a.gbps.total_cmp(&b.gbps));
        Some(points[points.len() / 2])
    }

    /// One, unless the result lists its ranks.
    pub fn ranks_per_host(&self) -> usize {
        self.ranks.iter().map(|&(_, ranks)| ranks).max().unwrap_or(1)
    }
}
