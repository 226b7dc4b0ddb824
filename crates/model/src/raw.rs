//! Raw evidence from a live host: what the kernel said, before any of it is interpreted.

/// Everything collected from one host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub host: String,
    /// Oldest first. Later ones may hold only counters.
    pub readings: Vec<Reading>,
    /// What other programs printed, such as `mlxconfig` or the command that `check` ran.
    pub outputs: Vec<Output>,
}

/// One pass over the host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reading {
    /// Nanoseconds since the Unix epoch.
    pub time: i64,
    pub entries: Vec<Entry>,
}

/// One of a series of passes over the host, in which each RDMA device is read on its own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    /// Nanoseconds since the Unix epoch.
    pub time: i64,
    pub devices: Vec<DeviceSample>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeviceSample {
    pub name: String,
    /// Only if they differ from the ones last given.
    pub settings: Option<Reading>,
    /// Or why there are none this time.
    pub counters: Result<Reading, String>,
}

/// One file's content, or one field of a kernel reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// A file's absolute path, or a name such as `dcb/eth0/pfc/enabled` for what has no file.
    pub key: String,
    pub value: Result<String, Failure>,
}

/// Why an entry could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    Denied,
    /// The file does not exist, or the driver lacks the operation.
    Unsupported,
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub command: Vec<String>,
    /// Standard output and standard error.
    pub text: String,
    /// `None` if it succeeded, else how it ended, such as `exit status 1`.
    pub failure: Option<String>,
}
