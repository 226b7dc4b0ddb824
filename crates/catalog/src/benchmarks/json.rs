//! Results as JSON: perftest's `--out_json`, nccl-tests' `-J`, rccl-tests' records and fio's `--output-format=json`.
//!
//! A whole result may be one line that also holds the environment, so only the figures are quoted.

use rocectl_model::benchmark::{Benchmark, Latency, Point, Traffic};
use rocectl_model::fabric::{Unread, UnreadKind};
use rocectl_model::{Known, Origin};
use serde_json::Value;

use super::{DAMAGED, GBPS_PER_MIB, MOST_POINTS, figure, fio, is_figure, nccl_tests, perftest, rccl_tests};

/// Each tool's results have one of these keys.
pub(crate) const KEYS: [&str; 4] = ["test_info", "nccl_version", "fio version", "busBw"];

/// Adds what can be read of a result to those of a host, and says if something could not. `at` is where it starts.
pub(crate) fn read(value: &Value, at: &Origin, results: &mut Vec<Benchmark>) -> Option<Unread> {
    let is_whole = if value.get("test_info").is_some() {
        of_perftest(value, at).map(|result| results.push(result)).is_some()
    } else if value.get("nccl_version").is_some() {
        of_nccl_tests(value, at, results).is_some()
    } else if value.get("fio version").is_some() {
        of_fio(value, at, results).is_some()
    } else {
        let records = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        records.iter().filter_map(|record| of_rccl_tests(record, at, results)).count() == records.len()
    };
    (!is_whole).then(|| Unread::new(UnreadKind::File, "", at.clone(), DAMAGED))
}

/// Other programs have a `test_info` or an `nccl_version` too.
pub(crate) fn is_result(value: &Value) -> bool {
    value["test_info"]["test"].as_str().is_some_and(|title| title.ends_with("_Test"))
        || value.get("nccl_version").is_some() && value["args"].is_array()
        || value.get("fio version").is_some()
        || value.get(0).unwrap_or(value).get("busBw").is_some()
}

/// A script that rewrites a result may quote its numbers.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().filter(is_figure).or_else(|| figure(value.as_str()?.trim()))
}

fn count(value: &Value) -> Option<u64> {
    number(value).map(|count| count as u64)
}

fn quote(at: &Origin, object: &Value, keys: &[&str]) -> Origin {
    let fields = keys.iter().filter_map(|key| Some(format!("\"{key}\": {}", object.get(key)?)));
    at.with_text(&Vec::from_iter(fields).join(", "))
}

fn of_perftest(value: &Value, at: &Origin) -> Option<Benchmark> {
    let (info, figures) = (value.get("test_info")?, value.get("results")?);
    let title = info["test"].as_str()?;
    let verb = title.trim_start_matches("RDMA_").split('_').next()?.to_lowercase();
    let test = format!("ib_{verb}_{}", if title.contains("Latency") { "lat" } else { "bw" });
    let mut result = Benchmark::new(&perftest::TOOL, &test, quote(at, info, &["test"]));
    result.traffic = if title.contains("Bidirectional") { Traffic::BothWays } else { Traffic::OneWay };
    result.devices.extend(info["Device"].as_str().map(str::to_owned));
    result.caveat = perftest::caveat_of_devices(&result.devices);
    result.queue_pairs = count(&info["Number_of_qps"]).and_then(|count| count.try_into().ok());
    result.uses_gpu_memory = info.get("cuda_device").is_some() || info["Use_ROCm_memory"] == "ON";
    let mtu = count(&info["Mtu"]).and_then(|mtu| mtu.try_into().ok());
    result.mtu = mtu.map(|value| Known { value, origin: quote(at, info, &["Mtu"]) });
    let is_relaxed = info["PCIe_relax_order"].as_str().map(|state| state == "ON");
    result.relaxed_ordering =
        is_relaxed.map(|value| Known { value, origin: quote(at, info, &["PCIe_relax_order"]) });
    let bytes = count(&figures["MsgSize"]);
    let keys = ["MsgSize", "BW_average", "MsgRate", "t_typical", "t_avg", "t_max", "percentile_99"];
    let origin = quote(at, figures, &keys);
    if let Some(average) = number(&figures["BW_average"]) {
        // The file does not say whether that is in Gb/s or MiB/s, but the rate of messages does.
        let counted = number(&figures["MsgRate"])? * bytes? as f64 * 8e-3;
        let gbps = if average > counted * 10.0 { average * GBPS_PER_MIB } else { average };
        result.points.push(Point { bytes, gbps, origin });
    } else {
        let typical = number(&figures["t_typical"]).or_else(|| number(&figures["t_avg"]))?;
        let stall = number(&figures["t_max"]).filter(|&longest| longest > typical * perftest::STALL_FACTOR);
        let seconds = |micros: f64| Known { value: micros / 1e6, origin: origin.clone() };
        result.latency = Some(Latency {
            bytes,
            typical_seconds: seconds(typical),
            stall_seconds: stall.map(seconds),
            tail_seconds: number(&figures["percentile_99"]).map(seconds),
        });
    }
    Some(result)
}

