//! Reads a stretch of history from a Prometheus server.

mod client;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use client::{Client, Failure};
use jiff::Timestamp;
use rocectl_catalog::Collector;
use rocectl_catalog::metrics::Metrics;
use rocectl_catalog::metrics::names::{self, Reach};
use rocectl_model::fabric::Unread;
use rocectl_model::history::Instant;
use rocectl_model::units::Interval;

/// Prometheus refuses more than 11,000 points a series.
const MOST_POINTS: i64 = 10_000;
/// It holds 50 million samples at most by default, for all queries together.
const SAMPLES_A_QUERY: i64 = 2_000_000;
/// The first query for a metric is short, since it is not yet known how many series that has.
const FIRST_POINTS: i64 = 120;
/// A server that cannot answer for so few points will not answer for fewer.
const FEWEST_POINTS: i64 = 8;
/// Beyond this many steps, a check would take hours.
const MOST_STEPS: i64 = 1_000_000;
/// How far back Prometheus looks for the present value of a series.
const LOOKBACK: i64 = 300;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "History")]
pub struct HistoryArgs {
    /// Also read past metrics from this Prometheus server. It must scrape `rocectl export`, node_exporter or rdma_exporter
    #[arg(long, value_name = "URL", conflicts_with_all = ["LiveOptions", "interval", "command"])]
    prometheus: Option<String>,
    /// How far back to read, such as 90m, 6h or 2d
    #[arg(long, value_name = "TIME", default_value = "1h", requires = "prometheus")]
    since: Interval,
    /// Read up to this time, such as 2026-01-02T03:00:00Z [default: now]
    #[arg(long, value_name = "DATE", requires = "prometheus", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// The time between samples [default: 15s for up to an hour, 1m for up to a day, then 5m]
    #[arg(long, value_name = "TIME", requires = "prometheus")]
    step: Option<Interval>,
    /// Read only the series with this label. NAME=~REGEX matches several values. May be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "prometheus", value_parser = parse_label)]
    label: Vec<String>,
    /// A file with the bearer token [default: the variable PROMETHEUS_TOKEN]
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    token_file: Option<PathBuf>,
    /// The certificates to trust, as PEM [default: SSL_CERT_FILE, SSL_CERT_DIR, or the system's]
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    ca_file: Option<PathBuf>,
    /// How long to wait for one answer
    #[arg(long, value_name = "TIME", default_value = "60s", requires = "prometheus")]
    query_timeout: Interval,
}

/// The times to ask about, in Unix seconds. `end` is a whole number of steps after `start`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Range {
    start: i64,
    end: i64,
    step: i64,
}

impl HistoryArgs {
    /// `None` without `--prometheus`.
    pub fn read(&self) -> Result<Option<Collector>> {
        let Some(url) = &self.prometheus else { return Ok(None) };
        let range = self.range(Timestamp::now())?;
        let client =
            Client::new(url, self.token_file.as_deref(), self.ca_file.as_deref(), self.query_timeout)?;
        let collector = self.read_range(&client, range);
        collector.map(Some).with_context(|| format!("cannot read the history from {}", client.name))
    }

    fn range(&self, now: Timestamp) -> Result<Range> {
        let length = self.since.seconds() as i64;
        let usual = match length {
            ..=3600 => 15,
            3601..=86_400 => 60,
            _ => 300,
        };
        let step = self.step.map_or(usual, |step| step.seconds() as i64);
        ensure!(step >= 1, "the shortest --step is 1s");
        ensure!(length >= step, "--since must be at least one step, which is {step}s");
        ensure!(
            length / step <= MOST_STEPS,
            "--since may be {MOST_STEPS} steps at most; give a longer --step"
        );
        // Round times give the same result from one run to the next.
        let end = self.until.map_or(now, |until| until.min(now)).as_second().div_euclid(step) * step;
        Ok(Range { start: end - length / step * step, end, step })
    }

