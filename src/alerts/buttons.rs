//! Polls Telegram for presses of the approve and reject buttons, and passes on those that count.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Channel, Press, SendError, channel::TIMEOUT, rate_limit};
use crate::model::{secrets::redact, text::excerpt};

/// How long Telegram may keep a request for presses open.
const LONG_POLL: Duration = Duration::from_secs(50);
/// The least time from one such request to the next, whatever the server does.
const POLL_GAP: Duration = Duration::from_secs(1);
/// An answer may have 200 UTF-16 units, and a character may take two.
const ANSWER_CHARACTERS: usize = 100;

/// Listens for presses on one channel.
pub struct Buttons {
    channel: Channel,
    /// The id of the only Telegram user whose presses count.
    user: i64,
}

impl Buttons {
    /// Returns `None` for a channel that has no buttons.
    pub fn of(channel: Channel) -> Option<Self> {
        let user = channel.provider.config.user?;
        Some(Self { channel, user })
    }

    /// Passes each press to `act`, and shows the user the text that it returns. This never ends.
    ///
    /// After a crash, a press may be passed on twice. That does no harm, because nothing waits for
    /// approval the second time.
    pub async fn listen<F: Future<Output = String>>(self, act: impl Fn(Press) -> F) {
        let mut offset = 0;
        let mut failures = 0;
        loop {
            let gap = tokio::time::sleep(POLL_GAP);
            match self.poll(offset).await {
                Ok(updates) => {
                    failures = 0;
                    // The offset has now confirmed the earlier updates. It must not be used again,
                    // because after a quiet week Telegram may go on from a lower number.
                    offset = 0;
                    for update in updates["result"].as_array().into_iter().flatten() {
                        if let Some(id) = update["update_id"].as_i64() {
                            offset = id.saturating_add(1);
                        }
                        self.answer(&update["callback_query"], &act).await;
                    }
                }
                Err(error) => {
                    failures += 1;
                    self.wait_after_failure(&error, failures).await;
                }
            }
            gap.await;
        }
    }

    /// Waits for updates from `offset` on. This also tells Telegram to forget the earlier ones.
    async fn poll(&self, offset: i64) -> Result<Value, SendError> {
        let request = json!({
            "offset": offset,
            "timeout": LONG_POLL.as_secs(),
            "allowed_updates": ["callback_query"],
        });
        self.channel
            .call("getUpdates", &request, LONG_POLL + TIMEOUT)
            .await
    }

    /// Logs the first failure of an outage, and sleeps until the next poll is due.
    async fn wait_after_failure(&self, error: &SendError, failures: u32) {
        if failures == 1 {
            let name = self.channel.name();
            tracing::warn!("notify {name}: the buttons are not being heard: {error}");
        }
        let wait = match error {
            SendError::Throttled(wait) => *wait,
            _ => rate_limit::backoff(failures),
        };
        tokio::time::sleep(wait.to_std().unwrap_or_default()).await;
    }

    /// Acts on one press, if it is the configured user's, and shows them the result.
    async fn answer<F: Future<Output = String>>(&self, query: &Value, act: &impl Fn(Press) -> F) {
        let Some(id) = query["id"].as_str() else {
            return;
        };
        let text = if !self.is_authorized(query) {
            "Only the configured user may answer this.".into()
        } else if let Some(press) = query["data"].as_str().and_then(Press::parse) {
            act(press).await
        } else {
            "This button is not one of ours.".into()
        };
        let text = excerpt(&redact(&text), ANSWER_CHARACTERS);
        let answer = json!({"callback_query_id": id, "text": text, "show_alert": true});
        // Telegram refuses the answer to an old press. What was done is in the event log all the
        // same.
        let _ = self
            .channel
            .call("answerCallbackQuery", &answer, TIMEOUT)
            .await;
    }

    /// Whether a press comes from the configured user, in the configured chat.
    fn is_authorized(&self, query: &Value) -> bool {
        let chat = query["message"]["chat"]["id"].as_i64();
        query["from"]["id"] == self.user && chat == self.channel.provider.config.chat
    }
}
