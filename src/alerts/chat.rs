//! What the configured user can ask for in Telegram, and how a message of theirs is read.

use serde_json::Value;

use super::keyboard::{Press, buttons};
use crate::model::{InboxCommand, Notice};

#[derive(Debug, PartialEq)]
pub enum ChatRequest {
    Help,
    Status,
    Inbox,
    Add(String),
    Decide(String),
    MergeAll,
    Pause,
    Resume,
    /// With the user's words, once they have been asked for them.
    Press(Press, Option<String>),
}

pub enum ChatReply {
    Text(String),
    /// The press needs the user's words, which this asks for.
    Question(String, Press),
    /// `total` also counts what raises no notice, such as a private task.
    Inbox {
        notices: Vec<Notice>,
        total: usize,
    },
}

/// Reads a message from the user. `asked` is the press that its reply completes, if it replies to
/// such a question. The error tells the user what is missing.
pub(super) fn read(message: &Value, asked: Option<Press>) -> Result<ChatRequest, &'static str> {
    let text = message["text"].as_str().unwrap_or_default().trim();
    // A forwarded message comes from the user, but someone else wrote it.
    if !message["forward_origin"].is_null() {
        return Err("A forwarded message is not acted on. Type it after /add or /decide.");
    }
    if let Some(request) = command(text) {
        return Ok(request);
    }
    let is_word = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase());
    if text.strip_prefix('/').is_some_and(is_word) {
        return Err("That is not a command, so nothing was done. /help lists them.");
    }
    let original = &message["reply_to_message"];
    if original.is_null() || text.is_empty() {
        return Ok(ChatRequest::Help);
    }
    let (press, words) = match asked {
        Some(press) => (press, text),
        None => question_answered(original, text)?,
    };
    Ok(ChatRequest::Press(press, Some(words.into())))
}

/// Returns `None` for any other text, since an answer may begin with a path.
fn command(text: &str) -> Option<ChatRequest> {
    let (name, words) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // In a group, Telegram adds the bot's name.
    let name = name.split('@').next()?.to_lowercase();
    Some(match (name.as_str(), words) {
        ("/add", _) => ChatRequest::Add(words.into()),
        ("/decide", _) => ChatRequest::Decide(words.into()),
        ("/status", "") => ChatRequest::Status,
        ("/inbox", "") => ChatRequest::Inbox,
        ("/merge", "") => ChatRequest::MergeAll,
        ("/pause", "") => ChatRequest::Pause,
        ("/resume", "") => ChatRequest::Resume,
        ("/help" | "/start" | "/status" | "/inbox" | "/merge" | "/pause" | "/resume", _) => {
            ChatRequest::Help
        }
        _ => return None,
    })
}

/// Finds which of a message's questions a reply is for, and the words of the answer.
fn question_answered<'a>(
    original: &Value,
    text: &'a str,
) -> Result<(Press, &'a str), &'static str> {
    let buttons = buttons(original).into_iter();
    let (questions, others): (Vec<_>, Vec<_>) =
        buttons.partition(|it| it.1.command == InboxCommand::Answer);
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or_default();
    let first = first.trim_end_matches([':', ',']);
    let named = questions.iter().find(|it| it.0.eq_ignore_ascii_case(first));
    match (named, &questions[..]) {
        (Some((_, press)), _) => Ok((*press, rest.trim())),
        (None, _) if others.iter().any(|it| it.0.eq_ignore_ascii_case(first)) => {
            Err("That task has asked nothing, so nothing was done. Use one of its buttons.")
        }
        (None, [(_, press)]) => Ok((*press, text)),
        (None, []) => Err("That message is not waiting for words. /inbox shows the buttons."),
        (None, _) => Err("That message has several tasks. Begin your reply with the id of one."),
    }
}
