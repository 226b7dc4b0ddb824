//! `ib_write_bw` and its kin. The layouts are those of perftest 00b55b6, `src/perftest_parameters.{c,h}`.

use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::benchmark::{Latency, Tool, Traffic};
use rocectl_model::job::Library;

use super::{Cursor, GBPS_PER_MIB, Reader, figure};

pub(super) static TOOL: Tool = Tool {
    name: "perftest",
    library: Some(Library::Perftest),
    counts_bytes: false,
    shows_transport: None,
    is_storage: false,
    shares: [0.75, 0.88, 1.1],
    filling_seconds: 1.2e-6,
    larger_messages: "-s 1048576",
    more_queue_pairs: "-q 8",
    relaxed_ordering: "a recent perftest and no --disable_pcie_relaxed",
    causes: crate::logs::causes_of,
};

pub(super) const READER: Reader = Reader {
    words: &[" BW Test", "Latency Test", "Dual-port", "#iterations", "allocated GPU buffer"],
    is_per_host: true,
    read,
};

static TITLE: LazyRegex =
    lazy_regex!(r"^(?:RDMA_)?(Send|Write|Read|Atomic)[A-Za-z_ ]* (BW|Latency) (?:Multicast )?Test$");
static FIELD: LazyRegex =
    lazy_regex!(r"(Device|Number of qps|PCIe relax order|Mtu|Use ROCm memory)[ \t]*: ([A-Za-z0-9_.-]+)");
static ADDRESS: LazyRegex = lazy_regex!(r"^(?:(local|remote) address: +LID ([0-9a-fx]+)|GID: +([0-9:]+)$)");
static OTHER_FIELD: LazyRegex = lazy_regex!(r"^[A-Za-z][A-Za-z0-9_*. \t-]{2,30}: ");
static RULER: LazyRegex = lazy_regex!(r"^-{20,}$");
static ROW: LazyRegex = lazy_regex!(r"^[0-9]+(?:[ \t]+(?:[0-9.]+|inf|-?nan)){2,}$");

/// The longest time is a stall if it is so many times the typical one.
pub(super) const STALL_FACTOR: f64 = 1000.0;

#[derive(Default)]
pub(super) struct State {
    table: Option<Table>,
    has_gpu_buffer: bool,
    local: Option<String>,
    is_at_remote: bool,
}

/// The columns that matter, counted from 0.
#[derive(Clone, Copy)]
enum Table {
    Bandwidth { average: usize, is_last: bool, gbps_per_unit: f64 },
    Latency { typical: usize, longest: Option<usize>, tail: Option<usize> },
}

fn read(line: &mut Cursor<'_>) -> Option<()> {
    if line.text.contains("allocated GPU buffer") {
        line.state.perftest.has_gpu_buffer = true;
    } else if let Some(title) = line.find(&TITLE) {
        let kind = if &title[2] == "BW" { "bw" } else { "lat" };
        start(line, Some(format!("ib_{}_{kind}", title[1].to_lowercase())));
    } else if line.text.contains("#bytes") && line.text.contains("#iterations") {
        read_heading(line)?;
    } else if let Some(row) = line.find(&ROW) {
        read_row(line, &row[0])?;
    } else if line.find(&RULER).is_none() {
        if line.text.contains("Dual-port") && !line.is_in_banner() {
            start(line, None);
        }
        line.is_in_banner().then_some(())?;
        read_banner(line)?;
    }
    Some(())
}

fn start(line: &mut Cursor<'_>, title: Option<String>) {
    let command = line.command("ib_");
    let typed = command.arguments.first().and_then(|path| path.rsplit('/').next());
    let typed = typed.filter(|name| name.ends_with("_bw") || name.ends_with("_lat"));
    let has = |option: &str| command.arguments.iter().any(|word| word.starts_with(option));
    let is_two_way = line.text.contains("Bidirectional") || command.has("-b") || has("--bidirectional");
    line.state.perftest = State { has_gpu_buffer: line.state.perftest.has_gpu_buffer, ..State::default() };
    let result = line.start(&TOOL, title.as_deref().or(typed).unwrap_or(TOOL.name));
    result.traffic = if is_two_way { Traffic::BothWays } else { Traffic::OneWay };
    result.uses_gpu_memory = has("--use_cuda") || has("--use_rocm");
    result
        .devices
        .extend(command.option(&["-d", "--ib-dev"]).filter(|it| !it.contains('$')).map(str::to_owned));
    result.queue_pairs = command.option(&["-q", "--qp"]).and_then(|count| count.parse().ok());
    result.mtu_asked_for = command.option(&["-m", "--mtu"]).and_then(|mtu| mtu.parse().ok());
    result.caveat = has("--rate_limit").then_some("it was given a rate limit");
}

