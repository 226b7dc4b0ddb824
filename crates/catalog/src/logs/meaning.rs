//! What a signature can mean, and how its captures are recorded.

use std::net::{Ipv4Addr, Ipv6Addr};

use rocectl_model::Origin;
use rocectl_model::host::{Gid, LinkLayer, PciAddress, PciKind, PcieLink};
use rocectl_model::job::{Connection, Errno, Failure, Observation, Program, SetBy, Transport, Version};
use serde::Deserialize;

use super::Entry;
use super::pattern::Captures;
use super::signature::Signature;
use super::symptoms;

/// Links go down and up while a host boots.
const BOOT_SECONDS: u32 = 300;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    /// It looks like trouble, and is none.
    Harmless,
    /// The program is at work.
    Runs,
    Version,
    RcclVersion,
    Setting,
    Devices,
    OneHost,
    SeveralHosts,
    RankOnHost,
    TcpNetwork,
    RdmaNetwork,
    TcpChannel,
    RdmaChannel,
    GpuDirectChannel,
    GpuDirectOff,
    PeerMemoryNeeded,
    NoVerbsLibrary,
    ProviderAbi,
    ProviderNotLoaded,
    NoProvider,
    OpenFailed,
    NoDevice,
    NoSuchDevice,
    NoGids,
    ZeroGuid,
    PingAnswered,
    /// Nothing but the row's `clue`.
    Clue,
    Memlock,
    PortError,
    LinkDown,
    PcieBandwidth,
    IommuFault,
    IommuTranslates,
    IommuPassesThrough,
    VirtualMachine,
    /// A queue pair was set up.
    Connects,
    /// The first line of a banner that describes the connection of the failures below it.
    BannerStarts,
    Banner,
    /// The ends of the connection whose failure is on the line above.
    Addresses,
    /// A symptom, or a family of them that a status or an errno tells apart.
    #[serde(untagged)]
    Failure(String),
}

/// What one host's earlier lines leave for later ones.
#[derive(Default)]
pub struct State {
    /// The program whose banner was read last, and what that showed.
    banner: Option<(&'static Program, Connection)>,
    is_infiniband: bool,
    last_failure: Option<(Failure, Origin)>,
    /// The family of the last failure that gave no errno, with that failure.
    without_errno: Option<(String, Failure, Origin)>,
}

impl State {
    /// The last failure as a later line tells it apart, if that line names an errno.
    pub fn with_errno(&mut self, number: u32, line: &str) -> Option<(Failure, Origin)> {
        let is_near = |(.., origin): &mut (String, Failure, Origin)| {
            origin.line().is_some_and(|at| at.abs_diff(number) <= super::ERRNO_WITHIN)
                && Errno::of(line, None).is_some()
        };
        let (family, failure, origin) = self.without_errno.take_if(is_near)?;
        let told =
            symptoms::failure(&family, failure.program, line, &Captures::default(), failure.connection)?;
        (told.symptom != failure.symptom).then_some((told, origin))
    }

    pub fn program_of_banner(&self) -> Option<&'static Program> {
        self.banner.as_ref().map(|&(program, _)| program)
    }
}

impl Meaning {
    pub fn has_details(&self) -> bool {
        matches!(self, Self::Addresses | Self::Failure(_) | Self::PortError)
    }

    /// Whether it says nothing of trouble, so that another row may find some in the same line.
    pub fn is_progress(&self) -> bool {
        use Meaning::*;
        matches!(
            self,
            Runs | Version
                | RcclVersion
                | Setting
                | Devices
                | OneHost
                | SeveralHosts
                | RankOnHost
                | TcpNetwork
                | RdmaNetwork
                | TcpChannel
                | RdmaChannel
                | GpuDirectChannel
                | GpuDirectOff
                | Clue
                | Connects
                | BannerStarts
                | Banner
        )
    }

    /// Whether it shows its library at work on the host that printed it.
    pub fn is_of_a_host(&self) -> bool {
        !matches!(self, Self::Version | Self::RcclVersion | Self::RankOnHost | Self::Clue)
    }
}

