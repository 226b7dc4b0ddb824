//! Orders the causes that the evidence leaves open when packets did not get through.

use rocectl_model::host::{Host, HostPort};
use rocectl_model::job::{Connection, Library, Sign};
use rocectl_model::text::shell_word;

use super::{addresses, gids};

const MOST_LISTED: usize = 3;

/// The likeliest causes, best first, in one sentence. Those that the evidence rules out are left out.
pub fn open_causes(
    host: &Host,
    ports: &[HostPort<'_>],
    connection: &Connection,
    was_connected: bool,
) -> String {
    let job = &host.job;
    let ends =
        connection.local.zip(connection.remote).map(|(local, remote)| (local.address(), remote.address()));
    let is_far = ends.map(|(local, remote)| addresses::look_far_apart(local, remote));
    let has_good_gid = ports.iter().any(|port| !port.rdma.gids.is_empty() && !gids::choices(port).is_empty());
    let is_old = job.nccl_version().is_some_and(|(version, _)| version < gids::NCCL_CHOOSES);
    let is_pinned = Library::ALL.iter().any(|library| job.variable(library.gid_variable()).is_some());
    let is_left_at_zero = is_old && !is_pinned && connection.local.is_none();
    let has_one_port = ports.len() == 1 && job.find(|sign| matches!(sign, Sign::UsesDevice(_))).is_some();
    let has_subnets = ports.iter().any(|port| !addresses::subnets(port).is_empty());
    let is_infiniband = !ports.is_empty() && ports.iter().all(HostPort::is_infiniband);
    let gid_weight = match () {
        () if has_good_gid => 0,
        () if is_left_at_zero => 9,
        () if connection.local.is_some() => u8::from(is_pinned && is_far == Some(true)) * 3,
        () => 6,
    };
    let mut causes = vec![
        (gid_weight, "a GID index that is RoCE v1 or link-local (0 is, and is NCCL's default before 2.21)"),
        (
            is_far.map_or(4, |is_far| u8::from(is_far) * 8),
            "no route between the two ports' subnets (different rails)",
        ),
        (
            u8::from(!has_one_port && !has_subnets && is_far != Some(true)) * 5,
            "several ports of one host in one subnet (ARP flux)",
        ),
        (u8::from(was_connected) * 4, "an MTU that is smaller on a switch or the peer"),
        (u8::from(was_connected) * 5, "loss under load, or a link or peer that went down"),
        (
            u8::from(!was_connected) * 3,
            "a peer that does not answer ARP on that port (down, or in another VLAN)",
        ),
    ];
    if is_infiniband {
        return "The ports are InfiniBand, not RoCE: look for a link or peer that went down, or ports on separate fabrics.".to_owned();
    }
    causes.retain(|&(weight, _)| weight > 0);
    causes.sort_by_key(|&(weight, _)| std::cmp::Reverse(weight));
    let listed =
        (1..).zip(causes.iter().take(MOST_LISTED)).map(|(rank, (_, cause))| format!("({rank}) {cause}"));
    format!("The evidence does not settle why. Likeliest first: {}.", rocectl_model::text::join(listed, "; "))
}

/// The one test that tells those causes apart: advice on reading it, and the command.
pub fn deciding_test(ports: &[HostPort<'_>], connection: &Connection) -> (&'static str, String) {
    let local = connection.local.map(|gid| gid.address()).filter(|&address| addresses::is_routable(address));
    let remote =
        connection.remote.map(|gid| gid.address()).filter(|&address| addresses::is_routable(address));
    let port = ports
        .iter()
        .find(|port| connection.device.is_some() && port.rdma_device() == connection.device.as_deref());
    let netdev = port.and_then(|port| port.name).map(|name| shell_word(name).into_owned());
    match netdev.or(local.map(|address| address.to_string())).zip(remote) {
        Some((source, remote)) => (
            "Send a full-sized packet between the same two ports. No reply at any size means routes or ARP; replies only without -s, the MTU; replies, the GID index or loss under load:",
            format!("ping -c 3 -M do -s 4150 -I {source} {remote}"),
        ),
        None => (
            "Run the job again under rocectl on both hosts, with NCCL_DEBUG=INFO, and check the snapshots with the new log. They hold the GIDs, subnets, MTUs and loss counters:",
            "rocectl snapshot -- COMMAND".to_owned(),
        ),
    }
}
