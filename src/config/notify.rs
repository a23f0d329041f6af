//! `[[notify]]`: a place that notices go to.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::secret::{Secret, Variable, plain_address};
use crate::{model::Topic, schedule::Schedule};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    pub kind: NotifyKind,
    name: Option<String>,
    #[serde(default = "usual_topics")]
    #[schemars(with = "Vec<String>")]
    pub on: Vec<Topic>,
    #[serde(default = "each_morning")]
    #[schemars(with = "String")]
    pub digest: Schedule,
    /// In place of the public server of Telegram or ntfy.
    #[serde(default, deserialize_with = "plain_address")]
    #[schemars(with = "Option<String>")]
    pub server: Option<Url>,
    pub chat: Option<i64>,
    /// The one Telegram user whose presses count. Without one there are no buttons.
    pub user: Option<i64>,
    token_env: Option<Variable>,
    token_file: Option<String>,
    topic_env: Option<Variable>,
    topic_file: Option<String>,
    url_env: Option<Variable>,
    url_file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotifyKind {
    Telegram,
    Ntfy,
    Slack,
    Discord,
    Webhook,
}

impl NotifyKind {
    fn label(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Ntfy => "ntfy",
            Self::Slack => "slack",
            Self::Discord => "discord",
            Self::Webhook => "webhook",
        }
    }

    /// The settings that it needs, and those that it may have besides.
    fn settings(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Telegram => (&["token", "chat"], &["user", "server"]),
            Self::Ntfy => (&["topic"], &["token", "server"]),
            Self::Slack | Self::Discord => (&["url"], &[]),
            Self::Webhook => (&["url"], &["token"]),
        }
    }
}

impl Notify {
    /// Undelivered notices are kept under this.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.kind.label())
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        let named = |(key, variable, file)| {
            Secret::named(key, Option::as_ref(variable), Option::as_deref(file))
        };
        self.secret_settings().into_iter().filter_map(named)
    }

    fn secret_settings(&self) -> [(&'static str, &Option<Variable>, &Option<String>); 3] {
        [
            ("token", &self.token_env, &self.token_file),
            ("topic", &self.topic_env, &self.topic_file),
            ("url", &self.url_env, &self.url_file),
        ]
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let ((needed, optional), kind) = (self.kind.settings(), self.kind.label());
        let plain = [
            ("chat", self.chat.is_some()),
            ("user", self.user.is_some()),
            ("server", self.server.is_some()),
        ];
        let plain = plain.map(|(key, is_set)| (key, format!("`{key}`"), u8::from(is_set)));
        let secret = self.secret_settings().map(|(key, variable, file)| {
            (
                key,
                format!("`{key}_env` or `{key}_file`"),
                u8::from(variable.is_some()) + u8::from(file.is_some()),
            )
        });
        for (key, written, count) in secret.into_iter().chain(plain) {
            match count {
                0 if needed.contains(&key) => return Err(format!("{kind} needs {written}")),
                1.. if !needed.contains(&key) && !optional.contains(&key) => {
                    return Err(format!("{kind} has no use for {written}; remove it"));
                }
                2.. => return Err(format!("give {written}, not both")),
                _ => {}
            }
        }
        Ok(())
    }
}

fn usual_topics() -> Vec<Topic> {
    use Topic::*;
    vec![
        Blocked, NodeLost, Starved, Approval, Question, Failed, Closed, Digest,
    ]
}

fn each_morning() -> Schedule {
    "0 8 * * *".parse().expect("the default schedule is valid")
}
