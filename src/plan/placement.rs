//! Which nodes a run belongs on: by tags, by its badge, and by where the work that it builds on lies.

use super::{Node, Planner, Policy, project_of, roster::Demand};
use crate::{
    flow::{Flow, Next},
    model::{Board, Delivery, Entry, Job, RunKind, Snapshot, Status},
};

/// A run that wants a slot.
pub(super) struct Candidate<'a> {
    pub row: usize,
    pub next: Next,
    pub project: Option<&'a str>,
    /// The nodes that it belongs on.
    pub nodes: Vec<usize>,
}

impl Policy {
    /// The flow that a task's job is in, or that it would begin in. A project's own check takes the place of `[verify]`.
    pub fn flow_of(&self, board: &Board, entry: &Entry, job: Option<&Job>) -> Result<&Flow, String> {
        if let Some(job) = job {
            return self.flows.for_job(job);
        }
        let flow = self.flows.for_task(&entry.task)?;
        let project = project_of(&self.projects, board, entry)?.filter(|_| !flow.is_declared);
        Ok(project.and_then(|project| self.flows.of_projects.get(&project.name)).unwrap_or(flow))
    }
}

/// The branches, in this project, of the finished tasks that the task at `index` comes after.
pub fn groundwork<'a>(snapshot: &'a Snapshot, index: usize, project: Option<&str>) -> Vec<(&'a Entry, &'a Delivery)> {
    let (board, entry) = (&snapshot.board, &snapshot.board[index]);
    let named = entry.task.words.after.iter().flat_map(|id| board.resolve(id, &entry.task.file));
    let below = (index + 1..board.entries().len()).take_while(|&at| board[at].parent() >= Some(index));
    let earlier = named.chain(entry.task.follows.iter().map(|at| entry.file_start + at)).chain(below);
    let delivered = earlier.filter_map(|at| Some((&board[at], snapshot.standing(board[at].key).delivery.as_deref()?)));
    let counts = |(earlier, work): &(&Entry, &Delivery)| {
        work.holds_work() && work.project.as_deref() == project && snapshot.status(earlier) == Status::Done
    };
    delivered.filter(counts).collect()
}

impl Node {
    /// Editors add and drop the selector that makes a symbol an emoji.
    pub(super) fn answers_to(&self, alias: &str) -> bool {
        self.aliases.iter().any(|known| known.trim_end_matches('\u{fe0f}') == alias.trim_end_matches('\u{fe0f}'))
    }
}

impl<'a> Planner<'a> {
    /// Finds the nodes for a run of the task at `index`, or says why there is none.
    pub(super) fn place(&self, index: usize, next: Next) -> Result<Candidate<'a>, String> {
        let (snapshot, all, entry) = (self.snapshot, &self.policy.nodes, &self.snapshot.board[index]);
        let project = project_of(&self.policy.projects, &snapshot.board, entry)?.map(|project| project.name.as_str());
        let is_free = next.node.is_none() && next.tags.is_empty();
        // A badge that is no node's alias is decoration.
        let badge = entry.task.words.badge.iter().filter(|badge| all.iter().any(|node| node.answers_to(badge)));
        let wanted: Vec<_> = match &next.node {
            Some(name) => vec![name],
            None if is_free => entry.task.words.nodes.iter().chain(badge).collect(),
            None => next.tags.iter().collect(),
        };
        let fits = |node: &Node| {
            next.node.as_ref().map_or_else(|| wanted.iter().all(|tag| node.has(tag)), |name| *name == node.name)
        };
        let mut nodes: Vec<_> = (0..all.len()).filter(|&at| fits(&all[at])).collect();
        if nodes.is_empty() && !all.is_empty() {
            let wanted: Vec<_> = wanted.into_iter().map(String::as_str).collect();
            return Err(format!("no node has the name or tag `{}`", wanted.join("`, `")));
        }

        let mut earlier = if is_free { groundwork(snapshot, index, project) } else { Vec::new() };
        let own = snapshot.standing(entry.key).delivery.as_deref().filter(|work| is_free && work.holds_work());
        earlier.extend(own.map(|work| (entry, work)));
        earlier.sort_by_key(|(other, work)| (work.merged, other.key == entry.key));
        for (other, work) in earlier {
            match nodes.iter().find(|&&at| all[at].name == work.node) {
                Some(&holder) => nodes = vec![holder],
                None if work.merged || other.key == entry.key => {}
                None => {
                    let (id, branch, node) = (&other.task.id, &work.branch.name, &work.node);
                    return Err(format!("it comes after {id}, whose work is only on {node}; merge {branch} first"));
                }
            }
        }
        Ok(Candidate { row: self.plan.rows.len(), next, project, nodes })
    }

    pub(super) fn demand(&self, entry: &Entry, candidate: &Candidate<'a>, node: usize) -> Demand<'a> {
        let mut runs = self.snapshot.jobs.get(&entry.key).into_iter().flat_map(|job| &job.runs);
        let name = &self.policy.nodes[node].name;
        Demand {
            is_check: candidate.next.kind == RunKind::Check,
            is_requested: self.is_requested(entry),
            has_begun: runs.any(|run| run.node == *name && !run.outcome().is_some_and(|outcome| outcome.is_void())),
            project: candidate.project,
        }
    }

    pub(super) fn is_requested(&self, entry: &Entry) -> bool {
        self.snapshot.standing(entry.key).requested == Some(entry.task.revision)
    }
}