fn of_nccl_tests(value: &Value, at: &Origin, results: &mut Vec<Benchmark>) -> Option<()> {
    let version = quote(at, value, &["nccl_version"]);
    let program = value["args"][0].as_str()?.rsplit('/').next()?.trim_end_matches("_mpi");
    let test = if program.ends_with("_perf") { program } else { nccl_tests::TOOL.name };
    let mut result = Benchmark::new(&nccl_tests::TOOL, test, version);
    (result.uses_gpu_memory, result.traffic) = (true, nccl_tests::traffic(test));
    // Each process is listed once, with the first of its GPUs.
    let config = &value["config"];
    let per_process = ["nthreads", "ngpus"].map(|key| count(&config[key]).unwrap_or(1).min(1024) as usize);
    for rank in config["devices"].as_array()? {
        nccl_tests::add_ranks(&mut result, rank["hostname"].as_str()?, per_process[0] * per_process[1]);
    }
    result.hosts = Some(result.ranks.len()).filter(|&hosts| hosts > 0);
    let mut is_whole = true;
    for row in value["results"].as_array()?.iter().rev().take(MOST_POINTS / 2).rev() {
        for run in [&row["out_of_place"], &row["in_place"]].into_iter().filter(|run| !run.is_null()) {
            let origin = at.with_text(&format!(
                "\"size\": {}, \"bus_bw\": {}, \"nwrong\": {}",
                row["size"], run["bus_bw"], run["nwrong"]
            ));
            if number(&run["nwrong"]).is_some_and(|wrong| wrong >= 1.0) {
                result.wrong_values.get_or_insert(origin.clone());
            }
            match (count(&row["size"]), number(&run["bus_bw"])) {
                (bytes @ Some(_), Some(bus)) => result.points.push(Point { bytes, gbps: bus * 8.0, origin }),
                _ => is_whole = false,
            }
        }
    }
    results.push(result);
    is_whole.then_some(())
}

fn of_rccl_tests(record: &Value, at: &Origin, results: &mut Vec<Benchmark>) -> Option<()> {
    let test = rccl_tests::test_name(record["name"].as_str()?)?;
    // Without MPI it counts only GPUs.
    let given = |key: &str| record.get(key).map_or(Some(1), count).map(|it| it.min(1 << 16) as usize);
    let (hosts, gpus) = (given("nodes")?, given("ranksPerNode")? * given("gpusPerRank")?.max(given("gpus")?));
    let origin = quote(at, record, &["name", "size", "busBw", "wrong"]);
    let is_same_run = |last: &Benchmark| {
        last.test == test && last.hosts == Some(hosts) && last.origin.source() == at.source()
    };
    if !results.last().is_some_and(is_same_run) {
        let mut result = Benchmark::new(&nccl_tests::TOOL, &test, origin.clone());
        rccl_tests::describe(&mut result, hosts, gpus);
        results.push(result);
    }
    let result = results.last_mut()?;
    if count(&record["wrong"]) > Some(0) {
        result.wrong_values.get_or_insert(origin.clone());
    }
    result.points.truncate(MOST_POINTS - 1);
    result.points.push(Point {
        bytes: Some(count(&record["size"])?),
        gbps: number(&record["busBw"])? * 8.0,
        origin,
    });
    Some(())
}

/// The jobs of a group run together and share the link, so their rates are added.
fn of_fio(value: &Value, at: &Origin, results: &mut Vec<Benchmark>) -> Option<()> {
    let jobs = value["jobs"].as_array()?;
    let has_figures = |way: &Value| way.is_null() || number(&way["bw"]).and(number(&way["iops"])).is_some();
    let is_whole = |job: &Value| {
        job.get("read").or(job.get("write")).is_some()
            && has_figures(&job["read"])
            && has_figures(&job["write"])
    };
    // A sum that lacks one job would look slow.
    jobs.iter().all(is_whole).then_some(())?;
    let of_group = |jobs: &[Value], direction: &str| {
        let total = |key: &str| jobs.iter().filter_map(|job| number(&job[direction][key])).sum::<f64>();
        let (kibibytes, operations) = (total("bw"), total("iops").max(1.0));
        let origin =
            at.with_text(&format!("\"{direction}\": \"bw\": {kibibytes}, \"iops\": {operations:.0}"));
        let mut result = Benchmark::new(&fio::TOOL, &format!("fio's {direction} test"), origin.clone());
        let bytes = Some((kibibytes * 1024.0 / operations) as u64);
        result.points.push(Point { bytes, gbps: kibibytes * 8192e-9, origin });
        let latencies =
            jobs.iter().filter_map(|job| fio_latency(&job[direction]["clat_ns"]["percentile"], at));
        result.latency = latencies.max_by_key(|latency| latency.stall_seconds.is_some());
        (kibibytes > 0.0).then_some(result)
    };
    let groups = jobs.chunk_by(|a, b| a["groupid"] == b["groupid"]);
    results.extend(groups.flat_map(|jobs| ["read", "write"].map(|way| of_group(jobs, way))).flatten());
    Some(())
}

fn fio_latency(percentiles: &Value, at: &Origin) -> Option<Latency> {
    let of_entry = |(key, nanos): (&String, &Value)| {
        let origin = at.with_text(&format!("\"{key}\": {nanos}"));
        Some((key.parse::<f64>().ok()?, Known { value: number(nanos)? / 1e9, origin }))
    };
    let mut all = Vec::from_iter(percentiles.as_object()?.iter().filter_map(of_entry));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let upper = &all[all.iter().rposition(|&(percent, _)| percent <= 50.0)?..];
    let stall = upper.windows(2).rfind(|pair| pair[1].1.value > pair[0].1.value * fio::STALL_FACTOR);
    Some(Latency {
        stall_seconds: stall.map(|pair| pair[1].1.clone()),
        ..Latency::new(None, upper[0].1.clone())
    })
}
