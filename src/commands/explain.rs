use anyhow::Result;
use rocectl_analysis::engine::Rule;
use rocectl_analysis::rules;
use schemars::JsonSchema;
use serde::Serialize;

use crate::options::{Format, Status, find_rule};
use crate::output::{self, BOLD, CYAN, styled};
use crate::report::paragraph;
use crate::report::table::headed;

/// Explain a rule, or list them all
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rocectl explain\n  rocectl explain roce-not-lossless")]
pub struct Args {
    /// The id in a finding's brackets
    rule: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The result of `explain`.
#[derive(Serialize, JsonSchema)]
pub struct Manual {
    rules: Vec<Page>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    rule: &'static str,
    summary: &'static str,
    /// Markdown.
    manual: &'static str,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let chosen: Vec<&Rule> = match &self.rule {
            Some(id) => vec![find_rule(id)?],
            None => rules::all().collect(),
        };
        match (self.format, self.rule) {
            (Format::Json, _) => {
                let page = |rule: &&Rule| Page { rule: rule.id, summary: rule.summary, manual: rule.manual };
                output::print_json(&Manual { rules: chosen.iter().map(page).collect() })?;
            }
            (Format::Text, Some(_)) => output::print(&page(chosen[0]))?,
            (Format::Text, None) => {
                let rows = chosen.iter().map(|rule| vec![rule.id.to_owned(), rule.summary.to_owned()]);
                output::print(&headed("", &["RULE", "FINDS"], rows))?;
            }
        }
        Ok(Status::Clean)
    }
}

fn page(rule: &Rule) -> String {
    let mut text = format!("{}: {}\n", styled(BOLD, rule.id), rule.summary);
    for block in rule.manual.trim().split("\n\n") {
        text.push('\n');
        if block.starts_with("    ") {
            text.extend(block.lines().map(|command| styled(CYAN, command) + "\n"));
        } else if let Some(list) = block.strip_prefix("- ") {
            text.extend(list.split("\n- ").map(|item| paragraph("- ", &unwrapped(item))));
        } else {
            text += &paragraph("", &unwrapped(block));
        }
    }
    text
}

fn unwrapped(lines: &str) -> String {
    lines.split_whitespace().collect::<Vec<_>>().join(" ")
}