pub fn record(
    entry: &mut Entry<'_>,
    state: &mut State,
    program: &'static Program,
    signature: &Signature,
    found: &Captures<'_>,
) -> Option<()> {
    let text = |name| found.get(name).map(str::to_owned);
    let banner = state.banner.as_ref().filter(|(owner, _)| std::ptr::eq(*owner, program));
    let connection = connection(found, banner.map(|(_, connection)| connection.clone()).unwrap_or_default());
    let layer = found.get("link").map(link_layer);
    if let Some((layer, device)) = layer.zip(connection.device.as_deref()) {
        let origin = entry.origin();
        let port = entry.host().rdma_port_mut(device, found.number("port").unwrap_or(1));
        port.link_layer.observe(layer, origin);
    }
    if let Some(kilobytes) = found.number::<u64>("memlock_kib") {
        entry.note(Observation::Memlock(Some(kilobytes.saturating_mul(1024))));
    }
    if let Some((class, library)) = found.get("class").zip(program.library) {
        entry.set(library.class_variable(), Some(class), SetBy::Log, entry.origin());
    }
    if let Some(clue) = &signature.clue {
        entry.note(Observation::Clue(clue.clone()));
    }
    let observation = match &signature.means {
        Meaning::Harmless | Meaning::Runs | Meaning::Clue => return None,
        Meaning::Version | Meaning::RcclVersion => {
            if signature.means == Meaning::RcclVersion {
                entry.note(Observation::Rccl);
            }
            let version =
                Version(found.number("major")?, found.number("minor")?, found.number("patch").unwrap_or(0));
            Observation::Version(program.library?, version)
        }
        Meaning::Setting => {
            entry.set(found.get("name")?, found.get("value"), SetBy::Log, entry.origin());
            return None;
        }
        Meaning::Devices => return record_devices(entry, found.get("list")?),
        Meaning::OneHost => Observation::SingleHost,
        Meaning::SeveralHosts => Observation::SeveralHosts,
        Meaning::RankOnHost => Observation::RanksOn(text("host")?),
        Meaning::TcpNetwork => Observation::Network(Transport::Tcp),
        Meaning::RdmaNetwork => Observation::Network(Transport::Rdma),
        Meaning::TcpChannel => Observation::Channel(Transport::Tcp),
        Meaning::RdmaChannel => Observation::Channel(Transport::Rdma),
        Meaning::GpuDirectChannel => Observation::Channel(Transport::GpuDirect),
        Meaning::GpuDirectOff => Observation::GpuDirectOff,
        Meaning::PeerMemoryNeeded => Observation::PeerMemoryNeeded,
        Meaning::NoVerbsLibrary => Observation::VerbsLibrary(false),
        Meaning::ProviderAbi => Observation::ProviderAbi {
            provider: text("provider")?,
            kernel: found.number("kernel")?,
            supported: text("supported")?,
            device: text("device")?,
        },
        Meaning::ProviderNotLoaded => Observation::ProviderNotLoaded(text("provider")?),
        Meaning::NoProvider => Observation::NoProvider,
        Meaning::OpenFailed => Observation::OpenFailed,
        Meaning::NoDevice => Observation::NoDevice,
        Meaning::NoSuchDevice => Observation::NoSuchDevice(text("device")?),
        Meaning::NoGids => Observation::NoGids,
        Meaning::ZeroGuid => Observation::ZeroGuid(text("device")?),
        Meaning::PingAnswered => Observation::PingAnswered {
            from: found.get("address")?.parse().ok()?,
            bytes: found.number("bytes")?,
        },
        Meaning::Memlock => Observation::Memlock(Some(found.number("bytes")?)),
        Meaning::PortError => Observation::PortError(connection.device.unwrap_or_default()),
        Meaning::LinkDown if found.number("uptime").is_some_and(|up: u32| up < BOOT_SECONDS) => return None,
        Meaning::LinkDown => Observation::LinkDown { netdev: text("netdev")?, line: entry.number },
        Meaning::PcieBandwidth => return record_bandwidth(entry, found),
        Meaning::IommuFault => {
            let address = found.get("pci").and_then(PciAddress::parse);
            if let Some(address) = address.filter(|_| found.get("nic").is_some()) {
                let origin = entry.origin();
                entry.host().pci_mut(address).kind.observe(PciKind::RdmaNic, origin);
            }
            Observation::IommuFault(address)
        }
        Meaning::IommuTranslates => Observation::IommuTranslates(true),
        Meaning::IommuPassesThrough => Observation::IommuTranslates(false),
        Meaning::VirtualMachine => Observation::VirtualMachine,
        Meaning::Connects => Observation::Connects(connection),
        Meaning::BannerStarts => {
            state.banner = Some((program, self::connection(found, Connection::default())));
            state.is_infiniband = false;
            return None;
        }
        Meaning::Banner => {
            state.is_infiniband |= layer == Some(LinkLayer::InfiniBand);
            if state.is_infiniband {
                return None;
            }
            state.banner = Some((program, connection.clone()));
            connection.local?;
            Observation::Connects(connection)
        }
        Meaning::Addresses => {
            let (mut failure, origin) = state.last_failure.take()?;
            failure.connection = self::connection(found, failure.connection);
            entry.note(Observation::Connects(failure.connection.clone()));
            entry.host().job.note(Observation::Failed(Box::new(failure)), || origin);
            return None;
        }
        Meaning::Failure(family) => {
            let failure = symptoms::failure(family, program, entry.text, found, connection)?;
            let origin = entry.origin_of_failure();
            state.last_failure = Some((failure.clone(), origin.clone()));
            if failure.errno.is_none() && failure.symptom.is_vague {
                state.without_errno = Some((family.clone(), failure.clone(), origin.clone()));
            }
            let origin = found.get("quote").map_or(origin, |part| entry.quote(part));
            entry.host().job.note(Observation::Failed(Box::new(failure)), || origin);
            return Some(());
        }
    };
    entry.note_quoting(observation, found.get("quote"));
    Some(())
}

