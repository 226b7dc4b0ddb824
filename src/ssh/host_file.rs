//! Host files as people keep them: plain lists, MPI host files, Ansible inventories, `/etc/hosts`,
//! `slurm.conf` and tables with a heading.

use std::io::Read;
use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, Result};
use rocectl_intake::text::Document;

use super::host::{self, Host, List};
use crate::operand;

const MOST_MEBIBYTES: u64 = 32;
const MOST_TITLE_LINES: usize = 10;
const HEADINGS: [&str; 8] =
    ["host", "hosts", "hostname", "hostnames", "host name", "name", "node", "nodelist"];
/// Cells that do not make their row a comment.
const SPREADSHEET_ERRORS: [&str; 5] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"];

pub fn read(file: impl Read, hosts: &mut List) -> Result<()> {
    let bytes = operand::read_bytes_from(file, MOST_MEBIBYTES)?;
    parse(&Document::new("", &bytes).text, hosts)
}

/// The hosts that a wildcard chooses from: the names in ssh's configuration and in `/etc/hosts`.
pub fn known(ssh_config: Option<&Path>) -> Vec<String> {
    let own_config = std::env::home_dir().unwrap_or_default().join(".ssh/config");
    let text = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let mut names = Vec::new();
    for line in text(ssh_config.unwrap_or(&own_config)).lines().chain(text("/etc/hosts".as_ref()).lines()) {
        let mut words = host::words(line.split('#').next().unwrap_or_default()).map(str::to_owned);
        match words.next() {
            Some(first) if first.eq_ignore_ascii_case("Host") => names.extend(words),
            Some(first) if first.parse::<IpAddr>().is_ok() => names.extend(words.next()),
            _ => {}
        }
    }
    names.retain(|name| Host::parse(name).is_ok() && !is_boilerplate(name));
    names
}

fn is_boilerplate(name: &str) -> bool {
    name.starts_with("localhost") || name.starts_with("ip6-")
}

fn parse(text: &str, hosts: &mut List) -> Result<()> {
    let lines = (1..).zip(text.lines().map(str::trim));
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with("# "));
    // A spreadsheet may have a title above its heading, and a `#` in it.
    let is_first = |index| lines.clone().take(index).all(|(_, line)| line.starts_with('#'));
    let heading = lines.clone().take(MOST_TITLE_LINES).enumerate().find_map(|(index, (_, line))| {
        Table::with_heading(line.split(" # ").next()?)
            .filter(|table| table.separator.is_some() || is_first(index) && !line.starts_with('#'))
            .map(|table| (index + 1, table))
    });
    let (above, table) = heading.unzip();
    let mut in_host_section = true;
    for (number, line) in lines.skip(above.unwrap_or(0)) {
        if line.starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)) {
            continue;
        }
        let line = table.as_ref().map_or(line, |table| table.name_in(line));
        let line = line.split('#').next().unwrap_or_default().trim();
        if let Some(section) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            in_host_section = !section.ends_with(":vars") && !section.ends_with(":children");
        } else if in_host_section && !line.starts_with(';') {
            parse_line(line, hosts).with_context(|| format!("line {number}"))?;
        }
    }
    Ok(())
}

struct Table {
    /// `None` for columns aligned with blanks.
    separator: Option<char>,
    column: usize,
}

impl Table {
    fn with_heading(line: &str) -> Option<Self> {
        let table = Self { separator: [',', ';', '\t'].into_iter().find(|&c| line.contains(c)), column: 0 };
        let column =
            table.cells(line).position(|cell| HEADINGS.iter().any(|name| name.eq_ignore_ascii_case(cell)))?;
        Some(Self { column, ..table })
    }

    fn cells<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let separator = self.separator;
        line.split(separator.unwrap_or(' '))
            .filter(move |cell| separator.is_some() || !cell.is_empty())
            .map(|cell| cell.trim().trim_matches('"'))
    }

    fn name_in<'a>(&self, line: &'a str) -> &'a str {
        self.cells(line)
            .nth(self.column)
            .filter(|cell| !cell.eq_ignore_ascii_case("total"))
            .unwrap_or_default()
    }
}

