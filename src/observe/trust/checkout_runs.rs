//! Finds the runs that worked in the checkout itself, where nothing tells their writing and their
//! commits from a person's.

use std::{ops::RangeInclusive, path::Path};

use crate::{
    config::{Config, Node, expand_home},
    git::Repository,
    model::{Run, Time},
    observe::Result,
    store::Store,
};

/// This many runs are looked at, besides those of live jobs.
const RUNS_SEARCHED: u32 = 200;

/// The runs that worked in a folder which holds `file`.
pub(super) fn beside(
    store: &Store,
    config: &Config,
    workspace: &Path,
    file: &Path,
) -> Result<Vec<Run>> {
    let nodes: Vec<_> = config
        .nodes()
        .filter(|node| works_beside(node, config, workspace, file))
        .collect();
    if nodes.is_empty() {
        return Ok(Vec::new());
    }
    let live = store.live_jobs()?.into_values().flat_map(|job| job.runs);
    let runs = store
        .recent_runs(None, RUNS_SEARCHED)?
        .into_iter()
        .chain(live);
    Ok(runs
        .filter(|run| nodes.iter().any(|node| node.name == run.node))
        .collect())
}

/// When those runs were at work.
pub(super) fn periods(
    store: &Store,
    config: &Config,
    workspace: &Path,
    file: &Path,
) -> Result<Vec<RangeInclusive<Time>>> {
    let period = |run: &Run| run.started..=run.end.as_ref().map_or(Time::MAX_UTC, |end| end.at);
    Ok(beside(store, config, workspace, file)?
        .iter()
        .map(period)
        .collect())
}

fn works_beside(node: &Node, config: &Config, workspace: &Path, file: &Path) -> bool {
    let directories = config
        .projects()
        .map(Some)
        .chain([None])
        .map(|project| node.directory(project, workspace));
    let mut folders = directories
        .filter_map(|directory| workspace.join(expand_home(&directory)).canonicalize().ok());
    let gets_a_worktree = |folder: &Path| {
        node.uses_worktrees() && Repository::around(folder, config.git.timeout).is_some()
    };
    !node.kind.is_remote()
        && folders.any(|folder| file.starts_with(&folder) && !gets_a_worktree(&folder))
}
