//! Commands that change a host port, in the tool that its user has.

use rocectl_model::host::{Dcqcn, DcqcnParameter, HostPort, Netdev, Vendor};
use rocectl_model::text::join;
use rocectl_model::{Dscp, Priority, PrioritySet, Tos, TrafficClass};

use super::ask::{firmware_device, has_mlnx_qos, is_live, netdev, rdma_device, rdma_directory, word};
use super::marking::{self, MarkedBy};

/// Said beside every command that changes the PFC mask.
pub const PFC_FLAPS: &str = "changing PFC takes the link down for a moment";

/// A round interface MTU that gives RoCE its largest.
pub const FULL_ROCE_MTU: u32 = 4200;

pub fn set_pfc(port: &HostPort<'_>, pfc: PrioritySet) -> String {
    if has_mlnx_qos(port) {
        let flags = Priority::all().map(|priority| u8::from(pfc.contains(priority)));
        return format!("mlnx_qos -i {} --pfc {}", netdev(port), join(flags, ","));
    }
    let enabled: String = pfc.iter().map(|priority| format!(" {priority}:on")).collect();
    format!("dcb pfc set dev {} prio-pfc all:off{enabled}", netdev(port))
}

pub fn map_dscp(port: &HostPort<'_>, dscp: Dscp, priority: Priority) -> String {
    if has_mlnx_qos(port) {
        format!("mlnx_qos -i {} --dscp2prio set,{dscp},{priority}", netdev(port))
    } else {
        format!("dcb app replace dev {} dscp-prio {dscp}:{priority}", netdev(port))
    }
}

pub fn trust_dscp(port: &HostPort<'_>, dscp: Dscp, priority: Priority) -> String {
    match (has_mlnx_qos(port), dscp.default_priority() == priority) {
        (true, true) => format!("mlnx_qos -i {} --trust dscp", netdev(port)),
        _ => map_dscp(port, dscp, priority),
    }
}

/// Sets the ToS in the place that gave the present one.
pub fn set_tos(port: &HostPort<'_>, by: &MarkedBy, tos: Tos) -> Option<String> {
    let device = rdma_device(port);
    let folder = format!("/sys/kernel/config/rdma_cm/{device}");
    Some(match by {
        MarkedBy::Host => format!("echo {tos} > {}/tc/1/traffic_class", rdma_directory(port)),
        MarkedBy::ConnectionManager => {
            format!("mkdir -p {folder} && echo {tos} > {folder}/ports/1/default_roce_tos")
        }
        MarkedBy::Variable(name) => crate::job::assign(name, tos),
        MarkedBy::AddressRule | MarkedBy::Driver | MarkedBy::User => return None,
    })
}

/// Gives RoCE and each other lossless priority a weighted class, CNPs a strict one, and the rest class 0.
pub fn share_by_weight(port: &HostPort<'_>, roce: PrioritySet) -> String {
    const LOSSLESS_PERCENT: usize = 80;
    const MOST_LOSSLESS_CLASSES: usize = 6;
    let cnp = marking::likely_cnp_priority(port).filter(|&cnp| !roce.contains(cnp));
    let pfc = port.netdev.qos.pfc.value().copied().filter(|&pfc| pfc != PrioritySet::ALL).unwrap_or_default();
    let others = pfc.without(roce).iter().filter(|&priority| Some(priority) != cnp);
    let weighted: Vec<Priority> = roce.iter().chain(others).take(MOST_LOSSLESS_CLASSES).collect();

    let share = LOSSLESS_PERCENT / weighted.len().max(1);
    let mut weights = vec![100 - share * weighted.len()];
    weights.resize(1 + weighted.len(), share);
    let classes: Vec<(Priority, usize)> = weighted.into_iter().chain(cnp).zip(1..).collect();
    let name = netdev(port);
    if has_mlnx_qos(port) {
        let class_of = |priority| classes.iter().find(|it| it.0 == priority).map_or(0, |it| it.1);
        return format!(
            "mlnx_qos -i {name} --prio_tc {} --tsa {} --tcbw {}",
            join(Priority::all().map(class_of), ","),
            join((0..8).map(|class| if class < weights.len() { "ets" } else { "strict" }), ","),
            join((0..8).map(|class| weights.get(class).unwrap_or(&0)), ","),
        );
    }
    format!(
        "dcb ets set dev {name} tc-tsa all:strict {} tc-bw all:0 {} prio-tc all:0 {}",
        join((0..weights.len()).map(|class| format!("{class}:ets")), " "),
        join(weights.iter().enumerate().map(|(class, weight)| format!("{class}:{weight}")), " "),
        join(classes.iter().map(|(priority, class)| format!("{priority}:{class}")), " "),
    )
}

