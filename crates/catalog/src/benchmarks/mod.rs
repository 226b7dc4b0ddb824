//! Reads the results of benchmarks, one line at a time, since a job's log may fall between their rows.

mod deepep;
mod fabtests;
mod fio;
pub(crate) mod json;
mod mooncake;
mod nccl_tests;
mod osu;
mod perftest;
mod rccl_tests;
mod table;
pub(crate) mod ticket;
mod ucx;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::{Captures, Regex};
use rocectl_intake::transcript::{Block, Invocation, prefix};
use rocectl_model::benchmark::{Benchmark, Point, Tool};
use rocectl_model::fabric::{Unread, UnreadKind};
use rocectl_model::host::{Host, UNNAMED};
use rocectl_model::{Known, Origin};

use crate::logs::{self, HostKey};

/// A tool's reader is offered this many lines after the last that it took, whatever their words.
const REACH: u32 = 24;
/// A test that runs until it is stopped prints rows without end. The later ones replace the last.
const MOST_POINTS: usize = 1024;
const DAMAGED: &str = "a field of this benchmark's result is missing or damaged";

pub(crate) struct Reader {
    /// The lines that start its output, or that may stand alone, have one of these.
    pub words: &'static [&'static str],
    /// Whether several hosts may print at once, so that their lines must be kept apart.
    is_per_host: bool,
    /// `None` if the line is not the tool's.
    read: fn(&mut Cursor<'_>) -> Option<()>,
}

pub(crate) const READERS: [Reader; 9] = [
    perftest::READER,
    nccl_tests::READER,
    ucx::READER,
    fio::READER,
    deepep::READER,
    mooncake::READER,
    osu::READER,
    fabtests::READER,
    rccl_tests::READER,
];

#[derive(Default)]
pub(crate) struct BenchmarkReader {
    runs: Vec<Run>,
    /// By reader and host.
    states: BTreeMap<(usize, String), State>,
    /// The last line that each reader is offered.
    open_until: [u32; READERS.len()],
    /// The first row that could not be read.
    damaged: Option<Origin>,
}

struct Run {
    key: HostKey,
    result: Benchmark,
    /// Whether it got as far as its results. A banner alone is no benchmark.
    has_begun: bool,
}

/// What one tool's earlier lines leave for later ones.
#[derive(Default)]
struct State {
    run: Option<usize>,
    perftest: perftest::State,
    nccl_tests: nccl_tests::State,
    ucx: ucx::State,
    fio: fio::State,
    /// The program of fabtests that a line named since the last table.
    fabtest: Option<String>,
    mooncake: mooncake::State,
    /// The last heading of a CSV file.
    table: Option<table::Table>,
    /// Its line, until a row follows.
    bare_heading: Option<Origin>,
}

impl BenchmarkReader {
    /// Says whether the line was part of a result. `named` tells whether it has one of a reader's words.
    pub fn read(
        &mut self,
        source: &Arc<str>,
        number: u32,
        line: &str,
        block: &Block,
        named: impl Fn(usize) -> bool,
    ) -> bool {
        for (index, reader) in READERS.iter().enumerate() {
            if number > self.open_until[index] && !named(index) {
                continue;
            }
            let key = logs::host_key(fio::without_job_name(line), block);
            let host = if reader.is_per_host { key.1.clone() } else { String::new() };
            let state = self.states.entry((index, host)).or_default();
            let text = prefix::strip_decoration(line).1;
            let (runs, damaged) = (&mut self.runs, &mut self.damaged);
            let mut cursor = Cursor { runs, damaged, state, key, source, number, text, block };
            if (reader.read)(&mut cursor).is_some() {
                self.open_until[index] = number.saturating_add(REACH);
                return true;
            }
        }
        false
    }

    pub fn unread(&self) -> Option<Unread> {
        let bare = self.states.values().find_map(|state| state.bare_heading.clone());
        let bare = bare.map(|origin| (origin, "this benchmark's table has a heading and no results"));
        let (origin, reason) = self.damaged.clone().map(|origin| (origin, DAMAGED)).or(bare)?;
        Some(Unread::new(UnreadKind::File, "", origin, reason))
    }

    pub fn finish(self) -> impl Iterator<Item = (HostKey, Benchmark)> {
        self.runs.into_iter().filter(|run| run.has_begun).map(|run| (run.key, run.result))
    }
}

/// Takes the results from the hosts that printed them, now that those have their names.
pub(crate) fn gather(hosts: &mut Vec<Host>) -> Vec<Benchmark> {
    let mut results = Vec::new();
    let has_others = hosts.len() > 1;
    hosts.retain_mut(|host| {
        let is_only_a_log = !host.benchmarks.is_empty() && host.job.is_empty() && logs::is_bare(host);
        let own = std::mem::take(&mut host.benchmarks);
        results.extend(own.into_iter().map(|result| Benchmark { host: host.name.clone(), ..result }));
        !(has_others && is_only_a_log && host.name == UNNAMED)
    });
    results
}

