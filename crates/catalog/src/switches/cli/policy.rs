//! Class maps, access lists and the policies that classify by them.

use rocectl_model::switch::{Action, ClassRule, Classifier, DscpSet, Effect, Packet, PacketSet, Policer};
use rocectl_model::{Dscp, Fact, Gap};

use super::{Named, Unseen, referent};
use crate::switches::matching;
use crate::switches::notes::Notes;
use crate::switches::parts::shaper;
use crate::switches::syntax::Statement;
use crate::switches::syntax::blocks::Block;
use crate::switches::syntax::{after, ranges};

/// Splits a policy into each `class` line and the actions under it.
pub fn classes<'p, 'a>(
    policy: &'p [&'a Statement],
) -> impl Iterator<Item = (&'a Statement, &'p [&'a Statement])> {
    let opens = |line: &Statement| line.word(0) == "class" || line.word(1) == "class";
    let parts = policy.chunk_by(move |_, next| !opens(next));
    parts.filter(move |part| opens(part[0])).map(|part| (part[0], &part[1..]))
}

type Match = matching::Match<Gap>;

impl Match {
    fn rule(&self, class: &Fact<u8>) -> ClassRule {
        ClassRule {
            dscps: self.dscps,
            pcps: self.pcps,
            class: self.doubt.clone().map_or(class.clone(), Fact::unknown),
        }
    }
}

/// Far more than any switch's classifier holds.
const MOST_RULES: usize = 4096;

pub struct Classifiers<'a> {
    blocks: &'a [Block],
    policies: Named<'a>,
    class_maps: Named<'a>,
    lists: Named<'a>,
}

impl<'a> Classifiers<'a> {
    pub fn new(blocks: &'a [Block]) -> Self {
        let policy: &[&[&str]] =
            &[&["policy-map", "type", "qos"], &["policy-map", "type", "quality-of-service"], &["policy-map"]];
        Self {
            blocks,
            policies: Named::new("policy-map type qos", blocks, policy),
            class_maps: Named::new(
                "class-map type qos",
                blocks,
                &[&["class-map", "type", "qos"], &["class-map"]],
            ),
            lists: Named::new(
                "access-list",
                blocks,
                &[&["ip", "access-list"], &["ipv6", "access-list"], &["mac", "access-list"]],
            ),
        }
    }

    /// The rules of the policy that `binding` attaches, then `trust`, which decides what the policy does not.
    pub fn rules(
        &self,
        binding: Option<&Statement>,
        trust: Vec<ClassRule>,
        notes: &mut Notes,
    ) -> Vec<ClassRule> {
        let Ok(policy) = self.policies.bound(binding, notes) else { return Vec::new() };
        let (default, named): (Vec<_>, Vec<_>) =
            classes(policy).partition(|(class, _)| referent(class) == "class-default");
        let mut rules = Vec::new();
        for (class, actions) in named.into_iter().chain(default) {
            let target = target(actions, notes);
            for matched in self.matches(class, None, notes) {
                match &target {
                    Some(class) => rules.push(matched.rule(class)),
                    None => rules.extend(
                        trust.iter().map(|rule| matched.and(rule.dscps, rule.pcps).rule(&rule.class)),
                    ),
                }
                if rules.len() > MOST_RULES {
                    return vec![ClassRule::otherwise(notes.unread(&class.origin))];
                }
            }
        }
        rules.extend(trust);
        rules
    }