/// Adds what a line says to what is `known`.
fn connection(found: &Captures<'_>, known: Connection) -> Connection {
    // A banner lists every local GID first, and they are all the same.
    let listed = found.get("listed_gid").and_then(|text| gid_of_bytes(text, 10));
    let local = found.get("local").and_then(gid).or_else(|| gid_of_halves(found)).or(known.local).or(listed);
    let remote = found.get("remote").and_then(gid).or(listed.filter(|&listed| Some(listed) != local));
    Connection {
        device: found.get("device").map(str::to_owned).or(known.device),
        gid_index: found.number("gid_index").or(known.gid_index),
        local,
        remote: remote.or(known.remote),
        peer: found.get("peer").map(str::to_owned),
        peer_device: found.get("peer_device").map(str::to_owned),
    }
}

fn gid(text: &str) -> Option<Gid> {
    let mapped = || Some(Gid(text.parse::<Ipv4Addr>().ok()?.to_ipv6_mapped()));
    Gid::parse(text).or_else(mapped).or_else(|| gid_of_bytes(text, 16))
}

fn gid_of_bytes(text: &str, radix: u32) -> Option<Gid> {
    let bytes: Vec<u8> =
        text.split(':').map(|byte| u8::from_str_radix(byte, radix).ok()).collect::<Option<_>>()?;
    Some(Gid(Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?)))
}

/// NCCL prints the two halves as little-endian numbers.
fn gid_of_halves(found: &Captures<'_>) -> Option<Gid> {
    let half = |name| Some(u128::from(u64::from_str_radix(found.get(name)?, 16).ok()?.swap_bytes()));
    Some(Gid(Ipv6Addr::from_bits(half("gid_prefix")? << 64 | half("gid_interface")?)))
}

fn link_layer(name: &str) -> LinkLayer {
    // Only InfiniBand has LIDs.
    if name.starts_with(['I', 'L']) { LinkLayer::InfiniBand } else { LinkLayer::Ethernet }
}

/// `[0]mlx5_0:1/RoCE [1]mlx5_1:1/IB/SHARP [RO]`, where a merged device has its parts in braces.
fn record_devices(entry: &mut Entry<'_>, list: &str) -> Option<()> {
    for (device, rest) in list.split([' ', ']', '{', '}', ',']).filter_map(|word| word.split_once(':')) {
        let Some((Ok(port), link)) = rest.split_once('/').map(|(port, link)| (port.parse(), link)) else {
            continue;
        };
        let origin = entry.origin();
        entry.host().rdma_port_mut(device, port).link_layer.observe(link_layer(link), origin);
        entry.note(Observation::UsesDevice(device.to_owned()));
    }
    Some(())
}

fn record_bandwidth(entry: &mut Entry<'_>, found: &Captures<'_>) -> Option<()> {
    let observe = |link: &mut PcieLink, speed, width, origin: &Origin| {
        let speed: f64 = found.get(speed)?.parse().ok()?;
        link.width.observe(found.number(width)?, origin.clone());
        link.speed.observe((speed * 1000.0) as u32, origin.clone());
        Some(())
    };
    let origin = entry.origin();
    let device = entry.host().pci_mut(PciAddress::parse(found.get("pci")?)?);
    device.kind.observe(PciKind::RdmaNic, origin.clone());
    observe(&mut device.narrowest_link, "speed", "width", &origin)?;
    observe(&mut device.max_link, "best_speed", "best_width", &origin)
}
