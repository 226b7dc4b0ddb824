//! How each driver bends the kernel's rules. All of it follows from reading their source.

use rocectl_model::BitRate;
use rocectl_model::host::{DcbxOwner, DcqcnParameter, FirmwareValue, Scheduling};
use rocectl_model::intent::FirmwareWord;
use rocectl_model::plan::{Buffers, Driver, DscpEntries, Ets, Impact, Key, Setting, State};
use rocectl_model::text::shell_word;

/// Whether `wanted` is not what `state` holds, or is not known to be.
pub fn differs(driver: Driver, state: &State, wanted: &Setting) -> bool {
    !state.get(&wanted.key()).is_some_and(|held| agrees(driver, held, wanted))
}

pub fn agrees(driver: Driver, held: &Setting, wanted: &Setting) -> bool {
    match (held, wanted) {
        (Setting::Ets(a), Setting::Ets(b)) => canonical_ets(driver, a) == canonical_ets(driver, b),
        (Setting::Buffers(a), Setting::Buffers(b)) => {
            (a.buffer_of, a.size_bytes) == (b.buffer_of, b.size_bytes)
        }
        (Setting::TosRules(a), Setting::TosRules(b)) => {
            a.len() == b.len() && a.iter().all(|rule| b.contains(rule))
        }
        (Setting::Firmware { value: held, .. }, Setting::Firmware { value: wanted, .. }) => {
            held == wanted || FirmwareWord::Name(wanted.clone()).matches(&FirmwareValue(held.clone()))
        }
        _ => held == wanted,
    }
}

/// ETS in the form that can be written back.
pub fn canonical_ets(driver: Driver, ets: &Ets) -> Ets {
    let mut ets = *ets;
    for (weight, scheduling) in ets.weight_percent.iter_mut().zip(ets.scheduling) {
        if scheduling != Scheduling::Ets {
            *weight = 0;
        }
    }
    // MLNX_OFED reads weights of 0 beside one of 100 as equal shares, which it then refuses.
    if let Some(whole) = ets.weight_percent.iter().position(|&weight| weight == 100)
        && driver == Driver::Mlx5
    {
        ets.weight_percent = std::array::from_fn(|class| if class == whole { 100 } else { 0 });
    }
    ets
}

pub fn impact(driver: Driver, before: Option<&Setting>, after: &Setting) -> Impact {
    use Setting::*;
    match (driver, after) {
        (_, Firmware { .. }) => Impact::Reboot,
        (_, Lldpad(_) | StallPrevention(_) | Dcqcn(..) | Reaction(..) | Notification(..)) => Impact::Hitless,
        (_, CmVersion(_) | CmTos(_) | ForcedTos(_) | TosRules(_)) => Impact::Hitless,
        // Firmware that gets DCBX back adopts the switch's PFC.
        (Driver::Mlx5, Pfc(_) | DcbxOwner(self::DcbxOwner::Firmware)) => Impact::LinkFlap,
        (Driver::Mlx5, Mtu { .. } | Buffers(_)) => Impact::QueueRestart,
        (Driver::Mlx5, DscpMap(new)) => match before {
            Some(DscpMap(old)) if old.is_empty() == new.is_empty() => Impact::Hitless,
            _ => Impact::QueueRestart,
        },
        (Driver::Mlx5, _) | (Driver::Broadcom, DscpMap(_)) => Impact::Hitless,
        // These close and reopen the netdev, and of an unknown driver we assume the worst.
        _ => Impact::LinkFlap,
    }
}

/// Which of `keys` a write to `key` may alter, or the way to it may have to.
pub fn upsets<'k>(driver: Driver, key: &Key, keys: impl Iterator<Item = &'k Key>) -> Vec<Key> {
    use DcqcnParameter::{CnpPriority, CnpPriorityMode};
    let is_upset = |other: &&Key| {
        matches!(
            (driver, key, *other),
            (_, Key::Pfc, Key::GlobalPause)
                | (_, Key::Dcqcn(CnpPriority | CnpPriorityMode), Key::Dcqcn(CnpPriority | CnpPriorityMode))
                | (_, Key::DcbxOwner, Key::Ets | Key::Pfc | Key::GlobalPause)
                | (Driver::Broadcom, Key::Ets, Key::Pfc)
                | (Driver::Intel, Key::DscpMap, Key::Ets | Key::Pfc)
                | (_, Key::Mtu(_), Key::Mtu(_))
                | (_, Key::ForcedTos, Key::TosRules)
        )
    };
    keys.filter(is_upset).cloned().collect()
}

