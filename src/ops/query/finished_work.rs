//! Where finished work stands: what it builds on, and which branches and pull requests have it.

use std::fmt;

use foldhash::HashSet;
use serde::Serialize;

use crate::{
    model::{MergeQueue, NEXT_BRANCH, Publication, QueueId, TaskKey, WorkBranch, text::counted},
    ops::token::tip_by_hand,
    plan::{Plan, QueueUpdate},
    session::{Result, Session},
    store::setting,
};

/// One repository's `autopilot/next`.
#[derive(Debug, Serialize)]
pub struct NextBranch {
    #[serde(flatten)]
    pub queue: QueueId,
    pub branch: String,
    /// The ids of the finished tasks that it holds.
    pub tasks: Vec<String>,
    /// How many tasks have finished work that waits for a merge in this repository.
    pub finished: usize,
    /// The tasks whose work it still holds, though that is no longer to be merged.
    pub dropped: Vec<String>,
    pub is_check_due: bool,
}

/// Where one task's unmerged work stands.
#[derive(Debug, Default, Serialize)]
pub struct WorkStanding {
    /// The ids of the tasks on whose unmerged work it is directly built.
    pub builds_on: Vec<String>,
    pub is_on_next: bool,
    /// Its branch has been changed since its job left it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_changed_by_hand: bool,
    /// Why git refuses the merge that `merge = "auto"` has tried with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_problem: Option<String>,
    /// The addresses of the pull requests that `merge --pr` has put it in.
    pub pull_requests: Vec<String>,
}

impl fmt::Display for NextBranch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let finished = counted(self.finished, "finished task");
        write!(
            f,
            "{} holds {} of {finished}",
            self.branch,
            self.tasks.len()
        )?;
        if !self.dropped.is_empty() {
            write!(f, ", and still the dropped {}", self.dropped.join(", "))?;
        }
        if self.is_check_due {
            write!(f, "; a check is due")?;
        }
        Ok(())
    }
}

impl WorkStanding {
    pub(super) fn of(session: &Session, task: TaskKey) -> Result<Self> {
        let snapshot = session.snapshot();
        let unmerged = |task| unmerged_work(session, task);
        let Some(work) = unmerged(task) else {
            return Ok(Self::default());
        };
        let earlier = work.base.tasks().filter(|&task| unmerged(task).is_some());
        let queues = snapshot.queues.iter();
        let mut published = queues.filter_map(|queue| queue.published.as_ref());
        let stored = session.store().get(setting::PULL_REQUESTS)?.into_iter();
        let with_task = stored.filter(|stored| holds(&stored.head, task));
        Ok(Self {
            builds_on: ids_of(session, earlier),
            is_on_next: published.any(|branch| holds(branch, task)),
            is_changed_by_hand: tip_by_hand(session, task).is_some(),
            merge_problem: merge_problem(session, task, work),
            pull_requests: with_task.map(|stored| stored.url).collect(),
        })
    }

    /// A line for each thing that there is to say.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.builds_on.is_empty() {
            let earlier = self.builds_on.join(", ");
            lines.push(format!(
                "it builds on {earlier}, so a merge brings in all of that work too"
            ));
        }
        if self.is_changed_by_hand {
            lines.push(
                "its branch has changed since its job; `autopilot diff` shows all of it".into(),
            );
        }
        if self.is_on_next {
            lines.push(format!("it is on {NEXT_BRANCH}"));
        }
        lines.extend(self.merge_problem.clone());
        let urls = self.pull_requests.iter();
        lines.extend(urls.map(|url| format!("it was put in the pull request {url}")));
        lines
    }
}

fn merge_problem(session: &Session, task: TaskKey, work: &WorkBranch) -> Option<String> {
    let snapshot = session.snapshot();
    let queue = snapshot.queue(&snapshot.queue_id_of(work)?)?;
    let problem = queue.update_problem.as_ref()?;
    let plan = session.plan_for_views();
    let mut updates = plan.queues.iter().filter_map(|queue| queue.update.as_ref());
    let is_due = updates.any(|update| matches!(update, QueueUpdate::Merge(to) if holds(to, task)));
    is_due.then(|| problem.clone())
}

fn holds(branch: &Publication, task: TaskKey) -> bool {
    branch.work.iter().any(|&(other, _)| other == task)
}

/// The branch that a task's last job left, unless that has been merged.
pub(crate) fn unmerged_work(session: &Session, task: TaskKey) -> Option<&WorkBranch> {
    let work = session.snapshot().task_state(task).work_branch();
    work.filter(|work| !work.merged)
}

