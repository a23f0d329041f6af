//! One HTTP exchange with a service. Secrets are read here, and no error that leaves here holds one.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::TimeDelta;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    message::{self, Message},
    provider::Provider,
};
use crate::{
    config::{Notify, NotifyKind, Secret},
    http,
    model::{Notice, secrets::redact, text::excerpt},
};

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
const BODY_LIMIT: usize = 4 << 20;
/// For a 429 that names no time.
const USUAL_WAIT: TimeDelta = TimeDelta::minutes(1);
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// Why a message is not known to have arrived.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Undelivered {
    #[error("the service asks for a pause of {} s", .0.num_seconds())]
    Throttled(TimeDelta),
    /// The service may object to this message alone.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

pub struct Channel {
    pub(super) provider: Provider,
    root: PathBuf,
    client: OnceCell<Client>,
}

/// The secrets as they are now, each under its key.
struct Keys(Vec<(&'static str, String)>);

impl Channel {
    pub fn new(config: &Notify, workspace: &Path) -> Self {
        Self {
            provider: Provider::new(config.clone()),
            root: workspace.into(),
            client: OnceCell::new(),
        }
    }

    pub fn name(&self) -> &str {
        self.provider.config.name()
    }

    /// Checks all that can be checked without sending anything.
    pub fn preflight(&self) -> Result<(), Undelivered> {
        let in_daemon = self
            .provider
            .config
            .secrets()
            .filter_map(|secret| secret.check_in_daemon());
        let only_in_daemon: Vec<()> = in_daemon
            .collect::<Result<_, _>>()
            .map_err(Undelivered::Failed)?;
        if !only_in_daemon.is_empty() {
            return Ok(());
        }
        self.address(&self.keys()?, "").map(drop)
    }

    /// Sends one notice now, past the outbox.
    pub async fn send_alone(&self, notice: Notice) -> Result<(), Undelivered> {
        self.send(&self.compose(&[(0, notice)], false)).await
    }

    pub(super) fn compose(&self, waiting: &[(i64, Notice)], bare: bool) -> Message {
        let workspace = self.root.file_name().unwrap_or_default().to_string_lossy();
        message::compose(&self.provider, &workspace, waiting, bare)
    }

    pub(super) async fn send(&self, message: &Message) -> Result<(), Undelivered> {
        let request = self.provider.request(message, self.keys()?.get("topic"));
        self.call("sendMessage", &request, TIMEOUT).await.map(drop)
    }

    /// Posts a request and gives the receipt. Only Telegram has more than one `method`.
    pub(super) async fn call(
        &self,
        method: &str,
        body: &Value,
        timeout: Duration,
    ) -> Result<Value, Undelivered> {
        let keys = self.keys()?;
        let url = self.address(&keys, method)?;
        let broken = |error: reqwest::Error| {
            let cause = keys.hide(&http::root_cause(&error.without_url()));
            Undelivered::Failed(format!("the service can't be reached: {cause}"))
        };
        let client = self
            .client
            .get_or_try_init(|| async { http::client_for(&url) })
            .await
            .map_err(broken)?;
        let bearer = keys
            .get("token")
            .filter(|_| self.provider.config.kind != NotifyKind::Telegram);
        let request = http::bearer(client.post(url), bearer)
            .json(body)
            .timeout(timeout);
        let reply = http::send(request, BODY_LIMIT).await.map_err(broken)?;
        let (status, retry_after, body) = (
            reply.status,
            reply.retry_after(),
            reply.body.unwrap_or_default(),
        );
        if status.is_success() && self.provider.is_receipt(&body) {
            return Ok(body);
        }
        Err(rejection(status, retry_after, &body, &keys))
    }

    fn keys(&self) -> Result<Keys, Undelivered> {
        let read = |secret: Secret| {
            Ok((
                secret.key,
                secret.read(&self.root).map_err(Undelivered::Failed)?,
            ))
        };
        self.provider
            .config
            .secrets()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Keys)
    }

    fn address(&self, keys: &Keys, method: &str) -> Result<Url, Undelivered> {
        let config = &self.provider.config;
        let server = |public| {
            config
                .server
                .as_ref()
                .map_or(public, Url::as_str)
                .trim_end_matches('/')
        };
        let is_made_of = |text: &str, marks: &str| {
            text.chars()
                .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let bad = |problem: &str| Undelivered::Failed(problem.into());
        let address = match (config.kind, keys.get("token"), keys.get("topic")) {
            (NotifyKind::Telegram, Some(token), _)
                if token.contains(':') && is_made_of(token, ":_-") =>
            {
                format!("{}/bot{token}/{method}", server("https://api.telegram.org"))
            }
            (NotifyKind::Telegram, ..) => {
                return Err(bad("the token is not a bot's, which reads DIGITS:LETTERS"));
            }
            (NotifyKind::Ntfy, _, Some(topic)) if topic.len() <= 64 && is_made_of(topic, "_-") => {
                format!("{}/", server("https://ntfy.sh"))
            }
            (NotifyKind::Ntfy, ..) => {
                return Err(bad("a topic is up to 64 letters, digits, `-` and `_`"));
            }
            _ => keys.get("url").unwrap_or_default().to_owned(),
        };
        let url = Url::parse(&address)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url =
            url.ok_or_else(|| bad("the webhook's address must begin with https:// or http://"))?;
        if config.kind == NotifyKind::Discord {
            // The address that Discord hands out leads to an old version, which has given waits in milliseconds.
            url.set_path(
                &url.path()
                    .replacen("/api/webhooks/", "/api/v10/webhooks/", 1),
            );
            // Without this, Discord answers before it knows whether the message was saved.
            url.query_pairs_mut().append_pair("wait", "true");
        }
        Ok(url)
    }
}

impl Keys {
    fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| *name == key)
            .map(|(_, secret)| secret.as_str())
    }

    /// Servers repeat the path that they were asked for, and TLS errors the host, so the parts are hidden too.
    fn hide(&self, text: &str) -> String {
        let whole = self.0.iter().map(|(_, secret)| secret.as_str());
        let parts = whole
            .clone()
            .flat_map(|secret| secret.split(['/', ':', '?', '&', '=', '@']));
        let secrets = whole.chain(parts.filter(|part| part.len() >= 6));
        excerpt(
            &redact(&secrets.fold(text.to_owned(), |text, secret| {
                text.replace(secret, "[secret]")
            })),
            200,
        )
    }
}

