//! What ports have on every platform: their channel, addresses, mode and state.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use ipnet::IpNet;
use rocectl_model::switch::{
    Addresses, Channel, ClassRule, Classifier, PfcMode, PortMode, PortQos, Switch, SwitchPort,
};
use rocectl_model::{Fact, Gap, Known, PrioritySet};

use super::{Config, Entry, Part, View, matched, split_kind};
use crate::switches::notes::{Notes, Shared, derived};
use crate::switches::parts::speed;
use crate::switches::syntax::without_secret;

pub const HEADING: &str = "interface *";
/// `@channel NUMBER [KIND]`
pub const CHANNEL: &str = "@channel";
/// These three are `on` or `off`.
pub const ROUTED: &str = "@routed";
pub const TAGGED: &str = "@tagged";
pub const PEER_LINK: &str = "@peer-link";
pub const VLAN: &str = "@vlan";

pub(super) const KEYS: &[&str] = &[
    "@channel|@routed|@tagged|@peer-link|@vlan|@shutdown",
    "description|speed|mtu",
    "ip mtu",
    "ip|ipv6 address *",
    "jumboframe enable",
];

pub(super) fn is_about_link(key: &str) -> bool {
    let words = Vec::from_iter(key.split(' '));
    KEYS.iter().any(|pattern| matched(pattern, &words).is_some())
}

/// A platform's reading of its ports. Each view has the port's own statements and its channel's.
pub trait Reader {
    /// Gives a port the statements that hold without being written under it.
    fn complete(&self, _view: &mut View) {}

    /// Sets all that is the port's own, such as its MTU, PFC and watchdog.
    fn port(&self, port: &mut SwitchPort, view: &View, notes: &mut Notes);

    /// It may depend on the port's statements, its mode and its slot, and on nothing else of the port.
    fn qos(&self, port: &SwitchPort, view: &View, notes: &mut Notes) -> PortQos;
}

pub fn read(config: &Config, reader: &impl Reader, notes: &mut Notes) -> Switch {
    let is_channel = |name: &str| config.grammar.channel_kinds.contains(&split_kind(name).0);
    let (channel_views, port_views): (Vec<_>, Vec<_>) =
        config.interfaces.iter().partition(|(name, _)| is_channel(name));
    let channel_views: HashMap<&str, &View> =
        channel_views.into_iter().map(|(name, view)| (name.as_str(), view)).collect();
    let channel = |view: &View| Channel { addresses: addresses(view), peer_link: is_on(view, PEER_LINK) };
    let mut channels: BTreeMap<String, Channel> =
        channel_views.iter().map(|(&name, view)| (name.to_owned(), channel(view))).collect();
    let everywhere = doubts(&config.global, notes);
    notes.blame_none();
    let (mut ports, mut shared) = (Vec::new(), Shared::new());
    for (name, own) in port_views {
        let mut port = SwitchPort { addresses: addresses(own), ..SwitchPort::named(name) };
        let mut view = View::default();
        if let Some(membership) = own.get(CHANNEL) {
            let name = channel_name(config, membership, |name| channel_views.contains_key(name));
            if let Some(channel) = channel_views.get(&*name) {
                // A channel that is up does not bring up a member that is shut down.
                let is_shut = is_on(channel, "@shutdown");
                view.inherit(channel, |key| {
                    !matches!(key, "description" | "speed") && (is_shut || key != "@shutdown")
                });
            }
            channels.entry(name.clone()).or_default();
            port.channel = membership.fact(name);
        }
        view.inherit(own, |_| true);
        reader.complete(&mut view);
        read_link(&mut port, &view);
        reader.port(&mut port, &view, notes);
        // Each port's QoS cites its own lines.
        let cited = view.entries().filter(|(key, _)| !is_about_link(key));
        let cited = cited
            .map(|(_, it)| (it.line.words().join(" "), it.origin().source().to_owned(), it.origin().line()));
        let slot = split_kind(name).1.split('/').next().unwrap_or_default();
        let identity = (Vec::from_iter(cited), port.mode.value().copied(), is_on(&view, TAGGED), slot);
        port.qos = shared.get(identity, notes, |notes| reader.qos(&port, &view, notes));
        for (part, gap) in everywhere.iter().cloned().chain(doubts(&view, notes)) {
            forget(&mut port, part, &gap);
        }
        notes.blame(name);
        ports.push(port);
    }
    Switch { ports, channels, ..Switch::default() }
}

pub fn is_on(view: &View, key: &str) -> bool {
    view.get(key).is_some_and(Entry::is_on)
}

fn channel_name(config: &Config, membership: &Entry, exists: impl Fn(&str) -> bool) -> String {
    let (number, kinds) = (membership.first(), config.grammar.channel_kinds);
    match membership.value().get(1) {
        Some(kind) => format!("{kind}{number}"),
        None => (kinds.iter().map(|kind| format!("{kind}{number}")).find(|name| exists(name)))
            .unwrap_or_else(|| format!("{}{number}", kinds[0])),
    }
}

