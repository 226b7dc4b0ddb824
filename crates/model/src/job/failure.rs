//! A failure that a log reports, and the catalogue's descriptors of what may lie behind it.

use std::cmp::Ordering;

use serde::Deserialize;

use super::{Connection, Errno, Library, Version};
use crate::benchmark::ResultClue;
use crate::finding::Severity;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub symptom: &'static Symptom,
    pub program: &'static Program,
    pub errno: Option<Errno>,
    pub vendor_error: Option<u32>,
    /// The words of the message that say which: a status, a symbol, a variable.
    pub what: Option<String>,
    pub connection: Connection,
}

impl Failure {
    /// `completion error 12, transport retries exceeded (vendor error 129 = 0x81)`.
    pub fn describe(&self) -> String {
        // NCCL prints it in decimal and other tools in hexadecimal, so 81 and 0x81 get confused.
        let vendor_error = self.vendor_error.filter(|&code| code != 0);
        let vendor_error = vendor_error.map(|code| format!("vendor error {code} = {code:#x}"));
        let errno = self.errno.map(|errno| errno.to_string());
        let details = Vec::from_iter([self.what.clone(), errno, vendor_error].into_iter().flatten());
        match details.is_empty() {
            true => self.symptom.name.clone(),
            false => format!("{} ({})", self.symptom.name, details.join("; ")),
        }
    }

    /// The same where a noun must stand, as after "accounts for".
    pub fn mention(&self) -> String {
        let report = if self.symptom.name.starts_with("that ") { "the report " } else { "" };
        format!("{report}{}", self.describe())
    }
}

/// A program that logs failures, and its own terms for the settings that advice refers to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// As it starts a sentence.
    pub name: String,
    pub library: Option<Library>,
    /// Whether it is part of the kernel, whose log goes back to the boot.
    pub is_kernel: bool,
    pub gid_setting: String,
    pub device_setting: String,
    pub interface_setting: String,
    /// What makes it log more.
    pub debug_setting: String,
    pub trials: Trials,
}

/// How to run a program once without a feature, to see whether that is the cause. Each follows "Run it".
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trials {
    pub host_memory: String,
    pub small_queues: String,
    pub few_queues: String,
    pub with_dmabuf: String,
    pub without_dmabuf: String,
    pub strict_ordering: String,
    pub over_tcp: String,
    pub more_retries: String,
}

impl Default for Trials {
    fn default() -> Self {
        Self {
            host_memory: "with its buffers in host memory".to_owned(),
            small_queues: "with shorter queues, one scatter entry and no inline data".to_owned(),
            few_queues: "with fewer processes or connections".to_owned(),
            with_dmabuf: "with DMA-BUF".to_owned(),
            without_dmabuf: "without DMA-BUF".to_owned(),
            strict_ordering: "without relaxed ordering".to_owned(),
            over_tcp: "over TCP".to_owned(),
            more_retries: "with a longer RDMA timeout".to_owned(),
        }
    }
}

impl Default for Program {
    fn default() -> Self {
        Self {
            name: "The job".to_owned(),
            library: None,
            is_kernel: false,
            gid_setting: "the program's GID index".to_owned(),
            device_setting: "the program's list of devices".to_owned(),
            interface_setting: "the program's address or interface setting".to_owned(),
            debug_setting: "its fullest logging".to_owned(),
            trials: Trials::default(),
        }
    }
}

/// One way to fail, whichever program reports it and in whatever words.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Symptom {
    /// What signatures mean, alone or with a status or errno: `register/ENOMEM`. The first is its id.
    pub of: Vec<String>,
    pub kind: FailureKind,
    /// What follows "NCCL reports": a noun phrase, or a clause that starts with "that".
    pub name: String,
    /// Sentences on what it does and does not show.
    pub says: String,
    /// For what is only a risk or a note, and ends no job.
    pub severity: Option<Severity>,
    /// Programs print it after a message that says more, so it counts only if there is none.
    #[serde(default)]
    pub is_vague: bool,
    /// For an echo or a failure that nothing explains: whether RDMA is known to have a part in it.
    #[serde(default)]
    pub is_of_rdma: bool,
    /// Likeliest first.
    #[serde(default, rename = "cause")]
    pub causes: Vec<Candidate>,
}

