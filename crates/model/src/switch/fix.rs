//! Spells a change to one port in each platform's words.

use super::Switch;
use super::platform::Platform;
use super::port::SwitchPort;
use crate::text::join;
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
    /// Words that start with `YOUR_` stand for a name that is already in use.
    pub fn spell(&self, port: &SwitchPort, fix: Fix) -> Option<String> {
        let name = port_word(&port.name)?;
        // A member takes some settings from its channel.
        let owner = port.channel.value().map_or(Some(name), |channel| port_word(channel))?;
        match self.platform {
            Platform::Sonic => sonic(port, name, fix),
            Platform::Nvue => nvue(name, owner, fix),
            Platform::Eos => eos(port, name, owner, fix),
            Platform::Nxos => nxos(port, owner, fix),
            Platform::Junos => junos(port, owner, fix),
            Platform::Os10 => os10(name, fix),
            _ => None,
        }
    }
}

/// A switch's command line has no quoting to rely on, so a name that is not one plain word gets no command.
fn port_word(name: &str) -> Option<&str> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.:".contains(c));
    if name.ends_with('*') { Some("YOUR_PORT") } else { is_plain.then_some(name) }
}

/// The priorities to turn on, then those to turn off.
fn pfc_changes(port: &SwitchPort, wanted: PrioritySet) -> impl Iterator<Item = (Priority, bool)> {
    let now = port.pfc.priorities.value().copied().unwrap_or_default();
    let on = wanted.without(now).iter().map(|priority| (priority, true));
    on.chain(now.without(wanted).iter().map(|priority| (priority, false)))
}

fn sonic(port: &SwitchPort, name: &str, fix: Fix) -> Option<String> {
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
            format!("sonic-db-cli CONFIG_DB hset 'DSCP_TO_TC_MAP|YOUR_MAP' {dscp} {priority}")
        }
        Fix::Ecn { queue, min, max, percent } => {
            // Named for its values, so that it changes no profile that other queues use.
            let profile = format!("ECN_{}K_{}K_{percent}", kilobytes(min), kilobytes(max));
            format!(
                "sonic-db-cli CONFIG_DB hset 'WRED_PROFILE|{profile}' ecn ecn_all wred_green_enable true \
                 green_min_threshold {} green_max_threshold {} green_drop_probability {percent}\n\
                 sonic-db-cli CONFIG_DB hset 'QUEUE|{name}|{queue}' wred_profile {profile}",
                min.0, max.0,
            )
        }
        Fix::StrictQueue(queue) => format!(
            "sonic-db-cli CONFIG_DB hset 'SCHEDULER|ROCE_STRICT' type STRICT\n\
             sonic-db-cli CONFIG_DB hset 'QUEUE|{name}|{queue}' scheduler ROCE_STRICT",
        ),
        // A member's MTU is its channel's, and cannot be set on the port.
        Fix::Mtu(_) if port.channel.value().is_some() => return None,
        Fix::Mtu(mtu) => format!("sudo config interface mtu {name} {mtu}"),
        Fix::Watchdog => format!("sudo pfcwd start --action drop --restoration-time 400 {name} 400"),
        Fix::CableMetres(metres) => format!("sudo config interface cable-length {name} {metres}m"),
        Fix::GlobalPauseOff => return None,
    })
}

fn nvue(name: &str, owner: &str, fix: Fix) -> Option<String> {
    const GLOBAL: &str = "# if the port has a profile of its own, name that in place of default-global";
    Some(match fix {
        // Without a profile of its own, the port would go on with the global one.
        Fix::Pfc(wanted) if wanted.is_empty() => return None,
        // Named for its priorities, so that it changes no profile that other ports use.
        Fix::Pfc(wanted) => {
            let (profile, priorities) =
                (format!("pfc-{}", join(wanted.iter(), "-")), join(wanted.iter(), ","));
            format!(
                "nv set qos pfc {profile} switch-priority {priorities}\n\
                 nv set interface {name} qos pfc profile {profile}"
            )
        }
        Fix::Classify(dscp, priority) => format!(
            "{GLOBAL}\nnv set qos mapping default-global trust l3\n\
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
            format!("{GLOBAL}\n{}", join(settings.map(|setting| format!("{start} {queue} {setting}")), "\n"))
        }
        Fix::StrictQueue(queue) => {
            format!("{GLOBAL}\nnv set qos egress-scheduler default-global traffic-class {queue} mode strict")
        }
        Fix::Mtu(mtu) => format!("nv set interface {owner} link mtu {mtu}"),
        Fix::GlobalPauseOff => format!("nv unset interface {name} qos link-pause"),
        Fix::Watchdog => format!("nv set interface {name} qos pfc-watchdog state enable"),
        Fix::CableMetres(metres) => format!("{GLOBAL}\nnv set qos pfc default-global cable-length {metres}"),
    })
}

fn kilobytes(bytes: Bytes) -> u64 {
    bytes.0.div_ceil(1000)
}

