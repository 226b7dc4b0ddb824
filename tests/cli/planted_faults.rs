//! Generated fabrics: a healthy one gives no finding, and a planted fault gives its own alone, in its place.

use proptest::prelude::*;
use rocectl_analysis::engine::{Options, ReportVerdict, check};
use rocectl_model::Severity;

use crate::generated::{Design, Fault, Planted, Shape};
use crate::support::seeded;

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_healthy_fabric_gives_no_finding(shape in Shape::any()) {
        let report = check(&Design::healthy(&shape).read(), &Options::default());
        prop_assert!(report.findings.is_empty(), "{:#?}", report.findings);
        prop_assert_eq!(report.verdict, ReportVerdict::Ok, "{:#?}", report.undecided);
    }
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn each_fault_is_reported_once_and_on_its_port(shape in Shape::any(), choice in 0..1000usize) {
        for (offset, fault) in Fault::ALL.into_iter().enumerate() {
            let mut design = Design::healthy(&shape);
            let Planted { rule, at } = design.plant(fault, choice + offset);
            let mut findings = check(&design.read(), &Options::default()).findings;
            findings.retain(|finding| finding.severity > Severity::Info);
            // The links that are shut down to make a deadlock are a finding of their own.
            findings.retain(|finding| fault != Fault::Deadlock || finding.rule != "link-down");
            prop_assert!(findings.iter().all(|finding| finding.rule == rule), "{fault:?}: {findings:#?}");
            let subjects: Vec<_> = findings.iter().flat_map(|finding| &finding.subjects).collect();
            let most = if fault == Fault::Deadlock { 4 } else { 2 };
            prop_assert!(subjects.len() <= most, "{fault:?}: {findings:#?}");
            // Any of the first spine's ports may be on the cycle that is printed.
            let is_on_cycle = fault == Fault::Deadlock && subjects.iter().any(|subject| subject.device == design.names(at).0);
            prop_assert!(is_on_cycle || subjects.iter().any(|subject| design.is_at(at, subject)), "{fault:?} at {:?}: {findings:#?}", design.names(at));
        }
    }
}
