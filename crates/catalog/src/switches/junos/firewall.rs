//! The firewall filters and policers on a port.

use indexmap::IndexMap;
use rocectl_model::switch::{Action, Effect, Policer};
use rocectl_model::{Dscp, Known};

use crate::switches::filter::{self, Term};
use crate::switches::notes::Notes;
use crate::switches::parts::shaper;
use crate::switches::syntax::paths::{Paths, under};
use crate::switches::syntax::{Statement, after};

pub struct Firewall(Paths);

/// One use of a filter or a policer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Use {
    is_filter: bool,
    is_egress: bool,
    name: String,
}

/// From the lines of an interface.
pub fn uses<'a>(lines: impl Iterator<Item = &'a Statement>) -> Vec<Use> {
    let mut uses = Vec::new();
    for line in lines.filter(|line| line.word(1) == "unit" && matches!(line.word(5), "filter" | "policer")) {
        let is_egress = line.word(6).starts_with("output");
        if is_egress || line.word(6).starts_with("input") {
            let is_filter = line.word(5) == "filter";
            uses.extend(line.words_from(7).iter().map(|&name| Use {
                is_filter,
                is_egress,
                name: name.to_owned(),
            }));
        }
    }
    uses
}

impl Firewall {
    pub fn new(paths: &[Statement]) -> Self {
        let without_family = |line: Statement| match line.words()[..] {
            ["family", _, ref rest @ ..] => line.reworded(rest),
            _ => line.clone(),
        };
        Self(Paths::new(under(paths, &["firewall"]).into_iter().map(without_family).collect()))
    }

    pub fn actions(&self, uses: &[Use], notes: &mut Notes) -> Vec<Action> {
        let mut actions = Vec::new();
        for Use { is_filter, is_egress, name } in uses {
            let mut terms: IndexMap<String, Term> = IndexMap::new();
            if *is_filter {
                for line in self.0.under(&["filter", name, "term"]) {
                    self.read_term(&line, terms.entry(line.word(0).to_owned()).or_default(), notes);
                }
            } else {
                terms.entry(String::new()).or_default().effects.extend(self.policer(name));
            }
            actions.extend(filter::actions(terms.into_values(), *is_egress));
        }
        actions
    }

    fn read_term(&self, line: &Statement, term: &mut Term, notes: &mut Notes) {
        match line.words_from(1)[..] {
            ["from", "dscp" | "traffic-class", ref list @ ..] => {
                list.iter().for_each(|it| term.match_dscp(it))
            }
            ["from", "protocol" | "ip-protocol" | "next-header", ref list @ ..] => {
                list.iter().for_each(|it| term.match_protocol(it))
            }
            ["from", "destination-port" | "port", ref list @ ..] => {
                list.iter().for_each(|it| term.match_destination_port(it))
            }
            ["from", _, ..] => term.is_doubtful = true,
            ["then", "next", ..] => term.goes_on = true,
            ["then", "policer", name] => term.effects.extend(self.policer(name)),
            ["then", "dscp" | "traffic-class", dscp] if let Some(dscp) = Dscp::from_name(dscp) => {
                term.effects.push(Known { value: Effect::SetDscp(dscp), origin: line.origin.clone() });
            }
            ["then", "dscp" | "traffic-class" | "three-color-policer" | "forwarding-class", ..]
                if term.may_match() =>
            {
                notes.not_understood(&line.origin);
            }
            _ => {}
        }
    }

    fn policer(&self, name: &str) -> Option<Known<Effect>> {
        let lines = self.0.under(&["policer", name]);
        let rate_in = |line: &Statement| {
            let words = line.words();
            let share = after(&words, "bandwidth-percent").and_then(|share| shaper(share, "percent"));
            share.or_else(|| shaper(after(&words, "bandwidth-limit")?, "bps"))
        };
        let cited = lines.iter().find(|line| rate_in(line).is_some()).or(lines.first())?;
        let drops = lines.iter().any(|line| line.starts_with(&["then", "discard"]));
        Some(Known {
            value: Effect::Police(Policer { rate: rate_in(cited), drops }),
            origin: cited.origin.clone(),
        })
    }
}
