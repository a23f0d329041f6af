//! Makes the merges that `merge` would make, on no branch. `diff` shows the same ones.

use foldhash::HashSet;
use serde::Serialize;

use super::{error::Refused, find, rows::row};
use crate::{
    execute, git,
    model::{LeftOutCause, ProjectCheck, QueueId, Results, Snapshot, Stack, StackRequest, TaskKey},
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
    /// Each comes after those whose work it needs.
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
        mut stacks,
        mut excluded,
        unchecked,
    } = target.select(session)?;
    let snapshot = session.snapshot();
    // A stack knows nothing of the work that another repository's has left out.
    let mut drafts = loop {
        let drafts = build_drafts(session, &stacks).await?;
        let Some((task, earlier)) = work_without_prerequisite(snapshot, &drafts, &excluded) else {
            break drafts;
        };
        excluded.push((task, Exclusion::LeftOut(LeftOutCause::Behind(earlier))));
        for (request, _) in &mut stacks {
            request.items.retain(|item| item.task != task);
        }
    };
    let left_out = drafts.iter().flat_map(|draft| &draft.stack.left_out);
    excluded.extend(left_out.map(|work| (work.task, Exclusion::LeftOut(work.cause.clone()))));
    drafts.retain(|draft| !draft.stack.layers.is_empty());
    let skipped = excluded.iter();
    Ok(Drafts {
        drafts: prerequisites_first(snapshot, drafts),
        skipped: skipped
            .filter_map(|(task, cause)| skip(session, *task, cause))
            .collect(),
        unchecked,
    })
}

async fn build_drafts(
    session: &Session,
    stacks: &[(StackRequest, Vec<ProjectCheck>)],
) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    for (request, checks) in stacks {
        let built = execute::build_stack(session, request.clone()).await;
        let stack = built.stack;
        drafts.push(Draft {
            stack: stack.map_err(|error| refused_by_git(&request.queue, &error))?,
            request: request.clone(),
            checks: checks.clone(),
        });
    }
    Ok(drafts)
}

pub(super) fn refused_by_git(queue: &QueueId, error: &git::Error) -> Refused {
    Refused::MergeRefusedByGit {
        repository: queue.repository.clone(),
        cause: error.to_string(),
    }
}

/// A task in the drafts that builds on work which is not to be merged, and the task of that work.
fn work_without_prerequisite(
    snapshot: &Snapshot,
    drafts: &[Draft],
    excluded: &[(TaskKey, Exclusion)],
) -> Option<(TaskKey, TaskKey)> {
    let left_out = drafts.iter().flat_map(|draft| &draft.stack.left_out);
    let mut missing: HashSet<_> = left_out.map(|work| work.task).collect();
    missing.extend(excluded.iter().map(|&(task, _)| task));
    let mut pairs = drafts.iter().flat_map(|draft| draft.built_on(snapshot));
    pairs.find(|(_, earlier)| missing.contains(earlier))
}

/// Orders the drafts so that a merge which is cut short has merged no work without its
/// prerequisite. Of repositories that need each other's work, any may come first.
fn prerequisites_first(snapshot: &Snapshot, mut waiting: Vec<Draft>) -> Vec<Draft> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let unmerged: HashSet<_> = waiting.iter().flat_map(Draft::tasks).collect();
        let is_ready = |draft: &Draft| {
            let own: HashSet<_> = draft.tasks().collect();
            let mut pairs = draft.built_on(snapshot);
            pairs.all(|(_, earlier)| own.contains(&earlier) || !unmerged.contains(&earlier))
        };
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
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
        Exclusion::Unmergeable => {
            snapshot.request_for(&id, snapshot.task_state(task).work_branch()?)
        }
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

    /// Each of its tasks, paired with each task on whose work that is directly built.
    fn built_on(&self, snapshot: &Snapshot) -> impl Iterator<Item = (TaskKey, TaskKey)> {
        self.tasks().flat_map(|task| {
            let work = snapshot.task_state(task).work_branch();
            let earlier = work.into_iter().flat_map(|work| work.base.tasks());
            earlier.map(move |earlier| (task, earlier))
        })
    }

    /// What the checks have said so far, here or in a job.
    pub fn results<'a>(&'a self, session: &'a Session) -> Results<'a> {
        match session.snapshot().queue(&self.request.queue) {
            Some(queue) => queue.results_with(&self.stack),
            None => Results::of_jobs(&self.stack),
        }
    }

    /// The checks that its tree has not passed.
    pub fn checks_due(&self, session: &Session) -> Vec<&ProjectCheck> {
        let tree = &self.stack.top().tree;
        let results = self.results(session);
        let is_due = |check: &&ProjectCheck| {
            *tree != self.stack.main.tree && !results.has_passed(check.digest, tree)
        };
        self.checks.iter().filter(is_due).collect()
    }
}
