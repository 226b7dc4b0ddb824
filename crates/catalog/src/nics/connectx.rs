//! NVIDIA ConnectX-4 and later, and BlueField: mlx5, as Linux has it and as MLNX_OFED and DOCA do.

use rocectl_model::counters::Counter::*;
use rocectl_model::counters::Direction::{Rx, Tx};
use rocectl_model::headroom::Mlx5;
use rocectl_model::host::{DcbxOwner, Dcqcn, DcqcnParameter, HostPort, Trust};
use rocectl_model::nic::CounterName::*;
use rocectl_model::nic::words::{netdev, rdma_device, rdma_directory, word};
use rocectl_model::nic::{BufferSizing, FirmwareFlag, FirmwareTool, NicProfile, Quirks};
use rocectl_model::plan::{DscpEntries, Impact, Key, Port, Setting, State, Write};
use rocectl_model::settings::Settings;
use rocectl_model::text::join;
use rocectl_model::{BitRate, Gap, Origin, Priority};

pub static PROFILE: NicProfile = NicProfile {
    name: Some("ConnectX"),
    id: "mlx5",
    vendor_ids: &[0x02c9, 0x15b3],
    prefixes: &["mlx5"],
    device_names: &["mlx5_", "mlx5_bond_"],
    models: &["Mellanox"],
    is_evident,
    netdev_counters: &[
        ByBoth("D_prioN_bytes", Bytes),
        ByBoth("D_prioN_packets", Packets),
        ByBoth("D_prioN_pause", PfcFrames),
        ByBoth("D_prioN_pause_duration", PfcMicros),
        ByPriority("rx_prioN_discards", Discards),
        ByPriority("rx_prioN_buf_discard", BufferDiscards),
        ByPriority("rx_prioN_cong_discard", CongestionDiscards),
        Directed("D_vport_rdma_unicast_bytes", RdmaBytes),
        Directed("D_vport_rdma_unicast_packets", RdmaPackets),
        Directed("D_bytes_phy", PortBytes),
        Directed("D_packets_phy", PortPackets),
        Directed("D_global_pause", GlobalPauseFrames),
        Directed("D_global_pause_duration", GlobalPauseMicros),
        Directed("D_pause_ctrl_phy", PortPauseFrames),
        Directed("D_discards_phy", PortDiscards),
        Directed("D_pci_signal_integrity", PcieErrors),
        Plain("link_down_events_phy", LinkDowns),
        Plain("tx_pause_storm_warning_events", StallWarnings),
        Plain("tx_pause_storm_error_events", StallTimeouts),
        Plain("rx_crc_errors_phy", CrcErrors),
        Plain("rx_symbol_err_phy", SymbolErrors),
        Plain("rx_pcs_symbol_err_phy", UncorrectedSymbols),
        Plain("rx_corrected_bits_phy", CorrectedBits),
        Plain("rx_oversize_pkts_phy", OversizePackets),
        Plain("outbound_pci_stalled_rd_events", PcieReadStalls),
        Plain("outbound_pci_stalled_wr_events", PcieWriteStalls),
    ],
    rdma_counters: &[
        Plain("np_ecn_marked_roce_packets", EcnMarked),
        Plain("np_cnp_sent", CnpSent),
        Plain("rp_cnp_handled", CnpHandled),
        Plain("rp_cnp_ignored", CnpIgnored),
        Plain("roce_slow_restart_cnps", SlowRestartCnps),
        Plain("out_of_sequence", OutOfSequence),
        Plain("packet_seq_err", SequenceNaks),
        Plain("implied_nak_seq_err", ImpliedNaks),
        Plain("local_ack_timeout_err", AckTimeouts),
        Plain("roce_adp_retrans", EarlyRetransmits),
        Plain("req_transport_retries_exceeded", RetriesExceeded),
        Plain("duplicate_request", Duplicates),
        Plain("out_of_buffer", NoReceivePosted),
        Plain("rnr_nak_retry_err", RnrNaks),
        Plain("rx_icrc_encapsulated", IcrcErrors),
        Plain("req_cqe_error", CompletionErrors(Tx)),
        Plain("resp_cqe_error", CompletionErrors(Rx)),
        Plain("req_cqe_flush_error", FlushedCompletions(Tx)),
        Plain("resp_cqe_flush_error", FlushedCompletions(Rx)),
        Plain("req_remote_access_errors", AccessErrors(Tx)),
        Plain("resp_remote_access_errors", AccessErrors(Rx)),
        Plain("req_remote_invalid_request", InvalidRequests),
        Plain("resp_local_length_error", LengthErrors),
    ],
    netdev_folders: &["ecn/roce_rp", "ecn/roce_rp/enable", "ecn/roce_np", "ecn/roce_np/enable"],
    function_folders: &[INBOX_FOLDER],
    paths,
    buffer_sizing: Some(BufferSizing {
        default_cable_metres: Mlx5::DEFAULT_CABLE_METRES,
        longest_cable_metres: 999,
        headroom: |link| Mlx5::new(link).headroom(),
        least_buffer: |link| Mlx5::new(link).least_buffer(Mlx5::CELL),
    }),
    firmware: Some(FirmwareTool { flag, remedy }),
    quirks: Quirks {
        impact,
        not_undoable,
        firmware_owns: |key| matches!(key, Key::Ets | Key::Pfc | Key::CableMetres),
        // The driver refuses the very value that it shows in this mode.
        firmware_dcbx_mode: Some(0),
        firmware_is_willing: true,
        settable_cap,
        objection,
        pfc_excludes_pause: true,
        has_whole_dscp_table: true,
        ..Quirks::NONE
    },
    show,
    set,
    elsewhere: |key, _| match key {
        Key::Reaction(_) | Key::Notification(_) | Key::ForcedTos | Key::TosRules => {
            Some("only MLNX_OFED and DOCA offer that".to_owned())
        }
        Key::Dcqcn(_) => Some("that needs debugfs mounted, or MLNX_OFED".to_owned()),
        _ => None,
    },
    ..NicProfile::GENERIC
};

