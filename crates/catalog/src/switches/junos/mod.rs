//! Junos. Braces and `set` lines both arrive here as paths that start with a verb.

mod attach;
mod bindings;
mod collect;
mod cos;
mod find;
mod firewall;
mod lines;
mod links;
mod pfc;
mod scheduling;
mod tree;
mod values;
mod write;

use rocectl_model::host::Pause;
use rocectl_model::switch::{
    Addresses, Amount, Balancing, Buffering, Channel, Curve, Dialect, Pool, PortMode, Show, Switch,
    SwitchPort,
};
use rocectl_model::{Fact, Known, pattern};

use super::Platform;
use super::assemble::Contents;
use super::notes::{Notes, Shared, derived, or_default};
use super::parts::{PerPort, speed};
use super::syntax::paths::under;
use super::syntax::ranges::expand_ports;
use super::syntax::{Statement, after, percent, without_secret};
use super::tables::Column::{Chassis, Device, Local, Other, Port};
use super::tables::Tables;
use bindings::Bindings;
use cos::ClassOfService;
use firewall::Firewall;

pub static PLATFORM: Platform = Platform {
    dialect: Dialect {
        is_readable: true,
        show: Show {
            configuration: "show configuration | display inheritance",
            neighbours: "show lldp neighbors",
            pfc_counters: "show interfaces extensive",
            link_counters: "show interfaces extensive",
            modules: "show interfaces diagnostics optics",
        },
        frame_overhead: 14,
        // Juniper's design for AI fabrics has these.
        usual_ecn: Curve {
            min: Some(Amount::Percent(55)),
            max: Some(Amount::Percent(90)),
            percent: Some(100),
        },
        buffering: Buffering {
            lossless_pool: "ingress lossless",
            pause_exponent: Some(0),
            computes_headroom: true,
            cable_metres: Some(100),
            pools_all_headroom: true,
            ..Buffering::UNKNOWN
        },
        ..Dialect::named("Junos")
    },
    find: find::find,
    read,
    tables: Tables {
        neighbours: &[&[
            ("Local Interface", Local),
            ("Parent Interface", Other),
            ("Chassis Id", Chassis),
            ("Port info", Port),
            ("System Name", Device),
        ]],
        links: links::read,
        messages: links::MESSAGES,
        ..Tables::NONE
    },
    values: values::read,
    writer: Some(write::WRITER),
    collect: Some(&collect::COLLECT),
    ..Platform::named("", &[])
};

fn hostname(statement: &Statement) -> Option<&str> {
    match statement.words()[..] {
        ["set", "system", "host-name", name]
        | ["set", "groups", "re0" | "global", "system", "host-name", name] => Some(name),
        _ => None,
    }
}

fn is_port(name: &str) -> bool {
    ["et-", "xe-", "ge-", "mge-"].iter().any(|kind| name.starts_with(kind))
}

