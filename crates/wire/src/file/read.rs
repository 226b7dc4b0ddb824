use std::collections::BTreeMap;
use std::io::{self, Read};
use std::time::Duration;

use pcap_file::pcap::{PcapReadError, PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption;
use pcap_file::pcapng::blocks::interface_statistics::InterfaceStatisticsOption;
use pcap_file::pcapng::{Block, PcapNgReadError, PcapNgReader};
use rocectl_model::BitRate;

/// Also the largest record: twice what tcpdump ever keeps of a packet.
const BUFFER: usize = 512 << 10;
const MOST_INTERFACES: usize = 65_536;
const PCAPNG: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
/// With microseconds and with nanoseconds.
const PCAP: [u32; 2] = [0xa1b2_c3d4, 0xa1b2_3c4d];

#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub time_ns: u64,
    pub interface: u32,
    pub link_type: u32,
    /// The interface's speed, if the file states it.
    pub speed: Option<BitRate>,
    pub wire_bytes: u32,
    pub data: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty")]
    Empty,
    #[error("it is not a pcap or pcapng capture")]
    NotACapture,
    #[error("it is cut off in the middle of a record")]
    CutOff,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("its link type, {0}, is not Ethernet, Linux cooked or raw IP")]
    LinkType(u32),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::CutOff } else { Self::Io(error) }
    }
}

impl From<PcapReadError> for ReadError {
    fn from(error: PcapReadError) -> Self {
        match error {
            PcapReadError::Io(error) => error.into(),
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<PcapNgReadError> for ReadError {
    fn from(error: PcapNgReadError) -> Self {
        match error {
            PcapNgReadError::Io(error) => error.into(),
            other => Self::Damaged(other.to_string()),
        }
    }
}

/// Judges by the first four bytes of an uncompressed file.
pub fn is_capture(start: &[u8]) -> bool {
    start.first_chunk().is_some_and(|&magic| {
        magic == PCAPNG
            || PCAP.contains(&u32::from_be_bytes(magic))
            || PCAP.contains(&u32::from_le_bytes(magic))
    })
}

/// Passes on each packet up to the end or the first error. Returns how many the capturing program dropped.
pub(crate) fn read(mut input: impl Read, each: impl FnMut(Record<'_>)) -> Result<u64, ReadError> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let input = magic.as_slice().chain(input);
    match magic.as_slice() {
        [] => Err(ReadError::Empty),
        magic if magic == PCAPNG => read_pcapng(input, each),
        magic if is_capture(magic) => read_pcap(input, each).map(|()| 0),
        _ => Err(ReadError::NotACapture),
    }
}

fn read_pcap(input: impl Read, mut each: impl FnMut(Record<'_>)) -> Result<(), ReadError> {
    let mut reader = PcapReader::with_capacity(input, BUFFER)?;
    let link_type = reader.header().datalink.into();
    let tick_ns = if reader.header().ts_resolution == PcapTsResolution::NanoSecond { 1 } else { 1000 };
    // Raw packets, because real files hold records that are longer than their stated snap length.
    while let Some(packet) = reader.next_raw_packet().transpose()? {
        // A file that was never closed properly may end in zeros, which would read as empty packets.
        if packet.orig_len == 0 {
            return Err(ReadError::Damaged("a record has no length".to_owned()));
        }
        let time_ns = u64::from(packet.ts_sec) * 1_000_000_000 + u64::from(packet.ts_frac) * tick_ns;
        each(Record {
            time_ns,
            interface: 0,
            link_type,
            speed: None,
            wire_bytes: packet.orig_len,
            data: &packet.data,
        });
    }
    Ok(())
}

fn read_pcapng(input: impl Read, mut each: impl FnMut(Record<'_>)) -> Result<u64, ReadError> {
    let mut reader = PcapNgReader::with_capacity(input, BUFFER)?;
    let mut dropped = BTreeMap::new();
    let mut latest = Duration::ZERO;
    while let Some((block, state)) = reader.next_block().transpose()? {
        let (interface, time, wire_bytes, data) = match &block {
            Block::EnhancedPacket(packet) => {
                (packet.interface_id, packet.timestamp, packet.original_len, &packet.data)
            }
            Block::Packet(packet) => {
                (packet.interface_id.into(), packet.timestamp, packet.original_len, &packet.data)
            }
            Block::SimplePacket(packet) => (0, latest, packet.original_len, &packet.data),
            Block::InterfaceStatistics(statistics)
                if (statistics.interface_id as usize) < MOST_INTERFACES =>
            {
                let drops = statistics.options.iter().map(|option| match option {
                    InterfaceStatisticsOption::IsbIfDrop(count)
                    | InterfaceStatisticsOption::IsbOsDrop(count) => *count,
                    _ => 0,
                });
                dropped.insert(statistics.interface_id, drops.fold(0, u64::saturating_add));
                continue;
            }
            _ if state.interfaces().len() > MOST_INTERFACES => {
                return Err(ReadError::Damaged(format!(
                    "it describes more than {MOST_INTERFACES} interfaces"
                )));
            }
            _ => continue,
        };
        let description = state.interfaces().get(interface as usize);
        let description =
            description.ok_or_else(|| ReadError::Damaged("a packet has no interface".to_owned()))?;
        let speed = description.options.iter().find_map(|option| match option {
            InterfaceDescriptionOption::IfSpeed(speed @ 1..) => Some(BitRate(*speed)),
            _ => None,
        });
        latest = time;
        let time_ns = time.as_nanos().try_into().unwrap_or(u64::MAX);
        each(Record { time_ns, interface, link_type: description.linktype.into(), speed, wire_bytes, data });
    }
    Ok(dropped.into_values().fold(0, u64::saturating_add))
}