const INBOX_FOLDER: &str = "/sys/kernel/debug/mlx5/{}/cc_params";

fn is_evident(port: &HostPort<'_>) -> bool {
    let has_files = port.netdev.dcqcn.has_readings() || port.rdma.forced_tos.has_readings();
    let has_buffers =
        port.netdev.qos.buffer_sizes.has_readings() || port.netdev.qos.priority_buffer.has_readings();
    let has_firmware = !port.host.devices.firmware.is_empty();
    has_files || has_buffers || has_firmware || !port.pci.dcqcn.parameters.is_empty() || shows_mlnx_qos(port)
}

fn paths(port: &Port, key: &Key) -> Vec<String> {
    let ecn = |file: &str| port.netdev.as_ref().map(|netdev| format!("/sys/class/net/{netdev}/ecn/{file}"));
    let path = match key {
        Key::Dcqcn(parameter) => {
            let inbox = port.pci_address.as_ref().map(|address| inbox_path(address, *parameter));
            return inbox.into_iter().chain(parameter.ofed_path().and_then(ecn)).collect();
        }
        Key::Reaction(priority) => ecn(&format!("roce_rp/enable/{priority}")),
        Key::Notification(priority) => ecn(&format!("roce_np/enable/{priority}")),
        Key::ForcedTos | Key::TosRules => {
            let device = port.rdma_device.as_ref();
            device.map(|device| format!("/sys/class/infiniband/{device}/tc/{}/traffic_class", port.rdma_port))
        }
        _ => None,
    };
    path.into_iter().collect()
}

fn inbox_path(address: &str, parameter: DcqcnParameter) -> String {
    format!("{}/{}", INBOX_FOLDER.replace("{}", address), parameter.debugfs_name())
}

