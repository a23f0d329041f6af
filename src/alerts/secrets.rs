//! A channel's token, topic or webhook URL, and their removal from error messages.

use std::path::Path;

use crate::{
    config::Notify,
    model::{secrets::redact, text::excerpt},
};

/// A shorter part of a secret is not hidden, since it could be an ordinary word such as `https`.
const SHORTEST_HIDDEN_PART: usize = 6;
const ERROR_CHARACTERS: usize = 200;

/// The value of each of a channel's secrets, with its key in the config.
pub(super) struct Secrets(Vec<(&'static str, String)>);

impl Secrets {
    pub fn read(config: &Notify, workspace: &Path) -> Result<Self, String> {
        let mut values = Vec::new();
        for secret in config.secrets() {
            values.push((secret.key, secret.read(workspace)?));
        }
        Ok(Self(values))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(name, _)| *name == key)?;
        Some(value)
    }

    /// Removes the secrets from an error's text, and shortens it.
    ///
    /// The parts of each secret are removed too, because servers repeat the path that they were
    /// asked for, and TLS errors repeat the host.
    pub fn hide(&self, text: &str) -> String {
        let values = self.0.iter().map(|(_, value)| value.as_str());
        let parts = values
            .clone()
            .flat_map(|value| value.split(['/', ':', '?', '&', '=', '@']))
            .filter(|part| part.len() >= SHORTEST_HIDDEN_PART);
        let mut text = text.to_owned();
        for secret in values.chain(parts) {
            text = text.replace(secret, "[secret]");
        }
        excerpt(&redact(&text), ERROR_CHARACTERS)
    }
}
