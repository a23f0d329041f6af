//! Gemini CLI, run without a terminal.

mod arguments;
mod errors;
mod events;

use self::{
    arguments::arguments,
    events::{event_in_log, summarize, transcribe},
};
use super::definition::{CostReport, Definition, EventReader, ShellSandbox, TurnPatterns};

pub(super) const DEFINITION: Definition = Definition {
    program: errors::PROGRAM,
    needs_command: false,
    key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    arguments,
    directions_to_the_work: None,
    sandbox: ShellSandbox::Confinement,
    cost: CostReport::Tokens,
    events: Some(EventReader {
        summarize,
        transcribe,
        event_in_log,
        turn: TurnPatterns {
            any_event: r#"^[{]"type":"(init|message|tool_use|tool_result|result)""#,
            final_event: r#"^[{]"type":"result""#,
        },
    }),
};
