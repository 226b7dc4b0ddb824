//! fio's normal output. The layout is that of fio 3's `stat.c` and `init.c`.

use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::benchmark::{Latency, Tool};

use super::{Cursor, Reader, figure, gbps_per};

pub(super) static TOOL: Tool = Tool {
    name: "fio",
    library: None,
    counts_bytes: true,
    shows_transport: None,
    is_storage: true,
    shares: [0.6, 0.8, 1.1],
    filling_seconds: 1e-5,
    larger_messages: "--bs=1M --iodepth=32 --numjobs=4",
    more_queue_pairs: "--numjobs=8",
    relaxed_ordering: "PCI_WR_ORDERING in the NIC's firmware",
    causes: crate::logs::causes_of,
};

pub(super) const READER: Reader = Reader {
    words: &[": (groupid=", ": (g=0): ", ": IOPS=", "Run status group", "3;fio-"],
    is_per_host: true,
    read,
};

static JOB: LazyRegex = lazy_regex!(r"[^ ]+: \((?:g|groupid)=[0-9]+");
static RATE: LazyRegex = lazy_regex!(r"(read|write) ?: IOPS=([0-9.]+)([kM]?), BW=([0-9.]+)([kKMGT]?i?B)/s");
static TOTAL: LazyRegex = lazy_regex!(r"(READ|WRITE): bw=([0-9.]+)([kKMGT]?i?B)/s");
/// `--minimal`: the group, and then the KiB/s and operations of reads in fields 7 and 8, and of writes in 48 and 49.
static TERSE: LazyRegex = lazy_regex!(
    r"^3;fio-[^;]+;[^;]*;([0-9]+);(?:[^;]*;){2}([0-9]+);([0-9]+);(?:[^;]*;){39}([0-9]+);([0-9]+);"
);
static PERCENTILES: LazyRegex = lazy_regex!(r"lat percentiles \(([num])sec\)");
static PERCENTILE: LazyRegex = lazy_regex!(r"([0-9.]+)th=\[ *([0-9]+)\]");
static OTHER: LazyRegex = lazy_regex!(
    r"^(?:fio-[0-9]|Starting [0-9]+ |Run status group|[sc]?lat \(|bw \(|iops +:|cpu +:|IO depths|submit +:",
    r"|complete +:|issued rwts?:|latency +:)"
);

/// A percentile that is so many times the one before it belongs to operations that stalled.
pub(super) const STALL_FACTOR: f64 = 20.0;

#[derive(Default)]
pub(super) struct State {
    seconds_per_unit: f64,
    last_percentile: Option<f64>,
    /// The runs that the next summary adds up.
    group: Vec<usize>,
    /// In terse output: the last line's number and group, and the runs that add up its reads and writes.
    terse: (u32, String, [Option<usize>; 2]),
}

/// A job's name stands where a launcher would put a host's, and must not be taken for one.
pub(super) fn without_job_name(line: &str) -> &str {
    let job = line.contains(": (g").then(|| JOB.find(line)).flatten();
    job.map_or(line, |job| &line[..job.start()])
}

fn read(line: &mut Cursor<'_>) -> Option<()> {
    if let Some(found) = line.find(&RATE) {
        let gbps = figure(&found[4])? * gbps_per(&found[5])?;
        let scale = [("k", 1e3), ("M", 1e6)].iter().find(|it| it.0 == &found[3]).map_or(1.0, |it| it.1);
        let operations = (figure(&found[2])? * scale).max(1.0);
        line.start(&TOOL, &format!("fio's {} test", &found[1]));
        line.state.fio.group.extend(line.state.run);
        line.add_point(Some((gbps * 1e9 / 8.0 / operations) as u64), gbps)
    } else if let Some(found) = line.find(&TERSE) {
        read_terse(line, &found)
    } else if let Some(found) = line.find(&TOTAL) {
        read_total(line, &found[1].to_lowercase(), figure(&found[2])? * gbps_per(&found[3])?)
    } else if let Some(found) = line.find(&PERCENTILES) {
        let state = &mut line.state.fio;
        state.last_percentile = None;
        state.seconds_per_unit = match &found[1] {
            "n" => 1e-9,
            "u" => 1e-6,
            _ => 1e-3,
        };
        Some(())
    } else if PERCENTILE.is_match(line.text) {
        PERCENTILE
            .captures_iter(line.text)
            .try_for_each(|it| read_percentile(line, figure(&it[1])?, figure(&it[2])?))
    } else {
        line.find(&JOB).or_else(|| line.find(&OTHER)).map(drop)
    }
}

/// The jobs of a group have a line each, and share the link.
fn read_terse(line: &mut Cursor<'_>, found: &regex::Captures<'_>) -> Option<()> {
    let (last, group, runs) = std::mem::take(&mut line.state.fio.terse);
    let mut runs = if last + 1 == line.number && group == found[1] { runs } else { [None; 2] };
    for (index, direction) in ["read", "write"].into_iter().enumerate() {
        let (bytes, operations) = (figure(&found[2 + 2 * index])? * 1024.0, figure(&found[3 + 2 * index])?);
        match runs[index] {
            Some(run) => line.runs[run].result.points[0].gbps += bytes * 8e-9,
            None if bytes > 0.0 => {
                line.start(&TOOL, &format!("fio's {direction} test"));
                line.add_point(Some((bytes / operations.max(1.0)) as u64), bytes * 8e-9)?;
                runs[index] = line.state.run;
            }
            None => {}
        }
    }
    line.state.fio.terse = (line.number, found[1].to_owned(), runs);
    Some(())
}

fn read_percentile(line: &mut Cursor<'_>, percent: f64, value: f64) -> Option<()> {
    // A table in milliseconds rounds short times down to nothing.
    let seconds = value.max(1.0) * line.state.fio.seconds_per_unit;
    let is_stall =
        line.state.fio.last_percentile.replace(seconds).is_some_and(|last| seconds > last * STALL_FACTOR);
    let known = line.known(seconds);
    let latency = &mut line.result()?.latency;
    match latency {
        Some(latency) if percent > 50.0 => {
            latency.stall_seconds = is_stall.then_some(known).or(latency.stall_seconds.take())
        }
        _ => *latency = Some(Latency::new(None, known)),
    }
    Some(())
}

/// The jobs of a group share the link, so each is given the rate of all.
fn read_total(line: &mut Cursor<'_>, direction: &str, gbps: f64) -> Option<()> {
    let (test, origin) = (format!("fio's {direction} test"), line.origin());
    let runs = &mut *line.runs;
    let jobs = Vec::from_iter(line.state.fio.group.extract_if(.., |index| runs[*index].result.test == test));
    for &index in &jobs {
        for point in &mut runs[index].result.points {
            (point.gbps, point.origin) = (gbps, origin.clone());
        }
    }
    if jobs.is_empty() {
        line.start(&TOOL, &test);
        line.add_point(None, gbps)?;
    }
    Some(())
}
