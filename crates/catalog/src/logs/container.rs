//! What a container's command line or a pod's manifest grants to the job inside.

use rocectl_model::Bytes;
use rocectl_model::job::Observation;

use super::{Entry, after};

pub const WORDS: &[&str] = &[
    "docker run",
    "podman run",
    "nerdctl run",
    "containers:",
    "privileged",
    "/dev/infiniband",
    "IPC_LOCK",
    "memlock=",
    "rdma/",
    "nvidia.com/",
    "MEMLOCK=",
];

/// Whether a container was started above.
#[derive(Default)]
pub struct State(bool);

pub fn read(entry: &mut Entry<'_>, in_container: &mut State) {
    let Some(text) = entry.command() else { return };
    let has = |words: &str| text.contains(words);
    if let Some(limit) =
        text.strip_prefix("LimitMEMLOCK=").and_then(limit).filter(|_| starts_jobs(entry.source))
    {
        entry.note(Observation::Memlock(limit));
    }
    if let Some(start) = WORDS[..4].iter().find(|start| has(start)) {
        in_container.0 = true;
        entry.note_quoting(Observation::Container, *start);
    }
    if !in_container.0 {
        return;
    }
    let is_privileged = has("--privileged") && !has("--privileged=false") || has("privileged: true");
    let is_resource = text.starts_with("rdma/") || text.starts_with("nvidia.com/") && !has("/gpu");
    if is_privileged || is_resource || has("/dev/infiniband") && !text.starts_with("ls") {
        entry.note_quoting(Observation::ContainerHasDevices, "RDMA devices are passed in");
    }
    let is_dropped = has("--cap-drop=IPC_LOCK") || has("--cap-drop IPC_LOCK");
    let ulimit = after(text, "memlock=").and_then(|rest| rest.split([' ', ':', '"', '\'']).next());
    if let Some((value, Some(bytes))) = ulimit.zip(ulimit.and_then(limit)) {
        entry.note_quoting(Observation::Memlock(Some(bytes)), format!("--ulimit memlock={value}").as_str());
    } else if is_privileged || ulimit.is_some() || has("IPC_LOCK") && !is_dropped {
        entry.note_quoting(Observation::ContainerLocksMemory, "memory may be locked");
    }
}

/// A copy of a host's files holds the units of every service, whose limits are not a job's.
fn starts_jobs(source: &str) -> bool {
    let Some((path, _)) = source.rsplit_once(".service") else { return true };
    let unit = path.rsplit('/').next().unwrap_or_default();
    ["slurm", "pbs", "lsf", "ssh", "docker", "containerd", "crio", "kubelet"]
        .iter()
        .any(|name| unit.contains(name))
}

/// The soft limit of `soft:hard`. systemd's units are powers of two.
fn limit(value: &str) -> Option<Option<u64>> {
    match value.split(':').next()?.trim() {
        "-1" | "infinity" | "unlimited" => Some(None),
        scaled if scaled.ends_with(['K', 'M', 'G']) => {
            Some(Some(format!("{scaled}iB").parse::<Bytes>().ok()?.0))
        }
        bytes => bytes.parse().ok().map(Some),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_may_have_a_unit_and_a_hard_part() {
        let limits = ["64K", "8M:infinity", "65536", "infinity", "some"].map(super::limit);
        assert_eq!(limits, [Some(Some(65_536)), Some(Some(8 << 20)), Some(Some(65_536)), Some(None), None]);
    }

    #[test]
    fn only_the_limits_of_services_that_start_jobs_count() {
        for (source, hosts) in
            [("ticket", 1), ("slurmd.service.d/limits.conf", 1), ("sos/prometheus.service", 0)]
        {
            let mut collector = crate::Collector::default();
            collector.read(source, &b"LimitMEMLOCK=0\n"[..]).unwrap();
            assert_eq!(collector.finish().hosts.len(), hosts, "{source}");
        }
    }
}
