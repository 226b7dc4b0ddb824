//! Finds the configurations and tables in a section, by their content.

use rocectl_model::Origin;
use rocectl_model::switch::Platform;

use super::boundaries::{by_switch, is_preamble, named};
use super::command::{filters, subject};
use super::sections::Section;
use super::{Content, Piece, detect};
use crate::switch::sonic::headroom_table::HeadroomRow;
use crate::switch::syntax::blocks::{self, Block};
use crate::switch::syntax::json::Tree;
use crate::switch::syntax::{Statement, SyntaxError, braces, quoted_words, yaml};
use crate::switch::{junos, nvue, sonic, tables};
use crate::text::{Document, Line};

const NVUE_TOPS: &[&str] = &[
    "interface",
    "qos",
    "system",
    "bridge",
    "router",
    "vrf",
    "service",
    "evpn",
    "nve",
    "mlag",
    "acl",
    "platform",
];
const JUNOS_TOPS: &[&str] = &[
    "system",
    "chassis",
    "interfaces",
    "class-of-service",
    "groups",
    "apply-groups",
    "protocols",
    "routing-options",
    "routing-instances",
    "policy-options",
    "forwarding-options",
    "firewall",
    "vlans",
    "snmp",
    "security",
    "version",
];
/// What `show configuration class-of-service` starts with.
const JUNOS_COS: &[&str] = &[
    "classifiers",
    "forwarding-classes",
    "congestion-notification-profile",
    "drop-profiles",
    "schedulers",
    "scheduler-maps",
    "shared-buffer",
    "code-point-aliases",
];

pub fn whole_database(document: &Document) -> Option<Piece> {
    if !document.text.trim_start().starts_with('{') {
        return None;
    }
    let (tree, length) = Tree::parse(&document.source, &document.text, 1, sonic::is_wanted).ok()?;
    database(tree, &document.source, 1).filter(|_| document.text[length..].trim().is_empty())
}

fn database(tree: Tree, source: &std::sync::Arc<str>, line: u32) -> Option<Piece> {
    let hostname = sonic::hostname(&tree).map(str::to_owned);
    sonic::has_tables(&tree)
        .then(|| Piece { hostname, ..Piece::new(Content::Database(tree), Platform::Sonic, source, line) })
}

struct Finder<'a, 's> {
    section: &'s Section<'a>,
    /// The section's lines, with blank ones where it skips some, so that parsers count lines rightly.
    text: String,
    starts: Vec<usize>,
    found: Vec<Piece>,
    nvue: Vec<Statement>,
    junos: Vec<Statement>,
    headroom: Vec<HeadroomRow>,
    /// The lines before this index were part of JSON that is not ours.
    not_json_until: usize,
}

/// Adds the section's pieces, and the numbers of their lines.
pub fn pieces(section: &Section<'_>, pieces: &mut Vec<Piece>, taken: &mut Vec<u32>) {
    let mut finder = Finder::new(section);
    let (mut index, mut rest) = (0, Vec::new());
    while let Some(&line) = section.lines.get(index) {
        let length = finder.read_at(index);
        match length {
            Some(length) => taken.extend(section.lines[index..index + length].iter().map(|line| line.number)),
            None => rest.push(line),
        }
        index += length.unwrap_or(1).max(1);
    }
    finder.read_blocks(&rest, taken);
    // NX-OS and EOS repeat the command in a comment.
    let echoed = section
        .lines
        .iter()
        .take(8)
        .find_map(|line| line.text.strip_prefix('!')?.trim_start().strip_prefix("Command: "));
    let command = echoed.unwrap_or(section.command);
    let is_filtered = filters(command);
    pieces.extend(finder.finish().into_iter().map(|piece| Piece {
        prompt: section.prompt.map(str::to_owned),
        heading: section.heading.map(str::to_owned),
        is_filtered,
        ..piece
    }));
}

