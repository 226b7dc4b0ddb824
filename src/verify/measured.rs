//! Reads what came back from a trial: the hosts' counters, and what the programs printed.

use rocectl_analysis::rules::verify::{Measured, NoRate, Side};
use rocectl_model::raw::{Output, Snapshot};
use rocectl_model::{BitRate, Origin};

use super::plan::Trial;
use crate::agent::traffic::{IPERF, PERFTEST, STOPPED, found_no_server};

/// perftest's words for a TCP port that is taken, which is no fault of the NIC.
pub(super) const PORT_TAKEN: &str = "Couldn't listen to port";

/// The receiver's snapshot comes first, and then each sender's.
pub fn read(trial: &Trial, snapshots: &[Snapshot]) -> Measured {
    let ends = std::iter::once(&trial.receiver).chain(&trial.senders);
    let (mut sides, mut quotes) = (Vec::new(), Vec::new());
    let (mut roce, mut tcp) = (Ok(0u64), Vec::new());
    let mut servers = snapshots.iter().take(1).flat_map(|receiver| &receiver.outputs);
    let has_servers = servers.all(|server| is_waiting(server) || server.text.contains(PORT_TAKEN));
    for (index, (endpoint, snapshot)) in ends.zip(snapshots).enumerate() {
        for output in &snapshot.outputs {
            let (program, is_sender) = (output.command.first().map_or("", String::as_str), index > 0);
            let source = format!("{}: {}", endpoint.host, shell_words::join(&output.command));
            let mut quote = |text: &str| quotes.push(Origin::new(source.as_str(), None, text).evidence());
            match (program, perftest_rate(output)) {
                (PERFTEST, Some((rate, lines))) if is_sender => {
                    roce = roce.map(|sum| sum.saturating_add(rate.0));
                    lines.iter().for_each(|line| quote(line));
                }
                (PERFTEST, None) => {
                    let why = if has_servers && found_no_server(&output.text) {
                        NoRate::Unreachable
                    } else {
                        NoRate::Failed
                    };
                    roce = if is_sender { roce.and(Err(why)) } else { roce };
                    last_words(output).for_each(quote);
                }
                (IPERF, _) if is_sender => tcp.push(iperf_rate(&output.text)),
                _ => {}
            }
        }
        sides.push(Side {
            name: endpoint.host.to_string(),
            rdma: endpoint.rdma.clone(),
            priorities: endpoint.priorities,
            speed: endpoint.speed,
            share: endpoint.share.ok(),
            host: rocectl_catalog::live::host(snapshot),
        });
    }
    let tcp = tcp.into_iter().sum::<Option<f64>>().map(|bits| BitRate(bits as u64));
    let (receiver, roce) = (sides.remove(0), roce.map(BitRate));
    Measured { receiver, senders: sides, roce, tcp, alone: None, min_rate: None, quotes }
}

/// A server that nobody reached waits until it is stopped; one that gave up is no firewall's fault.
pub(super) fn is_waiting(server: &Output) -> bool {
    server.failure.as_deref().is_none_or(|failure| failure == STOPPED)
}

/// The average, with the heading and the row that give it. perftest's "MB" is a MiB.
pub(super) fn perftest_rate(output: &Output) -> Option<(BitRate, [String; 2])> {
    let mut lines = output.text.lines().skip_while(|line| !line.contains("BW average["));
    let heading = lines.next().filter(|_| output.failure.is_none())?;
    let unit = if heading.contains("average[Gb/sec]") { 1e9 } else { 8.0 * 1024.0 * 1024.0 };
    let average = |line: &str| {
        let numbers: Vec<f64> = line.split_whitespace().map_while(|word| word.parse().ok()).collect();
        numbers.get(3).copied()
    };
    let (average, row) = lines.filter_map(|line| Some((average(line)?, line))).last()?;
    let squeezed = [heading, row].map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    Some((BitRate((average * unit) as u64), squeezed))
}

fn iperf_rate(text: &str) -> Option<f64> {
    // Warnings on stderr may come before and after.
    let mut values =
        serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter::<serde_json::Value>();
    values.next()?.ok()?["end"]["sum_received"]["bits_per_second"].as_f64()
}

/// perftest buffers its tables and not its errors, so those may come anywhere.
pub(super) fn last_words(output: &Output) -> impl Iterator<Item = &str> {
    let is_complaint = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "fail", "couldn't", "unable", "invalid"].iter().any(|word| line.contains(word))
    };
    output.text.lines().filter(is_complaint).take(3).chain(output.failure.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_perftests_average_in_either_unit() {
        let rate = |unit: &str, failure: Option<&str>| {
            let text = format!(
                " #bytes  #iterations  BW peak[{unit}]  BW average[{unit}]  MsgRate[Mpps]\n\
                 Conflicting CPU frequency values detected: 1200.0 != 2400.0\n 65536  900  0.00  100.00\t\t 0.19\n-----\n"
            );
            let output = Output { command: Vec::new(), text, failure: failure.map(str::to_owned) };
            perftest_rate(&output).map(|(rate, _)| rate.0)
        };
        assert_eq!(rate("Gb/sec", None), Some(100_000_000_000));
        assert_eq!([rate("MB/sec", None), rate("MiB/sec", None)], [Some(838_860_800); 2]);
        assert_eq!(rate("MB/sec", Some("exit status: 1")), None);
    }
}
