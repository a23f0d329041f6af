//! Says which nodes confine the checks of agents' work, and what the others lack.

use std::time::Duration;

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
    // A remote node in trouble has been reported already, and would only keep us waiting.
    let troubles = node_trouble(session);
    let nodes = config.nodes().filter(|node| {
        let is_out_of_reach = node.kind.is_remote() && troubles.contains_key(&node.name);
        may_meet_agents_code(config, node) && !is_out_of_reach
    });
    let answers = nodes.map(|node| async move { (node, ask(session, node).await) });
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

async fn ask(session: &Session, node: &config::Node) -> Result<String, String> {
    let node = Node::new(node, session.paths());
    let output = node.exec(&sandbox_probe(), "/", &[], TIMEOUT).await;
    read_sandbox_probe(&output.map_err(|error| error.to_string())?)
}

fn is_required(config: &Config) -> bool {
    let mut projects = config.projects_or_none();
    projects.any(|project| confinement_mode(config, project) == ConfinementMode::Required)
}
