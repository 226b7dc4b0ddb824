use rocectl_model::Tos;
use rocectl_wire::frame::{Pause, Reply, RocePacket};
use serde_json::Value;

use super::frames::*;

/// Such as `error capture-loss`.
pub fn found(result: &Value) -> Vec<String> {
    let name = |finding: &Value| {
        format!("{} {}", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap())
    };
    result["findings"].as_array().unwrap().iter().map(name).collect()
}

const NOTHING: [&str; 0] = [];

fn writes(tos: Tos, psns: impl IntoIterator<Item = u32>) -> Vec<Vec<u8>> {
    psns.into_iter().map(|psn| data(tos, psn).frame()).collect()
}

fn acknowledged(tos: Tos, back: Tos) -> Vec<Timed> {
    spaced([writes(tos, 0..10), vec![reply(back, 9, Reply::Ack)]].concat())
}

#[test]
fn marking() {
    assert_eq!(found(&analyse(&acknowledged(ROCE, ROCE), &[])), NOTHING);
    assert_eq!(found(&analyse(&acknowledged(ROCE, Tos(104)), &[])), NOTHING);
    assert_eq!(found(&analyse(&acknowledged(Tos(104), ROCE), &[])), ["warning capture-not-ect"]);
    assert_eq!(found(&analyse(&acknowledged(Tos(2), Tos(2)), &[])), ["warning capture-unmarked"]);
    assert_eq!(found(&analyse(&acknowledged(Tos(2), Tos(2)), &["--dscp", "0"])), NOTHING);
    assert_eq!(found(&analyse(&acknowledged(ROCE, ROCE), &["--dscp", "24"])), ["warning capture-unmarked"]);
    assert_eq!(found(&analyse(&acknowledged(ROCE, Tos(2)), &[])), ["warning capture-asymmetric-marking"]);
}

#[test]
fn marks_need_a_cnp_only_where_one_could_be_seen() {
    let mut frames = acknowledged(MARKED, ROCE);
    assert_eq!(found(&analyse(&frames, &[])), ["warning capture-marks-unanswered"]);
    let one_way = analyse(&frames[..10], &[]);
    assert_eq!((found(&one_way).len(), one_way["undecided"].as_array().unwrap().len()), (0, 1));
    frames.extend([(110, cnp()), (114, cnp())]);
    let answered = analyse(&frames, &[]);
    assert_eq!((found(&answered).len(), answered["flows"][0]["cnps_received"].as_u64()), (0, Some(2)));
}

#[test]
fn loss_is_told_from_what_the_capture_missed() {
    let missed = analyse(&spaced(writes(ROCE, [0, 1, 5, 6])), &[]);
    assert_eq!((found(&missed).len(), missed["flows"][0]["missing"].as_u64()), (0, Some(3)));
    let repeat_after =
        |answer| spaced([writes(ROCE, 0..3), vec![reply(ROCE, 1, answer)], writes(ROCE, 1..3)].concat());
    let lost = analyse(&repeat_after(Reply::SequenceError), &[]);
    assert_eq!(
        (found(&lost), lost["retransmitted"].as_u64()),
        (vec!["error capture-loss".to_owned()], Some(2))
    );
    assert_eq!(found(&analyse(&repeat_after(Reply::ReceiverNotReady), &[])), ["info capture-loss"]);
    assert_eq!(found(&analyse(&repeat_after(Reply::Ack), &[])), ["warning capture-loss"]);
}

#[test]
fn a_mirror_that_doubles_every_packet_changes_no_verdict() {
    for counts_up in [0u16, 1] {
        let packet = |(index, psn): (u16, u32)| {
            RocePacket { identification: index * counts_up, ..data(ROCE, psn) }.frame()
        };
        let mut frames: Vec<_> = (1..).zip([0, 1, 2, 3, 2, 3, 4]).map(packet).collect();
        frames.insert(4, reply(ROCE, 2, Reply::SequenceError));
        for lag in [0, 3, 15] {
            let mut doubled: Vec<Timed> = spaced(frames.clone())
                .into_iter()
                .flat_map(|(time, frame)| [(time, frame.clone()), (time + lag, frame)])
                .collect();
            doubled.sort_by_key(|&(time, _)| time);
            let result = analyse(&doubled, &[]);
            assert_eq!(
                ["duplicates", "retransmitted", "naks"].map(|field| result[field].as_u64().unwrap()),
                [8, 2, 1],
                "{counts_up} {lag}"
            );
        }
    }
}

#[test]
fn a_storm_depends_on_the_speed() {
    // The longest pause lasts 336 µs at 100G.
    let every = |micros: u64, frames: u64| {
        (0..frames)
            .map(|index| (index * micros, Pause::of_priority(THREE, 0xffff).frame(station(1))))
            .collect::<Vec<_>>()
    };
    assert_eq!(found(&analyse(&every(300, 400), &["--speed", "100G"])), ["error capture-pause-storm"]);
    assert_eq!(found(&analyse(&every(300, 400), &["--speed", "800G"])), NOTHING);
    assert_eq!(found(&analyse(&every(300, 400), &[])), ["warning capture-pause-storm"]);
    assert_eq!(found(&analyse(&every(40, 400), &[])), ["error capture-pause-storm"]);
    assert_eq!(found(&analyse(&every(300, 3), &["--speed", "100G"])), NOTHING);
}

#[test]
fn dcbx() {
    let link = |a: Vec<u8>, b: Vec<u8>| found(&analyse(&spaced([a.clone(), b, a]), &[]));
    let ieee = |number, priorities, willing| advertise(number, Some(pfc(priorities, willing)), None);
    let cee = |number, priorities, willing| advertise(number, None, Some(pfc(priorities, willing)));
    assert_eq!(link(ieee(1, 8, false), ieee(2, 8, false)), NOTHING);
    assert_eq!(link(ieee(1, 8, false), advertise(2, None, None)), NOTHING);
    assert_eq!(link(cee(1, 8, false), cee(2, 16, false)), ["error capture-dcbx-mismatch"]);
    for peer in [ieee(2, 16, false), cee(2, 8, false), advertise(2, None, None)] {
        assert_eq!(link(ieee(1, 8, true), peer), ["warning capture-dcbx-mismatch"]);
    }
    // The willing end has not spoken since it heard its peer.
    assert_eq!(found(&analyse(&spaced([ieee(1, 8, true), ieee(2, 16, false)]), &[])), NOTHING);
}
