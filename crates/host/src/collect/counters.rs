//! What changes from second to second.

use super::log::Log;
use crate::ethtool::Ethtool;
use crate::topology::Topology;

/// Without ethtool, only these show a ConnectX's throughput. Each costs a firmware command.
const TRAFFIC: [&str; 4] = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"];

pub fn read(log: &mut Log<'_>, topology: &Topology, mut ethtool: Option<&mut Ethtool>) {
    for port in topology.devices.iter().flat_map(|device| &device.ports) {
        log.files(&port.folder, &["state"]);
        log.folder(&format!("{}/hw_counters", port.folder));
        if ethtool.is_none() {
            log.files(&format!("{}/counters", port.folder), &TRAFFIC);
        }
    }
    for netdev in topology.physical_netdevs() {
        let key = format!("ethtool/{netdev}/statistics");
        let statistics = ethtool.as_mut().and_then(|ethtool| log.attempt(&key, ethtool.statistics(netdev)));
        for (name, value) in statistics.into_iter().flatten().filter(|(name, _)| !is_per_queue(name)) {
            log.put(format!("{key}/{name}"), value);
        }
        log.files(&format!("/sys/class/net/{netdev}"), &["operstate", "carrier_down_count"]);
    }
}

/// Ethernet rings have thousands of counters, which RDMA bypasses and whose sums are listed too.
fn is_per_queue(name: &str) -> bool {
    const PREFIXES: [&str; 8] = ["rx", "tx", "ch", "[", "rx_queue_", "tx_queue_", "rx_", "tx_"];
    let is_queue = |prefix: &&str| {
        let Some(rest) = name.strip_prefix(prefix) else { return false };
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        // `rx_64_bytes_phy` and `rx_65_to_127_bytes_phy` count frames by size.
        after.len() < rest.len() && after.starts_with(['_', ']']) && !name.ends_with("_phy")
    };
    PREFIXES.iter().any(is_queue)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_ports_counters_and_drops_the_rings() {
        for name in ["rx0_packets", "ch63_events", "[7]: rx_discards", "tx_queue_12_bytes", "tx_3_pkts"] {
            assert!(is_per_queue(name), "{name}");
        }
        for name in ["rx_prio3_pause", "rx_64_bytes_phy", "tx_pripause_3_1us_count", "rx_discards_phy"] {
            assert!(!is_per_queue(name), "{name}");
        }
    }
}