fn flag<'a>(port: &HostPort<'a>, flag: FirmwareFlag) -> Option<(bool, &'a Origin)> {
    let setting = |stem: &str| port.firmware()?.settings.get(&format!("{stem}_P{}", port.firmware_port()));
    let test = |stem: &str, holds: &dyn Fn(u64) -> bool| {
        let known = setting(stem)?.effective().known()?;
        Some((holds(known.number()?), &known.origin))
    };
    let is_on = |stem| test(stem, &|number| number != 0);
    match flag {
        FirmwareFlag::Ethernet => {
            setting("LINK_TYPE")?.effective().known().map(|it| (it.name() != "IB", &it.origin))
        }
        FirmwareFlag::EthernetAtNextBoot => {
            setting("LINK_TYPE")?.next_boot.known().map(|next| (next.name() == "ETH", &next.origin))
        }
        FirmwareFlag::Dcbx => {
            // The agent needs both modes at ALL, which is 2.
            let modes = ["LLDP_NB_RX_MODE", "LLDP_NB_TX_MODE"].map(|mode| test(mode, &|number| number == 2));
            let hears = modes.into_iter().flatten().all(|(is_all, _)| is_all);
            is_on("LLDP_NB_DCBX").map(|(on, origin)| (on && hears, origin))
        }
        // Without the legacy flag the NIC may use round-trip times, or a program that was loaded into it.
        FirmwareFlag::OtherControl => {
            let of_card = |name: &str| port.firmware()?.settings.get(name)?.effective().known();
            match of_card("ROCE_CC_LEGACY_DCQCN") {
                Some(legacy) => Some((legacy.number()? == 0, &legacy.origin)),
                None => of_card("USER_PROGRAMMABLE_CC").map(|it| (it.number() != Some(0), &it.origin)),
            }
        }
        FirmwareFlag::OutOfOrder => {
            let known = port.firmware()?.settings.get("ROCE_ADAPTIVE_ROUTING_EN")?.effective().known()?;
            Some((known.number()? != 0, &known.origin))
        }
        FirmwareFlag::DcbxWilling => is_on("DCBX_WILLING"),
        FirmwareFlag::DcbxIeee => is_on("DCBX_IEEE"),
        FirmwareFlag::DcbxCee => is_on("DCBX_CEE"),
        FirmwareFlag::Dcqcn(priority) => test("ROCE_CC_PRIO_MASK", &|mask| mask >> priority.get() & 1 == 1),
    }
}

fn remedy(port: &HostPort<'_>, flag: FirmwareFlag) -> Option<Setting> {
    let (stem, value) = match flag {
        FirmwareFlag::Ethernet => ("LINK_TYPE", 2),
        FirmwareFlag::Dcbx => ("LLDP_NB_DCBX", 0),
        FirmwareFlag::DcbxWilling => ("DCBX_WILLING", 0),
        FirmwareFlag::Dcqcn(_) => ("ROCE_CC_PRIO_MASK", 255),
        _ => return None,
    };
    Some(Setting::Firmware { name: format!("{stem}_P{}", port.firmware_port()), value: value.to_string() })
}

fn impact(before: Option<&Setting>, after: &Setting) -> Impact {
    match (before, after) {
        // Firmware that gets DCBX back adopts the switch's PFC.
        (_, Setting::Pfc(_) | Setting::DcbxOwner(DcbxOwner::Firmware)) => Impact::LinkFlap,
        (Some(Setting::DscpMap(old)), Setting::DscpMap(new)) if old.is_empty() == new.is_empty() => {
            Impact::Hitless
        }
        (_, Setting::Mtu { .. } | Setting::Buffers(_) | Setting::DscpMap(_)) => Impact::QueueRestart,
        _ => Impact::Hitless,
    }
}

