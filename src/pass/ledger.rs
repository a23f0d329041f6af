//! The changes that a task can undergo, each written once for the daemon and for commands alike.
//!
//! Each takes a task's place on the board, and must be called in the transaction that observed it.

use super::{Result, Session};
use crate::{
    clock,
    model::{
        Change, Closure, Edit, Ending, EndingKind, Event, EventKind, Finding, Note, NoteKind, PastJob, Source, Status,
        TaskKey, Verdict, secrets::redact, text::excerpt,
    },
    store::Choice,
};

impl Session {
    /// Commits the intent to change a task's marker, and to replace or remove our note.
    pub fn mark(&mut self, index: usize, status: Status, note: Option<(NoteKind, &str)>) -> Result<()> {
        let entry = &self.snapshot.board[index];
        let note = note.map(|(kind, text)| Note { kind, date: clock::day(self.now), text: redact(text).into_owned() });
        let is_close = note.as_ref().is_some_and(|note| note.kind == NoteKind::Closed);
        let only_revision = is_close.then_some(entry.task.revision);
        Ok(self
            .store
            .save_edit(entry.key, &Edit { change: Change { status, note }, from: entry.task.status, only_revision })?)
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
        let closure = Closure { at: self.now, revision: entry.task.revision, finding, as_of: self.snapshot.log.last() };
        Ok(self.store.update_standing(entry.key, |standing| {
            (standing.closure, standing.requested) = (Some(closure), None);
        })?)
    }

    /// Reopens a task if it has ended, and sets aside the evidence that was held against it.
    pub fn keep(&mut self, index: usize) -> Result<()> {
        let (snapshot, entry) = (&self.snapshot, &self.snapshot.board[index]);
        let finding = self.gate().assess(index, 0).finding;
        // Only what the user can have seen is overruled. A task that comes back from `[?]` is gated afresh.
        let overruled = match &snapshot.standing(entry.key).closure {
            Some(closure) => Some((closure.finding.clone(), closure.as_of)),
            None if entry.task.our_note.as_ref().is_some_and(|note| note.kind == NoteKind::NeedsYou) => None,
            None => (finding.verdict.is_adverse() || finding.source == Source::Keywords)
                .then(|| (finding, snapshot.log.last())),
        };
        if let Some((finding, through)) = overruled {
            self.store.update_standing(entry.key, |standing| standing.overrule(&finding, through))?;
            if finding.verdict.is_adverse() {
                self.remember_choice(index, false)?;
            }
        }
        self.reopen(index, "kept, until new evidence comes")
    }

    /// The subtasks that were closed along with it come back too. They overrule nothing, so they can fall with it again.
    fn reopen(&mut self, index: usize, account: &str) -> Result<()> {
        let (snapshot, entry, now) = (&self.snapshot, &self.snapshot.board[index], self.now);
        self.store.update_standing(entry.key, |standing| standing.release(now))?;
        if !snapshot.jobs.contains_key(&entry.key) {
            let status = Some(snapshot.status(entry)).filter(|status| status.is_open()).unwrap_or(Status::Open);
            self.mark(index, status, None)?;
        }
        self.log_about(index, EventKind::Kept, account)?;

        let board = &self.snapshot.board;
        let fell_with_it = |&at: &usize| {
            let closure = self.snapshot.standing(board[at].key).closure.as_ref();
            board[at].parent() == Some(index) && closure.is_some_and(|closure| closure.finding.source == Source::Parent)
        };
        let descendants = (index + 1..board.entries().len()).take_while(|&at| board[at].parent() >= Some(index));
        let children: Vec<_> = descendants.filter(fell_with_it).collect();
        children.into_iter().try_for_each(|child| self.reopen(child, "reopened with its parent"))
    }

    /// Keeps the user's own verdict on a task, to measure judges by.
    pub fn remember_choice(&self, index: usize, stale: bool) -> Result<()> {
        let (entry, day) = (&self.snapshot.board[index], clock::day(self.now));
        let (id, title, notes) = (entry.task.id.clone(), entry.task.title.clone(), entry.task.notes.clone());
        let choice =
            Choice { stale, day, id, title, notes, section: entry.task.section.to_vec(), opened: entry.opened };
        Ok(self.store.save_choice(entry.key, &choice)?)
    }

    /// Ends a job whose runs have all ended, and gives its task the marker that it has earned.
    pub fn finish(&mut self, task: TaskKey, ending: &Ending) -> Result<()> {
        let Some(job) = self.snapshot.jobs.get(&task) else { return Ok(()) };
        let index = self.snapshot.board.index_of(task);
        let unmerged = self.deliver(job, ending)?;
        // Commits show that there was work to do, whatever the last attempt found.
        let ending = &Ending { kind: unmerged.as_ref().map_or(ending.kind, |_| EndingKind::Done), ..ending.clone() };
        let past = PastJob {
            ending: ending.clone(),
            day: clock::day(self.now),
            began_with: job.revision,
            ended_with: index.map_or(job.revision, |index| self.snapshot.board[index].task.revision),
            records_before: job.records_before,
        };
        self.store.end_job(job.id, ending, self.now)?;
        self.store.update_standing(task, |standing| standing.last_job = Some(past))?;

        let (kind, status) = match ending.kind {
            EndingKind::Done | EndingKind::AlreadyDone if unmerged.is_none() => (EventKind::Done, Status::Done),
            EndingKind::Withdrawn => (EventKind::Stopped, Status::Open),
            _ => (EventKind::NeedsYou, Status::Waiting),
        };
        let message = unmerged.unwrap_or_else(|| ending.account());
        let event = Event::new(self.now, kind, &message).about(task, &job.task_id);
        let Some(index) = index else {
            // The line may only be missing for a moment.
            let note = (status == Status::Waiting).then(|| Note {
                kind: NoteKind::NeedsYou,
                date: clock::day(self.now),
                text: message,
            });
            self.store.save_edit(
                task,
                &Edit { change: Change { status, note }, from: Status::InProgress, only_revision: None },
            )?;
            return self.log(event);
        };
        let entry = &self.snapshot.board[index];
        let is_closed =
            self.snapshot.status(entry) == Status::Cancelled || self.snapshot.standing(task).closure.is_some();
        match ending.kind {
            _ if is_closed => {}
            EndingKind::Done if job.revision != entry.task.revision => {
                let caveat = "finished as it first read; its words changed while it ran";
                self.mark(index, status, Some((NoteKind::Closed, caveat)))?;
            }
            EndingKind::AlreadyDone => return self.close(index, Finding::new(Verdict::Done, Source::Worker, message)),
            EndingKind::PremiseFalse if self.policy.close_stale => {
                return self.close(index, Finding::new(Verdict::PremiseFalse, Source::Worker, message));
            }
            _ => self.mark(index, status, (status == Status::Waiting).then_some((NoteKind::NeedsYou, &message)))?,
        }
        self.log(event)
    }
}
