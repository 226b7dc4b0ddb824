//! Finds the configurations and tables in a section, by their content.

use std::sync::Arc;

use foldhash::HashMap;
use rocectl_intake::transcript::is_counter;
use rocectl_model::{Fact, Origin};

use super::intake::Section;
pub use super::sonic::find::whole_database;
use super::sonic::headroom_table::HeadroomRow;
use super::syntax::blocks::Block;
use super::syntax::json::Tree;
use super::syntax::{Statement, SyntaxError};
use super::tables::{self, Observation};
use super::values::Value;
use super::{PLATFORMS, Platform, command, sonic};

/// One stretch of one file, about one switch.
#[derive(Clone)]
pub struct Fragment {
    pub content: Content,
    pub platform: &'static Platform,
    /// Its first line, without the text.
    pub start: Origin,
    /// The name that the configuration gives itself.
    pub hostname: Option<String>,
    /// Whether it is what the switch would start with, and not what it runs.
    pub is_saved: bool,
    /// The name that a log's lines give their sender.
    pub sender: Option<String>,
    /// Whether it is only part of what there is, as when a filtering command printed it.
    pub is_filtered: bool,
    /// Its last line, if the switch printed more than was saved.
    pub cut_off_at: Option<u32>,
    /// The model that a comment in it gives.
    pub hardware: Fact<String>,
}

#[derive(Clone)]
pub enum Content {
    Database(Tree),
    /// Statements that each spell their whole path, after a verb such as `set`.
    Paths(Vec<Statement>),
    Blocks(Vec<Block>),
    HeadroomTable(Vec<HeadroomRow>),
    Observations(Vec<Observation>),
    Values(Vec<Value>),
    /// A configuration that could not be parsed, and why.
    Damaged(String),
}

impl Fragment {
    pub fn new(content: Content, platform: &'static Platform, source: &Arc<str>, line: u32) -> Self {
        let start = Origin::new(source.clone(), Some(line), "");
        Self {
            content,
            platform,
            start,
            is_saved: command::is_of_saved(source),
            hostname: None,
            sender: None,
            is_filtered: false,
            cut_off_at: None,
            hardware: Fact::default(),
        }
    }

    pub fn is_configuration(&self) -> bool {
        !matches!(self.content, Content::Observations(_) | Content::HeadroomTable(_) | Content::Values(_))
    }

    /// Whether it is a switch's whole configuration, which no other can add to.
    pub fn is_whole(&self) -> bool {
        let has_ports = match &self.content {
            Content::Database(tree) => sonic::lists_ports(tree),
            Content::Paths(paths) => paths.iter().any(|path| path.word(1).starts_with("interface")),
            Content::Blocks(blocks) => blocks.iter().any(|block| block.head.word(0) == "interface"),
            _ => false,
        };
        self.hostname.is_some() && has_ports && (!self.is_filtered || self.cut_off_at.is_some())
    }
}

/// How one platform's paths divide among switches.
pub struct PathSyntax {
    pub platform: &'static Platform,
    pub hostname: fn(&Statement) -> Option<&str>,
    pub by_switch: fn(&[Statement]) -> Vec<&[Statement]>,
}

