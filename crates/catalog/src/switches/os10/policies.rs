//! Maps and policies, bound on a port or under `system qos`.

use std::collections::BTreeMap;

use rocectl_model::switch::{
    Actions, Class, ClassRule, Classifier, Congestion, Curve, PfcMode, PortMode, PortQos, Switch, same_port,
};
use rocectl_model::{Fact, Gap};

use crate::switches::cli::interfaces::{self, Interface};
use crate::switches::cli::policy::Classifiers;
use crate::switches::cli::queuing::{self, Policies};
use crate::switches::cli::{
    Named, Unseen, in_force, names, pfc_mode, referent, set_pfc, system_qos, unknown_class,
};
use crate::switches::notes::{Notes, Shared};
use crate::switches::parts::{curve, dscp_blocks, each_pcp, pause_own_queues};
use crate::switches::syntax::blocks::Block;
use crate::switches::syntax::{Statement, ranges};

/// The statements that bind a map or a policy, on a port or under `system qos`.
const BINDINGS: [&[&str]; 6] = [
    &["trust-map", "dscp"],
    &["trust-map", "dot1p"],
    &["qos-map", "traffic-class"],
    &["service-policy", "input", "type", "qos"],
    &["service-policy", "input", "type", "network-qos"],
    &["service-policy", "output", "type", "queuing"],
];

struct Maps<'a> {
    dscp: Named<'a>,
    dot1p: Named<'a>,
    queue: Named<'a>,
    wred: Named<'a>,
}

pub fn read(blocks: &[Block], notes: &mut Notes) -> Switch {
    let (classifiers, network, queuing) =
        (Classifiers::new(blocks), Policies::network_qos(blocks), Policies::queuing(blocks));
    let maps = Maps {
        dscp: Named::new("trust dscp-map", blocks, &[&["trust", "dscp-map"]]),
        dot1p: Named::new("trust dot1p-map", blocks, &[&["trust", "dot1p-map"]]),
        queue: Named::new("qos-map traffic-class", blocks, &[&["qos-map", "traffic-class"]]),
        wred: Named::new("wred", blocks, &[&["wred"]]),
    };
    let system = system_qos(blocks);
    let dcbx = in_force(blocks.iter().map(|block| &block.head), |words| words == ["dcbx", "enable"]);
    let dcbx =
        dcbx.map_or_else(|| notes.if_whole(notes.assumed(false, "DCBX is off")), |line| line.fact(true));
    let (interfaces, channels) = interfaces::read(blocks, notes);
    let domains =
        blocks.iter().filter(|block| block.head.word(0) == "vlt-domain").flat_map(|block| &block.body);
    let interconnects = Vec::from_iter(domains.filter(|line| line.word(0) == "discovery-interface"));
    let mut shared = Shared::new();
    let port = |Interface { mut port, lines }| {
        interfaces::fill_defaults(&mut port, &Fact::unknown(Gap::NoKnownDefault), notes);
        // The link between two VLT peers says `no switchport`, and carries every VLAN with its tag.
        let lists_port = |line: &Statement| {
            ranges::expand_ports(&line.words_from(1).concat())
                .is_ok_and(|names| names.iter().any(|it| same_port(it, &port.name)))
        };
        if let Some(line) = interconnects.iter().find(|line| lists_port(line)) {
            port.mode = line.fact(PortMode::Trunk);
        }
        let bindings @ [dscp, dot1p, queue_map, classify, no_drop, output] = BINDINGS.map(|start| {
            let is_it = |words: &[&str]| words.starts_with(start);
            in_force(&lines, is_it).or_else(|| in_force(system.iter().copied(), is_it))
        });
        let is_unknown = |words: &[&str]| {
            matches!(words[0], "trust-map" | "trust" | "qos-map" | "service-policy")
                && !BINDINGS.iter().any(|start| words.starts_with(start))
        };
        let unread = unknown_class(lines.iter().chain(system.iter().copied()), is_unknown, notes);
        port.qos = shared.get((names(bindings), unread.is_some()), notes, |notes| {
            let trust = match unread {
                Some(unread) => vec![ClassRule::otherwise(unread)],
                None => maps.trust(dscp, dot1p, notes).unwrap_or_default(),
            };
            let classifier = Classifier(classifiers.rules(classify, trust, notes));
            let drops =
                notes.by_default(false, "a qos-group drops unless the port's network-qos policy has `pause`");
            let mut classes = queuing::groups(network.attached(no_drop, notes), &drops, notes);
            maps.assign_queues(queue_map, &mut classes, notes);
            let wred = |line: &Statement, notes: &mut Notes| maps.wred(line, notes);
            let mut queues = queuing::queues(queuing.attached(output, notes), output.is_some(), notes, wred);
            pause_own_queues(&classes, &mut queues);
            PortQos {
                classifier,
                classes,
                queues,
                groups: BTreeMap::new(),
                actions: Actions(classifiers.actions(classify, None, notes)),
            }
        });
        let off = notes.assumed(PfcMode::Off, "PFC is off without `priority-flow-control mode on`");
        set_pfc(&mut port, pfc_mode(&lines, off, &[], notes));
        (port.dcbx, port.watchdog) = (dcbx.clone(), Fact::unknown(Gap::Unsupported));
        notes.blame(&port.name);
        port
    };
    let ports = interfaces.into_iter().map(port).collect();
    Switch { ports, channels, ..Switch::default() }
}