impl<'a, 's> Finder<'a, 's> {
    fn new(section: &'s Section<'a>) -> Self {
        let (mut text, mut starts, mut next) = (String::new(), Vec::new(), None);
        for line in &section.lines {
            // Interleaved output of many hosts has gaps too large to fill; its later line numbers run early.
            let gap = next.map_or(0, |next| line.number.saturating_sub(next)).min(64);
            text.extend((0..gap).map(|_| '\n'));
            starts.push(text.len());
            text.extend([line.text, "\n"]);
            next = Some(line.number + 1);
        }
        Self {
            section,
            text,
            starts,
            found: Vec::new(),
            nvue: Vec::new(),
            junos: Vec::new(),
            headroom: Vec::new(),
            not_json_until: 0,
        }
    }

    /// How many lines from `index` on are touched by `length` bytes.
    fn span(&self, index: usize, length: usize) -> usize {
        self.starts.partition_point(|&start| start < self.starts[index] + length) - index
    }

    fn add(&mut self, content: Content, platform: Platform, line: u32) {
        self.found.push(Piece::new(content, platform, &self.section.source, line));
    }

    fn add_damaged(&mut self, platform: Platform, SyntaxError { line, reason }: SyntaxError) {
        self.add(
            Content::Damaged(Origin::new(self.section.source.clone(), Some(line), ""), reason),
            platform,
            line,
        );
    }