impl Symptom {
    pub fn id(&self) -> &str {
        &self.of[0]
    }
}

impl PartialEq for Symptom {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Symptom {}

impl PartialOrd for Symptom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Symptom {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id().cmp(other.id())
    }
}

/// Which rules may explain a failure, and which reports it if none does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// Packets of a connection were not acknowledged.
    Lost,
    /// The peer did not answer while the connection was made.
    Unanswered,
    /// The kernel has no route to the peer.
    Unrouted,
    /// The local GID is empty.
    EmptyGid,
    /// This host refused the addresses, and sent nothing.
    Refused,
    /// A queue pair was not connected, and the message does not say why.
    Unconnected,
    /// The peer answered, and said no.
    Rejected,
    /// Memory could not be pinned.
    Pinning,
    /// The buffer is of a kind that cannot be pinned, as a GPU's is without a peer-memory driver.
    Unpinnable,
    /// The NIC refused a queue or a region for another reason.
    Resource,
    /// The NIC could not reach a buffer.
    Dma,
    /// A message did not fit what its receiver expected.
    Length,
    /// Any other error of one request or queue.
    Request,
    /// The NIC, its firmware or its PCIe link.
    Device,
    /// The library could not set up its transports, or meet its peers over TCP.
    Startup,
    /// Not the network.
    Local,
    /// What a process sees when another has failed.
    Echo,
    Unexplained,
}

/// A possible cause of a symptom. `{gid_setting}` and the like in its texts stand for the program's terms.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Candidate {
    /// Whole sentences.
    pub is: String,
    /// It is possible only if all of these hold. Such causes at the head of a list stay there.
    pub needs: Vec<Clue>,
    /// Any of these rules it out.
    pub unless: Vec<Clue>,
    /// Any of these puts it first.
    pub likelier: Vec<Clue>,
    /// What to say if it is ruled out, where people would otherwise go on suspecting it.
    pub if_ruled_out: Option<String>,
    /// For a fault of one library: in its versions from `from` and before `before`, if those are given.
    pub library: Option<Library>,
    pub from: Option<Version>,
    pub before: Option<Version>,
    /// For a cause of a benchmark's result: the lowest and the highest rate that it gives.
    pub at_gbps: Option<[u32; 2]>,
    /// For a cause of a poor result: how many more clues than its own it counts for.
    pub weight: usize,
    /// Whether it makes the symptom harmless.
    pub is_by_design: bool,
    /// What mends or confirms it, without a full stop.
    pub advice: String,
    /// A command that settles it, and changes nothing.
    pub inspect: Option<String>,
}

/// Something that the evidence shows beside a failure.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clue {
    Infiniband,
    /// The GID in use is known, and is of a kind that routers forward.
    GidSound,
    GidPinned,
    GidTableSeen,
    /// The library finds a RoCE v2 GID by itself, and was left to.
    GidAutomatic,
    /// NCCL is one that takes index 0, and was not told otherwise.
    GidLeftAtZero,
    FarApart,
    NearEachOther,
    /// The two ends are NICs of different names, and so probably of different rails.
    DevicesDiffer,
    /// No two ports of the host can be in one subnet.
    SubnetsApart,
    MtusAgree,
    MtusDiffer,
    /// The failures share one local NIC, one host or one peer, and differ otherwise.
    OneNic,
    OneHost,
    OnePeer,
    /// A link went down, and nothing says when.
    LinkDropped,
    PeerAnswersPing,
    PeerAnswersLargePing,
    MemlockAmple,
    AmdGpu,
    PeerMemoryLoaded,
    Container,
    VirtualMachine,
    JobOnOneHost,
    KernelClient,
    #[serde(untagged)]
    OfResult(ResultClue),
    /// What a signature or a hint notes by this name, or another symptom with this id.
    #[serde(untagged)]
    Logged(String),
}
