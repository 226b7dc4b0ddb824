//! Follows one file from line to line, in bounded memory.

use std::io::{self, Read};
use std::sync::Arc;

use rocectl_intake::text::{Cleaner, Decoder, Document, Window};
use rocectl_intake::transcript::prefix::unquoted;
use rocectl_intake::transcript::{Mode, Session, Start};

use super::blocks::BlockReader;
use super::search::{Found, Search};
use super::stored::Stored;
use super::{Assumed, Collector, LARGEST_DOCUMENT};
use crate::logs::JobReader;
use crate::metrics::PageReader;
use crate::tools::files::File;
use crate::{scripts, standing, tools};

/// How much is read before we ask whether it is only a log: at the start, and after a search has found something.
const FIRST_STRETCH: usize = 256 << 10;
const LATER_STRETCH: usize = 16 << 10;
/// A text has turned into a log if no reader of blocks wanted any of so many lines.
const IDLE_LINES: u32 = 1000;

pub(super) struct FileReader<'c> {
    collector: &'c mut Collector,
    source: Arc<str>,
    cleaner: Cleaner,
    stored: Option<Stored>,
    own_report: standing::OwnReport,
    session: Session,
    job: JobReader,
    pages: PageReader,
    blocks: BlockReader,
    /// The size that the session may reach before it is read, and the line at which it last was.
    next_check: usize,
    last_check: u32,
    search: Search,
    is_searching: bool,
    has_text: bool,
    has_own_format: bool,
}

impl<'c> FileReader<'c> {
    pub fn new(collector: &'c mut Collector, source: &str, assumed: &Assumed<'_>) -> Self {
        let source: Arc<str> = source.into();
        let mut session = Session::new(source.clone(), tools::is_tool);
        // A copy of sysfs has the path as its name.
        let is_copy = (source.contains("sys/") || source.contains("/ports/")) && File::at(&source).is_some();
        let cat = is_copy.then(|| shell_words::join(["cat", &source]));
        session.assume(assumed.host, assumed.command.or(cat.as_deref()));
        Self {
            collector,
            cleaner: Cleaner::default(),
            stored: None,
            own_report: standing::OwnReport::default(),
            session,
            job: JobReader::new(&source),
            pages: PageReader::new(&source),
            blocks: BlockReader::default(),
            next_check: FIRST_STRETCH,
            last_check: 0,
            search: Search::default(),
            is_searching: false,
            has_text: false,
            has_own_format: false,
            source,
        }
    }

    pub fn read_all(&mut self, decoder: &mut Decoder<impl Read>) -> io::Result<()> {
        while let Some(mut window) = decoder.next_window()? {
            if window.first_line == 1
                && window.ahead.is_empty()
                && (self.read_database(window) || self.read_script(window))
            {
                break;
            }
            if window.first_line == 1 {
                self.read_ticket(window);
            }
            // The end of a log is where it says what went wrong, in words that we may not know.
            self.is_searching &= !window.is_near_end;
            while !window.bytes.is_empty() {
                if self.is_searching { self.search(&mut window) } else { self.read_lines(&mut window)? }
            }
        }
        Ok(())
    }

    /// The usual file of a large fabric is one JSON object, which needs no splitting into lines.
    fn read_database(&mut self, window: Window<'_>) -> bool {
        let text = window.bytes.starts_with(b"{").then(|| str::from_utf8(window.bytes).ok()).flatten();
        text.is_some_and(|text| self.blocks.switches.read_database(self.session.current(), text))
    }

    /// A set-up script is read whole, since its variables and loops decide what each line means.
    fn read_script(&mut self, window: Window<'_>) -> bool {
        let first_line =
            window.bytes.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let may_be_script = scripts::is_script(&self.source, &String::from_utf8_lossy(first_line));
        let Some(document) = may_be_script.then(|| Document::new(&self.source, window.bytes)) else {
            return false;
        };
        let Some((hosts, applied)) = scripts::read(&self.source, &document.text) else { return false };
        // The same script may start a job, whose variables and options count as in any job script.
        for line in document.lines() {
            self.read_log_line(line.number, line.text);
        }
        self.collector.scripted.extend(hosts);
        self.collector.bad_commands.extend(applied.bad_commands);
        self.collector.add_unread(applied.unread);
        self.has_own_format = true;
        true
    }

    /// What people write is read whole too, since a rate in one sentence is judged by a link in another.
    fn read_ticket(&mut self, window: Window<'_>) {
        let ticket = crate::benchmarks::ticket::read(&self.source, window.bytes);
        self.has_own_format |= ticket.as_ref().is_some_and(|ticket| ticket.result.is_some());
        self.collector.tickets.extend(ticket);
    }

