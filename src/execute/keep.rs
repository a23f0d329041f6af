//! A person's word against ours: a `keep`, and a tick or an edit that they have made by hand.

use super::{Result, Session};
use crate::{
    clock,
    model::{Delivery, EndingKind, Entry, EventKind, Finding, Job, Keep, NoteKind, Source, Status},
    store::Choice,
};

/// What no process has seen before, in tasks that were known.
#[derive(Default)]
pub(super) struct Touches {
    pub ticks: Vec<Tick>,
    /// The places on the board of those whose words have changed.
    pub edited: Vec<usize>,
}

/// A task that has just been seen to turn `[x]`.
pub(super) struct Tick {
    /// Its place on the board.
    pub task: usize,
    pub was: Status,
}

impl Session {
    /// Reopens a task if it has ended, and sets aside the evidence that was held against it. False if there was none.
    pub fn keep(&mut self, index: usize) -> Result<bool> {
        let Some((finding, keep)) = self.held_against(index) else {
            return self.reopen(index, "kept", false).map(|()| false);
        };
        self.save_keep(index, &finding, keep)?;
        self.reopen(index, "kept, until new evidence comes", false).map(|()| true)
    }

    /// Sets aside a finding, and every record that there is now.
    pub fn overrule(&self, index: usize, finding: &Finding) -> Result<()> {
        self.save_keep(index, finding, self.keep_as_it_stands(index))
    }

    fn keep_as_it_stands(&self, index: usize) -> Keep {
        Keep { through: self.snapshot.log.last(), ..Keep::of(&self.snapshot.board[index]) }
    }

    fn save_keep(&self, index: usize, finding: &Finding, mut keep: Keep) -> Result<()> {
        let entry = &self.snapshot.board[index];
        keep.note_outline(&self.snapshot.board, entry);
        keep.overrule(finding, self.snapshot.keep(entry), self.gate().suspects(entry));
        self.store.update_standing(entry.key, |standing| standing.keep = Some(keep))?;
        if finding.verdict.is_adverse() { self.remember_choice(index, false) } else { Ok(()) }
    }

    /// Only what the user can have seen is overruled. A task that comes back from `[?]`, or that they closed on their
    /// own word, is gated afresh. So is other work that was written over a closed task, and one that has been moved.
    fn held_against(&self, index: usize) -> Option<(Finding, Keep)> {
        let (snapshot, entry) = (&self.snapshot, &self.snapshot.board[index]);
        let Some(closure) = &snapshot.standing(entry.key).closure else {
            let finding = self.gate().assess(index, 0).finding;
            let was_set_aside = entry.task.our_note.as_ref().is_some_and(|note| note.kind == NoteKind::NeedsYou);
            let is_held = finding.verdict.is_adverse() || finding.source == Source::Keywords;
            return (is_held && !was_set_aside).then(|| (finding, self.keep_as_it_stands(index)));
        };
        let keep = Keep::of_closed(closure);
        let is_parent_back = entry.parent().is_some_and(|at| !snapshot.status(&snapshot.board[at]).is_closed());
        match closure.finding.source {
            _ if !keep.is_for(&snapshot.board, entry) => None,
            Source::Person if closure.finding.evidence.is_empty() => None,
            Source::Parent if is_parent_back => None,
            _ => Some((closure.finding.clone(), keep)),
        }
    }

