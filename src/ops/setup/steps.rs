//! Checks that the declared steps have the nodes and programs that they ask for.

use std::collections::BTreeMap;

use super::checkup::Checkups;
use crate::{flow::Contract, process, session::Session};

pub(super) fn check(session: &Session, all: &mut Checkups) {
    let flows = &session.config().flows.declared;
    // A step that several flows share is checked once.
    let contracts: BTreeMap<_, _> = flows
        .iter()
        .flat_map(|flow| &flow.steps)
        .map(|step| (&step.contract.name, &step.contract))
        .collect();
    for contract in contracts.into_values() {
        check_step(session, contract, all);
    }
}

fn check_step(session: &Session, contract: &Contract, all: &mut Checkups) {
    let subject = format!("step {}", contract.name);
    let nodes = session.config().nodes().zip(&session.policy().nodes);
    let suitable: Vec<_> = nodes
        .filter(|(_, node)| contract.node.iter().all(|tag| node.has(tag)))
        .map(|(node, _)| node)
        .collect();
    if !contract.node.is_empty() && suitable.is_empty() {
        let wanted = contract.node.join("`, `");
        let message = format!("no node has the name or tag `{wanted}`; add one, or change `node`");
        all.problem(&subject, message);
        return;
    }
    // A program can be looked for only on this machine.
    if suitable.iter().all(|node| node.kind.is_remote()) {
        return;
    }
    let command = contract.command.as_deref().unwrap_or_default();
    let Some(program) = command.first() else {
        return;
    };
    let is_relative_path = program.contains('/') && !program.starts_with(['/', '~']);
    match process::locate(program, &session.paths().root) {
        Ok(_) => all.ok(&subject, command.join(" ")),
        Err(_) if is_relative_path => {
            let message = format!(
                "{program} is not in the workspace, so a project or an earlier step must have it"
            );
            all.warning(&subject, message);
        }
        Err(error) => all.problem(&subject, error),
    }
}
