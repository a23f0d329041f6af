//! A stand-in for Telegram, ntfy, Slack, Discord and a webhook's receiver, on loopback. It refuses
//! what their published limits refuse, and answers in each one's own form.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, Uri},
    response::Response,
};
use serde_json::{Value, json};

use super::{Workspace, wait_until};

/// Every token, topic and address contains this, so that a test can look for leaks.
pub const SECRET: &str = "Hush0Hush1Hush2";
/// The Telegram user who may press buttons.
pub const USER: i64 = 42;
const CHAT: i64 = -100;

/// A message that a service has taken.
struct Accepted {
    kind: &'static str,
    headers: HeaderMap,
    body: Value,
}

struct Reply {
    status: u16,
    retry_after: &'static str,
    body: String,
}

impl Reply {
    fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            retry_after: "",
            body: body.to_string(),
        }
    }

    /// A success, in the form that Telegram gives it.
    fn telegram(result: Value) -> Self {
        Self::new(200, json!({"ok": true, "result": result}))
    }
}

#[derive(Default)]
struct State {
    accepted: Vec<Accepted>,
    /// The replies that the next messages get in place of a receipt.
    scripted: VecDeque<Reply>,
    /// How many messages have come, whether or not they were accepted.
    tries: usize,
    /// The messages and presses of buttons that no poll has confirmed yet.
    updates: Vec<Value>,
    ignores_confirmations: bool,
    /// The id of the last update.
    last_update: i64,
    polls: usize,
    /// What the bot has said to the user, other than notices.
    replies: Vec<String>,
}

pub struct Chat {
    address: String,
    state: Arc<Mutex<State>>,
    _server: tokio::sync::oneshot::Sender<()>,
}

impl Chat {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let body = serde_json::from_str(&body).unwrap();
            let reply = shared.lock().unwrap().answer(&uri, headers, body);
            Response::builder()
                .status(reply.status)
                .header("retry-after", reply.retry_after)
                .body(reply.body)
                .unwrap()
        };
        let (address, server) = super::serve(Router::new().fallback(answer));
        Self {
            address,
            state,
            _server: server,
        }
    }

    /// Writes the secret for a service into the workspace, and gives its `[[notify]]` table.
    pub fn table(&self, workspace: &Workspace, kind: &str) -> String {
        let server = format!("server = '{}'", self.address);
        let (key, secret, other_keys) = match kind {
            "telegram" => (
                "token",
                format!("1234:{SECRET}"),
                format!("{server}\nchat = {CHAT}\nuser = {USER}"),
            ),
            "ntfy" => ("topic", SECRET.to_owned(), server),
            "discord" => (
                "url",
                format!("{}/api/webhooks/1/{SECRET}", self.address),
                String::new(),
            ),
            _ => (
                "url",
                format!("{}/{kind}/{SECRET}", self.address),
                String::new(),
            ),
        };
        workspace.write(&format!("{kind}.secret"), secret + "\n");
        format!("[[notify]]\nkind = '{kind}'\n{key}_file = '{kind}.secret'\n{other_keys}\n")
    }

    /// Queues a reply that a later message gets in place of its receipt.
    pub fn script(&self, status: u16, retry_after: &'static str, body: impl ToString) {
        let reply = Reply {
            retry_after,
            ..Reply::new(status, body)
        };
        self.state.lock().unwrap().scripted.push_back(reply);
    }

    pub fn tries(&self) -> usize {
        self.state.lock().unwrap().tries
    }

    /// The body of each message that this service has accepted.
    pub fn accepted(&self, kind: &str) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        state
            .accepted
            .iter()
            .filter(|message| message.kind == kind)
            .map(|message| message.body.clone())
            .collect()
    }

    pub fn last_header(&self, name: &str) -> String {
        let state = self.state.lock().unwrap();
        let message = state.accepted.last().unwrap();
        message.headers[name].to_str().unwrap().to_owned()
    }

    /// Waits for a message that holds these words.
    pub fn wait_for(&self, kind: &str, words: &str) -> Value {
        let find = || {
            self.accepted(kind)
                .into_iter()
                .find(|message| message.to_string().contains(words))
        };
        wait_until(&format!("{kind} has been told {words:?}"), || {
            find().is_some()
        });
        find().unwrap()
    }

    /// Imitates a week without an update, after which Telegram starts its numbering afresh.
    pub fn stay_quiet_for_a_week(&self) {
        let polls = || self.state.lock().unwrap().polls;
        let before = polls();
        wait_until("the last press is confirmed", || polls() > before);
        self.state.lock().unwrap().last_update = 0;
    }

    /// Presses the button with this label under a Telegram message, and gives the bot's reply.
    pub fn press(&self, user: i64, message: &Value, label: &str) -> String {
        let button = buttons(message).find(|button| button["text"] == label);
        let button = button.unwrap_or_else(|| panic!("no {label:?} in {message:#}"));
        let query = json!({
            "id": "q",
            "from": {"id": user},
            "message": {"chat": {"id": CHAT}},
            "data": button["callback_data"],
        });
        self.exchange("callback_query", query)
    }

    /// Sends the bot a message as the configured user, and gives its reply. `original` is the bot's
    /// message that this one replies to, or null.
    pub fn say(&self, text: &str, original: &Value) -> String {
        self.exchange("message", message(USER, text, original))
    }

    /// Sends a message without waiting for a reply.
    pub fn send(&self, user: i64, text: &str) {
        self.queue_update("message", message(user, text, &Value::Null));
    }

    /// Telegram repeats an update until a poll confirms it, which a daemon that dies may never do.
    pub fn ignore_confirmations(&self) {
        self.state.lock().unwrap().ignores_confirmations = true;
    }

    fn queue_update(&self, kind: &str, content: Value) {
        let mut state = self.state.lock().unwrap();
        state.last_update += 1;
        let id = state.last_update;
        state.updates.push(json!({"update_id": id, kind: content}));
    }

    fn exchange(&self, kind: &str, content: Value) -> String {
        let replies = || self.state.lock().unwrap().replies.clone();
        let number = replies().len();
        self.queue_update(kind, content);
        wait_until("the bot has replied", || replies().len() > number);
        replies()[number].clone()
    }
}

