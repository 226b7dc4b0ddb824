//! The traffic policies of Huawei and H3C, which pair classifiers with behaviours.

use rocectl_model::switch::{Action, ClassRule, DscpSet, Effect, PacketSet, Policer, PortQos, Shaper};
use rocectl_model::{Dscp, Fact, Gap};

use super::{Config, Entry, Mode, View};
use crate::switches::matching::Match;
use crate::switches::notes::Notes;
use crate::switches::parts::shaper;
use crate::switches::syntax::{after, ranges};

pub const CLASSIFIER: Mode = Mode { heading: "traffic classifier _", keys: &["if-match *"], ..Mode::EMPTY };
pub const BEHAVIOUR: Mode = Mode { heading: "traffic behavior _", keys: &["remark _", "car"], ..Mode::EMPTY };
pub const POLICY: Mode = Mode { heading: "traffic|qos policy _", keys: &["classifier _"], ..Mode::EMPTY };

/// The names of the queues, from 0.
pub const SERVICE_CLASSES: [&str; 8] = ["be", "af1", "af2", "af3", "af4", "ef", "cs6", "cs7"];

/// A queue, by its name or its number.
pub fn service_class(word: &str) -> Option<u8> {
    let by_name = (0..).zip(SERVICE_CLASSES).find(|(_, name)| *name == word).map(|(number, _)| number);
    by_name.or_else(|| word.parse().ok().filter(|&number| number < 8))
}

/// From `cir 10 gbps pir 20 gbps` or `percent cir 50`: the peak, if there is one.
pub fn rate(words: &[&str]) -> Option<Shaper> {
    let place = ["pir", "cir", "percent"].iter().find_map(|key| words.iter().position(|word| word == key))?;
    let unit = words.get(place + 2).copied().filter(|unit| unit.ends_with("bps")).unwrap_or("kbps");
    shaper(words.get(place + 1)?, if words.contains(&"percent") { "percent" } else { unit })
}

pub fn policer(words: &[&str]) -> Effect {
    let passes = after(words, "red").is_some_and(|action| action != "discard");
    Effect::Police(Policer { rate: rate(words), drops: !passes })
}

/// One way in which a packet can match a classifier.
type Term = Match<()>;

fn term_of(entry: &Entry) -> Term {
    match entry.line.words_from(1)[..] {
        ["any"] => Term::ALL,
        ["dscp", ref list @ ..] | ["ipv6", "dscp", ref list @ ..]
            if let Some(dscps) = ranges::dscps(list) =>
        {
            Term::ALL.and(dscps, None)
        }
        ["8021p" | "service-dot1p", ref list @ ..] if let Some(pcps) = ranges::priorities(list) => {
            Term::ALL.and(DscpSet::ALL, Some(pcps))
        }
        _ => Term::doubtful(()),
    }
}

/// How one platform spells its policies.
pub struct Policies {
    /// The heading, without the name.
    pub kind: &'static str,
    /// Whether a classifier needs all its lines to match unless it says otherwise.
    pub matches_all: bool,
}

/// A policy that a statement applies.
pub struct Applied<'a> {
    pub entry: &'a Entry,
    pub name: &'a str,
    /// False for one that is applied to a VLAN, and so only to some of a port's packets.
    pub is_for_all: bool,
}

impl Policies {
    /// Adds what a policy does. Its rules go before those that the port has so far.
    pub fn apply(&self, config: &Config, applied: &Applied<'_>, qos: &mut PortQos, notes: &mut Notes) {
        let rules = self.read(config, applied, qos, notes);
        let rules = rules.unwrap_or_else(|gap| vec![ClassRule::otherwise(Fact::unknown(gap))]);
        if !applied.entry.line.words().contains(&"outbound") {
            qos.classifier.0.splice(0..0, rules);
        }
    }

    fn read(
        &self,
        config: &Config,
        applied: &Applied<'_>,
        qos: &mut PortQos,
        notes: &mut Notes,
    ) -> Result<Vec<ClassRule>, Gap> {
        let is_egress = applied.entry.line.words().contains(&"outbound");
        let policy = config.follow(self.kind, applied.name, applied.entry.origin(), notes)?;
        let pairs = policy.into_iter().flat_map(|policy| policy.under("classifier"));
        // One in DCBX mode only says what to advertise.
        let mut pairs = Vec::from_iter(pairs.filter(|pair| after(&pair.value(), "mode") != Some("dcbx")));
        pairs.sort_by_key(|pair| {
            (after(&pair.value(), "precedence").and_then(|it| it.parse::<u32>().ok()), pair.origin().line())
        });
        // The first classifier that matches decides.
        let (mut rules, mut taken) = (Vec::new(), 0);
        for pair in pairs {
            let classifier = config.follow("traffic classifier", pair.line.word(1), pair.origin(), notes)?;
            let behaviour = config.follow("traffic behavior", pair.line.word(3), pair.origin(), notes)?;
            let Some((classifier, behaviour)) = classifier.zip(behaviour) else { continue };
            let mut effects = Vec::from_iter(behaviour.get("car").map(|car| (policer(&car.value()), car)));
            if let Some(remark) = behaviour.get("remark dscp") {
                let dscp =
                    Dscp::from_name(remark.first()).ok_or_else(|| notes.not_understood(remark.origin()))?;
                effects.push((Effect::SetDscp(dscp), remark));
            }
            for term in self.terms(classifier) {
                let scope = if applied.is_for_all { Term::ALL } else { Term::doubtful(()) };
                let term = term.intersection(&scope).and(DscpSet(!taken), None);
                if term.doubt.is_none() && term.pcps.is_none() {
                    taken |= term.dscps.0;
                }
                qos.actions.0.extend(effects.iter().map(|&(effect, entry)| Action {
                    effect,
                    packets: PacketSet::matching(|packet| term.contains(packet)),
                    is_egress,
                    is_certain: term.doubt.is_none(),
                    origin: entry.origin().clone(),
                }));
                let class = (!is_egress).then(|| class(behaviour, term, notes)).flatten();
                rules.extend(class.map(|class| ClassRule { dscps: term.dscps, pcps: term.pcps, class }));
            }
        }
        Ok(rules)
    }

    fn terms(&self, classifier: &View) -> Vec<Term> {
        let terms = classifier.under("if-match").map(term_of);
        let operator = classifier.head.as_ref().map_or("", |head| head.word(4));
        if operator == "and" || operator.is_empty() && self.matches_all {
            Vec::from_iter(terms.reduce(|a, b| a.intersection(&b)))
        } else {
            terms.collect()
        }
    }
}

/// The class that a behaviour gives, if it gives one.
fn class(behaviour: &View, term: Term, notes: &mut Notes) -> Option<Fact<u8>> {
    let Some(remark) = behaviour.get("remark local-precedence") else {
        // It is not known whether the queue follows a new VLAN priority.
        let remark = behaviour.get("remark 8021p").or(behaviour.get("remark dot1p"))?;
        return Some(notes.unread(remark.origin()));
    };
    Some(match term.doubt.is_none() {
        true => remark.read(service_class(remark.first()), notes),
        false => Fact::unknown(
            notes.report(remark.origin(), "this gives a class by more than DSCP and VLAN priority"),
        ),
    })
}