impl Maps<'_> {
    /// A DSCP map decides for every IP packet; without one, the VLAN priority does.
    fn trust(
        &self,
        dscp: Option<&Statement>,
        dot1p: Option<&Statement>,
        notes: &mut Notes,
    ) -> Result<Vec<ClassRule>, Unseen> {
        let is_default = |binding: &Statement| referent(binding) == "default";
        let by_dscp = notes.assumed((), "the default DSCP map gives qos-group DSCP/8");
        let by_pcp = notes
            .assumed((), "the default map gives the qos-group of the VLAN priority, with 0 and 1 swapped");
        let swapped = |pcp| if pcp < 2 { 1 - pcp } else { pcp };
        let own_dscp = self.dscp.bound(dscp.filter(|binding| !is_default(binding)), notes)?;
        let own_dot1p = self.dot1p.bound(dot1p.filter(|binding| !is_default(binding)), notes)?;
        let uses_dscp = dscp.is_some_and(is_default) || !own_dscp.is_empty();
        if dscp.is_none() && dot1p.is_none() && notes.is_excerpt {
            return Err(Unseen);
        }
        let own = if uses_dscp { own_dscp } else { own_dot1p };
        let mut rules: Vec<_> = own.iter().rev().filter_map(|line| trust_rule(line, notes)).collect();
        if own.is_empty() || own.iter().any(|line| line.word(0) == "default-fallback") {
            match uses_dscp {
                true => rules.extend(dscp_blocks(&by_dscp, |block| block)),
                false => rules.extend(each_pcp(&by_pcp, swapped)),
            }
        }
        rules.push(ClassRule::otherwise(notes.assumed(0, "what no trust map classifies is in qos-group 0")));
        Ok(rules)
    }

    fn assign_queues(
        &self,
        binding: Option<&Statement>,
        classes: &mut BTreeMap<u8, Class>,
        notes: &mut Notes,
    ) {
        let Ok(lines) = self.queue.bound(binding, notes) else {
            return classes.values_mut().for_each(|class| class.queue = Fact::default());
        };
        for line in lines {
            let (queue, groups) = match line.words()[..] {
                [.., "type", "mcast"] => continue,
                ["queue", queue, "qos-group", list, ..] => (queue.parse().ok(), ranges::priorities(&[list])),
                _ => (None, None),
            };
            let queue = notes.read(groups.and(queue), &line.origin);
            for group in groups.unwrap_or(rocectl_model::PrioritySet::ALL).iter() {
                classes.entry(group.get()).or_default().queue = queue.clone();
            }
        }
    }

    /// Follows a queue's `random-detect PROFILE`.
    fn wred(&self, user: &Statement, notes: &mut Notes) -> Fact<Congestion> {
        let lines = match self.wred.follow(user, notes) {
            Ok(Some(lines)) => lines,
            Ok(None) => return user.fact(Congestion::Off),
            Err(Unseen) => return Fact::default(),
        };
        let (mut thresholds, mut cited, mut marks) = (Curve::default(), user, false);
        for line in lines {
            let words = line.words();
            match words[..] {
                ["random-detect", "ecn"] => marks = true,
                ["random-detect", "weight", _] | ["random-detect", "color", "yellow" | "red", ..] => {}
                ["random-detect", ..] if let Some(green) = curve(&words, Some("kbytes")) => {
                    (thresholds, cited) = (green, line)
                }
                _ => return notes.unread(&line.origin),
            }
        }
        cited.fact(if marks { Congestion::Mark(thresholds) } else { Congestion::Drop(thresholds) })
    }
}

fn trust_rule(line: &Statement, notes: &mut Notes) -> Option<ClassRule> {
    let class =
        |group: &str| group.parse().ok().filter(|&group: &u8| group < 8).map(|group| line.fact(group));
    let rule = match line.words()[..] {
        ["default-fallback"] => return None,
        ["qos-group", group, "dscp", list, ..] => {
            ranges::dscps(&[list]).zip(class(group)).map(|(set, class)| ClassRule::by_dscp(set, class))
        }
        ["qos-group", group, "dot1p", list, ..] => {
            ranges::priorities(&[list]).zip(class(group)).map(|(set, class)| ClassRule::by_pcp(set, class))
        }
        _ => None,
    };
    Some(rule.unwrap_or_else(|| ClassRule::otherwise(notes.unread(&line.origin))))
}
