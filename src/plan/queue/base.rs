//! Decides which unmerged work a job's branch is built on, and when a job must wait for that.

use foldhash::HashSet;

use super::{
    exclusion::Exclusion,
    finished::{Fate, FinishedWork, fate_of, unmerged_work},
};
use crate::{
    model::{
        BuiltOn, Job, JobBase, NodeIx, Rework, RunKind, Snapshot, Status, TaskIx, TaskKey,
        WorkBranch,
    },
    plan::{Planner, RowAction, hold, placement::Candidate, wait},
};

/// What is merged with the main branch to make a job's base.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prerequisites {
    /// Earlier work comes first, as in the stack.
    pub commits: Vec<String>,
    /// Commits in their history whose work the main branch or an earlier prerequisite has, perhaps
    /// as other commits.
    pub delivered: Vec<String>,
}

/// What a run's branch is to hold before the run begins.
#[derive(Default)]
pub struct StartPoint {
    /// Absent if the branch stays as it is.
    pub base: Option<JobBase>,
    pub prerequisites: Prerequisites,
    pub mends_main: bool,
}

impl<'a> Planner<'a> {
    /// What a task's branch holds now, by its live job or else by its last.
    pub(in crate::plan) fn present_base(&self, task: TaskKey) -> Option<&'a JobBase> {
        let snapshot = self.snapshot;
        let of_job = snapshot.jobs.get(&task).and_then(|job| job.base());
        let work = snapshot.task_state(task).work_branch();
        of_job.or(work.map(|work| &work.base))
    }

    /// The tasks whose work a task has gone back to be fitted to.
    fn to_be_fitted_to(&self, task: TaskKey) -> &'a [TaskKey] {
        let work = self.snapshot.task_state(task).work_branch();
        let misfit = work.and_then(|work| work.rework.as_ref().and_then(Rework::misfit));
        misfit.map_or(&[], |misfit| &misfit.with)
    }

    /// Why no work may be added to a task's branch now, because of the work that it would hold.
    pub(in crate::plan) fn obstacle_in_base(&self, index: TaskIx) -> Option<RowAction> {
        let snapshot = self.snapshot;
        let task = snapshot.board[index].key;
        let builds_on = self
            .present_base(task)
            .map_or(&[][..], |base| &base.builds_on);
        let mut awaited = self.to_be_fitted_to(task).to_vec();
        for earlier in builds_on {
            match fate_of(snapshot, earlier) {
                Fate::Unfinished => return Some(self.wait_for_work(earlier.task)),
                Fate::Unmerged | Fate::Outdated => awaited.push(earlier.task),
                Fate::Dropped => {
                    if let Some(obstacle) = self.dependencies.obstacle(snapshot, index) {
                        return Some(obstacle);
                    }
                }
                Fate::Delivered => {}
            }
        }
        let is_waiting = |task| {
            let entry = snapshot.board.get(task);
            entry.is_some_and(|entry| snapshot.unmerged(entry).is_some_and(|work| !work.merged))
        };
        let not_ready = awaited
            .into_iter()
            .find(|&other| is_waiting(other) && !self.is_ready(other));
        if let Some(other) = not_ready {
            return Some(self.wait_for_work(other));
        }
        self.ticked_on_excluded_work(index)
    }

    fn wait_for_work(&self, task: TaskKey) -> RowAction {
        let behind = self.plan.finished.behind(self.snapshot, task);
        wait(behind.describe(self.snapshot))
    }

    /// A tick satisfies a dependency, but the ticked work may no longer be wanted, or may itself
    /// hold work that is not.
    fn ticked_on_excluded_work(&self, index: TaskIx) -> Option<RowAction> {
        let snapshot = self.snapshot;
        self.gate.order().predecessors(index).find_map(|at| {
            let earlier = &snapshot.board[at];
            let exclusion = self.plan.finished.exclusion(earlier.key);
            let cause = exclusion.filter(|&exclusion| *exclusion != Exclusion::Unmergeable)?;
            let id = &earlier.task.id;
            let cause = cause.describe(snapshot);
            (snapshot.status(earlier) == Status::Done)
                .then(|| hold(format!("it comes after {id}, and of that one: {cause}")))
        })
    }

    pub(super) fn is_ready(&self, task: TaskKey) -> bool {
        self.dependencies.ready.contains(&task)
    }

    /// Only a worktree can be given unmerged work, so on any other node a task waits for the merge.
    pub(in crate::plan) fn keep_to_worktrees(
        &self,
        index: TaskIx,
        candidate: &mut Candidate,
    ) -> Option<RowAction> {
        let snapshot = self.snapshot;
        let mut predecessors = self.gate.order().predecessors(index);
        let unmerged = predecessors.find(|&at| snapshot.unmerged(&snapshot.board[at]).is_some())?;
        if snapshot.jobs.contains_key(&snapshot.board[index].key) {
            return None;
        }
        let has_worktrees = |&at: &NodeIx| self.makes_worktrees(at, candidate.project);
        let nodes: Vec<_> = candidate
            .nodes
            .iter()
            .copied()
            .filter(has_worktrees)
            .collect();
        candidate.nodes = nodes;
        let id = &snapshot.board[unmerged].task.id;
        candidate.nodes.is_empty().then(|| {
            wait(format!(
                "it comes after {id}, which must be merged first, since its node makes no worktrees"
            ))
        })
    }

    fn makes_worktrees(&self, node: NodeIx, project: Option<&str>) -> bool {
        let name = &self.policy.nodes[node].name;
        self.snapshot.own_repository(name, project).is_some()
    }

    /// Whether a run first brings its job's branch up to date. Work does that unless it shares the
    /// worktree just now, and so does a check that is repeated because its base had failed.
    pub(in crate::plan) fn catches_up(&self, task: TaskKey, kind: RunKind) -> bool {
        let job = self.snapshot.jobs.get(&task);
        let is_wanted = match kind {
            RunKind::Work | RunKind::Rework => true,
            RunKind::Check => job.is_some_and(Job::awaits_recheck),
            RunKind::Review => false,
        };
        is_wanted && !job.is_some_and(Job::is_running)
    }

    /// What a run on `node` builds on, and the commits that it is given for that.
    pub(in crate::plan) fn start_point(
        &self,
        index: TaskIx,
        candidate: &Candidate,
        node: NodeIx,
    ) -> StartPoint {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let mut start = StartPoint {
            mends_main: candidate.next.kind.is_work() && self.mends_main(entry, candidate.project),
            ..StartPoint::default()
        };
        if self.catches_up(entry.key, candidate.next.kind) {
            let base = self.newest_base(index, candidate.project);
            let repository = snapshot.repository(&self.policy.nodes[node].name, candidate.project);
            let top = repository.map(|repository| repository.top.as_str());
            let earlier = self.nearest_earlier_work(index);
            start.prerequisites =
                prerequisites_for(snapshot, &self.plan.finished, earlier, &base, top);
            start.base = Some(base);
        }
        start
    }

    fn newest_base(&self, index: TaskIx, project: Option<&str>) -> JobBase {
        let snapshot = self.snapshot;
        let task = snapshot.board[index].key;
        let present = self.present_base(task).cloned().unwrap_or_default();
        let is_gone =
            |earlier| matches!(fate_of(snapshot, earlier), Fate::Dropped | Fate::Outdated);
        let mut base = JobBase {
            builds_on: Vec::new(),
            rebuilds: present.rebuilds + u32::from(present.builds_on.iter().any(is_gone)),
        };
        let mut tasks = self.nearest_earlier_work(index);
        tasks.extend(present.tasks());
        tasks.extend(self.to_be_fitted_to(task));
        tasks.extend(self.repair_of(project).filter(|&repair| repair != task));
        tasks.sort_unstable();
        tasks.dedup();
        for other in tasks {
            let entry = snapshot.board.get(other);
            if let Some(work) = entry.and_then(|entry| unmerged_work(snapshot, entry))
                && (work.holds_work() || work.only_hands_on())
            {
                base.builds_on.push(BuiltOn {
                    task: other,
                    finished: work.finished,
                    rebuilds: work.base.rebuilds,
                });
            }
        }
        base
    }

    /// The rows of the unmerged work that a task would build on. A job on top of dead work is
    /// wasted, so they pass the gate with it.
    pub(in crate::plan) fn rows_built_on(&self, index: TaskIx) -> Vec<usize> {
        let snapshot = self.snapshot;
        let task = snapshot.board[index].key;
        if self.plan.finished.tasks().next().is_none() {
            return Vec::new();
        }
        let mut nearest = self.nearest_earlier_work(index);
        nearest.extend(self.present_base(task).iter().flat_map(|base| base.tasks()));
        nearest.extend(self.to_be_fitted_to(task));
        let all = self.plan.finished.with_prerequisites(snapshot, nearest);
        all.into_iter()
            .filter_map(|task| self.row_of(task))
            .collect()
    }

    /// The tasks with a branch that a task comes after. One that was cancelled or changed nothing hands
    /// on those that it comes after itself.
    pub(in crate::plan) fn nearest_earlier_work(&self, index: TaskIx) -> Vec<TaskKey> {
        let snapshot = self.snapshot;
        let board = &snapshot.board;
        let order = self.gate.order();
        let mut to_visit: Vec<_> = order.predecessors(index).collect();
        let mut visited = HashSet::default();
        let mut found = Vec::new();
        while let Some(at) = to_visit.pop() {
            let is_new = visited.insert(at);
            if !is_new {
                continue;
            }
            let entry = &board[at];
            let state = snapshot.task_state(entry.key);
            let work = state.work_branch();
            let is_dropped =
                state.close_info().is_some() || snapshot.status(entry) == Status::Cancelled;
            if is_dropped || work.is_some_and(|work| !work.has_work()) {
                to_visit.extend(order.predecessors(at));
            } else if work.is_some() {
                found.push(entry.key);
            }
        }
        found
    }
}

