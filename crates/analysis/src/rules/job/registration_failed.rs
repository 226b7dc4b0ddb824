use rocectl_model::Severity;
use rocectl_model::job::FailureKind;

use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage};
use crate::job::diagnosis;

pub(super) const RULE: Rule = Rule {
    id: "registration-failed",
    summary: "The job could not register memory or make a queue, and the cause is open",
    manual: "\
Registering a buffer or making a queue pins memory, and the errno tells the causes apart. \"Cannot allocate
memory\" nearly always means the locked-memory limit of the launched process. \"Bad address\" means a buffer
that cannot be pinned, such as a GPU's without a peer-memory driver. \"Invalid argument\" and \"Operation not
supported\" mean a flag, a size or a kind of memory that the driver does not take. None is the network's doing.

When another rule finds the cause, this one stays silent.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["memlock-low", "gpudirect-off", "iommu-translates"],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    if recorder.causes().is_empty() {
        diagnosis::report(
            context,
            recorder,
            &[FailureKind::Pinning, FailureKind::Unpinnable, FailureKind::Resource],
            Severity::Error,
        );
    }
}
