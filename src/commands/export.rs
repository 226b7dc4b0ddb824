use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rocectl_model::pattern;
use rocectl_model::units::Interval;

use crate::export::{Exporter, Wiring, server};
use crate::options::{RuleArgs, Status, parse_interval};
use crate::{monitor, output};

/// Serve this host's counters, settings and findings to Prometheus
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to serve /metrics; :PORT is every IPv4 address, and [::]:PORT every address
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9791", value_parser = parse_address)]
    listen: SocketAddr,
    /// Write node_exporter's textfile instead of serving, or - to print it
    #[arg(long, value_name = "FILE", conflicts_with = "listen")]
    textfile: Option<PathBuf>,
    /// Keep rewriting the textfile this often, such as 15s [default: write it once]
    #[arg(long, value_name = "TIME", requires = "textfile", value_parser = parse_interval)]
    interval: Option<Interval>,
    /// Read settings again only after this long; counters are read for each scrape
    #[arg(long, value_name = "TIME", default_value = "30s")]
    settings_interval: Interval,
    /// Label each port with its rail, switch and switch port from this cabling plan
    #[arg(long, value_name = "FILE")]
    cabling: Option<PathBuf>,
    /// The netdev or RDMA device of each rail, from rail 0 on, such as 'mlx5_[0,3-5]' [default: by names such as rail3, or by --cabling]
    #[arg(long, value_name = "NIC")]
    rails: Vec<String>,
    /// Read /sys and /proc under DIR, as in a container
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
}

const EXAMPLES: &str = "\
Examples:
  rocectl export
  rocectl export --listen :9791 --intent /etc/rocectl/intent.toml
  rocectl export --listen :9791 --cabling cabling.csv
  rocectl export --textfile /var/lib/prometheus/node-exporter/rocectl.prom --interval 15s
  rocectl export --textfile -";

impl Args {
    pub fn run(self) -> Result<Status> {
        let options = self.rules.options()?;
        let rails = spell_out(&self.rails).context("cannot read --rails")?;
        let (host, sampler) = monitor::open(self.sysroot.as_deref(), self.settings_interval.duration())?;
        let wiring = Wiring::new(&host, rails, self.cabling.as_deref())?;
        let mut exporter = Exporter::new(&host, sampler, options, wiring);
        let Some(path) = self.textfile else {
            let listener = TcpListener::bind(self.listen)
                .with_context(|| format!("cannot listen on {}", self.listen))?;
            output::note(format_args!("serving http://{}/metrics", listener.local_addr()?));
            let Err(error) = server::serve(&listener, || exporter.metrics());
            return Err(error).context("cannot serve any longer");
        };
        let mut is_read = write(&path, &exporter.metrics())?;
        while let Some(interval) = self.interval.filter(|_| is_read) {
            std::thread::sleep(interval.duration());
            // A full disk may pass, and the last file is still whole.
            is_read = write(&path, &exporter.metrics()).inspect_err(output::complain).unwrap_or(true);
        }
        Ok(Status::Clean)
    }
}

fn spell_out(lists: &[String]) -> Result<Vec<String>> {
    const MOST_RAILS: usize = 4096;
    let mut names = Vec::new();
    for word in lists.iter().flat_map(|list| pattern::split(list, |c| c == ',')) {
        ensure!(!pattern::has_wildcard(word), "`{word}` gives no order; write a range, such as mlx5_[0-7]");
        names.extend(pattern::expand(word.trim(), MOST_RAILS)?);
    }
    Ok(names)
}

/// Says whether there is any use in writing again.
fn write(path: &Path, metrics: &str) -> Result<bool> {
    if output::is_stdout(path) {
        return output::print_while_read(metrics);
    }
    output::write_text(path, metrics).map(|()| true)
}

/// Names are not looked up, which a static binary cannot do reliably.
fn parse_address(text: &str) -> Result<SocketAddr> {
    let on = |address: Ipv4Addr, port: &str| Some(SocketAddr::new(IpAddr::V4(address), port.parse().ok()?));
    let address = match text.split_once(':') {
        None => on(Ipv4Addr::LOCALHOST, text),
        Some(("localhost", port)) => on(Ipv4Addr::LOCALHOST, port),
        Some(("", port)) => on(Ipv4Addr::UNSPECIFIED, port),
        Some(_) => text.parse().ok(),
    };
    address.context("expected an address and a port, such as 127.0.0.1:9791, :9791 or [::1]:9791")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rails_keep_the_order_of_their_ranges() {
        let names = spell_out(&["mlx5_[4,0-1],eth9".to_owned()]).unwrap();
        assert_eq!(names, ["mlx5_4", "mlx5_0", "mlx5_1", "eth9"]);
        assert!(spell_out(&["mlx5_*".to_owned()]).is_err());
    }

    #[test]
    fn a_bare_port_stays_on_loopback() {
        let parsed = |text| parse_address(text).ok().map(|address| address.to_string());
        assert_eq!(parsed("9000").unwrap(), "127.0.0.1:9000");
        assert_eq!(parsed(":9000").unwrap(), "0.0.0.0:9000");
        assert_eq!(parsed("[::1]:9000").unwrap(), "[::1]:9000");
        assert_eq!(parsed("gpu-01:9000"), None);
    }
}
