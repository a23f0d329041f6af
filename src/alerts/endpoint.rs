//! Builds the URL to which a channel's requests are posted.

use url::Url;

use super::{SendError, secrets::Secrets};
use crate::config::{Notify, NotifyKind};

const LONGEST_NTFY_TOPIC: usize = 64;

/// The URL for a request, once the secrets have been checked. Only Telegram uses `method`.
pub(super) fn endpoint(config: &Notify, secrets: &Secrets, method: &str) -> Result<Url, SendError> {
    let invalid = |problem: &str| SendError::Failed(problem.into());
    let address = match config.kind {
        NotifyKind::Telegram => {
            let token = secrets.get("token").unwrap_or_default();
            if !token.contains(':') || !is_alphanumeric_or(token, ":_-") {
                return Err(invalid(
                    "the token is not a bot's, which reads DIGITS:LETTERS",
                ));
            }
            let server = server(config, "https://api.telegram.org");
            format!("{server}/bot{token}/{method}")
        }
        NotifyKind::Ntfy => {
            if !secrets.get("topic").is_some_and(is_ntfy_topic) {
                return Err(invalid("a topic is up to 64 letters, digits, `-` and `_`"));
            }
            format!("{}/", server(config, "https://ntfy.sh"))
        }
        NotifyKind::Slack | NotifyKind::Discord | NotifyKind::Webhook => {
            secrets.get("url").unwrap_or_default().to_owned()
        }
    };
    let mut url = match Url::parse(&address) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => url,
        _ => {
            return Err(invalid(
                "the webhook's address must begin with https:// or http://",
            ));
        }
    };
    if config.kind == NotifyKind::Discord {
        // The address that Discord hands out leads to an old version of its API, which has given
        // waits in milliseconds.
        let path = url
            .path()
            .replacen("/api/webhooks/", "/api/v10/webhooks/", 1);
        url.set_path(&path);
        // Without this, Discord answers before it knows whether the message was saved.
        url.query_pairs_mut().append_pair("wait", "true");
    }
    Ok(url)
}

/// The configured server, or else the service's public one, with no slash at its end.
fn server<'a>(config: &'a Notify, public: &'a str) -> &'a str {
    let server = config.server.as_ref().map_or(public, Url::as_str);
    server.trim_end_matches('/')
}

fn is_ntfy_topic(topic: &str) -> bool {
    topic.len() <= LONGEST_NTFY_TOPIC && is_alphanumeric_or(topic, "_-")
}

fn is_alphanumeric_or(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
