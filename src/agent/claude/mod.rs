//! Claude Code, run as `claude --print`.

mod arguments;
mod errors;
mod events;
mod rules;
mod sandbox;

pub use self::{arguments::STREAMING, errors::complaint, events::result};
use self::{
    arguments::{arguments, users_limit},
    events::{summarize, transcribe},
};
use super::definition::{CostReport, Definition, EventReader, ShellSandbox, TurnPatterns};

pub(super) const DEFINITION: Definition = Definition {
    program: errors::PROGRAM,
    needs_command: false,
    key_variables: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ],
    arguments,
    directions_to_the_work: None,
    sandbox: ShellSandbox::Own,
    cost: CostReport::WithAllowance {
        users_limit,
        needs_sigint: true,
    },
    events: Some(EventReader {
        summarize,
        transcribe,
        event_in_log: |_line| None,
        turn: TurnPatterns {
            any_event: r#""subtype":"init"|"type":"(assistant|user|result)""#,
            final_event: r#""type":"result""#,
        },
    }),
};
