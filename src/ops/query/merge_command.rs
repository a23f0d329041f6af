//! Builds the git command with which a person merges a job's branch.

use std::path::PathBuf;

use crate::{
    config::expand_home,
    model::WorkBranch,
    session::{Session, folder_here},
};

/// The command that merges finished work into this machine's checkout, run from the workspace.
///
/// Absent where a plain merge would not do, or the branch is only on another machine.
pub(super) fn merge_command(session: &Session, work: &WorkBranch) -> Option<String> {
    if !work.is_mergeable() {
        return None;
    }
    let root = &session.paths().root;
    let checkout = if work.branch.is_here {
        let project = work.project.as_deref();
        let project = project.and_then(|name| session.config().project(name));
        root.join(expand_home(folder_here(project)))
    } else if session.config().node(&work.node)?.kind.is_remote() {
        return None;
    } else {
        PathBuf::from(&work.branch.repository)
    };
    let checkout = checkout.canonicalize().ok()?;
    let mut words = vec!["git"];
    if checkout != *root {
        words.extend(["-C", checkout.to_str()?]);
    }
    words.extend(["merge", &work.branch.name]);
    shlex::try_join(words).ok()
}
