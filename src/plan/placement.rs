//! Which nodes a run belongs on: by tags, by its badge, and by where the work that it builds on lies.

use super::{Node, Planner, Policy, capacity::SlotDemand, project_of};
use crate::{
    flow::{Flow, NextRun},
    model::{Board, Entry, Job, NodeIx, RunKind, TaskIx},
};

/// A run that wants a slot.
pub(super) struct Candidate<'a> {
    pub row: usize,
    pub flow: &'a Flow,
    pub next: NextRun,
    pub project: Option<&'a str>,
    /// Its step, if a flow declares that with a command of its own.
    pub step: Option<&'a str>,
    /// The nodes that it belongs on.
    pub nodes: Vec<NodeIx>,
}

impl Policy {
    /// The flow that a task's job is in, or that it would begin in. A project's own check takes the place of `[verify]`.
    pub fn flow_of(
        &self,
        board: &Board,
        entry: &Entry,
        job: Option<&Job>,
    ) -> Result<&Flow, String> {
        if let Some(job) = job {
            return self.flows.for_job(job);
        }
        let flow = self.flows.for_task(&entry.task)?;
        let project = project_of(&self.projects, board, entry)?;
        Ok(project.map_or(flow, |project| self.flows.in_project(flow, &project.name)))
    }
}

impl Node {
    /// Editors add and drop the selector that makes a symbol an emoji.
    pub(super) fn answers_to(&self, alias: &str) -> bool {
        self.aliases
            .iter()
            .any(|known| known.trim_end_matches('\u{fe0f}') == alias.trim_end_matches('\u{fe0f}'))
    }
}

impl<'a> Planner<'a> {
    /// Finds the nodes for a run of the task at `index`, or says why there is none.
    pub(super) fn place(&self, index: TaskIx, next: NextRun) -> Result<Candidate<'a>, String> {
        let (snapshot, all, entry) = (
            self.snapshot,
            &self.policy.nodes,
            &self.snapshot.board[index],
        );
        let project = project_of(&self.policy.projects, &snapshot.board, entry)?
            .map(|project| project.name.as_str());
        let holders = self.holders(entry, next.step);
        // A step stays with the work, unless it asks for what that node does not have.
        let suits = |name: &&str| {
            next.tags
                .iter()
                .all(|tag| self.node(name).is_some_and(|node| node.has(tag)))
        };
        let stays_on = holders
            .last()
            .copied()
            .or(next.node.as_deref())
            .filter(suits);
        // A badge that is no node's alias is decoration.
        let badge = entry
            .task
            .attributes
            .badge
            .iter()
            .filter(|badge| all.iter().any(|node| node.answers_to(badge)));
        let wanted: Vec<_> = match stays_on {
            Some(name) => vec![name],
            None if next.tags.is_empty() => entry
                .task
                .attributes
                .nodes
                .iter()
                .chain(badge)
                .map(String::as_str)
                .collect(),
            None => next.tags.iter().map(String::as_str).collect(),
        };
        let fits = |node: &Node| {
            stays_on.map_or_else(
                || wanted.iter().all(|tag| node.has(tag)),
                |name| name == node.name,
            )
        };
        let mut nodes: Vec<_> = (0..all.len())
            .map(NodeIx)
            .filter(|&at| fits(&all[at]))
            .collect();
        if nodes.is_empty() && !all.is_empty() {
            return Err(format!(
                "no node has the name or tag `{}`",
                wanted.join("`, `")
            ));
        }
        self.keep_with_the_work(&mut nodes, &holders, &next)?;
        if stays_on.is_none() {
            self.keep_with_earlier_work(&mut nodes, index, project)?;
        }
        let flow = self
            .policy
            .flow_of(&snapshot.board, entry, snapshot.jobs.get(&entry.key))?;
        Ok(Candidate {
            row: self.plan.rows.len(),
            step: flow.commanded_step(next.step),
            flow,
            next,
            project,
            nodes,
        })
    }

    pub(super) fn demand(
        &self,
        entry: &Entry,
        candidate: &Candidate<'a>,
        node: NodeIx,
    ) -> SlotDemand<'a> {
        let mut runs = self
            .snapshot
            .jobs
            .get(&entry.key)
            .into_iter()
            .flat_map(|job| &job.runs);
        let name = &self.policy.nodes[node].name;
        SlotDemand {
            is_check: candidate.next.kind == RunKind::Check,
            is_requested: self.is_requested(entry),
            has_begun: runs.any(|run| {
                run.node == *name && !run.outcome().is_some_and(|outcome| outcome.is_void())
            }),
            project: candidate.project,
            step: candidate.step,
        }
    }

    pub(super) fn is_requested(&self, entry: &Entry) -> bool {
        self.snapshot.task_state(entry.key).requested() == Some(entry.task.revision)
    }
}
