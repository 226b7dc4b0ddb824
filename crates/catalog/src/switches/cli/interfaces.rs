//! Interface stanzas: ranges, repeats, subinterfaces, port-channels, and the settings of the link itself.

use std::collections::BTreeMap;

use rocectl_model::host::Pause;
use rocectl_model::switch::{Addresses, Channel, PortMode, SwitchPort};
use rocectl_model::{Fact, Known};

use super::amend::without_defaulted;
use super::{Cli, Named, unnegated};
use crate::switches::notes::{Notes, derived, or_default};
use crate::switches::parts::{PerPort, speed};
use crate::switches::syntax::blocks::Block;
use crate::switches::syntax::ranges::expand_ports;
use crate::switches::syntax::{Statement, without_secret};

pub struct Interface {
    /// With what the stanzas say about the link, and no defaults.
    pub port: SwitchPort,
    /// Its own lines and then its channel's. Each stanza starts with its heading.
    pub lines: Vec<Statement>,
}

/// The kind that a name, or a list of names, starts with or abbreviates, and what follows it.
fn kind_of<'a>(name: &'a str, cli: &Cli) -> Option<(&'static str, &'a str)> {
    let (typed, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let typed = typed.trim().to_ascii_lowercase();
    let kind = [cli.port_kind, cli.channel_kind]
        .into_iter()
        .find(|kind| kind.to_ascii_lowercase().starts_with(&typed));
    Some((kind.filter(|_| !typed.is_empty())?, number))
}

pub fn read(blocks: &[Block], notes: &mut Notes) -> (Vec<Interface>, BTreeMap<String, Channel>) {
    let Cli { port_kind, channel_kind, .. } = *notes.platform.cli();
    let stanzas = gather(blocks, notes);
    let is_peer_link = |name: &str| {
        let mlag = blocks.iter().filter(|block| block.head.word(0) == "mlag").flat_map(|block| &block.body);
        mlag.into_iter().any(|line| line.starts_with(&["peer-link", name]))
            || stanzas.of(name).iter().any(|line| line.starts_with(&["vpc", "peer-link"]))
    };
    let channel =
        |name: &str| Channel { addresses: addresses(stanzas.of(name)), peer_link: is_peer_link(name) };
    let (ports, channels): (Vec<_>, Vec<_>) =
        stanzas.names().into_iter().partition(|name| name.starts_with(port_kind));
    let mut channels: BTreeMap<_, _> =
        channels.into_iter().map(|name| (name.to_owned(), channel(name))).collect();
    let interface = |name: &str| {
        let mut lines = without_defaulted(stanzas.of(name).to_vec());
        let mut port = SwitchPort { addresses: addresses(&lines), ..SwitchPort::named(name) };
        lines.iter().for_each(|line| read_link(line, channel_kind, &mut port, notes));
        if let Some(channel) = port.channel.value().cloned() {
            // A channel that is up does not bring up a member that is shut down.
            let is_inherited = |line: &&Statement| {
                !matches!(
                    line.words()[..],
                    ["description" | "speed", ..] | ["no", "shutdown" | "description" | "speed"]
                )
            };
            for line in without_defaulted(stanzas.of(&channel).to_vec()).iter().filter(is_inherited) {
                read_link(line, channel_kind, &mut port, notes);
                lines.push(line.clone());
            }
            channels.entry(channel).or_default();
        }
        Interface { port, lines }
    };
    (ports.into_iter().map(interface).collect(), channels)
}

pub fn gather(blocks: &[Block], notes: &mut Notes) -> PerPort<Statement> {
    let profiles = Named::new("interface profile", blocks, &[&["interface", "profile"]]);
    let mut stanzas = PerPort::new();
    for Block { head, body } in blocks {
        let list = match head.words()[..] {
            ["interface", "range", ref list @ ..] | ["interface", ref list @ ..] => list.join(" "),
            _ => continue,
        };
        if stanzas.is_full() || kind_of(&list, notes.platform.cli()).is_none() {
            continue;
        }
        let names = match expand_ports(&list) {
            Ok(names) => names,
            Err(error) => {
                notes.report(&head.origin, &format!("this stanza was not read: {error}"));
                continue;
            }
        };
        let mut lines = vec![head.clone()];
        for line in body {
            match (line.word(0), profiles.defined(line.word(1))) {
                ("profile", Some(commands)) => {
                    lines.extend(commands.iter().map(|it| it.reworded(&it.words_from(1))))
                }
                _ => lines.push(line.clone()),
            }
        }
        let cli = notes.platform.cli();
        for (kind, number) in names.iter().filter_map(|name| kind_of(name, cli)) {
            match number.split_once('.') {
                Some((parent, _)) => {
                    stanzas.add([format!("{kind}{parent}")], &for_parent(&lines), &head.origin, notes)
                }
                None => stanzas.add([format!("{kind}{number}")], &lines, &head.origin, notes),
            }
        }
    }
    stanzas
}

/// What a subinterface means for its port. Its own policy is not modelled, so it reads as unknown.
fn for_parent(lines: &[Statement]) -> Vec<Statement> {
    let meaning = |line: &Statement| match line.words()[..] {
        ["interface", ..] => Some(line.reworded(&["encapsulation"])),
        ["ip" | "ipv6", "address", ..] => Some(line.clone()),
        ["service-policy" | "service-profile" | "qos", ..] => {
            Some(line.reworded(&["service-policy", "subinterface"]))
        }
        _ => None,
    };
    lines.iter().filter_map(meaning).collect()
}

fn addresses(lines: &[Statement]) -> Addresses {
    let address = |line: &Statement| {
        let value = match line.words()[..] {
            ["ip" | "ipv6", "address", prefix, ..] if prefix.contains('/') => prefix.parse().ok()?,
            ["ip", "address", address, mask, ..] => {
                ipnet::IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()?
            }
            _ => return None,
        };
        Some(Known { value, origin: line.origin.clone() })
    };
    lines.iter().filter_map(address).collect()
}

fn read_link(line: &Statement, channel_kind: &str, port: &mut SwitchPort, notes: &mut Notes) {
    let words = line.words();
    let is_routed = port.mode.value() == Some(&PortMode::Routed);
    match unnegated(&words) {
        (["description", text @ ..], false) => port.description = line.fact(without_secret(&text.join(" "))),
        (["shutdown" | "shut"], negated) => port.enabled = line.fact(negated),
        (["mtu", size], false) => port.mtu = notes.read(size.parse().ok(), &line.origin),
        (["mtu", ..], true) => port.mtu = Fact::default(),
        (["speed", "forced" | "auto", rate] | ["speed", rate], false) => {
            port.speed = speed(rate).map_or_else(Fact::default, |rate| line.fact(rate));
        }
        (["channel-group", number, ..], false) => port.channel = line.fact(format!("{channel_kind}{number}")),
        (["channel-group", ..], true) => port.channel = Fact::default(),
        (["switchport"], true) if words[0] == "no" => port.mode = line.fact(PortMode::Routed),
        (["switchport"], false) if is_routed || port.mode.known().is_none() => {
            port.mode = line.fact(PortMode::Access)
        }
        (["switchport", "mode", mode, ..], false) if !is_routed || notes.platform.cli().mode_ends_routing => {
            port.mode = line.fact(if *mode == "access" { PortMode::Access } else { PortMode::Trunk });
        }
        (["switchport", "access", "vlan", vlan], false) => port.vlan = line.fact((*vlan).to_owned()),
        (["ip", "address", ..], false) if port.mode.known().is_none() => {
            port.mode = line.fact(PortMode::Routed)
        }
        (["flowcontrol", way @ ("receive" | "send" | "transmit"), state @ ..], negated) => {
            let (now, on) = (port.pause.value().copied().unwrap_or(Pause::OFF), !negated && state != ["off"]);
            if on || port.pause.value().is_none_or(|&pause| pause != Pause::OFF) {
                port.pause = line.fact(if *way == "receive" {
                    Pause { rx: on, ..now }
                } else {
                    Pause { tx: on, ..now }
                });
            }
        }
        _ => {}
    }
}

/// Gives the port these where its stanzas are silent.
pub fn fill_defaults(port: &mut SwitchPort, mtu: &Fact<u32>, notes: &Notes) {
    port.mtu = or_default(&port.mtu, mtu);
    port.pause = port.pause.or(&notes.assumed(Pause::OFF, "global pause is off")).clone();
    let overhead = notes.platform.dialect.frame_overhead;
    if overhead > 0 {
        port.frame_mtu = port.mtu.clone();
        port.mtu = derived(&port.frame_mtu, |mtu| mtu.saturating_sub(overhead));
    }
}
