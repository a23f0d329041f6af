//! Reads secrets, which a config names and never holds. A wrong setting may contain the secret
//! itself, so no error here repeats a setting's value.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::values::expand_home;
use crate::process::environment;

const MAX_SECRET_BYTES: usize = 4 << 10;

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct Variable(String);

impl Variable {
    pub(super) fn name(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        if !is_name {
            return Err("expected the name of an environment variable, in capitals, not its value");
        }
        Ok(Self(name))
    }
}

/// Where a secret is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    /// What comes before `_env` or `_file` in its setting.
    pub key: &'static str,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    Variable(String),
    File(String),
}

impl Secret {
    pub fn in_variable(key: &'static str, name: &str) -> Self {
        Self {
            key,
            place: Place::Variable(name.to_owned()),
        }
    }

    /// What `KEY_env` or `KEY_file` names, if either is set.
    pub(super) fn named(
        key: &'static str,
        variable: Option<&Variable>,
        file: Option<&str>,
    ) -> Option<Self> {
        if let Some(variable) = variable {
            return Some(Self::in_variable(key, variable.name()));
        }
        Some(Self {
            key,
            place: Place::File(expand_home(file?)),
        })
    }

    /// The environment variable that holds it, unless a file does.
    pub fn variable(&self) -> Option<&str> {
        match &self.place {
            Place::Variable(name) => Some(name),
            Place::File(_) => None,
        }
    }

    /// The file that holds it, unless a variable does.
    pub fn file(&self, workspace: &Path) -> Option<PathBuf> {
        match &self.place {
            Place::Variable(_) => None,
            Place::File(path) => Some(workspace.join(path)),
        }
    }

    /// Checks that a running daemon has the secret's variable. Returns `None` where reading the
    /// secret here gives the same answer as the daemon would get.
    pub fn check_in_daemon(&self) -> Option<Result<(), String>> {
        let name = self.variable()?;
        let key = self.key;
        if !environment::daemon_has(name)? {
            return Some(Err(format!(
                "the variable {name} is empty in the running daemon; \
                 restart it with that set, or use `{key}_file`"
            )));
        }
        let is_empty_here = std::env::var_os(name).is_none_or(|value| value.is_empty());
        is_empty_here.then_some(Ok(()))
    }

    /// Reads the secret. This is done for each use, so that a changed file takes effect at once.
    pub fn read(&self, workspace: &Path) -> Result<String, String> {
        let key = self.key;
        match &self.place {
            Place::Variable(name) => {
                let remedy = format!("set it, or use `{key}_file`, which a service can read too");
                let text = std::env::var(name).unwrap_or_default();
                only_secret(&text, &format!("the variable {name}"), &remedy)
            }
            Place::File(path) => read_file(
                &workspace.join(path),
                &format!("the file that `{key}_file` names"),
            ),
        }
    }
}

/// Reads the one secret in a file. `place` is what an error calls the file.
pub(super) fn read_file(path: &Path, place: &str) -> Result<String, String> {
    let read = |file: File| std::io::read_to_string(file.take(MAX_SECRET_BYTES as u64 + 1));
    let text = File::open(path).and_then(read).map_err(|error| {
        format!("{place} can't be read: {error}; give its path, not the secret")
    })?;
    only_secret(&text, place, "put the secret there")
}

fn only_secret(text: &str, place: &str, remedy_if_empty: &str) -> Result<String, String> {
    if text.len() > MAX_SECRET_BYTES {
        return Err(format!("{place} holds over 4 KiB; leave only the secret"));
    }
    let secret = text.trim();
    if secret.is_empty() {
        return Err(format!("{place} is empty; {remedy_if_empty}"));
    }
    if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!(
            "{place} holds more than the secret; leave only that"
        ));
    }
    Ok(secret.to_owned())
}

/// A server's address, with no part that could hold a secret.
pub(super) fn plain_address<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    let is_plain = |url: &Url| {
        let extras = [url.password(), url.query(), url.fragment()];
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && extras == [None; 3]
    };
    let expected = "expected an http or https address with no password, `?` or `#`, \
                    as in \"http://127.0.0.1:8080\"";
    url.filter(is_plain)
        .map(Some)
        .ok_or_else(|| D::Error::custom(expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_its_one_secret_whole_or_an_error_that_does_not_show_it() {
        let workspace = tempfile::tempdir().unwrap();
        let secret = Secret::named("token", None, Some("hush")).unwrap();
        let problem = secret.read(workspace.path()).unwrap_err();
        assert!(
            problem.contains("`token_file` names can't be read") && !problem.contains("hush"),
            "{problem}"
        );

        let read = |text: &str| {
            std::fs::write(workspace.path().join("hush"), text).unwrap();
            secret.read(workspace.path())
        };
        assert_eq!(read(" hush\n").as_deref(), Ok("hush"));
        for (text, expected) in [
            ("\n", "is empty"),
            ("hush\nhush", "more than"),
            (&"hush".repeat(1025), "over 4 KiB"),
        ] {
            let problem = read(text).unwrap_err();
            assert!(
                problem.contains(expected) && !problem.contains("hush"),
                "{problem}"
            );
        }
    }
}
