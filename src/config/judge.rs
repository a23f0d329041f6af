//! `[[judge]]`: a model that reads the records.

use std::{path::PathBuf, time::Duration};

use serde::Deserialize;

/// One `[[judge]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub kind: JudgeKind,
    /// What reports call it. The default is the model, else the kind.
    pub name: Option<String>,
    #[serde(default)]
    pub role: Role,
    /// The program of a `command` judge; for `claude` and `codex`, another path to theirs.
    #[serde(default)]
    pub command: Vec<String>,
    pub model: Option<String>,
    /// The API's base address, such as `http://127.0.0.1:8080/v1`.
    pub url: Option<String>,
    /// The environment variable that holds the API key.
    pub api_key_env: Option<String>,
    /// The file that holds the API key.
    pub api_key_file: Option<PathBuf>,
    #[serde(default = "two_minutes", with = "humantime_serde")]
    pub timeout: Duration,
    /// How many tokens a prompt and its reply may take together.
    pub context: Option<u32>,
    /// How many calls may be in flight.
    pub concurrency: Option<usize>,
    /// US dollars for a million input tokens.
    pub input_price: Option<f64>,
    /// US dollars for a million output tokens.
    pub output_price: Option<f64>,
    /// Whether it must pass the built-in exam before its word counts.
    #[serde(default = "super::yes")]
    pub exam: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JudgeKind {
    Command,
    Openai,
    Anthropic,
    Ollama,
    Claude,
    Codex,
}

/// Which of the gate's two questions a judge answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Both,
    Sweep,
    Confirm,
}

fn two_minutes() -> Duration {
    Duration::from_secs(120)
}

impl Judge {
    /// Says what is wrong with this table, and how to mend it.
    pub(super) fn check(&self) -> Result<(), String> {
        if self.kind == JudgeKind::Command && self.command.is_empty() {
            return Err(r#"a `command` judge needs its program, as in command = ["my-judge"]"#.into());
        }
        Ok(())
    }
}