fn read(contents: &Contents, notes: &mut Notes) -> Switch {
    let paths = tree::in_force(&contents.paths, notes);
    let (links, cos) = (under(&paths, &["interfaces"]), under(&paths, &["class-of-service"]));
    // A template names its ports by variables, so nothing says which of them get what.
    let is_variable = |line: &&Statement| line.word(0).contains(['$', '%']);
    let bound = under(&cos, &["interfaces"]);
    if let Some(line) = links.iter().chain(&bound).find(is_variable) {
        notes.report(
            &line.origin,
            "this is a template, whose ports are not named; give the configuration that it renders",
        );
        return Switch::default();
    }
    let [links, bound] = per_port(&links, &bound, &contents.observed_ports, notes);
    let cos = ClassOfService::new(cos, notes);
    let firewall = Firewall::new(&paths);
    let mut switch = Switch::default();
    let mut shared = Shared::new();
    for name in links.names().into_iter().filter(|name| is_port(name)) {
        if links.of(name).iter().any(|line| line.word(1) == "number-of-sub-ports" && line.word(2) != "1") {
            continue;
        }
        let mut port = SwitchPort { addresses: addresses(links.of(name)), ..SwitchPort::named(name) };
        let parent = name.split_once(':').map_or(&[][..], |(parent, _)| links.of(parent));
        let own = parent.iter().filter(|line| line.word(1) == "speed").chain(links.of(name));
        own.for_each(|line| read_link(line, &mut port, notes));
        let channel = port.channel.value().cloned().unwrap_or_default();
        if !channel.is_empty() {
            let inherited = links.of(&channel).iter().filter(|line| line.word(1) != "description");
            inherited.for_each(|line| read_link(line, &mut port, notes));
            switch.channels.insert(
                channel.clone(),
                Channel { addresses: addresses(links.of(&channel)), peer_link: false },
            );
        }
        if !links.of(name).is_empty() && !name.contains('*') {
            port.frame_mtu =
                or_default(&port.frame_mtu, &notes.if_named(notes.assumed(1514, "the MTU is 1514")));
        }
        let overhead = PLATFORM.dialect.frame_overhead;
        port.mtu = or_default(&port.mtu, &derived(&port.frame_mtu, |mtu| mtu.saturating_sub(overhead)));
        let bindings = Bindings::read(bound.of(name).iter().chain(bound.of(&channel)), notes);
        let filters = firewall::uses(links.of(name).iter().chain(links.of(&channel)));
        port.qos = shared.get((bindings.names(), filters.clone()), notes, |notes| {
            let mut qos = cos.build(&bindings, notes);
            qos.actions.0.splice(0..0, firewall.actions(&filters, notes));
            qos
        });
        cos.apply(&bindings, &mut port, notes);
        notes.blame(name);
        switch.ports.push(port);
    }
    switch.system.pools = pools(&under(&paths, &["class-of-service", "shared-buffer"]), notes);
    switch.system.balancing = balancing(&under(&paths, &["forwarding-options", "enhanced-hash-key"]));
    switch
}

/// `load-balance per-packet` in a routing policy is by flow, whatever its name says.
fn balancing(lines: &[Statement]) -> Fact<Balancing> {
    let modes = lines.iter().filter(|line| matches!(line.word(0), "ecmp-dlb" | "lag-dlb"));
    let mut modes = modes.filter_map(|line| match line.word(1) {
        "flowlet" => Some(line.fact(Balancing::Flowlet)),
        "per-packet" => Some(line.fact(Balancing::PerPacket)),
        _ => None,
    });
    modes.next_back().unwrap_or_default()
}

/// Sorts the lines of `interfaces` and of `class-of-service interfaces` by port: those of wildcards and
/// ranges first, so that a port's own win.
fn per_port(
    links: &[Statement],
    bound: &[Statement],
    also: &[String],
    notes: &mut Notes,
) -> [PerPort<Statement>; 2] {
    let (ranges, links): (Vec<_>, Vec<_>) =
        links.iter().cloned().partition(|line| line.word(0) == "interface-range");
    let mut known = PerPort::new();
    for lines in ranges.chunk_by(|a, b| a.word(1) == b.word(1)) {
        let members = lines.iter().filter(|line| line.word(2).starts_with("member"));
        let settings = ranges
            .iter()
            .filter(|line| line.word(1) == lines[0].word(1) && !line.word(2).starts_with("member"));
        let settings: Vec<_> = settings.map(|line| line.reworded(&line.words_from(1))).collect();
        for member in members {
            match expand_ports(&member.words_from(3).join(" ").replace(" to ", "-")) {
                Ok(names) => known.add(names, &settings, &member.origin, notes),
                Err(error) => {
                    drop(notes.report(&member.origin, &format!("this range was not read: {error}")))
                }
            }
        }
    }
    let is_pattern = |line: &&Statement| line.word(0).contains('*') || line.word(0) == "all";
    let Some(first) = links.iter().chain(bound).next().or(ranges.first()) else {
        return [known, PerPort::new()];
    };
    let literal = links.iter().chain(bound).filter(|line| !is_pattern(line)).map(|line| line.word(0));
    known.add(literal.chain(also.iter().map(String::as_str)).map(str::to_owned), &[], &first.origin, notes);
    if !known.names().into_iter().any(is_port) {
        // With no port named, each wildcard stands for its ports.
        known.add(bound.iter().map(|line| line.word(0).to_owned()), &[], &first.origin, notes);
    }
    let names: Vec<String> = known.names().into_iter().map(str::to_owned).collect();
    let mut tables = [known, PerPort::new()];
    for (table, lines) in tables.iter_mut().zip([&links[..], bound]) {
        for line in lines.iter().filter(is_pattern) {
            let fitting =
                names.iter().filter(|name| line.word(0) == "all" || pattern::matches(line.word(0), name));
            table.add(fitting.cloned(), std::slice::from_ref(line), &line.origin, notes);
        }
        for line in lines.iter().filter(|line| !is_pattern(line)) {
            table.add([line.word(0).to_owned()], std::slice::from_ref(line), &line.origin, notes);
        }
    }
    tables
}