fn not_undoable(held: &State, after: &Setting) -> Option<&'static str> {
    let has_entry = |map: &DscpEntries, dscp| map.iter().any(|entry| entry.0 == dscp);
    Some(match (held.get(&after.key())?, after) {
        (Setting::DscpMap(old), Setting::DscpMap(new))
            if new.iter().any(|entry| !has_entry(old, entry.0)) =>
        {
            "the priority that the NIC held for a DSCP with no entry cannot be read, and after an undo it is 0"
        }
        (Setting::Buffers(_), _) => {
            "the firmware stops sizing the receive buffers, and an undo restores only their sizes"
        }
        (Setting::DcbxOwner(DcbxOwner::Firmware), _) => {
            "firmware that gets DCBX back is willing to adopt the switch's settings, whether or not it was"
        }
        (Setting::ForcedTos(_) | Setting::TosRules(_), _) => {
            "running queue pairs are marked anew at once, and those that had a class of their own do not get it back"
        }
        (Setting::Ets(old), _) if old.total_weight() > 100 => {
            "the driver misreports ETS weights of 0, so an undo has to guess which class had 100%"
        }
        (Setting::Dcqcn(DcqcnParameter::CnpPriorityMode, 1), _) => {
            "restoring np_cnp_prio_mode may clear np_cnp_prio, which that mode does not use"
        }
        _ => return None,
    })
}

/// MLNX_OFED builds a rule's mask in the wrong byte order, and takes a command of 100 bytes with its newline.
fn objection(held: &State, after: &Setting) -> Option<String> {
    let Setting::TosRules(rules) = after else { return None };
    let is_held =
        |rule| matches!(held.get(&Key::TosRules), Some(Setting::TosRules(old)) if old.contains(rule));
    rules.iter().filter(|rule| !is_held(rule)).find_map(|rule| match rule.destination {
        Some(network) if !network.prefix_len().is_multiple_of(8) => Some(format!(
            "the driver would match other addresses than {network}; use networks of /8, /16, /24 or /32"
        )),
        _ => {
            let longest = rule.command(Some(rule.tos)).len().max(rule.command(None).len());
            (longest >= 100).then(|| {
                format!("the rule for ToS {} is too long for the driver; give it one address", rule.tos)
            })
        }
    })
}

/// Both units are 8-bit counts, which MLNX_OFED lets wrap.
fn settable_cap(rate: BitRate) -> Result<u64, String> {
    match rate.mbps() {
        mbps @ ..26_000 => Ok(mbps.min(25_500) / 100 * 100_000),
        mbps @ 26_000..256_000 => Ok(mbps / 1000 * 1_000_000),
        _ => Err(format!("cannot cap a class at {rate}: most mlx5 drivers refuse or wrap a cap above 255G")),
    }
}

fn shows_mlnx_qos(port: &HostPort<'_>) -> bool {
    port.netdev.qos.pfc.readings().first().is_some_and(|pfc| pfc.origin.text().starts_with("enabled"))
}

/// Whether the user has it, going by the evidence. `dcb` is what everyone else has.
fn has_mlnx_qos(port: &HostPort<'_>) -> bool {
    shows_mlnx_qos(port) || port.netdev.qos.pfc.readings().is_empty() && !port.is_live()
}

fn mlxconfig(port: &HostPort<'_>, arguments: &str) -> String {
    let address = port.pci_address.or_else(|| port.firmware()?.pci_address.value().copied());
    let mut cards = port.host.devices.firmware.iter();
    let queried = cards
        .find(|(name, card)| !name.is_empty() && port.firmware().is_some_and(|own| std::ptr::eq(own, *card)));
    let name = port.rdma_device().or(queried.map(|(name, _)| name.as_str()));
    let device = address.map_or_else(|| word(name, "PCI_ADDRESS"), |address| address.to_string());
    format!("mlxconfig -d {device} {arguments}")
}

fn show(port: &HostPort<'_>, key: &Key) -> Option<String> {
    let name = netdev(port);
    // Only MLNX_OFED has the host-wide traffic class, and the files under `ecn`.
    let is_inbox = matches!(port.rdma.forced_tos.get(), Err(Gap::Unsupported));
    Some(match key {
        _ if *key == Key::RateCaps || key.is_dcb() && has_mlnx_qos(port) => format!("mlnx_qos -i {name}"),
        Key::CmTos if !is_inbox => {
            format!("cat {}/tc/1/traffic_class\ncma_roce_tos -d {}", rdma_directory(port), rdma_device(port))
        }
        Key::Reaction(_) if !is_inbox => format!("grep . /sys/class/net/{name}/ecn/roce_?p/enable/*"),
        Key::Reaction(_) | Key::Firmware(_) => mlxconfig(port, "-e query"),
        Key::Dcqcn(_) if is_inbox => format!("grep . {}/np_cnp_*", INBOX_FOLDER.replace("{}", "*")),
        Key::Dcqcn(_) => format!("grep . /sys/class/net/{name}/ecn/roce_np/cnp_*"),
        _ => return None,
    })
}

