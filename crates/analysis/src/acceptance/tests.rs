use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bisect::{self, bisect};
use super::*;

const SPEED: BitRate = BitRate(400_000_000_000);

/// `per_leaf` hosts share a leaf on each rail. With 0, the cabling is not known.
fn cluster(hosts: usize, rails: usize, per_leaf: usize) -> Layout {
    let nic = |index: usize| {
        let (host, rail) = (index / rails, index % rails);
        let leaf = host.checked_div(per_leaf).map(|pod| Leaf {
            number: pod * rails + rail,
            fabric: 0,
            uplinks: 32,
            uplink_speed: Some(BitRate(SPEED.0 * 32)),
        });
        Nic { host, rail, leaf, speed: Some(SPEED) }
    };
    Layout { nics: (0..hosts * rails).map(nic).collect() }
}

/// Each flow reaches the share that `fabric` gives it, less up to 4% of noise.
fn hunted(layout: &Layout, fabric: impl Fn(Pair) -> f64) -> Hunted {
    hunt(layout, Limits::default(), |round| {
        for end in [|pair: &Pair| pair.sender, |pair: &Pair| pair.receiver] {
            assert_eq!(BTreeSet::from_iter(round.iter().map(end)).len(), round.len());
        }
        let outcome = |&pair: &Pair| {
            let share = fabric(pair) * (0.97 - ((pair.sender * 7 + pair.receiver * 13) % 5) as f64 / 100.0);
            Outcome::Ran { rate: BitRate((SPEED.0 as f64 * share) as u64), losses: Some(0) }
        };
        Some(round.iter().map(outcome).collect())
    })
}

fn parts(hunted: &Hunted) -> BTreeSet<Part> {
    assert!(hunted.strays.is_empty(), "{:?}", hunted.strays);
    hunted.culprits.iter().flat_map(|culprit| culprit.parts.clone()).collect()
}

fn slow_if(is_slow: bool) -> f64 {
    if is_slow { 0.5 } else { 1.0 }
}

fn rounds(hunted: &Hunted) -> usize {
    hunted.flows.last().unwrap().round + 1
}

