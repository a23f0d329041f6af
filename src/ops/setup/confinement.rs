//! Says which nodes confine the checks of agents' work, and what the others lack.

use std::{process::Output, time::Duration};

use futures_util::future::join_all;

use super::checkup::Checkups;
use crate::{
    config::{self, Config},
    execute::{confinement_mode, may_meet_agents_code},
    node::Node,
    session::{Session, node_trouble},
    worktree::{ConfinementMode, read_sandbox_probe, sandbox_probe},
};

const TIMEOUT: Duration = Duration::from_secs(20);
const RISK: &str = "so what an agent wrote can do all that you can";

pub(super) async fn check(session: &Session, all: &mut Checkups) {
    let config = session.config();
    let probe = &sandbox_probe();
    let nodes = reachable_nodes(session).filter(|node| may_meet_agents_code(config, node));
    let answers =
        nodes.map(|node| async move { (node, ask_for_sandbox(session, node, probe).await) });
    for (node, answer) in join_all(answers).await {
        let subject = format!("checks on {}", node.name);
        match answer {
            _ if !config.sandbox.confines_checks() => all.warning(
                &subject,
                format!("not confined, {RISK}: `confine_checks` is off"),
            ),
            Ok(sandbox) => all.ok(&subject, format!("confined by {sandbox}")),
            Err(problem) if is_required(config) => all.problem(
                &subject,
                format!("not confined, so no work with `merge = \"auto\"` runs here: {problem}"),
            ),
            Err(problem) => all.warning(&subject, format!("not confined, {RISK}: {problem}")),
        }
    }
}

/// A node in trouble has been reported already. A remote one would only keep us waiting.
pub(super) fn reachable_nodes(session: &Session) -> impl Iterator<Item = &config::Node> {
    let troubles = node_trouble(session);
    let nodes = session.config().nodes();
    nodes.filter(move |node| !troubles.contains_key(&node.name))
}

/// The name of the sandbox that the `probe` finds on a node, or why it finds none.
pub(super) async fn ask_for_sandbox(
    session: &Session,
    node: &config::Node,
    probe: &[String],
) -> Result<String, String> {
    read_sandbox_probe(&run_briefly(session, node, probe).await?)
}

pub(super) async fn run_briefly(
    session: &Session,
    node: &config::Node,
    command: &[String],
) -> Result<Output, String> {
    let node = Node::new(node, session.paths());
    let output = node.exec(command, "/", &[], TIMEOUT).await;
    output.map_err(|error| error.to_string())
}

fn is_required(config: &Config) -> bool {
    let mut projects = config.projects_or_none();
    projects.any(|project| confinement_mode(config, project) == ConfinementMode::Required)
}
