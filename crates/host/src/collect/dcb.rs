//! A port's DCB state, in the words of the `dcb` tool.

use std::fmt::Display;

use rocectl_model::host::Scheduling;
use rocectl_model::raw::Failure;
use rocectl_model::text::join;

use super::log::Log;
use super::netdev::on_off;
use crate::dcb::codec::{self, App, Buffer, Ets, Pfc};
use crate::netlink::Netlink;

pub fn read(log: &mut Log<'_>, route: &mut Netlink, netdev: &str) {
    let key = |object: &str| format!("dcb/{netdev}/{object}");
    let Some(ieee) = log.attempt(&format!("dcb/{netdev}"), crate::dcb::ieee(route, netdev)) else { return };
    if let Some(mode) = log.attempt(&key("dcbx"), crate::dcb::dcbx_mode(route, netdev)) {
        log.put(key("dcbx"), dcbx(mode));
    }
    let objects = [
        ("pfc", ieee.pfc.map(pfc)),
        ("ets", ieee.ets.map(ets)),
        (
            "maxrate",
            ieee.maxrate.map(|rates| vec![("tc-maxrate", indexed(rates.map(|kbps| format!("{kbps}Kbit"))))]),
        ),
        ("buffer", ieee.buffer.map(buffer)),
        ("app", Some(apps(ieee.apps))),
        ("peer-pfc", ieee.peer_pfc.map(pfc)),
        ("peer-ets", ieee.peer_ets.map(ets)),
    ];
    for (object, fields) in objects {
        match fields {
            Some(fields) => {
                fields.iter().for_each(|(name, value)| log.put(format!("{}/{name}", key(object)), value))
            }
            None => log.fail(key(object), Failure::Unsupported),
        }
    }
}

type Fields = Vec<(&'static str, String)>;

fn indexed(values: [impl Display; 8]) -> String {
    join(values.iter().enumerate().map(|(index, value)| format!("{index}:{value}")), " ")
}

fn dcbx(mode: u8) -> String {
    let bits = [
        (codec::DCBX_HOST, "host"),
        (codec::DCBX_LLD_MANAGED, "lld-managed"),
        (codec::DCBX_CEE, "cee"),
        (codec::DCBX_IEEE, "ieee"),
        (codec::DCBX_STATIC, "static"),
    ];
    join(bits.iter().filter(|(bit, _)| mode & bit != 0).map(|(_, name)| name), " ")
}

fn pfc(pfc: Pfc) -> Fields {
    vec![
        ("prio-pfc", indexed(std::array::from_fn(|priority| on_off(pfc.enabled >> priority & 1 == 1)))),
        ("pfc-cap", pfc.cap.to_string()),
        ("delay", pfc.delay.to_string()),
        ("requests", indexed(pfc.requests)),
        ("indications", indexed(pfc.indications)),
    ]
}

fn ets(ets: Ets) -> Fields {
    vec![
        ("willing", on_off(ets.willing).to_owned()),
        ("ets-cap", ets.ets_cap.to_string()),
        ("prio-tc", indexed(ets.prio_tc)),
        ("tc-tsa", indexed(ets.tsa.map(Scheduling::name_of_code))),
        ("tc-bw", indexed(ets.tx_bw)),
        ("reco-prio-tc", indexed(ets.reco_prio_tc)),
        ("reco-tc-tsa", indexed(ets.reco_tsa.map(Scheduling::name_of_code))),
        ("reco-tc-bw", indexed(ets.reco_bw)),
    ]
}

fn buffer(buffer: Buffer) -> Fields {
    vec![
        ("prio-buffer", indexed(buffer.prio_buffer)),
        ("buffer-size", indexed(buffer.sizes.map(|bytes| format!("{bytes}b")))),
        ("total-size", format!("{}b", buffer.total)),
    ]
}

fn apps(mut apps: Vec<App>) -> Fields {
    apps.sort();
    let selectors = [
        ("dscp-prio", App::DSCP),
        ("dgram-port-prio", App::UDP_PORT),
        ("stream-port-prio", App::TCP_PORT),
        ("port-prio", App::ANY_PORT),
        ("ethtype-prio", App::ETHERTYPE),
    ];
    let table = |selector| {
        let entries = apps.iter().filter(|app| app.selector == selector);
        let text = join(entries.map(|app| format!("{}:{}", app.protocol, app.priority)), " ");
        if text.is_empty() { "none".to_owned() } else { text }
    };
    selectors.map(|(name, selector)| (name, table(selector))).into()
}
