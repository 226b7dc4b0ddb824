//! Results to stdout, remarks to stderr, and files that are never left half written.

use std::fmt::Display;
use std::fs::Permissions;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use rocectl_model::text::printable;
use schemars::JsonSchema;
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Text in a style, with anything that could drive the terminal escaped.
pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// The width to wrap prose at.
pub fn width() -> usize {
    if io::stdout().is_terminal() { textwrap::termwidth().clamp(40, 120) } else { 100 }
}

/// Prints a result. Styles are dropped unless stdout is a terminal, and a closed pipe is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    unless_pipe_closed(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// The envelope of every JSON result.
#[derive(Serialize, JsonSchema)]
pub struct Versioned<T> {
    /// The version of the output's layout, within which fields are only ever added.
    schema: u32,
    #[serde(flatten)]
    body: T,
}

impl<T> Versioned<T> {
    pub fn new(body: T) -> Self {
        Self { schema: 1, body }
    }
}

pub fn print_json(body: &impl Serialize) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut stdout, &Versioned::new(body)).map_err(io::Error::from);
    unless_pipe_closed(written.and_then(|()| writeln!(stdout)).and_then(|()| stdout.flush()))
}

pub fn unless_pipe_closed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Progress or a remark, on stderr.
pub fn note(text: impl Display) {
    remark(styled(BOLD, "rocectl:"), &text.to_string());
}

pub fn complain(error: &anyhow::Error) {
    remark(styled(RED, "error:"), &format!("{error:#}"));
}

fn remark(label: String, text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    // Nobody is left to tell if stderr is closed.
    let _ = writeln!(anstream::stderr(), "{label} {}", lines.join("\n"));
}

/// Replaces `path` only once the whole new content is on disk.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device or a pipe cannot be replaced, only written to.
            return write(&mut std::fs::OpenOptions::new().write(true).open(path)?);
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let permissions = existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
        let temporary =
            tempfile::Builder::new().prefix(".rocectl-").permissions(permissions).tempfile_in(folder);
        let temporary = temporary.map_err(|error| io::Error::from(error.kind()))?;
        let mut buffered = BufWriter::new(temporary.as_file());
        write(&mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        temporary.persist(&path).map_err(|error| error.error)?;
        Ok(std::fs::File::open(folder)?.sync_all()?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
