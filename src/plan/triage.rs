//! Gives each task its one reason. The order of the checks is the policy: the first that applies decides.

use foldhash::HashMap;

use super::{Effect, PendingApproval, Planner, Row, RowAction, hold, wait};
use crate::model::{
    Action, Board, DecidedBy, Entry, JobOutcomeKind, Note, NoteKind, PastJob, Snapshot, Status,
    TaskIx, Verdict, Work, identity::may_be_same_work,
};

impl Planner<'_> {
    pub(super) fn triage(&mut self) {
        let snapshot = self.snapshot;
        let namesakes = namesakes(&snapshot.board);
        let finished = finished_in_archives(snapshot);
        for (index, entry) in snapshot.board.iter() {
            let (job, status) = (snapshot.jobs.get(&entry.key), snapshot.status(entry));
            if job.is_none() && (entry.archived || status.is_closed() || status == Status::Moved) {
                continue;
            }
            let assessment = self.assess(index, self.needed_coverage(entry));
            let mut row = Row {
                task: index,
                assessment,
                action: Action::Dispatch,
                reason: "".into(),
                needs: None,
                is_open_again: false,
                next_on: None,
            };
            let restraint = match job {
                Some(job) => Some(self.reconcile(entry, job, &mut row)),
                None => Self::not_ours(entry, status)
                    .or_else(|| self.awaiting_merge(entry, &mut row))
                    .or_else(|| {
                        self.set_aside(entry, status)
                            .map(|it| self.with_doubt(&row, it))
                    })
                    .or_else(|| self.owned_elsewhere(entry))
                    .or_else(|| {
                        namesakes
                            .get(&index)
                            .map(|&other| clash(entry, &snapshot.board[other]))
                    })
                    .or_else(|| self.came_back(entry, &mut row, &finished))
                    .or_else(|| self.by_gate(entry, &mut row))
                    .or_else(|| self.by_kind_of_work(entry, &mut row))
                    .or_else(|| self.not_yet(entry, status))
                    .or_else(|| self.by_parent(entry)),
            };
            // A parent's work is done in its subtasks, so what restrains it restrains them.
            if let Some(RowAction(action, _)) =
                restraint.as_ref().filter(|_| entry.task.not_work.is_none())
            {
                self.restrained.insert(index, *action);
            }
            let row_action = restraint.or_else(|| self.dependencies.obstacle(snapshot, index));
            let row_action = row_action.or_else(|| self.doubt_about_earlier_work(index));
            let row_action = row_action.unwrap_or_else(|| self.begin(entry, &mut row));
            row.decide(row_action);
            self.plan.rows.push(row);
        }
    }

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

    /// Tasks whose work is finished, but on a branch.
    fn awaiting_merge(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        if !self.snapshot.unmerged(entry)?.merged {
            row.needs = Some(PendingApproval::Work);
            return None;
        }
        if self.may_act_on(entry.key) && self.snapshot.blockers.is_empty() {
            self.plan.effects.push(Effect::Accept { task: row.task });
        }
        Some(wait("its work has been merged, and it is yet to be ticked"))
    }

    /// Tasks whose marker says that they wait for a person.
    pub(super) fn set_aside(&self, entry: &Entry, status: Status) -> Option<RowAction> {
        let note = self
            .snapshot
            .edit(entry)
            .map_or(&entry.task.our_note, |edit| &edit.change.note);
        match (status, entry.task.attributes.until) {
            (Status::Waiting, _) => {
                let note = note.as_ref().filter(|note| note.kind == NoteKind::NeedsYou);
                let cause = self
                    .cause_behind(entry, note)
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

    /// What waits for a person is theirs to close, so the gate's finding only goes before its reason.
    fn with_doubt(&self, row: &Row, row_action: RowAction) -> RowAction {
        if !row.may_be_dead(self.snapshot) {
            return row_action;
        }
        hold(format!(
            "it may be dead now: {}. Before that: {}",
            row.assessment.finding.reason, row_action.1
        ))
    }

    /// A note is cut short and has lost its brackets, or is lost altogether. One of another day is not about our last job.
    fn cause_behind(&self, entry: &Entry, note: Option<&Note>) -> Option<String> {
        let is_lost = self.snapshot.has_lost_waiting_marker(entry);
        if let Some(work) = self
            .snapshot
            .unmerged(entry)
            .filter(|work| is_lost || !work.is_mergeable())
        {
            return Some(work.request());
        }
        let job = self.snapshot.task_state(entry.key).last_job();
        let job = job.filter(|job| is_lost || note.is_some_and(|note| note.date == job.day))?;
        (!matches!(
            job.outcome.kind,
            JobOutcomeKind::Done | JobOutcomeKind::Withdrawn
        ))
        .then(|| job.outcome.account())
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

    /// Tasks that had ended and are open again.
    fn came_back(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        finished: &FinishedById,
    ) -> Option<RowAction> {
        let index = row.task;
        let (task, state) = (&entry.task, self.snapshot.task_state(entry.key));
        let ended = state
            .last_job()
            .filter(|job| job.outcome.kind != JobOutcomeKind::Withdrawn);
        let bears_our_note = task
            .our_note
            .as_ref()
            .is_some_and(|note| note.kind != NoteKind::Claimed);
        if bears_our_note
            && self.snapshot.edit(entry).is_none()
            && (state.close_info().is_some() || ended.is_some())
        {
            if self.may_act_on(entry.key) {
                self.plan.effects.push(Effect::Keep { task: index });
            }
            return Some(wait("you have reopened it, so it is kept"));
        }
        // New words may mend a failure. A finished task whose title has new words is another task, with another key.
        let ended = ended.filter(|job| {
            job.outcome.kind == JobOutcomeKind::Done
                || [job.began_with, job.ended_with].contains(&task.revision)
        });
        let closed = state
            .close_info()
            .filter(|close_info| close_info.revision == task.revision)
            .map(|close_info| close_info.at);
        let closed = closed.or(entry
            .was_closed
            .filter(|&closed| Some(closed) > state.released()));
        let what = match (ended, closed) {
            (Some(job), _) if job.outcome.kind == JobOutcomeKind::Done => {
                format!("a job finished it on {}", job.day)
            }
            (_, Some(closed)) => {
                format!(
                    "it was closed on {}",
                    closed.with_timezone(self.context.now.offset()).date_naive()
                )
            }
            (Some(job), None) => {
                format!("its last job ended on {} ({})", job.day, job.outcome.cause)
            }
            (None, None) => format!(
                "a job finished it on {}",
                self.job_of_archived_copy(index, entry, finished)?.day
            ),
        };
        row.is_open_again = true;
        Some(hold(format!(
            "{what}, and it is open again; `autopilot keep {}` lets it run",
            task.id
        )))
    }

    /// An old buffer or a merge can bring back a task that has been archived since.
    fn job_of_archived_copy(
        &self,
        index: TaskIx,
        entry: &Entry,
        finished: &FinishedById,
    ) -> Option<&PastJob> {
        let (snapshot, board) = (self.snapshot, &self.snapshot.board);
        let namesakes = finished
            .get(&board.with_same_id(index)[0])?
            .iter()
            .map(|&at| &board[at]);
        let copies = namesakes.filter(|it| may_be_same_work(&it.task.title, &entry.task.title));
        // The subtasks of different tasks often share their words.
        let parent = |entry: &Entry| entry.parent().map(|at| board[at].task.revision);
        let copies = copies.filter(|copy| {
            parent(copy)
                .zip(parent(entry))
                .is_none_or(|(one, other)| one == other)
        });
        let mut jobs = copies.filter_map(|copy| snapshot.task_state(copy.key).last_job());
        jobs.find(|job| job.records_before < entry.records_before)
            .filter(|_| snapshot.task_state(entry.key).released().is_none())
    }

    /// What the gate's word, and the words that keep us away from a task, come to.
    pub(super) fn by_gate(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        let attributes = &entry.task.attributes;
        if let Some(row_action) = self.by_untrusted_change(entry) {
            return Some(row_action);
        }
        if let Some(word) = &attributes.hold {
            return Some(hold(format!("it is marked {word}")));
        }
        if self.is_settling(entry.edited_at) {
            return Some(wait("its text has just changed"));
        }
        let backoff = self
            .snapshot
            .judge_backoffs
            .of(entry.key)
            .filter(|_| row.assessment.awaits_judge);
        let finding = &row.assessment.finding;
        match finding.verdict {
            verdict if verdict.is_stale() => Some(RowAction(Action::Close, finding.reason.clone())),
            verdict if verdict.is_adverse() => Some(hold(finding.reason.clone())),
            _ if attributes.unreadable.is_some() => attributes.unreadable.clone().map(hold),
            Verdict::Unchecked if row.assessment.awaits_judge => backoff
                .filter(|backoff| self.is_ahead(backoff.until))
                .map(|backoff| hold(backoff.cause.clone())),
            Verdict::Unchecked if finding.source != DecidedBy::Keywords => {
                Some(hold(finding.reason.clone()))
            }
            Verdict::Unchecked if !self.policy.dispatch_without_judge => {
                Some(hold("no judge is configured"))
            }
            _ => None,
        }
    }

    fn by_kind_of_work(&mut self, entry: &Entry, row: &mut Row) -> Option<RowAction> {
        match row.assessment.work {
            Work::Person if !self.is_requested(entry) => Some(RowAction(
                Action::Skip,
                "it is an errand for a person".into(),
            )),
            _ => self.unapproved_task(entry, row),
        }
    }

    pub(super) fn by_parent(&self, entry: &Entry) -> Option<RowAction> {
        let parent = entry.parent()?;
        let id = &self.snapshot.board[parent].task.id;
        Some(match self.restrained.get(&parent)? {
            Action::Skip => RowAction(Action::Skip, format!("its parent {id} is skipped").into()),
            Action::Hold | Action::Close => hold(format!("its parent {id} is held")),
            Action::Wait | Action::Dispatch => {
                wait(format!("its parent {id} is waiting or under way"))
            }
        })
    }

    /// Live tasks whose turn has not come.
    pub(super) fn not_yet(&mut self, entry: &Entry, status: Status) -> Option<RowAction> {
        let (attributes, requested) = (&entry.task.attributes, self.is_requested(entry));
        if let Err(cause) = self.policy.flows.for_task(&entry.task) {
            return Some(hold(cause));
        }
        if let Some(owner) = attributes
            .owner
            .as_ref()
            .filter(|owner| !requested && !owner.eq_ignore_ascii_case("autopilot"))
        {
            return Some(wait(format!("@{owner} has it")));
        }
        let abandoned = entry.untouched_since + self.policy.steal_after;
        if status == Status::InProgress
            && !requested
            && !self.is_owned_by_us(entry)
            && self.is_ahead(abandoned)
        {
            return Some(wait(format!(
                "someone is at work on it; taken over at {} if unchanged",
                self.clock_time(abandoned)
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

/// The archived tasks that a job finished, under the first task that has their id.
type FinishedById = HashMap<TaskIx, Vec<TaskIx>>;

fn finished_in_archives(snapshot: &Snapshot) -> FinishedById {
    let mut finished = FinishedById::default();
    for (index, entry) in snapshot.board.iter().filter(|(_, entry)| entry.archived) {
        let same_id = snapshot.board.with_same_id(index);
        let is_done = |job: &PastJob| job.outcome.kind == JobOutcomeKind::Done;
        if same_id.len() > 1
            && snapshot
                .task_state(entry.key)
                .last_job()
                .is_some_and(is_done)
        {
            finished.entry(same_id[0]).or_default().push(index);
        }
    }
    finished
}

/// For each unfinished task that shares its written id with another, that other.
fn namesakes(board: &Board) -> HashMap<TaskIx, TaskIx> {
    let mut clashes = HashMap::default();
    let mut first_with_id = HashMap::default();
    for (index, entry) in board.iter() {
        let has_namesake = board.with_same_id(index).len() > 1;
        let task = &entry.task;
        if !has_namesake
            || !task.id_is_written
            || task.not_work.is_some()
            || task.status == Status::Moved
        {
            continue;
        }
        // Ids restart in each file, and bare numbers in each section. Only the same words tie a task to an archive.
        let section = task
            .id
            .starts_with(|c: char| c.is_ascii_digit())
            .then_some(&task.section);
        let in_file = (
            Some((entry.file_start, section)),
            task.id.to_lowercase(),
            None,
        );
        let in_words = (None, String::new(), Some(task.revision));
        for scope in [in_file, in_words] {
            let same_words = scope.2.is_some();
            let first = *first_with_id.entry(scope).or_insert(index);
            if first != index && (!same_words || entry.archived) {
                clashes.entry(first).or_insert(index);
                clashes.insert(index, first);
            }
        }
    }
    clashes
}

fn clash(entry: &Entry, other: &Entry) -> RowAction {
    let (task, other) = (&entry.task, &other.task);
    hold(format!(
        "two tasks have the id {}, at {}:{} and {}:{}; change or remove one",
        task.id, task.file, task.line, other.file, other.line
    ))
}
