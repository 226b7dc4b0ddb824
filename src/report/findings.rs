use rocectl_model::text::printable;
use rocectl_model::{Evidence, Finding, Severity};

use super::{paragraph, subjects};
use crate::output::{BOLD, CYAN, DIM, RED, YELLOW, styled};

/// Text shows this many commands in a row; JSON has them all.
const MOST_COMMANDS: usize = 8;
/// A fault on thousands of switches has a line of advice for each.
const MOST_ADVICE: usize = 6;
const MOST_QUOTES: usize = 14;

pub fn findings(findings: &[Finding]) -> String {
    findings.iter().map(finding).collect()
}

pub fn style(severity: Severity) -> anstyle::Style {
    match severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Info => CYAN,
    }
}

fn finding(finding: &Finding) -> String {
    let heading = styled(style(finding.severity), format!("{}[{}]", finding.severity, finding.rule));
    let mut text = format!("{heading} {}", styled(BOLD, subjects::fold(&finding.subjects))) + "\n";
    text += &paragraph("  ", &finding.message);
    text += &evidence(&finding.evidence);
    text += &fix(&finding.fix);
    text + "\n"
}

pub fn evidence(quotes: &[Evidence]) -> String {
    let mut text = String::new();
    let mut shown: Vec<&Evidence> = quotes.iter().take(MOST_QUOTES).collect();
    shown.sort_by_key(|quote| (quotes.iter().position(|first| first.source == quote.source), quote.line));
    for in_source in shown.chunk_by(|a, b| a.source == b.source) {
        text += &format!("    {}\n", styled(DIM, &in_source[0].source));
        for quote in in_source {
            let line = quote.line.map(|line| line.to_string()).unwrap_or_default();
            text += &format!(
                "    {} {}\n",
                styled(DIM, format!("{line:>4} |")),
                printable(&quote.text.replace('\t', "  "))
            );
        }
    }
    text
}

/// Each line of advice, and each run of commands, with whether it is the latter.
pub fn fix_parts(fix: &str) -> Vec<(bool, Vec<&str>)> {
    const REST: &str = "… and more in --format json";
    let lines: Vec<&str> = fix.lines().collect();
    let is_command = |line: &str| line.starts_with("  ");
    let mut advice = lines.iter().enumerate().filter(|(_, line)| !is_command(line));
    let end = advice.nth(MOST_ADVICE).map_or(lines.len(), |(index, _)| index);
    let runs = lines[..end].chunk_by(|a, b| is_command(a) && is_command(b));
    runs.map(|run| (is_command(run[0]), run.to_vec()))
        .chain((end < lines.len()).then(|| (false, vec![REST])))
        .collect()
}

fn fix(fix: &str) -> String {
    let mut label = format!("  {} ", styled(BOLD, "fix:"));
    let mut text = String::new();
    for (is_command, run) in fix_parts(fix) {
        if is_command {
            text += &commands("       ", &run);
        } else {
            text += &paragraph(&label, run[0]);
            label = " ".repeat(7);
        }
    }
    text
}

/// Commands are never wrapped, so that they can be copied.
pub fn commands(indent: &str, lines: &[&str]) -> String {
    let mut text: String =
        lines.iter().take(MOST_COMMANDS).map(|line| format!("{indent}{}\n", styled(CYAN, line))).collect();
    if lines.len() > MOST_COMMANDS {
        let rest = format!("… {} more lines in --format json", lines.len() - MOST_COMMANDS);
        text += &format!("{indent}  {}\n", styled(DIM, rest));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_for_thousands_of_switches_shows_the_first_few() {
        let text = fix(&(1..=3000).map(|leaf| format!("On leaf{leaf}:\n  pfc on\n")).collect::<String>());
        assert!(
            text.contains("leaf6:") && !text.contains("leaf7:") && text.ends_with("more in --format json\n")
        );
        assert_eq!(text.matches("pfc on").count(), MOST_ADVICE);
    }
}
