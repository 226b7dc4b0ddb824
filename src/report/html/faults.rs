//! Which finding to show on each device and link.

use std::cmp::Reverse;
use std::collections::HashMap;

use rocectl_analysis::topology::{End, Topology};
use rocectl_model::{Finding, Severity, Subject};

/// The greatest is the one to show: the most severe, and then the rarest, so that a fault on one link is
/// not lost under a fault on all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub severity: Severity,
    subjects: Reverse<usize>,
    /// Causes come before symptoms.
    index: Reverse<usize>,
}

impl Mark {
    /// The finding's place in the report, from 1.
    pub fn number(self) -> usize {
        self.index.0 + 1
    }
}

pub struct Faults {
    pub nodes: Vec<Option<Mark>>,
    pub links: Vec<Option<Mark>>,
}

impl Faults {
    pub fn new(findings: &[Finding], topology: &Topology<'_>) -> Self {
        let mut marks: HashMap<(&str, Option<&str>), Option<Mark>> = HashMap::new();
        for (index, finding) in
            findings.iter().enumerate().filter(|(_, finding)| finding.severity > Severity::Info)
        {
            let mark = Some(Mark {
                severity: finding.severity,
                subjects: Reverse(finding.subjects.len()),
                index: Reverse(index),
            });
            for subject in &finding.subjects {
                for port in [None, subject.port.as_deref()] {
                    let worst = marks.entry((&subject.device, port)).or_default();
                    *worst = mark.max(*worst);
                }
            }
        }
        let mark = |node: usize, port| {
            let name = Some(topology.nodes[node].name).filter(|name| !name.is_empty());
            marks.get(&(name.unwrap_or(Subject::UNKNOWN_DEVICE), port)).copied().flatten()
        };
        let at_ends = |ends: [_; 2]| {
            ends.into_iter().filter_map(|end: End| mark(end.node, Some(topology.port_name(end)))).max()
        };
        Self {
            nodes: (0..topology.nodes.len()).map(|node| mark(node, None)).collect(),
            links: topology.links.iter().map(|link| at_ends(link.ends)).collect(),
        }
    }
}
