//! `ucx_perftest`. The layout is that of UCX's `src/tools/perf/perftest_run.c`.

use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::benchmark::{Latency, Tool};
use rocectl_model::job::Library;

use super::table::{Row, Table};
use super::{Cursor, GBPS_PER_MIB, Reader, figure};

pub(super) static TOOL: Tool = Tool {
    name: "ucx_perftest",
    library: Some(Library::Ucx),
    counts_bytes: false,
    shows_transport: Some("UCX_LOG_LEVEL=info"),
    is_storage: false,
    shares: [0.65, 0.85, 1.1],
    filling_seconds: 1e-5,
    larger_messages: "-s 4194304",
    more_queue_pairs: "UCX_IB_NUM_PATHS=4 UCX_MAX_RNDV_RAILS=4 UCX_MAX_RMA_RAILS=4",
    relaxed_ordering: "UCX_IB_PCI_RELAXED_ORDERING=yes",
    causes: crate::logs::causes_of,
};

const TOP_OF_TABLE: &str = "+--------------+--------------+------------------------------+";

pub(super) const READER: Reader = Reader {
    words: &["bandwidth (MB/s)", "| Send memory:", "| API:  ", "overall_bw", "overall bw", TOP_OF_TABLE],
    is_per_host: true,
    read,
};

static HEADING: LazyRegex = lazy_regex!(r"(latency|overhead) \(usec\) *\| *bandwidth \(MB/s\)");
static FRAME: LazyRegex = lazy_regex!(r"^(?:\+[-+]{20,}|\|.*\|)$");
/// Iterations, three times, two rates and two message rates.
static ROW: LazyRegex = lazy_regex!(
    r"^(\[thread [0-9]+\]|Final:)? *[0-9,]+ +([0-9.]+) +[0-9.]+ +([0-9.]+) +[0-9.]+ +([0-9.]+) +[0-9,]+ +[0-9,]+"
);
/// The sum of several threads has the overall figures alone.
static SUM: LazyRegex = lazy_regex!(r"^(Final:) +[0-9,]+ +(([0-9.]+)) +([0-9.]+) +[0-9,]+$");

#[derive(Default)]
pub(super) struct State {
    is_latency: bool,
    has_gpu_memory: bool,
}

fn read(line: &mut Cursor<'_>) -> Option<()> {
    // `-v` prints CSV.
    let (heading, table) = (line.find(&HEADING), Table::headed_by(line, &["overalllat", "overallbw"]));
    if heading.is_some() || table.is_some() {
        line.open_table(table);
        let command = line.command("ucx_perftest");
        let is_gpu = |memory: &str| memory.contains("cuda") || memory.contains("rocm");
        let has_gpu_memory = line.state.ucx.has_gpu_memory || command.option(&["-m"]).is_some_and(is_gpu);
        // The CSV has one heading for every test.
        let is_named_latency = || command.option(&["-t"]).is_some_and(|test| test.ends_with("_lat"));
        let is_latency = heading.map_or_else(is_named_latency, |heading| &heading[1] == "latency");
        line.state.ucx = State { is_latency, has_gpu_memory: false };
        let test =
            command.option(&["-t"]).map_or(TOOL.name.to_owned(), |test| format!("{} {test}", TOOL.name));
        let result = line.start(&TOOL, &test);
        result.uses_gpu_memory = has_gpu_memory;
        result.hosts = command.has("-l").then_some(1);
        return Some(());
    }
    if let Some(row) = line.row() {
        return read_cells(line, &row).or_else(|| line.reject());
    }
    let Some(row) = line.find(&ROW).or_else(|| line.find(&SUM)) else {
        line.state.ucx.has_gpu_memory |= line.text.contains(" memory:") && !line.text.contains(" host ");
        return line.find(&FRAME).map(drop);
    };
    add_row(line, figure(&row[2])?, figure(&row[3])?, figure(&row[4])?)
}

fn read_cells(line: &mut Cursor<'_>, row: &Row) -> Option<()> {
    let overall = row.figure("overalllat")?;
    // The name of the column holds its percentile, or is `typical_lat` in old versions.
    let column =
        row.table.columns.iter().find(|name| name.ends_with("percentilelat") || *name == "typicallat");
    let typical = if line.state.ucx.is_latency { row.figure(column?)? } else { overall };
    add_row(line, typical, overall, row.figure("overallbw")?)
}

fn add_row(line: &mut Cursor<'_>, typical: f64, overall: f64, rate: f64) -> Option<()> {
    // The size is not in the table, but is what passes in the time of one message.
    let bytes = Some((rate * 1.048_576 * overall).round() as u64);
    if line.state.ucx.is_latency {
        let typical_seconds = line.known(typical / 1e6);
        line.begin()?.latency = Some(Latency::new(bytes, typical_seconds));
        return Some(());
    }
    // Each row gives the average since the start, so the last says all.
    line.result()?.points.clear();
    line.add_point(bytes, rate * GBPS_PER_MIB)
}
