//! Keeps a run where the commits that it builds on are. Commits never travel between machines.

use std::collections::{BTreeSet, VecDeque};

use super::{NodePolicy, Planner};
use crate::{
    flow::NextRun,
    model::{Board, Entry, Job, NodeIx, Run, RunKind, Snapshot, Status, TaskIx, WorkBranch},
};

/// The tasks whose work the task at `index` builds on: those that it comes after, and its subtasks.
pub fn predecessors(board: &Board, index: TaskIx) -> impl Iterator<Item = TaskIx> {
    board
        .prerequisites(&board[index])
        .chain(board.descendants(index))
}

/// The branches, in this project, of the finished tasks that the task at `index` comes after.
pub fn prerequisite_branches<'a>(
    snapshot: &'a Snapshot,
    index: TaskIx,
    project: Option<&str>,
) -> Vec<(&'a Entry, &'a WorkBranch)> {
    let board = &snapshot.board;
    let mut to_visit = VecDeque::from_iter(predecessors(board, index));
    let mut visited = BTreeSet::new();
    let mut found = Vec::new();
    while let Some(at) = to_visit.pop_front() {
        let earlier = &board[at];
        let Some(work) = snapshot.task_state(earlier.key).work_branch() else {
            continue;
        };
        if work.removed
            || work.project.as_deref() != project
            || snapshot.status(earlier) != Status::Done
        {
            continue;
        }
        if work.holds_work() {
            found.push((earlier, work));
        } else if !visited.contains(&at) {
            // A task that changed nothing hands on the work that it started from.
            visited.insert(at);
            to_visit.extend(predecessors(board, at));
        }
    }
    found
}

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

    /// Whether a worktree on the node `at` has the commits that were made on the node named
    /// `holder`.
    fn can_see_commits(&self, at: NodeIx, holder: &str) -> bool {
        let site = &self.policy.nodes[at].worktrees;
        site.is_some()
            && self
                .node(holder)
                .is_some_and(|holder| holder.worktrees == *site)
    }

    /// The nodes on which a step, or the work upstream of it, has finished with commits. The latest
    /// comes last.
    pub(super) fn nodes_with_commits(&self, entry: &Entry, step: usize) -> Vec<&'a str> {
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
        job.runs
            .iter()
            .filter(counts)
            .map(|run| run.node.as_str())
            .collect()
    }

    /// Drops the nodes that would not see the job's own work, where a check would pass on code that
    /// it never read.
    pub(super) fn keep_with_the_work(
        &self,
        nodes: &mut Vec<NodeIx>,
        holders: &[&str],
        next: &NextRun,
    ) -> Result<(), String> {
        let Some(&holder) = holders.last() else {
            return self.keep_out_of_worktrees(nodes, next);
        };
        let Some(home) = self
            .policy
            .nodes
            .iter()
            .position(|node| node.name == holder)
            .map(NodeIx)
        else {
            return Err(format!(
                "its commits are on {holder}, which is not in the config; put it back, or cancel"
            ));
        };
        if !self.can_see_commits(home, holder) {
            return Err(format!(
                "its commits are in a worktree on {holder}; set `worktree = true` on that node"
            ));
        }
        if let Some(other) = holders
            .iter()
            .find(|other| !self.can_see_commits(home, other))
        {
            return Err(format!(
                "its commits are split between {other} and {holder}, so its next step can't see \
                 them all; give the flow's work steps one `node`, then cancel the task and \
                 dispatch it"
            ));
        }
        nodes.retain(|&at| self.can_see_commits(at, holder));
        if nodes.is_empty() {
            let tags = next.tags.join("`, `");
            return Err(format!(
                "its next step asks for the node `{tags}`, which would not see the commits on \
                 {holder}; remove the step's `node`, or add that to the `tags` of {holder}"
            ));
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
        let entry = &self.snapshot.board[index];
        let mut earlier = prerequisite_branches(self.snapshot, index, project);
        let own = self
            .snapshot
            .task_state(entry.key)
            .work_branch()
            .filter(|work| work.holds_work());
        earlier.extend(own.map(|work| (entry, work)));
        // Unmerged work narrows the choice first, and that of other tasks before the task's own.
        earlier.sort_by_key(|(other, work)| (work.merged, other.key == entry.key));
        for (other, work) in earlier {
            if nodes.iter().any(|&at| self.can_see_commits(at, &work.node)) {
                nodes.retain(|&at| self.can_see_commits(at, &work.node));
            } else if !work.merged && other.key != entry.key {
                let id = &other.task.id;
                let branch = &work.branch.name;
                let node = &work.node;
                return Err(format!(
                    "it comes after {id}, whose work is only on {node}; merge {branch} first"
                ));
            }
        }
        Ok(())
    }
}
