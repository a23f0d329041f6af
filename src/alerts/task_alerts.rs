//! The alerts about single tasks: those that need a person, and those that have just been closed.
//! A private task raises none.

use chrono::TimeDelta;

use super::{
    Alert, AlertInputs,
    conditions::FILE_GRACE,
    ids::{approval_id, stable_timestamp, task_generation, waiting_id},
    message::SUBJECT_CHARACTERS,
};
use crate::{
    flow::StepPrompt,
    model::{
        DecidedBy, Digest, Entry, Finding, JobOutcomeKind, Notice, NoticeButtons, Output, Proposal,
        ProposalId, Run, Status, Topic,
        text::{excerpt, has_private_tag},
    },
    plan::{Need, PendingApproval, Row, advice_after_cancelled, choices_for_proposal},
};

/// A task that was closed longer ago than this is not reported.
const OLDEST_REPORTED_CLOSE: TimeDelta = TimeDelta::days(7);

impl AlertInputs<'_> {
    /// The alerts for the tasks and proposals that wait for a person.
    pub fn needs(&self) -> impl Iterator<Item = Alert> {
        let tasks = self.plan.rows.iter().filter_map(|row| self.need(row));
        let proposals = self.snapshot.proposals.iter();
        tasks.chain(proposals.filter_map(|(id, proposal)| self.proposal(*id, proposal)))
    }

    fn need(&self, row: &Row) -> Option<Alert> {
        let entry = &self.snapshot.board[row.task];
        if entry.task.attributes.private {
            return None;
        }
        let need = row.need(self.snapshot)?;
        let mut alert = self.describe_need(row, need)?;
        let item = waiting_id(self.snapshot, self.policy, row);
        let choices = need.choices(entry.key, &self.plan.finished);
        alert.notice.buttons = Some(NoticeButtons::new(item, choices));
        Some(alert)
    }

    fn proposal(&self, id: ProposalId, proposal: &Proposal) -> Option<Alert> {
        let task = proposal
            .task()
            .and_then(|task| self.snapshot.board.get(task));
        if task.is_some_and(|it| it.task.attributes.private) || has_private_tag(&proposal.text) {
            return None;
        }
        let next = format!("`autopilot approve {id}` accepts it.");
        let choices = choices_for_proposal(proposal.kind);
        let notice = Notice {
            id: proposal.digest(),
            at: self.now.to_utc(),
            topic: Topic::Approval,
            task: Some(id.to_string()),
            subject: proposal.text.clone(),
            // A subject is cut shorter than a line, and no one should accept what they have not read.
            lines: [
                proposal.text.chars().skip(SUBJECT_CHARACTERS - 1).collect(),
                proposal.description(),
                next,
            ]
            .into(),
            buttons: Some(NoticeButtons::new(proposal.digest(), choices)),
        };
        Some(Alert {
            notice,
            min_duration: TimeDelta::zero(),
        })
    }

    fn describe_need(&self, row: &Row, need: Need) -> Option<Alert> {
        let entry = &self.snapshot.board[row.task];
        let task = &entry.task.id;
        let see_why = || format!("`autopilot why {task}` has the rest.");
        match need {
            Need::Approval(_) => self.approval(row),
            Need::Doubt => Some(self.doubt(row, "lets it go on")),
            Need::DoubtAfterJob => Some(self.doubt(row, "leaves it waiting")),
            Need::Answer => self.job_end(
                entry,
                Topic::Question,
                format!("`autopilot answer {task} TEXT` replies."),
            ),
            Need::FalsePremise => self.job_end(entry, Topic::Question, see_why()),
            Need::Review | Need::Failure => self.job_end(entry, Topic::Failed, see_why()),
            Need::Clarification => {
                let revision = entry.task.revision.to_string();
                let id = Digest::of(["vague", &task_generation(self.snapshot, entry), &revision]);
                let next = format!("`autopilot answer {task} TEXT` replies.");
                Some(self.task_alert(
                    entry,
                    id,
                    Topic::Question,
                    vec![row.reason.to_string(), next],
                ))
            }
            Need::OldClaim => {
                let id = Digest::of(["claim", &task_generation(self.snapshot, entry), &row.reason]);
                Some(self.task_alert(entry, id, Topic::Question, vec![row.reason.to_string()]))
            }
            Need::OpenAgain => {
                let id = Digest::of(["open again", &task_generation(self.snapshot, entry)]);
                Some(self.task_alert(entry, id, Topic::Question, vec![row.reason.to_string()]))
            }
            Need::AfterCancelled(other) => {
                let generation = task_generation(self.snapshot, entry);
                let other_id = &self.snapshot.board[other].task.id;
                let id = Digest::of(["after cancelled", &generation, other_id]);
                let advice = advice_after_cancelled(self.snapshot, other);
                let lines = vec![row.reason.to_string(), advice];
                Some(self.task_alert(entry, id, Topic::Question, lines))
            }
            // The person did this themselves.
            Need::Stopped | Need::Marked => None,
        }
    }

    fn doubt(&self, row: &Row, what_keep_does: &str) -> Alert {
        let entry = &self.snapshot.board[row.task];
        let finding = &row.assessment.finding;
        let task = &entry.task.id;
        let cited_record = finding.evidence.first().map_or("", |cited| &cited.record);
        let next = format!(
            "`autopilot close {task}` drops it, and `autopilot keep {task}` {what_keep_does}."
        );
        let id = Digest::of([
            "doubt",
            &task_generation(self.snapshot, entry),
            cited_record,
        ]);
        self.task_alert(
            entry,
            id,
            Topic::Question,
            vec![row.reason.to_string(), quotation(finding), next],
        )
    }

    fn approval(&self, row: &Row) -> Option<Alert> {
        let id = approval_id(self.snapshot, self.policy, row)?;
        let entry = &self.snapshot.board[row.task];
        let mut lines = vec![entry.task.notes.clone(), row.reason.to_string()];
        if matches!(
            row.pending_approval,
            Some(PendingApproval::Close | PendingApproval::Export)
        ) {
            lines.extend([
                quotation(&row.assessment.finding),
                "Approving closes it, and rejecting keeps it.".into(),
            ]);
        }
        if self.plan.finished.can_be_merged(entry.key) {
            let job = self.snapshot.task_state(entry.key).last_job();
            lines.extend(job.map(|job| job.outcome.cause.clone()));
            let all = self
                .plan
                .finished
                .with_prerequisites(self.snapshot, [entry.key]);
            let others = all.into_iter().filter(|&task| task != entry.key);
            let ids = others.filter_map(|task| Some(&*self.snapshot.board.get(task)?.task.id));
            let ids = excerpt(&ids.collect::<Vec<_>>().join(", "), 200);
            lines.extend((!ids.is_empty()).then(|| format!("Merging it merges {ids} too.")));
        }
        let inputs = row
            .step_to_approve(self.snapshot, self.policy)
            .into_iter()
            .flat_map(StepPrompt::sources);
        lines.extend(inputs.flat_map(|(_, run)| describe_input(run)));
        Some(self.task_alert(entry, id, Topic::Approval, lines))
    }

    /// An alert about how the task's last job ended. `next` tells the person what to do.
    fn job_end(&self, entry: &Entry, topic: Topic, next: String) -> Option<Alert> {
        let job = self.snapshot.task_state(entry.key).last_job()?;
        Some(self.once_written(entry, topic, vec![job.outcome.cause.clone(), next]))
    }

    /// The alert for a task that the gate has closed, or that was ticked for a finished job.
    pub(super) fn close(&self, entry: &Entry) -> Option<Alert> {
        let state = self.snapshot.task_states.get(&entry.key)?;
        let status = self.snapshot.status(entry);
        if entry.task.attributes.private
            || !status.is_closed()
            || self.snapshot.jobs.contains_key(&entry.key)
        {
            return None;
        }
        let oldest = self.since.max(self.now.to_utc() - OLDEST_REPORTED_CLOSE);
        let oldest_day = oldest.with_timezone(self.now.offset()).date_naive();
        match (state.close_info(), state.last_job()) {
            (Some(close_info), _)
                if close_info.finding.source != DecidedBy::Person && close_info.at >= oldest =>
            {
                let undo = format!("`autopilot keep {}` undoes that.", entry.task.id);
                let lines = vec![
                    close_info.finding.reason.to_string(),
                    quotation(&close_info.finding),
                    undo,
                ];
                Some(self.once_written(entry, Topic::Closed, lines))
            }
            (None, Some(job))
                if job.outcome.kind == JobOutcomeKind::Done
                    && status == Status::Done
                    && job.day >= oldest_day =>
            {
                Some(self.once_written(entry, Topic::Done, vec![job.outcome.cause.clone()]))
            }
            _ => None,
        }
    }

    /// An alert about a change of a task's marker. It waits a little for the list to show the
    /// change, and carries a warning if the list still does not.
    fn once_written(&self, entry: &Entry, topic: Topic, lines: Vec<String>) -> Alert {
        let state = self.snapshot.task_state(entry.key);
        let closed_at = state
            .close_info()
            .map(|close_info| stable_timestamp(self.snapshot, close_info.at));
        let id = Digest::of([
            format!("{topic:?} {}", closed_at.unwrap_or(0)),
            task_generation(self.snapshot, entry),
        ]);
        let mut alert = self.task_alert(entry, id, topic, lines);
        let pending_edit = self.snapshot.edit(entry);
        let changes_marker =
            pending_edit.is_some_and(|edit| edit.change.status != entry.task.status);
        if changes_marker && !entry.task.status.is_closed() {
            alert.min_duration = FILE_GRACE;
            alert.notice.lines.push(format!(
                "Warning: {} does not show this yet; it could not be written.",
                entry.task.file
            ));
        }
        alert
    }

    fn task_alert(&self, entry: &Entry, id: Digest, topic: Topic, mut lines: Vec<String>) -> Alert {
        // A worker's summary can be private though its task is not.
        lines.retain(|line| !has_private_tag(line));
        let task = Some(entry.task.id.clone());
        let subject = entry.task.title.clone();
        let notice = Notice {
            id,
            at: self.now.to_utc(),
            topic,
            task,
            subject,
            lines,
            buttons: None,
        };
        Alert {
            notice,
            min_duration: TimeDelta::zero(),
        }
    }
}

/// What a run said and left, for a person who is to approve its use.
fn describe_input(run: &Run) -> [String; 2] {
    let Some(report) = run.end.as_ref().map(|end| &end.report) else {
        return Default::default();
    };
    let outputs: Vec<_> = report.outputs.iter().map(Output::to_string).collect();
    let outputs = if outputs.is_empty() {
        String::new()
    } else {
        format!("It left: {}", outputs.join("; "))
    };
    [
        format!("Input: {} ({}) {}", run.step, run.id, report.summary),
        outputs,
    ]
}

fn quotation(finding: &Finding) -> String {
    finding
        .evidence
        .first()
        .map(|cited| cited.citation(usize::MAX))
        .unwrap_or_default()
}
