use rocectl_model::benchmark::{Benchmark, Traffic};

use crate::Collector;

const PERFTEST: &str = include_str!("samples/perftest.txt");
const NCCL_TESTS: &str = include_str!("samples/nccl_tests.txt");

fn read(text: &str) -> Vec<Benchmark> {
    let mut collector = Collector::default();
    collector.read("sample.txt", text.as_bytes()).unwrap();
    let fabric = collector.finish();
    assert!(fabric.unread.is_empty(), "{:?}", fabric.unread);
    fabric.benchmarks
}

fn levels(text: &str) -> Vec<String> {
    let level = |result: &Benchmark| format!("{} {:.1}", result.test, result.level().unwrap().gbps);
    read(text).iter().map(level).collect()
}

#[test]
fn each_sample_gives_its_rate_in_gigabits_behind_any_prefix() {
    let samples: [(&str, &[&str]); 9] = [
        (include_str!("samples/osu.txt"), &["osu_bw 388.0"]),
        (include_str!("samples/fabtests.txt"), &["fi_msg_bw 384.0"]),
        (include_str!("samples/rccl_tests.txt"), &["all_reduce_perf 384.8"]),
        (PERFTEST, &["ib_write_bw 391.2"]),
        (NCCL_TESTS, &["all_reduce_perf 384.8"]),
        (include_str!("samples/ucx.txt"), &["ucx_perftest tag_bw 377.5"]),
        (include_str!("samples/fio.txt"), &["fio's read test 92.3"]),
        (include_str!("samples/deepep.txt"), &["DeepEP's dispatch (FP8) 352.8", "DeepEP's combine 344.0"]),
        (include_str!("samples/mooncake.txt"), &["transfer_engine_bench 368.0"]),
    ];
    for (text, expected) in samples {
        assert_eq!(levels(text), expected);
        let (prompt, output) = text.split_once('\n').unwrap();
        for prefix in ["[1,0]<stdout>:", "0: ", "gpu-01: ", "# ", "2026-03-01T10:00:00Z "] {
            let lines = String::from_iter(output.lines().map(|line| format!("{prefix}{line}\n")));
            assert_eq!(levels(&format!("{prompt}\n{lines}")), expected, "{prefix}");
        }
    }
}

#[test]
fn perftest_means_mebibytes_by_mb() {
    let text = PERFTEST.replace("Gb/sec", "MB/sec").replace("391.20", "11000.00");
    assert_eq!(levels(&text), ["ib_write_bw 92.3"]);
}

#[test]
fn old_and_new_tables_of_collectives_are_read() {
    for row in [
        "1073741824 268435456 float sum 22323 48.10 48.10 5e-07 22323 48.10 48.10 5e-07",
        "1073741824 268435456 float sum -1 22323 48.10 48.10 0 22323 48.10 48.10 0 2026-03-01 10:00:00",
    ] {
        assert_eq!(levels(row), ["all_reduce_perf 384.8"]);
        assert!(read(row)[0].wrong_values.is_none());
    }
    let all_to_all = read("1073741824 16777216 float none -1 22323 48.10 45.09 0 22323 48.10 45.09 N/A");
    assert_eq!(all_to_all[0].traffic, Traffic::AllToAll);
}

#[test]
fn a_list_of_ranks_that_was_cut_short_gives_no_number_of_hosts() {
    assert_eq!(read(NCCL_TESTS)[0].hosts, Some(2));
    let cut =
        String::from_iter(NCCL_TESTS.split_inclusive('\n').filter(|line| !line.contains("gpu-02 device")));
    assert_eq!(read(&cut)[0].hosts, None);
}

