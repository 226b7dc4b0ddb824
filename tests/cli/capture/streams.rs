use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::frames::*;
use crate::support::command;

fn long_capture() -> Vec<u8> {
    pcap(&spaced((0..2000).map(|psn| data(ROCE, psn).frame())))
}

#[test]
fn a_capture_cut_off_mid_packet_gives_the_result_so_far() {
    let bytes = long_capture();
    let run = run_on(&bytes[..bytes.len() - 5], &[]);
    assert_eq!((run.code, run.json()["packets"].as_u64()), (0, Some(1999)));
    assert!(run.stderr.contains("warning") && run.stderr.contains("cut off"), "{}", run.stderr);
}

#[test]
fn gzip_whole_or_cut_off() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&long_capture()).unwrap();
    let bytes = encoder.finish().unwrap();
    assert_eq!(run_on(&bytes, &[]).json()["packets"], 2000);
    let half = run_on(&bytes[..bytes.len() / 2], &[]).json();
    assert!((500..1500).contains(&half["packets"].as_u64().unwrap()) && half["warnings"][0].is_string());
}

#[test]
fn what_is_no_capture_is_refused() {
    let mut wireless = long_capture();
    wireless[20] = 105;
    for (bytes, cause) in
        [(&b""[..], "empty"), (b"12:00:01 IP 192.0.2.1", "not a pcap"), (&wireless, "link type")]
    {
        let run = run_on(bytes, &[]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn ctrl_c_gives_the_result_while_the_pipe_is_still_open() {
    let mut command = command();
    command
        .args(["capture", "-", "--format", "json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    // More than a pipe holds, so that it is reading, and ready for the signal, once this returns.
    pipe.write_all(&long_capture()).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let result: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert!(result["packets"].as_u64() > Some(0) && result["warnings"].to_string().contains("interrupted"));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_never_panics_or_invents_packets(damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..30)) {
        let mut bytes = pcap(&one_of_each());
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok(capture) = rocectl_wire::summarise("damaged", &bytes[..], None) {
            prop_assert!(capture.roce_packets + capture.pfc_frames + capture.lldp_frames <= capture.packets);
        }
    }
}
