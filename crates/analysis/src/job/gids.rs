//! Which GID a job uses on a port.

use rocectl_model::Origin;
use rocectl_model::host::{Gid, GidEntry, Host, HostPort, RoceVersion};
use rocectl_model::job::{Library, Version};

use super::{advise_setting, selection};
use crate::engine::Fault;

/// From this version on, NCCL finds a RoCE v2 GID for each device by itself.
const NCCL_CHOOSES: Version = Version(2, 21, 0);

#[derive(Debug, Clone, Copy)]
pub struct GidChoice<'a> {
    pub library: Library,
    pub index: u32,
    pub is_pinned: bool,
    pub origin: &'a Origin,
}

impl GidChoice<'_> {
    /// `NCCL_IB_GID_INDEX pins GID index 3`.
    pub fn phrase(&self) -> String {
        match self.is_pinned {
            true => format!("{} pins GID index {}", self.library.gid_variable(), self.index),
            false => format!("The job uses GID index {}", self.index),
        }
    }
}

/// The indices in use on a port: pinned by a variable, shown in a log, or an old NCCL's default.
pub fn choices<'a>(port: &HostPort<'a>) -> Vec<GidChoice<'a>> {
    let job = &port.host.job;
    if job.is_empty() || port.is_infiniband() || port.is_down() {
        return Vec::new();
    }
    let users = || Library::ALL.into_iter().filter(|&library| selection::uses(port, library));
    let pinned = |library: Library| {
        let variable = job.variable(library.gid_variable())?;
        Some(GidChoice {
            library,
            index: variable.number()?.try_into().ok()?,
            is_pinned: true,
            origin: &variable.origin,
        })
    };
    let mut choices: Vec<GidChoice<'a>> = users().filter_map(pinned).collect();
    for (connection, origin) in job.connections() {
        let is_here = match (&connection.device, connection.local) {
            (Some(device), _) => Some(device.as_str()) == port.rdma_device(),
            (None, local) => local.is_some() && index_of(port, local, connection.gid_index).is_some(),
        };
        let index = connection.gid_index.or_else(|| index_of(port, connection.local, None));
        if let Some(index) =
            index.filter(|&index| is_here && choices.iter().all(|known| known.index != index))
        {
            let library = users().next().unwrap_or(Library::Perftest);
            choices.push(GidChoice { library, index, is_pinned: false, origin });
        }
    }
    let is_left_alone =
        job.variable(Library::Nccl.gid_variable()).is_none() && job.local_gids().next().is_none();
    if let Some((_, origin)) = job.version(Library::Nccl).filter(|&(version, _)| version < NCCL_CHOOSES)
        && choices.is_empty()
        && is_left_alone
        && selection::uses(port, Library::Nccl)
    {
        choices.push(GidChoice { library: Library::Nccl, index: 0, is_pinned: false, origin });
    }
    choices
}

/// The slot with this GID. An address has one for each RoCE version; only for link-local ones may we pick either.
fn index_of(port: &HostPort<'_>, gid: Option<Gid>, known: Option<u32>) -> Option<u32> {
    let mut slots =
        port.rdma.gids.iter().filter(|(_, entry)| gid.is_some() && entry.gid.value() == gid.as_ref());
    let fits = |index: u32| known.map_or(gid.is_some_and(Gid::is_link_local), |known| known == index);
    slots.find(|&(&index, _)| fits(index)).map(|(&index, _)| index)
}

/// The RoCE v2 GID of an address that routers forward, IPv4 first.
pub fn best<'a>(port: &HostPort<'a>) -> Option<(u32, &'a GidEntry)> {
    let usable = port.rdma.gids.iter().filter_map(|(&index, entry)| {
        let gid = entry.gid.value().filter(|gid| !gid.is_link_local())?;
        (entry.version.value() == Some(&RoceVersion::V2)).then_some((gid.address().is_ipv6(), index, entry))
    });
    usable.min_by_key(|&(is_ipv6, index, _)| (is_ipv6, index)).map(|(_, index, entry)| (index, &**entry))
}

