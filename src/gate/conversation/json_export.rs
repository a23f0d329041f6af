//! Reads the messages of an agent's transcript or a chat export that is JSON, or JSON lines.
//!
//! The programs differ only in what they call things, so those names are listed as data.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::turn::Message;

/// The keys that lead to messages. No others are followed, since a tool's output can hold anything.
const CONTAINERS: [&str; 6] = [
    "message",
    "payload",
    "messages",
    "chat_messages",
    "chats",
    "list",
];
const ROLES: [&str; 5] = ["/role", "/author/role", "/info/role", "/sender", "/type"];
const PERSON_ROLES: [&str; 2] = ["user", "human"];
const AGENT_ROLES: [&str; 3] = ["assistant", "model", "gemini"];
/// A chat among people names each sender, and gives no role.
const SENDERS: [&str; 4] = ["/from", "/user", "/author/name", "/bot_id"];
const BOT_SIGNS: [&str; 2] = ["/bot_id", "/author/isBot"];
const TEXTS: [&str; 3] = ["text", "content", "parts"];
/// These mark what a program has put into a transcript in the person's name.
const NOT_SAID: [&str; 4] = ["isMeta", "isSidechain", "isCompactSummary", "synthetic"];

/// So does a tag such as `<system-reminder>` at the start of a text.
static INSERTED_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(<[a-z]+([-_][a-z]+)+>|# AGENTS\.md)").expect("the pattern is valid")
});

/// Returns `None` if the text is not JSON. A line that is cut off is passed over, since its program
/// may still be writing it.
pub(super) fn messages(text: &str) -> Option<Vec<Message>> {
    let parse = |text| {
        let value = serde_json::from_str::<Value>(text).ok()?;
        (value.is_object() || value.is_array()).then_some(value)
    };
    let mut messages = Vec::new();
    if let Some(whole) = parse(text) {
        collect(&whole, &mut messages);
    } else {
        parse(text.trim_start().lines().next()?)?;
        for line in text.lines().filter_map(parse) {
            collect(&line, &mut messages);
        }
    }
    Some(messages)
}

fn collect(value: &Value, messages: &mut Vec<Message>) {
    if is_not_said(value) {
        return;
    }
    if let Some(message) = message(value) {
        messages.push(message);
        return;
    }
    let items = value.as_array().into_iter().flatten();
    let contents = CONTAINERS.iter().filter_map(|key| value.get(key));
    // ChatGPT keeps its messages in an object, by their ids.
    let mapped = value["mapping"].as_object().into_iter();
    for inner in items
        .chain(contents)
        .chain(mapped.flat_map(|it| it.values()))
    {
        collect(inner, messages);
    }
}

fn message(value: &Value) -> Option<Message> {
    let text_at = |pointer: &&str| value.pointer(pointer)?.as_str();
    let mut texts = TEXTS.iter().map(|key| text_of(&value[key]));
    let text = texts.find(|text| !text.trim().is_empty())?;
    let role = ROLES.iter().find_map(text_at).unwrap_or_default();
    if PERSON_ROLES.contains(&role) || AGENT_ROLES.contains(&role) {
        let is_from_person = PERSON_ROLES.contains(&role);
        return Some(Message {
            is_from_person,
            text,
        });
    }
    let sender = SENDERS.iter().find_map(text_at)?;
    let mut signs = BOT_SIGNS.iter().filter_map(|sign| value.pointer(sign));
    Some(Message {
        is_from_person: !signs.any(|sign| sign.is_string() || *sign == true),
        text: format!("{sender}: {text}"),
    })
}

/// The words in a string, a list of blocks or a block. A tool's call or result has none.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) if !INSERTED_TEXT.is_match(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join(" "),
        Value::Object(_) if !is_not_said(value) => {
            text_of(value.get("parts").unwrap_or(&value["text"]))
        }
        _ => String::new(),
    }
}

fn is_not_said(value: &Value) -> bool {
    NOT_SAID.iter().any(|key| value[key] == true)
}
