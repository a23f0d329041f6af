//! Runs each project's setup command and check on an untouched worktree of each node.

use std::path::Path;

use futures_util::future::join_all;

use super::checkup::Checkups;
use crate::{
    config::{self, Config, Project},
    execute,
    model::CheckResult,
    session::{Result, Session, node_trouble, repository_here},
};

pub(super) async fn check(session: &mut Session, all: &mut Checkups) -> Result<()> {
    let count = trials(session).len();
    let ids = session.write(|tx| {
        (0..count)
            .map(|_| Ok(tx.store().spare_run_id()?))
            .collect::<Result<Vec<_>>>()
    })?;
    let session = &*session;
    let trials: Vec<_> = trials(session).into_iter().zip(ids).collect();
    // Nodes work side by side, but each builds one project at a time.
    let of_nodes = trials.chunk_by(|((one, _), _), ((other, _), _)| one.name == other.name);
    let results = join_all(of_nodes.map(|trials| async move {
        let mut results = Vec::new();
        for &((node, project), run) in trials {
            results.push(execute::check_fresh_worktree(session, run, node, project).await);
        }
        results
    }));
    let results = results.await.into_iter().flatten();
    for (((node, project), run), result) in trials.iter().zip(results) {
        let subject = match project {
            Some(project) => format!("{} on {}", project.name, node.name),
            None => format!("worktree on {}", node.name),
        };
        match result {
            CheckResult::Passed => all.ok(&subject, describe_pass(session.config(), *project)),
            CheckResult::Failed { error, .. } => {
                let log = session.paths().runs().join(run.to_string()).join("output");
                all.problem(&subject, describe_failure(&error, &log));
            }
            CheckResult::NotRun { cause } => all.problem(&subject, cause),
        }
    }
    Ok(())
}

/// The nodes that make worktrees, each with the projects that have anything to try.
fn trials(session: &Session) -> Vec<(&config::Node, Option<&Project>)> {
    let config = session.config();
    let mut projects: Vec<_> = config.projects().map(Some).collect();
    if projects.is_empty() {
        projects.push(None);
    }
    projects.retain(|&project| {
        config.setup_of(project).is_some() || config.check_of(project).is_some()
    });
    // A remote node in trouble has been reported already, and would only keep us waiting.
    let troubles = node_trouble(session);
    let mut trials = Vec::new();
    for node in config.nodes().filter(|node| node.uses_worktrees()) {
        if node.kind.is_remote() && troubles.contains_key(&node.name) {
            continue;
        }
        let with_repository = projects
            .iter()
            .filter(|&&project| makes_worktrees(session, node, project));
        trials.extend(with_repository.map(|&project| (node, project)));
    }
    trials
}

/// Unless it is told to make worktrees, an agent works in place in a folder that is no repository.
fn makes_worktrees(session: &Session, node: &config::Node, project: Option<&Project>) -> bool {
    let is_only_on_the_node = node.kind.is_remote() && project.is_some();
    node.worktree.is_some()
        || is_only_on_the_node
        || repository_here(session, node, project).is_some()
}

fn describe_pass(config: &Config, project: Option<&Project>) -> String {
    let setup = config.setup_of(project);
    let check = config.check_of(project).map(|(command, _)| command);
    let commands = setup.into_iter().chain(check);
    let commands: Vec<_> = commands
        .map(|words| format!("`{}`", words.join(" ")))
        .collect();
    format!("{} passed on an untouched worktree", commands.join(" and "))
}

fn describe_failure(error: &str, log: &Path) -> String {
    let error = if error.is_empty() {
        "it printed nothing"
    } else {
        error
    };
    format!(
        "it fails on an untouched worktree: {error}; if it passes in your checkout, see `setup` \
         and `copy`, and `writable` and `confine_checks` under [sandbox]. Its output is in {}",
        log.display()
    )
}
