//! Follows one terminal: its host, working directory, clock and headings.

mod headings;
mod saved;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use rocectl_model::Time;

use super::block::{Block, Start};
use super::heading::{self, Heading, HeadingKind, Outline};
use super::prompt::{self, IsTool, Mode, Prompt};
use super::shell::{Invocation, parse_command_line};
use super::{date, diff, figures, prefix};
use crate::names::resolve_path;
use crate::text::Line;

/// Roughly what a block and a line take in memory beside their text.
const BLOCK_COST: usize = 1024;
const LINE_COST: usize = 16;
const LONGEST_COMMAND_LINE: usize = 16 << 10;
/// The marks, in the outline, of a file that `cat` printed and of a line above a command.
const PRINTED: &str = "cat";
const CAPTION: &str = "";

#[derive(Debug, Clone)]
pub struct Session {
    is_tool: IsTool,
    finished: Vec<Block>,
    current: Block,
    /// The shell's own host and directory; a block's differ under `ssh` or a launcher.
    host: Option<String>,
    directory: Option<String>,
    /// The headings that the session started under, and its own.
    outer_headings: Vec<Heading>,
    outline: Outline,
    /// How many of its own headings were in force when the host was named.
    host_depth: usize,
    /// All that the last command line ran. A block under a heading has only its own pass of a loop.
    invocations: Vec<Invocation>,
    /// What made each file that the session has saved.
    saved: BTreeMap<String, Block>,
    /// A command line that ended in a backslash.
    unfinished_command: Option<(u32, String)>,
    above: Above,
    /// Inside a diff, how deeply it is quoted: one more `>` is its own.
    diff_quoting: Option<usize>,
    size: usize,
}

/// The lines just above, where they may turn out to be a heading.
#[derive(Debug, Clone, Default)]
enum Above {
    #[default]
    Blank,
    Text,
    Heading,
    Rule,
    /// A bare `##`. Onyx puts comments between two of them, and those are no headings.
    Frame,
    FramedComment,
    RuledName(String),
    Caption(String),
}

impl Session {
    pub fn new(source: Arc<str>, is_tool: IsTool) -> Self {
        let mut first = Block::default();
        (first.source, first.time) = (source, Some(Time::Elapsed(0)));
        Self::starting_with(first, is_tool)
    }

    /// The blocks in those lines of `parent` that carried one prefix, which names a host or is a heading.
    pub fn behind_prefix(
        parent: &Block,
        lines: &[Line<'_>],
        host: Option<&str>,
        heading: Option<&str>,
        is_tool: IsTool,
    ) -> Vec<Block> {
        let mut first = parent.continuation(Start::Heading);
        first.time = parent.time;
        if let Some(host) = host {
            (first.host, first.is_host_presumed) = (Some(host.to_owned()), false);
        }
        first.headings.extend(heading.map(|title| Heading::new(0, title, HeadingKind::Label)));
        first.is_host_presumed |= heading.is_some();
        Self::replay(parent, first, lines.iter().copied(), is_tool)
    }

    fn replay<'a>(
        parent: &Block,
        first: Block,
        lines: impl Iterator<Item = Line<'a>>,
        is_tool: IsTool,
    ) -> Vec<Block> {
        let mut session = Self::starting_with(first, is_tool);
        for line in lines {
            if let Some(date) = parent.date_at(line.number).filter(|_| session.current.side == 0) {
                session.note_date(line.number, date);
            }
            session.push(line.number, line.text);
        }
        session.take_all()
    }

    fn starting_with(first: Block, is_tool: IsTool) -> Self {
        Self {
            is_tool,
            finished: Vec::new(),
            host: first.host.clone(),
            directory: first.directory.clone(),
            outer_headings: first.headings.clone(),
            outline: Outline::default(),
            host_depth: 0,
            invocations: first.invocations.clone(),
            current: first,
            saved: BTreeMap::new(),
            unfinished_command: None,
            above: Above::Blank,
            diff_quoting: None,
            size: 0,
        }
    }

