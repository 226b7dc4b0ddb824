//! `docs/rules.md`, and the samples that `explain` prints, are generated from the rules' own files.

use std::fs;

use rocectl_analysis::rules;

use crate::support::{assert_generated, repository, rocectl};

/// The first of the gravest findings in a rule's snapshot. Rules that need traffic keep one under `samples`.
fn sample(rule: &str) -> String {
    const MOST_QUOTES: usize = 2;
    const MOST_LINES: usize = 10;
    let folders =
        fs::read_dir(repository().join("crates/analysis/src/rules")).unwrap().map(|it| it.unwrap().path());
    let mut files = folders
        .flat_map(|it| [it.join(format!("fixtures/{rule}.snap")), it.join(format!("samples/{rule}.txt"))]);
    let text = files
        .find_map(|file| fs::read_to_string(file).ok())
        .unwrap_or_else(|| panic!("{rule} has no sample"));
    let lines = Vec::from_iter(text.lines());
    let find = |kind: &str| lines.iter().position(|line| line.starts_with(&format!("{kind}: ")));
    let start = ["error", "warning", "info", "undecided"].into_iter().find_map(find).expect(rule);
    let (mut sample, mut quotes) = (vec![lines[start].replacen(':', &format!("[{rule}]"), 1)], 0);
    for line in lines[start + 1..].iter().take_while(|line| line.starts_with([' ', '('])) {
        let line = line.strip_prefix("  ").unwrap_or(line);
        if let Some(command) = line.strip_prefix("fix:   ").or(line.strip_prefix("next: ")) {
            sample.push(format!("      {command}"));
        } else if line.split_once(" | ").is_some() && !line.starts_with("fix: ") && sample.len() > 1 {
            quotes += 1;
            sample.extend((quotes <= MOST_QUOTES).then(|| format!("    {line}")));
        } else {
            sample.push(format!("  {line}"));
        }
    }
    if sample.len() > MOST_LINES {
        sample.splice(MOST_LINES.., ["  …".to_owned()]);
    }
    sample.join("\n")
}

#[test]
fn the_samples_are_current() {
    let mut ids = Vec::from_iter(rules::all().map(|rule| rule.id));
    ids.sort_unstable();
    let samples = String::from_iter(ids.into_iter().map(|id| format!("## {id}\n{}\n", sample(id))));
    assert_generated("src/commands/explain/samples.txt", &samples);
}

#[test]
fn explain_takes_names_as_they_are_pasted() {
    for (pasted, expected) in [
        ("hw_counters/packet_seq_err:12", "did not arrive in order"),
        ("rx_prio5_pause", "PFC pause frames"),
        ("RPG_TIME_RESET_P1", "300 by default"),
        ("status=12", "IBV_WC_RETRY_EXC_ERR"),
        ("remote access error", "Status 10"),
        ("nccl_ib_tc=106", "DSCP times four"),
        ("pfc-off", "error[pfc-off]"),
        ("error[pfc-off] gpu-[1-4] eth0", "valid design"),
    ] {
        let run = rocectl(&["explain", pasted]);
        assert!(run.stdout.contains(expected), "{pasted}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn the_rule_pages_are_current() {
    let mut all: Vec<_> = rules::all().collect();
    all.sort_by_key(|rule| rule.id);
    let mut page = "# Rules\n\nGenerated from the rules' own files. `rocectl explain RULE` prints the same text, and `--ignore RULE` leaves a rule out.\n\n| Rule | Finds |\n|---|---|\n".to_owned();
    page.extend(all.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.id, rule.summary)));
    page.extend(all.iter().map(|rule| {
        format!(
            "\n## {}\n\n{}.\n\n{}\n\n```text\n{}\n```\n",
            rule.id,
            rule.summary,
            rule.manual.trim(),
            sample(rule.id)
        )
    }));
    assert_generated("docs/rules.md", &page);
}

#[test]
fn ids_are_unique_and_every_explaining_rule_runs_first() {
    let mut in_order: Vec<_> = rules::all().collect();
    in_order.sort_by_key(|rule| rule.stage);
    for (index, rule) in in_order.iter().enumerate() {
        let earlier: Vec<&str> = in_order[..index].iter().map(|rule| rule.id).collect();
        assert!(!earlier.contains(&rule.id), "{} is there twice", rule.id);
        for cause in rule.explained_by {
            assert!(earlier.contains(cause), "{} waits for {cause}", rule.id);
        }
    }
}

#[test]
fn explain_prints_a_page_or_the_nearest_id() {
    assert!(rocectl(&["explain", "pfc-off"]).stdout.contains("valid design"));
    let misspelt = rocectl(&["explain", "pfc-of"]);
    assert!(misspelt.code == 2 && misspelt.stderr.contains("`pfc-off`"));
    let topic = rocectl(&["explain", "PFC"]).stderr;
    assert!(topic.contains("`pfc-off`") && topic.contains("`loss-despite-pfc`"), "{topic}");
    assert!(!rocectl(&["explain", "weather-forecast"]).stderr.contains("Did you mean"));
}
