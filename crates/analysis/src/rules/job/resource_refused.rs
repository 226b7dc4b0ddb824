use rocectl_model::Severity;
use rocectl_model::job::{FailureKind, Symptom};

use crate::engine::{Check, Context, Coverage, Recorder, Rule, Stage};
use crate::job::diagnosis;

pub(super) const RULE: Rule = Rule {
    id: "resource-refused",
    summary: "The job could not create a queue or open its NIC, and the cause is open",
    manual: "\
Before it sends anything, a program opens the device and creates its queue pairs and completion queues. Queues are
pinned, so \"Cannot allocate memory\" usually means the locked-memory limit of the launched process. \"Invalid
argument\" and \"Operation not supported\" mean a size or a kind of queue that the NIC does not offer. A NIC also
runs out of queues, doorbell pages and its own memory. None is the network's doing.

When another rule finds the cause, this one stays silent.",
    stage: Stage::Symptom,
    coverage: Coverage::Optional,
    explained_by: &["memlock-low", "gpudirect-off", "iommu-translates"],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    use FailureKind::{Pinning, Resource, Unpinnable};
    let is_own = |it: &Symptom| matches!(it.kind, Pinning | Unpinnable | Resource) && !it.is_of_registration;
    if recorder.causes().is_empty() {
        diagnosis::report_where(context, recorder, is_own, Severity::Error);
    }
}
