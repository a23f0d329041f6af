//! Parses the kinds of value that several settings share. A bad value is refused while it is being
//! deserialised, so that the error names its line.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{model::text::composed, plan::Window};

const MAX_DURATION: Duration = Duration::from_secs(10 * 366 * 24 * 60 * 60);

/// A program and its arguments. No shell reads it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>")]
pub struct CommandLine {
    written: Vec<String>,
    /// The same words, with `~/` expanded to this machine's home folder.
    local: Vec<String>,
}

impl CommandLine {
    pub fn program(&self) -> &str {
        &self.local[0]
    }

    pub fn arguments(&self) -> &[String] {
        &self.local[1..]
    }

    /// The words as they were written, so that a node can expand `~/` to its own home folder.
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
        .filter(|&duration| duration <= MAX_DURATION)
        .ok_or_else(|| D::Error::custom(expected))
}

pub fn nonzero_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let duration = duration(deserializer)?;
    if duration.is_zero() {
        return Err(D::Error::custom("this must be longer than zero"));
    }
    Ok(duration)
}

pub fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(deserializer)?;
    if !(0.0..=1.0).contains(&share) {
        return Err(D::Error::custom("expected a share from 0 to 1"));
    }
    Ok(share)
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
    let name = composed(&String::deserialize(deserializer)?).into_owned();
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

/// One path or several, with `~/` expanded.
pub fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let paths = strings(deserializer)?;
    Ok(paths.iter().map(|path| expand_home(path)).collect())
}

/// One word or several, normalised as the text of tasks is.
pub fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let word = |word: &String| match word.trim() {
        "" => Err(D::Error::custom("one of these is empty; remove it")),
        word => Ok(composed(word).into_owned()),
    };
    strings(deserializer)?.iter().map(word).collect()
}

/// One window of time or several.
pub fn hours<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Window>, D::Error> {
    strings(deserializer)?
        .iter()
        .map(|window| window.parse().map_err(D::Error::custom))
        .collect()
}

/// A default for a duration, since serde takes a default only from a function.
pub fn seconds<const COUNT: u64>() -> Duration {
    Duration::from_secs(COUNT)
}

/// A default of `true`.
pub fn yes() -> bool {
    true
}

/// Paths or globs, each relative to a project's folder and inside it.
#[derive(Clone, Debug)]
pub struct CopyPatterns(pub(super) Vec<String>);

impl<'de> Deserialize<'de> for CopyPatterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let patterns = strings(deserializer)?;
        match patterns.iter().find(|pattern| !is_inside_project(pattern)) {
            Some(pattern) => Err(D::Error::custom(format!(
                "`copy` takes paths inside the project's folder, such as \".env\", \
                 and {pattern:?} is not one"
            ))),
            None => Ok(Self(patterns)),
        }
    }
}

fn is_inside_project(pattern: &str) -> bool {
    !pattern.is_empty()
        && !pattern.starts_with('/')
        && !pattern.starts_with("~/")
        && !pattern.contains(char::is_control)
        && pattern.split('/').all(|part| part != "..")
}
