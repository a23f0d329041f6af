//! opencode, run as `opencode run`.

mod arguments;
mod errors;
mod events;

use self::{
    arguments::arguments,
    errors::event_in_log,
    events::{summarize, transcribe},
};
use super::definition::{CostReport, Definition, EventReader, ShellSandbox, TurnPatterns};

pub(super) const DEFINITION: Definition = Definition {
    program: errors::PROGRAM,
    needs_command: false,
    // It can use any provider's key, and would take a judge's for its own.
    key_variables: &["OPENCODE_API_KEY"],
    arguments,
    directions_to_the_work: None,
    sandbox: ShellSandbox::Confinement,
    cost: CostReport::ByCall {
        marker: r#""type":"step_finish""#,
    },
    events: Some(EventReader {
        summarize,
        transcribe,
        event_in_log,
        turn: TurnPatterns {
            any_event: r#"^[{]"type":"step_(start|finish)""#,
            final_event: r#""reason":"stop""#,
        },
    }),
};
