//! What the start of a run does to its task, and which approvals it uses up.

use super::{Lifecycle, Transition};
use crate::{
    flow::{Flow, NextRun, RunHistory},
    model::{
        Digest, Entry, EventKind, NodeIx, NoteKind, RunId, RunKind, RunParams, StateChange, Status,
        TaskIx, Wording, text::excerpt,
    },
    plan::queue::{Prerequisites, StartPoint},
};

/// A run that the planner has decided to start, with all that is to be stored about it.
#[derive(Clone, Debug, PartialEq)]
pub struct RunStart {
    pub task: TaskIx,
    pub node: NodeIx,
    pub next: NextRun,
    pub params: RunParams,
    /// The subjects of the approvals that this run uses up.
    pub used_approvals: Vec<Digest>,
    pub prerequisites: Prerequisites,
}

impl Lifecycle<'_> {
    /// Works out which approvals allow a run, and which it uses up. `allowance` is the most dollars
    /// that its agent may spend.
    pub(in crate::plan) fn run_start(
        &self,
        task: TaskIx,
        flow: &Flow,
        next: NextRun,
        node: NodeIx,
        allowance: Option<f64>,
        start_point: StartPoint,
    ) -> RunStart {
        let entry = &self.snapshot.board[task];
        let job = self.snapshot.jobs.get(&entry.key);
        let runs = job.map_or(&[][..], |job| &job.runs);
        let revision = entry.revision_in_context();
        let step_subject = flow.subject(next.step, revision, RunHistory(runs));

        let grants = self.snapshot.task_state(entry.key).approved();
        let approved_at = |subject: Digest| {
            let mut valid = grants.iter().filter(|grant| grant.until > self.time());
            Some(valid.find(|grant| grant.subject == subject)?.given)
        };
        // One approval of a task's words covers every run of its job on those words.
        let earlier_approval = runs
            .iter()
            .filter(|run| run.params.revision == revision)
            .find_map(|run| run.params.start_approved);
        let params = RunParams {
            round: next.round,
            contract: flow.steps[next.step].digest,
            revision,
            wording: next.kind.is_work().then(|| Wording::of(&entry.task)),
            start_approved: earlier_approval.or(approved_at(revision)),
            step_approved: approved_at(step_subject),
            allowance,
            base: start_point.base,
            mends_main: start_point.mends_main,
        };

        // A check does no work on the task's words, so their approval is left for a run that does.
        let is_used = |subject: &Digest| {
            *subject == step_subject || (*subject == revision && next.kind != RunKind::Check)
        };
        let subjects = grants.iter().map(|grant| grant.subject);
        let used_approvals = subjects.filter(is_used).collect();
        RunStart {
            task,
            node,
            next,
            params,
            used_approvals,
            prerequisites: start_point.prerequisites,
        }
    }

    /// What is stored along with a new run, even if the run then fails for lack of an input.
    pub fn create_run(&self, start: &RunStart) -> Transition {
        let task = self.snapshot.board[start.task].key;
        let mut transition = Transition::of(task);
        for &subject in &start.used_approvals {
            transition
                .state_changes
                .push(StateChange::UseApproval { subject });
        }
        if !self.snapshot.jobs.contains_key(&task) {
            transition.state_changes.push(StateChange::BeginJob);
        }
        transition
    }

    /// Marks a task as in progress, once its run is ready to go to its node. A check leaves the
    /// marker as it is.
    pub fn announce_run(&self, start: &RunStart, flow: &Flow, run: RunId) -> Transition {
        let entry = &self.snapshot.board[start.task];
        let next = &start.next;
        let step = &flow.steps[next.step].contract.name;
        let what = if flow.is_declared {
            format!("{step}, round {}", next.round)
        } else if next.kind == RunKind::Check {
            step.clone()
        } else if next.attempt == 1 {
            excerpt(&entry.task.title, 80)
        } else {
            format!("attempt {} of {}", next.attempt, next.last_attempt)
        };
        let message = format!("on {}: {what}", self.policy.nodes[start.node].name);

        let mut transition = Transition::of(entry.key);
        transition.event = Some(self.event(entry, EventKind::Started, message).in_run(run));
        if next.kind != RunKind::Check {
            let note = self
                .snapshot
                .owner_name()
                .map(|name| (NoteKind::Claimed, name));
            transition.edit = Some(self.edit(entry, Status::InProgress, note));
        }
        transition
    }

    /// A worker has come back to a run whose lease had run out, so its task is in progress again.
    pub fn revive_run(&self, entry: &Entry) -> Transition {
        self.mark(entry, Status::InProgress)
    }

    /// We took a task of a shared list and have not started it, so it is opened for others.
    pub fn release_ownership(&self, entry: &Entry) -> Transition {
        self.mark(entry, Status::Open)
    }
}
