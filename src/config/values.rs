//! Kinds of value that several settings share. Each refuses a bad one where it stands, so the error names its line.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

const LONGEST_DURATION: Duration = Duration::from_secs(10 * 366 * 24 * 60 * 60);

/// A program and its arguments. No shell reads it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>")]
pub struct CommandLine {
    written: Vec<String>,
    /// With `~/` read as on this machine.
    local: Vec<String>,
}

impl CommandLine {
    pub fn program(&self) -> &str {
        &self.local[0]
    }

    pub fn arguments(&self) -> &[String] {
        &self.local[1..]
    }

    /// As written, for a node to read `~/` as its own home folder.
    pub fn words(&self) -> &[String] {
        &self.written
    }
}

impl TryFrom<toml::Value> for CommandLine {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let words: Vec<String> = value.try_into().unwrap_or_default();
        if words.first().is_none_or(String::is_empty)
            || words.iter().any(|word| word.contains('\0'))
        {
            return Err(
                r#"a command is a list of strings, the program first, as in ["cargo", "test"]"#,
            );
        }
        Ok(Self {
            local: words.iter().map(|word| expand_home(word)).collect(),
            written: words,
        })
    }
}

/// Reads a leading `~/` as a shell would.
pub fn expand_home(word: &str) -> String {
    match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => word.to_owned(),
    }
}

pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let parsed = toml::Value::deserialize(deserializer)?
        .as_str()
        .and_then(|text| humantime::parse_duration(text).ok());
    let expected =
        r#"expected a duration of up to ten years, with its unit, such as "15s", "10m" or "24h""#;
    parsed
        .filter(|&duration| duration <= LONGEST_DURATION)
        .ok_or_else(|| D::Error::custom(expected))
}

pub fn nonzero_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Some(duration(deserializer)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| D::Error::custom("this must be longer than zero"))
}

pub fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Some(f64::deserialize(deserializer)?)
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| D::Error::custom("expected a share from 0 to 1"))
}

pub fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let amount = f64::deserialize(deserializer)?;
    if (0.0..f64::INFINITY).contains(&amount) {
        Ok(Some(amount))
    } else {
        Err(D::Error::custom("expected an amount of 0 or more"))
    }
}

/// A name that a task can refer to in one word.
pub fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = crate::model::text::composed(&String::deserialize(deserializer)?).into_owned();
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c))
    {
        return Err(D::Error::custom(
            "a name is one word of letters, digits, `-`, `_` and `.`",
        ));
    }
    Ok(name)
}

/// One string, or a list of them.
pub fn strings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(one) => Ok(vec![one]),
        several => several
            .try_into()
            .map_err(|_| D::Error::custom("expected a string or a list of strings")),
    }
}

pub fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(strings(deserializer)?
        .iter()
        .map(|path| expand_home(path))
        .collect())
}
