//! The files that rccl-tests writes: CSV, or JSON with a record for each row. The layouts are those of `Reporter`
//! in its `src/common.cu`, and of the records that AMD's cluster validation suite reads.

use super::nccl_tests::{TOOL, traffic};
use super::table::{Row, Table};
use super::{Cursor, Reader};

pub(super) const READER: Reader = Reader { words: &["algbw"], is_per_host: false, read };

fn read(line: &mut Cursor<'_>) -> Option<()> {
    if let Some(table) = Table::headed_by(line, &["size", "inplace", "algbw"]) {
        line.state.run = None;
        line.open_table(Some(table));
        return Some(());
    }
    let mut row = line.row()?;
    // With MPI, the rows have the number of hosts and the heading does not.
    let columns = &mut row.table.columns;
    if let Some(ranks) = columns.iter().position(|column| column == "ranks")
        && row.cells.len() > columns.len()
    {
        columns.insert(ranks, "nodes".to_owned());
    }
    read_row(line, &row).or_else(|| line.reject())
}

fn read_row(line: &mut Cursor<'_>, row: &Row) -> Option<()> {
    let test = test_name(row.text("collective")?)?;
    // A row that lacks a cell has a number here.
    row.text("type").is_none_or(|name| name.starts_with(char::is_alphabetic)).then_some(())?;
    let count = |name: &str| row.figure(name).map(|count| count as usize);
    if line.result().is_none_or(|result| result.test != test) {
        let (hosts, gpus) = match count("gpus") {
            Some(gpus) => (1, gpus),
            None => {
                let per_host = count("rankspernode")?;
                (count("ranks")?.checked_div(per_host)?, per_host.saturating_mul(count("gpusperrank")?))
            }
        };
        describe(line.start(&TOOL, &test), hosts, gpus);
    }
    let wrong = if row.text("wrong") == Some("N/A") { Some(0) } else { count("wrong") };
    let origin = (wrong > Some(0)).then(|| line.origin());
    let result = line.begin()?;
    result.wrong_values = result.wrong_values.take().or(origin);
    line.add_point(Some(row.figure("size")? as u64), row.figure("busbw")? * 8.0)?;
    wrong.map(drop)
}

/// `AllReduce` is what `all_reduce_perf` writes.
pub(super) fn test_name(collective: &str) -> Option<String> {
    let name = collective.trim().to_lowercase();
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let name = name.replace("allr", "all_r").replace("allg", "all_g").replace("reduces", "reduce_s");
    is_name.then(|| format!("{name}_perf"))
}

/// Its files count the hosts and do not name them.
pub(super) fn describe(result: &mut rocectl_model::benchmark::Benchmark, hosts: usize, gpus_per_host: usize) {
    const MOST_HOSTS: usize = 1 << 16;
    result.hosts = Some(hosts);
    result.ranks = vec![(String::new(), gpus_per_host); hosts.min(MOST_HOSTS)];
    (result.uses_gpu_memory, result.traffic) = (true, traffic(&result.test));
}
