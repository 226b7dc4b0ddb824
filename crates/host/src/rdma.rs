//! RDMA netlink (`rdma/rdma_netlink.h`): each port's netdev, queue pairs and RDMA-CM ids.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};

use crate::netlink::Netlink;
use crate::netlink::message::{Attributes, array_at, attribute, u16_at};

const NLDEV: u16 = 5 << 10;
const GET_DEVICE: u16 = NLDEV + 1;
const GET_PORT: u16 = NLDEV + 5;
const GET_QUEUE_PAIRS: u16 = NLDEV + 10;
const GET_CM_IDS: u16 = NLDEV + 11;

const DEVICE_INDEX: u16 = 1;
const DEVICE_NAME: u16 = 2;
const PORT_INDEX: u16 = 3;
const QP_TABLE: u16 = 19;
const QP_ENTRY: u16 = 20;
const LOCAL_QPN: u16 = 21;
const REMOTE_QPN: u16 = 22;
const TYPE: u16 = 26;
const STATE: u16 = 27;
const PID: u16 = 28;
const KERNEL_NAME: u16 = 29;
const CM_ID_TABLE: u16 = 30;
const CM_ID_ENTRY: u16 = 31;
const SOURCE: u16 = 33;
const DESTINATION: u16 = 34;
const NETDEV_NAME: u16 = 51;
const CM_ID_NUMBER: u16 = 63;

const QP_TYPES: &str = "SMI GSI RC UC UD RAW_IPV6 RAW_ETHERTYPE UNKNOWN RAW_PACKET XRC_INI XRC_TGT";
const QP_STATES: &str = "RESET INIT RTR RTS SQD SQE ERR";
const CM_STATES: &str = "IDLE ADDR_QUERY ADDR_RESOLVED ROUTE_QUERY ROUTE_RESOLVED CONNECT DISCONNECT \
                         ADDR_BOUND LISTEN DEVICE_REMOVAL DESTROYING";

#[derive(Debug, PartialEq, Eq)]
pub enum Owner {
    Process(u32),
    Module(String),
    /// A process outside our PID namespace.
    Hidden,
}

/// A queue pair or an RDMA-CM id.
#[derive(Debug, PartialEq, Eq)]
pub struct Resource {
    /// `None` until it is bound to one.
    pub port: Option<u32>,
    pub number: u32,
    /// Names and values, in the words of the `rdma` tool.
    pub fields: Vec<(&'static str, String)>,
    pub owner: Owner,
}

pub struct Rdma {
    netlink: Netlink,
    indexes: BTreeMap<String, u32>,
}

impl Rdma {
    pub fn open() -> io::Result<Self> {
        let mut netlink = Netlink::rdma()?;
        let devices = netlink.dump(GET_DEVICE, &[])?;
        let indexes = devices
            .iter()
            .filter_map(|reply| Attributes(reply).text(DEVICE_NAME).zip(Attributes(reply).u32(DEVICE_INDEX)));
        Ok(Self { indexes: indexes.collect(), netlink })
    }

    pub fn netdev(&mut self, device: &str, port: u32) -> io::Result<Option<String>> {
        let request = [self.select(device)?, attribute(PORT_INDEX, &port.to_ne_bytes())].concat();
        Ok(Attributes(&self.netlink.ask(GET_PORT, &request)?).text(NETDEV_NAME))
    }

    /// Costs a firmware command for each one on most NICs.
    pub fn queue_pairs(&mut self, device: &str) -> io::Result<Vec<Resource>> {
        let replies = self.netlink.dump(GET_QUEUE_PAIRS, &self.select(device)?)?;
        Ok(entries(&replies, QP_TABLE, QP_ENTRY).filter_map(queue_pair).collect())
    }

    pub fn cm_ids(&mut self, device: &str) -> io::Result<Vec<Resource>> {
        let replies = self.netlink.dump(GET_CM_IDS, &self.select(device)?)?;
        Ok((0..).zip(entries(&replies, CM_ID_TABLE, CM_ID_ENTRY)).map(cm_id).collect())
    }

    fn select(&self, device: &str) -> io::Result<Vec<u8>> {
        let index = self.indexes.get(device).ok_or_else(|| io::Error::from_raw_os_error(libc::ENODEV))?;
        Ok(attribute(DEVICE_INDEX, &index.to_ne_bytes()))
    }
}

fn entries(replies: &[Vec<u8>], table: u16, entry: u16) -> impl Iterator<Item = Attributes<'_>> {
    replies.iter().flat_map(move |reply| Attributes(reply).nest(table).all(entry)).map(Attributes)
}

fn queue_pair(entry: Attributes<'_>) -> Option<Resource> {
    let transport =
        entry.u8(TYPE).map(|code| if code == 0xff { "DRIVER".into() } else { name(QP_TYPES, code) });
    let fields = [
        ("type", transport),
        ("state", entry.u8(STATE).map(|code| name(QP_STATES, code))),
        ("rqpn", entry.u32(REMOTE_QPN).map(|number| number.to_string())),
    ];
    Some(resource(entry, entry.u32(LOCAL_QPN)?, fields))
}

/// Kernels before 5.1 do not number them, so their place in the list has to do.
fn cm_id((place, entry): (u32, Attributes<'_>)) -> Resource {
    let address = |kind| entry.bytes(kind).and_then(socket_address).map(|address| address.to_string());
    let fields = [
        ("state", entry.u8(STATE).map(|code| name(CM_STATES, code))),
        ("src-addr", address(SOURCE)),
        ("dst-addr", address(DESTINATION)),
    ];
    resource(entry, entry.u32(CM_ID_NUMBER).unwrap_or(place), fields)
}

fn resource(entry: Attributes<'_>, number: u32, fields: [(&'static str, Option<String>); 3]) -> Resource {
    let process = entry.u32(PID).filter(|&pid| pid > 0).map(Owner::Process);
    Resource {
        port: entry.u32(PORT_INDEX),
        number,
        fields: fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        owner: process.or_else(|| entry.text(KERNEL_NAME).map(Owner::Module)).unwrap_or(Owner::Hidden),
    }
}

fn name(names: &str, code: u8) -> String {
    names.split(' ').nth(code.into()).map_or_else(|| code.to_string(), str::to_owned)
}

fn socket_address(bytes: &[u8]) -> Option<SocketAddr> {
    let address = match i32::from(u16_at(bytes, 0)?) {
        libc::AF_INET => IpAddr::from(array_at::<4>(bytes, 4)?),
        libc::AF_INET6 => IpAddr::from(array_at::<16>(bytes, 8)?),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes(array_at(bytes, 2)?)))
}
