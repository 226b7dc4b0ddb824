use rocectl_model::Severity;
use rocectl_model::job::FailureKind;

use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage, Undecided};
use crate::job::diagnosis;
use crate::job::timeline::{Reports, Timeline};

pub(super) const RULE: Rule = Rule {
    id: "failure-unexplained",
    summary: "The job failed, and nothing shows why",
    manual: "\
A log shows a failure that no signature explains, or only what a process sees when another has failed or
stalled: a closed connection, a flushed request, a watchdog's timeout. A ticket may only say that the job hangs.
The rule quotes the first such line, and ranks what usually lies behind it.

It is an error where RDMA has a part in it, as with a flushed request or a crash in an RDMA library. Otherwise it
is a warning, and the verdict is `incomplete`.

It is silent when any other rule accounts for the job's failure. A failure on another day does not, and nor does
one outside the network that came only after the unexplained message.",
    stage: Stage::Symptom,
    coverage: Coverage::Essential,
    explained_by: &["verbs-library-missing", "verbs-provider-unusable", "verbs-device-hidden", "port-unusable", "device-list-wrong", "rdma-not-used", "memlock-low", "gpudirect-off", "gid-index-empty", "gid-not-routable", "gid-index-differs", "link-went-down"],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let timeline = Timeline::of(context);
    let open =
        || timeline.0.iter().filter(|reports| reports.symptom().severity.is_none() && !reports.is_primary());
    let Some(first) = open().next() else { return };
    let telling = open().min_by_key(|it| (!it.symptom().is_of_rdma, it.symptom().is_vague)).unwrap_or(first);
    if !recorder.causes().is_empty() || timeline.0.iter().any(|other| accounts_for(other, telling)) {
        return;
    }
    let severity = if telling.symptom().is_of_rdma { Severity::Error } else { Severity::Warning };
    let fault = diagnosis::explain(context, &timeline, telling, severity);
    recorder.record_with(|| telling.subjects(), fault.quote([first.first().origin]).into());
    let question = Undecided::new(
        "the cause of the job's failure was not seen",
        "rocectl snapshot -o HOST.tar.gz -- COMMAND",
    );
    recorder.record_with(|| telling.subjects(), Err(question));
}

fn accounts_for(known: &Reports<'_>, open: &Reports<'_>) -> bool {
    let (symptom, is_local) = (open.symptom(), known.symptom().kind == FailureKind::Local);
    let is_unexplained = symptom.kind == FailureKind::Unexplained;
    // Programs log exceptions that they survive, so one accounts only for the end of a process.
    let is_slight = is_local && known.symptom().is_vague && (is_unexplained || !symptom.is_vague);
    let may_be_its_effect =
        is_unexplained && (symptom.is_of_rdma || is_local && !symptom.is_vague) && open.precedes(known);
    known.is_primary() && !is_slight && !may_be_its_effect && !known.is_of_another_day(open)
}
