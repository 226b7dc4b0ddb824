//! IEEE 802.1Qaz DCBX: an LLDP TLV for each feature.

use rocectl_model::capture::{AppEntry, AppSelector, Dcbx, Ets, Pfc};
use rocectl_model::{Priority, PrioritySet};

use super::array_at;
use super::lldp::{ORGANISATION, pack_classes, tlv, unpack_classes};

pub(super) const OUI: [u8; 3] = [0x00, 0x80, 0xc2];
const CONGESTION_NOTIFICATION: u8 = 8;
const ETS: u8 = 9;
const ETS_RECOMMENDATION: u8 = 10;
const PFC: u8 = 11;
const APPLICATIONS: u8 = 12;
const WILLING: u8 = 0x80;
/// Numbered from 1.
const SELECTORS: [AppSelector; 5] = [
    AppSelector::Ethertype,
    AppSelector::TcpPort,
    AppSelector::UdpPort,
    AppSelector::AnyPort,
    AppSelector::Dscp,
];

/// Adds one TLV. `None` if it is too short.
pub(super) fn parse(subtype: u8, body: &[u8], dcbx: &mut Option<Dcbx>) -> Option<()> {
    if !(CONGESTION_NOTIFICATION..=APPLICATIONS).contains(&subtype) {
        return Some(());
    }
    let (dcbx, first) = (dcbx.get_or_insert_default(), *body.first()?);
    let willing = first & WILLING != 0;
    match subtype {
        CONGESTION_NOTIFICATION => dcbx.congestion_notification = Some(PrioritySet(first)),
        ETS => dcbx.ets = Some(ets(body, willing)?),
        ETS_RECOMMENDATION => dcbx.ets_recommendation = Some(ets(body, false)?),
        PFC => {
            dcbx.pfc = Some(Pfc { willing, capability: first & 0xf, priorities: PrioritySet(*body.get(1)?) })
        }
        _ => dcbx
            .applications
            .get_or_insert_default()
            .extend(body[1..].as_chunks().0.iter().filter_map(application)),
    }
    Some(())
}

fn ets(body: &[u8], willing: bool) -> Option<Ets> {
    Some(Ets {
        willing,
        priority_class: unpack_classes(array_at(body, 1)?),
        bandwidth_percent: array_at(body, 5)?,
        algorithm: Some(array_at(body, 13)?),
    })
}

fn application(&[first, high, low]: &[u8; 3]) -> Option<AppEntry> {
    let selector =
        SELECTORS.get(usize::from(first & 7).wrapping_sub(1)).copied().unwrap_or(AppSelector::Reserved);
    Some(AppEntry {
        priority: Priority::new(first >> 5)?,
        selector,
        protocol: u16::from_be_bytes([high, low]),
    })
}

pub(super) fn emit(dcbx: &Dcbx) -> Vec<u8> {
    let flag = |willing: bool| if willing { WILLING } else { 0 };
    let ets = |ets: Ets| {
        let algorithm = ets.algorithm.unwrap_or_default();
        [&[flag(ets.willing)][..], &pack_classes(ets.priority_class), &ets.bandwidth_percent, &algorithm]
            .concat()
    };
    let application = |entry: &AppEntry| {
        let selector =
            SELECTORS.iter().position(|&selector| selector == entry.selector).map_or(0, |index| index + 1);
        let [high, low] = entry.protocol.to_be_bytes();
        [entry.priority.get() << 5 | selector as u8, high, low]
    };
    let bodies = [
        (CONGESTION_NOTIFICATION, dcbx.congestion_notification.map(|priorities| vec![priorities.0, 0])),
        (ETS, dcbx.ets.map(ets)),
        (ETS_RECOMMENDATION, dcbx.ets_recommendation.map(ets)),
        (PFC, dcbx.pfc.map(|pfc| vec![flag(pfc.willing) | pfc.capability & 0xf, pfc.priorities.0])),
        (
            APPLICATIONS,
            dcbx.applications
                .as_ref()
                .map(|all| [0].into_iter().chain(all.iter().flat_map(application)).collect()),
        ),
    ];
    let feature = |(subtype, body): (u8, Option<Vec<u8>>)| {
        Some(tlv(ORGANISATION, &[&OUI[..], &[subtype], &body?].concat()))
    };
    bodies.into_iter().filter_map(feature).flatten().collect()
}
