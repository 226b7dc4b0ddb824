//! A command-line configuration as an editor's lines, and edits as stanzas again.

use indexmap::IndexMap;

use super::amend::{by_queue, in_force, without_defaulted};
use super::interfaces::gather;
use super::policy::classes;
use crate::switches::assemble::Contents;
use crate::switches::edit::{Edit, port_runs};
use crate::switches::notes::Notes;
use crate::switches::syntax::Statement;
use crate::switches::syntax::blocks::is_heading;

pub fn lines(contents: &Contents) -> Vec<String> {
    let blocks = in_force(&contents.blocks);
    let mut lines = Vec::new();
    for block in blocks.iter().filter(|block| block.head.word(0) != "interface") {
        let heading = match block.head.words()[..] {
            ["policy-map", name] => format!("policy-map type qos {name}"),
            _ => text(&block.head),
        };
        let mut body = Vec::new();
        match block.head.word(0) {
            "policy-map" => {
                for (class, actions) in classes(&Vec::from_iter(&block.body)) {
                    body.push(text(class));
                    body.extend(actions.iter().map(|action| format!("{}\n{}", text(class), text(action))));
                }
            }
            "class-map" | "system" | "qos" | "trust" | "qos-map" | "wred" | "priority-flow-control" => {
                body = stanza(&block.body)
            }
            _ => continue,
        }
        lines.push(heading.clone());
        lines.extend(body.iter().map(|line| format!("{heading}\n{line}")));
    }
    let stanzas = gather(&blocks, &mut Notes::new(contents.platform, true));
    for name in stanzas.names() {
        let own = stanza(&without_defaulted(stanzas.of(name).to_vec()));
        lines.extend(own.iter().map(|line| format!("interface {name}\n{line}")));
    }
    lines
}

fn text(line: &Statement) -> String {
    match line.words()[..] {
        ["service-policy", "input", name] => format!("service-policy type qos input {name}"),
        ref words => words.join(" "),
    }
}

fn stanza(body: &[Statement]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (queue, line) in by_queue(body) {
        let under = queue.map_or(String::new(), |queue| format!("{}\n", text(queue)));
        match line.words()[..] {
            ["no", "priority-flow-control"] => lines.retain(|earlier| {
                !earlier.ends_with("flow-control on") && !earlier.contains("flow-control mode")
            }),
            ["no", "service-policy" | "service-profile" | "trust-map" | "qos-map" | "mtu", ..] => {
                let negated = line.words_from(1).join(" ");
                lines.retain(|earlier| !earlier.starts_with(&negated));
            }
            _ => lines.push(format!("{under}{}", text(line))),
        }
    }
    lines
}

/// How one dialect is typed.
pub struct Style {
    pub indent: usize,
    /// The line that removes a statement, given its key and the statement.
    pub removal: fn(&str, &str) -> String,
    /// The heading for several ports, given their runs.
    pub range: fn(&[(&str, &str, &str)]) -> String,
}

/// A port takes a second policy of a kind only once the first is off.
const BINDINGS: [&str; 3] = ["service-policy ", "trust-map ", "qos-map "];
/// Keeps a heading within what a command line takes.
const MOST_RUNS: usize = 12;

/// The lines under one heading, by the inner heading that they are under.
type Body = IndexMap<String, Vec<String>>;

pub fn spell(edits: &[Edit], is_file: bool, style: &Style) -> String {
    let mut stanzas: IndexMap<String, Body> = IndexMap::new();
    for path in edits.iter().flat_map(|edit| typed(edit, style)) {
        let mut parts = path.splitn(3, '\n').map(str::to_owned);
        let body = stanzas.entry(parts.next().unwrap_or_default()).or_default();
        if let Some(inner) = parts.next() {
            let line = parts.next();
            // Queues keep the order in which their shares change, so that the sum never passes 100.
            if line.as_ref().is_some_and(|line| line.contains("bandwidth"))
                && let Some(earlier) = body.shift_remove(&inner)
            {
                body.insert(inner.clone(), earlier);
            }
            body.entry(inner).or_default().extend(line);
        }
    }
    let mut lines = Vec::from_iter((!is_file).then(|| "configure terminal".to_owned()));
    let mut depth = 0;
    for (heading, body) in joined(stanzas, is_file, style) {
        // Some global statements mean something else inside a stanza.
        if body.is_empty() && !is_heading(&heading) {
            lines.extend((0..depth).map(|_| "exit".to_owned()));
        }
        depth = body
            .last()
            .map_or(usize::from(is_heading(&heading)), |(_, inner)| 1 + usize::from(!inner.is_empty()));
        lines.push(heading);
        for (line, inner) in body {
            lines.push(format!("{:1$}{line}", "", style.indent));
            lines.extend(inner.iter().map(|line| format!("{:1$}{line}", "", 2 * style.indent)));
        }
    }
    lines.extend((!is_file).then(|| "end".to_owned()));
    lines.join("\n")
}

/// The whole paths of the lines to type.
fn typed(edit: &Edit, style: &Style) -> Vec<String> {
    let start = edit.key.rfind('\n').map_or(0, |end| end + 1);
    let (under, key) = edit.key.split_at(start);
    let is_binding =
        under.starts_with("interface ") && BINDINGS.iter().any(|binding| key.starts_with(binding));
    let removal =
        edit.old.as_ref().filter(|_| edit.new.is_none() || is_binding).map(|old| match edit.is_object {
            true => format!("{under}no {key}"),
            false => format!("{under}{}", (style.removal)(key, &old[start..])),
        });
    removal.into_iter().chain(edit.new.clone()).collect()
}

/// An inner heading, such as a queue's, with its lines.
type Subsection = (String, Vec<String>);

/// Gives the ports that get the same lines one heading. A port's own lines come before those of its queues.
fn joined(stanzas: IndexMap<String, Body>, is_file: bool, style: &Style) -> Vec<(String, Vec<Subsection>)> {
    let mut groups: IndexMap<_, Vec<&str>> = IndexMap::new();
    for (heading, body) in &stanzas {
        let mut body = Vec::from_iter(body.clone());
        body.sort_by_key(|(line, _)| line.contains("tx-queue "));
        let port = heading.strip_prefix("interface ").filter(|_| !is_file);
        let kind =
            port.map_or(heading.as_str(), |port| port.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
        groups.entry((kind, body)).or_default().extend(port);
    }
    let mut joined = Vec::new();
    for ((heading, body), ports) in groups {
        match ports[..] {
            [] => joined.push((heading.to_owned(), body)),
            [port] => joined.push((format!("interface {port}"), body)),
            _ => joined
                .extend(port_runs(&ports).chunks(MOST_RUNS).map(|runs| ((style.range)(runs), body.clone()))),
        }
    }
    joined
}

/// `Ethernet1/1-4`, or the one port.
pub fn run(&(start, first, last): &(&str, &str, &str)) -> String {
    if first == last { format!("{start}{first}") } else { format!("{start}{first}-{last}") }
}
