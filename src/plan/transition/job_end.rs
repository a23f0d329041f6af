//! How a job ends, and which marker and note that gives its task.
//!
//! `last_revision` is always the revision that the task had when it was last seen in a file, which
//! the snapshot does not know of a task whose line is missing.

use std::fmt::Display;

use super::{JobChange, Lifecycle, NoteText, Transition};
use crate::{
    flow::{self, RunHistory},
    model::{
        Branch, DecidedBy, Digest, Edit, Entry, Event, EventKind, Export, FailureCode, Finding,
        Job, JobOutcome, JobOutcomeKind, NoteKind, PastJob, Run, StateChange, Status, Verdict,
        WorkBranch,
    },
    plan::project_of,
};

/// What the end of a job tells a person: by its task's marker, and in the event log.
struct Announcement {
    status: Status,
    event_kind: EventKind,
    message: String,
}

impl Announcement {
    /// `merge_request` says what a person must do with finished work that waits on a branch.
    fn new(outcome: &JobOutcome, merge_request: Option<String>) -> Self {
        let (status, event_kind) = if outcome.kind.has_passed() && merge_request.is_none() {
            (Status::Done, EventKind::Done)
        } else if outcome.kind == JobOutcomeKind::Withdrawn {
            (Status::Open, EventKind::Stopped)
        } else {
            (Status::Waiting, EventKind::NeedsYou)
        };
        Self {
            status,
            event_kind,
            message: merge_request.unwrap_or_else(|| outcome.description()),
        }
    }

    fn note(&self) -> NoteText<'_> {
        (self.status == Status::Waiting).then_some((NoteKind::NeedsYou, &self.message))
    }
}

