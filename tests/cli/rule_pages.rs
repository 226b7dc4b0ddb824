//! `docs/rules.md` is generated from the rules' own files.

use rocectl_analysis::rules;

use crate::support::{assert_generated, rocectl};

#[test]
fn the_rule_pages_are_current() {
    let mut all: Vec<_> = rules::all().collect();
    all.sort_by_key(|rule| rule.id);
    let mut page = "# Rules\n\nGenerated from the rules' own files. `rocectl explain RULE` prints the same text, and `--ignore RULE` leaves a rule out.\n\n| Rule | Finds |\n|---|---|\n".to_owned();
    page.extend(all.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.id, rule.summary)));
    page.extend(
        all.iter().map(|rule| format!("\n## {}\n\n{}.\n\n{}\n", rule.id, rule.summary, rule.manual.trim())),
    );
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
}