/// The ids of those of the tasks that are still in a list.
pub(crate) fn ids_of(session: &Session, tasks: impl IntoIterator<Item = TaskKey>) -> Vec<String> {
    let board = &session.snapshot().board;
    let entries = tasks.into_iter().filter_map(|task| board.get(task));
    entries.map(|entry| entry.task.id.clone()).collect()
}

/// The name of a queue's branch, which is longer for a repository's second main branch.
pub(crate) fn next_branch<'a>(session: &'a Session, queue: &QueueId) -> &'a str {
    let queue = session.snapshot().queue(queue);
    let published = queue.and_then(|queue| queue.published.as_ref());
    published.map_or(NEXT_BRANCH, |published| &published.branch)
}

/// Each `autopilot/next` that exists or has work waiting for it, in the snapshot as it stands.
pub fn next_branches(session: &Session) -> Vec<NextBranch> {
    let snapshot = session.snapshot();
    if snapshot.queues.is_empty() {
        return Vec::new();
    }
    let plan = session.plan_for_views();
    let mut branches = Vec::new();
    for queue in &snapshot.queues {
        let is_here = snapshot.repositories_of(&queue.id).next().is_some();
        let branch = view_of(session, &plan, queue);
        if is_here && (branch.finished > 0 || queue.published.is_some()) {
            branches.push(branch);
        }
    }
    branches
}

fn view_of(session: &Session, plan: &Plan, queue: &MergeQueue) -> NextBranch {
    let snapshot = session.snapshot();
    let work_of = |task| unmerged_work(session, task);
    let wanted: HashSet<_> = plan.finished.wanted(snapshot).into_iter().collect();
    let is_waiting = |task: &TaskKey| {
        let entry = snapshot.board.get(*task);
        wanted.contains(task) || entry.is_some_and(|entry| snapshot.unmerged(entry).is_some())
    };
    let is_of_queue = |&task: &TaskKey| {
        let id = work_of(task).and_then(|work| snapshot.queue_id_of(work));
        id.as_ref() == Some(&queue.id)
    };
    let finished = plan.finished.tasks().filter(is_waiting).filter(is_of_queue);
    let finished: Vec<_> = finished.collect();
    let (held, dropped): (Vec<_>, Vec<_>) = queue
        .published
        .iter()
        .flat_map(|published| &published.work)
        .map(|&(task, _)| task)
        .filter(|&task| work_of(task).is_some())
        .partition(|task| wanted.contains(task));
    let lacks_work = held.len() < finished.iter().filter(|task| wanted.contains(task)).count();
    // Until a stack has been built again, the plan can't name the tree that is to be checked.
    let is_check_due = plan.queues.iter().any(|planned| {
        planned.request.queue == queue.id
            && (planned.check.is_some() || (!planned.is_current && lacks_work))
    });
    NextBranch {
        queue: queue.id.clone(),
        branch: next_branch(session, &queue.id).into(),
        tasks: ids_of(session, held),
        finished: finished.len(),
        dropped: ids_of(session, dropped),
        is_check_due,
    }
}

/// Sentences on what else is touched when a task's work is dropped or sent back, to follow a
/// command's message. It must be called before the task is changed.
pub(crate) fn effects_of_dropping(session: &Session, task: TaskKey) -> Result<String> {
    let work_of = |task| unmerged_work(session, task);
    let mut effects = String::new();
    if work_of(task).is_none() {
        return Ok(effects);
    }
    let mut holders = vec![task];
    // Work comes after all that it builds on, so one pass finds a whole chain.
    for other in session.plan_for_views().finished.tasks() {
        let mut earlier = work_of(other)
            .into_iter()
            .flat_map(|work| work.base.tasks());
        if earlier.any(|earlier| holders.contains(&earlier)) {
            holders.push(other);
        }
    }
    let built_on_it = ids_of(session, holders.into_iter().skip(1)).join(", ");
    if !built_on_it.is_empty() {
        effects += &format!(
            ". The finished work of {built_on_it} was built on it, and can't be merged as it is"
        );
    }
    for stored in session.store().get(setting::PULL_REQUESTS)? {
        // The queue itself takes dropped work off the remote's `autopilot/next`.
        if holds(&stored.head, task) && !stored.head.branch.starts_with(NEXT_BRANCH) {
            effects += &format!(
                ". The pull request {} still has its work; close that, or give it other tasks \
                 with `autopilot merge ID --pr`",
                stored.url
            );
        }
    }
    Ok(effects)
}
