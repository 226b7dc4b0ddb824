use anyhow::{Result, anyhow};
use rocectl_analysis::engine::Rule;
use rocectl_analysis::rules;
use rocectl_catalog::terms::{self, Term};
use rocectl_model::text::{first_few, nearest};
use schemars::JsonSchema;
use serde::Serialize;

use crate::options::{Format, Status};
use crate::output::{self, BOLD, CYAN, DIM, styled};
use crate::report::paragraph;
use crate::report::table::headed;

/// A finding of each rule, under `## RULE`. The tests gather them from the rules' own fixtures.
const SAMPLES: &str = include_str!("samples.txt");

/// Explain a rule, a counter, a DCQCN parameter, a completion status or an NCCL variable
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rocectl explain
  rocectl explain roce-not-lossless
  rocectl explain packet_seq_err
  rocectl explain rpg_time_reset
  rocectl explain 12
  rocectl explain NCCL_IB_TC")]
pub struct Args {
    /// The id in a finding's brackets, or a name or status from a tool or log. With none, list the rules
    #[arg(value_name = "NAME")]
    name: Vec<String>,
    /// List the counters, parameters, statuses and variables instead
    #[arg(long, conflicts_with = "name")]
    terms: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The result of `explain`.
#[derive(Serialize, JsonSchema)]
pub struct Manual {
    rules: Vec<Page>,
    terms: Vec<TermPage>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    rule: &'static str,
    summary: &'static str,
    /// Markdown.
    manual: &'static str,
    /// What it may report, as lines of text.
    sample: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct TermPage {
    name: String,
    /// `counter`, `DCQCN parameter`, `completion status` or `NCCL variable`.
    kind: &'static str,
    summary: String,
    /// Markdown.
    manual: String,
    /// The rules that judge it.
    rules: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let name = self.name.join(" ");
        let (rules, terms) = match rules::find(in_brackets(&name)) {
            _ if self.terms => (Vec::new(), terms::all()),
            _ if name.is_empty() => (rules::all().collect(), Vec::new()),
            Some(rule) => (vec![rule], Vec::new()),
            None => (Vec::new(), vec![terms::find(&name).ok_or_else(|| unknown(&name))?]),
        };
        let manual = Manual {
            rules: rules.into_iter().map(Page::of).collect(),
            terms: terms.into_iter().map(TermPage::of).collect(),
        };
        match self.format {
            Format::Json => output::print_json(&manual)?,
            Format::Text if name.is_empty() => output::print(&list(&manual))?,
            Format::Text => output::print(&String::from_iter(
                manual.rules.iter().map(Page::text).chain(manual.terms.iter().map(TermPage::text)),
            ))?,
        }
        Ok(Status::Clean)
    }
}

/// People paste a finding's whole first line.
fn in_brackets(pasted: &str) -> &str {
    pasted.split(['[', ']']).nth(1).unwrap_or(pasted)
}

fn unknown(name: &str) -> anyhow::Error {
    const MOST_ALIKE: usize = 24;
    let (terms, lower) = (terms::all(), in_brackets(name).to_lowercase());
    let names =
        Vec::from_iter(rules::all().map(|rule| rule.id).chain(terms.iter().map(|it| it.name.as_str())));
    let alike = Vec::from_iter(names.iter().copied().filter(|it| it.to_lowercase().contains(&lower)));
    // Some name is always the nearest, however far off it is.
    let is_close = |it: &&str| {
        it.len().abs_diff(lower.len()) <= 1
            || lower.get(..3).is_some_and(|start| it.to_lowercase().starts_with(start))
    };
    let hint = match alike[..] {
        _ if ["ok", "faults", "incomplete"].contains(&lower.as_str()) => {
            " It is a verdict, and `rocectl check --help` explains those.".to_owned()
        }
        [] => nearest(&lower, names)
            .filter(is_close)
            .map(|best| format!(" Did you mean `{best}`?"))
            .unwrap_or_default(),
        [only] => format!(" Did you mean `{only}`?"),
        _ => format!(
            " These names contain it: {}.",
            first_few(alike.iter().map(|it| format!("`{it}`")), MOST_ALIKE)
        ),
    };
    anyhow!(
        "`{name}` is not known.{hint}\n`rocectl explain` lists the rules, and `rocectl explain --terms` the rest."
    )
}

fn list(manual: &Manual) -> String {
    if manual.terms.is_empty() {
        let rows = manual.rules.iter().map(|page| vec![page.rule.to_owned(), page.summary.to_owned()]);
        return headed("", &["RULE", "FINDS"], rows);
    }
    headed(
        "",
        &["NAME", "KIND", "MEANS"],
        manual.terms.iter().map(|it| vec![it.name.clone(), it.kind.to_owned(), it.summary.clone()]),
    )
}

impl Page {
    fn of(rule: &'static Rule) -> Self {
        let sample = SAMPLES.split("## ").find_map(|entry| entry.strip_prefix(rule.id)?.strip_prefix('\n'));
        Self { rule: rule.id, summary: rule.summary, manual: rule.manual, sample: sample.map(str::trim_end) }
    }

    fn text(&self) -> String {
        let mut text = format!("{}: {}\n{}", styled(BOLD, self.rule), self.summary, markdown(self.manual));
        if let Some(sample) = self.sample {
            text += &format!("\n{}\n", styled(DIM, "For example:"));
            for line in sample.lines() {
                let words = line.trim_start();
                let indent = format!("  {}", &line[..line.len() - words.len()]);
                // Quotations and commands are indented further than sentences, and are never wrapped.
                text +=
                    &if indent.len() > 4 { format!("{indent}{words}\n") } else { paragraph(&indent, words) };
            }
        }
        text
    }
}

impl TermPage {
    fn of(Term { name, kind, summary, manual, rules }: Term) -> Self {
        Self { name, kind, summary, manual, rules }
    }

    fn text(&self) -> String {
        let mut text = format!(
            "{} ({}): {}\n{}",
            styled(BOLD, &self.name),
            self.kind,
            self.summary,
            markdown(&self.manual)
        );
        if !self.rules.is_empty() {
            text +=
                &format!("\n{}", paragraph(&format!("{} ", styled(DIM, "Rules:")), &self.rules.join(", ")));
        }
        text
    }
}

fn markdown(manual: &str) -> String {
    let mut text = String::new();
    for block in manual.trim().split("\n\n").filter(|block| !block.is_empty()) {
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
