//! Spells a change to one port in each platform's words.

use super::Switch;
use super::platform::Platform;
use super::port::SwitchPort;
use crate::text::{join, printable, shell_word};
use crate::units::{Bytes, Dscp, Priority, PrioritySet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fix {
    /// PFC on for exactly these priorities, without waiting for DCBX.
    Pfc(PrioritySet),
    /// Trust DSCP, and give this one the class of this priority.
    Classify(Dscp, Priority),
    Ecn {
        queue: u8,
        min: Bytes,
        max: Bytes,
        percent: u8,
    },
    StrictQueue(u8),
    /// The largest IP packet.
    Mtu(u32),
    GlobalPauseOff,
    Watchdog,
    CableMetres(u32),
}

impl Switch {
    /// The commands for a fix, with inner lines indented, or `None` if the platform has none that we know.
    ///
    /// Words in capitals stand for the name of a policy or profile that is already in use.
    pub fn spell(&self, port: &SwitchPort, fix: Fix) -> Option<String> {
        // A member takes these settings from its channel.
        let owner = printable(port.channel.value().unwrap_or(&port.name));
        match self.platform {
            Platform::Sonic => sonic(port, fix),
            Platform::Nvue => Some(nvue(port, fix)),
            Platform::Eos => eos(port, &owner, fix),
            Platform::Nxos => nxos(&owner, fix),
            Platform::Junos => Some(junos(&owner, fix)),
            Platform::Os10 => os10(&printable(&port.name), fix),
            _ => None,
        }
    }
}

/// The priorities to turn on, then those to turn off.
fn pfc_changes(port: &SwitchPort, wanted: PrioritySet) -> impl Iterator<Item = (Priority, bool)> {
    let now = port.pfc.priorities.value().copied().unwrap_or_default();
    let on = wanted.without(now).iter().map(|priority| (priority, true));
    on.chain(now.without(wanted).iter().map(|priority| (priority, false)))
}

fn sonic(port: &SwitchPort, fix: Fix) -> Option<String> {
    let name = shell_word(&port.name);
    Some(match fix {
        Fix::Pfc(wanted) => {
            let command = |(priority, on)| {
                format!(
                    "sudo config interface pfc priority {name} {priority} {}",
                    if on { "on" } else { "off" }
                )
            };
            join(pfc_changes(port, wanted).map(command), "\n")
        }
        Fix::Classify(dscp, priority) => {
            format!("sonic-db-cli CONFIG_DB hset 'DSCP_TO_TC_MAP|MAP' {dscp} {priority}")
        }
        Fix::Ecn { queue, min, max, percent } => format!(
            "sonic-db-cli CONFIG_DB hset 'WRED_PROFILE|ROCE_ECN' ecn ecn_all wred_green_enable true \
             green_min_threshold {} green_max_threshold {} green_drop_probability {percent}\n\
             sonic-db-cli CONFIG_DB hset {} wred_profile ROCE_ECN",
            min.0,
            max.0,
            shell_word(&format!("QUEUE|{}|{queue}", port.name)),
        ),
        Fix::StrictQueue(queue) => format!(
            "sonic-db-cli CONFIG_DB hset 'SCHEDULER|ROCE_STRICT' type STRICT\n\
             sonic-db-cli CONFIG_DB hset {} scheduler ROCE_STRICT",
            shell_word(&format!("QUEUE|{}|{queue}", port.name)),
        ),
        Fix::Mtu(mtu) => format!("sudo config interface mtu {name} {mtu}"),
        Fix::Watchdog => format!("sudo pfcwd start --action drop --restoration-time 400 {name} 400"),
        Fix::CableMetres(metres) => format!("sudo config interface cable-length {name} {metres}m"),
        Fix::GlobalPauseOff => return None,
    })
}

fn nvue(port: &SwitchPort, fix: Fix) -> String {
    let name = shell_word(&port.name);
    match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => format!("nv unset interface {name} qos pfc"),
        Fix::Pfc(wanted) => format!(
            "nv set qos pfc roce switch-priority {}\nnv set interface {name} qos pfc profile roce",
            join(wanted.iter(), ",")
        ),
        Fix::Classify(dscp, priority) => format!(
            "nv set qos mapping default-global trust l3\n\
             nv set qos mapping default-global dscp {dscp} switch-priority {priority}"
        ),
        Fix::Ecn { queue, min, max, percent } => {
            let settings = [
                format!("min-threshold {}", min.0),
                format!("max-threshold {}", max.0),
                format!("probability {percent}"),
                "ecn enable".to_owned(),
            ];
            let start = "nv set qos congestion-control default-global traffic-class";
            join(settings.map(|setting| format!("{start} {queue} {setting}")), "\n")
        }
        Fix::StrictQueue(queue) => {
            format!("nv set qos egress-scheduler default-global traffic-class {queue} mode strict")
        }
        Fix::Mtu(mtu) => {
            format!(
                "nv set interface {} link mtu {mtu}",
                shell_word(port.channel.value().unwrap_or(&port.name))
            )
        }
        Fix::GlobalPauseOff => format!("nv unset interface {name} qos link-pause"),
        Fix::Watchdog => format!("nv set interface {name} qos pfc-watchdog state enable"),
        Fix::CableMetres(metres) => format!("nv set qos pfc default-global cable-length {metres}"),
    }
}

