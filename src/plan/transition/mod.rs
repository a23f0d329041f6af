//! The rules of a task's life: what each event does to its state, its marker and its job.
//!
//! Each rule is a pure function that returns a [`Transition`]. The planner's effects and a person's
//! commands use the same rules, and `session::store_transition` stores what they return.

mod approval;
mod branch;
mod close;
mod job_end;
mod keep;
mod start;
mod user;

use chrono::{DateTime, FixedOffset};

pub use self::{
    approval::Rejection,
    job_end::unexported_outcome,
    keep::{KeepError, KeepOutcome},
    start::RunStart,
};
use super::Policy;
use crate::model::{
    Change, Edit, Entry, Event, EventKind, JobId, JobOutcome, Note, NoteKind, Snapshot,
    StateChange, Status, TaskKey, Time, secrets::redact,
};

/// Everything that is to be stored about one event in a task's life.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use = "a transition does nothing until it is stored"]
pub struct Transition {
    pub task: TaskKey,
    /// They are applied in this order.
    pub state_changes: Vec<StateChange>,
    /// The task's new marker and note.
    pub edit: Option<Edit>,
    pub job_change: Option<JobChange>,
    pub event: Option<Event>,
    /// A person's own verdict on the task, which is kept to measure judges by.
    pub user_verdict: Option<UserVerdict>,
    /// The judges are to be asked about the task again at once, although they last failed on it.
    pub clears_judge_backoff: bool,
    /// What follows for its subtasks.
    pub subtasks: Vec<Transition>,
}

/// What happens to a task's live job.
#[derive(Clone, Debug, PartialEq)]
pub enum JobChange {
    /// The job, if there is one, ends with this outcome once its runs have been stopped.
    Stop(JobOutcome),
    /// The job, which has no live run, ends now.
    End(JobId, JobOutcome),
}

/// What a person made of a task that the gate spoke against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserVerdict {
    Stale,
    Alive,
}

/// What the rules read. Its methods, in the files of this folder, are the rules.
#[derive(Clone, Copy)]
pub struct Lifecycle<'a> {
    pub snapshot: &'a Snapshot,
    pub policy: &'a Policy,
    /// With the user's offset, which decides the date of a note.
    pub now: DateTime<FixedOffset>,
}

/// The kind and the text of the note that goes with a marker. Without one, our note is removed.
type NoteText<'a> = Option<(NoteKind, &'a str)>;

impl Transition {
    /// A transition that changes nothing, to be filled in.
    fn of(task: TaskKey) -> Self {
        Self {
            task,
            ..Self::default()
        }
    }

    /// Makes a close of a task with steps one that can be undone, by noting which steps were closed
    /// before it. A reopening gets that note.
    pub fn minding_steps(mut self, snapshot: &Snapshot) -> Self {
        let entry = snapshot.board.get(self.task);
        let entry = entry.filter(|entry| !entry.task.steps.is_empty());
        let Some((entry, edit)) = entry.zip(self.edit.as_mut()) else {
            return self;
        };
        if entry.task.status.is_closed() {
            edit.change.closed_steps = snapshot.task_state(self.task).closed_steps().to_vec();
            return self;
        }
        let is_closed = |&step: &usize| {
            snapshot.board[entry.task_in_file(step)]
                .task
                .status
                .is_closed()
        };
        let steps = &entry.task.steps;
        let closed = (0..steps.len()).filter(|&position| is_closed(&steps[position]));
        self.state_changes
            .push(StateChange::RememberClosedSteps(closed.collect()));
        self
    }

    /// Has the task's job, if it has one, end early with this outcome.
    pub fn stop_job(task: TaskKey, outcome: JobOutcome) -> Self {
        Self {
            job_change: Some(JobChange::Stop(outcome)),
            ..Self::of(task)
        }
    }
}

impl Lifecycle<'_> {
    /// Changes a task's marker and removes our note, and nothing else.
    fn mark(&self, entry: &Entry, status: Status) -> Transition {
        Transition {
            edit: Some(self.edit(entry, status, None)),
            ..Transition::of(entry.key)
        }
    }

    fn time(&self) -> Time {
        self.now.to_utc()
    }

    /// A close applies only to the words that were judged, so a later rewrite cancels its edit.
    fn edit(&self, entry: &Entry, status: Status, note: NoteText) -> Edit {
        let is_close = matches!(note, Some((NoteKind::Closed, _)));
        Edit {
            change: self.dated_change(status, note),
            from: entry.task.status,
            only_revision: is_close.then_some(entry.task.revision),
        }
    }

    /// The edit that has a task wait for a person, with a note that says what for.
    fn waiting_edit(&self, entry: &Entry, request: &str) -> Edit {
        self.edit(entry, Status::Waiting, Some((NoteKind::NeedsYou, request)))
    }

    fn dated_change(&self, status: Status, note: NoteText) -> Change {
        let note = note.map(|(kind, text)| Note {
            kind,
            date: self.now.date_naive(),
            text: redact(text).into_owned(),
        });
        Change::new(status, note)
    }

    fn event(&self, entry: &Entry, kind: EventKind, message: impl Into<String>) -> Event {
        Event::new(self.time(), kind, message).about(entry.key, &entry.task.id)
    }

    /// The changes that forget how a task last ended, because a person wants it to run again.
    fn forget_last_end(&self) -> Vec<StateChange> {
        vec![
            StateChange::Reopen { at: self.time() },
            StateChange::ForgetJob,
        ]
    }
}
