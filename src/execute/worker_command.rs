//! Builds the command of a node's worker, with what an agent may do in the run.

use super::{
    protected_paths::protected_paths,
    run_spec::{Workplace, keys_not_passed},
};
use crate::{
    agent::Permissions,
    config,
    flow::{Flow, StepKind},
    session::Session,
};

/// The command of a node's worker. An agent may spend its `allowance`. In a work step it may also
/// run the flow's checks, and use what `[sandbox]` lists.
pub fn worker_command(
    session: &Session,
    node: &config::Node,
    flow: &Flow,
    place: &Workplace,
    allowance: Option<f64>,
) -> Vec<String> {
    let mut words = node.program_words().to_vec();
    let Some(agent) = node.agent else {
        return words;
    };
    let mut permissions = Permissions {
        may_edit: place.step_kind == StepKind::Work,
        protected: protected_paths(session, node, place.project),
        hidden_variables: keys_not_passed(node, &[agent]),
        allowance,
        ..Permissions::default()
    };
    if permissions.may_edit {
        let sandbox = &session.config().sandbox;
        permissions.writable = &sandbox.writable;
        permissions.hosts = &sandbox.hosts;
        let contracts = flow.steps.iter().map(|step| &step.contract);
        let checks = contracts.filter(|contract| contract.kind == StepKind::Check);
        permissions.checks = checks
            .filter_map(|check| check.command.as_deref())
            .collect();
    }
    words.extend(agent.arguments(&permissions, &node.agent_args));
    words
}