/// Raises, from the bottom up, the interfaces on RoCE's way that are below `mtu`. It lowers none.
pub fn raise_mtu(port: &HostPort<'_>, mtu: u32) -> String {
    // A bond sets its members'.
    let base = port.bond().map_or((netdev(port), port.netdev), |(name, bond)| (word(Some(name), ""), bond));
    let is_between = |upper: &Netdev| !upper.is_vlan() && !upper.is_bond();
    let between = port.uppers.iter().filter(|(_, upper)| is_between(upper));
    let between = between.map(|&(name, upper)| (word(Some(name), ""), upper));
    let vlan = port
        .limiting_vlan()
        .map(|(name, vlan)| (word(Some(name).filter(|_| port.vlans().count() == 1), "ROCE_VLAN"), vlan));
    let low = [base].into_iter().chain(between).chain(vlan).filter(|(_, it)| it.mtu.value() < Some(&mtu));
    join(low.map(|(name, _)| format!("ip link set dev {name} mtu {mtu}")), "\n")
}

/// Writes a ConnectX parameter where it was read. Empty for other NICs.
pub fn set_dcqcn(port: &HostPort<'_>, parameter: DcqcnParameter, value: u8) -> String {
    let is_in = |dcqcn: &Dcqcn| dcqcn.parameter(parameter).known().is_some();
    match (port.pci_address, parameter.ofed_path()) {
        _ if !matches!(port.vendor(), None | Some(Vendor::ConnectX)) => String::new(),
        (Some(address), _) if is_in(&port.pci.dcqcn) => {
            format!("echo {value} > /sys/kernel/debug/mlx5/{address}/cc_params/{}", parameter.debugfs_name())
        }
        (_, Some(path)) if is_in(&port.netdev.dcqcn) => {
            format!("echo {value} > /sys/class/net/{}/ecn/{path}", netdev(port))
        }
        _ => String::new(),
    }
}

/// Always `mlnx_qos`: before iproute2 6.18, `dcb` sets rates 125 times too high.
pub fn remove_rate_cap(port: &HostPort<'_>, class: TrafficClass) -> String {
    let whole_gbps = |other: TrafficClass| {
        let cap = port.netdev.qos.classes[other.index()].rate_cap.value().and_then(|cap| cap.0);
        cap.filter(|_| other != class).map_or(0, |rate| rate.mbps().div_ceil(1000))
    };
    format!("mlnx_qos -i {} --ratelimit {}", netdev(port), join(TrafficClass::all().map(whole_gbps), ","))
}

/// `role` is `rp` for the sender's half and `np` for the receiver's.
pub fn enable_dcqcn(port: &HostPort<'_>, role: &str, priorities: PrioritySet) -> String {
    let device = rdma_device(port);
    let files = &port.netdev.dcqcn;
    let has_ofed_files = files.reaction.iter().chain(&files.notification).any(|flag| flag.known().is_some());
    match port.vendor() {
        _ if priorities.is_empty() => String::new(),
        Some(Vendor::Amd) => "# on AMD NICs this is set with nicctl".to_owned(),
        Some(Vendor::Broadcom) => {
            format!("# set ecn_enable to 0x1 under /sys/kernel/config/bnxt_re/{device}/ports/1/cc")
        }
        Some(Vendor::Intel) => format!("echo 1 > /sys/kernel/config/irdma/{device}/roce_dcqcn_enable"),
        _ if has_ofed_files || port.firmware().is_none() && !is_live(port) => join(
            priorities.iter().map(|priority| {
                format!("echo 1 > /sys/class/net/{}/ecn/roce_{role}/enable/{priority}", netdev(port))
            }),
            "\n",
        ),
        _ => format!("{}    # needs a reboot", set_firmware(port, &["ROCE_CC_PRIO_MASK=255"])),
    }
}

/// Each setting is `NAME=value`, without the port's suffix.
pub fn set_firmware(port: &HostPort<'_>, settings: &[&str]) -> String {
    let for_port =
        settings.iter().map(|setting| setting.replace('=', &format!("_P{}=", port.firmware_port())));
    format!("mlxconfig -d {} set {}", firmware_device(port), join(for_port, " "))
}

pub fn take_dcbx(port: &HostPort<'_>) -> String {
    if has_mlnx_qos(port) {
        format!("mlnx_qos -i {} --dcbx os", netdev(port))
    } else {
        format!("dcb dcbx set dev {} host ieee", netdev(port))
    }
}
