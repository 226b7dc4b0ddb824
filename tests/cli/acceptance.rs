//! What `verify --all-rails` plans from snapshots. The system tests send the traffic.

use serde_json::{Value, json};

use crate::support::Folder;

/// Three hosts with four NICs. `mlx5_2` has an address and is down on them all, and `mlx5_3` is a spare.
fn cluster() -> Folder {
    let folder = Folder::with(&[]);
    for host in 1..=3 {
        let mut text = format!("rocectl snapshot 1\n@host gpu-{host}\n@reading 2026-03-17T03:00:00Z\n");
        for rail in 0..4 {
            let port = format!("/sys/class/infiniband/mlx5_{rail}/ports/1");
            let state = if rail < 2 { "4: ACTIVE" } else { "1: DOWN" };
            text += &format!("{port}/link_layer = Ethernet\n{port}/state = {state}\n");
            let gid = match rail {
                3 => format!("fe80:0000:0000:0000:0000:00ff:fe00:000{host}"),
                _ => format!("0000:0000:0000:0000:0000:ffff:0a0{rail}:000{host}"),
            };
            text += &format!("{port}/gids/3 = {gid}\n{port}/gid_attrs/types/3 = RoCE v2\n");
            text += &format!("{port}/gid_attrs/ndevs/3 = eth{rail}\n");
        }
        folder.write(&format!("hosts/gpu-{host}.txt"), &(text + "@end\n"));
    }
    folder
}

const DRY_RUN: &str = "verify hosts --all-rails --dscp 26 --dry-run --format json";

#[test]
fn a_rail_that_is_down_on_every_host_is_a_fault_and_a_spare_is_named() {
    let planned = cluster().run(DRY_RUN).json();
    let left_out =
        planned["left_out"].as_array().unwrap().iter().map(|it| json!([it["rail"], it["is_fault"]]));
    assert_eq!(Vec::from_iter(left_out), vec![json!(["mlx5_2", true]); 3]);
    assert!(planned["summary"].as_str().unwrap().ends_with("not tested: mlx5_3."), "{planned}");
}

#[test]
fn rails_are_chosen_by_patterns_and_each_may_have_its_own_gpu() {
    let folder = cluster();
    let planned =
        folder.run(&format!("{DRY_RUN} --port mlx5_[0,1] --perftest-arg=--use_cuda={{rail}}")).json();
    assert_eq!(planned["left_out"], json!([]));
    let commands: &Vec<Value> = planned["rounds"][0]["commands"].as_array().unwrap();
    for rail in 0..2 {
        let words = [format!("-d mlx5_{rail} "), format!("--use_cuda={rail}")];
        let has_both = |it: &&Value| words.iter().all(|word| it["command"].as_str().unwrap().contains(word));
        assert_eq!(commands.iter().filter(has_both).count(), 6, "{planned}");
    }
    let misspelt = folder.run(&format!("{DRY_RUN} --port mlx5_0,mlx_1"));
    assert!(
        misspelt.code == 2 && misspelt.stderr.contains("no host has a port `mlx_1`"),
        "{}",
        misspelt.stderr
    );
}
