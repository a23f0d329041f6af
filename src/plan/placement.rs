//! Which nodes a run belongs on: by tags, by its badge, and by where the work that it builds on
//! lies.

use super::{NodePolicy, Planner, capacity::SlotDemand, project_of};
use crate::{
    flow::{Flow, NextRun},
    model::{Entry, NodeIx, RunKind, TaskIx},
};

/// A run that wants a slot.
pub(super) struct Candidate<'a> {
    /// Its task's row in the plan.
    pub row: usize,
    pub flow: &'a Flow,
    pub next: NextRun,
    pub project: Option<&'a str>,
    /// Its step, if a flow declares that with a command of its own.
    pub step: Option<&'a str>,
    /// The nodes that it belongs on.
    pub nodes: Vec<NodeIx>,
}

impl<'a> Planner<'a> {
    /// Finds the nodes for a run of the task at `index`, or says why there is none.
    pub(super) fn place(&self, index: TaskIx, next: NextRun) -> Result<Candidate<'a>, String> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let project = project_of(&self.policy.projects, &snapshot.board, entry)?
            .map(|project| project.name.as_str());
        let flow = self
            .policy
            .flow_of(&snapshot.board, entry, snapshot.jobs.get(&entry.key))?;
        let earlier_runs = self.runs_with_commits(entry, next.step);
        let has_steps_tags = |name: &&str| {
            let has = |tag: &String| self.node(name).is_some_and(|node| node.has(tag));
            next.tags.iter().all(has)
        };
        // What a step made without committing it is only on its node.
        let author = next.node.as_deref().filter(has_steps_tags);
        let stays_on = author.filter(|_| earlier_runs.is_empty());
        let mut nodes = match stays_on {
            Some(name) => self.nodes_where(&[name], |node| node.name == name)?,
            None => {
                let last_run = earlier_runs.last();
                let last_step = last_run.and_then(|run| flow.position(&run.step));
                let last_tags = last_step.map_or(&[][..], |at| &flow.steps[at].contract.node);
                let tags = self.wanted_tags(entry, &next, last_tags);
                let last_node = last_run.map(|run| run.node.as_str()).filter(has_steps_tags);
                self.nodes_where(&tags, |node| {
                    last_node == Some(&node.name) || tags.iter().all(|tag| node.has(tag))
                })?
            }
        };
        self.keep_with_the_work(&mut nodes, &earlier_runs, &next, project)?;
        if stays_on.is_none() {
            self.keep_with_earlier_work(&mut nodes, index, project)?;
        }
        Ok(Candidate {
            row: self.plan.rows.len(),
            step: flow.commanded_step(next.step),
            flow,
            next,
            project,
            nodes,
        })
    }

    /// The tags of the step, or else those of the step whose commits it builds on, or else those of
    /// the task with its badge.
    fn wanted_tags<'t>(
        &self,
        entry: &'t Entry,
        next: &'t NextRun,
        last_tags: &'t [String],
    ) -> Vec<&'t str> {
        let of_steps = [&next.tags[..], last_tags];
        if let Some(tags) = of_steps.into_iter().find(|tags| !tags.is_empty()) {
            return tags.iter().map(String::as_str).collect();
        }
        let attributes = &entry.task.attributes;
        // A badge that is no node's alias is decoration.
        let is_alias = |badge: &&String| self.policy.nodes.iter().any(|node| node.has_alias(badge));
        let badge = attributes.badge.iter().filter(is_alias);
        attributes
            .nodes
            .iter()
            .chain(badge)
            .map(String::as_str)
            .collect()
    }

    /// The nodes that fit. If there are nodes and none fits, the error names what was `wanted`.
    fn nodes_where(
        &self,
        wanted: &[&str],
        fits: impl Fn(&NodePolicy) -> bool,
    ) -> Result<Vec<NodeIx>, String> {
        let all = &self.policy.nodes;
        let nodes: Vec<_> = (0..all.len())
            .map(NodeIx)
            .filter(|&at| fits(&all[at]))
            .collect();
        if nodes.is_empty() && !all.is_empty() {
            let wanted = wanted.join("`, `");
            return Err(format!("no node has the name or tag `{wanted}`"));
        }
        Ok(nodes)
    }

    /// What a candidate would ask of this node's hours and budgets.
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

    /// Whether a person has asked for the task, as it reads now, to start.
    pub(super) fn is_requested(&self, entry: &Entry) -> bool {
        self.snapshot.task_state(entry.key).requested() == Some(entry.task.revision)
    }
}
