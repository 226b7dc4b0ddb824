//! A design's files.

use super::{Cabling, Design, Host, Peer, Switch};

/// A healthy host of the examples, whose names and numbers are replaced.
const HOST: &str = include_str!("../../../examples/fabric/healthy/gpu-1.txt");

impl Design {
    /// Each file's name and text.
    pub fn files(&self) -> Vec<(String, String)> {
        let mut files = vec![self.plan()];
        files.extend(
            self.hosts
                .iter()
                .enumerate()
                .map(|(index, host)| (format!("{}.txt", host.name), self.host(index, host))),
        );
        for switch in &self.switches {
            if switch.is_nxos {
                files.push((format!("{}.cfg", switch.name), self.nxos(switch)));
            } else {
                files.push((format!("{}.json", switch.name), self.config_db(switch)));
                files.push((format!("{}-counters.txt", switch.name), self.pfc_counters(switch)));
            }
        }
        files
    }

    fn plan(&self) -> (String, String) {
        let cables = self.links.iter().map(|link| {
            let ((a, a_port), (b, b_port)) = (self.names(Peer::Switch(link.near)), self.names(link.far));
            match self.shape.cabling {
                Cabling::Spreadsheet => {
                    format!("{a},{a_port},{},{b_port},{}\n", b.to_uppercase(), link.metres)
                }
                Cabling::Graphviz => format!("  \"{a}\":\"{a_port}\" -- \"{b}.example.com\":\"{b_port}\"\n"),
            }
        });
        let cables: String = cables.collect();
        match self.shape.cabling {
            Cabling::Spreadsheet => {
                ("cabling.csv".into(), format!("Switch,Port,Peer,Peer port,Length (m)\n{cables}"))
            }
            Cabling::Graphviz => ("topology.dot".into(), format!("graph fabric {{\n{cables}}}\n")),
        }
    }

    fn host(&self, index: usize, host: &Host) -> String {
        let on_priority = |priority: u8| {
            (0..8).map(|it| format!("{}", u8::from(it == priority))).collect::<Vec<_>>().join("   ")
        };
        let class = |priority: u8, percent: u8| {
            format!("tc: {priority} ratelimit: unlimited, tsa: ets, bw: {percent}%")
        };
        let text = HOST
            .replace("gpu-1", &host.name)
            .replace("28.43.1014", host.firmware)
            .replace("5e:10:00:01", &format!("5e:10:01:{index:02x}"))
            .replace("10.1.1.2/", &format!("10.2.{index}.2/"))
            .replace("100000Mb/s", &format!("{}Mb/s", self.shape.gbps * 1000))
            .replace("tclass=106", &format!("tclass={}", self.shape.dscp * 4 + 2))
            .replace("\n106\n", &format!("\n{}\n", self.shape.dscp * 4 + 2))
            .replace(&on_priority(3), &on_priority(self.priority()));
        text.replace(&class(3, 90), &class(3, 0))
            .replace(&class(self.priority(), 0), &class(self.priority(), 90))
    }

    fn nxos(&self, switch: &Switch) -> String {
        let (name, dscp, class) = (&switch.name, self.shape.dscp, self.priority());
        let ports = switch.ports.iter().enumerate().map(|(index, port)| {
            let mode = if port.awaits_dcbx { "auto" } else { "on" };
            let pause = if port.global_pause { "  flowcontrol send on\n" } else { "" };
            format!(
                "interface {}\n  priority-flow-control mode {mode}\n  priority-flow-control watch-dog-interval on\n{pause}  \
                 speed {}\n  mtu {}\n  service-policy type qos input ROCE\n  {}shutdown\n",
                switch.port_name(index),
                self.shape.gbps * 1000,
                port.mtu,
                if port.is_up { "no " } else { "" },
            )
        });
        let ports: String = ports.collect();
        format!(
            "\
!Command: show running-config
version 10.4(3) Bios:version 01.09
hostname {name}
feature lldp
policy-map type network-qos LOSSLESS
  class type network-qos c-8q-nq{class}
    pause pfc-cos {class}
    mtu 9216
class-map type qos match-any ROCE
  match dscp {dscp}
class-map type qos match-any CNP
  match dscp 48
policy-map type qos ROCE
  class ROCE
    set qos-group {class}
  class CNP
    set qos-group 7
policy-map type queuing EGRESS
  class type queuing c-out-8q-q7
    priority level 1
  class type queuing c-out-8q-q{class}
    bandwidth remaining percent 90
    random-detect minimum-threshold 150 kbytes maximum-threshold 1500 kbytes drop-probability 20 weight 0 ecn
  class type queuing c-out-8q-q-default
    bandwidth remaining percent 10
system qos
  service-policy type network-qos LOSSLESS
  service-policy type queuing output EGRESS
priority-flow-control watch-dog-interval on
{ports}"
        )
    }
}
