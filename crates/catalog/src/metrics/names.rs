//! What the metrics of our exporter, node_exporter and rdma_exporter mean.

use rocectl_model::counters::Counter::{self, *};
use rocectl_model::counters::Direction::{self, Rx, Tx};
use rocectl_model::host::Scheduling;
use rocectl_model::nic::CounterName::{self, ByBoth, ByPriority, Directed, Plain};
use rocectl_model::{Priority, Severity, TrafficClass};

use super::Labels;
use crate::nics;

/// Our exporter's counters of a netdev, without `rocectl_`, each with its help. The names are public and never change.
#[rustfmt::skip]
pub const OF_NETDEVS: &[(CounterName, &str)] = &[
    (ByBoth("priority_bytes_total", Bytes), "All traffic of a priority, RoCE or not."),
    (ByBoth("priority_packets_total", Packets), "All packets of a priority, RoCE or not."),
    (ByBoth("pfc_frames_total", PfcFrames), "PFC frames; rx means that the peer slows this port."),
    (ByBoth("pfc_paused_seconds_total", PfcMicros), "Time paused by PFC; rx means that the peer slows this port."),
    (Directed("global_pause_frames_total", GlobalPauseFrames), "802.3x pause frames."),
    (Directed("global_paused_seconds_total", GlobalPauseMicros), "Time paused by 802.3x pause."),
    (Directed("port_pause_frames_total", PortPauseFrames), "Pause frames of all priorities together."),
    (ByPriority("priority_discards_total", Discards), "Packets of a priority dropped on receipt for lack of buffer."),
    (Directed("port_discards_total", PortDiscards), "Packets that the port dropped."),
    (ByPriority("host_buffer_discards_total", BufferDiscards), "Packets of a priority dropped for lack of the NIC's buffers for this host."),
    (ByPriority("host_congestion_discards_total", CongestionDiscards), "Packets of a priority dropped because the way to this host was congested."),
    (Plain("stall_warnings_total", StallWarnings), "Times that the NIC paused for nearly its stall timeout."),
    (Plain("stall_timeouts_total", StallTimeouts), "Times that stall prevention fired, and the NIC stopped pausing."),
    (Plain("crc_errors_total", CrcErrors), "Frames received with a bad checksum."),
    (Plain("symbol_errors_total", SymbolErrors), "Frames received with a bad symbol."),
    (Plain("fec_uncorrected_symbols_total", UncorrectedSymbols), "Symbols that FEC could not repair."),
    (Plain("fec_uncorrected_blocks_total", UncorrectedBlocks), "Blocks that FEC could not repair."),
    (Plain("fec_corrections_total", CorrectedBits), "Bits that FEC repaired; nothing was lost."),
    (Plain("link_downs_total", LinkDowns), "Times that the link went down."),
    (Plain("oversize_packets_total", OversizePackets), "Packets dropped for exceeding the MTU."),
    (Directed("pcie_errors_total", PcieErrors), "PCIe signal errors."),
    (Plain("pcie_read_stalls_total", PcieReadStalls), "Seconds in which PCIe reads stalled for over 30% of the time."),
    (Plain("pcie_write_stalls_total", PcieWriteStalls), "Seconds in which PCIe writes stalled for over 30% of the time."),
];

