//! A SONiC switch's `config_db.json` and counters. Each port has maps and profiles of its own.

use serde_json::{Value, json};

use super::{Design, Ecn, Port, Switch};

fn map(size: u8, to: impl Fn(u8) -> u8) -> Value {
    (0..size).map(|from| (from.to_string(), json!(to(from).to_string()))).collect()
}

impl Design {
    pub(super) fn config_db(&self, switch: &Switch) -> String {
        let mut db = json!({
            "DEVICE_METADATA": {"localhost": {"hostname": switch.name, "hwsku": "Generated"}},
            "BUFFER_POOL": {"ingress_lossless_pool": {"type": "ingress", "mode": "dynamic", "size": "32000000"}},
            "BUFFER_PROFILE": {"lossy": {"pool": "ingress_lossless_pool", "size": "0", "dynamic_th": "3"}},
            "MAP_PFC_PRIORITY_TO_QUEUE": {"SAME": map(8, |priority| priority)},
            "SCHEDULER": {"shared": {"type": "DWRR", "weight": "50"}, "first": {"type": "STRICT"}},
            "PFC_WD": {"GLOBAL": {"POLL_INTERVAL": "200"}},
        });
        for (index, port) in switch.ports.iter().enumerate() {
            self.add_port(&mut db, &switch.port_name(index), port);
        }
        serde_json::to_string_pretty(&db).unwrap()
    }

    fn add_port(&self, db: &mut Value, name: &str, port: &Port) {
        let roce = port.roce_class.unwrap_or(self.priority());
        let pfc = port.pfc.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
        db["PORT"][name] = json!({
            "admin_status": if port.is_up { "up" } else { "down" },
            "mtu": port.mtu.to_string(),
            "speed": (self.shape.gbps * 1000).to_string(),
        });
        db["CABLE_LENGTH"]["AZURE"][name] = json!("40m");
        db["PORT_QOS_MAP"][name] = json!({
            "dscp_to_tc_map": name, "tc_to_pg_map": name, "tc_to_queue_map": name, "pfc_to_queue_map": "SAME",
        });
        if !pfc.is_empty() {
            db["PORT_QOS_MAP"][name]["pfc_enable"] = json!(pfc);
            db["PORT_QOS_MAP"][name]["pfcwd_sw_enable"] = json!(pfc);
        }
        db["DSCP_TO_TC_MAP"][name] = map(64, |dscp| match port.roce_class {
            Some(class) if dscp == self.shape.dscp => class,
            Some(_) if dscp == 48 => port.cnp_class,
            Some(_) if dscp == 40 => 5,
            _ => 0,
        });
        db["TC_TO_PRIORITY_GROUP_MAP"][name] =
            map(8, |class| if port.pfc.contains(&class) { class } else { 0 });
        db["TC_TO_QUEUE_MAP"][name] =
            map(8, |class| if port.merged_class == Some(class) { roce } else { class });

        db["BUFFER_PROFILE"][name] = json!({
            "pool": "ingress_lossless_pool", "dynamic_th": "-4", "xon": "19456",
            "xoff": port.headroom_bytes.to_string(), "size": (port.headroom_bytes + 19_456).to_string(),
        });
        db["BUFFER_PG"][format!("{name}|0")] = json!({"profile": "lossy"});
        for group in port.pfc.iter().filter(|&&group| group != 0) {
            db["BUFFER_PG"][format!("{name}|{group}")] = json!({"profile": name});
        }

        for queue in 0..8 {
            db["QUEUE"][format!("{name}|{queue}")] =
                json!({"scheduler": if queue == 6 { "first" } else { "shared" }});
        }
        if port.ecn != Ecn::Off {
            db["QUEUE"][format!("{name}|{roce}")]["wred_profile"] = json!(name);
        }
        if port.ecn != Ecn::UndefinedProfile {
            db["WRED_PROFILE"][name] = json!({
                "ecn": if port.ecn == Ecn::Drops { "ecn_none" } else { "ecn_all" },
                "wred_green_enable": "true",
                "green_min_threshold": port.ecn_min_bytes.to_string(),
                "green_max_threshold": (port.ecn_min_bytes * 4).to_string(),
                "green_drop_probability": "20",
            });
        }
        if port.has_watchdog {
            db["PFC_WD"][name] =
                json!({"action": "drop", "detection_time": "200", "restoration_time": "200"});
        }
        if let Some(peer) = &port.intended_peer {
            db["DEVICE_NEIGHBOR"][name] = json!({"name": peer, "port": "Ethernet0"});
        }
    }

    /// Two readings of `show pfc counters`, ten seconds apart, over old totals.
    pub(super) fn pfc_counters(&self, switch: &Switch) -> String {
        let table = |heading: &str, pauses: &dyn Fn(&Port) -> u64| {
            let row = |name: &str, cell: &dyn Fn(u8) -> String| {
                format!(
                    "{name:>12}{}\n",
                    (0..8).map(|priority| format!("{:>10}", cell(priority))).collect::<String>()
                )
            };
            let ports = switch.ports.iter().enumerate().map(|(index, port)| {
                let count = |priority| if priority == self.priority() { 5_000_000 + pauses(port) } else { 0 };
                row(&switch.port_name(index), &|priority| count(priority).to_string())
            });
            let rule = row(&"-".repeat(12), &|_| "-".repeat(8));
            format!(
                "{}{rule}{}\n",
                row(heading, &|priority| format!("PFC{priority}")),
                ports.collect::<String>()
            )
        };
        let prompt = format!("admin@{}:~$", switch.name);
        let reading = |times: u64| {
            let received = table("Port Rx", &|port| port.pauses_received * times);
            format!(
                "{prompt} show pfc counters\n{received}{}",
                table("Port Tx", &|port| port.pauses_sent * times)
            )
        };
        format!("{}{prompt} sleep 10\n{}", reading(0), reading(1))
    }
}
