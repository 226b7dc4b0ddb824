use rocectl_analysis::engine::{self, Report, ReportVerdict};
use rocectl_model::Fabric;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::text::join;

use crate::Collector;

/// 2026-01-02 00:00 UTC.
const START: u64 = 1_767_312_000;
const CRC: &str = r#""__name__":"rocectl_crc_errors_total","port":"eth0","rdma_device":"mlx5_0""#;

/// One sample a minute, for the minutes at which `value` gives one.
fn series(labels: &str, host: &str, value: impl Fn(u64) -> Option<u64>) -> String {
    let points =
        (0..=360).filter_map(|minute| Some(format!(r#"[{},"{}"]"#, START + minute * 60, value(minute)?)));
    format!(r#"{{"metric":{{{labels},"instance":"{host}:9100"}},"values":[{}]}}"#, join(points, ","))
}

fn answer(series: &[String]) -> String {
    format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":[{}]}}}}"#, series.join(","))
}

fn read(files: &[&[u8]]) -> Fabric {
    let mut collector = Collector::default();
    for (index, bytes) in files.iter().enumerate() {
        collector.read(&format!("{index}.txt"), *bytes).unwrap();
    }
    collector.finish()
}

fn check(text: &str) -> Report {
    engine::check(&read(&[text.as_bytes()]), &Default::default())
}

fn rising_from(start: u64) -> impl Fn(u64) -> Option<u64> {
    move |minute| Some(17 + minute.saturating_sub(start) * 84_000 + minute / 50)
}

#[test]
fn each_exporters_names_give_the_port_and_the_start() {
    for labels in [
        CRC,
        r#""__name__":"node_ethtool_received_crc_errors_phy","device":"eth0""#,
        r#""__name__":"rdma_phy_rx_crc_errors_total","device":"mlx5_0","port":"1","netdev":"eth0""#,
    ] {
        let report =
            check(&answer(&[series(labels, "a", |_| Some(5)), series(labels, "b", rising_from(161))]));
        let found = &report.findings[0];
        let (subject, period) = (&found.subjects[0], found.period.unwrap());
        assert_eq!(
            (&*found.rule, &*subject.device, subject.port.as_deref()),
            ("link-errors", "b", Some("eth0"))
        );
        assert_eq!((&*period.began.to_string(), period.ongoing), ("2026-01-02 02:41:00 UTC", Some(true)));
    }
}

#[test]
fn discards_and_failed_requests_are_findings() {
    for (name, rule) in [
        ("node_infiniband_port_discards_received_total", "nic-discards"),
        ("node_infiniband_port_discards_transmitted_total", "nic-discards"),
        ("rdma_port_xmit_discards_total", "nic-discards"),
        ("node_infiniband_req_cqes_errors_total", "requests-failed"),
        ("node_infiniband_resp_local_length_errors_total", "requests-failed"),
        ("rdma_resp_cqe_error_total", "requests-failed"),
    ] {
        let labels = format!(r#""__name__":"{name}","device":"mlx5_0","port":"1""#);
        let report = check(&answer(&[series(&labels, "a", rising_from(161))]));
        assert_eq!(report.findings[0].rule, rule, "{name}");
    }
}

#[test]
fn stray_errors_over_hours_are_a_limit_and_no_finding() {
    let [stray, steady] =
        [20, 4].map(|minutes| check(&answer(&[series(CRC, "a", |minute| Some(minute / minutes))])));
    assert!(
        stray.findings.is_empty() && stray.not_seen.iter().any(|limit| limit.contains("a eth0")),
        "{stray:?}"
    );
    assert_eq!(steady.findings[0].rule, "link-errors");
}

#[test]
fn an_answer_reads_the_same_however_it_was_saved() {
    let plain = answer(&[series(CRC, "a", rising_from(100))]);
    let pretty = serde_json::to_string_pretty(&plain.parse::<serde_json::Value>().unwrap()).unwrap();
    let forms = [
        format!("\u{feff}{}", pretty.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        format!("\u{feff}{plain}").into_bytes(),
        format!("```\n$ curl -s prom:9090/api/v1/query_range -d @q\n{plain}\n```\n").into_bytes(),
        format!("{plain}\n{plain}\n").into_bytes(),
        format!("[{}]", series(CRC, "a", rising_from(100))).into_bytes(),
    ];
    let errors = |bytes: &[u8]| {
        let fabric = read(&[bytes]);
        (fabric.hosts[0].ports()[0].growth(Counter::CrcErrors).unwrap().amount, fabric.unread.len())
    };
    assert_eq!(errors(plain.as_bytes()), (260 * 84_000 + 7, 0));
    forms.iter().for_each(|form| assert_eq!(errors(form), errors(plain.as_bytes())));
}

#[test]
fn an_answer_that_is_not_whole_evidence_says_why() {
    let whole = answer(&[series(CRC, "a", |_| Some(0)), series(CRC, "b", |_| Some(0))]);
    for (text, reason) in [
        (whole[..whole.len() - 99].to_owned(), "not a whole answer"),
        (answer(&[]), "found no series"),
        (answer(&[series(r#""port":"eth0""#, "a", Some)]), "no metric name"),
        (answer(&[series(r#""__name__":"sonic_pfc_rx""#, "a", Some)]), "not those of rocectl"),
        (r#"{"status":"error","errorType":"timeout","error":"query timed out"}"#.to_owned(), "timed out"),
    ] {
        let unread = read(&[text.as_bytes()]).unread;
        assert!(unread[0].reason.contains(reason), "{unread:?}");
    }
}

#[test]
fn two_exporters_of_one_counter_show_no_reset() {
    let of_node = r#""__name__":"node_ethtool_received_crc_errors_phy","device":"eth0""#;
    let own = answer(&[series(CRC, "a", |minute| Some(9000 + minute / 100))]);
    let node = answer(&[series(of_node, "a", |minute| Some(9000 + minute.saturating_sub(1) / 100))]);
    let fabric = read(&[own.as_bytes(), node.as_bytes()]);
    assert_eq!(fabric.hosts[0].ports()[0].growth(Counter::CrcErrors).unwrap().amount, 3);
}

#[test]
fn a_step_shorter_than_the_scrapes_makes_no_bursts() {
    let labels =
        CRC.replace("crc_errors_total", "pfc_paused_seconds_total") + r#","direction":"tx","priority":"3""#;
    // One second in each four minutes, and then in each one.
    let [repeated, real] =
        [4, 1].map(|beat| check(&answer(&[series(&labels, "a", |minute| Some(minute / beat))])));
    assert!(repeated.findings.is_empty(), "{repeated:?}");
    assert_eq!(real.findings[0].rule, "host-pausing");
}

#[test]
fn one_sample_of_zero_is_no_reset() {
    let report =
        check(&answer(&[series(CRC, "a", |minute| Some(if minute == 100 { 0 } else { 9_000_000 }))]));
    assert!(report.findings.is_empty(), "{report:?}");
}

#[test]
fn a_dead_exporter_is_not_an_idle_port() {
    let report =
        check(&answer(&[series(CRC, "a", |_| Some(0)), series(CRC, "b", |it| (it < 200).then_some(0))]));
    let stopped = report.findings.iter().find(|found| found.rule == "readings-stopped").unwrap();
    assert_eq!((&*stopped.subjects[0].device, stopped.subjects.len()), ("b", 1));
    assert_eq!(stopped.period.unwrap().began.to_string(), "2026-01-02 03:19:00 UTC");
    assert_eq!(report.verdict, ReportVerdict::Incomplete);
}

#[test]
fn pages_name_their_host_and_their_time() {
    let page = |host: &str, second: u64, words: u64| {
        format!(
            "# HELP go_goroutines Goroutines.\ngo_goroutines 8\nrdma_port_xmit_data_total{{device=\"mlx5_0\",port=\"1\"}} {words}\n\
             node_time_seconds {}\nnode_uname_info{{nodename=\"{host}\"}} 1\n",
            START + second
        )
    };
    let fabric = read(&[[page("a", 0, 100), page("b", 0, 0), page("a", 10, 1100)].concat().as_bytes()]);
    let sent = |host: usize| fabric.hosts[host].ports()[0].growth(Counter::RdmaBytes(Direction::Tx));
    assert_eq!((sent(0).unwrap().per_second().unwrap().round(), sent(1).is_none()), (400.0, true));
    assert!(fabric.unread.is_empty());
}