/// The same for an RDMA port.
#[rustfmt::skip]
pub const OF_RDMA_PORTS: &[(CounterName, &str)] = &[
    (Directed("rdma_bytes_total", RdmaBytes), "RDMA traffic."),
    (Directed("rdma_packets_total", RdmaPackets), "RDMA packets."),
    (Directed("rdma_discards_total", RdmaDiscards), "RoCE packets that the NIC dropped."),
    (Plain("icrc_errors_total", IcrcErrors), "RoCE packets received with a bad invariant checksum."),
    (Plain("ecn_marked_packets_total", EcnMarked), "RoCE packets received with a congestion mark."),
    (Plain("cnps_sent_total", CnpSent), "Congestion notifications sent."),
    (Plain("slow_restart_cnps_total", SlowRestartCnps), "Of the CNPs sent, those that loss caused and not marks."),
    (Plain("cnps_handled_total", CnpHandled), "Congestion notifications received and acted on."),
    (Plain("cnps_ignored_total", CnpIgnored), "Congestion notifications received while congestion control is off."),
    (Plain("out_of_sequence_total", OutOfSequence), "Sequence gaps seen as a responder."),
    (Plain("sequence_naks_total", SequenceNaks), "Sequence NAKs received as a requester."),
    (Plain("implied_naks_total", ImpliedNaks), "Read responses that went missing."),
    (Plain("ack_timeouts_total", AckTimeouts), "Times that an acknowledgement did not come."),
    (Plain("early_retransmits_total", EarlyRetransmits), "Retransmissions before the ACK timeout."),
    (Plain("retries_exceeded_total", RetriesExceeded), "Queue pairs that failed for lack of an answer."),
    (Plain("duplicate_requests_total", Duplicates), "Requests received twice."),
    (Plain("no_receive_posted_total", NoReceivePosted), "Messages that arrived before the application posted a receive."),
    (Plain("rnr_naks_total", RnrNaks), "Answers that the peer's application had no receive posted."),
];

/// node_exporter's `infiniband` collector, after `node_infiniband_`. It gives data in bytes.
const OF_NODE_EXPORTER: &[CounterName] = &[
    Plain("port_data_received_bytes_total", RdmaBytes(Rx)),
    Plain("port_data_transmitted_bytes_total", RdmaBytes(Tx)),
    Plain("port_packets_received_total", RdmaPackets(Rx)),
    Plain("port_packets_transmitted_total", RdmaPackets(Tx)),
    Plain("port_errors_received_total", ReceiveErrors),
    Plain("port_discards_received_total", RdmaDiscards(Rx)),
    Plain("port_discards_transmitted_total", RdmaDiscards(Tx)),
    Plain("symbol_error_total", SymbolErrors),
    Plain("link_downed_total", LinkDowns),
    Plain("duplicate_requests_packets_total", Duplicates),
    Plain("implied_nak_seq_errors_total", ImpliedNaks),
    Plain("local_ack_timeout_errors_total", AckTimeouts),
    Plain("np_cnp_packets_sent_total", CnpSent),
    Plain("np_ecn_marked_roce_packets_received_total", EcnMarked),
    Plain("out_of_buffer_drops_total", NoReceivePosted),
    Plain("out_of_sequence_packets_received_total", OutOfSequence),
    Plain("packet_sequence_errors_total", SequenceNaks),
    Plain("rnr_nak_retry_packets_received_total", RnrNaks),
    Plain("roce_adp_retransmits_total", EarlyRetransmits),
    Plain("roce_slow_restart_cnps_total", SlowRestartCnps),
    Plain("rp_cnp_packets_handled_total", CnpHandled),
    Plain("rp_cnp_ignored_packets_received_total", CnpIgnored),
    Plain("rx_icrc_encapsulated_errors_total", IcrcErrors),
    Plain("req_cqes_errors_total", CompletionErrors(Tx)),
    Plain("resp_cqes_errors_total", CompletionErrors(Rx)),
    Plain("req_cqes_flush_errors_total", FlushedCompletions(Tx)),
    Plain("resp_cqes_flush_errors_total", FlushedCompletions(Rx)),
    Plain("req_remote_access_errors_total", AccessErrors(Tx)),
    Plain("resp_remote_access_errors_total", AccessErrors(Rx)),
    Plain("req_remote_invalid_request_errors_total", InvalidRequests),
    Plain("resp_local_length_errors_total", LengthErrors),
];