    /// Reads what starts at a line, and says how many lines it has.
    fn read_at(&mut self, index: usize) -> Option<usize> {
        let line = self.section.lines[index];
        let text = line.text.trim_start();
        let statement = |words| Statement::new(words, &self.section.source, line.number, text);
        let mut words = text.split(' ');
        match (words.next()?, words.next().unwrap_or_default()) {
            ("", _) => return None,
            ("nv", "set" | "unset") => self.nvue.push(statement(quoted_words(&text[3..]))),
            ("set" | "delete" | "deactivate" | "activate", top) if JUNOS_TOPS.contains(&top) => {
                self.junos.push(statement(quoted_words(text.trim_end_matches(';'))));
            }
            _ if starts_json(text) => return self.read_json(index),
            _ if text.ends_with('{') => return self.read_braces(index),
            ("apply-groups", _) if text.ends_with(';') => return self.read_braces(index),
            _ if starts_nvue_yaml(&self.section.lines[index..]) => return Some(self.read_yaml(index)),
            _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
                self.headroom.push(HeadroomRow::parse(text, || statement(Vec::new()).origin)?);
            }
            _ => {
                let table = tables::read(
                    &tables::Place {
                        source: &self.section.source,
                        command: self.section.command,
                        time: self.section.time,
                    },
                    &self.section.lines[index..],
                )?;
                self.add(Content::Observations(table.observations), table.platform, line.number);
                return Some(table.length);
            }
        }
        Some(1)
    }

    fn read_json(&mut self, index: usize) -> Option<usize> {
        let (source, line, text) =
            (&self.section.source, self.section.lines[index].number, &self.text[self.starts[index]..]);
        if index < self.not_json_until {
            return None;
        }
        let is_wanted = |key: &str| sonic::is_wanted(key) || key == "set";
        match Tree::parse(source, text, line, is_wanted) {
            Ok((tree, length)) => {
                let (root, span) = (tree.root(), self.span(index, length));
                self.not_json_until = index + span;
                let sets = root.children().filter_map(|item| item.get("set")).chain(root.get("set"));
                if sets.flat_map(|set| set.children()).any(|top| NVUE_TOPS.contains(&top.key())) {
                    self.nvue.extend(yaml::statements(source, &text[..length], line).ok()?);
                } else {
                    self.found.push(database(tree, source, line)?);
                }
                Some(span)
            }
            Err(error) => {
                let lines = &self.section.lines[index..];
                let valid = lines.partition_point(|line| line.number <= error.line).max(1);

                let names_table =
                    |line: &Line<'_>| line.text.split('"').skip(1).step_by(2).any(sonic::is_table);
                let is_json = |line: &&Line<'_>| {
                    line.text.is_empty() || line.text.trim_start().starts_with(['"', '{', '}', '[', ']'])
                };
                let length = valid + lines[valid..].iter().take_while(is_json).count();
                self.not_json_until = index + length;
                lines[..length].iter().any(names_table).then(|| self.add_damaged(Platform::Sonic, error))?;
                Some(length)
            }
        }
    }

    fn read_braces(&mut self, index: usize) -> Option<usize> {
        let line = self.section.lines[index];
        let top = line.text.split_whitespace().find(|word| !word.ends_with(':'))?;
        let asked: Vec<&str> = subject(self.section.command).collect();
        let parents = match asked.first() {
            Some(first)
                if JUNOS_TOPS.contains(first) && *first != top && self.section.command.starts_with("sh") =>
            {
                asked
            }
            _ if JUNOS_COS.contains(&top) => vec!["class-of-service"],
            // It follows `classifiers` and the like, or binds them.
            _ if top == "interfaces"
                && self.junos.last().is_some_and(|last| last.word(1) == "class-of-service")
                && self.is_bare_cos() =>
            {
                vec!["class-of-service"]
            }
            _ if JUNOS_TOPS.contains(&top) => Vec::new(),
            _ => return None,
        };
        let parents: Vec<String> = ["set"].into_iter().chain(parents).map(str::to_owned).collect();
        match braces::stanza(&self.section.source, &self.text[self.starts[index]..], line.number, &parents) {
            Ok((statements, length)) => {
                self.junos.extend(statements);
                Some(self.span(index, length))
            }
            Err(error) => {
                self.add_damaged(Platform::Junos, error);
                Some(self.starts.len() - index)
            }
        }
    }

    /// Whether the section shows the inside of `class-of-service` without its heading.
    fn is_bare_cos(&self) -> bool {
        !self.text.contains("class-of-service {")
    }

    fn read_yaml(&mut self, index: usize) -> usize {
        let lines = &self.section.lines[index..];
        let margin = lines[0].text.len() - lines[0].text.trim_start().len();
        let is_top = |text: &str| {
            let key = text.trim_start_matches("- ").split(':').next().unwrap_or_default();
            ["set", "unset", "header"].contains(&key) || NVUE_TOPS.contains(&key)
        };
        let is_list = lines[0].text.trim_start().starts_with('-');
        let belongs = |line: &&Line<'_>| {
            let text = line.text.trim_start();
            let is_sibling = text.contains(':') && is_top(text) && text.starts_with('-') == is_list;
            text.is_empty() || text.starts_with('#') || line.text.len() - text.len() > margin || is_sibling
        };
        let length = lines.iter().take_while(belongs).count();
        let end = self.starts.get(index + length).copied().unwrap_or(self.text.len());
        match yaml::statements(&self.section.source, &self.text[self.starts[index]..end], lines[0].number) {
            Ok(statements) => {
                self.nvue.extend(statements.into_iter().map(|statement| match statement.word(0) {
                    "set" | "unset" | "header" => statement,
                    _ => statement.reworded(&[&["set"], &statement.words()[..]].concat()),
                }))
            }
            Err(error) => self.add_damaged(Platform::Nvue, error),
        }
        length
    }

    fn read_blocks(&mut self, rest: &[Line<'_>], taken: &mut Vec<u32>) {
        let [mut lines, banners] = blocks::configuration_lines(rest);
        if lines.is_empty() {
            lines.extend(rest.iter().filter(|line| detect::is_foreign(line.text.trim_start())));
        }
        let is_name = |line: &Line<'_>| named(line.text).is_some();
        let mut is_found = false;
        for lines in by_switch(
            &lines,
            |line| named(line.text),
            |lines, at| at - lines[..at].iter().rev().take_while(|line| is_preamble(line.text)).count(),
        ) {
            let platform = detect::platform(lines.iter().map(|line| line.text));
            let blocks = blocks::parse(&self.section.source, lines);
            let is_port = |block: &Block| {
                let name = block.head.word(1).to_ascii_lowercase();
                block.head.word(0) == "interface" && name.starts_with("ethernet") && !block.body.is_empty()
            };
            let is_substantial = blocks.iter().any(|block| !block.body.is_empty())
                || lines.iter().any(is_name)
                || lines.iter().any(|line| line.text.contains("qos") || line.text.contains("priority-flow"));
            if (platform != Platform::Unknown && (is_substantial || !platform.is_readable()))
                || blocks.iter().any(is_port)
            {
                let hostname = lines.iter().find_map(|line| named(line.text)).map(str::to_owned);
                self.found.push(Piece {
                    hostname,
                    ..Piece::new(Content::Blocks(blocks), platform, &self.section.source, lines[0].number)
                });
                taken.extend(lines.iter().map(|line| line.number));
                is_found = true;
            }
        }
        taken.extend(banners.iter().filter(|_| is_found).map(|line| line.number));
    }

    fn finish(mut self) -> Vec<Piece> {
        let (nvue, junos) = (std::mem::take(&mut self.nvue), std::mem::take(&mut self.junos));
        // Junos and hand-written commands give the name first; NVUE prints it near the end.
        let is_named_last = nvue
            .iter()
            .position(|line| nvue::hostname(line).is_some())
            .is_some_and(|at| nvue[..at].iter().any(|line| line.word(1) == "interface"));
        let nvue_start = |lines: &[Statement], at: usize| {
            let is_head = |line: &&Statement| !is_named_last && line.word(0) == "header";
            let is_tail = |line: &Statement| ["system", "vrf"].contains(&line.word(1));
            let restart = lines[..at]
                .windows(2)
                .rposition(|pair| is_tail(&pair[0]) && !is_tail(&pair[1]))
                .filter(|_| is_named_last);
            restart.map_or(at - lines[..at].iter().rev().take_while(is_head).count(), |last| last + 1)
        };
        self.add_paths(Platform::Nvue, by_switch(&nvue, nvue::hostname, nvue_start), nvue::hostname);
        self.add_paths(Platform::Junos, by_switch(&junos, junos::hostname, |_, at| at), junos::hostname);
        if let Some(line) = self.headroom.first().and_then(|row| row.group.headroom.origin()?.line()) {
            let rows = std::mem::take(&mut self.headroom);
            self.add(Content::HeadroomTable(rows), Platform::Sonic, line);
        }
        self.found
    }

    fn add_paths(
        &mut self,
        platform: Platform,
        parts: Vec<&[Statement]>,
        hostname: fn(&Statement) -> Option<&str>,
    ) {
        for part in parts {
            let line = part[0].origin.line().unwrap_or_default();
            let piece = Piece::new(Content::Paths(part.to_vec()), platform, &self.section.source, line);
            self.found.push(Piece { hostname: part.iter().find_map(hostname).map(str::to_owned), ..piece });
        }
    }
}

/// Not a log's `[ 4.81]`, or Junos's `[edit]` and `{master:0}`.
fn starts_json(text: &str) -> bool {
    let follows = |bracket, next| {
        text.strip_prefix(bracket).is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with(next))
    };
    follows('{', '"') || follows('[', '{')
}

fn starts_nvue_yaml(lines: &[Line<'_>]) -> bool {
    let child = || {
        lines[1..].iter().map(|line| line.text.trim_start()).find(|text| !text.is_empty()).unwrap_or_default()
    };
    let is_any = |keys: &[&str]| keys.iter().any(|key| child().starts_with(key));
    match lines[0].text.trim_start() {
        "- header:" | "header:" => is_any(&["model:", "nvue-api", "rev-id", "version: Cumulus"]),
        "- set:" | "set:" => is_any(NVUE_TOPS),
        "qos:" => is_any(&["roce:", "pfc:", "mapping:", "congestion-control:", "egress-", "traffic-pool:"]),
        "interface:" => is_any(&["swp", "bond", "? swp", "eth0:", "lo:"]),
        _ => false,
    }
}