fn eos(port: &SwitchPort, name: &str, owner: &str, fix: Fix) -> Option<String> {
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

fn nxos(port: &SwitchPort, name: &str, fix: Fix) -> Option<String> {
    // The built-in classes end in their number, but for the first.
    let ending = |number: u8| if number == 0 { "-default".to_owned() } else { number.to_string() };
    let queuing = |queue: u8, line: &str| {
        let queue = ending(queue);
        format!("policy-map type queuing YOUR_POLICY\n  class type queuing c-out-8q-q{queue}\n    {line}")
    };
    Some(match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => {
            format!("interface {name}\n  priority-flow-control mode off")
        }
        Fix::Pfc(wanted) => {
            let class = |(cos, on): (Priority, bool)| {
                let no = if on { "" } else { "no " };
                format!(
                    "\n  class type network-qos c-8q-nq{}\n    {no}pause pfc-cos {cos}",
                    ending(cos.get())
                )
            };
            let on_port = format!("interface {name}\n  priority-flow-control mode on");
            match join(pfc_changes(port, wanted).map(class), "") {
                classes if classes.is_empty() => on_port,
                classes => format!("policy-map type network-qos YOUR_POLICY{classes}\n{on_port}"),
            }
        }
        Fix::Classify(dscp, priority) => format!(
            "class-map type qos match-any dscp-{dscp}\n  match dscp {dscp}\n\
             policy-map type qos YOUR_POLICY\n  class dscp-{dscp}\n    set qos-group {priority}\n\
             interface {name}\n  service-policy type qos input YOUR_POLICY"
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

fn junos(port: &SwitchPort, name: &str, fix: Fix) -> Option<String> {
    const COS: &str = "set class-of-service";
    let profile = format!("{COS} congestion-notification-profile YOUR_PROFILE");
    Some(match fix {
        Fix::Pfc(wanted) if wanted.is_empty() => {
            format!("delete class-of-service interfaces {name} congestion-notification-profile")
        }
        // Which statements to delete depends on code points that we do not keep.
        Fix::Pfc(wanted) if pfc_changes(port, wanted).any(|(_, on)| !on) => return None,
        Fix::Pfc(wanted) => {
            let class = |priority| {
                format!("{COS} forwarding-classes class YOUR_CLASS no-loss pfc-priority {priority}\n")
            };
            let classes = join(wanted.iter().map(class), "");
            format!("{classes}{COS} interfaces {name} congestion-notification-profile YOUR_PROFILE")
        }
        Fix::Classify(dscp, _) => format!(
            "{COS} classifiers dscp YOUR_CLASSIFIER forwarding-class YOUR_CLASS loss-priority low code-points {0:06b}\n\
             {COS} interfaces {name} unit 0 classifiers dscp YOUR_CLASSIFIER",
            dscp.get()
        ),
        Fix::Ecn { percent, .. } => format!(
            "{COS} drop-profiles roce-ecn interpolate fill-level [ 55 90 ] drop-probability [ 0 {percent} ]\n\
             {COS} schedulers YOUR_SCHEDULER drop-profile-map loss-priority any protocol any drop-profile roce-ecn\n\
             {COS} schedulers YOUR_SCHEDULER explicit-congestion-notification"
        ),
        Fix::StrictQueue(_) => format!("{COS} schedulers YOUR_SCHEDULER priority strict-high"),
        Fix::Mtu(mtu) => {
            format!("set interfaces {name} mtu {}", mtu.saturating_add(Platform::Junos.frame_overhead()))
        }
        Fix::GlobalPauseOff => format!("set interfaces {name} ether-options no-flow-control"),
        Fix::Watchdog => format!("{profile} pfc-watchdog"),
        Fix::CableMetres(metres) => format!("{profile} input cable-length {metres}"),
    })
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
            "trust dscp-map YOUR_MAP\n  qos-group {priority} dscp {dscp}\ninterface {name}\n  trust-map dscp YOUR_MAP"
        ),
        Fix::Ecn { min, max, percent, .. } => format!(
            "wred roce-ecn\n  random-detect color green minimum-threshold {} maximum-threshold {} \
             drop-probability {percent}\n  random-detect ecn\n\
             policy-map type queuing YOUR_POLICY\n  class YOUR_CLASS\n    random-detect roce-ecn",
            kilobytes(min),
            kilobytes(max)
        ),
        Fix::StrictQueue(_) => {
            "policy-map type queuing YOUR_POLICY\n  class YOUR_CLASS\n    priority".to_owned()
        }
        Fix::Mtu(mtu) => {
            format!("interface {name}\n  mtu {}", mtu.saturating_add(Platform::Os10.frame_overhead()))
        }
        Fix::GlobalPauseOff => {
            format!("interface {name}\n  flowcontrol transmit off\n  flowcontrol receive off")
        }
        Fix::Watchdog | Fix::CableMetres(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Fact, Origin};

    fn spelt(platform: Platform, name: &str, has: u8, fix: Fix) -> Option<String> {
        let mut port = SwitchPort::named(name);
        port.pfc.priorities = Fact::new(PrioritySet(has), Origin::new("f", None, ""));
        Switch { platform, ..Switch::default() }.spell(&port, fix)
    }

    #[test]
    fn a_name_that_could_hold_a_command_gets_no_commands() {
        use Platform::*;
        for platform in [Sonic, Nvue, Eos, Nxos, Junos, Os10] {
            assert!(spelt(platform, "et-0/0/1:2", 0, Fix::Mtu(9000)).unwrap().contains("et-0/0/1:2"));
            for name in ["Eth1/1 ; reload", "swp1\nreboot", "$(reboot)", "a'b", "-rf"] {
                assert_eq!(spelt(platform, name, 0, Fix::Mtu(9000)), None, "{platform} {name}");
            }
        }
    }

    #[test]
    fn narrowing_pfc_turns_the_other_priorities_off_or_says_nothing() {
        let narrowed = |platform| spelt(platform, "Ethernet1", 0b1001, Fix::Pfc(PrioritySet(0b1000)));
        assert!(narrowed(Platform::Nxos).unwrap().contains("c-8q-nq-default\n    no pause pfc-cos 0"));
        assert!(narrowed(Platform::Eos).unwrap().ends_with("priority 0 drop"));
        assert_eq!(narrowed(Platform::Junos), None);
    }
}
