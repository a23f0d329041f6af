//! Says which nodes give their agent a shell, and what the others lack.

use futures_util::future::join_all;

use super::{
    checkup::Checkups,
    confinement::{ask_for_sandbox, reachable_nodes, run_briefly},
};
use crate::{
    agent::{Agent, ShellSandbox},
    config::Node,
    model::error_line::error_line,
    session::Session,
    worktree::{agent_sandbox_probe, sandbox_probe},
};

pub(super) async fn check(session: &Session, all: &mut Checkups) {
    let with_agents = reachable_nodes(session).filter_map(|node| Some((node, node.agent?)));
    let checks = with_agents.map(|(node, agent)| check_node(session, node, agent));
    for checkups in join_all(checks).await {
        all.extend(checkups.into_vec());
    }
}

async fn check_node(session: &Session, node: &Node, agent: Agent) -> Checkups {
    let mut all = Checkups::default();
    let subject = format!("shell on {}", node.name);
    let program = agent.program();
    let probe = match agent.sandbox() {
        ShellSandbox::Own => agent_sandbox_probe(),
        ShellSandbox::Confinement => sandbox_probe(),
        // A wrapper might take those arguments for a prompt, which would cost money.
        ShellSandbox::Bundled { test_arguments } if node.runs_agents_own_program() => {
            match try_bundled(session, node, test_arguments).await {
                Ok(()) => all.ok(&subject, format!("{program} has one, in its own sandbox")),
                Err(problem) => all.problem(
                    &subject,
                    format!("{program} can run no command, since its sandbox fails: {problem}"),
                ),
            }
            return all;
        }
        ShellSandbox::Bundled { .. } | ShellSandbox::Unknown => return all,
    };
    match ask_for_sandbox(session, node, &probe).await {
        Ok(sandbox) => all.ok(&subject, format!("{program} has one, held by {sandbox}")),
        Err(problem) => all.warning(
            &subject,
            format!("{program} may only edit files and run the check, since {problem}"),
        ),
    }
    all
}

async fn try_bundled(session: &Session, node: &Node, arguments: &[&str]) -> Result<(), String> {
    let mut command = node.program_words().to_vec();
    command.extend(arguments.iter().map(ToString::to_string));
    let output = run_briefly(session, node, &command).await?;
    if output.status.success() {
        return Ok(());
    }
    let line = error_line(&String::from_utf8_lossy(&output.stderr));
    let line = line.unwrap_or_else(|| output.status.to_string());
    Err(format!(
        "{line}; on Linux, install bubblewrap and allow it to make user namespaces"
    ))
}