/// What rdma_exporter reads through ethtool, after `rdma_`. Times are in microseconds.
const OF_RDMA_EXPORTERS_NETDEVS: &[CounterName] = &[
    ByBoth("roce_pfc_pause_frames_total", PfcFrames),
    ByBoth("roce_pfc_pause_duration_total", PfcMicros),
    Directed("netdev_global_pause_frames_total", GlobalPauseFrames),
    Directed("netdev_global_pause_duration_total", GlobalPauseMicros),
    Directed("netdev_vport_rdma_bytes_total", RdmaBytes),
    Directed("netdev_vport_rdma_packets_total", RdmaPackets),
    ByPriority("netdev_prio_discards_total", Discards),
    ByPriority("netdev_prio_buf_discard_total", BufferDiscards),
    ByPriority("netdev_prio_cong_discard_total", CongestionDiscards),
    Plain("netdev_rx_discards_phy_total", PortDiscards(Rx)),
    Plain("netdev_pause_storm_events_total", StallTimeouts),
    Directed("pcie_signal_integrity_total", PcieErrors),
    Plain("phy_rx_crc_errors_total", CrcErrors),
    Plain("phy_rx_corrected_bits_total", CorrectedBits),
    Plain("phy_rx_pcs_symbol_err_total", UncorrectedSymbols),
    Plain("phy_link_down_events_total", LinkDowns),
];

