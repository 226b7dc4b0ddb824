//! What a new user gets wrong, and what they are told.

use crate::support::{Folder, run};

#[test]
fn a_file_in_the_wrong_place_is_named_for_what_it_is() {
    let folder = Folder::furnished();
    for (line, said) in [
        ("plan examples/host/ticket.txt roce.toml", "ticket.txt: it is not an intent"),
        ("plan tests/frozen/snapshot-1.tar.gz", "cannot read an intent from tests/frozen/snapshot-1.tar.gz"),
        ("plan examples/fabric/broken", "name the intent first"),
        ("export --sysroot root --textfile missing/a.prom", "its directory does not exist"),
        ("examples/host/ticket.txt", "run `rocectl check examples/host/ticket.txt`"),
        ("check roce.toml", "give an intent with --intent"),
        ("render --platform env", "name an intent file"),
        ("sim roce.toml", "roce.toml is an intent; give it with --intent"),
        ("sim examples/scenarios/incast.toml examples/scenarios/storm.toml", "simulated on its own"),
        ("trace examples/fabric/broken", "give --port, or --from and --to"),
        ("capture tests/data/one-of-each.pcap --ignore loss", "there is no rule `loss`"),
    ] {
        let refused = folder.run(line);
        assert_eq!((refused.code, refused.stdout.as_str()), (2, ""), "{line}");
        assert!(refused.stderr.contains(said), "{line}: {}", refused.stderr);
    }
}

#[test]
fn one_switchs_file_is_a_fabric_and_not_a_broken_scenario() {
    let folder = Folder::furnished();
    let run = folder.run("sim examples/fabric/broken/leaf-2.yaml --format json");
    assert_eq!(run.json()["switches"], 1);
}

#[test]
fn a_ticket_on_standard_input_is_not_passed_over_in_silence() {
    let folder = Folder::furnished();
    let ticket = std::fs::File::open(folder.path("examples/host/ticket.txt")).unwrap();
    let line = "check --sysroot root --summary";
    assert!(run(folder.command(line).stdin(ticket)).stderr.contains("`rocectl check -`"));
    assert!(!folder.run(line).stderr.contains("`rocectl check -`"));
}
