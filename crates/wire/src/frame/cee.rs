//! CEE DCBX (version 1.01): one LLDP TLV that holds a TLV for each feature.

use rocectl_model::PrioritySet;
use rocectl_model::capture::{AppEntry, AppSelector, Dcbx, Ets, Pfc};

use super::array_at;
use super::lldp::{ORGANISATION, pack_classes, tlv, tlvs, unpack_classes};

pub(super) const OUI: [u8; 3] = [0x00, 0x1b, 0x21];
pub(super) const SUBTYPE: u8 = 2;
const CONTROL: u8 = 1;
const PRIORITY_GROUPS: u8 = 2;
const PFC: u8 = 3;
const APPLICATIONS: u8 = 4;
const ENABLED: u8 = 0x80;
const WILLING: u8 = 0x40;

pub(super) fn parse(bytes: &[u8]) -> Option<Dcbx> {
    let mut dcbx = Dcbx::default();
    for (kind, value) in tlvs(bytes)? {
        let (&[_version, _highest_version, flags, _subtype], body) = value.split_first_chunk()?;
        let willing = flags & WILLING != 0;
        match kind {
            _ if flags & ENABLED == 0 => {}
            PRIORITY_GROUPS => {
                let (priority_class, bandwidth_percent) =
                    (unpack_classes(array_at(body, 0)?), array_at(body, 4)?);
                dcbx.ets = Some(Ets { willing, priority_class, bandwidth_percent, algorithm: None });
            }
            PFC => {
                let [priorities, capability] = array_at(body, 0)?;
                dcbx.pfc = Some(Pfc { willing, capability, priorities: PrioritySet(priorities) });
            }
            APPLICATIONS => dcbx
                .applications
                .get_or_insert_default()
                .extend(body.as_chunks().0.iter().flat_map(application)),
            _ => {}
        }
    }
    Some(dcbx)
}

fn application(&[high, low, selector, _, _, priorities]: &[u8; 6]) -> impl Iterator<Item = AppEntry> + use<> {
    let selector = match selector & 0b11 {
        0 => AppSelector::Ethertype,
        1 => AppSelector::AnyPort,
        _ => AppSelector::Reserved,
    };
    let protocol = u16::from_be_bytes([high, low]);
    PrioritySet(priorities).iter().map(move |priority| AppEntry { priority, selector, protocol })
}

pub(super) fn emit(dcbx: &Dcbx) -> Vec<u8> {
    let feature = |kind: u8, willing: bool, body: &[u8]| {
        tlv(kind, &[&[0, 0, ENABLED | if willing { WILLING } else { 0 }, 0], body].concat())
    };
    let mut value = [&OUI[..], &[SUBTYPE], &tlv(CONTROL, &[0, 0, 0, 0, 0, 1, 0, 0, 0, 0])].concat();
    if let Some(ets) = dcbx.ets {
        let body = [&pack_classes(ets.priority_class)[..], &ets.bandwidth_percent, &[8]].concat();
        value.extend(feature(PRIORITY_GROUPS, ets.willing, &body));
    }
    if let Some(pfc) = dcbx.pfc {
        value.extend(feature(PFC, pfc.willing, &[pfc.priorities.0, pfc.capability]));
    }
    if let Some(entries) = &dcbx.applications {
        let entry = |entry: &AppEntry| {
            let [high, low] = entry.protocol.to_be_bytes();
            [
                high,
                low,
                u8::from(entry.selector != AppSelector::Ethertype),
                OUI[1],
                OUI[2],
                1 << entry.priority.get(),
            ]
        };
        value.extend(feature(APPLICATIONS, false, &entries.iter().flat_map(entry).collect::<Vec<_>>()));
    }
    tlv(ORGANISATION, &value)
}
