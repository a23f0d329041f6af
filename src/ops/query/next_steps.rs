//! What a person can do next about a task, as commands that can be pasted.

use super::inbox;
use crate::{
    config::{NodeKind, expand_home},
    model::WorkBranch,
    ops::{InboxItem, InboxKind},
    plan::Row,
    session::{Result, Session},
};

impl InboxItem {
    /// The commands that settle it, the usual one first.
    pub fn next_steps(&self) -> String {
        let (id, is_work) = (&self.id, self.kind == InboxKind::Work);
        let command = |&name: &&str| match name {
            "answer" => format!("`autopilot answer {id} TEXT`"),
            "approve" if is_work => format!("`autopilot approve {id}` ticks it unmerged"),
            "reject" if is_work => format!("`autopilot reject {id} --reason TEXT`"),
            "keep" if self.kind == InboxKind::Doubt => {
                format!("`autopilot keep {id}` overrules the gate")
            }
            "keep" if self.kind == InboxKind::Reopened => {
                format!("`autopilot keep {id}` runs it again")
            }
            _ => format!("`autopilot {name} {id}`"),
        };
        let merge = self.merge.iter().map(|merge| format!("`{merge}`"));
        let mut commands: Vec<_> = merge.chain(self.commands.iter().map(command)).collect();
        if let (Some(failure), Some(first)) = (&self.failure, commands.first_mut()) {
            *first = format!("{first} {}", failure.next_action.description());
        }
        commands.join("; or ")
    }
}

/// Absent where no command of ours settles what the task waits for.
pub(crate) fn for_row(session: &Session, row: &Row) -> Result<Option<String>> {
    Ok(inbox::item(session, row)?.map(|item| item.next_steps()))
}

/// The command that merges finished work into this machine's checkout, run from the workspace.
///
/// Absent where a plain merge would not do, we know of no way to its node, or the project has no checkout here.
pub(super) fn merge_command(session: &Session, work: &WorkBranch) -> Option<String> {
    if !work.is_mergeable() {
        return None;
    }
    let (root, node, branch) = (
        &session.paths().root,
        session.config().node(&work.node)?,
        &work.branch,
    );
    let checkout = match (node.kind, work.project.as_deref()) {
        (NodeKind::Local, _) => branch.repository.as_str().into(),
        (_, Some(project)) => root.join(expand_home(&session.config().project(project)?.path)),
        (_, None) => root.clone(),
    };
    let (checkout, mut words) = (checkout.canonicalize().ok()?, vec!["git".to_owned()]);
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
    shlex::try_join(words.iter().chain([&branch.name]).map(String::as_str)).ok()
}
