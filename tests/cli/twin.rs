//! The checker and the simulator agree: what passes loses nothing, and each planted error does harm.

use std::fs;

use proptest::prelude::*;
use rocectl_analysis::engine::{Options, ReportVerdict, check};
use rocectl_model::headroom::{DelayModel, Link};
use rocectl_model::{BitRate, Bytes, Severity};
use rocectl_sim::scenario::{Workload, WorkloadKind};
use rocectl_sim::{Scenario, Simulation, Summary};

use crate::generated::{Design, Fault, NIC, Peer, Shape};
use crate::support::{rocectl, seeded};

/// With the IEEE model's headroom on every port.
fn healthy(shape: &Shape) -> Design {
    let mut design = Design::healthy(shape);
    let link = Link { speed: BitRate::from_gbps(shape.gbps), cable_metres: 30.0, mtu: Bytes(9100) };
    let ports = design.switches.iter_mut().flat_map(|switch| &mut switch.ports);
    ports.for_each(|port| port.headroom_bytes = DelayModel::worst_case(link).delays().headroom().0);
    design
}

fn twin(design: &Design) -> Scenario {
    let folder = tempfile::tempdir().unwrap();
    let (files, saved) = (folder.path().join("fabric"), folder.path().join("twin.toml"));
    fs::create_dir(&files).unwrap();
    design.files().iter().for_each(|(name, text)| fs::write(files.join(name), text).unwrap());
    let run = rocectl(&["sim", files.to_str().unwrap(), "--save-scenario", saved.to_str().unwrap()]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    Scenario::from_toml(&fs::read_to_string(saved).unwrap()).unwrap()
}

fn nic(design: &Design, host: usize) -> String {
    format!("{}/{NIC}", design.hosts[host].name)
}

fn flows(design: &Design, senders: impl Iterator<Item = usize>, receiver: usize, megabytes: u64) -> Workload {
    let from: Vec<String> = senders.filter(|&host| host != receiver).map(|host| nic(design, host)).collect();
    Workload {
        kind: WorkloadKind::Incast,
        from: Some(from.join(",")),
        to: Some(nic(design, receiver)),
        size: Some(Bytes(megabytes * 1_000_000)),
        dscp: rocectl_model::Dscp::new(design.shape.dscp),
        ..Workload::default()
    }
}

/// `is_blind` senders ignore ECN, as they do for the first round trip of any burst, so that PFC must hold.
fn simulate(design: &Design, mut workloads: Vec<Workload>, is_blind: bool) -> Summary {
    workloads.iter_mut().for_each(|workload| workload.ecn_capable = Some(!is_blind));
    Simulation::new(&Scenario { workloads, ..twin(design) }, 1).unwrap().run().summary()
}

/// The host that is sent to is on the last leaf, and the fault is where the first host's traffic comes in.
fn plant_at_first_host(shape: &Shape, fault: Fault) -> Design {
    let planted = |choice| {
        let mut design = healthy(shape);
        let at = design.plant(fault, choice).at;
        (at == Peer::Switch((0, shape.spines))).then_some(design)
    };
    let design = (0..100).find_map(planted).unwrap();
    let findings = check(&design.read(), &Options::default()).findings;
    assert!(findings.iter().any(|finding| finding.severity == Severity::Error), "{fault:?}: {findings:#?}");
    design
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn a_fabric_that_passes_loses_nothing_under_incast(shape in Shape::any(), is_blind: bool) {
        let design = healthy(&shape);
        let report = check(&design.read(), &Options::default());
        prop_assert!(report.verdict == ReportVerdict::Ok && report.findings.iter().all(|it| it.severity == Severity::Info));
        let run = simulate(&design, vec![flows(&design, 0..design.hosts.len(), 0, 10)], is_blind);
        prop_assert_eq!((run.drops, run.traffic.flows_done), (0, design.hosts.len() - 1));
        prop_assert!(if is_blind { run.pause_frames > 0 } else { run.ecn_marks > 0 }, "the incast did not congest");
    }

    #[test]
    fn errors_in_pfc_classification_and_headroom_lose_packets(shape in Shape::any()) {
        let shape = Shape { hosts_per_leaf: 2, ..shape };
        for fault in [Fault::PfcOff, Fault::NoClassification, Fault::OtherPriority, Fault::SmallHeadroom] {
            let design = plant_at_first_host(&shape, fault);
            let run = simulate(&design, vec![flows(&design, 0..design.hosts.len(), 1, 12)], true);
            prop_assert!(run.drops > 0, "{fault:?} did no harm");
        }
    }

    #[test]
    fn late_ecn_leaves_the_work_to_pfc(shape in Shape::any()) {
        let shape = Shape { hosts_per_leaf: 2, ..shape };
        let incast = |design: &Design| simulate(design, vec![flows(design, 1..3, 0, 20)], false);
        let (good, late) = (incast(&healthy(&shape)), incast(&plant_at_first_host(&shape, Fault::EcnLate)));
        prop_assert!(late.paused_ns > 2 * good.paused_ns, "{} against {}", late.paused_ns, good.paused_ns);
    }

    #[test]
    fn a_buffer_cycle_deadlocks(shape in Shape::any()) {
        let mut design = healthy(&Shape { hosts_per_leaf: 2, spines: 2, is_mixed: false, ..shape });
        design.plant(Fault::Deadlock, 0);
        // Leaves 1 and 2 reach each other only by bouncing off a third; two such flows and two plain ones close the cycle.
        let route = |from: usize, to, via: &[&str]| Workload {
            via: Some(via.iter().map(|&name| name.to_owned()).collect()),
            ..flows(&design, from..from + 1, to, 40)
        };
        let workloads = vec![
            route(0, 2, &["spine-1", "leaf-3", "spine-2"]),
            route(3, 1, &["spine-2", "leaf-4", "spine-1"]),
            route(4, 6, &["spine-2"]),
            route(7, 5, &["spine-1"]),
        ];
        prop_assert!(simulate(&design, workloads, true).deadlock);
    }
}

#[test]
fn the_twin_lists_its_assumptions_and_runs_an_intent_beside_today() {
    let folder = tempfile::tempdir().unwrap();
    let intent = folder.path().join("roce.toml");
    fs::write(&intent, rocectl(&["init"]).stdout).unwrap();
    let run =
        rocectl(&["sim", "examples/fabric/broken", "--intent", intent.to_str().unwrap(), "--format", "json"])
            .json();
    assert!(run["assumptions"].to_string().contains("the shared buffer is 32MB"));
    assert!(run["proposed"]["paused_ns"].as_u64() < run["paused_ns"].as_u64(), "{run:#}");
    assert_eq!(run["proposed"]["drops"], 0);
}

#[test]
fn every_workload_completes_on_the_healthy_example() {
    for workload in ["incast", "all-to-all", "all-reduce", "mixed"] {
        let run = rocectl(&[
            "sim",
            "examples/fabric/healthy",
            "--workload",
            workload,
            "--size",
            "4MiB",
            "--format",
            "json",
        ])
        .json();
        assert_eq!((&run["flows_done"], &run["drops"]), (&run["flows"], &0.into()), "{workload}");
    }
}

#[test]
fn hosts_alone_or_a_switch_alone_get_the_rest_assumed() {
    let said =
        |paths: &[&str]| rocectl(&[&["sim", "--workload", "all-reduce", "--size", "1MiB"], paths].concat());
    assert!(
        said(&["examples/fabric/healthy/gpu-1.txt", "examples/fabric/healthy/gpu-2.txt"])
            .stdout
            .contains("on one switch")
    );
    assert!(said(&["examples/fabric/healthy/leaf-2.yaml"]).stdout.contains("a NIC is on this port"));
    assert!(said(&["examples/host/healthy.txt"]).stderr.contains("fewer than two RoCE ports"));
}