    /// The subtasks that were closed along with it come back too, and all of them can fall with it again. One that
    /// comes back only `with_parent` is not thereby allowed to repeat its last job.
    fn reopen(&mut self, index: usize, account: &str, with_parent: bool) -> Result<()> {
        let (snapshot, entry, now) = (&self.snapshot, self.snapshot.board[index].clone(), self.now);
        let (status, has_job) = (snapshot.status(&entry), snapshot.jobs.contains_key(&entry.key));
        let request = self.dropped_work(&entry).filter(|_| !has_job).map(Delivery::request);
        self.store.update_standing(entry.key, |standing| {
            let finished = standing.last_job.take().filter(|_| request.is_some() || with_parent);
            standing.release(now);
            standing.last_job = finished;
        })?;
        match request {
            Some(request) => self.mark(index, Status::Waiting, Some((NoteKind::NeedsYou, &request)))?,
            // The end of its job decides its marker, but never undoes a close.
            None if has_job && status.is_closed() => self.mark(index, Status::InProgress, None)?,
            None if has_job => {}
            // The note is a dispatcher's claim, which must stay.
            None if status == Status::InProgress && entry.task.claimant().is_some() => {}
            None => self.mark(index, if status.is_open() { status } else { Status::Open }, None)?,
        }
        self.log_about(index, EventKind::Kept, account)?;
        for child in self.snapshot.board.children(index).collect::<Vec<_>>() {
            let key = self.snapshot.board[child].key;
            let standing = self.snapshot.standing(key);
            if self.snapshot.is_overruled(&self.snapshot.board[child], entry.task.revision) {
                self.store.update_standing(key, |standing| standing.stop_overruling(entry.task.revision))?;
            }
            if standing.closure.as_ref().is_some_and(|closure| closure.finding.source == Source::Parent) {
                self.reopen(child, "reopened with its parent", true)?;
            }
        }
        Ok(())
    }

    /// The finished work that a task was closed with. It goes back to waiting with that, so it is not done twice.
    fn dropped_work(&self, entry: &Entry) -> Option<&Delivery> {
        let standing = self.snapshot.standing(entry.key);
        let is_finished = standing.last_job.as_ref().is_some_and(|job| job.ending.kind == EndingKind::Done);
        standing.delivery.as_deref().filter(|work| standing.closure.is_some() && is_finished && work.holds_work())
    }

    /// Keeps the user's own verdict on a task, to measure judges by.
    pub fn remember_choice(&self, index: usize, stale: bool) -> Result<()> {
        let (entry, day) = (&self.snapshot.board[index], clock::day(self.now));
        let (id, title, notes) = (entry.task.id.clone(), entry.task.title.clone(), entry.task.notes.clone());
        let choice =
            Choice { stale, day, id, title, notes, section: entry.task.section.to_vec(), opened: entry.opened };
        Ok(self.store.save_choice(entry.key, &choice)?)
    }

    /// Forgets a judge's failure on a task's old words. True if there was any.
    pub(super) fn honour_edits(&mut self, edited: &[usize]) -> Result<bool> {
        let mut has_changed = false;
        for &index in edited {
            let key = self.snapshot.board[index].key;
            if self.snapshot.setbacks.tasks.contains_key(&key) {
                self.clear_setback(key)?;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Lets the ticks that can only be a person's stand, over a close of ours or a retry. True if there were any.
    pub(super) fn honour_ticks(&mut self, ticks: &[Tick]) -> Result<bool> {
        let (just_ended, mut has_changed) = (std::mem::take(&mut self.just_ended), false);
        for &Tick { task, was } in ticks {
            let (snapshot, entry) = (&self.snapshot, &self.snapshot.board[task]);
            let closure = snapshot.standing(entry.key).closure.as_ref();
            let was_cancelled = closure.is_some_and(|it| it.finding.verdict.closing_status() == Status::Cancelled);
            // Where a list has no marker for cancelled, our own close is a tick.
            let may_be_ours =
                was != Status::Cancelled && (snapshot.edits.contains_key(&entry.key) || entry.task.our_note.is_some());
            match snapshot.jobs.get(&entry.key) {
                // A worker's tick is seen by the time that its run's end is, unless it comes through an upstream.
                Some(job)
                    if awaits_a_retry(job)
                        && !just_ended.contains(&entry.key)
                        && !self.may_be_pushed_by_worker(entry, task, job) =>
                {
                    self.withdraw(job, TICKED)?;
                    self.log_about(task, EventKind::Stopped, TICKED)?;
                }
                None if was_cancelled && !may_be_ours => {
                    self.store.update_standing(entry.key, |standing| standing.closure = None)?;
                }
                _ => continue,
            }
            has_changed = true;
        }
        Ok(has_changed)
    }
}

const TICKED: &str = "you ticked it between attempts";

fn awaits_a_retry(job: &Job) -> bool {
    job.stop.is_none() && job.live_runs().next().is_none() && job.runs.last().is_some_and(|run| !run.has_succeeded())
}
