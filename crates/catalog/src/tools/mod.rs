//! Readers of what host tools print. Each finds its own lines by content, so the command above them is optional.

pub mod files;
pub mod parser;

mod bonding;
mod counters;
pub(crate) mod dcb;
mod devlink;
mod dumps;
mod ethtool;
mod ibdev2netdev;
mod ibstat;
mod ibv_devinfo;
mod ip;
mod json;
mod listings;
mod lldpd;
mod lldptool;
mod lspci;
mod mlnx_qos;
mod mlxconfig;
mod mlxfwmanager;
mod mlxlink;
mod mlxreg;
pub(crate) mod module;
pub(crate) mod niccli;
pub(crate) mod nicctl;
mod placement;
pub(crate) mod rdma;
mod routing;
mod services;
mod show_gids;
mod surroundings;

use parser::Parser;

/// A line goes to the first reader that knows it, so those that rely most on context come last.
const READERS: &[fn(&mut Parser<'_>)] = &[
    json::read,
    niccli::read,
    nicctl::read,
    lldpd::read,
    mlxfwmanager::read,
    mlxreg::read,
    mlnx_qos::read,
    mlxlink::read,
    module::read,
    devlink::read,
    dcb::read,
    ibv_devinfo::read,
    ibstat::read,
    ibdev2netdev::read,
    show_gids::read,
    rdma::read,
    ip::read,
    bonding::read,
    lldptool::read,
    mlxconfig::read,
    ethtool::read,
    lspci::read,
    routing::read,
    placement::read,
    surroundings::read,
    services::read,
    listings::read,
];

/// These follow the others, and are the only ones that a list of counters needs.
const LAST_READERS: [fn(&mut Parser<'_>); 3] = [dumps::read_labelled, counters::read, dumps::read_bare];

/// Programs whose name at the start of a line marks a command, even with no prompt before it.
pub(crate) const PROGRAMS: &[&str] = &[
    "mlnx_qos",
    "dcb",
    "ethtool",
    "ibv_devinfo",
    "ibv_devices",
    "ibstat",
    "ibstatus",
    "ibdev2netdev",
    "show_gids",
    "cma_roce_tos",
    "cma_roce_mode",
    "mlxconfig",
    "mstconfig",
    "devlink",
    "mlxlink",
    "mstlink",
    "lldptool",
    "lldpcli",
    "lldpctl",
    "mlxfwmanager",
    "mlxreg",
    "mstreg",
    "lspci",
    "niccli",
    "nicctl",
    "rping",
    "ib_write_bw",
    "ib_read_bw",
    "ib_send_bw",
];

pub(crate) fn is_tool(program: &str) -> bool {
    PROGRAMS.contains(&program)
}

/// Whether a tool only shows or sets the NIC's configuration. The others use the verbs, and fail as a job would.
pub(crate) fn is_for_settings(program: &str) -> bool {
    is_tool(program) && !program.starts_with("ib") && program != "rping"
}

pub(crate) fn read(parser: &mut Parser<'_>) {
    let first = if counters::is_all_there_is(parser) { &[] } else { READERS };
    first.iter().chain(&LAST_READERS).for_each(|read| read(parser));
}

/// `key: value`, both trimmed.
fn key_value(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').map(|(key, value)| (key.trim_ascii(), value.trim_ascii()))
}

pub(crate) fn on_off(word: &str) -> Option<bool> {
    match word {
        "on" | "yes" | "true" | "1" => Some(true),
        "off" | "no" | "false" | "0" => Some(false),
        _ => None,
    }
}

/// Exactly eight values, one for each priority, class or buffer.
pub(crate) fn eight<'a, T>(
    words: impl IntoIterator<Item = &'a str>,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<[T; 8]> {
    words.into_iter().take(9).map(parse).collect::<Option<Vec<T>>>()?.try_into().ok()
}

/// The values of `0:a 1:b … 7:h`.
pub(crate) fn indexed<T>(text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<[T; 8]> {
    let values =
        (0..).zip(text.split_whitespace()).map(|(index, pair)| pair.strip_prefix(&format!("{index}:")));
    eight(values.collect::<Option<Vec<&str>>>()?, parse)
}

pub(crate) fn number<T: std::str::FromStr>(word: &str) -> Option<T> {
    word.trim().parse().ok()
}

/// The word after `key` in `key value key value …`.
pub(crate) fn word_after<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_whitespace().skip_while(|&word| word != key).nth(1)
}

#[cfg(test)]
mod tests;
