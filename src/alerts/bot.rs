//! Polls Telegram for messages and presses of buttons, passes on those of the configured user, and
//! sends the replies.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use super::{
    Channel, ChatReply, ChatRequest, Press, SendError,
    channel::TIMEOUT,
    chat,
    compose::{Content, fit},
    rate_limit,
};
use crate::{
    model::{Notice, secrets::redact},
    store::{self, Store},
};

/// How long Telegram may keep a request for updates open.
const LONG_POLL: Duration = Duration::from_secs(50);
/// The least time from one such request to the next, whatever the server does.
const POLL_GAP: Duration = Duration::from_secs(1);
const MOST_OPEN_QUESTIONS: usize = 100;

/// Listens on one channel.
pub struct Bot {
    channel: Channel,
    /// The id of the only Telegram user who is listened to.
    user: i64,
    store: Store,
    /// The presses that wait for the user's words, by the id of the message that asked for them.
    open_questions: BTreeMap<i64, Press>,
}

impl Bot {
    pub fn new(channel: Channel, user: i64, store: Store) -> Self {
        Self {
            channel,
            user,
            store,
            open_questions: BTreeMap::new(),
        }
    }

    /// Passes each request to `act`, one at a time and in order. This never ends.
    pub async fn listen<F: Future<Output = ChatReply>>(mut self, act: impl Fn(ChatRequest) -> F) {
        let mut offset = 0;
        let mut failures = 0;
        loop {
            let gap = tokio::time::sleep(POLL_GAP);
            match self.poll(offset).await {
                Ok(updates) => {
                    failures = 0;
                    // The offset has now confirmed the earlier updates. It must not be used again,
                    // because after a quiet week Telegram may go on from a lower number.
                    offset = updates.last().map_or(0, |(id, _)| id.saturating_add(1));
                    if let Err(error) = self.handle_new(&updates, &act).await {
                        tracing::error!("notify {}: {error}", self.channel.name());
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
    async fn poll(&mut self, offset: i64) -> Result<Vec<(i64, Value)>, SendError> {
        let request = json!({
            "offset": offset,
            "timeout": LONG_POLL.as_secs(),
            "allowed_updates": ["callback_query", "message"],
        });
        let call = self
            .channel
            .call("getUpdates", &request, LONG_POLL + TIMEOUT);
        let reply = call.await?;
        let updates = reply["result"].as_array().into_iter().flatten();
        let with_id = |update: &Value| Some((update["update_id"].as_i64()?, update.clone()));
        Ok(updates.filter_map(with_id).collect())
    }

    /// Logs the first failure of an outage, and sleeps until the next poll is due.
    async fn wait_after_failure(&mut self, error: &SendError, failures: u32) {
        if failures == 1 {
            let name = self.channel.name();
            tracing::warn!("notify {name}: messages and buttons are not being heard: {error}");
        }
        let wait = match error {
            SendError::Throttled(wait) => *wait,
            _ => rate_limit::backoff(failures),
        };
        tokio::time::sleep(wait.to_std().unwrap_or_default()).await;
    }

    /// After a restart, Telegram sends again what no poll had confirmed. The last update that was
    /// acted on is stored, so that a task is not added twice.
    async fn handle_new<F: Future<Output = ChatReply>>(
        &mut self,
        updates: &[(i64, Value)],
        act: &impl Fn(ChatRequest) -> F,
    ) -> store::Result<()> {
        let last = self.store.channel_state(self.channel.name())?.last_update;
        let repeated = updates.iter().position(|(id, _)| Some(*id) == last);
        for (id, update) in &updates[repeated.map_or(0, |at| at + 1)..] {
            let reply = match self.request_in(update).await {
                Some(Ok(request)) => act(request).await,
                Some(Err(problem)) => ChatReply::Text(problem.into()),
                None => continue,
            };
            self.remember(*id)?;
            if let Err(error) = self.send(reply).await {
                tracing::warn!("notify {}: a reply was lost: {error}", self.channel.name());
            }
        }
        Ok(())
    }

    fn remember(&mut self, update: i64) -> store::Result<()> {
        let name = self.channel.name();
        (self.store).write(|tx| tx.update_channel_state(name, |it| it.last_update = Some(update)))
    }

    /// Returns `None` for what is not from the user, or is not meant for us.
    async fn request_in(&mut self, update: &Value) -> Option<Result<ChatRequest, &'static str>> {
        if let Some(query) = update.get("callback_query") {
            let press = self.acknowledge(query).await?;
            return Some(Ok(ChatRequest::Press(press, None)));
        }
        let message = &update["message"];
        if !self.is_authorized(&message["from"], &message["chat"]) {
            return None;
        }
        let original = &message["reply_to_message"];
        let asked = original["message_id"].as_i64();
        let asked = asked.and_then(|id| self.open_questions.get(&id).copied());
        // In a group, the user also talks to other people.
        let is_for_us = message["chat"]["id"] == self.user
            || original["from"]["is_bot"] == true
            || message["text"].as_str()?.starts_with('/');
        is_for_us.then(|| chat::read(message, asked))
    }

    /// Stops a pressed button's spinner at once, since a merge may take minutes. Returns the press
    /// if it counts.
    async fn acknowledge(&mut self, query: &Value) -> Option<Press> {
        let press = query["data"].as_str().and_then(Press::parse);
        let press = if self.is_authorized(&query["from"], &query["message"]["chat"]) {
            press.ok_or("This button is not one of ours.")
        } else {
            Err("Only the configured user may answer this.")
        };
        let answer = json!({
            "callback_query_id": query["id"],
            "text": press.err().unwrap_or("Working on it"),
            "show_alert": press.is_err(),
        });
        // Telegram refuses the answer to an old press, which counts all the same.
        let _ = (self.channel.call("answerCallbackQuery", &answer, TIMEOUT)).await;
        press.ok()
    }

    fn is_authorized(&self, sender: &Value, chat: &Value) -> bool {
        sender["id"] == self.user && chat["id"].as_i64() == self.channel.provider.config.chat
    }

    async fn send(&mut self, reply: ChatReply) -> Result<(), SendError> {
        match reply {
            ChatReply::Text(text) => self.say(&text, None).await.map(drop),
            ChatReply::Question(text, press) => {
                let sent = self.say(&text, Some(json!({"force_reply": true}))).await?;
                let id = sent["result"]["message_id"].as_i64();
                self.open_questions.extend(id.map(|id| (id, press)));
                if self.open_questions.len() > MOST_OPEN_QUESTIONS {
                    self.open_questions.pop_first();
                }
                Ok(())
            }
            ChatReply::Inbox { notices, total } => self.send_inbox(notices, total).await,
        }
    }

    /// Sends as many of the most pressing notices as one message holds.
    async fn send_inbox(&mut self, notices: Vec<Notice>, total: usize) -> Result<(), SendError> {
        let mut shown = 0;
        if !notices.is_empty() {
            let numbered: Vec<_> = (0..).zip(notices).collect();
            let message = self.channel.compose(&numbered, Content::Full);
            self.channel.send(&message).await?;
            shown = message.shown.len();
        }
        let text = match total {
            0 => "Nothing is waiting for you.".to_owned(),
            _ if shown == total => return Ok(()),
            _ => format!(
                "That is {shown} of {total}. Ask again once these are settled. What is private, \
                 or needs more than a button, is only in `autopilot review`."
            ),
        };
        self.say(&text, None).await.map(drop)
    }

    async fn say(&mut self, text: &str, markup: Option<Value>) -> Result<Value, SendError> {
        let provider = &self.channel.provider;
        let text = fit(provider, &redact(text), provider.longest);
        let request = provider.telegram_message(&text, markup);
        self.channel.call("sendMessage", &request, TIMEOUT).await
    }
}
