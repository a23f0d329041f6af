//! Secrets, which a config names and never holds. What stands in a wrong setting may be the secret itself, so no error
//! here repeats it.

use std::{fs::File, io::Read, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::values::expand_home;
use crate::process::environment;

const LONGEST_SECRET: usize = 4 << 10;

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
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
        is_name
            .then_some(Self(name))
            .ok_or("expected the name of an environment variable, in capitals, not its value")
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
        let in_file = || {
            Some(Self {
                key,
                place: Place::File(expand_home(file?)),
            })
        };
        variable
            .map(|name| Self::in_variable(key, &name.0))
            .or_else(in_file)
    }

    /// The environment variable that holds it, unless a file does.
    pub fn variable(&self) -> Option<&str> {
        match &self.place {
            Place::Variable(name) => Some(name),
            Place::File(_) => None,
        }
    }

    /// Whether a running daemon has its variable. `None` where reading it here gives the daemon's answer too.
    pub fn check_in_daemon(&self) -> Option<Result<(), String>> {
        let name = self.variable()?;
        let key = self.key;
        match environment::daemon_has(name)? {
            false => Some(Err(format!(
                "the variable {name} is empty in the running daemon; restart it with that set, or use `{key}_file`"
            ))),
            true if std::env::var_os(name).is_none_or(|value| value.is_empty()) => Some(Ok(())),
            true => None,
        }
    }

    /// It is read for each use, so that a changed file takes effect at once.
    pub fn read(&self, workspace: &Path) -> Result<String, String> {
        let key = self.key;
        let (place, remedy, text) = match &self.place {
            Place::Variable(name) => {
                let remedy = format!("set it, or use `{key}_file`, which a service can read too");
                (
                    format!("the variable {name}"),
                    remedy,
                    std::env::var(name).unwrap_or_default(),
                )
            }
            Place::File(path) => {
                let place = format!("the file that `{key}_file` names");
                let read =
                    |file: File| std::io::read_to_string(file.take(LONGEST_SECRET as u64 + 1));
                let unreadable = |error| {
                    format!("{place} can't be read: {error}; give its path, not the secret")
                };
                let text = File::open(workspace.join(path))
                    .and_then(read)
                    .map_err(unreadable)?;
                (place, "put the secret there".into(), text)
            }
        };
        match text.trim() {
            _ if text.len() > LONGEST_SECRET => {
                Err(format!("{place} holds over 4 KiB; leave only the secret"))
            }
            "" => Err(format!("{place} is empty; {remedy}")),
            secret if secret.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(secret.to_owned()),
            _ => Err(format!(
                "{place} holds more than the secret; leave only that"
            )),
        }
    }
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
    let expected = r#"expected an http or https address with no password, `?` or `#`, as in "http://127.0.0.1:8080""#;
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