    /// The policers and rewrites of the policy that `binding` attaches. An output policy is given the port's
    /// classifier, since it may match by qos-group.
    pub fn actions(
        &self,
        binding: Option<&Statement>,
        output: Option<&Classifier>,
        notes: &mut Notes,
    ) -> Vec<Action> {
        let policy = binding.and_then(|binding| self.policies.defined(referent(binding))).unwrap_or_default();
        if !policy.iter().any(|line| effect(line).is_some()) {
            return Vec::new();
        }
        let (default, named): (Vec<_>, Vec<_>) =
            classes(policy).partition(|(class, _)| referent(class) == "class-default");
        let (mut actions, mut taken) = (Vec::new(), PacketSet::default());
        for (class, lines) in named.into_iter().chain(default).take(MOST_RULES) {
            let matches = self.matches(class, output, notes);
            let [certain, doubtful] = [true, false].map(|is_certain| {
                let of_kind = || matches.iter().filter(|it| it.doubt.is_none() == is_certain);
                PacketSet::matching(|packet| {
                    !taken.contains(packet) && of_kind().any(|it| it.contains(packet))
                })
            });
            for (line, effect) in lines.iter().filter_map(|line| Some((line, effect(line)?))) {
                let sets =
                    [(certain, true), (doubtful, false)].into_iter().filter(|(set, _)| !set.is_empty());
                actions.extend(sets.map(|(packets, is_certain)| Action {
                    effect,
                    packets,
                    is_egress: output.is_some(),
                    is_certain,
                    origin: line.origin.clone(),
                }));
            }
            taken = PacketSet::matching(|packet| taken.contains(packet) || certain.contains(packet));
        }
        actions
    }

    fn matches(&self, class: &Statement, output: Option<&Classifier>, notes: &mut Notes) -> Vec<Match> {
        let name = referent(class);
        if name == "class-default" {
            return vec![Match::ALL];
        }
        let lines = match self.class_maps.follow(class, notes) {
            Ok(lines) => lines.unwrap_or_default(),
            Err(Unseen) => return vec![Match::doubtful(Gap::NotCollected)],
        };
        let heads = self.blocks.iter().map(|block| &block.head);
        let mut heads = heads.filter(|head| head.word(0) == "class-map" && referent(head) == name);
        let needs_all = heads.any(|head| {
            let words = head.words();
            words.contains(&"match-all")
                || (notes.platform.cli().matches_all && !words.contains(&"match-any"))
        });
        // Two lines about one field are alternatives even then.
        let mut fields = std::collections::BTreeMap::<&str, Vec<Match>>::new();
        for line in lines.iter().filter(|line| line.word(0) != "description") {
            fields
                .entry(if needs_all { line.word(1) } else { "" })
                .or_default()
                .extend(self.alternatives(line, output, notes));
        }
        let both = |left: Vec<Match>, right: Vec<Match>| {
            let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
            pairs.map(|(a, b)| a.intersection(b)).take(MOST_RULES + 1).collect()
        };
        fields.into_values().reduce(both).unwrap_or_default()
    }

    fn alternatives(&self, line: &Statement, output: Option<&Classifier>, notes: &mut Notes) -> Vec<Match> {
        let words = line.words();
        let understood = match words[..] {
            ["match", "dscp", ref list @ ..] | ["match", "ip" | "ipv6" | "ip-any", "dscp", ref list @ ..] => {
                ranges::dscps(list).map(|dscps| Match::ALL.and(dscps, None))
            }
            ["match", "cos", ref list @ ..] => {
                ranges::priorities(list).map(|pcps| Match::ALL.and(DscpSet::ALL, Some(pcps)))
            }
            ["match", "qos-group", ref list @ ..]
                if let Some((classifier, groups)) = output.zip(ranges::priorities(list)) =>
            {
                let rules = classifier
                    .0
                    .iter()
                    .filter(|rule| groups.iter().any(|it| rule.class.value() == Some(&it.get())));
                let of_rule = |rule: &ClassRule| {
                    let pcp = rule.pcps.and_then(|pcps| pcps.iter().next());
                    let wins =
                        |&dscp: &Dscp| classifier.class(Packet { dscp, pcp }).value() == rule.class.value();
                    Match::ALL.and(rule.dscps.iter().filter(wins).collect(), rule.pcps)
                };
                return rules.map(of_rule).collect();
            }
            ["match", "precedence", ref list @ ..] => ranges::priorities(list).map(|set| {
                Match::ALL
                    .and(DscpSet(set.iter().fold(0, |all, block| all | 0xff << (8 * block.get()))), None)
            }),
            ["match", ..] if words.contains(&"access-group") => {
                return match self.lists.follow(line, notes) {
                    Ok(entries) => permitted(entries.unwrap_or_default(), notes),
                    Err(Unseen) => vec![Match::doubtful(Gap::NotCollected)],
                };
            }
            _ => None,
        };
        vec![understood.unwrap_or_else(|| Match::doubtful(notes.not_understood(&line.origin)))]
    }
}