fn set(port: &HostPort<'_>, write: &Write) -> Option<String> {
    let ecn = |path: &str, value: u32| format!("echo {value} > /sys/class/net/{}/ecn/{path}", netdev(port));
    let flags = &port.netdev.dcqcn;
    let shows_ofed = flags.reaction.has_readings() || flags.notification.has_readings();
    let has_ofed = shows_ofed || port.firmware().is_none() && !port.is_live();
    Some(match *write {
        Write::Set(Setting::Firmware { ref name, ref value }) => {
            mlxconfig(port, &format!("-y set {name}={value}"))
        }
        Write::Set(Setting::ForcedTos(Some(tos))) => {
            format!("echo {tos} > {}/tc/1/traffic_class", rdma_directory(port))
        }
        Write::Set(Setting::Reaction(p, on)) if has_ofed => ecn(&format!("roce_rp/enable/{p}"), on.into()),
        Write::Set(Setting::Notification(p, on)) if has_ofed => {
            ecn(&format!("roce_np/enable/{p}"), on.into())
        }
        // A parameter is written where it was read.
        Write::Set(Setting::Dcqcn(parameter, value)) => {
            let is_in = |dcqcn: &Dcqcn| dcqcn.parameter(parameter).known().is_some();
            match port.pci_address.filter(|_| is_in(&port.pci.dcqcn)) {
                Some(address) => format!("echo {value} > {}", inbox_path(&address.to_string(), parameter)),
                None => ecn(parameter.ofed_path().filter(|_| is_in(flags))?, value),
            }
        }
        _ if has_mlnx_qos(port) => format!("mlnx_qos -i {} {}", netdev(port), mlnx_qos_options(port, write)?),
        _ => return None,
    })
}

fn mlnx_qos_options(port: &HostPort<'_>, write: &Write) -> Option<String> {
    let qos = &port.netdev.qos;
    Some(match *write {
        Write::AddDscp(dscp, p) if qos.trust.value() == Some(&Trust::Pcp) && dscp.default_priority() == p => {
            "--trust dscp".to_owned()
        }
        Write::AddDscp(dscp, priority) => format!("--dscp2prio set,{dscp},{priority}"),
        Write::DeleteDscp(dscp, priority) => format!("--dscp2prio del,{dscp},{priority}"),
        Write::Set(Setting::DcbxOwner(DcbxOwner::Host)) => "--dcbx os".to_owned(),
        Write::Set(Setting::Pfc(pfc)) => {
            format!("--pfc {}", join(Priority::all().map(|p| u8::from(pfc.contains(p))), ","))
        }
        Write::Set(Setting::Ets(ets)) => format!(
            "--prio_tc {} --tsa {} --tcbw {}",
            join(ets.class_of, ","),
            join(ets.scheduling, ","),
            join(ets.weight_percent, ",")
        ),
        // It takes only whole Gbit/s.
        Write::Set(Setting::RateCaps(kbps)) if kbps.iter().all(|cap| cap.is_multiple_of(1_000_000)) => {
            format!("--ratelimit {}", join(kbps.map(|cap| cap / 1_000_000), ","))
        }
        Write::Set(Setting::Buffers(buffers)) if qos.priority_buffer.value() == Some(&buffers.buffer_of) => {
            format!("--buffer_size {}", join(buffers.size_bytes, ","))
        }
        Write::Set(Setting::Buffers(buffers)) => format!("--prio2buffer {}", join(buffers.buffer_of, ",")),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_that_the_driver_would_wrap_is_refused() {
        assert_eq!(settable_cap(BitRate::from_mbps(255_000)), Ok(255_000_000));
        assert!(settable_cap(BitRate::from_mbps(256_000)).is_err_and(|why| why.contains("above 255G")));
    }
}