#[test]
fn json_and_csv_give_the_same_rates_as_tables() {
    let perftest = |average: f64| {
        let info = r#""test_info": {"test": "RDMA_Write_BW_Test", "Device": "mlx5_0", "Mtu": 4096}"#;
        format!(
            "{{\n{info},\n\"results\": {{\n\"MsgSize\": 65536,\n\"BW_average\": {average},\n\"MsgRate\": 0.176\n}}\n}}\n"
        )
    };
    let nccl_tests = r#"{"version":4,"args":["./all_reduce_perf"],"env":["KEY=hunter"],"nccl_version":22800,
        "config":{"ngpus":1,"devices":[{"hostname":"gpu-01"},{"hostname":"gpu-02"}]},
        "results":[{"size":1073741824,"out_of_place":{"bus_bw":48.1,"nwrong":0},"in_place":{"bus_bw":48.1,"nwrong":null}}]}"#;
    let record = r#"{"name":"AllReduce", "nodes":2, "ranksPerNode":1, "gpusPerRank":1, "size":1073741824, "busBw":48.1, "wrong":"0"}"#;
    let job = r#"{"groupid": 0, "read": {"bw": 5632000, "iops": 5500}, "write": {"bw": 0, "iops": 0}}"#;
    let terse = format!("3;fio-3.36;disk;0;0;1;5632000;5500;{}\n", "0;".repeat(60));
    let ucx = "iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n1000,90.0,90.9,90.9,11000.00,11000.00,11000,11000\n";
    for (text, expected) in [
        (perftest(92.3), "ib_write_bw 92.3"),
        (perftest(11000.0), "ib_write_bw 92.3"),
        (nccl_tests.to_owned(), "all_reduce_perf 384.8"),
        (format!("{record}\n{record}\n"), "all_reduce_perf 384.8"),
        (format!("[{record},\n{record}]\n"), "all_reduce_perf 384.8"),
        (format!("{{\"fio version\": \"fio-3.36\", \"jobs\": [{job}, {job}]}}"), "fio's read test 92.3"),
        (terse.repeat(2), "fio's read test 92.3"),
        (ucx.to_owned(), "ucx_perftest 92.3"),
    ] {
        assert_eq!(levels(&text), [expected], "{text}");
        assert!(!format!("{:?}", read(&text)).contains("hunter"));
    }
}

const RCCL_CSV: &str = include_str!("samples/rccl_tests.txt");
const RECORD: &str = r#"{"name":"AllReduce", "nodes":2, "size":1073741824, "busBw":48.1, "wrong":"3"}"#;

#[test]
fn results_may_have_been_through_a_spreadsheet_or_a_script() {
    for text in [
        RCCL_CSV.replace(", ", ";").replace("48.1", "48,1").replace("busbw", "BusBW"),
        RCCL_CSV.replace(", ", "\t").replace("1073741824", "1.07E+09"),
        RCCL_CSV.replace(r#" "float""#, r#"" ""float""""#).replace("wrong", "wrong,").replace(r#""0""#, "0,"),
        "#wrong,busbw,algbw,inplace,size,collective,nodes,ranks,rankspernode,gpusperrank\n\
         0,48.1,48.1,0,\"1,073,741,824\",AllReduce,2,2,1,1\n"
            .to_owned(),
        RECORD.replace(":2,", ":2.0,").replace("48.1", r#""48.1""#),
    ] {
        assert_eq!(levels(&text), ["all_reduce_perf 384.8"], "{text}");
        assert_eq!(read(&text)[0].hosts, Some(2), "{text}");
    }
    assert_eq!(levels("Overall BW;Overall Lat;Iterations\n11000,00;90,9;1000\n"), ["ucx_perftest 92.3"]);
}

#[test]
fn a_damaged_result_is_named_and_its_wrong_values_still_count() {
    for (text, reason, has_wrong_values) in [
        (RCCL_CSV.replace(r#"48.1, "0""#, r#"#DIV/0!, "3""#), "missing or damaged", true),
        (String::from_iter(RCCL_CSV.split_inclusive('\n').take(2)), "no results", false),
        (RECORD.replace("48.1", "null"), "missing or damaged", true),
        (RECORD.replace('}', ",}"), "trailing comma", false),
        (format!("[\n{},\n{RECORD}\n]", RECORD.replace("48.1", "NaN")), "expected value", true),
        (r#"{"env":["KEY=hunter"],"nccl_version":22800,"results":["#.to_owned(), "cut short", false),
        (
            r#"{"fio version": "fio-3.36", "jobs": [{"read": {"bw": 5}}]}"#.to_owned(),
            "missing or damaged",
            false,
        ),
    ] {
        let mut collector = Collector::default();
        collector.read("sample.txt", text.as_bytes()).unwrap();
        let fabric = collector.finish();
        let unread = format!("{:?}", fabric.unread);
        assert!(unread.contains(reason) && !unread.contains("hunter"), "{text}: {unread}");
        assert_eq!(fabric.benchmarks.iter().any(|it| it.wrong_values.is_some()), has_wrong_values, "{text}");
    }
}

#[test]
fn a_table_of_perftest_may_lack_columns() {
    let without_rate = "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec]\n65536 5000 50.00 48.20\n";
    let without_peak = "#bytes #iterations BW average[Gb/sec]\n65536 5000 48.20\n";
    assert_eq!([without_rate, without_peak].map(levels), [["perftest 48.2"], ["perftest 48.2"]]);
}
