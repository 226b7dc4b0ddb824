//! Builds captures, and checks that every kind of frame and wrapping reads back.

use std::net::IpAddr;
use std::time::Duration;

use rocectl_model::capture::{Address, Advertisement, AppEntry, AppSelector, Dcbx, Ets, Mac, Pfc};
use rocectl_model::{Priority, PrioritySet, Tos};
use rocectl_wire::file::PcapWriter;
use rocectl_wire::frame::{Pause, Reply, RocePacket, Transport, Vlan, lldp, opcode};
use serde_json::{Value, json};

use crate::support::{Run, repository, rocectl};

pub const ROCE: Tos = Tos(106);
pub const MARKED: Tos = Tos(107);
pub const THREE: Priority = Priority::of::<3>();

/// Microseconds, and the frame.
pub type Timed = (u64, Vec<u8>);

fn host(number: u8) -> IpAddr {
    [192, 0, 2, number].into()
}

pub fn station(number: u8) -> Mac {
    Mac([2, 0, 0, 0, 0, number])
}

pub fn data(tos: Tos, psn: u32) -> RocePacket {
    RocePacket {
        frame_bytes: 1000,
        ..RocePacket::new(host(1), host(2), tos, Transport::new(opcode::WRITE_MIDDLE, 20, psn))
    }
}

pub fn reply(tos: Tos, psn: u32, reply: Reply) -> Vec<u8> {
    RocePacket::new(host(2), host(1), tos, Transport::acknowledge(10, psn, reply)).frame()
}

pub fn cnp() -> Vec<u8> {
    RocePacket::new(host(2), host(1), Tos(194), Transport::cnp(10)).frame()
}

pub fn pfc(priorities: u8, willing: bool) -> Dcbx {
    Dcbx { pfc: Some(Pfc { willing, capability: 8, priorities: PrioritySet(priorities) }), ..Dcbx::default() }
}

pub fn advertise(number: u8, ieee: Option<Dcbx>, cee: Option<Dcbx>) -> Vec<u8> {
    let (chassis_id, port_id) = (format!("station{number}"), "swp1".to_owned());
    lldp::frame(station(number), &Advertisement { chassis_id, port_id, system_name: None, ieee, cee })
}

/// One frame every 10 µs.
pub fn spaced(frames: impl IntoIterator<Item = Vec<u8>>) -> Vec<Timed> {
    (0..).step_by(10).zip(frames).collect()
}

pub fn pcap(frames: &[Timed]) -> Vec<u8> {
    let mut writer = PcapWriter::new(Vec::new(), 256).unwrap();
    for (micros, frame) in frames {
        writer.write(Duration::from_micros(*micros), frame).unwrap();
    }
    writer.into_inner()
}

pub fn run_on(bytes: &[u8], flags: &[&str]) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    rocectl(&[&["capture", file.path().to_str().unwrap(), "--format", "json"], flags].concat())
}

pub fn analyse(frames: &[Timed], flags: &[&str]) -> Value {
    run_on(&pcap(frames), flags).json()
}