/// A collective runs at the pace of its slowest host, and a little slower on more hosts.
fn collective(bad: &BTreeSet<usize>) -> impl FnMut(&[Vec<usize>]) -> Option<Vec<bisect::Outcome>> {
    move |groups| {
        assert_eq!(BTreeSet::from_iter(groups.concat()).len(), groups.concat().len());
        let rate = |group: &Vec<usize>| {
            assert!(group.len() > 1);
            let pace = slow_if(group.iter().any(|host| bad.contains(host)));
            bisect::Outcome::Ran(Some(pace * (400.0 - 3.0 * (group.len() as f64).log2())))
        };
        Some(groups.iter().map(rate).collect())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_schedule_finds_one_or_two_bad_hosts_in_logarithmic_rounds(picks in prop::collection::vec(0..1024usize, 1..=2)) {
        for (hosts, per_leaf) in [(16, 8), (128, 32), (1024, 32), (1024, 0)] {
            let (layout, bad) = (cluster(hosts, 2, per_leaf), BTreeSet::from_iter(picks.iter().map(|it| it % hosts)));
            let is_bad = |nic: usize| bad.contains(&layout.nics[nic].host);
            let found = hunted(&layout, |pair| slow_if(is_bad(pair.sender) || is_bad(pair.receiver)));
            prop_assert_eq!(parts(&found), bad.iter().map(|&host| Part::Host(host, Way::Both)).collect());
            prop_assert!(rounds(&found) <= hosts.ilog2() as usize);
        }
    }

    #[test]
    fn the_bisection_finds_one_or_two_bad_hosts_in_logarithmic_rounds(picks in prop::collection::vec(0..1024usize, 1..=2)) {
        for (hosts, min_rate) in [(37, None), (128, None), (1000, None), (1024, None), (1024, Some(300.0))] {
            let bad = BTreeSet::from_iter(picks.iter().map(|it| it % hosts));
            let found = bisect(hosts, min_rate, collective(&bad));
            prop_assert_eq!(&BTreeSet::from_iter(found.culprits.iter().map(|it| it.0)), &bad);
            prop_assert!(found.undecided.is_empty() && found.only_together.is_empty());
            prop_assert!(found.runs.last().unwrap().round <= hosts.next_power_of_two().ilog2() as usize);
        }
    }
}

#[test]
fn the_bisection_finds_any_one_or_two_among_a_few() {
    for hosts in bisect::FEWEST_HOSTS..=12 {
        for bad in (0..hosts).flat_map(|a| (a..hosts).map(move |b| BTreeSet::from([a, b]))) {
            let found = bisect(hosts, None, collective(&bad));
            assert_eq!(BTreeSet::from_iter(found.culprits.iter().map(|it| it.0)), bad, "of {hosts}");
            assert!(found.undecided.is_empty() && found.only_together.is_empty(), "{found:?}");
        }
    }
}

#[test]
fn the_bisection_blames_no_host_for_what_all_or_none_have() {
    let sound = bisect(64, Some(300.0), collective(&BTreeSet::new()));
    assert!(sound.runs.len() == 1 && sound.undecided.is_empty());
    let alike = bisect(64, None, collective(&BTreeSet::from_iter(0..64)));
    assert!(alike.culprits.is_empty() && alike.only_together.is_empty() && alike.undecided.len() == 64);
    for min_rate in [None, Some(0.8)] {
        let rate = |group: &Vec<usize>| bisect::Outcome::Ran(Some(slow_if(group.len() > 32)));
        let between = bisect(64, min_rate, |groups| Some(groups.iter().map(rate).collect()));
        assert!(between.culprits.is_empty() && between.only_together == [0], "{between:?}");
    }
}

#[test]
fn a_benchmark_that_breaks_half_way_blames_no_host() {
    for min_rate in [None, Some(300.0)] {
        let bad = BTreeSet::from([5]);
        let (mut sound, mut rounds) = (collective(&bad), 0);
        let found = bisect(64, min_rate, |groups| {
            rounds += 1;
            if rounds > 3 { Some(vec![bisect::Outcome::Failed; groups.len()]) } else { sound(groups) }
        });
        assert!(found.culprits.is_empty() && found.failed_control.is_some(), "{found:?}");
        assert_eq!(found.undecided, Vec::from_iter(0..16));
    }
}

#[test]
fn each_kind_of_part_is_told_from_the_others() {
    let layout = cluster(64, 4, 16);
    let leaf = |nic: usize| layout.nics[nic].leaf.unwrap().number;
    let touches = |pair: Pair, number| leaf(pair.sender) == number || leaf(pair.receiver) == number;
    let is_far = |pair: Pair| pair.reach == Reach::Far;
    let by_hash = |pair: Pair| (pair.sender * 31 + pair.receiver * 17) / 4 % 5 < 2;
    let faults: [(Part, &dyn Fn(Pair) -> bool); 9] = [
        (Part::Nic(70, Way::Out), &|pair| pair.sender == 70),
        (Part::Nic(70, Way::Both), &|pair| pair.sender == 70 || pair.receiver == 70),
        (Part::Host(7, Way::Out), &|pair| layout.nics[pair.sender].host == 7),
        (Part::Path(5, 9), &|pair| (pair.sender, pair.receiver) == (5, 9)),
        (Part::Leaf(6), &|pair| touches(pair, 6)),
        (Part::Uplinks(6, Way::Both), &|pair| is_far(pair) && touches(pair, 6)),
        (Part::Uplinks(6, Way::Out), &|pair| is_far(pair) && leaf(pair.sender) == 6 && by_hash(pair)),
        (Part::Spines, &|pair| is_far(pair) && by_hash(pair)),
        (Part::Rail(2), &|pair| layout.nics[pair.sender].rail == 2),
    ];
    for (part, is_slow) in faults {
        assert_eq!(parts(&hunted(&layout, |pair| slow_if(is_slow(pair)))), BTreeSet::from([part]));
    }
    let sound = hunted(&layout, |_| 1.0);
    assert!(parts(&sound).is_empty() && sound.shortfalls.is_empty() && rounds(&sound) == 4);
}

#[test]
fn a_bad_nic_stands_out_where_all_are_slow() {
    let found = hunted(&cluster(8, 2, 0), |pair| 0.5 * slow_if(pair.receiver == 3));
    assert_eq!(parts(&found), BTreeSet::from([Part::Nic(3, Way::In)]));
    assert_eq!(found.shortfalls[0].reach, Reach::Near);
}

#[test]
fn a_fabric_is_not_held_to_more_than_its_uplinks_carry() {
    let mut layout = cluster(64, 1, 32);
    let across_at_half =
        |layout: &Layout| hunted(layout, |pair| slow_if(pair.reach == Reach::Far)).shortfalls.len();
    assert_eq!(across_at_half(&layout), 1);
    layout
        .nics
        .iter_mut()
        .flat_map(|nic| &mut nic.leaf)
        .for_each(|it| it.uplink_speed = Some(BitRate(SPEED.0 * 16)));
    assert_eq!(across_at_half(&layout), 0);
}

#[test]
fn two_hosts_cannot_say_which_end_it_is() {
    let found = hunted(&cluster(2, 2, 0), |pair| slow_if(pair.sender == 1));
    assert_eq!(found.culprits[0].parts, [Part::Nic(1, Way::Out), Part::Nic(3, Way::In)]);
}

#[test]
fn a_link_that_came_up_slow_is_held_to_its_rail() {
    let mut layout = cluster(8, 1, 0);
    layout.nics[2].speed = Some(BitRate(SPEED.0 / 2));
    let found = hunted(&layout, |pair| slow_if(pair.sender == 2 || pair.receiver == 2));
    assert_eq!(parts(&found), BTreeSet::from([Part::Nic(2, Way::Both)]));
}

#[test]
fn rails_of_one_leaf_each_meet_at_the_spines() {
    let layout = cluster(16, 4, 16);
    let far = Vec::from_iter(layout.rounds().into_iter().flatten().filter(|pair| pair.reach == Reach::Far));
    assert_eq!(BTreeSet::from_iter(far.iter().map(|pair| pair.sender)).len(), layout.nics.len());
    assert!(far.iter().all(|pair| layout.nics[pair.sender].leaf != layout.nics[pair.receiver].leaf));
    assert!(far.len() / 4 * layout.queue_pairs(Reach::Far) >= schedule::ports_to_cover(32));
    assert_eq!(schedule::ports_to_cover(128), 1206);
}
