//! The policers and rewrites in the access lists of a port.

use std::collections::BTreeMap;

use rocectl_model::switch::{Action, Effect, Policer};
use rocectl_model::{Dscp, Known};

use crate::switches::filter::{self, Term};
use crate::switches::parts::shaper;
use crate::switches::syntax::paths::Paths;
use crate::switches::syntax::{Statement, after};

/// Each list that a port's lines name, and whether it is outbound. One for the control plane sees no RoCE.
pub fn uses<'a>(lines: impl Iterator<Item = &'a Statement>) -> Vec<(String, bool)> {
    let lists = Vec::from_iter(
        lines.filter(|line| line.word(0) == "acl" && matches!(line.word(2), "inbound" | "outbound")),
    );
    let guards_cpu =
        |name: &str| lists.iter().any(|line| line.word(1) == name && line.word(3) == "control-plane");
    let for_data = lists.iter().filter(|line| !guards_cpu(line.word(1)));
    for_data.map(|line| (line.word(1).to_owned(), line.word(2) == "outbound")).collect()
}

pub fn actions(acls: &Paths, uses: &[(String, bool)]) -> Vec<Action> {
    let of_list = |(name, is_egress): &(String, bool)| {
        let mut rules: BTreeMap<u32, Vec<Statement>> = BTreeMap::new();
        for line in acls.under(&[name, "rule"]) {
            rules.entry(line.word(0).parse().unwrap_or_default()).or_default().push(line);
        }
        filter::actions(rules.values().map(|lines| term(lines)), *is_egress)
    };
    uses.iter().flat_map(of_list).collect()
}

fn term(lines: &[Statement]) -> Term {
    let mut term = Term::default();
    for line in lines {
        match line.words_from(1)[..] {
            ["match", "ip", "dscp", dscp] => term.match_dscp(dscp),
            ["match", "ip", "protocol", protocol] => term.match_protocol(protocol),
            ["match", "ip", "tcp", ..] => term.match_protocol("tcp"),
            ["match", "ip", "udp", "dest-port", port] | ["match", "ip", "dest-port", port] => {
                term.match_destination_port(port)
            }
            ["match", .., "ANY"] => {}
            ["match", _, _, ..] => term.is_doubtful = true,
            ["action", "set", "dscp", dscp] if let Some(dscp) = Dscp::from_name(dscp) => {
                term.effects.push(Known { value: Effect::SetDscp(dscp), origin: line.origin.clone() });
            }
            _ => {}
        }
    }
    let policing = || lines.iter().rev().filter(|line| line.word(1) == "action" && line.word(2) == "police");
    let setting = |key| policing().find_map(|line| Some((line, after(&line.words(), key)?)));
    if let Some((line, rate)) = setting("rate") {
        let rate = setting("mode")
            .filter(|(_, mode)| mode.ends_with("bps"))
            .and_then(|(_, unit)| shaper(rate, unit));
        term.effects.push(Known {
            value: Effect::Police(Policer { rate, drops: true }),
            origin: line.origin.clone(),
        });
    }
    term
}
