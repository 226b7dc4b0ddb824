//! Commands that change a host port, in the tool that its user has.

use rocectl_model::host::{HostPort, Vendor};
use rocectl_model::text::join;
use rocectl_model::{Dscp, Priority, PrioritySet, Tos, TrafficClass};

use super::ask::{has_mlnx_qos, netdev, rdma_device, rdma_directory};
use super::marking::MarkedBy;

/// Said beside every command that changes the PFC mask.
pub const PFC_FLAPS: &str = "changing PFC takes the link down for a moment";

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

/// Makes every class with a priority share the link by weight, except that of the CNPs, which is strict.
pub fn share_by_weight(port: &HostPort<'_>, roce: PrioritySet, cnp: Option<Priority>) -> String {
    let cnp = cnp.filter(|&cnp| !roce.contains(cnp));
    let class_of = |priority| {
        if roce.contains(priority) {
            1
        } else if Some(priority) == cnp {
            2
        } else {
            0
        }
    };
    if has_mlnx_qos(port) {
        let classes = join(Priority::all().map(class_of), ",");
        let scheduling = "ets,ets,strict,strict,strict,strict,strict,strict";
        return format!(
            "mlnx_qos -i {} --prio_tc {classes} --tsa {scheduling} --tcbw 20,80,0,0,0,0,0,0",
            netdev(port)
        );
    }
    let moved = Priority::all().filter(|&priority| class_of(priority) > 0);
    let classes: String = moved.map(|priority| format!(" {priority}:{}", class_of(priority))).collect();
    format!(
        "dcb ets set dev {} tc-tsa all:strict 0:ets 1:ets tc-bw all:0 0:20 1:80 prio-tc all:0{classes}",
        netdev(port)
    )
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
    let has_ofed_files = port
        .netdev
        .dcqcn
        .reaction
        .iter()
        .chain(&port.netdev.dcqcn.notification)
        .any(|flag| flag.known().is_some());
    match port.vendor() {
        Some(Vendor::Broadcom) => {
            format!("# set ecn_enable to 0x1 under /sys/kernel/config/bnxt_re/{device}/ports/1/cc")
        }
        Some(Vendor::Intel) => format!("echo 1 > /sys/kernel/config/irdma/{device}/roce_dcqcn_enable"),
        _ if has_ofed_files || port.firmware().is_none() && !super::ask::is_live(port) => join(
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
    format!("mlxconfig -d {} set {}", super::ask::firmware_device(port), join(for_port, " "))
}

pub fn take_dcbx(port: &HostPort<'_>) -> String {
    if has_mlnx_qos(port) {
        format!("mlnx_qos -i {} --dcbx os", netdev(port))
    } else {
        format!("dcb dcbx set dev {} host ieee", netdev(port))
    }
}
