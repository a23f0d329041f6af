//! Makes the merges that `merge` would make, on no branch. `diff` shows the same ones.

use serde::Serialize;

use super::{error::Refused, find, rows::row};
use crate::{
    execute,
    model::{ProjectCheck, Results, Stack, StackRequest, TaskKey},
    plan::{self, Exclusion, Selection},
    session::{Result, Session},
};

/// Which work a person has asked for.
#[derive(Clone, Debug)]
pub enum MergeTarget {
    All,
    /// These tasks, by their ids, and all the work that they build on.
    Tasks(Vec<String>),
}

/// The merge for one repository.
pub(super) struct Draft {
    pub request: StackRequest,
    pub stack: Stack,
    checks: Vec<ProjectCheck>,
}

pub(super) struct Drafts {
    pub drafts: Vec<Draft>,
    pub skipped: Vec<Skipped>,
    /// The tasks in the drafts on which the gate has given no verdict, with its reason.
    unchecked: Vec<(TaskKey, String)>,
}

/// Finished work that can't be merged.
#[derive(Debug, Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
    #[serde(skip)]
    pub key: TaskKey,
}

impl MergeTarget {
    /// The tasks that are named, each of which must have finished work that is not merged.
    pub(super) fn named(&self, session: &Session) -> Result<Option<Vec<TaskKey>>> {
        let Self::Tasks(names) = self else {
            return Ok(None);
        };
        let plan = session.plan_for_views();
        let mut tasks = Vec::new();
        for name in names {
            let index = find::task(session, name)?;
            let entry = &session.snapshot().board[index];
            if !plan.finished.tasks().any(|task| task == entry.key) {
                let id = entry.task.id.clone();
                let reason = row(session, index).reason.to_string();
                return Err(Refused::NoFinishedWork { id, reason }.into());
            }
            tasks.push(entry.key);
        }
        Ok(Some(tasks))
    }

    /// The tasks whose verdicts decide what is merged.
    pub(super) fn tasks_to_gate(&self, session: &Session) -> Result<Vec<TaskKey>> {
        let finished = &session.plan_for_views().finished;
        Ok(match self.named(session)? {
            Some(named) => finished.with_prerequisites(session.snapshot(), named),
            None => finished.tasks().collect(),
        })
    }

    fn select(&self, session: &Session) -> Result<Selection> {
        let snapshot = session.snapshot();
        let gate = session.gate();
        let needed = snapshot.records.last_human_record();
        let assess = |index| plan::assess(snapshot, &gate, index, needed);
        let named = self.named(session)?;
        let policy = session.policy();
        Ok(plan::select_for_merge(
            snapshot,
            policy,
            &assess,
            named.as_deref(),
            crate::clock::day(session.now()),
        ))
    }
}

/// It works from the snapshot as last observed.
pub(super) async fn draft_merge(session: &Session, target: &MergeTarget) -> Result<Drafts> {
    let Selection {
        stacks,
        mut excluded,
        unchecked,
    } = target.select(session)?;
    let mut drafts = Vec::new();
    for (request, checks) in stacks {
        let built = execute::build_stack(session, request.clone()).await;
        let stack = built.stack.map_err(|error| Refused::MergeRefusedByGit {
            cause: error.to_string(),
        })?;
        let left_out = stack.left_out.iter();
        excluded.extend(left_out.map(|work| (work.task, Exclusion::LeftOut(work.cause.clone()))));
        if !stack.layers.is_empty() {
            drafts.push(Draft {
                request,
                stack,
                checks,
            });
        }
    }
    let skipped = excluded.iter();
    Ok(Drafts {
        drafts,
        skipped: skipped
            .filter_map(|(task, cause)| skip(session, *task, cause))
            .collect(),
        unchecked,
    })
}

fn skip(session: &Session, task: TaskKey, exclusion: &Exclusion) -> Option<Skipped> {
    let snapshot = session.snapshot();
    let index = snapshot.board.index_of(task)?;
    let id = snapshot.board[index].task.id.clone();
    let cause = exclusion.describe(snapshot);
    let reason = match exclusion {
        Exclusion::Doubted => {
            let finding = plan::assess(snapshot, &session.gate(), index, 0).finding;
            format!(
                "{cause} ({}); `autopilot keep {id}` overrules that",
                finding.reason
            )
        }
        Exclusion::Undone => format!("{cause}; `autopilot merge {id}` merges it again"),
        Exclusion::Reworded(_) => format!("{cause}; `autopilot merge {id}` merges it all the same"),
        Exclusion::Unmergeable => snapshot.task_state(task).work_branch()?.request(),
        _ => cause,
    };
    Some(Skipped {
        id,
        reason,
        key: task,
    })
}

impl Drafts {
    /// Refuses unless all the work that was named can be merged, or with `--all` any work at all.
    pub fn require_mergeable(&self, session: &Session, target: &MergeTarget) -> Result<()> {
        let snapshot = session.snapshot();
        if let Some(blocker) = snapshot.blockers.first() {
            return Err(blocker.diagnostic.clone().into());
        }
        let is_named = matches!(target, MergeTarget::Tasks(_));
        if let Some(Skipped { id, reason, .. }) = self.skipped.first()
            && (is_named || self.drafts.is_empty())
        {
            let (id, reason) = (id.clone(), reason.clone());
            return Err(Refused::CannotBeMerged { id, reason }.into());
        }
        if let Some((task, reason)) = self.unchecked.first()
            && let Some(entry) = snapshot.board.get(*task)
        {
            let (id, reason) = (entry.task.id.clone(), reason.clone());
            return Err(Refused::NotGated { id, reason }.into());
        }
        if self.drafts.is_empty() {
            return Err(Refused::NothingToMerge.into());
        }
        Ok(())
    }
}

impl Draft {
    pub fn tasks(&self) -> impl Iterator<Item = TaskKey> {
        self.stack.layers.iter().map(|layer| layer.task)
    }

    /// The checks that its tree has not passed, here or in a job.
    pub fn checks_due(&self, session: &Session) -> Vec<&ProjectCheck> {
        let tree = &self.stack.top().tree;
        let queue = session.snapshot().queue(&self.request.queue);
        let results = match queue {
            Some(queue) => queue.results_with(&self.stack),
            None => Results::of_jobs(&self.stack),
        };
        let is_due = |check: &&ProjectCheck| {
            *tree != self.stack.main.tree && !results.has_passed(check.digest, tree)
        };
        self.checks.iter().filter(is_due).collect()
    }
}
