//! Builds the command of a node's worker, with what an agent may do in the run.

use crate::{
    agent::Permissions,
    config,
    flow::{Flow, StepKind},
};

/// The command of a node's worker. An agent may spend its `allowance`, and in a work step it may
/// run the flow's checks.
pub fn worker_command(
    sandbox: &config::Sandbox,
    node: &config::Node,
    flow: &Flow,
    step_kind: StepKind,
    allowance: Option<f64>,
) -> Vec<String> {
    let mut words = Vec::new();
    if let Some(command) = &node.command {
        words.extend_from_slice(command.get_ref().words());
    }
    if let Some(agent) = node.agent {
        let mut permissions = Permissions {
            may_edit: step_kind == StepKind::Work,
            allowance,
            ..Permissions::default()
        };
        if permissions.may_edit {
            permissions.writable = &sandbox.writable;
            let contracts = flow.steps.iter().map(|step| &step.contract);
            let checks = contracts.filter(|contract| contract.kind == StepKind::Check);
            permissions.checks = checks
                .filter_map(|check| check.command.as_deref())
                .collect();
        }
        words.extend(agent.arguments(&permissions, &node.agent_args));
    }
    words
}
