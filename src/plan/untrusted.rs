//! Keeps what git has changed, and no person has accepted, from starting or closing a task.

use super::{Planner, RowAction, hold};
use crate::{
    gate::{Assessment, Gate},
    model::{Entry, RecordNumber, Snapshot, TaskIx, Verdict},
};

/// The gate's assessment of a task. Evidence that is only on someone else's branch can cast doubt,
/// but can't close it.
pub fn assess(snapshot: &Snapshot, gate: &Gate, index: TaskIx, needed: RecordNumber) -> Assessment {
    let mut assessment = gate.assess(index, needed);
    let finding = &mut assessment.finding;
    let is_branch_only = |evidence| {
        snapshot
            .untrusted
            .is_branch_only(evidence, &snapshot.records)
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

impl Planner<'_> {
    pub(super) fn assess(&self, index: TaskIx, needed: RecordNumber) -> Assessment {
        assess(self.snapshot, self.gate, index, needed)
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
