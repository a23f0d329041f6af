//! `[[judge]]`: a model that reads the records.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::config::{
    key_files::KeyFiles,
    secret::{Secret, Variable, plain_address},
    values,
};

/// A smaller context cannot hold the instructions, a few records and a reply.
const MIN_CONTEXT: u32 = 4096;
const OLLAMA_PORT: u16 = 11434;

/// One `[[judge]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub kind: JudgeKind,
    /// What reports call it. The default is the model, else the kind.
    pub name: Option<String>,
    #[serde(default)]
    pub role: Role,
    /// The program of a `command` judge. For `claude` and `codex`, it replaces their usual program.
    #[serde(default)]
    pub command: Vec<String>,
    /// The model's name. For a `command` judge it is only a label, but changing it has everything
    /// judged afresh.
    pub model: Option<String>,
    /// How hard the model thinks, in its provider's own words, such as `low`.
    pub effort: Option<String>,
    pub temperature: Option<f64>,
    /// The API's base address, such as `http://127.0.0.1:8080/v1`.
    #[serde(default, deserialize_with = "plain_address")]
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
    /// The environment variable that holds the API key. No program but this judge's own inherits
    /// it.
    api_key_env: Option<Variable>,
    /// The file that holds the API key.
    api_key_file: Option<String>,
    /// Variables for the judge's program, each with the file that holds its value.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub key_files: KeyFiles,
    #[serde(
        default = "values::seconds::<120>",
        deserialize_with = "values::duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// How many tokens a prompt and its reply may take together.
    pub context: Option<u32>,
    /// How many calls may be in flight.
    pub concurrency: Option<usize>,
    /// US dollars for a million input tokens.
    pub input_price: Option<f64>,
    /// US dollars for a million output tokens.
    pub output_price: Option<f64>,
    /// Whether the judge must pass the built-in exam before its answers are used.
    #[serde(default = "values::yes")]
    pub exam: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JudgeKind {
    Command,
    Openai,
    Anthropic,
    Ollama,
    Claude,
    Codex,
}

impl JudgeKind {
    /// The kind as the config spells it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Openai => "openai",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

/// Which of the gate's two questions a judge answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Both,
    Sweep,
    Confirm,
}

impl Judge {
    /// The key that this table names, if it names one.
    pub fn api_key(&self) -> Option<Secret> {
        Secret::named(
            "api_key",
            self.api_key_env.as_ref(),
            self.api_key_file.as_deref(),
        )
    }

    /// Says what is wrong with this table, and how to mend it. It repeats no value, since one might
    /// be a secret.
    pub fn check(&self) -> Result<(), String> {
        self.check_keys()?;
        self.check_values()
    }

    fn check_keys(&self) -> Result<(), String> {
        use JudgeKind::{Anthropic, Command, Ollama, Openai};

        let kind = self.kind.label();
        let is_server = matches!(self.kind, Openai | Anthropic | Ollama);
        let misplaced = [
            ("command", !self.command.is_empty() && is_server),
            ("url", self.url.is_some() && !is_server),
            (
                "api_key_env",
                self.api_key_env.is_some() && !is_server && self.kind != Command,
            ),
            ("api_key_file", self.api_key_file.is_some() && !is_server),
            ("key_files", !self.key_files.is_empty() && is_server),
            ("effort", self.effort.is_some() && self.kind == Command),
            (
                "temperature",
                self.temperature.is_some() && !matches!(self.kind, Openai | Ollama),
            ),
        ];
        if let Some(key) = first_true(misplaced) {
            return Err(format!(
                "`{key}` does not apply to a judge of kind `{kind}`; remove it, or change `kind`"
            ));
        }
        if self.kind == Command && self.command.is_empty() {
            return Err(
                r#"a `command` judge needs its program, as in command = ["my-judge"]"#.into(),
            );
        }
        // A server of one's own may have only one model.
        if is_server && self.model.is_none() && (self.url.is_none() || self.kind == Ollama) {
            return Err(format!(
                "a judge of kind `{kind}` needs `model`; add the name that its provider uses"
            ));
        }
        if self.api_key_env.is_some() && self.api_key_file.is_some() {
            return Err("`api_key_env` and `api_key_file` both name the key; remove one".into());
        }
        if self.url.as_ref().and_then(Url::port) == Some(OLLAMA_PORT)
            && self.kind != Ollama
            && self.context.is_none()
        {
            let problem = "this `url` is Ollama's, which cuts long prompts silently unless it is \
                           spoken to in its own way; use kind = \"ollama\", or set `context` to \
                           the size that the server runs with";
            return Err(problem.into());
        }
        Ok(())
    }

