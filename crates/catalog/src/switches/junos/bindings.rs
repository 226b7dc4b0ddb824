//! What `class-of-service interfaces` attaches to a port.

use rocectl_model::Gap;

use crate::switches::notes::Notes;
use crate::switches::syntax::Statement;

/// What a port names. Each is a statement whose only word is the name.
#[derive(Default)]
pub struct Bindings {
    pub dscp: Option<Statement>,
    pub pcp: Option<Statement>,
    pub fixed_class: Option<Statement>,
    pub profile: Option<Statement>,
    pub scheduler_map: Option<Statement>,
    pub rewrite: Option<Statement>,
    pub unread: Option<Gap>,
    /// Port groups schedule through traffic control profiles, which we do not follow.
    pub hierarchical: Option<Gap>,
}

impl Bindings {
    pub fn read<'a>(lines: impl Iterator<Item = &'a Statement>, notes: &mut Notes) -> Self {
        let mut bindings = Self::default();
        for line in lines {
            let words = line.words_from(if line.word(1) == "unit" { 3 } else { 1 });
            let (slot, name) = match words.as_slice() {
                ["classifiers", "dscp", name] => (&mut bindings.dscp, name),
                ["classifiers", "ieee-802.1", name, ..] => (&mut bindings.pcp, name),
                ["forwarding-class", name] => (&mut bindings.fixed_class, name),
                ["congestion-notification-profile", name] => (&mut bindings.profile, name),
                ["scheduler-map", name] => (&mut bindings.scheduler_map, name),
                ["rewrite-rules", "dscp", name, ..] => (&mut bindings.rewrite, name),
                []
                | ["rewrite-rules" | "rewrite-value" | "shaping-rate", ..]
                | ["classifiers", "dscp-ipv6" | "exp", ..] => continue,
                ["forwarding-class-set" | "output-traffic-control-profile", ..] => {
                    bindings.hierarchical = Some(notes.not_understood(&line.origin));
                    continue;
                }
                _ => {
                    bindings.unread = Some(notes.not_understood(&line.origin));
                    continue;
                }
            };
            *slot = Some(line.reworded(&[name]));
        }
        bindings
    }

    pub fn names(&self) -> impl std::hash::Hash + Eq + use<> {
        let bound =
            [&self.dscp, &self.pcp, &self.fixed_class, &self.profile, &self.scheduler_map, &self.rewrite];
        (
            crate::switches::cli::names(bound.map(Option::as_ref)),
            self.unread.is_some(),
            self.hierarchical.is_some(),
        )
    }
}