pub struct Finder<'a, 's> {
    pub section: &'s Section<'a>,
    /// The section's lines, with blank ones where it skips some, so that parsers count lines rightly.
    pub text: String,
    /// Where each line starts in that text.
    pub starts: Vec<usize>,
    pub found: Vec<Fragment>,
    paths: Vec<(&'static PathSyntax, Vec<Statement>)>,
    /// The lines before this index were part of JSON that is not ours.
    pub not_json_until: usize,
    /// The same for JSON that holds no counters.
    pub not_counters_until: usize,
    /// By the sender that a log names: where in `found` its links are.
    about_links: HashMap<Option<&'a str>, usize>,
}

/// Adds the section's fragments, and the numbers of their lines.
pub fn pieces(section: &Section<'_>, pieces: &mut Vec<Fragment>, taken: &mut Vec<u32>) {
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
    let is_filtered = command::filters(finder.command());
    let is_saved = command::is_of_saved(finder.command());
    pieces.extend(finder.finish().into_iter().map(|piece| Fragment {
        is_filtered: is_filtered || piece.is_filtered || piece.cut_off_at.is_some(),
        is_saved: is_saved || piece.is_saved,
        ..piece
    }));
}

/// A sysfs file or a driver's counter. Most of a fleet's lines are such, and nothing of a switch's starts with one.
fn is_of_a_host(text: &str) -> bool {
    text.starts_with("/sys/") || is_counter(text)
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
            paths: Vec::new(),
            not_json_until: 0,
            not_counters_until: 0,
            about_links: HashMap::default(),
        }
    }

    /// How many lines from `index` on are touched by `length` bytes.
    pub fn span(&self, index: usize, length: usize) -> usize {
        self.starts.partition_point(|&start| start < self.starts[index] + length) - index
    }

    /// The command that printed the section, which some switches repeat in a comment.
    pub fn command(&self) -> &'a str {
        let mut first_lines = self.section.lines.iter().take(8);
        let echoed =
            first_lines.find_map(|line| line.text.strip_prefix('!')?.trim_start().strip_prefix("Command: "));
        echoed.unwrap_or(self.section.command)
    }

    pub fn add(&mut self, content: Content, platform: &'static Platform, line: u32) {
        self.found.push(Fragment::new(content, platform, &self.section.source, line));
    }

    pub fn add_damaged(&mut self, platform: &'static Platform, error: SyntaxError) {
        self.add(Content::Damaged(error.reason), platform, error.line);
    }

    /// The statements found so far in one syntax.
    pub fn paths(&mut self, syntax: &'static PathSyntax) -> &mut Vec<Statement> {
        let known = self.paths.iter().position(|(other, _)| other.platform == syntax.platform);
        let index = known.unwrap_or_else(|| {
            self.paths.push((syntax, Vec::new()));
            self.paths.len() - 1
        });
        &mut self.paths[index].1
    }

    /// Takes the line at `index` as one statement.
    pub fn add_path(&mut self, syntax: &'static PathSyntax, index: usize, words: Vec<String>) {
        let line = self.section.lines[index];
        let statement = Statement::new(words, &self.section.source, line.number, line.text);
        self.paths(syntax).push(statement);
    }

    /// A record for each port, or a line for each event, would make very many fragments, so each sender has one.
    fn add_about_links(
        &mut self,
        mut more: Vec<Observation>,
        platform: &'static Platform,
        sender: Option<&'a str>,
        line: u32,
    ) {
        let index = *self.about_links.entry(sender).or_insert(self.found.len());
        if index == self.found.len() {
            self.add(Content::Observations(Vec::new()), platform, line);
            self.found[index].sender = sender.map(str::to_owned);
        }
        let fragment = &mut self.found[index];
        if fragment.platform.is_unknown() {
            fragment.platform = platform;
        }
        if let Content::Observations(observations) = &mut fragment.content {
            observations.append(&mut more);
        }
    }

    /// Reads what starts at a line, and says how many lines it has.
    fn read_at(&mut self, index: usize) -> Option<usize> {
        let Section { source, command, time, lines, .. } = self.section;
        if lines[index].text.trim_start().is_empty() || is_of_a_host(lines[index].text.trim_start()) {
            return None;
        }
        if let Some(length) = PLATFORMS.iter().find_map(|platform| (platform.find)(self, index)) {
            return Some(length);
        }
        let place = tables::Place { source, command, time: *time, above: &lines[..index] };
        if let Some((platform, read)) = PLATFORMS
            .iter()
            .find_map(|&platform| Some((platform, (platform.values)(&place, &lines[index..])?)))
        {
            let fragment = Fragment::new(Content::Values(read.values), platform, source, lines[index].number);
            self.found.push(Fragment { sender: read.name, ..fragment });
            return Some(read.length);
        }
        if let Some(length) = tables::json::find(self, &place, index) {
            return Some(length);
        }
        let stamp = self.section.block.and_then(|block| block.stamp_of(lines[index].number));
        if let Some(message) = tables::syslog::read(&place, lines[index], stamp) {
            self.add_about_links(message.observations, message.platform, message.sender, lines[index].number);
            return Some(1);
        }
        if let Some((platform, table)) = tables::read_links(&place, &lines[index..]) {
            self.add_about_links(table.observations, platform, None, lines[index].number);
            return Some(table.length);
        }
        let (platform, table) = tables::read(&place, &lines[index..])?;
        self.add(Content::Observations(table.observations), platform, lines[index].number);
        Some(table.length)
    }

    fn finish(mut self) -> Vec<Fragment> {
        for (syntax, statements) in &self.paths {
            // A provisioning script may set only users and services, and is about no one switch.
            let is_aside = |line: &Statement| {
                matches!(line.word(1), "system" | "service") && (syntax.hostname)(line).is_none()
            };
            for part in (syntax.by_switch)(statements).into_iter().filter(|part| !part.iter().all(is_aside)) {
                let line = part[0].origin.line().unwrap_or_default();
                let fragment =
                    Fragment::new(Content::Paths(part.to_vec()), syntax.platform, &self.section.source, line);
                self.found.push(Fragment {
                    hostname: part.iter().find_map(syntax.hostname).map(str::to_owned),
                    ..fragment
                });
            }
        }
        self.found
    }
}
