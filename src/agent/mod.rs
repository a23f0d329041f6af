//! Coding agents: their command lines, what their event streams say, and transcripts of them.
//!
//! Only an agent's own events are read, never what its tools printed, so a file that mentions a limit is no limit.

pub mod claude;
pub mod codex;
mod failure;
mod reset;
#[cfg(test)]
mod tests;

use chrono::{DateTime, FixedOffset};
pub use reset::stated_reset;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{
    NodeTrouble,
    secrets::redact,
    text::{excerpt, last_line},
};

/// How much of a tool's input or output a transcript shows.
const LONGEST_DETAIL: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Claude,
    Codex,
    /// Any other, run by the user's own command. Its output is not read as events.
    Other,
}

/// What an agent may do in one run, besides reading and reporting.
#[derive(Clone, Debug, Default)]
pub struct Permissions<'a> {
    pub may_edit: bool,
    /// The commands that it may run.
    pub checks: Vec<&'a [String]>,
    /// The most dollars that it may spend.
    pub allowance: Option<f64>,
}

/// What an agent's events say of its session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionSummary {
    pub end: SessionEnd,
    /// The id to resume it by.
    pub session: Option<String>,
    pub cost_usd: Option<f64>,
    /// Its last message.
    pub answer: String,
    /// What it tried to ask a person.
    pub questions: Vec<String>,
    /// The uses of tools that it was not allowed.
    pub denied: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum SessionEnd {
    /// It printed no event at all.
    #[default]
    Silent,
    /// It has no events that we can read.
    Unknown,
    /// Its events stop short of a result.
    CutShort,
    /// Its turn ended without an error, which is no proof of work.
    Finished,
    Failed(String),
    Trouble(NodeTrouble),
}

impl Agent {
    /// As the config spells it, which is also the name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Other => "other",
        }
    }

    /// The variables from which its program takes a key or a login.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[
                "ANTHROPIC_API_KEY",
                "ANTHROPIC_AUTH_TOKEN",
                "CLAUDE_CODE_OAUTH_TOKEN",
            ],
            Self::Codex => &["OPENAI_API_KEY", "CODEX_API_KEY"],
            Self::Other => &[],
        }
    }

    pub fn takes_an_allowance(self) -> bool {
        self == Self::Claude
    }

    /// What a run can spend of its `allowance`, since the user's `extra` arguments may set a lower limit.
    pub fn usable(self, allowance: f64, extra: &[String]) -> f64 {
        claude::stated_budget(extra)
            .filter(|_| self == Self::Claude)
            .map_or(allowance, |limit| limit.min(allowance))
    }

    /// For the prompt of a run that may not edit, if that begins somewhere else than the work is.
    pub fn directions_to_the_work(self) -> Option<&'static str> {
        (self == Self::Codex).then_some(codex::DIRECTIONS)
    }

    /// What follows the program, for a prompt on standard input. The user's `extra` arguments replace a default that
    /// they name. The node fills in `{run_dir}`.
    pub fn arguments(self, permissions: &Permissions, extra: &[String]) -> Vec<String> {
        match self {
            Self::Claude => claude::arguments(permissions, extra),
            Self::Codex => codex::arguments(permissions, extra),
            Self::Other => extra.to_vec(),
        }
    }

    /// `now` has the offset of the machine that it ran on, in whose time it states resets.
    pub fn read(self, output: &str, now: DateTime<FixedOffset>) -> SessionSummary {
        let events = events(output);
        match self {
            Self::Other => {
                let answer = last_line(output).unwrap_or_default().to_owned();
                SessionSummary {
                    end: SessionEnd::Unknown,
                    answer,
                    ..SessionSummary::default()
                }
            }
            _ if events.is_empty() => SessionSummary::default(),
            Self::Claude => claude::summarize(&events, now),
            Self::Codex => codex::summarize(&events, now),
        }
    }

    /// Whole lines of its output as a person would read them. What is no event is passed on as it is.
    pub fn transcript(self, output: &str) -> String {
        let told = output.lines().flat_map(|line| match (event(line), self) {
            (Some(event), Self::Claude) => claude::tell(&event),
            (Some(event), Self::Codex) => codex::tell(&event).into_iter().collect(),
            (None, _) | (_, Self::Other) => vec![line.to_owned()],
        });
        told.map(|line| line + "\n").collect()
    }
}

/// The events among the lines of `output`.
pub fn events(output: &str) -> Vec<Value> {
    output.lines().filter_map(event).collect()
}

fn event(line: &str) -> Option<Value> {
    serde_json::from_str(line)
        .ok()
        .filter(|event: &Value| event["type"].is_string())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Secrets go first, since one that is cut short may not be recognised.
fn detail(text: &str) -> String {
    excerpt(&redact(text), LONGEST_DETAIL)
}

/// Whether the user's arguments hold one of `flags`, alone or as `--flag=value`.
fn names(extra: &[String], flags: &[&str]) -> bool {
    extra.iter().any(|word| {
        word.split('=')
            .next()
            .is_some_and(|flag| flags.contains(&flag))
    })
}