/// The class that a policy's actions set, if any.
fn target(actions: &[&Statement], notes: &mut Notes) -> Option<Fact<u8>> {
    let mut target = None;
    for action in actions {
        match action.words()[..] {
            ["set", "qos-group" | "traffic-class", number] => {
                target = Some(notes.read(number.parse().ok().filter(|&class| class < 8), &action.origin));
            }
            _ if effect(action).is_some() => {}

            ["set", "cos" | "drop-precedence" | "dlb" | "load-sharing", ..] | ["description", ..] => {}
            _ => return Some(notes.unread(&action.origin)),
        }
    }
    target
}

fn effect(action: &Statement) -> Option<Effect> {
    match action.words()[..] {
        ["set", "dscp", dscp] => Dscp::from_name(dscp).map(Effect::SetDscp),
        ["police", ref words @ ..] => Some(Effect::Police(policer(words))),
        _ => None,
    }
}

/// From NX-OS's `cir 1 gbps bc 200 ms conform transmit violate drop`, or EOS's `rate 1 mbps burst-size 8 kbytes`.
fn policer(words: &[&str]) -> Policer {
    let place = |keys: &[&str]| words.iter().rposition(|word| keys.contains(word));
    // With two rates, packets are dropped only above the second.
    let rate = match words[place(&["pir"]).or(place(&["cir", "rate"])).map_or(0, |at| at + 1)..] {
        ["percent", share, ..] => shaper(share, "percent"),
        [number, unit, ..] if unit.ends_with("bps") => shaper(number, unit),
        _ => None,
    };
    let last_action =
        after(words, "violate").or(after(words, "action").filter(|_| place(&["rate"]) < place(&["action"])));
    Policer { rate, drops: last_action.is_none_or(|action| action == "drop") }
}

/// The RoCE packets that an access list permits.
fn permitted(entries: &[&Statement], notes: &mut Notes) -> Vec<Match> {
    let (mut matches, mut left) = (Vec::new(), DscpSet::ALL);
    for entry in entries {
        let words = entry.words();
        let numbered = usize::from(words.first().is_some_and(|word| word.parse::<u32>().is_ok()));
        let [verb @ ("permit" | "deny"), protocol, ref rest @ ..] = words[numbered..] else { continue };
        if matches!(protocol, "tcp" | "icmp" | "icmpv6" | "igmp" | "ospf" | "pim" | "vrrp" | "gre") {
            continue;
        }
        let dscps = after(rest, "dscp").and_then(|word| ranges::dscps(&[word]));
        let conditions =
            rest.iter().position(|word| *word == "dscp").filter(|at| dscps.is_some() && at + 2 == rest.len());
        let is_certain = match (protocol, &rest[..conditions.unwrap_or(rest.len())]) {
            ("ip" | "ipv6" | "udp", ["any", "any"]) | ("udp", ["any", "any", "eq", "4791"]) => true,
            ("udp", ["any", "any", "eq", _]) => continue,
            _ => false,
        };
        let matched = Match::ALL.and(DscpSet(dscps.unwrap_or(DscpSet::ALL).0 & left.0), None);
        if !is_certain {
            let gap =
                notes.report(&entry.origin, "the class depends on more than the DSCP and the VLAN priority");
            matches.push(Match { doubt: Some(gap), ..matched });
        } else if verb == "permit" {
            matches.push(matched);
        } else {
            left.0 &= !matched.dscps.0;
        }
    }
    matches
}
