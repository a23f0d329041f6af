//! What is wrong with the user's files and nodes, and the checks with which commands refuse to go
//! on.

use foldhash::HashMap;

use super::{Result, Session, Tx};
use crate::{
    config::Node,
    gate,
    git::Repository,
    model::{Blocker, Diagnostic},
};

/// Everything that is wrong with the files as last observed.
pub fn diagnostics(session: &Session) -> Vec<Diagnostic> {
    let snapshot = session.snapshot();
    let blockers = snapshot.blockers.iter();
    let mut diagnostics: Vec<_> = blockers.map(|blocker| blocker.diagnostic.clone()).collect();
    let blocker_count = diagnostics.len();
    for change in &snapshot.untrusted.changes {
        let diagnostic = change.diagnostic();
        if !diagnostics[..blocker_count].contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    diagnostics.extend(session.observer().diagnostics().cloned());
    diagnostics.extend(gate::outdated_notes(snapshot));
    diagnostics
}

/// Fails if not one task file could be read.
pub fn require_tasks(session: &Session) -> Result<()> {
    if !session.observer().lists().is_empty() {
        return Ok(());
    }
    let blocker = session.snapshot().blockers.first();
    let problem = blocker
        .map(|blocker| &blocker.diagnostic)
        .or_else(|| session.observer().diagnostics().next());
    problem.map_or(Ok(()), |problem| Err(problem.clone().into()))
}

/// Fails also if a file in which tasks have been seen is now missing or damaged.
pub fn require_every_list(session: &Session) -> Result<()> {
    for Blocker { diagnostic, .. } in &session.snapshot().blockers {
        if session.store().has_seen_tasks_in(&diagnostic.file)? {
            return Err(diagnostic.clone().into());
        }
    }
    require_tasks(session)
}

/// Fails if missing programs leave no node that could work. If another node can, a missing program
/// only keeps work from its own node.
pub fn require_programs(session: &Session) -> Result<()> {
    let config = session.config();
    let find = |command| config.find_program(command, &session.paths().root);
    let by_node = config.nodes().map(|node| {
        let mut commands = Vec::from_iter(node.local_command());
        if !node.kind.is_remote() {
            commands.extend(config.verify.as_ref().map(|verify| &verify.command));
        }
        commands.into_iter().try_for_each(find)
    });
    Ok(by_node
        .reduce(|one, other| one.or(other))
        .unwrap_or(Ok(()))?)
}

/// By node name: why it can't take work now.
pub fn node_trouble(session: &Session) -> HashMap<String, String> {
    let missing = |command: &_| {
        session
            .config()
            .find_program(command, &session.paths().root)
            .err()
            .map(|problem| problem.to_string())
    };
    let check_trouble = session
        .config()
        .verify
        .as_ref()
        .and_then(|verify| missing(&verify.command));
    let trouble = |node: &Node| {
        if node.kind.is_remote() {
            session.contacts().trouble(node, session.now())
        } else {
            node.local_command()
                .and_then(missing)
                .or(check_trouble.clone())
        }
    };
    session
        .config()
        .nodes()
        .filter_map(|node| Some((node.name.clone(), trouble(node)?)))
        .collect()
}

/// Fails while a script that the config names may be someone else's, as of the last observation.
pub fn require_trusted_scripts(session: &Session) -> Result<()> {
    session
        .observer()
        .guard
        .script_blocker()
        .map_or(Ok(()), |problem| Err(problem.into()))
}

/// Fails while a merge or the like has the files between two states. It needs no snapshot.
pub fn require_settled_work_tree(tx: &mut Tx) -> Result<()> {
    let repository = Repository::around(&tx.paths().root, tx.config().git.timeout);
    let is_git_at_work = repository
        .is_some_and(|repository| repository.under_way().is_some() || repository.lock().is_some());
    if is_git_at_work || tx.observer().history().activity().is_some() {
        tx.observe()?;
    }
    tx.observer()
        .history()
        .under_way()
        .map_or(Ok(()), |problem| Err(problem.into()))
}