fn rejection(
    status: StatusCode,
    retry_after: Option<Duration>,
    body: &Value,
    keys: &Keys,
) -> Undelivered {
    if status == StatusCode::TOO_MANY_REQUESTS {
        let in_body = body["parameters"]["retry_after"]
            .as_f64()
            .or(body["retry_after"].as_f64());
        let wait = in_body
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .or(retry_after);
        let wait = wait.and_then(|wait| TimeDelta::from_std(wait.min(LONGEST_WAIT)).ok());
        return Undelivered::Throttled(wait.unwrap_or(USUAL_WAIT));
    }
    if let Some(chat) = body["parameters"]["migrate_to_chat_id"].as_i64() {
        return Undelivered::Failed(format!("the group has a new id; set `chat = {chat}`"));
    }
    let said = [&body["description"], &body["error"], &body["message"], body]
        .into_iter()
        .find_map(Value::as_str);
    let said = said.filter(|said| !said.is_empty() && !said.starts_with('<'));
    let said = said
        .map(|said| format!(" ({})", keys.hide(said)))
        .unwrap_or_default();
    let answer = format!("the service answered {}{said}", status.as_u16());
    match status.as_u16() {
        200..300 => Undelivered::Failed(format!(
            "{answer}, but gave no receipt; check the `kind` and the address"
        )),
        300..400 => Undelivered::Failed(format!(
            "{answer}, and a redirect is never followed; give the final address"
        )),
        400 | 413 | 422 => Undelivered::Refused(answer),
        401 | 403 | 404 | 410 => {
            Undelivered::Failed(format!("{answer}; check the token, topic or address"))
        }
        409 => Undelivered::Failed(format!(
            "{answer}; give each workspace a bot that nothing else listens to"
        )),
        _ => Undelivered::Failed(answer),
    }
}