fn parse_line(line: &str, hosts: &mut List) -> Result<()> {
    let words: Vec<&str> = host::words(line).collect();
    let setting = |key: &str| {
        let value = words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        value.map(|value| value.trim_matches(['"', '\'']))
    };
    let names: Vec<&str> = match setting("NodeName") {
        Some("DEFAULT") => Vec::new(),
        Some(_) => line.split_whitespace().filter_map(|word| word.strip_prefix("NodeName=")).collect(),
        None => words.iter().copied().take_while(|word| !word.contains('=')).collect(),
    };
    if let [address, name, ..] = names[..]
        && address.parse::<IpAddr>().is_ok()
        && name.parse::<IpAddr>().is_err()
    {
        return if is_boilerplate(name) {
            Ok(())
        } else {
            hosts.add(Host::parse(name)?.with_address(Some(address))?)
        };
    }
    for name in host::expand(&names.join(" "))? {
        let host = Host::parse(without_slots(&name))?.with_address(setting("ansible_host"))?;
        hosts.add(host.with_user(setting("ansible_user"))?.with_port(setting("ansible_port"))?)?;
    }
    Ok(())
}

/// MPICH writes `NAME:SLOTS` and Ansible `NAME:PORT`; no SSH port but 22 is as low as a count of slots.
fn without_slots(name: &str) -> &str {
    match name.split_once(':') {
        Some((host, number)) if number.parse::<u16>().is_ok_and(|slots| slots <= 512 && slots != 22) => host,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        let mut hosts = List::default();
        parse(text, &mut hosts).unwrap();
        hosts.into_vec().iter().map(Host::to_string).collect()
    }

    #[test]
    fn every_kind_of_file_gives_the_same_hosts() {
        for text in [
            "# rack 1\r\ngpu1  # new\r\n\r\ngpu2\r\ngpu1\r\n",
            "gpu1, gpu2",
            "gpu1 slots=8\ngpu2 slots=8 max_slots=16",
            "gpu1:8\ngpu2:8",
            "[gpus]\ngpu[1:2] note=\"a b\"\n[all:children]\ngpus\n[all:vars]\nx = 1",
            "127.0.0.1 localhost\n::1 ip6-localhost\n192.0.2.1 gpu1 gpu1.example\n192.0.2.2 gpu2",
            "ClusterName=a\nNodeName=DEFAULT CPUs=8\nNodeName=gpu[1-2] Gres=gpu:8\nPartitionName=p Nodes=ALL",
            "Rack;Hostname\n1;\"gpu1\"\n1;gpu2\n2;",
            "sep=,\nHall 2,\nHost,GPUs\ngpu1,8\ngpu2,8\nTotal,16",
            "Rack #,Host\nRack #3,gpu1  # new\n#N/A,gpu2\n#4,gpu3",
            "#,Host\n1,gpu1\n2,gpu2",
            "#old host list\ngpu1 # spare, node\ngpu2",
            "#nodes\nNAME   STATUS\ngpu1   Ready\ngpu2   Ready",
        ] {
            assert_eq!(names(text), ["gpu1", "gpu2"], "{text}");
        }
    }

    #[test]
    fn an_inventory_says_how_to_connect() {
        let mut hosts = List::default();
        parse("gpu1 ansible_host=192.0.2.1 ansible_user=ops ansible_port=2222", &mut hosts).unwrap();
        assert_eq!(hosts.into_vec()[0].ssh_arguments().join(" "), "-l ops -p 2222 -- 192.0.2.1");
    }

    #[test]
    fn a_bad_name_is_reported_with_its_line() {
        let error = parse("gpu1\n$(id)", &mut List::default()).unwrap_err();
        assert_eq!(format!("{error:#}"), "line 2: `$(id)` is not a host name");
    }
}
