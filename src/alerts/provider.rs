//! What differs between the notification services: limits, markup, requests and receipts.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{keyboard::keyboard, message::Message};
use crate::{
    config::{Notify, NotifyKind},
    model::Topic,
};

pub(super) struct Provider {
    pub config: Notify,
    /// The longest message that the service takes, in the units of [`Self::length`].
    pub longest: usize,
    /// Once a burst has been spent, one message may be sent in each such interval.
    pub refill: TimeDelta,
}

impl Provider {
    pub fn new(config: Notify) -> Self {
        let is_public = config
            .server
            .as_ref()
            .is_none_or(|server| server.domain() == Some("ntfy.sh"));
        let (longest, refill_seconds) = match config.kind {
            // Together with the first burst, this keeps to the 250 messages a day that ntfy.sh
            // allows.
            NotifyKind::Ntfy if is_public => (4_096, 360),
            // These services would take messages faster, but a person would not want them.
            NotifyKind::Ntfy | NotifyKind::Telegram => (4_096, 30),
            NotifyKind::Slack => (4_000, 30),
            NotifyKind::Discord => (2_000, 30),
            NotifyKind::Webhook => (100_000, 1),
        };
        Self {
            config,
            longest,
            refill: TimeDelta::seconds(refill_seconds),
        }
    }

    /// Whether every notice is written out, however many there are. A webhook is read by a program,
    /// which wants them all.
    pub fn shows_all(&self) -> bool {
        self.config.kind == NotifyKind::Webhook
    }

    /// The length of a text as the service counts it.
    pub fn length(&self, text: &str) -> usize {
        match self.config.kind {
            NotifyKind::Telegram | NotifyKind::Slack | NotifyKind::Discord => {
                text.encode_utf16().count()
            }
            NotifyKind::Ntfy | NotifyKind::Webhook => text.len(),
        }
    }

    /// Escapes a text so that the service shows it as it is, and mentions no one.
    pub fn escape(&self, text: &str) -> String {
        let mut escaped = String::with_capacity(text.len());
        for c in text.chars() {
            match (self.config.kind, c) {
                (NotifyKind::Ntfy, _) => escaped.push(c),
                // Telegram finds mentions even in plain text. A word joiner has no width, and ends
                // the name.
                (_, '@') => escaped.push_str("@\u{2060}"),
                (NotifyKind::Slack, '&') => escaped.push_str("&amp;"),
                (NotifyKind::Slack, '<') => escaped.push_str("&lt;"),
                (NotifyKind::Slack, '>') => escaped.push_str("&gt;"),
                (
                    NotifyKind::Discord,
                    '\\' | '*' | '_' | '~' | '`' | '|' | '<' | '>' | '[' | ']' | '#' | '-',
                ) => {
                    escaped.extend(['\\', c]);
                }
                _ => escaped.push(c),
            }
        }
        escaped
    }

    /// The body of the request. Only ntfy has a `topic`.
    pub fn request(&self, message: &Message, topic: Option<&str>) -> Value {
        let text = format!("{}\n\n{}", message.title, message.body);
        match self.config.kind {
            NotifyKind::Telegram => {
                let buttons = self.config.user.and_then(|_| keyboard(&message.shown));
                self.telegram_message(&text, buttons)
            }
            NotifyKind::Ntfy => {
                let is_urgent = message
                    .shown
                    .iter()
                    .any(|notice| notice.topic <= Topic::Approval);
                let priority = if is_urgent { 4 } else { 3 };
                json!({
                    "topic": topic,
                    "title": message.title,
                    "message": message.body,
                    "priority": priority,
                })
            }
            NotifyKind::Slack => {
                json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
            }
            NotifyKind::Discord => {
                const SUPPRESS_EMBEDS: u8 = 1 << 2;
                json!({
                    "content": text,
                    "allowed_mentions": {"parse": []},
                    "flags": SUPPRESS_EMBEDS,
                })
            }
            NotifyKind::Webhook => json!({"text": text, "notices": message.shown}),
        }
    }

    /// `text` must be escaped already.
    pub fn telegram_message(&self, text: &str, markup: Option<Value>) -> Value {
        let mut request = json!({
            "chat_id": self.config.chat,
            "text": text,
            "link_preview_options": {"is_disabled": true},
        });
        if let Some(markup) = markup {
            request["reply_markup"] = markup;
        }
        request
    }

    /// Whether the body of a successful reply is this service's receipt. The status is not enough,
    /// because a hotel's sign-in page answers 200 too.
    pub fn is_receipt(&self, body: &Value) -> bool {
        match self.config.kind {
            NotifyKind::Telegram => body["ok"] == true,
            NotifyKind::Ntfy | NotifyKind::Discord => body["id"].is_string(),
            NotifyKind::Slack => body == "ok",
            NotifyKind::Webhook => true,
        }
    }
}
