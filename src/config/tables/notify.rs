//! `[[notify]]`: a channel that notices are sent to.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::{
    config::secret::{Secret, Variable, plain_address},
    model::Topic,
    schedule::Schedule,
};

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
    /// A server to use in place of the public one of Telegram or ntfy.
    #[serde(default, deserialize_with = "plain_address")]
    #[schemars(with = "Option<String>")]
    pub server: Option<Url>,
    pub chat: Option<i64>,
    /// The one Telegram user who may give commands and press buttons. Without one there are neither.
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

    fn required_settings(self) -> &'static [&'static str] {
        match self {
            Self::Telegram => &["token", "chat"],
            Self::Ntfy => &["topic"],
            Self::Slack | Self::Discord | Self::Webhook => &["url"],
        }
    }

    fn optional_settings(self) -> &'static [&'static str] {
        match self {
            Self::Telegram => &["user", "server"],
            Self::Ntfy => &["token", "server"],
            Self::Slack | Self::Discord => &[],
            Self::Webhook => &["token"],
        }
    }
}

impl Notify {
    /// The channel's name, under which its unsent notices are stored.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.kind.label())
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        let named = |(key, variable, file)| {
            Secret::named(key, Option::as_ref(variable), Option::as_deref(file))
        };
        self.secret_settings().into_iter().filter_map(named)
    }

    /// Each secret's key, with its `_env` and its `_file` setting.
    fn secret_settings(&self) -> [(&'static str, &Option<Variable>, &Option<String>); 3] {
        [
            ("token", &self.token_env, &self.token_file),
            ("topic", &self.topic_env, &self.topic_file),
            ("url", &self.url_env, &self.url_file),
        ]
    }

    pub(in crate::config) fn check(&self) -> Result<(), String> {
        for (key, variable, file) in self.secret_settings() {
            let spelling = format!("`{key}_env` or `{key}_file`");
            self.check_setting(key, &spelling, variable.is_some() || file.is_some())?;
            if variable.is_some() && file.is_some() {
                return Err(format!("give {spelling}, not both"));
            }
        }
        let plain = [
            ("chat", self.chat.is_some()),
            ("user", self.user.is_some()),
            ("server", self.server.is_some()),
        ];
        for (key, is_set) in plain {
            self.check_setting(key, &format!("`{key}`"), is_set)?;
        }
        Ok(())
    }

    /// Checks that a setting is there if this kind needs it, and absent if it has no use for it.
    fn check_setting(&self, key: &str, spelling: &str, is_set: bool) -> Result<(), String> {
        let kind = self.kind.label();
        let is_required = self.kind.required_settings().contains(&key);
        if is_required && !is_set {
            return Err(format!("{kind} needs {spelling}"));
        }
        if is_set && !is_required && !self.kind.optional_settings().contains(&key) {
            return Err(format!("{kind} has no use for {spelling}; remove it"));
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