fn read_banner(line: &mut Cursor<'_>) -> Option<()> {
    if let Some(found) = line.find(&ADDRESS) {
        if let Some(side) = found.get(1) {
            line.state.perftest.is_at_remote = side.as_str() == "remote";
        }
        // Only InfiniBand has LIDs.
        let address = found.get(2).filter(|lid| lid.as_str() != "0000").or(found.get(3));
        if let Some(address) = address.map(|address| address.as_str().to_owned()) {
            note_address(line, address);
        }
        return Some(());
    }
    let Some(field) = line.find(&FIELD) else { return line.find(&OTHER_FIELD).map(drop) };
    let value = &field[2];
    let (mtu, is_on) = (value.parse().ok().map(|mtu| line.known(mtu)), line.known(value == "ON"));
    let result = line.result()?;
    match &field[1] {
        "Device" => result.devices = vec![value.to_owned()],
        "Number of qps" => result.queue_pairs = value.parse().ok(),
        "PCIe relax order" => result.relaxed_ordering = Some(is_on),
        "Mtu" => result.mtu = mtu,
        _ => result.uses_gpu_memory |= is_on.value,
    }
    Some(())
}

fn note_address(line: &mut Cursor<'_>, address: String) {
    let state = &mut line.state.perftest;
    if !state.is_at_remote {
        state.local = Some(address);
        return;
    }
    let local = state.local.clone();
    if let Some(result) = line.result() {
        result.hosts = (local.as_ref() == Some(&address)).then_some(1);
        (result.address, result.peer) = (local, Some(address));
    }
}

fn read_heading(line: &mut Cursor<'_>) -> Option<()> {
    let text = line.text;
    let table = if text.contains("BW average") {
        let gbps_per_unit = if text.contains("[Gb/sec]") { 1.0 } else { GBPS_PER_MIB };
        // People leave columns out.
        let average = 2 + usize::from(text.contains("#sl")) + usize::from(text.contains("BW peak"));
        Table::Bandwidth { average, is_last: !text.contains("MsgRate"), gbps_per_unit }
    } else if text.contains("t_typical") {
        Table::Latency {
            typical: 4,
            longest: Some(3),
            tail: (text.contains("t_stdev") && text.contains("99%")).then_some(7),
        }
    } else {
        text.contains("t_avg").then_some(Table::Latency { typical: 2, longest: None, tail: None })?
    };
    if !line.is_in_banner() {
        start(line, None);
    }
    line.state.perftest.table = Some(table);
    let has_gpu_buffer = std::mem::take(&mut line.state.perftest.has_gpu_buffer);
    let result = line.begin()?;
    result.uses_gpu_memory |= has_gpu_buffer;
    result.caveat = caveat_of_devices(&result.devices).or(result.caveat);
    Some(())
}

pub(super) fn caveat_of_devices(devices: &[String]) -> Option<&'static str> {
    let is_software = devices.iter().any(|device| device.starts_with("rxe") || device.starts_with("siw"));
    is_software.then_some("its RDMA device is made of software, and bound by one CPU core or by a slow link")
}

fn read_row(line: &mut Cursor<'_>, row: &str) -> Option<()> {
    let cells = Vec::from_iter(row.split_whitespace());
    let cell = |index: usize| figure(cells.get(index)?);
    let bytes = cells[0].parse().ok();
    match line.state.perftest.table? {
        Table::Bandwidth { average, is_last, gbps_per_unit } => {
            // A row that was cut short may end in the middle of its average.
            cell(average + usize::from(!is_last))?;
            line.add_point(bytes, cell(average)? * gbps_per_unit)
        }
        Table::Latency { typical, longest, tail } => {
            let typical = cell(typical)? / 1e6;
            let stall =
                longest.and_then(cell).map(|micros| micros / 1e6).filter(|&it| it > typical * STALL_FACTOR);
            let (typical_seconds, stall) = (line.known(typical), stall.map(|stall| line.known(stall)));
            // The first row has the smallest messages. A stall counts in any row.
            let tail_seconds = tail.and_then(cell).map(|micros| line.known(micros / 1e6));
            let first = Latency { tail_seconds, ..Latency::new(bytes, typical_seconds) };
            let kept = &mut line.result()?.latency.get_or_insert(first).stall_seconds;
            *kept = kept.take().into_iter().chain(stall).max_by(|a, b| a.value.total_cmp(&b.value));
            Some(())
        }
    }
}