pub fn not_undoable(driver: Driver, before: &Setting, after: &Setting) -> Option<&'static str> {
    let has_entry = |map: &DscpEntries, dscp| map.iter().any(|entry| entry.0 == dscp);
    match (before, after) {
        _ if driver != Driver::Mlx5 => None,
        (Setting::DscpMap(old), Setting::DscpMap(new))
            if new.iter().any(|entry| !has_entry(old, entry.0)) =>
        {
            Some(
                "the priority that the NIC held for a DSCP with no entry cannot be read, and after an undo it is 0",
            )
        }
        (Setting::Buffers(_), _) => {
            Some("the firmware stops sizing the receive buffers, and an undo restores only their sizes")
        }
        (Setting::DcbxOwner(DcbxOwner::Firmware), _) => Some(
            "firmware that gets DCBX back is willing to adopt the switch's settings, whether or not it was",
        ),
        (Setting::Ets(old), _) if old.total_weight() > 100 => {
            Some("the driver misreports ETS weights of 0, so an undo has to guess which class had 100%")
        }
        (Setting::Dcqcn(DcqcnParameter::CnpPriorityMode, 1), _) => {
            Some("restoring np_cnp_prio_mode may clear np_cnp_prio, which that mode does not use")
        }
        _ => None,
    }
}

pub fn pfc_excludes_pause(driver: Driver) -> bool {
    matches!(driver, Driver::Mlx5 | Driver::Intel)
}

/// Whether firmware that owns DCBX overwrites this setting, or makes the driver refuse it.
pub fn firmware_would_own(driver: Driver, key: &Key) -> bool {
    match driver {
        Driver::Mlx5 => matches!(key, Key::Ets | Key::Pfc | Key::CableMetres),
        _ => key.is_dcb() && *key != Key::DcbxOwner,
    }
}

/// How to change the owner, where DCB netlink cannot.
pub fn ownership_is_set_elsewhere(driver: Driver, netdev: &str) -> Option<String> {
    match driver {
        Driver::Broadcom => Some("on Broadcom that is an NVRAM setting".to_owned()),
        Driver::Intel => Some(format!(
            "on Intel that is `ethtool --set-priv-flags {} fw-lldp-agent on|off`",
            shell_word(netdev)
        )),
        Driver::Mlx5 | Driver::Other => None,
    }
}

/// The cap in kbit/s that the driver will hold for `rate`.
pub fn settable_cap(driver: Driver, rate: BitRate) -> Result<u64, String> {
    let mbps = rate.mbps();
    match mbps {
        _ if driver != Driver::Mlx5 => Ok(rate.0 / 1000),
        // Both units are 8-bit counts, which MLNX_OFED lets wrap.
        ..26_000 => Ok(mbps.min(25_500) / 100 * 100_000),
        26_000..256_000 => Ok(mbps / 1000 * 1_000_000),
        _ => Err(format!("mlx5 cannot cap a class at {rate}: its largest cap is 255G")),
    }
}

/// The least multiple of both cell sizes in use, 128 and 144 bytes.
pub const COMMON_CELL: u32 = 1152;

/// A size that the port's buffer cell divides. The cell is not reported, but every size is a multiple of it.
pub fn cell_bytes(buffers: &Buffers) -> u32 {
    let divides =
        |cell| buffers.size_bytes.iter().chain([&buffers.total_bytes]).all(|n| n.is_multiple_of(cell));
    match (divides(128), divides(144)) {
        (true, true) => COMMON_CELL,
        (false, true) => 144,
        _ => 128,
    }
}