/// One line, and the run that it may belong to.
struct Cursor<'a> {
    runs: &'a mut Vec<Run>,
    damaged: &'a mut Option<Origin>,
    state: &'a mut State,
    key: HostKey,
    source: &'a Arc<str>,
    number: u32,
    text: &'a str,
    block: &'a Block,
}

impl<'a> Cursor<'a> {
    /// Tries the line whole, and then without a launcher's prefix or a comment's mark.
    fn find(&self, pattern: &Regex) -> Option<Captures<'a>> {
        let behind_prefix = || pattern.captures(prefix::split_host_prefix(self.text)?.1.trim());
        // Notes and scripts keep results in comments.
        let behind_mark = || {
            pattern.captures(
                self.text.trim().strip_prefix(['#', '/', '>'])?.trim_start_matches(['/', ' ', '\t']),
            )
        };
        pattern.captures(self.text.trim()).or_else(behind_prefix).or_else(behind_mark)
    }

    /// The line without a launcher's prefix or a comment's mark.
    fn bare_text(&self) -> &'a str {
        let text = prefix::split_host_prefix(self.text).map_or(self.text, |(_, text)| text);
        let text = text.trim_start_matches(' ');
        ["# ", "// "].into_iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text)
    }

    /// Notes that the lines below are rows of this table, or of none.
    fn open_table(&mut self, table: Option<table::Table>) {
        self.state.bare_heading = table.is_some().then(|| self.origin());
        self.state.table = table;
    }

    /// The line as a row of the open table.
    fn row(&mut self) -> Option<table::Row> {
        let row = self.state.table.as_ref()?.row(self)?;
        self.state.bare_heading = None;
        Some(row)
    }

    /// Takes a row that could not be read, and has it reported.
    fn reject(&mut self) -> Option<()> {
        let origin = self.origin().with_text("");
        self.damaged.get_or_insert(origin);
        Some(())
    }

    fn origin(&self) -> Origin {
        let text = Vec::from_iter(self.text.split_whitespace()).join(" ");
        Origin::new(self.source.clone(), Some(self.number), &text)
            .with_time(self.block.time_of(self.number, 0))
    }

    fn known<T>(&self, value: T) -> Known<T> {
        Known { value, origin: self.origin() }
    }

    /// The words of the command line from the program on, if the block has one whose name holds `program`.
    fn command(&self, program: &str) -> Invocation {
        let words = self.block.command().split_whitespace().skip_while(|word| !word.contains(program));
        let arguments = words.take_while(|&word| word != "|").map(str::to_owned).collect();
        Invocation { arguments, ..Invocation::default() }
    }

    fn start(&mut self, tool: &'static Tool, test: &str) -> &mut Benchmark {
        let (index, result) = (self.runs.len(), Benchmark::new(tool, test, self.origin()));
        self.state.run = Some(index);
        self.runs.push(Run { key: self.key.clone(), result, has_begun: false });
        &mut self.runs[index].result
    }

    fn result(&mut self) -> Option<&mut Benchmark> {
        Some(&mut self.runs[self.state.run?].result)
    }

    /// Whether a run is open and has not yet come to its results.
    fn is_in_banner(&self) -> bool {
        self.state.run.is_some_and(|index| !self.runs[index].has_begun)
    }

    fn begin(&mut self) -> Option<&mut Benchmark> {
        let run = &mut self.runs[self.state.run?];
        run.has_begun = true;
        Some(&mut run.result)
    }

    fn add_point(&mut self, bytes: Option<u64>, gbps: f64) -> Option<()> {
        let origin = self.origin();
        let points = &mut self.begin()?.points;
        points.truncate(MOST_POINTS - 1);
        points.push(Point { bytes, gbps, origin });
        Some(())
    }
}

fn figure(text: &str) -> Option<f64> {
    text.parse().ok().filter(is_figure)
}

/// Whether a benchmark can print this: it is finite, and not negative.
fn is_figure(number: &f64) -> bool {
    (0.0..1e18).contains(number)
}

/// The Gb/s in one of a unit such as `MiB` or `Gb` a second.
fn gbps_per(unit: &str) -> Option<f64> {
    let power = unit.chars().next().and_then(|first| "KMGT".find(first.to_ascii_uppercase()));
    let base: f64 = if unit.contains('i') { 1024.0 } else { 1000.0 };
    let bits = match unit.chars().last()? {
        'B' => 8.0,
        'b' => 1.0,
        _ => return None,
    };
    Some(bits * base.powi(power.map_or(0, |power| power as i32 + 1)) / 1e9)
}

/// perftest and UCX print `MB` for 2^20 bytes.
const GBPS_PER_MIB: f64 = 8.0 * 1_048_576.0 / 1e9;
