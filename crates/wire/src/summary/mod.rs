//! Folds a stream of packets into a [`Capture`], in memory that does not grow with its length.

mod copies;
mod flow;
mod flows;
mod pauses;
mod peers;
mod sequence;

use std::io::Read;

use rocectl_model::BitRate;
use rocectl_model::capture::Capture;
use rocectl_model::text::count;

use crate::file::{self, ReadError, Record};
use crate::frame::{self, Content, LinkType, Vantage};

/// Reads a whole pcap or pcapng stream. Damage after the first packet ends the reading with a warning.
/// `speed` is that of the captured link, which pause times depend on.
pub fn summarise(source: &str, input: impl Read, speed: Option<BitRate>) -> Result<Capture, ReadError> {
    let mut summary = Summary::new(speed);
    let outcome = file::read(input, |record| summary.add(record));
    if let Some((link_type, packets)) = summary.foreign
        && packets == summary.totals.packets
    {
        return Err(ReadError::LinkType(link_type));
    }
    let mut capture = Capture { source: source.to_owned(), ..summary.finish() };
    match outcome {
        Ok(0) => {}
        Ok(dropped) => {
            capture.dropped_by_capture = dropped;
            capture
                .warnings
                .push(format!("the capturing program dropped {}", count(dropped as usize, "packet")));
        }
        Err(error) if capture.packets == 0 => return Err(error),
        Err(error) => capture.warnings.push(format!(
            "{error}; the result is for the {} before that",
            count(capture.packets as usize, "packet")
        )),
    }
    Ok(capture)
}

/// Where and when a packet was seen.
#[derive(Debug, Clone, Copy)]
struct Sighting {
    /// From 1.
    number: u64,
    time_ns: u64,
    vantage: Vantage,
}

struct Summary {
    totals: Capture,
    speed: Option<BitRate>,
    /// The earliest and latest times.
    span: (u64, u64),
    by_dscp: [u64; 64],
    by_opcode: [u64; 256],
    unreadable: usize,
    /// A link type that we do not decode, and how many packets had one.
    foreign: Option<(u32, u64)>,
    flows: flows::Flows,
    pauses: pauses::Pauses,
    peers: peers::Peers,
}

impl Summary {
    fn new(speed: Option<BitRate>) -> Self {
        Self {
            totals: Capture::default(),
            speed,
            span: (u64::MAX, 0),
            by_dscp: [0; _],
            by_opcode: [0; _],
            unreadable: 0,
            foreign: None,
            flows: flows::Flows::default(),
            pauses: pauses::Pauses::default(),
            peers: peers::Peers::default(),
        }
    }

    fn add(&mut self, record: Record<'_>) {
        let is_cut = record.data.len() < record.wire_bytes as usize;
        self.totals.packets += 1;
        self.totals.wire_bytes += u64::from(record.wire_bytes);
        self.totals.cut_short += u64::from(is_cut);
        self.span = (self.span.0.min(record.time_ns), self.span.1.max(record.time_ns));
        let Some(link) = LinkType::from_number(record.link_type) else {
            self.foreign.get_or_insert((record.link_type, 0)).1 += 1;
            return;
        };
        let decoded = frame::decode(link, record.data);
        let interface = decoded.vantage.interface ^ u64::from(record.interface) << 48;
        let vantage = Vantage { interface, ..decoded.vantage };
        let sighting = Sighting { number: self.totals.packets, time_ns: record.time_ns, vantage };
        match decoded.content {
            Content::Roce(packet) => {
                self.totals.roce_packets += 1;
                self.by_opcode[usize::from(packet.transport.opcode)] += 1;
                if let Some(tos) = packet.tos {
                    self.by_dscp[tos.dscp().index()] += 1;
                }
                self.flows.add(&packet, decoded.tunnel, sighting, &mut self.totals);
            }
            Content::Pause(pause) => {
                self.pauses.add(pause, sighting, self.speed.or(record.speed), &mut self.totals)
            }
            Content::Lldp(payload) => {
                self.totals.lldp_frames += 1;
                // What was cut off may be the DCBX, and absent is not the same as unseen.
                if is_cut {
                    self.unreadable += 1;
                } else if let Some(advertisement) = frame::lldp::parse(payload) {
                    self.peers.add(advertisement, sighting);
                }
            }
            Content::Unreadable => self.unreadable += 1,
            Content::Other => {}
        }
    }

    fn finish(self) -> Capture {
        let nonzero = |counts: &[u64]| {
            (0..=u8::MAX).zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect()
        };
        let unreadable = count(self.unreadable, "RoCE or LLDP packet");
        let warnings = [
            (self.unreadable > 0).then(|| {
                format!(
                    "{unreadable} could not be read; a snap length of 128 suits RoCE, and LLDP needs 1500"
                )
            }),
            self.foreign.map(|(link_type, packets)| {
                format!("{} of link type {link_type} could not be decoded", count(packets as usize, "packet"))
            }),
            self.flows.warning(),
            self.pauses.warning(),
            self.peers.warning(),
        ];
        Capture {
            duration_ns: self.span.1.saturating_sub(self.span.0),
            dscp: nonzero(&self.by_dscp),
            opcodes: nonzero(&self.by_opcode),
            flows: self.flows.finish(self.span.1),
            pauses: self.pauses.finish(self.span),
            lldp_peers: self.peers.finish(),
            warnings: warnings.into_iter().flatten().collect(),
            ..self.totals
        }
    }
}