pub fn one_of_each() -> Vec<Timed> {
    let ets = Ets {
        willing: true,
        priority_class: [0, 0, 0, 1, 0, 0, 15, 2],
        bandwidth_percent: [20, 70, 10, 0, 0, 0, 0, 0],
        algorithm: None,
    };
    let applications = Some(vec![
        AppEntry { priority: THREE, selector: AppSelector::AnyPort, protocol: 4791 },
        AppEntry { priority: Priority::of::<5>(), selector: AppSelector::Ethertype, protocol: 0x8915 },
    ]);
    let cee = Dcbx { ets: Some(ets), applications, ..pfc(0b10_1000, true) };
    let ieee = Dcbx { ets: Some(Ets { algorithm: Some([2, 2, 2, 0, 0, 0, 0, 0]), ..ets }), ..cee.clone() };
    let ipv6 = |last: u16| Address::Ip([0x2001, 0xdb8, 0, 0, 0, 0, 0, last].into());
    spaced([
        Pause::PerPriority([None, None, None, Some(0xffff), None, Some(1000), None, None]).frame(station(1)),
        Pause::of_priority(THREE, 0).frame(station(1)),
        Pause::Global(500).frame(station(2)),
        advertise(1, None, Some(cee)),
        advertise(2, Some(ieee), None),
        RocePacket { vlan: Some(Vlan { id: 100, pcp: THREE }), ..data(MARKED, 7) }.frame(),
        cnp(),
        reply(ROCE, 7, Reply::SequenceError),
        RocePacket { source: ipv6(1), destination: ipv6(2), ..data(ROCE, 8) }.frame(),
        RocePacket {
            source: Address::Mac(station(1)),
            destination: Address::Mac(station(2)),
            ..data(ROCE, 9)
        }
        .frame(),
    ])
}

/// The system tests have tshark decode the same file.
#[test]
fn our_frames_are_the_ones_that_tshark_has_checked() {
    let built = pcap(&one_of_each());
    let copy = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("one-of-each.pcap");
    std::fs::write(&copy, &built).unwrap();
    let stored = std::fs::read(repository().join("tests/data/one-of-each.pcap")).unwrap();
    assert!(built == stored, "the frames have changed; they are in {}", copy.display());
}

#[test]
fn every_kind_of_frame_is_counted() {
    let result = analyse(&one_of_each(), &["--speed", "100G"]);
    let counts =
        ["packets", "roce_packets", "cnp_packets", "pfc_frames", "global_pause_frames", "naks", "ce_marked"];
    assert_eq!(counts.map(|field| result[field].as_u64().unwrap()), [10, 5, 1, 2, 1, 1, 1]);
    assert_eq!(result["dscp"], json!({"26": 3, "48": 1}));
    // Cut short by the XON, left to expire, and global.
    let paused: Vec<&Value> =
        result["pauses"].as_array().unwrap().iter().map(|sender| &sender["paused_ns"]).collect();
    assert_eq!(paused, [10_000, 5120, 2560]);
    assert_eq!(result["flows"][0]["cnp_delay"]["mean_ns"], 10_000);
}

fn in_ipv4(protocol: u8, header: &[u8], frame: &[u8]) -> Vec<u8> {
    let mut outer = data(ROCE, 0).frame()[..34].to_vec();
    outer[16..18].copy_from_slice(&((20 + header.len() + frame.len()) as u16).to_be_bytes());
    outer[23] = protocol;
    [&outer, header, frame].concat()
}

#[test]
fn mirrors_and_tunnels_are_unwrapped() {
    let erspan_3 = |last: u8| [&[0x10, 0, 0x22, 0xeb, 0, 0, 0, 1, 0x20][..], &[0; 10], &[last]].concat();
    let wrappings: [(u8, Vec<u8>); 5] = [
        (47, vec![0, 0, 0x88, 0xbe]),
        (47, vec![0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 0, 0, 5, 0, 0, 0, 0]),
        (47, erspan_3(0)),
        (47, [erspan_3(1), vec![0; 8]].concat()),
        (17, vec![0xc0, 0, 0x12, 0xb5, 0x03, 0xf8, 0, 0, 8, 0, 0, 0, 0, 0, 42, 0]),
    ];
    for (protocol, header) in wrappings {
        let result =
            analyse(&spaced([0, 1].map(|psn| in_ipv4(protocol, &header, &data(MARKED, psn).frame()))), &[]);
        let flow = &result["flows"][0];
        assert_eq!(
            (&result["ce_marked"], &flow["bytes"], &flow["throughput_bps"]),
            (&json!(2), &json!(2000), &json!(800_000_000))
        );
        assert_eq!(flow["vni"], if protocol == 17 { json!(42) } else { Value::Null });
    }
}
