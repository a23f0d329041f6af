//! Holds what a person must allow. An approval names exactly what it allows. It can expire, and
//! waiting never counts as one.

use super::{PendingApproval, Planner, Policy, Row, RowAction, hold};
use crate::{
    flow::{RunHistory, StepPrompt, is_exported},
    model::{Digest, Entry, Finding, Records, Snapshot, Work, text::mentions},
};

impl Planner<'_> {
    /// Holds a task that needs approval as it reads now. A job that has already worked on these
    /// words needs no second approval.
    pub(super) fn unapproved_task(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        if self.has_worked_on_these_words(entry) {
            return None;
        }
        let why = self.why_approval_is_needed(entry, row)?;
        let subject = entry.revision_in_context();
        self.hold_unless_approved(entry, row, PendingApproval::Start, subject, &why)
    }

    fn why_approval_is_needed(&self, entry: &Entry, row: &Row) -> Option<String> {
        if row.assessment.work == Work::Risky {
            return Some("it may destroy data, spend money or publish".into());
        }
        let board = &self.snapshot.board;
        for word in &self.policy.approval_words {
            if board
                .lineage(entry)
                .any(|entry| mentions(&entry.task.text(), word))
            {
                return Some(format!("the word `{word}` needs approval"));
            }
        }
        let job = self.snapshot.jobs.get(&entry.key);
        let flow = self.policy.flow_of(board, entry, job).ok()?;
        flow.approve
            .then(|| format!("the flow `{}` needs approval", flow.name))
    }

    /// Holds a step that needs approval for each of its runs.
    pub(super) fn unapproved_step(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        step: usize,
    ) -> Option<RowAction> {
        let job = self.snapshot.jobs.get(&entry.key);
        let flow = self.policy.flow_of(&self.snapshot.board, entry, job).ok()?;
        let contract = &flow.steps[step].contract;
        if !contract.approve {
            return None;
        }
        let runs = job.map_or(&[][..], |job| &job.runs);
        let subject = flow.subject(step, entry.revision_in_context(), RunHistory(runs));
        let why = format!("its step `{}` needs approval", contract.name);
        self.hold_unless_approved(
            entry,
            row,
            PendingApproval::Step { step, subject },
            subject,
            &why,
        )
    }

    fn hold_unless_approved(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        pending: PendingApproval,
        subject: Digest,
        why: &str,
    ) -> Option<RowAction> {
        let grant = self
            .snapshot
            .task_state(entry.key)
            .approved()
            .iter()
            .find(|grant| grant.subject == subject);
        if let Some(grant) = grant
            && grant.until > self.now
        {
            self.wake_at(grant.until);
            return None;
        }
        row.pending_approval.get_or_insert(pending);
        let lapsed = if grant.is_some() {
            ", and the last approval has expired"
        } else {
            ""
        };
        Some(hold(format!(
            "{why}{lapsed}; `autopilot approve {}` allows it",
            entry.task.id
        )))
    }
}

impl Row {
    /// The step that awaits approval, in its place in the job.
    pub fn step_to_approve<'a>(
        &self,
        snapshot: &'a Snapshot,
        policy: &'a Policy,
    ) -> Option<StepPrompt<'a>> {
        let Some(PendingApproval::Step { step, .. }) = self.pending_approval else {
            return None;
        };
        let entry = &snapshot.board[self.task];
        let job = snapshot.jobs.get(&entry.key);
        let flow = policy.flow_of(&snapshot.board, entry, job).ok()?;
        Some(StepPrompt {
            flow,
            step: &flow.steps[step],
            history: RunHistory(job.map_or(&[], |job| &job.runs)),
        })
    }

    /// Names exactly what `approve` would allow, if the task is waiting for that.
    pub fn subject(&self, snapshot: &Snapshot) -> Option<Digest> {
        let entry = &snapshot.board[self.task];
        Some(match self.pending_approval? {
            PendingApproval::Start => entry.revision_in_context(),
            PendingApproval::Step { subject, .. } => subject,
            PendingApproval::Work => {
                Digest::of(snapshot.unmerged(entry).map(|work| &work.branch.head))
            }
            PendingApproval::Close | PendingApproval::Export => {
                let cited = self
                    .assessment
                    .finding
                    .evidence
                    .iter()
                    .map(|evidence| evidence.revision);
                Digest::of(
                    cited
                        .chain([entry.revision_in_context()])
                        .map(Digest::to_bytes),
                )
            }
        })
    }
}

/// Whether a finding cites a decision that a flow exported. That is a worker's word, which closes
/// nothing by itself.
pub(super) fn rests_on_export(records: &Records, finding: &Finding) -> bool {
    finding
        .evidence
        .iter()
        .filter_map(|evidence| records.get(evidence.revision))
        .any(|numbered| is_exported(&numbered.record))
}
