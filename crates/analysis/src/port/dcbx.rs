//! Who negotiates a port's DCB settings, going by DCB and by the firmware's configuration.

use rocectl_model::host::{DcbxDialect, DcbxOwner, HostPort, Vendor};
use rocectl_model::{Known, Origin};

use super::ask::Ask;
use crate::engine::Undecided;

fn firmware_flag<'a>(port: &HostPort<'a>, stem: &str) -> Option<(bool, &'a Origin)> {
    let known = port.firmware_setting(stem)?.effective().known()?;
    Some((known.number()? != 0, &known.origin))
}

/// The evidence that the firmware runs DCBX, or `None` if it does not.
pub fn firmware_agent<'a>(port: &HostPort<'a>) -> Result<Option<Vec<&'a Origin>>, Undecided> {
    let enabled = firmware_flag(port, "LLDP_NB_DCBX");
    let hears = ["LLDP_NB_RX_MODE", "LLDP_NB_TX_MODE"]
        .iter()
        .all(|mode| firmware_flag(port, mode).is_none_or(|(on, _)| on));
    let configured = enabled.filter(|&(on, _)| on && hears).map(|(_, origin)| origin);
    let owner = &port.netdev.qos.dcbx_owner;
    if owner.known().is_none() && enabled.is_some() {
        return Ok(configured.map(|origin| vec![origin]));
    }
    let owner = Ask::DcbxOwner.of(port, owner)?;
    Ok((owner.value == DcbxOwner::Firmware).then(|| [&owner.origin].into_iter().chain(configured).collect()))
}

/// The evidence that the port adopts its peer's settings.
pub fn willingness<'a>(port: &HostPort<'a>) -> Option<&'a Origin> {
    let qos = &port.netdev.qos;
    if let Some(willing) = [&qos.pfc_willing, &qos.ets_willing]
        .into_iter()
        .filter_map(|fact| fact.known())
        .find(|willing| willing.value)
    {
        return Some(&willing.origin);
    }
    let agent = firmware_agent(port).ok()??;
    match firmware_flag(port, "DCBX_WILLING") {
        Some((willing, origin)) => willing.then_some(origin),
        // mlx5 always reads as unwilling, and is made willing when the firmware is given DCBX.
        None => agent.first().copied().filter(|_| matches!(port.vendor(), None | Some(Vendor::ConnectX))),
    }
}

/// The dialects that whoever runs DCBX on the port speaks.
pub fn dialect(port: &HostPort<'_>) -> Option<Known<DcbxDialect>> {
    let by_firmware = firmware_agent(port)
        .ok()
        .flatten()
        .and_then(|_| firmware_flag(port, "DCBX_IEEE").zip(firmware_flag(port, "DCBX_CEE")));
    match by_firmware {
        Some(((true, origin), (true, _))) => Some(Known { value: DcbxDialect::Both, origin: origin.clone() }),
        Some(((true, _), (false, origin))) => {
            Some(Known { value: DcbxDialect::Ieee, origin: origin.clone() })
        }
        Some(((false, origin), (true, _))) => Some(Known { value: DcbxDialect::Cee, origin: origin.clone() }),
        _ => port.netdev.qos.dcbx_dialect.known().cloned(),
    }
}
