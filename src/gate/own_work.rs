//! Keeps a task's own job from counting as evidence against that task.
//!
//! A worker's commits make its task look done, and a worker that revives a dead service makes the
//! task's premise false. Neither means that the task is stale.

use super::Gate;
use crate::model::{Entry, Finding, NumberedRecord, RunOutcome, Verdict};

impl Gate<'_> {
    /// Whether a record is of a kind that a job can cause, and appeared after the task's current or
    /// last job began.
    pub(super) fn may_be_own_work(&self, entry: &Entry, numbered: &NumberedRecord) -> bool {
        if !numbered.record.kind.rules().may_be_own_work {
            return false;
        }
        let records_before = match self.snapshot.jobs.get(&entry.key) {
            Some(job) => Some(job.records_before),
            None => {
                let state = self.snapshot.task_state(entry.key);
                state.last_job().map(|job| job.records_before)
            }
        };
        records_before.is_some_and(|before| numbered.first_number > before)
    }

    /// Whether a record is the tick of this very task, or its worker's report.
    pub(super) fn is_own_record(&self, entry: &Entry, numbered: &NumberedRecord) -> bool {
        let record = &numbered.record;
        record.id == entry.task.id
            && record.file == entry.task.file
            && self.snapshot.approved_work(entry).is_some()
    }

    /// Drops or weakens a finding whose evidence may all come from the task's own job.
    pub(super) fn without_own_work(&self, entry: &Entry, finding: Finding) -> Option<Finding> {
        if !matches!(finding.verdict, Verdict::Done | Verdict::PremiseFalse) {
            return Some(finding);
        }
        // That approved work is done is what its tick says too.
        if finding.verdict == Verdict::Done && self.snapshot.approved_work(entry).is_some() {
            return None;
        }
        let cited = || {
            finding
                .evidence
                .iter()
                .map(|evidence| self.snapshot.records.get(evidence.revision))
        };
        let is_own_work = |numbered: &NumberedRecord| self.may_be_own_work(entry, numbered);
        if !cited().all(|numbered| numbered.is_some_and(is_own_work)) {
            return Some(finding);
        }
        let runs = self
            .snapshot
            .jobs
            .get(&entry.key)
            .map_or(&[][..], |job| &job.runs);
        let may_have_done_it = runs.iter().any(|run| {
            matches!(
                run.outcome(),
                None | Some(RunOutcome::Done | RunOutcome::AlreadyDone)
            )
        });
        if may_have_done_it || self.snapshot.queued_work(entry).is_some() {
            None
        } else if cited()
            .flatten()
            .all(|numbered| numbered.record.kind.rules().is_history)
        {
            let reason =
                format!("{}, but that may be its own unfinished job", finding.reason).into();
            Some(Finding {
                verdict: Verdict::Unsure,
                reason,
                ..finding
            })
        } else {
            Some(finding)
        }
    }
}
