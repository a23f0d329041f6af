//! What each agent's file must say about it. No field has a default, so none can be forgotten.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{permissions::Permissions, session::SessionSummary};

/// All that differs from one agent to another.
pub(super) struct Definition {
    /// The name of its program, which is also how the config spells the agent.
    pub program: &'static str,
    /// It has no program of that name, so its node must have a `command`.
    pub needs_command: bool,
    /// The variables from which it takes a key or a login.
    pub key_variables: &'static [&'static str],
    /// Gives the arguments for a prompt on standard input. It is passed the user's `agent_args`.
    pub arguments: fn(&Permissions, &[String]) -> Vec<String>,
    /// Added to the prompt of a check or review, if those start outside the folder with the work.
    pub directions_to_the_work: Option<&'static str>,
    pub sandbox: ShellSandbox,
    pub cost: CostReport,
    /// Absent if its output is not a stream of JSON events.
    pub events: Option<EventReader>,
}

/// What holds the commands that an agent runs.
#[derive(Clone, Copy)]
pub enum ShellSandbox {
    /// It makes a sandbox with its node's programs. Where it can't, it has narrow rights.
    Own,
    /// It brings all that its sandbox needs, and can run no command where that fails.
    Bundled {
        /// The arguments with which it runs a harmless command there.
        test_arguments: &'static [&'static str],
    },
    /// All of it is confined as a check is. Where that is not possible, it has narrow rights.
    Confinement,
    /// That is up to the user's command.
    Unknown,
}

/// How we learn what a run has cost.
#[derive(Clone, Copy)]
pub(super) enum CostReport {
    /// It reports its cost, and stops at the allowance that its arguments give it.
    WithAllowance {
        /// Finds the limit that the user's `agent_args` set, if they set one.
        users_limit: fn(&[String]) -> Option<f64>,
        /// It states its cost when SIGINT stops it, but not when SIGTERM does.
        needs_sigint: bool,
    },
    /// It may state its cost, in its events or its result file, and can't be given an allowance.
    Stated,
    /// It states the cost of each call of its model, in an event that holds this text. It can't be
    /// given an allowance.
    ByCall { marker: &'static str },
    /// It counts its tokens, whose prices the config must give. It can't be given an allowance.
    Tokens,
}

pub(super) struct EventReader {
    /// Reads a whole session, which has at least one event. The time is that of its end.
    pub summarize: fn(&[Value], DateTime<FixedOffset>) -> SessionSummary,
    /// Gives the lines of a transcript for one event.
    pub transcribe: fn(&Value) -> Vec<String>,
    /// Makes an event of a plain line, where only such a line tells of a failure.
    pub event_in_log: fn(&str) -> Option<Value>,
    pub turn: TurnPatterns,
}

/// Patterns for `grep -E`, by which a node tells from lines of output that a turn is over. An agent
/// that has then written its result is ended if it does not exit soon.
#[derive(Clone, Copy, Debug, Default)]
pub struct TurnPatterns {
    /// Matches the events that belong to a turn, from its first to its last. Others may follow it.
    pub any_event: &'static str,
    /// Matches the one of those that ends a turn.
    pub final_event: &'static str,
}
