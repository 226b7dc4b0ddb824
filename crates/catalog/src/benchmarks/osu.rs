//! The OSU micro-benchmarks between two ranks. The layout is that of published output of versions 5.4 to 7.5.

use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::benchmark::{Latency, Tool, Traffic};

use super::ticket::ANY_PROGRAM;
use super::{Cursor, Reader, figure};

static TOOL: Tool = Tool { name: "OSU", shows_transport: Some("UCX_LOG_LEVEL=info"), ..ANY_PROGRAM };

pub(super) const READER: Reader = Reader { words: &["# OSU MPI"], is_per_host: false, read };

static TITLE: LazyRegex =
    lazy_regex!(r"^# OSU MPI(-[A-Z]+)? (Bandwidth|Bi-Directional Bandwidth|Latency) Test");
static COMMENT: LazyRegex = lazy_regex!(r"^# (?:Size |Datatype: |Send Buffer on )");
static ROW: LazyRegex = lazy_regex!(r"^([0-9]+)[ \t]+([0-9]+\.[0-9]+)(?:[ \t]+Pass)?$");

fn read(line: &mut Cursor<'_>) -> Option<()> {
    if let Some(title) = line.find(&TITLE) {
        let (test, traffic) = match &title[2] {
            "Bandwidth" => ("osu_bw", Traffic::OneWay),
            "Latency" => ("osu_latency", Traffic::OneWay),
            _ => ("osu_bibw", Traffic::BothWays),
        };
        let is_on_device = line.block.command().contains(" D D");
        let result = line.start(&TOOL, test);
        (result.traffic, result.uses_gpu_memory) = (traffic, is_on_device);
        return Some(());
    }
    if line.text.contains("# OSU ") {
        line.state.run = None;
    }
    let Some(row) = line.find(&ROW) else {
        let is_on_device = line.text.contains("on DEVICE");
        line.find(&COMMENT)?;
        line.result()?.uses_gpu_memory |= is_on_device;
        return Some(());
    };
    let (bytes, value) = (row[1].parse().ok(), figure(&row[2])?);
    if line.result()?.test != "osu_latency" {
        return line.add_point(bytes, value * 8e-3);
    }
    let typical_seconds = line.known(value / 1e6);
    line.begin()?.latency.get_or_insert(Latency::new(bytes, typical_seconds));
    Some(())
}
