//! Decides which runs may meet code that an agent wrote, and how strictly they confine it.

use super::protected_paths::protected_paths;
use crate::{
    config::{self, Config, MergeMode, Project},
    model::Job,
    plan::RunStart,
    session::Session,
    worktree::{Confinement, ConfinementMode},
};

pub(super) fn has_agents(config: &Config) -> bool {
    config.nodes().any(|node| node.agent.is_some())
}

/// Whether an agent may have had a hand in a job's branch, or in the unmerged work below it.
pub(super) fn has_agents_work(config: &Config, job: Option<&Job>, start: &RunStart) -> bool {
    let is_agents = |name: &str| config.node(name).is_some_and(|node| node.agent.is_some());
    let mut runs = job.into_iter().flat_map(|job| &job.runs);
    runs.any(|run| is_agents(&run.node))
        || (!start.prerequisites.commits.is_empty() && has_agents(config))
}

/// Whether a run on this node is confined, given whether its branch `has_agents_work`.
pub(super) fn meets_agents_code(node: &config::Node, has_agents_work: bool) -> bool {
    node.agent.is_some() || (has_agents_work && node.uses_worktrees())
}

/// Whether any run on this node may be confined.
pub fn may_meet_agents_code(config: &Config, node: &config::Node) -> bool {
    meets_agents_code(node, has_agents(config))
}

/// With `merge = "auto"` no person reads the work before it is on the main branch, so its check
/// must not be able to reach around the queue.
pub fn confinement_mode(config: &Config, project: Option<&Project>) -> ConfinementMode {
    if !config.sandbox.confines_checks() {
        ConfinementMode::Off
    } else if config.merge_mode(project) == MergeMode::Auto {
        ConfinementMode::Required
    } else {
        ConfinementMode::Preferred
    }
}

/// The confinement of a run that may meet an agent's code.
pub(super) fn confinement(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
    covers_command: bool,
) -> Confinement {
    Confinement {
        mode: confinement_mode(session.config(), project),
        covers_command,
        paths: protected_paths(session, node, project),
    }
}
