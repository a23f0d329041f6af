//! What this layer refuses to carry out.

use crate::session::refusals;

refusals! {
    /// The config does not allow what was asked for.
    pub(super) enum Refused: Conflict {
        NoFlowForTask { cause: String } => {
            code: "no_flow_for_task",
            message: "{cause}",
            hint: JsonOnly("correct the task's `flow:` or project, or the config"),
        }
        NoDecisionLog => {
            code: "no_decision_log",
            message: "there is nowhere to write it",
            hint: Appended("add a folder to `decisions` under [files]"),
        }
    }
}

refusals! {
    /// The text cannot be written as it is.
    pub(super) enum Invalid: Invalid {
        DecisionIsTemplate => {
            code: "decision_is_template",
            message: "those words would be read as a template, not as a decision",
            hint: Appended("reword them"),
        }
    }
}