    fn check_values(&self) -> Result<(), String> {
        let is_blank = |text: Option<&String>| text.is_some_and(|text| text.trim().is_empty());
        let texts = [
            ("name", self.name.as_ref()),
            ("model", self.model.as_ref()),
            ("effort", self.effort.as_ref()),
            ("command", self.command.first()),
        ];
        if let Some(key) = first_true(texts.map(|(key, text)| (key, is_blank(text)))) {
            return Err(format!("`{key}` is empty; fill it in, or remove it"));
        }
        let is_bad = |number: Option<f64>| {
            number.is_some_and(|number| !(0.0..f64::INFINITY).contains(&number))
        };
        let numbers = [
            ("temperature", self.temperature),
            ("input_price", self.input_price),
            ("output_price", self.output_price),
        ];
        if let Some(key) = first_true(numbers.map(|(key, number)| (key, is_bad(number)))) {
            return Err(format!("`{key}` must be a number, 0 or more"));
        }
        if self.timeout.is_zero() {
            return Err(r#"`timeout` must be longer than zero, as in timeout = "2m""#.into());
        }
        if self
            .concurrency
            .is_some_and(|calls| !(1..=256).contains(&calls))
        {
            return Err("`concurrency` must be from 1 to 256".into());
        }
        if self.context.is_some_and(|tokens| tokens < MIN_CONTEXT) {
            return Err("`context` must be at least 4096 tokens".into());
        }
        if self.input_price.is_some() != self.output_price.is_some() {
            let problem = "`input_price` and `output_price` go together; give both or neither";
            return Err(problem.into());
        }
        Ok(())
    }
}

/// The first key whose condition holds.
fn first_true<const N: usize>(cases: [(&str, bool); N]) -> Option<&str> {
    cases
        .into_iter()
        .find_map(|(key, holds)| holds.then_some(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks a table whose lines are separated by `; `.
    fn check(table: &str) -> Result<(), String> {
        toml::from_str::<Judge>(&table.replace("; ", "\n"))
            .map_err(|error| error.message().to_owned())?
            .check()
    }

    #[test]
    fn the_least_that_each_kind_needs_is_enough() {
        for table in [
            "kind = 'command'; command = ['my-judge']",
            "kind = 'command'; command = ['my-judge']; api_key_env = 'MY_KEY'",
            "kind = 'openai'; model = 'm'",
            "kind = 'openai'; url = 'http://[::1]:8080/v1'; api_key_env = 'MY_KEY'",
            "kind = 'openai'; url = 'http://localhost:11434/v1'; context = 4096",
            "kind = 'anthropic'; model = 'm'; api_key_env = 'A_LONG_NAME_FOR_THE_2ND_API_KEY'",
            "kind = 'ollama'; model = 'm'; url = 'http://localhost:11434'",
            "kind = 'claude'",
            "kind = 'codex'",
        ] {
            assert_eq!(check(table), Ok(()), "{table}");
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (table, expected) in [
            ("kind = 'command'", "needs its program"),
            ("kind = 'command'; command = ['']", "`command` is empty"),
            (
                "kind = 'command'; command = ['j']; effort = 'low'",
                "`effort` does not apply",
            ),
            ("kind = 'openai'", "needs `model`"),
            ("kind = 'ollama'; url = 'http://box'", "needs `model`"),
            (
                "kind = 'openai'; model = 'm'; command = ['j']",
                "`command` does not apply",
            ),
            (
                "kind = 'anthropic'; model = 'm'; temperature = 0",
                "`temperature` does not apply",
            ),
            (
                "kind = 'claude'; url = 'http://box'",
                "`url` does not apply",
            ),
            (
                "kind = 'codex'; api_key_env = 'K'",
                "`api_key_env` does not apply",
            ),
            ("kind = 'claude'; timeout = '0s'", "`timeout` must"),
            ("kind = 'claude'; concurrency = 0", "`concurrency` must"),
            ("kind = 'claude'; context = 4095", "at least 4096"),
            ("kind = 'claude'; input_price = 1", "go together"),
            (
                "kind = 'claude'; input_price = 1; output_price = nan",
                "`output_price` must",
            ),
            ("kind = 'openai'; url = 'localhost:8080'", "http or https"),
            (
                "kind = 'openai'; url = 'http://localhost:11434/v1'",
                "kind = \"ollama\"",
            ),
            (
                "kind = 'openai'; model = 'm'; api_key_env = 'K'; api_key_file = 'k'",
                "remove one",
            ),
        ] {
            let problem = check(table).unwrap_err();
            assert!(problem.contains(expected), "{table}: {problem}");
        }
    }

    #[test]
    fn a_pasted_key_is_refused_and_not_repeated() {
        for line in [
            "api_key_env = 'sk-hush'",
            "api_key_env = 'gsk_hush0123456789hush0123456789'",
            "key_files = { KEY = 'sk-hush' }",
            "url = 'https://me:hush@example.com'",
            "url = 'https://example.com/v1?key=hush'",
        ] {
            let problem = check(&format!("kind = 'openai'; model = 'm'; {line}")).unwrap_err();
            assert!(
                problem.starts_with("expected") && !problem.contains("hush"),
                "{problem}"
            );
        }
    }
}
