//! Corrects the absolute paths that were stored before the workspace was moved.

use std::{collections::BTreeMap, path::Path};

use super::{Error, Refused, Result, Session, Tx};
use crate::{
    model::{Branch, Output, RunEnd, RunId, StateChange},
    state::{self, Owner, WorkspaceMove},
    store::setting,
};

impl Session {
    /// Opens the workspace anew, in the place that it has been moved to.
    pub fn reopen_at(&mut self, root: &Path) -> Result<()> {
        let paths = state::locate(self.paths.moved_to(root))?;
        state::leave_mark(&paths);
        *self = Self::open(paths, self.mode)?;
        Ok(())
    }
}

/// Brings the store up to date with each move that it has yet to follow. Doing so twice does no
/// harm.
pub(super) fn follow_moves(session: &mut Session) -> Result<()> {
    let Some(mut owner) = Owner::read(&session.paths().state) else {
        return Ok(());
    };
    if owner.root() != session.paths().root {
        let place = owner.root().display().to_string();
        return Err(Refused::WorkspaceMoved { place }.into());
    }
    if owner.moves.iter().all(|moved| moved.live_runs.is_some()) {
        return Ok(());
    }
    for moved in owner
        .moves
        .iter_mut()
        .filter(|moved| moved.live_runs.is_none())
    {
        moved.live_runs = Some(session.write(|tx| follow_move(tx, moved))?);
    }
    owner
        .write(&session.paths().state)
        .map_err(Error::io(&session.paths().state))
}

/// Corrects the stored paths for one move, and gives the numbers of the runs that are live.
fn follow_move(tx: &mut Tx, moved: &WorkspaceMove) -> Result<Vec<i64>> {
    let mut live_runs = Vec::new();
    for run in tx.store().recent_runs(None, u32::MAX)? {
        match run.end {
            None => live_runs.push(run.id.0),
            Some(mut end) if is_on_this_machine(tx, &run.node) => {
                let has_changed = relocate_end(&mut end, moved);
                if has_changed {
                    tx.store().correct_run_end(run.id, &end)?;
                }
            }
            Some(_) => {}
        }
    }
    for (task, state) in tx.store().task_states(Default::default())? {
        let Some(mut work) = state.work_branch().cloned() else {
            continue;
        };
        if !is_on_this_machine(tx, &work.node) {
            continue;
        }
        let has_moved = relocate_branch(&mut work.branch, moved);
        if has_moved {
            tx.store().update_task_state(task, |state| {
                state.apply(StateChange::RecordBranch(work.into()))
            })?;
        }
    }
    tx.store().update(setting::REPOSITORIES, |by_folder| {
        relocate_keys(by_folder, moved)
    })?;
    tx.store().update(setting::OLDER_COMMITS, |by_folder| {
        relocate_keys(by_folder, moved)
    })?;
    tx.writer().relocate(|path| moved.new_path(path))?;
    Ok(live_runs)
}

/// Corrects the end of a run that began before a move, and so reports where its repository was
/// then.
pub fn follow_moves_during(session: &Session, run: RunId, node: &str, end: &mut RunEnd) {
    let has_branch = end
        .report
        .outputs
        .iter()
        .any(|output| output.branch().is_some());
    if !has_branch || !is_on_this_machine(session, node) {
        return;
    }
    let Some(owner) = Owner::read(&session.paths().state) else {
        return;
    };
    for moved in &owner.moves {
        let was_live = moved.live_runs.iter().flatten().any(|&id| id == run.0);
        if was_live {
            relocate_end(end, moved);
        }
    }
}

/// Where the workspace first was. What is named after this keeps its name through a move.
pub fn first_root(session: &Session) -> String {
    let owner = Owner::read(&session.paths().state);
    owner
        .as_ref()
        .map_or(&*session.paths().root, Owner::first_root)
        .to_string_lossy()
        .into_owned()
}

/// A checkout on another machine stays where it is, even if it has the same path.
fn is_on_this_machine(session: &Session, node: &str) -> bool {
    session
        .config()
        .node(node)
        .is_some_and(|node| !node.kind.is_remote())
}

fn new_path(path: &str, moved: &WorkspaceMove) -> Option<String> {
    Some(
        moved
            .new_path(Path::new(path))?
            .to_string_lossy()
            .into_owned(),
    )
}

/// Corrects the path of a branch's repository, and says whether it has moved.
fn relocate_branch(branch: &mut Branch, moved: &WorkspaceMove) -> bool {
    let Some(repository) = new_path(&branch.repository, moved) else {
        return false;
    };
    branch.repository = repository;
    true
}

/// Corrects the paths in a run's outputs, and says whether any has changed.
fn relocate_end(end: &mut RunEnd, moved: &WorkspaceMove) -> bool {
    let mut has_changed = false;
    for output in &mut end.report.outputs {
        if let Output::Change(branch) = output {
            has_changed |= relocate_branch(branch, moved);
        }
    }
    has_changed
}

fn relocate_keys<T>(by_folder: &mut BTreeMap<String, T>, moved: &WorkspaceMove) {
    for (folder, value) in std::mem::take(by_folder) {
        by_folder.insert(new_path(&folder, moved).unwrap_or(folder), value);
    }
}