    /// Reads what follows as the output of a command that the file does not show.
    pub fn assume(&mut self, host: Option<&str>, command: Option<&str>) {
        self.host = host.map(str::to_owned);
        self.invocations = parse_command_line(command.unwrap_or_default(), self.is_tool);
        (self.current.host, self.current.invocations) = (self.host.clone(), self.invocations.clone());
    }

    /// The block that the last line went to.
    pub fn current(&self) -> &Block {
        &self.current
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Takes a cleaned line.
    pub fn push(&mut self, number: u32, whole: &str) {
        self.size += whole.len() + LINE_COST;
        // Most of a large configuration is JSON, which can be nothing else.
        let is_json = whole.starts_with(' ') && whole.trim_ascii_start().starts_with(['"', '}', ']']);
        let is_figures =
            || self.diff_quoting.is_none() && (figures::is_counter(whole) || figures::is_measurement(whole));
        if (is_json || is_figures()) && self.unfinished_command.is_none() {
            self.above = Above::Text;
            return self.current.push(number, whole);
        }
        if let Some(line) = self.line_of_diff(whole) {
            return self.current.push(number, line);
        }
        let (stamp, line) = prefix::strip_decoration(whole);
        let configured = self.host.as_deref().filter(|_| self.current.mode == Mode::Configuration);
        let in_view = prompt::in_view(line, configured);
        if let Some((start, command)) = self.unfinished_command.take() {
            self.start_command(start, format!("{command} {}", line.trim()));
        } else if line.trim_ascii().is_empty() {
            if matches!(self.above, Above::Text) {
                self.above = Above::Blank;
            }
            return;
        } else if let Some(prompt) = in_view.or_else(|| prompt::parse(line, self.is_tool)) {
            self.follow(number, &prompt);
            if self.current.ran(&diff::PROGRAMS[..3]) {
                self.diff_quoting = Some(prefix::unquoted(whole, usize::MAX).0);
            }
        } else if let Some(date) = date::parse(line, self.current.ran(&["date"])) {
            self.note_date(number, date);
        } else if self.is_output(number, line) {
            let decoration = whole[..whole.len() - line.len()].trim_matches([' ', '>']);
            self.current.stamps.extend((!decoration.is_empty()).then(|| (number, decoration.into())));
            self.current.push(number, line);
        }
        if let Some(stamp) = stamp {
            self.note_date(number, stamp);
        }
    }

    /// Hands over the blocks before the last one that `is_cut`, and keeps the rest.
    pub fn take_before(&mut self, is_cut: impl Fn(&Block) -> bool) -> Vec<Block> {
        let cut = if is_cut(&self.current) {
            self.finished.len()
        } else {
            self.finished.iter().rposition(is_cut).unwrap_or(0)
        };
        date_earlier_blocks(&mut self.finished);
        let blocks = self.finished.drain(..cut).collect();
        let size = |block: &Block| BLOCK_COST + block.text_from(0).len();
        self.size = self.finished.iter().chain([&self.current]).map(size).sum();
        blocks
    }

    /// Hands over everything so far. The command in progress goes on in a new block.
    pub fn take_all(&mut self) -> Vec<Block> {
        self.close(self.current.continuation(Start::Heading));
        self.take_before(|_| true)
    }

    fn close(&mut self, next: Block) {
        let arguments = next.invocations.iter().flat_map(|invocation| &invocation.arguments);
        self.size += BLOCK_COST + arguments.map(|word| word.len() + LINE_COST).sum::<usize>();
        self.diff_quoting = None;
        let block = std::mem::replace(&mut self.current, next);
        match self.sides_of_diff(&block) {
            Some(sides) => self.finished.extend(sides),
            None => self.finished.push(block),
        }
    }

    /// A line of a diff keeps its mark, and is no prompt or heading even if it looks like one.
    fn line_of_diff<'a>(&mut self, whole: &'a str) -> Option<&'a str> {
        let (quoting, line) = prefix::unquoted(whole, self.diff_quoting.unwrap_or(usize::MAX));
        if line.starts_with("< ") || line.starts_with("diff --git ") || line.starts_with("@@ -") {
            self.diff_quoting = Some(quoting);
            return Some(line);
        }
        self.diff_quoting?;
        // An indented diff has indented prompts after it.
        let is_indented = || self.current.lines().next().is_none_or(|first| first.text.starts_with(' '));
        let is_marked =
            line.starts_with(['<', '>', '+', '-', '!']) || line.starts_with(' ') && !is_indented();
        (is_marked && heading::parse(0, line).is_none()).then_some(line)
    }

    fn note_date(&mut self, number: u32, date: i64) {
        if self.current.dates.last().is_none_or(|&(_, last)| last != date) {
            self.current.dates.push((number, date));
        }
    }

    fn follow(&mut self, number: u32, prompt: &Prompt<'_>) {
        self.outline.leave(PRINTED);
        if let Above::Caption(title) = std::mem::take(&mut self.above) {
            self.enter(CAPTION, Heading::new(number, &title, HeadingKind::Label), false);
        }
        if let Some(host) = prompt.host {
            (self.host, self.host_depth) = (Some(host.to_owned()), self.outline.depth());
        }
        // Some prompts show only the last part of the directory; a `cd` may have given the rest.
        let extends =
            |shown: &str| self.directory.as_ref().is_some_and(|known| known.ends_with(&format!("/{shown}")));
        if let Some(shown) = prompt.directory.filter(|shown| !extends(shown)) {
            self.directory = Some(shown.to_owned());
        }
        self.start_command(number, prompt.command.to_owned());
        self.current.mode = prompt.mode;
    }

    fn start_command(&mut self, number: u32, mut command: String) {
        command.truncate(command.floor_char_boundary(LONGEST_COMMAND_LINE));
        if let Some(start) = command.strip_suffix('\\') {
            self.unfinished_command = Some((number, start.to_owned()));
            return;
        }
        let mut next = self.current.continuation(Start::Command);
        next.time = self.time_after_current();
        self.invocations = parse_command_line(&command, self.is_tool);
        for run in self.invocations.iter().filter(|run| run.program == "cd") {
            self.directory =
                run.operands().next().map(|target| resolve_path(self.directory.as_deref(), target));
        }
        next.invocations.clone_from(&self.invocations);
        next.directory.clone_from(&self.directory);
        next.command_line = Some((number, command));
        self.place(&mut next);
        self.current.is_complete = self.current.start == Start::Command && self.current.side == 0;
        self.close(next);
        self.follow_files(number);
    }

    /// Gives a block its host and its headings.
    fn place(&self, block: &mut Block) {
        let remote = block.invocations.iter().find_map(|run| run.host.as_ref());
        // After `ssh $host`, only a heading can say whose output it is.
        let is_elsewhere = block.is_launched() || remote.is_some_and(|host| host.contains(['$', '{', '`']));
        block.host = remote.or(self.host.as_ref()).filter(|_| !is_elsewhere).cloned();
        block.is_host_presumed = remote.is_none() && self.outline.depth() > self.host_depth;
        block.headings = self.outer_headings.iter().cloned().chain(self.outline.headings()).collect();
    }

    /// The last date that the current block printed, or its start, plus the sleeps after that.
    fn time_after_current(&self) -> Option<Time> {
        let runs = &self.current.invocations;
        let after_date =
            runs.iter().rposition(|run| run.program == "date").filter(|_| !self.current.dates.is_empty());
        let slept =
            runs[after_date.unwrap_or(0)..].iter().map(Invocation::sleep).fold(0, i64::saturating_add);
        match self.current.dates.last() {
            Some(&(_, date)) => Some(Time::Wall(date.saturating_add(slept))),
            None => self.current.time_of(0, slept),
        }
    }
}

/// Blocks above a file's first `date` take their time from it, less the sleeps between.
fn date_earlier_blocks(blocks: &mut [Block]) {
    let Some(first) = blocks.iter().position(|block| !block.dates.is_empty()) else { return };
    let Some(Time::Elapsed(at_first)) = blocks[first].time else { return };
    let slept = blocks[first].invocations.iter().find(|run| run.program == "date").map_or(0, |run| run.slept);
    let start = blocks[first].dates[0].1.saturating_sub(at_first).saturating_sub(slept);
    for block in &mut blocks[..=first] {
        if let Some(Time::Elapsed(elapsed)) = block.time {
            block.time = Some(Time::Wall(start.saturating_add(elapsed)));
        }
    }
}
