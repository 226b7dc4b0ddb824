//! Results to stdout and remarks to stderr. Nothing from the input can drive the terminal.

mod file;
mod inputs;
mod json;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use rocectl_model::text::printable;

pub use file::{is_stdout, make_folder, try_writing, write_file, write_text};
pub use inputs::{forget_input, refuse_input, remember_input};
pub use json::{Versioned, json_line, print_foreign_json, print_json};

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
    print_while_read(text).map(drop)
}

/// The same for a stream of results, which should end once this says that nobody reads it.
pub fn print_while_read(text: &str) -> Result<bool> {
    let mut stdout = anstream::stdout().lock();
    is_still_read(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Templates escape markup, but a page may well be printed to a terminal.
pub fn print_page(html: &str) -> Result<()> {
    print(&html.lines().map(|line| printable(line) + "\n").collect::<String>())
}

fn is_still_read(written: io::Result<()>) -> Result<bool> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

/// What someone should read before answering a question. It is already styled, and goes to stderr.
pub fn preview(text: &str) {
    // Nobody is left to tell if stderr is closed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Progress or a remark, as one line on stderr.
pub fn note(text: impl Display) {
    preview(&format!("{} {}\n", styled(BOLD, "rocectl:"), printable(&text.to_string())));
}

/// Later lines are indented, so that a line break in a name cannot pass for a message of ours.
pub fn complain(error: &anyhow::Error) {
    let text = format!("{error:#}");
    let lines: Vec<_> = text.lines().map(printable).collect();
    preview(&format!("{} {}\n", styled(RED, "error:"), lines.join("\n  ")));
}
