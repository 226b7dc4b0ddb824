//! One line of a log or a script, as its reader sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocectl_intake::transcript::Block;
use rocectl_model::Origin;
use rocectl_model::host::Host;
use rocectl_model::job::{Library, Observation, SetBy, Variable, is_job_variable};

use super::{HostKey, secrets, stamp};

/// One line, and the host to record it on. The host exists only once something is recorded.
pub struct Entry<'a> {
    pub hosts: &'a mut BTreeMap<HostKey, Host>,
    pub key: HostKey,
    pub source: &'a Arc<str>,
    pub number: u32,
    pub text: &'a str,
    pub block: &'a Block,
    pub is_read: bool,
}

impl<'a> Entry<'a> {
    pub fn host(&mut self) -> &mut Host {
        self.is_read = true;
        self.hosts.entry(self.key.clone()).or_insert_with(|| Host::named(&self.key.1))
    }

    pub fn origin(&self) -> Origin {
        Origin::new(self.source.clone(), Some(self.number), self.text).with_time(stamp::time(self.text))
    }

    /// Programs put their settings into their error messages.
    pub fn origin_of_failure(&self) -> Origin {
        self.quote(&secrets::hide(self.text)).with_time(stamp::time(self.text))
    }

    /// For a command line, whose other words may be secrets.
    pub fn quote(&self, part: &str) -> Origin {
        Origin::new(self.source.clone(), Some(self.number), part)
    }

    pub fn note(&mut self, observation: Observation) {
        self.note_quoting(observation, None);
    }

    /// Quotes only a `part` of the line, if one is given.
    pub fn note_quoting<'p>(&mut self, observation: Observation, part: impl Into<Option<&'p str>>) {
        let origin = part.into().map_or_else(|| self.origin(), |part| self.quote(part));
        self.host().job.note(observation, || origin);
    }

    /// perftest is known by its options: its banner does not make every port the job's.
    pub fn note_library(&mut self, library: Option<Library>) {
        if let Some(library) = library.filter(|&library| library != Library::Perftest) {
            self.note(Observation::Runs(library));
        }
    }

    pub fn set(&mut self, name: &str, value: Option<&str>, by: SetBy, origin: Origin) {
        if is_job_variable(name) {
            let value = value.map(str::to_owned);
            self.host().job.set(Variable { name: name.to_owned(), value, by, origin });
        }
    }

    /// The command, if this line is a prompt; else the line, unless it is a comment.
    pub fn command(&self) -> Option<&'a str> {
        let text = self.text.trim_start();
        let typed = self.block.command_line.as_ref();
        match typed.filter(|(number, _)| *number == self.number) {
            _ if text.starts_with('#') && !text.starts_with("#SBATCH") => None,
            Some((_, command)) => Some(command),
            None => Some(text),
        }
    }
}

/// What follows a key, without the blanks between them.
pub fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key).map(|(_, rest)| rest.trim_ascii_start())
}
