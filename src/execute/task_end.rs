//! The changes that a task can undergo, each written once for the daemon and for commands alike.
//!
//! Each takes a task's place on the board, and must be called in the transaction that observed it.

use super::{Result, Session};
use crate::{
    clock,
    model::{
        Change, Closure, Edit, Ending, EndingKind, Event, EventKind, Finding, Job, Note, NoteKind, PastJob, Source,
        Status, TaskKey, Verdict, secrets::redact, text::excerpt,
    },
};

impl Session {
    /// Commits the intent to change a task's marker, and to replace or remove our note.
    pub fn mark(&mut self, index: usize, status: Status, note: Option<(NoteKind, &str)>) -> Result<()> {
        let entry = &self.snapshot.board[index];
        let only_revision = matches!(note, Some((NoteKind::Closed, _))).then_some(entry.task.revision);
        let edit = Edit { change: self.change(status, note), from: entry.task.status, only_revision };
        Ok(self.store.save_edit(entry.key, &edit)?)
    }

    fn change(&self, status: Status, note: Option<(NoteKind, &str)>) -> Change {
        let note = note.map(|(kind, text)| Note { kind, date: clock::day(self.now), text: redact(text).into_owned() });
        Change { status, note }
    }

    pub fn log_about(&mut self, index: usize, kind: EventKind, message: impl Into<String>) -> Result<()> {
        let entry = &self.snapshot.board[index];
        self.log(Event::new(self.now, kind, message).about(entry.key, &entry.task.id))
    }

    /// Closes a task on a stale finding, with a note that names the evidence.
    pub fn close(&mut self, index: usize, finding: Finding) -> Result<()> {
        let cited = finding.evidence.first();
        let summary = match (finding.source, cited) {
            (Source::Judge, Some(evidence)) => {
                let how = match finding.verdict {
                    Verdict::Done => "done in",
                    Verdict::PremiseFalse => "disproved by",
                    _ => "superseded by",
                };
                format!("{how} {}: \"{}\"", evidence.record, excerpt(&evidence.quote, 70))
            }
            _ => finding.reason.to_string(),
        };
        self.mark(index, finding.verdict.closing_status(), Some((NoteKind::Closed, &summary)))?;
        self.log_about(index, EventKind::Closed, summary)?;
        let entry = &self.snapshot.board[index];
        let (revision, title) = (entry.task.revision, entry.task.title.clone());
        let closure = Closure {
            at: self.now,
            revision,
            title,
            context: entry.new_context,
            finding,
            as_of: self.snapshot.log.last(),
        };
        Ok(self.store.update_standing(entry.key, |standing| {
            (standing.closure, standing.requested) = (Some(closure), None);
        })?)
    }

    /// Leaves a close to a person, however few others remain beside it.
    pub fn hold_close(&self, task: TaskKey) -> Result<()> {
        Ok(self.store.update_standing(task, |standing| standing.is_close_held = true)?)
    }

    /// Ends a job that has no live run, and leaves its task's marker as it is. Its branch is remembered.
    pub fn withdraw(&self, job: &Job, cause: &str) -> Result<()> {
        let ending = Ending::new(EndingKind::Withdrawn, cause);
        self.deliver(job, &ending)?;
        self.end_job(job, &ending)
    }

    fn end_job(&self, job: &Job, ending: &Ending) -> Result<()> {
        let past = PastJob {
            ending: ending.clone(),
            day: clock::day(self.now),
            began_with: job.revision,
            ended_with: self.store.last_revision(job.task)?.unwrap_or(job.revision),
            records_before: job.records_before,
        };
        self.store.end_job(job.id, ending, self.now)?;
        Ok(self.store.update_standing(job.task, |standing| standing.last_job = Some(past))?)
    }

    /// Ends a job whose runs have all ended, and gives its task the marker that it has earned.
    pub fn finish(&mut self, task: TaskKey, ending: &Ending) -> Result<()> {
        let Some(job) = self.snapshot.jobs.get(&task) else { return Ok(()) };
        let unmerged = self.deliver(job, ending)?;
        // Commits show that there was work to do, whatever the last attempt found.
        let mut ending = Ending { kind: unmerged.as_ref().map_or(ending.kind, |_| EndingKind::Done), ..ending.clone() };
        let has_work = job.has_work_to_accept();
        let with_commits = job.branch().filter(|_| job.has_commits());
        if let Some((node, branch)) = with_commits.filter(|_| ending.kind == EndingKind::PremiseFalse) {
            ending.cause = format!("{} on {node} is not merged, and may be why. {}", branch.name, ending.cause);
        }
        let ending = &ending;
        self.end_job(job, ending)?;
        let (kind, status) = match ending.kind {
            EndingKind::Done | EndingKind::AlreadyDone if unmerged.is_none() => (EventKind::Done, Status::Done),
            EndingKind::Withdrawn => (EventKind::Stopped, Status::Open),
            _ => (EventKind::NeedsYou, Status::Waiting),
        };
        let message = unmerged.unwrap_or_else(|| ending.account());
        let event = Event::new(self.now, kind, &message).about(task, &job.task_id);
        let note = (status == Status::Waiting).then_some((NoteKind::NeedsYou, message.as_str()));
        let Some(index) = self.snapshot.board.index_of(task) else {
            // The line may only be missing for a moment. One that comes back with other words is other work.
            let only_revision = self.store.last_revision(task)?.filter(|_| status != Status::Open);
            let edit = Edit { change: self.change(status, note), from: Status::InProgress, only_revision };
            self.store.save_edit(task, &edit)?;
            return self.log(event);
        };
        let entry = &self.snapshot.board[index];
        let is_closed = self.snapshot.status(entry).is_closed() || self.snapshot.standing(task).closure.is_some();
        let has_changed = job.runs.first().is_some_and(|run| run.terms.revision != entry.revision_in_context());
        match ending.kind {
            _ if is_closed => {}
            EndingKind::Done if has_changed => {
                let change = if job.revision == entry.task.revision { "place" } else { "words" };
                let caveat = format!("finished as it first read; its {change} changed while it ran");
                let (kind, text) =
                    note.map_or((NoteKind::Closed, caveat.clone()), |(kind, text)| (kind, format!("{text}; {caveat}")));
                self.mark(index, status, Some((kind, &text)))?;
            }
            EndingKind::AlreadyDone => return self.close(index, Finding::new(Verdict::Done, Source::Worker, message)),
            EndingKind::PremiseFalse if self.policy.close_stale && !has_work => {
                return self.close(index, Finding::new(Verdict::PremiseFalse, Source::Worker, message));
            }
            _ => self.mark(index, status, note)?,
        }
        self.log(event)
    }
}