    fn read_range(&self, client: &Client, range: Range) -> Result<Collector> {
        let selector = |name: String| format!("{{{}}}", [&[name][..], &self.label].concat().join(","));
        let known =
            client.names(&selector(format!("__name__=~\"{}\"", names::PATTERN)), range.start, range.end)?;
        let wanted = Vec::from_iter(known.iter().filter_map(|name| Some((name, names::reach(name)?))));
        let mut metrics = Metrics::until(&client.name, Instant::from_second(range.end));
        let mut warnings = Vec::new();
        let progress =
            indicatif::ProgressBar::new(wanted.len() as u64).with_finish(indicatif::ProgressFinish::AndClear);
        for (name, reach) in progress.wrap_iter(wanted.into_iter()) {
            let range = match reach {
                Reach::Whole => range,
                Reach::End => Range { start: range.end, step: LOOKBACK.max(range.step), ..range },
            };
            // A plain selector would repeat a dead exporter's last sample for five minutes.
            let query =
                format!("last_over_time({}[{}s])", selector(format!("__name__={name:?}")), range.step);
            read_in_parts(range, |part| {
                let answer = client.query_range(&query, part, &mut metrics)?;
                warnings.extend(answer.warnings.into_iter().take(1));
                Ok(answer.series)
            })
            .with_context(|| format!("the query for {name} failed"))?;
        }
        if !metrics.shows_ports() {
            let [start, end] = [range.start, range.end].map(Instant::from_second);
            let labels = if self.label.is_empty() { "" } else { " with these labels" };
            bail!(
                "it has no RDMA metrics{labels} from {start} to {end}; \
                 it must scrape `rocectl export`, rdma_exporter, or node_exporter's infiniband collector"
            );
        }
        let mut collector = Collector::default();
        collector.add_metrics(metrics);
        let partial =
            warnings.first().map(|it| Unread::file(&client.name, format!("Prometheus warned: {it}")));
        collector.add_unread(partial.into_iter().collect());
        Ok(collector)
    }
}

/// Asks for one part of the range after another, each as long as the server can bear. `ask` returns the number of series.
fn read_in_parts(range: Range, mut ask: impl FnMut(Range) -> Result<usize, Failure>) -> Result<(), Failure> {
    let (mut start, mut points, mut most) = (range.start, FIRST_POINTS, MOST_POINTS);
    while start <= range.end {
        let end = range.end.min(start + (points - 1) * range.step);
        let asked = (end - start) / range.step + 1;
        match ask(Range { start, end, ..range }) {
            Ok(series) => {
                points = (SAMPLES_A_QUERY / series.max(1) as i64).max(FEWEST_POINTS).min(most);
                start = end + range.step;
            }
            Err(Failure::TooMuch(_)) if asked > FEWEST_POINTS => {
                most = (asked / 4).max(FEWEST_POINTS);
                points = most;
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

fn parse_time(text: &str) -> Result<Timestamp> {
    text.parse()
        .ok()
        .context("expected a time with its zone, such as 2026-01-02T03:00Z or 2026-01-02T11:00+08:00")
}

/// Makes one matcher of PromQL, in which the value stays text.
fn parse_label(text: &str) -> Result<String> {
    let (name, rest) = text.split_at(text.find(['=', '!']).unwrap_or(0));
    let operator = ["=~", "!~", "!=", "="].into_iter().find(|operator| rest.starts_with(operator));
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let operator =
        operator.filter(|_| is_name).context("expected a label such as cluster=east or instance=~gpu-0.*")?;
    let value = &rest[operator.len()..];
    let value = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(value);
    Ok(format!("{name}{operator}{}", serde_json::to_string(value)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_every_point_once_within_the_servers_limits() {
        let range = Range { start: 600, end: 600 + 30_000 * 60, step: 60 };
        for (series, most_samples) in [(1, i64::MAX), (4096, i64::MAX), (4096, 100_000)] {
            let mut next = range.start;
            let result = read_in_parts(range, |part| {
                let points = (part.end - part.start) / part.step + 1;
                if points * series > most_samples {
                    return Err(Failure::TooMuch(String::new()));
                }
                assert!(part.start == next && points <= 11_000 && points * series <= SAMPLES_A_QUERY);
                next = part.end + part.step;
                Ok(series as usize)
            });
            assert!(result.is_ok() && next == range.end + range.step);
        }
        assert!(read_in_parts(range, |_| Err(Failure::TooMuch(String::new()))).is_err());
    }

    #[test]
    fn a_labels_value_stays_inside_its_quotes() {
        assert_eq!(parse_label(r#"a=x"} or up{b="\"#).unwrap(), r#"a="x\"} or up{b=\"\\""#);
        assert_eq!(parse_label(r#"instance=~"gpu-0.*""#).unwrap(), r#"instance=~"gpu-0.*""#);
        assert!(["a", "=b", "a}=b"].iter().all(|text| parse_label(text).is_err()));
    }
}
