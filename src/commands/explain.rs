use anyhow::{Result, anyhow};
use rocectl_analysis::engine::Rule;
use rocectl_analysis::rules;
use rocectl_model::text::nearest;
use schemars::JsonSchema;
use serde::Serialize;

use crate::options::{Format, Status};
use crate::output::{self, BOLD, CYAN, styled};
use crate::report::paragraph;
use crate::report::table::table;

/// Explain a rule, or list them all
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rocectl explain\n  rocectl explain roce-not-lossless")]
pub struct Args {
    /// The id in a finding's brackets
    rule: Option<String>,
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
                let rows =
                    [("RULE", "FINDS")].into_iter().chain(chosen.iter().map(|rule| (rule.id, rule.summary)));
                let rows: Vec<_> =
                    rows.map(|(id, summary)| vec![id.to_owned(), summary.to_owned()]).collect();
                output::print(&table("", &rows))?;
            }
        }
        Ok(Status::Clean)
    }
}

pub fn find_rule(id: &str) -> Result<&'static Rule> {
    rules::find(id).ok_or_else(|| {
        let best = nearest(id, rules::all().map(|rule| rule.id)).unwrap_or_default();
        anyhow!("there is no rule `{id}`; did you mean `{best}`? `rocectl explain` lists them all")
    })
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