fn message(user: i64, text: &str, original: &Value) -> Value {
    let mut message = json!({"from": {"id": user}, "chat": {"id": CHAT}, "text": text});
    if !original.is_null() {
        message["reply_to_message"] = original.clone();
        message["reply_to_message"]["from"] = json!({"is_bot": true});
    }
    message
}

impl State {
    fn answer(&mut self, uri: &Uri, headers: HeaderMap, mut body: Value) -> Reply {
        let (kind, is_valid, receipt) = match uri.path().replace(SECRET, "*").as_str() {
            "/bot1234:*/getUpdates" => {
                self.polls += 1;
                if !self.ignores_confirmations {
                    let offset = body["offset"].as_i64();
                    self.updates.retain(|it| it["update_id"].as_i64() >= offset);
                }
                return Reply::telegram(self.updates.clone().into());
            }
            "/bot1234:*/answerCallbackQuery" if utf16_length(&body["text"]) <= 200 => {
                if body["show_alert"] == true {
                    self.replies.push(body["text"].as_str().unwrap().into());
                }
                return Reply::telegram(true.into());
            }
            "/bot1234:*/sendMessage" => {
                let text = body["text"].as_str().unwrap();
                if !text.starts_with("autopilot: ") {
                    self.replies.push(text.into());
                }
                body["message_id"] = self.accepted.len().into();
                let receipt = Reply::telegram(body.clone());
                ("telegram", telegram_accepts(&body), receipt)
            }
            "/" => {
                let is_valid =
                    body["topic"] == SECRET && body["message"].as_str().unwrap().len() <= 4096;
                let receipt = Reply::new(200, json!({"id": "a", "event": "message"}));
                ("ntfy", is_valid, receipt)
            }
            "/slack/*" => (
                "slack",
                utf16_length(&body["text"]) > 0,
                Reply::new(200, "ok"),
            ),
            "/api/v10/webhooks/1/*" => {
                let is_valid = (1..=2000).contains(&utf16_length(&body["content"]));
                let receipt = if uri.query() == Some("wait=true") {
                    Reply::new(200, json!({"id": "1"}))
                } else {
                    Reply::new(204, "")
                };
                ("discord", is_valid, receipt)
            }
            "/webhook/*" => ("webhook", true, Reply::new(204, "")),
            _ => return Reply::new(404, format!("Cannot POST {uri}")),
        };
        self.tries += 1;
        if let Some(reply) = self.scripted.pop_front() {
            return reply;
        }
        if !is_valid {
            return Reply::new(400, "invalid_payload");
        }
        self.accepted.push(Accepted {
            kind,
            headers,
            body,
        });
        receipt
    }
}

/// Whether a message is for the right chat, and within Telegram's limits for text and buttons.
fn telegram_accepts(message: &Value) -> bool {
    let buttons_fit = buttons(message)
        .all(|button| (1..=64).contains(&button["callback_data"].as_str().unwrap().len()));
    let text_fits = (1..=4096).contains(&utf16_length(&message["text"]));
    message["chat_id"] == CHAT && text_fits && buttons_fit
}

/// The buttons under a Telegram message.
fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array();
    rows.into_iter()
        .flatten()
        .flat_map(|row| row.as_array().unwrap())
}

fn utf16_length(text: &Value) -> usize {
    text.as_str().map_or(0, |text| text.encode_utf16().count())
}
