//! Gives each task its one reason. The order of the checks is the policy: the first that applies
//! decides.

use super::{
    Effect, Exclusion, PendingApproval, Planner, Row, RowAction, clearance::is_cleared, hold,
    id_clashes::IdClashes, reopened::FinishedInArchives, wait,
};
use crate::model::{
    Action, DecidedBy, Entry, JobOutcomeKind, Note, NoteKind, Status, TaskIx, Verdict, Work,
};

impl Planner<'_> {
    pub(super) fn triage(&mut self) {
        let snapshot = self.snapshot;
        let id_clashes = IdClashes::find(&snapshot.board);
        let finished = FinishedInArchives::find(snapshot);
        for (index, entry) in snapshot.board.iter() {
            let job = snapshot.jobs.get(&entry.key);
            let status = snapshot.status(entry);
            if job.is_none() && (entry.archived || status.is_closed() || status == Status::Moved) {
                self.plan.rows.extend(self.row_of_approved_work(index));
                continue;
            }
            let mut row = Row {
                task: index,
                assessment: self.assess(index, self.needed_coverage(entry)),
                action: Action::Dispatch,
                reason: "".into(),
                pending_approval: None,
                is_open_again: false,
                next_on: None,
            };
            let restraint = match job {
                Some(job) => Some(self.reconcile(entry, job, &mut row)),
                None => self
                    .awaiting_tick(entry, index)
                    .or_else(|| Self::not_ours(entry, status))
                    .or_else(|| self.no_task(entry))
                    .or_else(|| self.awaiting_merge(entry, &mut row))
                    .or_else(|| Some(self.with_doubt(&row, self.by_marker(entry, status)?)))
                    .or_else(|| self.owned_elsewhere(entry))
                    .or_else(|| id_clashes.hold(&snapshot.board, index))
                    .or_else(|| self.open_again(entry, &mut row, &finished))
                    .or_else(|| self.by_gate(entry, &mut row))
                    .or_else(|| self.by_kind_of_work(entry, &mut row))
                    .or_else(|| self.not_yet(entry, status))
                    .or_else(|| self.by_parent(entry)),
            };
            // A parent's work is done in its subtasks, so what restrains it restrains them.
            if let Some(RowAction(action, _)) = restraint
                && entry.task.not_work.is_none()
                && !self.gate.is_no_task(entry)
            {
                self.restrained.insert(index, action);
            }
            let row_action = restraint
                .or_else(|| self.awaiting_turn(index))
                .or_else(|| self.obstacle_in_base(index))
                .or_else(|| self.doubt_about_earlier_work(index))
                .unwrap_or_else(|| self.begin(entry, &mut row));
            row.set_action(row_action);
            self.plan.rows.push(row);
        }
    }

    /// Restrains a task by its dependencies, and notes whether it only has to wait for them.
    fn awaiting_turn(&mut self, index: TaskIx) -> Option<RowAction> {
        let obstacle = self.dependencies.obstacle(self.snapshot, index)?;
        if obstacle.0 == Action::Wait {
            self.plan.awaiting_turn.push(self.plan.rows.len());
        }
        Some(obstacle)
    }

    /// Restrains a box in which a judge finds nothing to do.
    fn no_task(&self, entry: &Entry) -> Option<RowAction> {
        self.gate.is_no_task(entry).then(|| {
            let reason = format!(
                "the judge finds no task in it; `autopilot dispatch {}` runs it anyway",
                entry.task.id
            );
            RowAction(Action::Skip, reason.into())
        })
    }

    /// Restrains a checkbox that is not meant for a worker.
    pub(super) fn not_ours(entry: &Entry, status: Status) -> Option<RowAction> {
        let task = &entry.task;
        let skip = |reason: String| Some(RowAction(Action::Skip, reason.into()));
        match &task.not_work {
            Some(what) => skip(what.clone()),
            None if task.attributes.private => skip("it is private".into()),
            None if status == Status::Unclear => {
                Some(hold("the meaning of its marker can't be told"))
            }
            None => None,
        }
    }

    /// A ticked task has a row only while something keeps its approved work from being merged.
    fn row_of_approved_work(&self, index: TaskIx) -> Option<Row> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        snapshot.approved_work(entry)?;
        let assessment = self.assess(index, self.needed_coverage(entry));
        let reason = &assessment.finding.reason;
        let RowAction(action, reason) = match self.plan.finished.exclusion(entry.key) {
            Some(Exclusion::Doubted) => hold(format!(
                "its approved work is not merged, and may be dead now: {reason}"
            )),
            Some(exclusion @ Exclusion::Reworded(_)) => hold(exclusion.describe(snapshot)),
            None if !is_cleared(&assessment) => {
                wait(format!("its approved work is not merged, and {reason}"))
            }
            _ => return None,
        };
        Some(Row {
            task: index,
            assessment,
            action,
            reason,
            pending_approval: None,
            is_open_again: false,
            next_on: None,
        })
    }

    /// The row of a task whose work is not merged asks for approval. It gets its reason from the
    /// marker, so this restrains nothing.
    fn awaiting_merge(&self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        self.snapshot.unmerged(entry)?;
        row.pending_approval = Some(PendingApproval::Work);
        None
    }

    /// Restrains a task whose finished work has been merged, until it is ticked.
    fn awaiting_tick(&mut self, entry: &Entry, task: TaskIx) -> Option<RowAction> {
        if !self.snapshot.unmerged(entry)?.merged {
            return None;
        }
        if self.may_act_on(entry.key) && self.snapshot.blockers.is_empty() {
            self.plan.effects.push(Effect::Accept { task });
        }
        Some(wait("its work has been merged, and it is yet to be ticked"))
    }

    /// Restrains a task whose marker says that it waits for a person or is under observation.
    pub(super) fn by_marker(&self, entry: &Entry, status: Status) -> Option<RowAction> {
        let note = self
            .snapshot
            .edit(entry)
            .map_or(&entry.task.our_note, |edit| &edit.change.note);
        match (status, entry.task.attributes.until) {
            (Status::Waiting, _) => {
                let note = note.as_ref().filter(|note| note.kind == NoteKind::NeedsYou);
                let cause = self
                    .cause_of_waiting(entry, note)
                    .or_else(|| note.map(|note| note.text.clone()));
                Some(cause.map_or_else(|| hold("it is marked as waiting for a person"), hold))
            }
            (Status::Observing, Some(until)) => self
                .expired(entry)
                .or_else(|| Some(wait(format!("under observation until {until}")))),
            (Status::Observing, None) => Some(hold(
                "under observation with no end; give it an until: date",
            )),
            _ => None,
        }
    }

    /// A task that waits for a person is theirs to close, so a finding against it is only put
    /// before its reason.
    fn with_doubt(&self, row: &Row, row_action: RowAction) -> RowAction {
        if !row.may_be_dead(self.snapshot) {
            return row_action;
        }
        hold(format!(
            "it may be dead now: {}. Before that: {}",
            row.assessment.finding.reason, row_action.1
        ))
    }

    /// Why a task waits, from the store and in full. A note is cut short and has lost its brackets,
    /// or is lost altogether.
    fn cause_of_waiting(&self, entry: &Entry, note: Option<&Note>) -> Option<String> {
        let is_note_lost = self.snapshot.has_lost_waiting_marker(entry);
        if let Some(work) = self.snapshot.unmerged(entry)
            && (is_note_lost || !work.is_mergeable())
        {
            return Some(self.snapshot.request_for(&entry.task.id, work));
        }
        let job = self.snapshot.task_state(entry.key).last_job()?;
        // A note of another day is not about our last job.
        let is_about_job = is_note_lost || note.is_some_and(|note| note.date == job.day);
        let has_cause = !matches!(
            job.outcome.kind,
            JobOutcomeKind::Done | JobOutcomeKind::Withdrawn
        );
        (is_about_job && has_cause).then(|| job.outcome.description())
    }

    fn expired(&self, entry: &Entry) -> Option<RowAction> {
        let until = entry
            .task
            .attributes
            .until
            .filter(|&until| until < self.context.now.date_naive())?;
        Some(hold(format!(
            "its until: date, {until}, has passed; close it or give it a new one"
        )))
    }

    /// Restrains a task that the gate has not passed, or that a hold word or an untrusted change
    /// keeps from the gate.
    pub(super) fn by_gate(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        let attributes = &entry.task.attributes;
        if let Some(row_action) = self.by_untrusted_change(entry) {
            return Some(row_action);
        }
        if let Some(word) = &attributes.hold {
            return Some(hold(format!("it is marked {word}")));
        }
        if let Some(settles_at) = self.settles_at(entry.edited_at) {
            self.wake_at(settles_at);
            return Some(wait("its text has just changed"));
        }
        let finding = &row.assessment.finding;
        if finding.verdict.is_stale() {
            return Some(RowAction(Action::Close, finding.reason.clone()));
        }
        if finding.verdict.is_adverse() {
            return Some(hold(finding.reason.clone()));
        }
        if let Some(cause) = &attributes.unreadable {
            return Some(hold(cause.clone()));
        }
        if finding.verdict != Verdict::Unchecked {
            None
        } else if row.assessment.awaits_judge {
            self.by_judge_backoff(entry)
        } else if finding.source != DecidedBy::Keywords {
            Some(hold(finding.reason.clone()))
        } else if !self.policy.dispatch_without_judge {
            Some(hold("no judge is configured"))
        } else {
            None
        }
    }

    /// A task that awaits a judge may get in line for a slot, unless no judge can be asked about it
    /// now.
    fn by_judge_backoff(&mut self, entry: &Entry) -> Option<RowAction> {
        let backoff = self.snapshot.judge_backoffs.of(entry.key)?;
        if backoff.until <= self.now {
            return None;
        }
        self.wake_at(backoff.until);
        Some(hold(backoff.cause.clone()))
    }

    fn by_kind_of_work(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        if let Some(question) = &row.assessment.question {
            return Some(hold(format!("it is too vague to start: {question}")));
        }
        match row.assessment.work {
            Work::Person if !self.is_requested(entry) => Some(RowAction(
                Action::Skip,
                "it is an errand for a person".into(),
            )),
            _ => self.unapproved_task(entry, row),
        }
    }

    /// Restrains a subtask as its parent is restrained.
    pub(super) fn by_parent(&self, entry: &Entry) -> Option<RowAction> {
        let parent = entry.parent()?;
        let parent_entry = &self.snapshot.board[parent];
        let id = &parent_entry.task.id;
        // The boxes under a tick are not work, but the file says so only once the tick is in it.
        if self.snapshot.status(parent_entry) == Status::Done
            && parent_entry.task.status != Status::Done
        {
            return Some(wait(format!("its parent {id} is being ticked")));
        }
        if self.is_awaited_by_parent(entry, parent) {
            return None;
        }
        Some(match self.restrained.get(&parent)? {
            Action::Skip => RowAction(Action::Skip, format!("its parent {id} is skipped").into()),
            Action::Hold | Action::Close => hold(format!("its parent {id} is held")),
            Action::Wait | Action::Dispatch => {
                wait(format!("its parent {id} is waiting or under way"))
            }
        })
    }

    /// A parent that was built on a subtask's work waits while that is done again, so the subtask
    /// must not wait for the parent, unless something speaks against that.
    fn is_awaited_by_parent(&self, entry: &Entry, parent: TaskIx) -> bool {
        let parent = &self.snapshot.board[parent];
        let base = self.present_base(parent.key);
        let is_built_on = base.is_some_and(|base| base.tasks().any(|task| task == entry.key));
        let row = self.row_of(parent.key).map(|row| &self.plan.rows[row]);
        is_built_on
            && parent.task.attributes.hold.is_none()
            && row.is_some_and(|row| !row.assessment.finding.verdict.is_adverse())
    }

    /// Restrains a live task whose turn has not come.
    pub(super) fn not_yet(&mut self, entry: &Entry, status: Status) -> Option<RowAction> {
        let attributes = &entry.task.attributes;
        let is_requested = self.is_requested(entry);
        if let Err(cause) = self.policy.flows.for_task(&entry.task) {
            return Some(hold(cause));
        }
        if let Some(owner) = &attributes.owner
            && !is_requested
            && !owner.eq_ignore_ascii_case("autopilot")
        {
            return Some(wait(format!("@{owner} has it")));
        }
        let abandoned_at = entry.untouched_since + self.policy.steal_after;
        if status == Status::InProgress
            && !is_requested
            && !self.is_owned_by_us(entry)
            && abandoned_at > self.now
        {
            self.wake_at(abandoned_at);
            return Some(wait(format!(
                "someone is at work on it; taken over at {} if unchanged",
                self.clock_time(abandoned_at)
            )));
        }
        if let Some(date) = attributes
            .not_before
            .filter(|&date| date > self.context.now.date_naive())
        {
            return Some(wait(format!("not before {date}")));
        }
        self.expired(entry)
    }
}