fn addresses(view: &View) -> Addresses {
    let address = |entry: &Entry| {
        let value = match entry.line.words_from(2)[..] {
            [prefix, ..] if prefix.contains('/') => prefix.parse().ok()?,
            [address, mask, ..] => match mask.trim_start_matches('/').parse() {
                Ok(length) => IpNet::new(address.parse().ok()?, length).ok()?,
                Err(_) => IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()?,
            },
            _ => return None,
        };
        Some(Known { value, origin: entry.origin().clone() })
    };
    view.under("ip address").chain(view.under("ipv6 address")).filter_map(address).collect()
}

fn read_link(port: &mut SwitchPort, view: &View) {
    if let Some(entry) = view.get("description") {
        port.description = entry.fact(without_secret(entry.value().join(" ").trim_matches('"')));
    }
    if let Some(entry) = view.get("@shutdown") {
        port.enabled = entry.fact(!entry.is_on());
    }
    if let Some((entry, rate)) = view.get("speed").and_then(|entry| Some((entry, speed(entry.first())?))) {
        port.speed = entry.fact(rate);
    }
    if let Some(entry) = view.get(VLAN) {
        port.vlan = entry.fact(entry.first().to_owned());
    }
    let routed = view.get(ROUTED);
    let by_address = view.under("ip address").next().filter(|_| routed.is_none());
    port.mode = match (routed.filter(|entry| entry.is_on()).or(by_address), view.get(TAGGED)) {
        (Some(entry), _) => entry.fact(PortMode::Routed),
        (None, Some(entry)) if entry.is_on() => entry.fact(PortMode::Trunk),
        (None, tagged) => {
            tagged.or(routed).or(view.get(VLAN)).map_or_else(Fact::default, |it| it.fact(PortMode::Access))
        }
    };
}

/// The number in a statement such as `mtu`, less the bytes of framing that it counts.
pub fn size(entry: &Entry, overhead: u32, notes: &mut Notes) -> Fact<u32> {
    entry.read(entry.first().parse::<u32>().ok().map(|size| size.saturating_sub(overhead)), notes)
}

/// The smaller of two limits, or the first that is unknown.
pub fn smaller(a: Fact<u32>, b: Fact<u32>) -> Fact<u32> {
    if a.value() <= b.value() { a } else { b }
}

/// Sets PFC from the port's mode and the priorities that it has while that is not off.
pub fn set_pfc(port: &mut SwitchPort, mode: Fact<PfcMode>, priorities: Fact<PrioritySet>) {
    port.pfc.priorities = match mode.value() {
        Some(PfcMode::On | PfcMode::Auto) => priorities,
        _ => derived(&mode, |_| PrioritySet::NONE),
    };
    port.pfc.mode = mode;
}

/// The priorities that entries name in one of their words, citing the last. `None` if there are no entries.
pub fn priorities<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    word: usize,
    notes: &mut Notes,
) -> Option<Fact<PrioritySet>> {
    let mut listed: Option<Fact<PrioritySet>> = None;
    for entry in entries {
        let Ok(priority) = entry.line.word(word).parse() else { return Some(notes.unread(entry.origin())) };
        let so_far = listed.as_ref().and_then(Fact::value).copied().unwrap_or_default();
        listed = Some(entry.fact(so_far.with(priority)));
    }
    listed
}

/// Reports the lines of a view that are not understood, and gives the first gap for each part.
fn doubts(view: &View, notes: &mut Notes) -> Vec<(Part, Gap)> {
    let mut doubts: Vec<(Part, Gap)> = Vec::new();
    for (part, entry) in view.entries().filter_map(|(_, entry)| Some((entry.unread?, entry))) {
        let gap = notes.not_understood(entry.origin());
        if doubts.iter().all(|(earlier, _)| *earlier != part) {
            doubts.push((part, gap));
        }
    }
    doubts
}

fn forget(port: &mut SwitchPort, part: Part, gap: &Gap) {
    fn unknown<T>(gap: &Gap) -> Fact<T> {
        Fact::unknown(gap.clone())
    }
    match part {
        Part::Pfc => (port.pfc.mode, port.pfc.priorities) = (unknown(gap), unknown(gap)),
        Part::Watchdog => port.watchdog = unknown(gap),
        Part::Classes => {
            Arc::make_mut(&mut port.qos).classifier = Classifier(vec![ClassRule::otherwise(unknown(gap))])
        }
        Part::Buffers => {
            for group in Arc::make_mut(&mut port.qos).groups.values_mut() {
                (group.headroom, group.limit) = (unknown(gap), unknown(gap));
            }
        }
        Part::Queues => {
            for queue in Arc::make_mut(&mut port.qos).queues.values_mut() {
                (queue.congestion, queue.service, queue.shaper) = (unknown(gap), unknown(gap), unknown(gap));
            }
        }
    }
}