fn kilobytes(bytes: Bytes) -> u64 {
    bytes.0.div_ceil(1000)
}

fn eos(port: &SwitchPort, owner: &str, fix: Fix) -> Option<String> {
    let name = printable(&port.name);
    Some(match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => format!("interface {name}\n  no priority-flow-control"),
        Fix::Pfc(wanted) => {
            let line = |(priority, on)| {
                format!(
                    "\n  priority-flow-control priority {priority} {}",
                    if on { "no-drop" } else { "drop" }
                )
            };
            format!(
                "interface {name}\n  priority-flow-control on{}",
                join(pfc_changes(port, wanted).map(line), "")
            )
        }
        Fix::Classify(dscp, priority) => {
            format!("qos map dscp {dscp} to traffic-class {priority}\ninterface {owner}\n  qos trust dscp")
        }
        Fix::Ecn { queue, min, max, percent } => format!(
            "interface {name}\n  tx-queue {queue}\n    random-detect ecn minimum-threshold {} kbytes \
             maximum-threshold {} kbytes max-mark-probability {percent}",
            kilobytes(min),
            kilobytes(max)
        ),
        Fix::StrictQueue(queue) => format!("interface {name}\n  tx-queue {queue}\n    priority strict"),
        Fix::Mtu(mtu) => format!("interface {owner}\n  mtu {mtu}"),
        Fix::GlobalPauseOff => format!("interface {name}\n  flowcontrol send off\n  flowcontrol receive off"),
        Fix::Watchdog => "priority-flow-control pause watchdog default timeout 0.4\n\
                          priority-flow-control pause watchdog action drop"
            .to_owned(),
        Fix::CableMetres(_) => return None,
    })
}

fn nxos(name: &str, fix: Fix) -> Option<String> {
    let queuing = |queue: u8, line: &str| {
        let queue = if queue == 0 { "-default".to_owned() } else { queue.to_string() };
        format!("policy-map type queuing POLICY\n  class type queuing c-out-8q-q{queue}\n    {line}")
    };
    Some(match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => {
            format!("interface {name}\n  priority-flow-control mode off")
        }
        Fix::Pfc(wanted) => {
            let class = |cos| format!("\n  class type network-qos c-8q-nq{cos}\n    pause pfc-cos {cos}");
            format!(
                "policy-map type network-qos POLICY{}\ninterface {name}\n  priority-flow-control mode on",
                join(wanted.iter().map(class), "")
            )
        }
        Fix::Classify(dscp, priority) => format!(
            "class-map type qos match-any dscp-{dscp}\n  match dscp {dscp}\n\
             policy-map type qos POLICY\n  class dscp-{dscp}\n    set qos-group {priority}\n\
             interface {name}\n  service-policy type qos input POLICY"
        ),
        Fix::Ecn { queue, min, max, percent } => queuing(
            queue,
            &format!(
                "random-detect minimum-threshold {} kbytes maximum-threshold {} kbytes \
                 drop-probability {percent} weight 0 ecn",
                kilobytes(min),
                kilobytes(max)
            ),
        ),
        Fix::StrictQueue(queue) => queuing(queue, "priority level 1"),
        Fix::Mtu(mtu) => format!("interface {name}\n  mtu {mtu}"),
        Fix::GlobalPauseOff => format!("interface {name}\n  flowcontrol send off\n  flowcontrol receive off"),
        Fix::Watchdog => format!(
            "priority-flow-control watch-dog-interval on\n\
             interface {name}\n  priority-flow-control watch-dog-interval on"
        ),
        Fix::CableMetres(_) => return None,
    })
}

