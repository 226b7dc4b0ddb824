use std::io::{self, Write};
use std::time::Duration;

use pcap_file::pcap::{PcapHeader, PcapTsResolution, PcapWriteError, RawPcapPacket};
use pcap_file::{DataLink, Endianness};

/// Writes Ethernet frames as pcap with nanosecond times. Give it a buffered writer.
pub struct PcapWriter<W: Write>(pcap_file::pcap::PcapWriter<W>);

impl<W: Write> PcapWriter<W> {
    /// Only the first `snap_length` bytes of each frame are kept; 128 hold all the headers.
    pub fn new(output: W, snap_length: u32) -> io::Result<Self> {
        let header = PcapHeader {
            snaplen: snap_length,
            datalink: DataLink::ETHERNET,
            ts_resolution: PcapTsResolution::NanoSecond,
            endianness: Endianness::Little,
            ..PcapHeader::default()
        };
        pcap_file::pcap::PcapWriter::with_header(output, header).map(Self).map_err(as_io)
    }

    pub fn write(&mut self, time: Duration, frame: &[u8]) -> io::Result<()> {
        let kept = &frame[..frame.len().min(self.0.snaplen() as usize)];
        let packet = RawPcapPacket {
            ts_sec: time.as_secs().try_into().map_err(io::Error::other)?,
            ts_frac: time.subsec_nanos(),
            incl_len: kept.len() as u32,
            orig_len: frame.len().try_into().map_err(io::Error::other)?,
            data: kept.into(),
        };
        self.0.write_raw_packet(&packet).map(drop).map_err(as_io)
    }

    pub fn into_inner(self) -> W {
        self.0.into_inner()
    }
}

fn as_io(error: PcapWriteError) -> io::Error {
    match error {
        PcapWriteError::Io(error) | PcapWriteError::FieldWriteFailed(_, error) => error,
        other => io::Error::other(other),
    }
}