/// `RoCE v2 IPv4`, `RoCE v1 link-local`.
pub fn kind(entry: &GidEntry) -> Option<String> {
    let version = entry.version.value().map(|version| format!("{version} ")).unwrap_or_default();
    Some(format!("{version}{}", family(*entry.gid.value()?)))
}

pub fn family(gid: Gid) -> &'static str {
    match gid.address() {
        _ if gid.is_link_local() => "link-local",
        std::net::IpAddr::V4(_) => "IPv4",
        std::net::IpAddr::V6(_) => "IPv6",
    }
}

/// The index that is right on every port in use, if there is one.
pub fn common_best<'p, 'a: 'p>(ports: impl Iterator<Item = &'p HostPort<'a>>) -> Option<u32> {
    let mut indices = ports.filter(|port| !choices(port).is_empty()).filter_map(best).map(|(index, _)| index);
    indices.next().filter(|&first| indices.all(|index| index == first))
}

/// Whether the GID table of any of its ports was seen.
pub fn has_table(host: &Host) -> bool {
    host.devices.rdma_ports.values().any(|port| !port.gids.is_empty())
}

/// Whether its NCCL is one that takes index 0 unless it is told otherwise.
pub fn has_old_nccl(host: &Host) -> bool {
    host.job.version(Library::Nccl).is_some_and(|(version, _)| version < NCCL_CHOOSES)
}

/// How to get the right GID everywhere, in the terms of the program that failed.
pub fn advise_for_logs(fault: Fault, host: &Host) -> Fault {
    let program = host.job.failures().map(|(failure, _)| failure.program).next();
    let in_use = || Library::ALL.into_iter().find(|&library| host.job.uses(library).is_some());
    match program.and_then(|program| program.library).or_else(in_use) {
        Some(library) => advise(fault, host, library, None),
        None => {
            let setting = program.map_or("the program's GID index", |program| &program.gid_setting);
            fault.advise(format!("At each end, set {setting} to the RoCE v2 GID of the port's own address."))
        }
    }
}

/// How to get the right GID everywhere. `common` is from [`common_best`].
pub fn advise(fault: Fault, host: &Host, library: Library, common: Option<u32>) -> Fault {
    let variable = library.gid_variable();
    let is_old_nccl = library == Library::Nccl && has_old_nccl(host);
    let by_hand = |fault: Fault, advice: String| match has_table(host) {
        true => fault.advise(format!("{advice}.")),
        false => fault.advise(format!("{advice}. This lists them:")).inspect("show_gids"),
    };
    match (library, common) {
        (Library::Perftest, Some(index)) => advise_setting(fault, "Choose the RoCE v2 GID", variable, index),
        (_, Some(index)) if is_old_nccl => {
            let advice =
                format!("Set the index for this NCCL, or move to {NCCL_CHOOSES} or later and leave it unset");
            advise_setting(fault, &advice, variable, index)
        }
        _ if is_old_nccl => by_hand(
            fault,
            format!(
                "Move to NCCL {NCCL_CHOOSES} or later and leave {variable} unset, or set it on each host to the RoCE v2 GID of the port's address"
            ),
        ),
        (Library::Perftest, None) => {
            by_hand(fault, "Give each end the index of its own RoCE v2 GID with -x".to_owned())
        }
        _ if host.job.variable(variable).is_none() => by_hand(
            fault,
            format!(
                "If {variable} is set, remove it, so that {library} chooses. If not, set it on each host to the RoCE v2 GID of the port's address"
            ),
        ),
        (Library::Nccl, _) => fault
            .advise(format!(
                "Leave the index unset; NCCL {NCCL_CHOOSES} and later choose it for each device:"
            ))
            .command(format!("unset {variable}")),
        _ => fault
            .advise(format!("Leave the index for {library} to choose:"))
            .command(format!("unset {variable}")),
    }
}
