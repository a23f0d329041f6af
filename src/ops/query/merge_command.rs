//! Builds the git command with which a person merges a job's branch.

use crate::{
    config::{NodeKind, expand_home},
    model::WorkBranch,
    session::Session,
};

/// The command that merges finished work into this machine's checkout, run from the workspace.
///
/// Absent where a plain merge would not do, we know of no way to its node, or the project has no
/// checkout here.
pub(super) fn merge_command(session: &Session, work: &WorkBranch) -> Option<String> {
    if !work.is_mergeable() {
        return None;
    }
    let root = &session.paths().root;
    let node = session.config().node(&work.node)?;
    let branch = &work.branch;
    let checkout = match (node.kind, work.project.as_deref()) {
        (NodeKind::Local, _) => branch.repository.as_str().into(),
        (_, Some(project)) => root.join(expand_home(&session.config().project(project)?.path)),
        (_, None) => root.clone(),
    };
    let checkout = checkout.canonicalize().ok()?;
    let mut words = vec!["git".to_owned()];
    if checkout != *root {
        words.extend(["-C".into(), checkout.to_str()?.into()]);
    }
    match node.kind {
        NodeKind::Local => words.push("merge".into()),
        NodeKind::Ssh => {
            if !node.ssh_options.is_empty() {
                let options = shlex::try_join(node.ssh_options.iter().map(String::as_str)).ok()?;
                words.extend(["-c".into(), format!("core.sshCommand=ssh {options}")]);
            }
            let source = format!("{}:{}", node.host.as_ref()?, branch.repository);
            words.extend(["pull".into(), "--no-rebase".into(), source]);
        }
        NodeKind::Nats | NodeKind::Pull => return None,
    }
    words.push(branch.name.clone());
    shlex::try_join(words.iter().map(String::as_str)).ok()
}