    /// Reads each line, until the window ends or the text turns out to be a log.
    fn read_lines(&mut self, window: &mut Window<'_>) -> io::Result<()> {
        self.cleaner.look_ahead(window.bytes);
        while let Some((number, line)) = window.next_line() {
            let line = self.cleaner.clean(&line);
            self.read_line(number, &line)?;
            if self.session.size() >= self.next_check && self.is_log_by(number) && !window.is_near_end {
                self.is_searching = true;
                self.collector.searched.insert(self.source.to_string());
                break;
            }
        }
        Ok(())
    }

    fn read_line(&mut self, number: u32, line: &str) -> io::Result<()> {
        if let Some(stored) = &mut self.stored {
            if stored.document.text.len() > LARGEST_DOCUMENT {
                self.stored = None;
                return Err(io::Error::other(format!(
                    "a snapshot may hold {} MiB at most",
                    LARGEST_DOCUMENT >> 20
                )));
            }
            if stored.push(number, line) {
                return Ok(());
            }
            self.read_stored()?;
        }
        self.stored = Stored::starting_with(&self.source, number, line, !self.has_text);
        self.has_text |= !line.is_empty();
        if self.stored.is_none() {
            self.read_terminal_line(number, line);
        }
        Ok(())
    }

    fn read_stored(&mut self) -> io::Result<()> {
        let Some(stored) = self.stored.take().filter(|stored| stored.is_confirmed) else { return Ok(()) };
        let Document { text, first_line, .. } = &stored.document;
        (self.has_own_format, self.blocks.last_read) = (true, *first_line);
        if stored.is_recording {
            let above = io::repeat(b'\n').take(u64::from(first_line - 1));
            return self.collector.read_recording(&self.source, above.chain(text.as_bytes()));
        }
        self.collector.read_snapshots(&stored.document).map_err(io::Error::other)
    }

    pub fn read_terminal_line(&mut self, number: u32, line: &str) {
        if self.own_report.includes(line) {
            return;
        }
        if self.pages.read(number, line, self.session.current()) {
            self.blocks.last_read = number;
        } else {
            self.session.push(number, line);
            if self.read_log_line(number, line) {
                self.blocks.logged.push(number);
            }
        }
    }

    /// A job's messages turn up anywhere, so they are read as they come.
    pub fn read_log_line(&mut self, number: u32, line: &str) -> bool {
        self.job.read(number, unquoted(line, usize::MAX).1, self.session.current())
    }

    /// Reads the blocks that are complete, and says whether the text has lately been nothing but a log.
    fn is_log_by(&mut self, number: u32) -> bool {
        let is_large = self.session.size() > LARGEST_DOCUMENT / 2;
        // What is typed at a switch's configuration prompt is read as one text.
        let complete = self.session.take_before(|block| {
            block.start == Start::Command && block.mode != Mode::Configuration
                || is_large && block.start == Start::Heading
        });
        self.blocks.read(&complete);
        let lately = number.saturating_sub(IDLE_LINES).max(self.last_check);
        let is_wanted = self.blocks.last_read > lately || self.is_inside_json() || {
            // The block in progress is tried, and then read again once it is whole.
            let mut trial = BlockReader::default();
            trial.read(&self.session.clone().take_all());
            trial.last_read > lately
        };
        if !is_wanted || self.session.size() > LARGEST_DOCUMENT * 2 {
            self.blocks.read(&self.session.take_all());
        }
        if !is_wanted {
            self.search.note_result(self.blocks.last_read);
        }
        self.blocks.logged.retain(|_| self.session.size() > 2048);
        self.last_check = number;
        self.next_check = (self.session.size() * 2).max(self.session.size() + LATER_STRETCH);
        !is_wanted
    }

    fn is_inside_json(&self) -> bool {
        let block = self.session.current();
        ["{\n", "[\n"].iter().any(|start| block.text_from(0).starts_with(start))
            && block.last_line().starts_with(' ')
            && self.session.size() <= LARGEST_DOCUMENT * 2
    }

    /// Reads only the lines that a job's reader may know, until the window ends or other output may start.
    fn search(&mut self, window: &mut Window<'_>) {
        let (cleaner, job, block) = (&mut self.cleaner, &mut self.job, self.session.current());
        let found = self.search.cross(window, |number, line| {
            cleaner.look_ahead(line.as_bytes());
            job.read(number, unquoted(&cleaner.clean(line), usize::MAX).1, block);
        });
        if let Found::Output { line } = found {
            (self.is_searching, self.last_check) = (false, line.saturating_sub(1));
        }
    }

    /// Adds all that was read to the collector, and says whether there was anything.
    pub fn finish(mut self) -> io::Result<bool> {
        let result = self.read_stored();
        self.blocks.read(&self.session.take_all());
        self.collector.add_unread(Vec::from_iter(self.job.benchmarks.unread()));
        let jobs = self.job.finish(&self.blocks.taken);
        let is_recognised = self.blocks.finish(&self.source, jobs, self.collector);
        let has_metrics = self.pages.finish(self.collector);
        result.map(|()| is_recognised || has_metrics || self.has_own_format)
    }
}
