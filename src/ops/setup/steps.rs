//! Checks that the declared steps have the nodes and programs that they ask for.

use std::collections::BTreeMap;

use super::checkup::{CheckStatus, Checkup};
use crate::{flow::Contract, process, session::Session};

/// Whether each declared step that asks for a node or a program can have it. Programs are looked for only here.
pub(super) fn checkups(session: &Session) -> Vec<Checkup> {
    let steps = session
        .config()
        .flows
        .declared
        .iter()
        .flat_map(|flow| &flow.steps);
    let contracts: BTreeMap<_, _> = steps
        .map(|step| (&step.contract.name, &step.contract))
        .collect();
    let check = |contract: &Contract| {
        let nodes = session.config().nodes().zip(&session.policy().nodes);
        let mut fitting = nodes
            .filter(|(_, node)| contract.node.iter().all(|tag| node.has(tag)))
            .peekable();
        if !contract.node.is_empty() && fitting.peek().is_none() {
            let wanted = contract.node.join("`, `");
            return Some((
                CheckStatus::Problem,
                format!("no node has the name or tag `{wanted}`; add one, or change `node`"),
            ));
        }
        let command = contract
            .command
            .as_ref()
            .filter(|_| fitting.any(|(node, _)| !node.kind.is_remote()))?;
        let program = command.first()?;
        Some(match process::locate(program, &session.paths().root) {
            Ok(_) => (CheckStatus::Ok, command.join(" ")),
            Err(_) if program.contains('/') && !program.starts_with(['/', '~']) => (
                CheckStatus::Warning,
                format!(
                    "{program} is not in the workspace, so a project or an earlier step must have it"
                ),
            ),
            Err(error) => (CheckStatus::Problem, error.to_string()),
        })
    };
    let checkup = |(name, contract)| {
        check(contract).map(|(health, message)| Checkup {
            subject: format!("step {name}"),
            health,
            message,
        })
    };
    contracts.into_iter().filter_map(checkup).collect()
}
