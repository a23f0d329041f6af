//! Telegram's approve and reject buttons: what they carry, and whose presses count.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Channel, Undelivered, channel::TIMEOUT, rate_limit};
use crate::model::{Digest, Notice, Topic, secrets::redact, text::excerpt};

/// How long Telegram may keep a request for presses open.
const LONG_POLL: Duration = Duration::from_secs(50);
/// The least time from one such request to the next, whatever the server does.
const POLL_GAP: Duration = Duration::from_secs(1);
/// An answer may have 200 UTF-16 units, and a character may take two.
const ANSWER_CHARACTERS: usize = 100;

/// The configured user has pressed a button.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Press {
    pub approves: bool,
    /// The id of the notice that was shown.
    pub notice: Digest,
}

/// A row of buttons for each notice that asks for approval.
pub(super) fn keyboard(shown: &[Notice]) -> Option<Value> {
    let row = |notice: &Notice| {
        let task = notice.task.as_deref().unwrap_or_default();
        let button = |label, verb| json!({"text": format!("{label} {task}"), "callback_data": format!("{verb}:{}", notice.id)});
        json!([button("Approve", "approve"), button("Reject", "reject")])
    };
    let rows: Vec<_> = shown
        .iter()
        .filter(|notice| notice.topic == Topic::Approval)
        .map(row)
        .collect();
    (!rows.is_empty()).then(|| json!({"inline_keyboard": rows}))
}

/// Listens for presses on one channel.
pub struct Buttons {
    channel: Channel,
    user: i64,
}

impl Buttons {
    /// Absent for a channel that has no buttons.
    pub fn of(channel: Channel) -> Option<Self> {
        Some(Self {
            user: channel.provider.config.user?,
            channel,
        })
    }

    /// Passes each press to `act`, and shows the user what it says. Never ends.
    ///
    /// A crash may have a press passed on twice. That does no harm, since the second finds nothing waiting.
    pub async fn listen<F: Future<Output = String>>(self, act: impl Fn(Press) -> F) {
        let (mut offset, mut failures) = (0, 0);
        loop {
            let gap = tokio::time::sleep(POLL_GAP);
            let request = json!({"offset": offset, "timeout": LONG_POLL.as_secs(), "allowed_updates": ["callback_query"]});
            match self
                .channel
                .call("getUpdates", &request, LONG_POLL + TIMEOUT)
                .await
            {
                Ok(updates) => {
                    // The last offset has done its work. After a quiet week, Telegram may go on from a lower number.
                    (offset, failures) = (0, 0);
                    for update in updates["result"].as_array().into_iter().flatten() {
                        offset = update["update_id"]
                            .as_i64()
                            .map_or(offset, |id| id.saturating_add(1));
                        self.answer(&update["callback_query"], &act).await;
                    }
                }
                Err(error) => {
                    failures += 1;
                    if failures == 1 {
                        tracing::warn!(
                            "notify {}: the buttons are not being heard: {error}",
                            self.channel.name()
                        );
                    }
                    let wait = if let Undelivered::Throttled(wait) = error {
                        wait
                    } else {
                        rate_limit::backoff(failures)
                    };
                    tokio::time::sleep(wait.to_std().unwrap_or_default()).await;
                }
            }
            gap.await;
        }
    }

    async fn answer<F: Future<Output = String>>(&self, query: &Value, act: &impl Fn(Press) -> F) {
        let Some(id) = query["id"].as_str() else {
            return;
        };
        let is_ours = query["message"]["chat"]["id"].as_i64() == self.channel.provider.config.chat;
        let text = match query["data"].as_str().and_then(press) {
            _ if query["from"]["id"] != self.user || !is_ours => {
                "Only the configured user may answer this.".into()
            }
            Some(press) => act(press).await,
            None => "This button is not one of ours.".into(),
        };
        let text = excerpt(&redact(&text), ANSWER_CHARACTERS);
        let answer = json!({"callback_query_id": id, "text": text, "show_alert": true});
        // Telegram refuses the answer to an old press. What was done is in the event log all the same.
        let _ = self
            .channel
            .call("answerCallbackQuery", &answer, TIMEOUT)
            .await;
    }
}

fn press(data: &str) -> Option<Press> {
    let (verb, notice) = data
        .split_once(':')
        .filter(|(verb, _)| ["approve", "reject"].contains(verb))?;
    Some(Press {
        approves: verb == "approve",
        notice: notice.to_owned().try_into().ok()?,
    })
}
