//! The planner's settings: what it takes from the config, in the form that it needs.

use chrono::TimeDelta;

use super::hours::Window;
use crate::{
    flow::{Catalog, Flow, Retry},
    gate,
    model::{
        Board, Branch, Entry, Job, NodeIx, ProjectCheck, ProjectMatcher, Snapshot, project_of,
    },
};

/// The planner's settings.
#[derive(Clone, Debug)]
pub struct Policy {
    pub gate: gate::GatePolicy,
    /// Whether a stale task is closed without asking a person.
    pub close_stale: bool,
    /// Start what the keyword scan has nothing against, where no judge is configured.
    pub dispatch_without_judge: bool,
    /// How long a task that someone else has in progress may lie unchanged before it is taken over.
    pub steal_after: TimeDelta,
    /// The share of judged tasks that the judge may close in a day without a person's approval.
    pub max_close_share: f64,
    /// How long a probe's answer is good for acting on.
    pub probe_answer_lifetime: TimeDelta,
    pub flows: Catalog,
    /// A task that has one of these needs approval.
    pub approval_words: Vec<String>,
    pub retry: Retry,
    pub nodes: Vec<NodePolicy>,
    /// The limits on all the nodes together.
    pub limits: Limits,
    pub projects: Vec<ProjectMatcher>,
    /// One for each project, or one without a project if none is configured.
    pub merging: Vec<MergePolicy>,
}

/// How a project's finished work reaches its main branch.
#[derive(Clone, Debug, Default)]
pub struct MergePolicy {
    pub project: Option<String>,
    pub check: Option<ProjectCheck>,
    /// Work that has passed the check is merged without asking.
    pub is_auto: bool,
    /// The remote that branches are pushed to.
    pub push: Option<String>,
}

/// What the planner knows of a node's settings.
#[derive(Clone, Debug, Default)]
pub struct NodePolicy {
    pub name: String,
    pub tags: Vec<String>,
    pub slots: usize,
    /// The badges that pin a task to it.
    pub aliases: Vec<String>,
    /// Nodes of one account share a usage limit.
    pub account: Option<String>,
    pub limits: Limits,
    pub metering: Metering,
    /// Its work is claimed, not sent.
    pub is_pulled: bool,
    /// Present if it works in worktrees.
    pub worktrees: Option<Worktrees>,
}

/// How a node's runs are held to a budget in dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Metering {
    /// Its worker is told how much it may spend, and stops there.
    Limited,
    /// Its worker can't be stopped, so the money that a run is likely to cost is set aside.
    #[default]
    Estimated,
    /// What its runs cost is never known.
    Unknown,
}

/// Where a node's worktrees and branches are.
#[derive(Clone, Debug, Default)]
pub struct Worktrees {
    /// Names its machine and its checkouts. Nodes that agree on it use the same worktrees.
    pub site: String,
    pub is_remote: bool,
}

impl Policy {
    pub fn worktrees_of(&self, node: &str) -> Option<&Worktrees> {
        let node = self.nodes.iter().find(|known| known.name == node)?;
        node.worktrees.as_ref()
    }

    /// Whether a run on `node` would have a branch that was made on the node named `maker`.
    pub fn shares_branch(
        &self,
        snapshot: &Snapshot,
        node: &str,
        maker: &str,
        branch: &Branch,
        project: Option<&str>,
    ) -> bool {
        let Some(own) = self.worktrees_of(node) else {
            return false;
        };
        let repository = snapshot.own_repository(node, project);
        let Some(other) = self.worktrees_of(maker) else {
            return branch.is_here && repository.is_some();
        };
        let is_on_this_machine = branch.is_here || !other.is_remote;
        own.site == other.site
            || (is_on_this_machine
                && repository.is_some()
                && repository == snapshot.own_repository(maker, project))
    }
}

impl NodePolicy {
    /// Whether this is its name, or one of its tags or aliases.
    pub fn has(&self, wanted: &str) -> bool {
        self.tags
            .iter()
            .chain([&self.name])
            .any(|tag| tag.eq_ignore_ascii_case(wanted))
            || self.has_alias(wanted)
    }

    /// Whether this is one of its aliases. Editors add and drop the selector that makes a symbol an
    /// emoji, so that is ignored.
    pub(super) fn has_alias(&self, alias: &str) -> bool {
        self.aliases
            .iter()
            .any(|known| known.trim_end_matches('\u{fe0f}') == alias.trim_end_matches('\u{fe0f}'))
    }
}

impl std::ops::Index<NodeIx> for Vec<NodePolicy> {
    type Output = NodePolicy;

    fn index(&self, at: NodeIx) -> &NodePolicy {
        &self[at.0]
    }
}

/// The hours and daily budgets of one node, or of all together.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub hours: Vec<Window>,
    pub jobs: Option<usize>,
    pub runs: Option<usize>,
    pub usd: Option<f64>,
}

impl Policy {
    pub fn merging_of(&self, project: Option<&str>) -> Option<&MergePolicy> {
        let mut all = self.merging.iter();
        all.find(|merging| merging.project.as_deref() == project)
    }

    pub fn check_of(&self, project: Option<&str>) -> Option<&ProjectCheck> {
        self.merging_of(project)?.check.as_ref()
    }

    pub fn checks(&self) -> impl Iterator<Item = &ProjectCheck> {
        self.merging.iter().flat_map(|merging| &merging.check)
    }

    /// The flow that a task's job is in, or that it would begin in. A project's own check takes the
    /// place of `[verify]`.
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
