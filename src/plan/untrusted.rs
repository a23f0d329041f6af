//! Keeps what git has changed, and no person has accepted, from starting or closing a task.

use super::{Planner, RowAction, hold};
use crate::{
    gate::Assessment,
    model::{Entry, RecordNumber, TaskIx, Verdict},
};

impl Planner<'_> {
    /// The gate's assessment of a task. Evidence that is only on someone else's branch can cast
    /// doubt, but can't close it.
    pub(super) fn assess(&self, index: TaskIx, needed: RecordNumber) -> Assessment {
        let mut assessment = self.gate.assess(index, needed);
        let finding = &mut assessment.finding;
        let is_branch_only = |evidence| {
            self.snapshot
                .untrusted
                .is_branch_only(evidence, &self.snapshot.records)
        };
        if finding.verdict.is_stale() && finding.evidence.iter().any(is_branch_only) {
            finding.verdict = Verdict::Unsure;
            finding.reason = format!(
                "{}, but only on the branch that is checked out",
                finding.reason
            )
            .into();
        }
        assessment
    }

    pub(super) fn by_untrusted_change(&self, entry: &Entry) -> Option<RowAction> {
        self.snapshot
            .untrusted
            .holds
            .get(&entry.key)
            .cloned()
            .map(hold)
    }
}
