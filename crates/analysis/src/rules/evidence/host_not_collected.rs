use rocectl_model::Subject;
use rocectl_model::text::{join, shell_word};

use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage, Undecided};

pub(super) const RULE: Rule = Rule {
    id: "host-not-collected",
    summary: "A host's snapshot could not be taken",
    manual: "\
`rocectl snapshot --hosts` leaves a note in place of the snapshot of each host that it could not reach or
read. Such a host is undecided and not fine, even if the folder still holds older evidence about it.

Collect it again, or delete the note if the host is out of service.",
    stage: Stage::Evidence,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    for host in &context.fabric.hosts {
        let Some(reason) = host.system.collection_failure.value() else { continue };
        let reason = format!("its snapshot could not be taken: {}", without_name(reason, &host.name));
        let next = format!("rocectl snapshot --hosts {} -o DIR", shell_word(&host.name));
        recorder.record(Subject::device(&host.name), Err(Undecided::new(reason, next)));
    }
}

/// ssh names the host in its errors, which would keep hosts that failed alike from folding.
fn without_name(reason: &str, host: &str) -> String {
    let word = |word: &str| match word.trim_end_matches(':').rsplit('@').next() {
        Some(name) if name == host && !host.is_empty() => word.replace(host, "HOST"),
        _ => word.to_owned(),
    };
    join(reason.split(' ').map(word), " ")
}

#[cfg(test)]
mod tests {
    use rocectl_model::host::Host;
    use rocectl_model::{Fabric, Fact, Origin};

    use crate::engine::{Options, ReportVerdict, check};

    #[test]
    fn hosts_that_failed_alike_are_one_open_question() {
        let failed = |name: &str| {
            let mut host = Host::named(name);
            let reason = format!("ssh: connect to host {name} port 22: Connection refused");
            host.system.collection_failure = Fact::new(reason, Origin::new("f", None, ""));
            host
        };
        let report = check(
            &Fabric { hosts: vec![failed("n"), failed("gpu-2")], ..Fabric::default() },
            &Options::default(),
        );
        let open: Vec<_> = report.undecided.iter().map(|it| (it.rule.as_str(), it.subjects.len())).collect();
        assert_eq!((report.verdict, open), (ReportVerdict::Incomplete, vec![("host-not-collected", 2)]));
    }
}