fn addresses(lines: &[Statement]) -> Addresses {
    let address = |line: &Statement| {
        Some(Known { value: after(&line.words(), "address")?.parse().ok()?, origin: line.origin.clone() })
    };
    let mut addresses: Addresses =
        lines.iter().filter(|line| line.word(1) == "unit").filter_map(address).collect();
    addresses.dedup_by_key(|address| address.value);
    addresses
}

fn read_link(line: &Statement, port: &mut SwitchPort, notes: &mut Notes) {
    match line.words_from(1)[..] {
        ["description", text] => port.description = line.fact(without_secret(text)),
        ["disable"] => port.enabled = line.fact(false),
        ["mtu", size] => port.frame_mtu = notes.read(size.parse().ok(), &line.origin),
        ["speed", rate] => port.speed = speed(rate).map_or_else(Fact::default, |rate| line.fact(rate)),
        ["ether-options" | "gigether-options", "802.3ad", bundle] => {
            port.channel = line.fact(bundle.to_owned())
        }
        [_, "flow-control"] => port.pause = line.fact(Pause::ON),
        [_, "no-flow-control"] => port.pause = line.fact(Pause::OFF),
        ["unit", _, "family", "inet", "mtu", size] => port.mtu = notes.read(size.parse().ok(), &line.origin),
        ["unit", _, "family", "inet" | "inet6", ..] if port.mode.known().is_none() => {
            port.mode = line.fact(PortMode::Routed)
        }
        ["unit", _, "family", "ethernet-switching", "interface-mode" | "port-mode", "trunk"]
        | ["vlan-tagging" | "flexible-vlan-tagging"] => port.mode = line.fact(PortMode::Trunk),
        ["unit", _, "family", "ethernet-switching", "vlan", "members", vlan]
            if port.mode.value() != Some(&PortMode::Trunk) =>
        {
            (port.mode, port.vlan) = (line.fact(PortMode::Access), line.fact(vlan.to_owned()))
        }
        ["unit", _, "family", "ethernet-switching", ..] if port.mode.known().is_none() => {
            port.mode = line.fact(PortMode::Access)
        }
        _ => {}
    }
}

fn pools(lines: &[Statement], notes: &mut Notes) -> std::collections::BTreeMap<String, Pool> {
    let mut pools = std::collections::BTreeMap::<String, Pool>::new();
    for line in lines {
        let [way, "buffer-partition", partition, ref settings @ ..] = line.words()[..] else { continue };
        let pool = pools.entry(format!("{way} {}", partition.trim_end_matches("-headroom"))).or_default();
        pool.ingress = line.fact(way == "ingress");
        if let Some(share) = after(settings, "percent") {
            let size =
                if partition.ends_with("-headroom") { &mut pool.shared_headroom } else { &mut pool.size };
            *size = notes.read(percent(share).map(Amount::Percent), &line.origin);
        }
        if let Some(level) = after(settings, "dynamic-threshold") {
            pool.limit = notes.read(values::dynamic_threshold(level), &line.origin);
        }
    }
    pools
}
