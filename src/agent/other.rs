//! Any other agent, which the user's own command runs. Its output is not read as events.

use super::definition::{CostReport, Definition, ShellSandbox};

pub(super) const DEFINITION: Definition = Definition {
    program: "other",
    needs_command: true,
    key_variables: &[],
    arguments: |_permissions, extra| extra.to_vec(),
    directions_to_the_work: None,
    sandbox: ShellSandbox::Unknown,
    cost: CostReport::Stated,
    events: None,
};
