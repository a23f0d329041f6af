//! Tasks that had ended and are open again: on purpose, or through an editor's old buffer or a
//! merge.

use foldhash::HashMap;

use super::{Effect, Planner, Row, RowAction, hold, wait};
use crate::model::{
    Entry, JobOutcomeKind, NoteKind, PastJob, Snapshot, TaskIx, TaskState, Time,
    identity::may_be_same_work,
};

impl Planner<'_> {
    /// Keeps a task that a person has reopened, and holds one that may be open only by accident.
    pub(super) fn open_again(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        finished: &FinishedInArchives,
    ) -> Option<RowAction> {
        if self.is_unticked_by_hand(entry) {
            if self.may_act_on(entry.key) {
                self.plan.effects.push(Effect::Keep { task: row.task });
            }
            return Some(wait("you have reopened it, so it is kept"));
        }
        let ending = self.describe_ending(row.task, finished)?;
        let id = &entry.task.id;
        row.is_open_again = true;
        Some(hold(format!(
            "{ending}, and it is open again; `autopilot keep {id}` lets it run"
        )))
    }

    /// An old buffer would lack our note, so an open task that still has it was unticked on
    /// purpose.
    fn is_unticked_by_hand(&self, entry: &Entry) -> bool {
        let state = self.snapshot.task_state(entry.key);
        let note = entry.task.our_note.as_ref();
        note.is_some_and(|note| note.kind != NoteKind::Claimed)
            && self.snapshot.edit(entry).is_none()
            && (state.close_info().is_some() || conclusive_job(state).is_some())
    }

    /// How the task at `index` had ended, if that still counts.
    fn describe_ending(&self, index: TaskIx, finished: &FinishedInArchives) -> Option<String> {
        let entry = &self.snapshot.board[index];
        let state = self.snapshot.task_state(entry.key);
        let job = conclusive_job(state);
        // A finished task whose title has new words is another task, with another key.
        if let Some(job) = job.filter(|job| job.is_done()) {
            return Some(format!("a job finished it on {}", job.day));
        }
        if let Some(closed_at) = closed_at(entry, state) {
            let day = closed_at
                .with_timezone(self.context.now.offset())
                .date_naive();
            return Some(format!("it was closed on {day}"));
        }
        // New words may mend a failure.
        if let Some(job) = job.filter(|job| job.saw_revision(entry.task.revision)) {
            return Some(format!(
                "its last job ended on {} ({})",
                job.day, job.outcome.cause
            ));
        }
        let job = finished.job_of_copy(self.snapshot, index)?;
        Some(format!("a job finished it on {}", job.day))
    }
}

/// The last job, unless it was withdrawn, which says nothing about its task.
fn conclusive_job(state: &TaskState) -> Option<&PastJob> {
    state
        .last_job()
        .filter(|job| job.outcome.kind != JobOutcomeKind::Withdrawn)
}

/// When we or a person closed the task as it reads now, unless it has been reopened on purpose
/// since.
fn closed_at(entry: &Entry, state: &TaskState) -> Option<Time> {
    match state.close_info() {
        Some(close) if close.revision == entry.task.revision => Some(close.at),
        _ => entry
            .was_closed
            .filter(|&closed| Some(closed) > state.released()),
    }
}

/// The archived tasks that a job finished, under the first task that has their id.
pub(super) struct FinishedInArchives(HashMap<TaskIx, Vec<TaskIx>>);

impl FinishedInArchives {
    pub fn find(snapshot: &Snapshot) -> Self {
        let mut finished = HashMap::<_, Vec<_>>::default();
        for (index, entry) in snapshot.board.iter().filter(|(_, entry)| entry.archived) {
            let same_id = snapshot.board.with_same_id(index);
            if same_id.len() > 1 && last_job(snapshot, entry).is_some_and(PastJob::is_done) {
                finished.entry(same_id[0]).or_default().push(index);
            }
        }
        Self(finished)
    }

    /// The job that finished an archived copy of the task at `index`, before that task appeared. An
    /// old buffer or a merge can bring back a task that has been archived since.
    fn job_of_copy<'a>(&self, snapshot: &'a Snapshot, index: TaskIx) -> Option<&'a PastJob> {
        let board = &snapshot.board;
        let entry = &board[index];
        let same_id = self.0.get(&board.with_same_id(index)[0])?;
        if snapshot.task_state(entry.key).released().is_some() {
            return None;
        }
        let parent_revision = |entry: &Entry| entry.parent().map(|at| board[at].task.revision);
        let is_copy = |other: &&Entry| {
            // The subtasks of different tasks often share their words.
            let parents = parent_revision(other).zip(parent_revision(entry));
            may_be_same_work(&other.task.title, &entry.task.title)
                && parents.is_none_or(|(theirs, ours)| theirs == ours)
        };
        let copies = same_id.iter().map(|&at| &board[at]).filter(is_copy);
        let mut jobs = copies.filter_map(|copy| last_job(snapshot, copy));
        jobs.find(|job| job.records_before < entry.records_before)
    }
}

fn last_job<'a>(snapshot: &'a Snapshot, entry: &Entry) -> Option<&'a PastJob> {
    snapshot.task_state(entry.key).last_job()
}
