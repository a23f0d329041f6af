//! A stand-in for Telegram, ntfy, Slack, Discord and a webhook's receiver, on loopback. It refuses what their
//! published limits refuse, and answers in each one's own form.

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

/// Part of every token, topic and address.
pub const SECRET: &str = "Hush0Hush1Hush2";
pub const USER: i64 = 42;
const CHAT: i64 = -100;

#[derive(Default)]
struct State {
    /// The service's name, the request's headers and its body.
    accepted: Vec<(&'static str, HeaderMap, Value)>,
    /// Given to the next messages in place of a receipt: a status, a `Retry-After` and a body.
    scripted: VecDeque<(u16, &'static str, String)>,
    tries: usize,
    /// Those that no poll has confirmed.
    presses: Vec<Value>,
    last_update: i64,
    polls: usize,
    answers: Vec<String>,
}

pub struct Chat {
    address: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::sync::oneshot::Sender<()>,
}

impl Chat {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let (status, wait, body) =
                shared
                    .lock()
                    .unwrap()
                    .answer(&uri, headers, serde_json::from_str(&body).unwrap());
            Response::builder()
                .status(status)
                .header("retry-after", wait)
                .body(body)
                .unwrap()
        };
        let (address, runtime) = super::serve(Router::new().fallback(answer));
        Self {
            address,
            state,
            _runtime: runtime,
        }
    }

    /// Writes the secret for a service into the workspace, and gives its `[[notify]]` table.
    pub fn table(&self, workspace: &Workspace, kind: &str) -> String {
        let server = format!("server = '{}'", self.address);
        let (key, secret, more) = match kind {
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
        format!("[[notify]]\nkind = '{kind}'\n{key}_file = '{kind}.secret'\n{more}\n")
    }

    pub fn script(&self, status: u16, retry_after: &'static str, body: impl ToString) {
        self.state
            .lock()
            .unwrap()
            .scripted
            .push_back((status, retry_after, body.to_string()));
    }

    pub fn tries(&self) -> usize {
        self.state.lock().unwrap().tries
    }

    pub fn accepted(&self, kind: &str) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        state
            .accepted
            .iter()
            .filter(|(by, ..)| *by == kind)
            .map(|(.., body)| body.clone())
            .collect()
    }

    pub fn last_header(&self, name: &str) -> String {
        self.state.lock().unwrap().accepted.last().unwrap().1[name]
            .to_str()
            .unwrap()
            .to_owned()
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

    /// After a week without an update, Telegram numbers the next one afresh.
    pub fn stay_quiet_for_a_week(&self) {
        let polls = || self.state.lock().unwrap().polls;
        let before = polls();
        wait_until("the last press is confirmed", || polls() > before);
        self.state.lock().unwrap().last_update = 0;
    }

    /// Presses the button with this label under a Telegram message, and gives the answer.
    pub fn press(&self, user: i64, message: &Value, label: &str) -> String {
        let rows = message["reply_markup"]["inline_keyboard"]
            .as_array()
            .unwrap();
        let button = rows
            .iter()
            .flat_map(|row| row.as_array().unwrap())
            .find(|button| button["text"] == label)
            .unwrap();
        let data = &button["callback_data"];
        let query = json!({"id": "q", "from": {"id": user}, "message": {"chat": {"id": CHAT}}, "data": data});
        let mut state = self.state.lock().unwrap();
        state.last_update += 1;
        let (number, id) = (state.answers.len(), state.last_update);
        state
            .presses
            .push(json!({"update_id": id, "callback_query": query}));
        drop(state);
        wait_until("the press is answered", || {
            self.state.lock().unwrap().answers.len() > number
        });
        self.state.lock().unwrap().answers[number].clone()
    }
}

impl State {
    fn answer(
        &mut self,
        uri: &Uri,
        headers: HeaderMap,
        body: Value,
    ) -> (u16, &'static str, String) {
        let ok = |result: Value| (200, "", json!({"ok": true, "result": result}).to_string());
        let units = |field: &str| {
            body[field]
                .as_str()
                .map_or(0, |text| text.encode_utf16().count())
        };
        let (kind, is_valid, receipt) = match uri.path().replace(SECRET, "*").as_str() {
            "/bot1234:*/getUpdates" => {
                self.polls += 1;
                self.presses
                    .retain(|press| press["update_id"].as_i64() >= body["offset"].as_i64());
                return ok(self.presses.clone().into());
            }
            "/bot1234:*/answerCallbackQuery" if units("text") <= 200 => {
                self.answers.push(body["text"].as_str().unwrap().into());
                return ok(true.into());
            }
            "/bot1234:*/sendMessage" => {
                let rows = body["reply_markup"]["inline_keyboard"]
                    .as_array()
                    .into_iter()
                    .flatten();
                let mut buttons = rows.flat_map(|row| row.as_array().unwrap());
                let buttons_fit = buttons.all(|button| {
                    (1..=64).contains(&button["callback_data"].as_str().unwrap().len())
                });
                let is_valid =
                    body["chat_id"] == CHAT && (1..=4096).contains(&units("text")) && buttons_fit;
                ("telegram", is_valid, ok(json!({"message_id": 1})))
            }
            "/" => {
                let is_valid =
                    body["topic"] == SECRET && body["message"].as_str().unwrap().len() <= 4096;
                (
                    "ntfy",
                    is_valid,
                    (200, "", json!({"id": "a", "event": "message"}).to_string()),
                )
            }
            "/slack/*" => ("slack", units("text") > 0, (200, "", "ok".into())),
            "/api/v10/webhooks/1/*" => {
                let waits = uri.query() == Some("wait=true");
                let receipt = if waits {
                    (200, "", json!({"id": "1"}).to_string())
                } else {
                    (204, "", String::new())
                };
                ("discord", (1..=2000).contains(&units("content")), receipt)
            }
            "/webhook/*" => ("webhook", true, (204, "", String::new())),
            _ => return (404, "", format!("Cannot POST {uri}")),
        };
        self.tries += 1;
        self.scripted.pop_front().unwrap_or_else(|| {
            if !is_valid {
                return (400, "", "invalid_payload".into());
            }
            self.accepted.push((kind, headers, body));
            receipt
        })
    }
}
