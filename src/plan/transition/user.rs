//! What follows when a person ticks or edits a task by hand, or asks for it to run or to stop.

use super::{Lifecycle, Transition};
use crate::{
    flow::Remedy,
    model::{
        Digest, EventKind, Job, JobId, JobOutcome, JobOutcomeKind, PastAnswer, Run, StateChange,
        Status, TaskIx, TaskKey,
    },
};

impl Lifecycle<'_> {
    /// A person has ticked a task whose job [awaits a retry](Job::awaits_retry). The job ends, and
    /// the tick stands. A tick at any other time of a job changes nothing, so it skips no check.
    pub fn tick_between_attempts(
        &self,
        index: TaskIx,
        job: &Job,
        last_revision: Option<Digest>,
    ) -> Transition {
        let cause = "you ticked it between attempts";
        let entry = &self.snapshot.board[index];
        Transition {
            event: Some(self.event(entry, EventKind::Stopped, cause)),
            ..self.withdraw_job(job, cause, last_revision)
        }
    }

    /// A task that has no job has been ticked, and had the status `was` before. If we had closed it
    /// as cancelled, the person's word that it is done replaces our close.
    pub fn tick_without_job(&self, index: TaskIx, was: Status) -> Option<Transition> {
        let entry = &self.snapshot.board[index];
        let close_info = self.snapshot.task_state(entry.key).close_info()?;
        let was_cancelled = close_info.finding.verdict.closing_status() == Status::Cancelled;
        // Where a list has no marker for cancelled, our own close is written as a tick.
        let may_be_our_tick = was != Status::Cancelled
            && (self.snapshot.edits.contains_key(&entry.key) || entry.task.our_note.is_some());
        (was_cancelled && !may_be_our_tick).then(|| Transition::forget_close(entry.key))
    }

    /// A person has changed a task's words, so a judge's failure on the old ones is forgotten.
    pub fn reword(&self, index: TaskIx) -> Option<Transition> {
        let task = self.snapshot.board[index].key;
        let has_backoff = self.snapshot.judge_backoffs.tasks.contains_key(&task);
        has_backoff.then(|| Transition {
            clears_judge_backoff: true,
            ..Transition::of(task)
        })
    }

    /// `autopilot dispatch`: puts a task first in line. A job that it has must have no live run,
    /// and ends, so that the next has a fresh budget of attempts.
    pub fn dispatch(&self, index: TaskIx, last_revision: Option<Digest>) -> Transition {
        let entry = &self.snapshot.board[index];
        let job = self.snapshot.jobs.get(&entry.key);
        let mut transition = match job {
            Some(job) => self.withdraw_job(job, "you started it afresh", last_revision),
            None => Transition::of(entry.key),
        };
        transition.state_changes.extend(self.forget_last_end());
        transition.state_changes.push(StateChange::Request {
            revision: entry.task.revision,
        });
        // Our own `[~]` would pass for someone else's once its job is gone.
        let mut status = self.snapshot.status(entry);
        if job.is_some() || !status.is_open() {
            status = Status::Open;
        }
        Transition {
            edit: Some(self.edit(entry, status, None)),
            event: Some(self.event(entry, EventKind::Command, "asked to start now")),
            clears_judge_backoff: true,
            ..transition
        }
    }

    /// What a task's last job needs in order to go on, or `None` if it has no job that can.
    pub fn remedy(&self, index: TaskIx) -> Option<Remedy> {
        let entry = &self.snapshot.board[index];
        if self.snapshot.jobs.contains_key(&entry.key) || self.snapshot.status(entry).is_closed() {
            return None;
        }
        let outcome = &self.snapshot.task_state(entry.key).last_job()?.outcome;
        match outcome.kind {
            JobOutcomeKind::NeedsInput => Some(Remedy::AskPerson),
            JobOutcomeKind::Failed | JobOutcomeKind::Cancelled => {
                Some(outcome.code.map_or(Remedy::Rerun, Remedy::of))
            }
            _ => None,
        }
    }

    /// `autopilot answer`: keeps the answer to a question of this `job`, or else of a judge.
    pub fn keep_answer(
        &self,
        index: TaskIx,
        job: Option<JobId>,
        question: &str,
        text: &str,
    ) -> Transition {
        let entry = &self.snapshot.board[index];
        let answer = PastAnswer {
            revision: entry.task.revision,
            job,
            question: question.to_owned(),
            text: text.trim().to_owned(),
        };
        Transition {
            state_changes: vec![StateChange::Answer(answer)],
            event: Some(self.event(entry, EventKind::Command, format!("answered: {text}"))),
            ..Transition::of(entry.key)
        }
    }

    /// `autopilot recover` and `answer`: the task's last job is live again, so its end is
    /// forgotten.
    pub fn resume_job(&self, index: TaskIx) -> Transition {
        Transition {
            state_changes: self.forget_last_end(),
            ..self.mark(&self.snapshot.board[index], Status::InProgress)
        }
    }
}

impl Transition {
    /// `autopilot cancel`: stops a task's job. The task then waits for a person.
    pub fn cancel_job(task: TaskKey) -> Self {
        let outcome = JobOutcome::new(JobOutcomeKind::Cancelled, "you cancelled it");
        Self::stop_job(task, outcome)
    }

    /// A person has given up a run whose node can't be reached. Its job stops, since the run may
    /// still be doing the work. `name` is what they called the run.
    pub fn abandon_run(run: &Run, name: &str) -> Self {
        let cause = format!(
            "you gave up {name}, which may still be running on {}",
            run.node
        );
        Self::stop_job(run.task, JobOutcome::new(JobOutcomeKind::Cancelled, cause))
    }
}
