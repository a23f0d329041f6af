//! Coding agents: their command lines, what their event streams say, and transcripts of them.
//!
//! Only an agent's own events are read, never what its tools printed. So a file that mentions a
//! usage limit is not taken for one.
//!
//! To add an agent, write a file with its `DEFINITION`, declare the module here, and add a line to
//! `agents!` below. Nothing else in the program asks which agent a node has.

#[cfg(test)]
mod argument_tests;
pub mod claude;
pub mod codex;
mod confined;
mod definition;
mod directive;
mod failure;
mod gemini;
mod helpers;
pub mod login;
mod opencode;
mod other;
mod permissions;
mod refusals;
mod reset;
mod session;
#[cfg(test)]
mod tests;
mod tokens;
pub mod wording;

use chrono::{DateTime, FixedOffset};
use definition::{CostReport, Definition, EventReader};
pub use definition::{ShellSandbox, TurnPatterns};
pub use permissions::Permissions;
pub use reset::stated_reset;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use session::{SessionEnd, SessionSummary};
pub use tokens::{Prices, Tokens};

use crate::model::text::last_line;

/// Variables that have an agent report a failing provider within seconds, for a caller that is
/// waiting. Claude Code would retry even a bad key for three minutes. Other programs ignore them.
pub const FEW_RETRIES: [(&str, &str); 1] = [("CLAUDE_CODE_MAX_RETRIES", "2")];

/// Declares [`Agent`] together with the list of all agents, so that the two can't disagree.
macro_rules! agents {
    ($($variant:ident => $definition:path,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Agent {
            $($variant,)+
        }

        impl Agent {
            /// In the order in which `init` looks for their programs.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &$definition,)+
                }
            }
        }
    };
}

agents! {
    Claude => claude::DEFINITION,
    Codex => codex::DEFINITION,
    Gemini => gemini::DEFINITION,
    Opencode => opencode::DEFINITION,
    Other => other::DEFINITION,
}

impl Agent {
    /// The name of its program, which is also how the config spells the agent.
    pub fn program(self) -> &'static str {
        self.definition().program
    }

    /// Whether this is its own program. A wrapper with another name may point it at another
    /// provider, or take other arguments.
    pub fn is_its_program(self, program: &str) -> bool {
        program.rsplit('/').next() == Some(self.program())
    }

    /// Whether it has no program of its own, so that its node must have a `command`.
    pub fn needs_command(self) -> bool {
        self.definition().needs_command
    }

    /// The variables from which its program takes a key or a login.
    pub fn key_variables(self) -> &'static [&'static str] {
        self.definition().key_variables
    }

    pub fn sandbox(self) -> ShellSandbox {
        self.definition().sandbox
    }

    /// The text by which the events are known that each state a part of its cost, if it has those.
    pub fn cost_marker(self) -> Option<&'static str> {
        match self.definition().cost {
            CostReport::ByCall { marker } => Some(marker),
            _ => None,
        }
    }

    /// Whether it counts its tokens and states no cost, so that a budget in dollars needs prices.
    pub fn needs_prices(self) -> bool {
        matches!(self.definition().cost, CostReport::Tokens)
    }

    /// Whether it can be told the most that one run may spend.
    pub fn takes_an_allowance(self) -> bool {
        matches!(self.definition().cost, CostReport::WithAllowance { .. })
    }

    /// Whether it must be stopped with SIGINT if we are to learn what it had spent.
    pub fn needs_sigint(self) -> bool {
        matches!(
            self.definition().cost,
            CostReport::WithAllowance {
                needs_sigint: true,
                ..
            }
        )
    }

    /// How much of its `allowance` a run can spend. The user's `extra` arguments may set less.
    pub fn usable(self, allowance: f64, extra: &[String]) -> f64 {
        let CostReport::WithAllowance { users_limit, .. } = self.definition().cost else {
            return allowance;
        };
        users_limit(extra).map_or(allowance, |limit| limit.min(allowance))
    }

    /// Text for the prompt of a check or review, if those start outside the folder with the work.
    pub fn directions_to_the_work(self) -> Option<&'static str> {
        self.definition().directions_to_the_work
    }

    /// The arguments of its program, for a prompt on standard input. A flag among the user's
    /// `extra` arguments replaces our default for it. The node fills in `{run_dir}`, and
    /// carries out the words that are directives.
    pub fn arguments(self, permissions: &Permissions, extra: &[String]) -> Vec<String> {
        (self.definition().arguments)(permissions, extra)
    }

    /// How its events show that a turn is over, if it has events.
    pub fn turn_patterns(self) -> Option<TurnPatterns> {
        Some(self.definition().events.as_ref()?.turn)
    }

    /// Summarizes a session. An agent states the end of a usage limit in its machine's time zone,
    /// so `now` must have that machine's offset.
    pub fn read(self, output: &str, now: DateTime<FixedOffset>) -> SessionSummary {
        let Some(reader) = &self.definition().events else {
            return SessionSummary {
                end: SessionEnd::Unknown,
                answer: last_line(output).unwrap_or_default().to_owned(),
                ..SessionSummary::default()
            };
        };
        let events: Vec<_> = output
            .lines()
            .filter_map(|line| event_of(reader, line))
            .collect();
        if events.is_empty() {
            return SessionSummary::default();
        }
        (reader.summarize)(&events, now)
    }

    /// Turns whole lines of its output into text for a person. A line that is not an event is
    /// passed on unchanged.
    pub fn transcript(self, output: &str) -> String {
        let transcribe = |line| {
            let reader = self.definition().events.as_ref()?;
            Some((reader.transcribe)(&event_of(reader, line)?))
        };
        let lines = output
            .lines()
            .flat_map(|line| transcribe(line).unwrap_or_else(|| vec![line.to_owned()]));
        lines.map(|line| line + "\n").collect()
    }
}

/// The events among the lines of `output`.
pub fn events(output: &str) -> Vec<Value> {
    output.lines().filter_map(event).collect()
}

fn event_of(reader: &EventReader, line: &str) -> Option<Value> {
    event(line).or_else(|| (reader.event_in_log)(line))
}

/// An event is a line of JSON with a `type`.
fn event(line: &str) -> Option<Value> {
    let value: Value = serde_json::from_str(line).ok()?;
    value["type"].is_string().then_some(value)
}
