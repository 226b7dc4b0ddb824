//! Gives one unpacked file to its reader, and keeps its standing.

use std::io::{self, Read};

use rocectl_catalog::bundles::Bundle;
use rocectl_catalog::standing::{self, OwnFile};
use rocectl_catalog::{Assumed, Collector, Outcome};
use rocectl_model::capture::Capture;
use rocectl_model::fabric::Unread;

use super::Skipped;
use super::notes::UNRECOGNISED;

/// A larger file that starts as one of ours is taken to be one.
const LARGEST_OWN_FILE: usize = 64 << 20;

/// What some files held.
#[derive(Default)]
pub(super) struct Loader {
    pub collector: Collector,
    pub captures: Vec<Capture>,
    /// What `render` wrote, by file. It is kept apart from the evidence.
    pub renderings: Vec<(String, Collector)>,
    /// Whole files that could matter.
    pub unread: Vec<Unread>,
    pub skipped: Vec<Skipped>,
    pub guessed_encodings: Vec<(String, &'static str)>,
    /// Why the first file that the command line names and that failed did so.
    pub refusal: Option<String>,
}

impl Loader {
    pub(super) fn merged(mut self, later: Self) -> Self {
        self.collector.merge(later.collector);
        self.captures.extend(later.captures);
        self.renderings.extend(later.renderings);
        self.unread.extend(later.unread);
        self.skipped.extend(later.skipped);
        self.guessed_encodings.extend(later.guessed_encodings);
        self.refusal = self.refusal.or(later.refusal);
        self
    }

    pub(super) fn read(
        &mut self,
        name: &str,
        bundle: Option<&Bundle>,
        input: &mut dyn Read,
    ) -> io::Result<()> {
        let mut start = Vec::with_capacity(OwnFile::START);
        input.take(OwnFile::START as u64).read_to_end(&mut start)?;
        let mut own = OwnFile::of(&start);
        if matches!(own, Some(OwnFile::Report | OwnFile::Stored | OwnFile::RenderedTables)) {
            let rest = input.take(LARGEST_OWN_FILE as u64).read_to_end(&mut start)?;
            own = own.filter(|&own| {
                rest == LARGEST_OWN_FILE && own != OwnFile::RenderedTables || own.is_alone(&start)
            });
        }
        let whole = start.as_slice().chain(input);
        if rocectl_wire::file::is_capture(&start) {
            self.captures.push(rocectl_wire::summarise(name, whole, None).map_err(io::Error::other)?);
            return Ok(());
        }
        match own {
            Some(OwnFile::Report) => self.skip(name, "it is a report of rocectl's, not evidence"),
            Some(OwnFile::Stored) => self.skip(name, "it is one of rocectl's own files, not evidence; give an intent with --intent, and waivers with --waivers"),
            Some(OwnFile::Rendering | OwnFile::RenderedTables) => {
                let mut rendering = Collector::default();
                rendering.read(name, whole)?;
                self.renderings.push((name.to_owned(), rendering));
            }
            None => {
                let command =
                    bundle.and_then(|bundle| bundle.command(name)).filter(|command| !command.is_empty());
                let host = bundle.and_then(|bundle| bundle.host.as_deref());
                let outcome =
                    self.collector.read_as(name, &Assumed { host, command: command.as_deref() }, whole)?;
                self.note(name, outcome, bundle.is_some(), &start);
            }
        }
        Ok(())
    }

    fn note(&mut self, name: &str, outcome: Outcome, is_bundled: bool, start: &[u8]) {
        match outcome {
            Outcome::Read(None) => {}
            Outcome::Read(Some(encoding)) => self.guessed_encodings.push((name.to_owned(), encoding)),
            // A bundle has a file for each command, whether or not that had anything to say.
            Outcome::Empty | Outcome::Unrecognised if is_bundled => {}
            Outcome::Empty if standing::may_be_empty(name) => self.skip(name, "it is empty"),
            Outcome::Empty => self.lose(name, "it is empty"),
            Outcome::Binary if standing::is_program(start) => self.skip(name, "it is a program"),
            Outcome::Binary => self.lose(name, "it is binary data of an unknown kind"),
            Outcome::Unrecognised => self.skip(name, UNRECOGNISED),
        }
    }

    /// For a file that could matter.
    pub(super) fn lose(&mut self, name: &str, reason: &str) {
        self.unread.push(Unread::file(name, reason));
        self.skip(name, reason);
    }

    fn skip(&mut self, name: &str, reason: &str) {
        self.skipped.push(Skipped::new(name, reason));
    }
}
