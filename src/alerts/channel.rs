//! Makes HTTP requests to a notification service. No error that it returns holds a secret.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::Client;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{
    SendError,
    compose::{Content, compose},
    endpoint::endpoint,
    message::Message,
    provider::Provider,
    secrets::Secrets,
};
use crate::{
    config::{Notify, NotifyKind},
    http,
    model::Notice,
};

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// The most bytes of a reply that are read.
const BODY_LIMIT: usize = 4 << 20;

/// One `[[notify]]` table of the config, with the HTTP client that sends to it.
pub struct Channel {
    pub(super) provider: Provider,
    root: PathBuf,
    client: OnceCell<Client>,
}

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
    pub fn preflight(&self) -> Result<(), SendError> {
        let config = &self.provider.config;
        let mut can_read_all = true;
        for secret in config.secrets() {
            // A secret may be in the daemon's environment alone, where this process can't read it.
            if let Some(checked) = secret.check_in_daemon() {
                checked.map_err(SendError::Failed)?;
                can_read_all = false;
            }
        }
        if can_read_all {
            endpoint(config, &self.secrets()?, "")?;
        }
        Ok(())
    }

    /// Sends one notice now, without going through the outbox.
    pub async fn send_alone(&self, notice: Notice) -> Result<(), SendError> {
        self.send(&self.compose(&[(0, notice)], Content::Full))
            .await
    }

    pub(super) fn compose(&self, waiting: &[(i64, Notice)], content: Content) -> Message {
        let workspace = self.root.file_name().unwrap_or_default().to_string_lossy();
        compose(&self.provider, &workspace, waiting, content)
    }

    pub(super) async fn send(&self, message: &Message) -> Result<(), SendError> {
        let request = self.provider.request(message, self.secrets()?.get("topic"));
        self.call("sendMessage", &request, TIMEOUT).await?;
        Ok(())
    }

    /// Posts a request and returns the receipt. Only Telegram has more than one `method`.
    pub(super) async fn call(
        &self,
        method: &str,
        body: &Value,
        timeout: Duration,
    ) -> Result<Value, SendError> {
        let config = &self.provider.config;
        let secrets = self.secrets()?;
        let url = endpoint(config, &secrets, method)?;
        let unreachable = |error: reqwest::Error| {
            let cause = secrets.hide(&http::root_cause(&error.without_url()));
            SendError::Failed(format!("the service can't be reached: {cause}"))
        };
        let client = self
            .client
            .get_or_try_init(|| async { http::client_for(&url) })
            .await
            .map_err(unreachable)?;
        let bearer = match config.kind {
            // Telegram's token is part of the URL.
            NotifyKind::Telegram => None,
            _ => secrets.get("token"),
        };
        let request = http::bearer(client.post(url), bearer)
            .json(body)
            .timeout(timeout);
        let reply = http::send(request, BODY_LIMIT).await.map_err(unreachable)?;
        let retry_after = reply.retry_after();
        let body = reply.body.unwrap_or_default();
        if reply.status.is_success() && self.provider.is_receipt(&body) {
            return Ok(body);
        }
        Err(SendError::from_reply(
            reply.status,
            retry_after,
            &body,
            &secrets,
        ))
    }

    /// The secrets are read for each request, so that a changed one takes effect at once.
    fn secrets(&self) -> Result<Secrets, SendError> {
        Secrets::read(&self.provider.config, &self.root).map_err(SendError::Failed)
    }
}
