//! Codex, run as `codex exec`.

mod arguments;
mod cost;
mod errors;
mod events;
mod sandbox;

pub use self::{
    arguments::STREAMING,
    errors::{is_out_of_credit, status},
    events::{answer, items, result},
};
use self::{
    arguments::{DIRECTIONS, arguments},
    events::{summarize, transcribe},
};
use super::definition::{CostReport, Definition, EventReader, ShellSandbox, TurnPatterns};

pub(super) const DEFINITION: Definition = Definition {
    program: errors::PROGRAM,
    needs_command: false,
    key_variables: &["OPENAI_API_KEY", "CODEX_API_KEY"],
    arguments,
    directions_to_the_work: Some(DIRECTIONS),
    sandbox: ShellSandbox::Bundled {
        test_arguments: &["sandbox", "--", "/bin/sh", "-c", ":"],
    },
    cost: CostReport::Tokens,
    events: Some(EventReader {
        summarize,
        transcribe,
        event_in_log: |_line| None,
        turn: TurnPatterns {
            any_event: r#""type":"turn\."#,
            final_event: r#""type":"turn\.(completed|failed)""#,
        },
    }),
};
