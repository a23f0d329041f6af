//! Work on branches: it waits for a merge or a person's word, and is cleared away only once it is merged.

mod leftovers;
mod surveys;

pub use surveys::{Checkout, Survey, Surveyed};

use super::{Result, Session, decisions};
use crate::{
    config,
    model::{Delivery, Ending, EndingKind, Entry, EventKind, Job, NoteKind, Status, text::excerpt},
};

impl Session {
    /// Remembers the branch of a job that is ending. If finished work is on it, says what the task now waits for.
    pub(super) fn deliver(&self, job: &Job, ending: &Ending) -> Result<Option<String>> {
        let Some((node, branch)) = job.branch() else { return Ok(None) };
        let project = self.snapshot.board.get(job.task).and_then(|entry| self.project_of(entry));
        let is_finished = matches!(ending.kind, EndingKind::Done | EndingKind::AlreadyDone);
        let waits = is_finished && job.has_work_to_accept();
        let decisions = if waits { decisions::of_job(self, job) } else { Vec::new() };
        let earlier = self.snapshot.standing(job.task).delivery.as_ref().filter(|_| !is_finished);
        let objection = earlier.and_then(|earlier| earlier.objection.clone());
        let (node, project, branch) = (node.into(), project.map(|project| project.name.clone()), branch.clone());
        let work = Delivery { node, project, branch, objection, decisions, ..Delivery::default() };
        let request = waits.then(|| work.request());
        self.store.update_standing(job.task, |standing| standing.delivery = Some(work.into()))?;
        Ok(request)
    }

    /// Ticks a task whose work is on a branch. `how` tells the log why.
    pub fn accept_work(&mut self, index: usize, how: &str) -> Result<()> {
        self.store.update_standing(self.snapshot.board[index].key, |standing| {
            if let Some(work) = &mut standing.delivery {
                work.awaits_tick = false;
            }
        })?;
        self.mark(index, Status::Done, None)?;
        self.log_about(index, EventKind::Done, how)
    }

    /// Has a task wait with its branch, and says what it waits for now. The merge that ticked it may have been undone.
    pub(super) fn await_merge_again(&mut self, index: usize) -> Result<()> {
        let key = self.snapshot.board[index].key;
        let Some(work) = self.snapshot.standing(key).delivery.as_deref() else { return Ok(()) };
        let request = work.request();
        let message = if work.is_undone { format!("its merge was undone; {request}") } else { request };
        self.store.update_standing(key, |standing| {
            if let Some(work) = &mut standing.delivery {
                work.is_undone = false;
                work.is_note_outdated = false;
            }
        })?;
        self.mark(index, Status::Waiting, Some((NoteKind::NeedsYou, &message)))?;
        self.log_about(index, EventKind::NeedsYou, message)
    }

    /// Reopens a task whose work is on a branch. Its next job goes on from there, and is told the reason.
    pub fn send_back(&mut self, index: usize, reason: &str) -> Result<()> {
        let now = self.now;
        self.store.update_standing(self.snapshot.board[index].key, |standing| {
            standing.release(now);
            standing.delivery.iter_mut().for_each(|work| work.objection = Some(reason.into()));
        })?;
        self.mark(index, Status::Open, None)?;
        self.log_about(index, EventKind::Command, format!("sent back: {}", excerpt(reason, 200)))
    }

    /// What work on `node` is told, if a person has sent the task's earlier work back.
    pub(super) fn objection(&self, entry: &Entry, node: &config::Node) -> Option<String> {
        let work = self.snapshot.standing(entry.key).delivery.as_deref()?;
        let (reason, site) = (work.objection.as_ref()?, node.worktree_site());
        let is_here = work.has_branch()
            && work.project.as_ref() == self.project_of(entry).map(|project| &project.name)
            && site.is_some()
            && self.config.node(&work.node).is_some_and(|holder| holder.worktree_site() == site);
        let place = if is_here { "is on your branch" } else { "was left elsewhere, so it must be done again here" };
        Some(format!("\n## Sent back\n\nThe earlier work on this task {place}. A person sent it back:\n\n{reason}\n"))
    }
}