/// The same from a port's `counters`, where data comes in words of four bytes. Its `hw_counters` keep the kernel's names.
const OF_RDMA_EXPORTERS_PORTS: &[CounterName] = &[
    Plain("port_rcv_data_total", RdmaBytes(Rx)),
    Plain("port_xmit_data_total", RdmaBytes(Tx)),
    Plain("port_rcv_packets_total", RdmaPackets(Rx)),
    Plain("port_xmit_packets_total", RdmaPackets(Tx)),
    Plain("port_rcv_errors_total", ReceiveErrors),
    Plain("port_rcv_discards_total", RdmaDiscards(Rx)),
    Plain("port_xmit_discards_total", RdmaDiscards(Tx)),
    Plain("symbol_error_total", SymbolErrors),
    Plain("link_downed_total", LinkDowns),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Exporter {
    Own,
    Node,
    Rdma,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Meaning {
    /// `unit` is what one of the metric's units is in the counter's.
    Counter {
        counter: Counter,
        is_of_netdev: bool,
        unit: f64,
    },
    Gauge(Setting),
    /// Settings in the labels of a series whose value is always 1.
    Info(Vec<(Setting, String)>),
    HostName(String),
    /// The host's time when it was read.
    Clock,
    /// Whether Prometheus could scrape the target, with the target's job.
    TargetUp,
    DeviceUp,
    Finding(String, Severity),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Up,
    /// The RDMA port's state, by its number or its name.
    State,
    /// In bytes a second.
    Speed,
    /// As sysfs gives it: `400 Gb/sec (4X NDR)`.
    Rate,
    Mtu,
    Driver,
    Firmware,
    Trust,
    Dcbx,
    Netdev,
    PciAddress,
    LinkLayer,
    Fec,
    Serial,
    PeerName,
    PeerPort,
    Pfc(Priority),
    Pause(Direction),
    Dscp(u8),
    Class(Priority),
    /// Of a traffic class, with the code of its scheduling.
    Share(TrafficClass, Option<u8>),
    HostTos,
    CmTos,
    Reaction(Priority),
    Notification(Priority),
    Light(Direction, u8),
    /// By its place in [`rocectl_model::link::Bound::ALL`].
    LightLimit(Direction, usize),
}

/// How much of a metric's history a server should be asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Whole,
    /// It has many series and hardly ever changes.
    End,
}

/// `None` for a metric that is not worth asking for.
pub fn reach(name: &str) -> Option<Reach> {
    #[rustfmt::skip]
    let any_labels = [
        ("__name__", name), ("direction", "rx"), ("priority", "0"), ("dscp", "0"), ("lane", "1"), ("traffic_class", "0"), ("limit", "low_alarm"),
        ("source", "host"), ("role", "reaction"), ("rule", "any"), ("severity", "error"), ("nodename", "any"), ("hostname", "any"),
    ];
    match meaning(&any_labels.map(|(label, value)| (label.to_owned(), value.to_owned())).into())?.1 {
        // RDMA's own packet counts serve for these.
        Meaning::Counter { counter: Packets(..) | PortPackets(_) | PortBytes(_), .. } => None,
        Meaning::Clock if name.starts_with("node_") => None,
        Meaning::Gauge(Setting::Dscp(_) | Setting::LightLimit(..)) => Some(Reach::End),
        Meaning::Gauge(Setting::Reaction(_) | Setting::Class(_) | Setting::Share(..)) => Some(Reach::End),
        _ => Some(Reach::Whole),
    }
}

/// A regular expression for the names of all the metrics that [`reach`] may want.
pub const PATTERN: &str = "up|(rocectl|rdma|node_infiniband|node_ethtool|node_uname)_.+";

pub(super) fn meaning(labels: &Labels) -> Option<(Exporter, Meaning)> {
    let labels = Of(labels);
    match labels.get("__name__")?.split_once('_') {
        Some(("rocectl", name)) => Some((Exporter::Own, own(name, labels)?)),
        Some(("node", name)) => Some((Exporter::Node, of_node_exporter(name, labels)?)),
        Some(("rdma", name)) => Some((Exporter::Rdma, of_rdma_exporter(name, labels)?)),
        None if labels.get("__name__") == Some("up") => Some((Exporter::Own, Meaning::TargetUp)),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Of<'l>(&'l Labels);

impl<'l> Of<'l> {
    fn get(self, label: &str) -> Option<&'l str> {
        self.0.get(label).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn direction(self) -> Option<Direction> {
        match self.get("direction")? {
            "rx" => Some(Rx),
            "tx" => Some(Tx),
            _ => None,
        }
    }

    fn priority(self) -> Option<Priority> {
        self.get("priority")?.parse().ok()
    }

    fn counter(self, wanted: &str, table: impl IntoIterator<Item = CounterName>) -> Option<Counter> {
        table.into_iter().find_map(|name| match name {
            Plain(name, counter) if name == wanted => Some(counter),
            Directed(name, counter) if name == wanted => Some(counter(self.direction()?)),
            ByPriority(name, counter) if name == wanted => Some(counter(self.priority()?)),
            ByBoth(name, counter) if name == wanted => Some(counter(self.direction()?, self.priority()?)),
            _ => None,
        })
    }

    fn info(self, settings: &[(&str, Setting)]) -> Meaning {
        let given =
            settings.iter().filter_map(|&(label, setting)| Some((setting, self.get(label)?.to_owned())));
        Meaning::Info(given.collect())
    }
}

fn counted(counter: Counter, is_of_netdev: bool) -> Meaning {
    Meaning::Counter { counter, is_of_netdev, unit: 1.0 }
}

/// How our exporter labels a module's limit.
pub const LIMITS: [&str; 4] = ["high_alarm", "low_alarm", "high_warning", "low_warning"];

fn own(name: &str, labels: Of<'_>) -> Option<Meaning> {
    use Setting::*;
    for (table, is_of_netdev) in [(OF_NETDEVS, true), (OF_RDMA_PORTS, false)] {
        if let Some(counter) = labels.counter(name, table.iter().map(|&(name, _)| name)) {
            let unit = if name.ends_with("_seconds_total") { 1e6 } else { 1.0 };
            return Some(Meaning::Counter { counter, is_of_netdev, unit });
        }
    }
    Some(match name {
        "port_up" => Meaning::Gauge(Up),
        "port_speed_bytes_per_second" => Meaning::Gauge(Speed),
        "port_mtu_bytes" => Meaning::Gauge(Mtu),
        "pfc_enabled" => Meaning::Gauge(Pfc(labels.priority()?)),
        "global_pause_enabled" => Meaning::Gauge(Pause(labels.direction()?)),
        "dscp_priority" => Meaning::Gauge(Dscp(labels.get("dscp")?.parse().ok()?)),
        "priority_traffic_class" => Meaning::Gauge(Class(labels.priority()?)),
        "ets_share_ratio" => {
            let scheduling = labels.get("scheduling").and_then(Scheduling::from_name).map(Scheduling::code);
            Meaning::Gauge(Share(labels.get("traffic_class")?.parse().ok()?, scheduling))
        }
        "roce_tos" => Meaning::Gauge(if labels.get("source")? == "host" { HostTos } else { CmTos }),
        "dcqcn_enabled" if labels.get("role")? == "reaction" => Meaning::Gauge(Reaction(labels.priority()?)),
        "dcqcn_enabled" => Meaning::Gauge(Notification(labels.priority()?)),
        "module_power_dbm" => Meaning::Gauge(Light(labels.direction()?, labels.get("lane")?.parse().ok()?)),
        "module_power_limit_dbm" => {
            let limit = LIMITS.iter().position(|&limit| Some(limit) == labels.get("limit"))?;
            Meaning::Gauge(LightLimit(labels.direction()?, limit))
        }
        "link_info" => labels.info(&[("fec", Fec), ("module_serial", Serial)]),
        "port_info" => labels.info(&[
            ("driver", Driver),
            ("firmware", Firmware),
            ("trust", Trust),
            ("dcbx", Dcbx),
            ("switch", PeerName),
            ("switch_port", PeerPort),
        ]),
        "host_info" => Meaning::HostName(labels.get("hostname")?.to_owned()),
        "sample_timestamp_seconds" => Meaning::Clock,
        "device_up" => Meaning::DeviceUp,
        "finding" => {
            let severities = [Severity::Error, Severity::Warning];
            let severity =
                severities.into_iter().find(|it| Some(&*it.to_string()) == labels.get("severity"))?;
            Meaning::Finding(labels.get("rule")?.to_owned(), severity)
        }
        _ => return None,
    })
}

fn of_node_exporter(name: &str, labels: Of<'_>) -> Option<Meaning> {
    Some(match name.split_once('_')? {
        ("uname", "info") => Meaning::HostName(labels.get("nodename")?.to_owned()),
        ("time", "seconds") => Meaning::Clock,
        ("infiniband", "state_id") => Meaning::Gauge(Setting::State),
        ("infiniband", "rate_bytes_per_second") => Meaning::Gauge(Setting::Speed),
        ("infiniband", "info") => labels.info(&[("firmware_version", Setting::Firmware)]),
        ("infiniband", name) => counted(labels.counter(name, OF_NODE_EXPORTER.iter().copied())?, false),
        ("ethtool", "info") => labels.info(&[("driver", Setting::Driver), ("bus_info", Setting::PciAddress)]),
        ("ethtool", name) => counted(nics::netdev_counter(&in_ethtools_words(name))?, true),
        _ => return None,
    })
}

/// node_exporter spells out `rx` and `tx`, and turns a dot into `_`.
pub(super) fn in_ethtools_words(name: &str) -> String {
    let words = name.split('_').map(|word| match word {
        "received" => "rx",
        "transmitted" => "tx",
        word => word,
    });
    let name = Vec::from_iter(words).join("_");
    name.strip_suffix("_nic").map(|start| format!("{start}.nic")).unwrap_or(name)
}

fn of_rdma_exporter(name: &str, labels: Of<'_>) -> Option<Meaning> {
    use Setting::*;
    if name == "port_info" {
        return Some(labels.info(&[
            ("netdev", Netdev),
            ("state", State),
            ("link_speed", Rate),
            ("link_layer", LinkLayer),
            ("pci_addr", PciAddress),
        ]));
    }
    if let Some(counter) = labels.counter(name, OF_RDMA_EXPORTERS_NETDEVS.iter().copied()) {
        let counter = match (counter, labels.get("severity")) {
            (StallTimeouts, Some("warning")) => StallWarnings,
            _ => counter,
        };
        return (labels.get("traffic") != Some("multicast")).then(|| counted(counter, true));
    }
    if let Some(counter) = labels.counter(name, OF_RDMA_EXPORTERS_PORTS.iter().copied()) {
        let unit = if matches!(counter, RdmaBytes(_)) { 4.0 } else { 1.0 };
        return Some(Meaning::Counter { counter, is_of_netdev: false, unit });
    }
    Some(counted(nics::rdma_counter(name.strip_suffix("_total")?)?, false))
}