impl Lifecycle<'_> {
    /// Ends a job whose runs have all ended, and gives its task the marker that it has earned.
    pub fn finish_job(
        &self,
        job: &Job,
        outcome: &JobOutcome,
        last_revision: Option<Digest>,
    ) -> Transition {
        let outcome = corrected_by_branch(job, outcome);
        let branch = self.branch_left_by(job, &outcome);
        let entry = self.snapshot.board.get(job.task);
        let id = entry.map_or(&job.task_id, |entry| &entry.task.id);
        let merge_request = match &branch {
            Some(branch) if leaves_work_to_accept(job, &outcome) => {
                Some(self.snapshot.request_for(id, branch))
            }
            _ => None,
        };
        let awaits_merge = merge_request.is_some();
        let announcement = Announcement::new(&outcome, merge_request);
        let kind = outcome.kind;

        let mut transition = self.end_job(job, outcome, branch, last_revision);
        let event = Event::new(self.time(), announcement.event_kind, &announcement.message);
        transition.event = Some(event.about(job.task, &job.task_id));

        let Some(index) = self.snapshot.board.index_of(job.task) else {
            transition.edit = Some(self.edit_of_missing_line(&announcement, last_revision));
            return transition;
        };
        let entry = &self.snapshot.board[index];
        let is_closed = self.snapshot.status(entry).is_closed()
            || self.snapshot.task_state(job.task).close_info().is_some();
        // Our `[?]` in place of such a marker would put the work in line for a merge.
        let is_set_aside = matches!(
            self.snapshot.status(entry),
            Status::Moved | Status::Observing | Status::Unclear
        );
        if is_closed || (awaits_merge && is_set_aside) {
            return transition;
        }
        if let Some(verdict) = self.workers_verdict(job, kind) {
            let finding = Finding::new(verdict, DecidedBy::Worker, announcement.message);
            let close = self.close(index, finding);
            transition.state_changes.extend(close.state_changes);
            transition.edit = close.edit;
            transition.event = close.event;
        } else {
            transition.edit = Some(self.edit_after_job(entry, job, kind, &announcement));
        }
        transition
    }

    /// Ends a job that has no live run, and leaves its task's marker as it is.
    pub(super) fn withdraw_job(
        &self,
        job: &Job,
        cause: &str,
        last_revision: Option<Digest>,
    ) -> Transition {
        let outcome = JobOutcome::new(JobOutcomeKind::Withdrawn, cause);
        let branch = self.branch_left_by(job, &outcome);
        self.end_job(job, outcome, branch, last_revision)
    }

    /// The decisions that a job's flow exports.
    pub fn exports_of(&self, job: &Job) -> Vec<Export> {
        match self.policy.flows.for_job(job) {
            Ok(flow) => flow::exports(flow, RunHistory(&job.runs)),
            Err(_) => Vec::new(),
        }
    }

    fn end_job(
        &self,
        job: &Job,
        outcome: JobOutcome,
        branch: Option<Box<WorkBranch>>,
        last_revision: Option<Digest>,
    ) -> Transition {
        let past_job = PastJob {
            outcome: outcome.clone(),
            day: self.now.date_naive(),
            began_with: job.revision,
            ended_with: last_revision.unwrap_or(job.revision),
            records_before: job.records_before,
        };
        let mut state_changes = vec![StateChange::EndJob(past_job)];
        state_changes.extend(branch.map(StateChange::RecordBranch));
        Transition {
            state_changes,
            job_change: Some(JobChange::End(job.id, outcome)),
            ..Transition::of(job.task)
        }
    }

    /// The branch of a job that is ending, as it is to be remembered.
    fn branch_left_by(&self, job: &Job, outcome: &JobOutcome) -> Option<Box<WorkBranch>> {
        let (node, branch) = job.branch()?;
        let board = &self.snapshot.board;
        let project = board
            .get(job.task)
            .and_then(|entry| project_of(&self.policy.projects, board, entry).ok()?);
        let project = project.map(|project| project.name.as_str());
        let earlier = self.snapshot.task_state(job.task).work_branch();
        let base = job.base().or(earlier.map(|earlier| &earlier.base));
        let runs = job.begun_runs();
        let wording = runs.filter_map(|run| run.params.wording.as_ref()).last();
        let made_for = wording.or(earlier.and_then(|earlier| earlier.made_for.as_ref()));
        let mut work = WorkBranch {
            node: node.into(),
            project: project.map(String::from),
            branch: branch.clone(),
            base: base.cloned().unwrap_or_default(),
            finished: Some(self.time()),
            made_for: made_for.cloned(),
            misfits: earlier.map_or(0, |earlier| earlier.misfits),
            ..WorkBranch::default()
        };
        work.copies = self.copies_of(job, branch, work.project.as_deref());
        if leaves_work_to_accept(job, outcome) {
            work.decisions = self.exports_of(job);
            work.passed_check = self.check_passed_by(job, project);
        }
        // The reason why earlier work was sent back stands until a job has passed.
        if !outcome.kind.has_passed()
            && let Some(earlier) = earlier
        {
            work.objection = earlier.objection.clone();
            work.rework = earlier.rework.clone();
        }
        Some(Box::new(work))
    }

    /// The nodes on other machines that this job, or an earlier one, has given a copy of its branch.
    fn copies_of(&self, job: &Job, branch: &Branch, project: Option<&str>) -> Vec<String> {
        let earlier = self.snapshot.task_state(job.task).work_branch();
        let earlier = earlier.filter(|earlier| earlier.branch.name == branch.name);
        let mut copies = earlier.map_or_else(Vec::new, |earlier| earlier.copies.clone());
        for run in job.begun_runs() {
            let worktrees = self.policy.worktrees_of(&run.node);
            let is_sent_commits = worktrees.is_some_and(|worktrees| worktrees.is_remote)
                && self.snapshot.own_repository(&run.node, project).is_some();
            if is_sent_commits && !copies.contains(&run.node) {
                copies.push(run.node.clone());
            }
        }
        copies
    }

    /// The project's check, if it has passed on exactly what a job's branch holds.
    fn check_passed_by(&self, job: &Job, project: Option<&str>) -> Option<Digest> {
        let check = self.policy.check_of(project)?;
        let flow = self.policy.flows.for_job(job).ok()?;
        let (_, branch) = job.branch()?;
        let newest_first = RunHistory(&job.runs).runs().rev();
        let has_passed = newest_first
            .take_while(|run| !run.kind.is_work())
            .any(|run| run.has_succeeded() && flow.runs_command(&run.step, &check.command));
        (has_passed && !branch.had_given_files).then_some(check.digest)
    }

    /// The verdict on which a worker's word closes its task, if it does.
    fn workers_verdict(&self, job: &Job, kind: JobOutcomeKind) -> Option<Verdict> {
        match kind {
            JobOutcomeKind::AlreadyDone => Some(Verdict::Done),
            JobOutcomeKind::PremiseFalse
                if self.policy.close_stale && !job.has_work_to_accept() =>
            {
                Some(Verdict::PremiseFalse)
            }
            _ => None,
        }
    }

    /// The note of a finished task also says so if the task changed while its job ran.
    fn edit_after_job(
        &self,
        entry: &Entry,
        job: &Job,
        kind: JobOutcomeKind,
        announcement: &Announcement,
    ) -> Edit {
        let first_revision = job.runs.first().map(|run| run.params.revision);
        let has_changed = first_revision.is_some_and(|first| first != entry.revision_in_context());
        if kind != JobOutcomeKind::Done || !has_changed {
            return self.edit(entry, announcement.status, announcement.note());
        }
        let what = if job.revision == entry.task.revision {
            "place"
        } else {
            "words"
        };
        let caveat = format!("finished as it first read; its {what} changed while it ran");
        let (note_kind, text) = match announcement.note() {
            Some((note_kind, text)) => (note_kind, format!("{text}; {caveat}")),
            None => (NoteKind::Closed, caveat),
        };
        self.edit(entry, announcement.status, Some((note_kind, &text)))
    }

    /// The line may only be missing for a moment, so its edit waits for it. A line that comes back
    /// with other words is other work, which is neither ticked nor set aside.
    fn edit_of_missing_line(
        &self,
        announcement: &Announcement,
        last_revision: Option<Digest>,
    ) -> Edit {
        let only_revision = match announcement.status {
            Status::Open => None,
            _ => last_revision,
        };
        Edit {
            change: self.dated_change(announcement.status, announcement.note()),
            from: Status::InProgress,
            only_revision,
        }
    }
}