/// The commits that make `base`, for a run in the repository with this top folder. `tasks` are the
/// nearest earlier work of the run's task.
fn prerequisites_for(
    snapshot: &Snapshot,
    finished: &FinishedWork,
    mut tasks: Vec<TaskKey>,
    base: &JobBase,
    repository: Option<&str>,
) -> Prerequisites {
    let work_of = |task: TaskKey| snapshot.task_state(task).work_branch();
    let is_here = |work: &WorkBranch| {
        let theirs = snapshot.repository(&work.node, work.project.as_deref());
        theirs.map(|theirs| theirs.top.as_str()) == repository
    };
    // Work that was merged only upstream may be missing from the main branch here.
    tasks.retain(|&task| work_of(task).is_some_and(|work| work.merged && work.holds_work()));
    tasks.extend(finished.with_prerequisites(snapshot, base.tasks()));
    let all = tasks
        .iter()
        .filter_map(|&task| Some((task, work_of(task)?)));
    let here: Vec<_> = all.filter(|(_, work)| is_here(work)).collect();

    // A branch holds the work that it was built on, unless that has been reworked since.
    let unmerged = here.iter().filter(|(_, work)| !work.merged);
    let held: HashSet<_> = unmerged
        .flat_map(|(_, work)| &work.base.builds_on)
        .map(|earlier| (earlier.task, earlier.finished))
        .collect();
    let not_held = here
        .iter()
        .filter(|(task, work)| !held.contains(&(*task, work.finished)));
    let is_replaced = |earlier: &BuiltOn| {
        fate_of(snapshot, earlier) == Fate::Delivered
            || work_of(earlier.task).is_some_and(|work| work.finished != earlier.finished)
    };
    let is_on_replaced = |work: &&WorkBranch| {
        let builds_on = &work.base.builds_on;
        !builds_on.is_empty() && builds_on.iter().all(is_replaced)
    };
    let on_replaced = here.iter().map(|&(_, work)| work).filter(is_on_replaced);
    Prerequisites {
        commits: not_held
            .map(|&(task, work)| tip_of(snapshot, task, work))
            .collect(),
        delivered: on_replaced.filter_map(|work| work.branch.base()).collect(),
    }
}

/// Where a branch was when its stack was built, which includes what a person has added to it.
fn tip_of(snapshot: &Snapshot, task: TaskKey, work: &WorkBranch) -> String {
    let stacks = snapshot.queues.iter().flat_map(|queue| &queue.stack);
    let mut layers = stacks.flat_map(|stack| &stack.layers);
    let layer = layers.find(|layer| layer.task == task && layer.head == work.branch.head);
    layer
        .map_or(&work.branch.head, |layer| &layer.tip.commit)
        .clone()
}
