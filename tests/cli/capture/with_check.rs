//! Captures as evidence beside hosts and switches.

use rocectl_model::Tos;
use rocectl_model::capture::Address;
use rocectl_wire::frame::RocePacket;
use serde_json::Value;

use super::frames::*;
use super::rules::found;
use crate::support::rocectl;

/// Checks a file of the healthy example together with a capture of what gpu-3 sent.
fn check(file: &str, tos: Tos) -> Value {
    let packet = RocePacket { source: Address::Ip([10, 1, 3, 2].into()), ..data(tos, 0) };
    let capture = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&capture, pcap(&spaced([packet.frame()]))).unwrap();
    let file = format!("examples/fabric/healthy/{file}");
    rocectl(&["check", &file, capture.path().to_str().unwrap(), "--format", "json"]).json()
}

fn errors(result: &Value) -> Vec<String> {
    found(result).into_iter().filter(|finding| finding.starts_with("error")).collect()
}

#[test]
fn the_captured_marking_is_put_through_its_senders_settings() {
    assert!(errors(&check("gpu-3.txt", ROCE)).is_empty());
    let result = check("gpu-3.txt", Tos(162));
    assert_eq!(errors(&result), ["error capture-not-lossless"]);
    let subject = &result["findings"][0]["subjects"][0];
    assert_eq!((subject["device"].as_str(), subject["port"].as_str()), (Some("gpu-3"), Some("ens1np0")));
}

#[test]
fn with_no_host_a_capture_gives_the_switches_their_dscp() {
    assert!(errors(&check("leaf-1.json", ROCE)).is_empty());
    assert!(errors(&check("leaf-1.json", Tos(162))).contains(&"error hop-lossy".to_owned()));
}