impl Transition {
    /// Stops the job of a claimed run whose lease has run out. Its holder may have done the work,
    /// or may still be at it, so no retry follows.
    pub fn lease_expired(run: &Run) -> Self {
        let cause = format!(
            "the lease of {} on {} ran out with no report; was the work done?",
            run.id, run.node
        );
        Self::stop_job(run.task, JobOutcome::new(JobOutcomeKind::Cancelled, cause))
    }
}

/// The outcome of a job that passed, but whose decisions can't be written to the decision log.
pub fn unexported_outcome(error: impl Display) -> JobOutcome {
    let cause = format!("it passed, but a decision could not be exported: {error}");
    JobOutcome::failed(FailureCode::MissingSource, cause)
}

fn leaves_work_to_accept(job: &Job, outcome: &JobOutcome) -> bool {
    outcome.kind.has_passed() && job.has_work_to_accept()
}

/// A worker's last word may be about the job's own commits, which an earlier attempt made.
fn corrected_by_branch(job: &Job, outcome: &JobOutcome) -> JobOutcome {
    let mut outcome = outcome.clone();
    if leaves_work_to_accept(job, &outcome) {
        // The branch shows that there was work to do, even if the last attempt found none.
        outcome.kind = JobOutcomeKind::Done;
    }
    if outcome.kind == JobOutcomeKind::PremiseFalse
        && let Some((node, branch)) = job.branch()
        && !branch.commits.is_empty()
    {
        outcome.cause = format!(
            "{} on {node} is not merged, and may be why. {}",
            branch.name, outcome.cause
        );
    }
    outcome
}