fn junos(name: &str, fix: Fix) -> String {
    const COS: &str = "set class-of-service";
    let profile = format!("{COS} congestion-notification-profile PROFILE");
    match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => {
            format!("delete class-of-service interfaces {name} congestion-notification-profile")
        }
        Fix::Pfc(wanted) => {
            let class =
                |priority| format!("{COS} forwarding-classes class CLASS no-loss pfc-priority {priority}\n");
            let classes = join(wanted.iter().map(class), "");
            format!("{classes}{COS} interfaces {name} congestion-notification-profile PROFILE")
        }
        Fix::Classify(dscp, _) => format!(
            "{COS} classifiers dscp CLASSIFIER forwarding-class CLASS loss-priority low code-points {0:06b}\n\
             {COS} interfaces {name} unit 0 classifiers dscp CLASSIFIER",
            dscp.get()
        ),
        Fix::Ecn { percent, .. } => format!(
            "{COS} drop-profiles roce-ecn interpolate fill-level [ 55 90 ] drop-probability [ 0 {percent} ]\n\
             {COS} schedulers SCHEDULER drop-profile-map loss-priority any protocol any drop-profile roce-ecn\n\
             {COS} schedulers SCHEDULER explicit-congestion-notification"
        ),
        Fix::StrictQueue(_) => format!("{COS} schedulers SCHEDULER priority strict-high"),
        Fix::Mtu(mtu) => {
            format!("set interfaces {name} mtu {}", mtu.saturating_add(Platform::Junos.frame_overhead()))
        }
        Fix::GlobalPauseOff => format!("set interfaces {name} ether-options no-flow-control"),
        Fix::Watchdog => format!("{profile} pfc-watchdog"),
        Fix::CableMetres(metres) => format!("{profile} input cable-length {metres}"),
    }
}

fn os10(name: &str, fix: Fix) -> Option<String> {
    Some(match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => format!("interface {name}\n  no priority-flow-control"),
        Fix::Pfc(wanted) => format!(
            "class-map type network-qos roce\n  match qos-group {0}\n\
             policy-map type network-qos roce\n  class roce\n    pause\n    pfc-cos {0}\n\
             interface {name}\n  service-policy input type network-qos roce\n  priority-flow-control mode on",
            join(wanted.iter(), ",")
        ),
        Fix::Classify(dscp, priority) => format!(
            "trust dscp-map MAP\n  qos-group {priority} dscp {dscp}\ninterface {name}\n  trust-map dscp MAP"
        ),
        Fix::Ecn { min, max, percent, .. } => format!(
            "wred roce-ecn\n  random-detect color green minimum-threshold {} maximum-threshold {} \
             drop-probability {percent}\n  random-detect ecn\n\
             policy-map type queuing POLICY\n  class CLASS\n    random-detect roce-ecn",
            kilobytes(min),
            kilobytes(max)
        ),
        Fix::StrictQueue(_) => "policy-map type queuing POLICY\n  class CLASS\n    priority".to_owned(),
        Fix::Mtu(mtu) => {
            format!("interface {name}\n  mtu {}", mtu.saturating_add(Platform::Os10.frame_overhead()))
        }
        Fix::GlobalPauseOff => {
            format!("interface {name}\n  flowcontrol transmit off\n  flowcontrol receive off")
        }
        Fix::Watchdog | Fix::CableMetres(_) => return None,
    })
}
