//! Keeps a run on the nodes that would have the work it builds on.
//!
//! Commits reach every node whose branches go to the same repository on this machine. So this only
//! narrows the choice for work outside a worktree, for a local node with a clone of its own, and for
//! a node that is sent no commits.

use super::{NodePolicy, Planner};
use crate::{
    flow::NextRun,
    model::{Branch, Entry, Job, NodeIx, Run, RunKind, TaskIx},
};

/// Whether a run must wait for the `others` of its job. A check has the job's worktree to itself,
/// since what changes there meanwhile is undone. Work may share it with work, and a review has a
/// copy.
pub(super) fn must_take_turns(
    job: &Job,
    kind: RunKind,
    mut others: impl Iterator<Item = RunKind>,
) -> bool {
    let excludes = |one, other| one == RunKind::Check && other != RunKind::Review;
    others.any(|other| excludes(kind, other) || excludes(other, kind)) && job.branch().is_some()
}

impl<'a> Planner<'a> {
    pub(super) fn node(&self, name: &str) -> Option<&'a NodePolicy> {
        self.policy.nodes.iter().find(|node| node.name == name)
    }

    /// The runs in which a step, or the work upstream of it, has finished with commits. The latest
    /// comes last.
    pub(super) fn runs_with_commits(&self, entry: &Entry, step: usize) -> Vec<&'a Run> {
        let Some(job) = self.snapshot.jobs.get(&entry.key) else {
            return Vec::new();
        };
        let Ok(flow) = self.policy.flows.for_job(job) else {
            return Vec::new();
        };
        let counts = |run: &&Run| {
            run.has_succeeded()
                && run
                    .branch()
                    .is_some_and(|branch| !branch.commits.is_empty())
                && flow.leads_to(&run.step, step)
        };
        job.runs.iter().filter(counts).collect()
    }

    /// Keeps the nodes that would have a branch that was made on `maker`. If there is none, it
    /// changes nothing and says why.
    fn keep_with_branch(
        &self,
        nodes: &mut Vec<NodeIx>,
        maker: &str,
        branch: &Branch,
        project: Option<&str>,
    ) -> Result<(), String> {
        let policy = self.policy;
        let name_of = |at: &NodeIx| policy.nodes[*at].name.as_str();
        let has_it =
            |at: &NodeIx| policy.shares_branch(self.snapshot, name_of(at), maker, branch, project);
        let Some(node) = nodes.first().map(name_of) else {
            return Ok(());
        };
        if nodes.iter().any(has_it) {
            nodes.retain(has_it);
            return Ok(());
        }
        let name = &branch.name;
        Err(
            match (policy.worktrees_of(node), policy.worktrees_of(maker)) {
                (None, _) => format!(
                    "{node} works in its checkout, which lacks {name}; set `worktree = true` on that node"
                ),
                (_, None) => format!(
                    "{name} is only on {maker}, which is not in the config or makes no worktrees; put that back"
                ),
                (_, Some(other)) if other.is_remote && !branch.is_here => {
                    format!("{name} is only on {maker}, so {node} would lack it")
                }
                _ if self.snapshot.own_repository(node, project).is_none() => {
                    format!("{node} is sent no commits, so it would lack {name}")
                }
                _ => format!(
                    "{node} and {maker} use different repositories on this machine, so {node} would \
                 lack {name}; give them one `path`"
                ),
            },
        )
    }

    /// Drops the nodes that would not see the job's own work, where a check would pass on code that
    /// it never read.
    pub(super) fn keep_with_the_work(
        &self,
        nodes: &mut Vec<NodeIx>,
        earlier_runs: &[&Run],
        next: &NextRun,
        project: Option<&str>,
    ) -> Result<(), String> {
        if earlier_runs.is_empty() {
            return self.keep_out_of_worktrees(nodes, next);
        }
        for run in earlier_runs.iter().rev() {
            if let Some(branch) = run.branch() {
                self.keep_with_branch(nodes, &run.node, branch, project)
                    .map_err(|cause| format!("its next step has no node: {cause}"))?;
            }
        }
        Ok(())
    }

    /// Work that was done in a checkout is in no worktree, so it can't be checked in one.
    fn keep_out_of_worktrees(&self, nodes: &mut Vec<NodeIx>, next: &NextRun) -> Result<(), String> {
        let all = &self.policy.nodes;
        let author = next.node.as_deref().and_then(|name| self.node(name));
        let Some((author, &first)) = author.zip(nodes.first()) else {
            return Ok(());
        };
        if author.worktrees.is_some() || next.kind.is_work() {
            return Ok(());
        }
        nodes.retain(|&at| all[at].worktrees.is_none());
        if nodes.is_empty() {
            let author = &author.name;
            let other = &all[first].name;
            return Err(format!(
                "{author} worked in its checkout, which a worktree on {other} would not show; \
                 remove the step's `node`, or set `worktree = false` on {other}"
            ));
        }
        Ok(())
    }

    /// Keeps the nodes that have the work of the tasks that this one comes after, and if they can,
    /// of its last job.
    pub(super) fn keep_with_earlier_work(
        &self,
        nodes: &mut Vec<NodeIx>,
        index: TaskIx,
        project: Option<&str>,
    ) -> Result<(), String> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let mut tasks = self.nearest_earlier_work(index);
        tasks.push(entry.key);
        let with_work = |&task| {
            let work = snapshot.task_state(task).work_branch()?;
            let is_needed = work.project.as_deref() == project
                && (work.holds_work() || (work.only_hands_on() && !work.removed));
            snapshot.board.get(task).zip(is_needed.then_some(work))
        };
        let mut earlier: Vec<_> = tasks.iter().filter_map(with_work).collect();
        // Unmerged work narrows the choice first, and that of other tasks before the task's own.
        earlier.sort_by_key(|(other, work)| (work.merged, other.key == entry.key));
        for (other, work) in earlier {
            let kept = self.keep_with_branch(nodes, &work.node, &work.branch, project);
            if let Err(cause) = kept
                && !work.merged
                && other.key != entry.key
            {
                let id = &other.task.id;
                return Err(format!(
                    "it comes after {id}, which must be merged first: {cause}"
                ));
            }
        }
        Ok(())
    }
}
