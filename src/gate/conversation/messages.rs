//! Picks out what people said in a conversation, each message with what it answers.

use serde_json::json;

use super::{json_export, plain_text};
use crate::model::{
    Digest,
    secrets::redact,
    text::{composed, has_private_tag},
};

/// A longer message is read in pieces of this many characters, so that it fits any judge.
const LONGEST_PIECE: usize = 3_000;
/// A question to the person comes at the end of an agent's message, so only that much is shown.
const CONTEXT_CHARACTERS: usize = 1_500;
/// A hook also runs for our own workers and judges, whose prompts look like a person's message.
const OUR_PROMPTS: [&str; 2] = [
    "the environment variable AUTOPILOT_RESULT names",
    "Each row is a JSON array.",
];

#[derive(Debug)]
pub struct PersonMessage {
    pub text: String,
    /// The end of the message before it, whoever wrote that.
    context: String,
}

impl PersonMessage {
    /// The same "yes" means something else after another question, so the context counts too.
    pub fn digest(&self) -> Digest {
        Digest::of([&self.context, &self.text])
    }

    /// Its rows of a prompt. The context is left out if that is the row above.
    pub(super) fn rows(&self, above: Option<&Self>) -> String {
        let own = format!("{}\n", json!(["person", self.text]));
        let is_shown = above.is_some_and(|above| above.text.ends_with(&self.context));
        if is_shown || self.context.is_empty() {
            return own;
        }
        format!("{}\n{own}", json!(["context", self.context]))
    }
}

/// Returns `None` for JSON in which no message can be found. Secrets are removed, and a message
/// with `#private` is left out, together with an agent's reply to it.
pub fn person_messages(conversation: &str) -> Option<Vec<PersonMessage>> {
    let conversation = conversation.trim_start_matches('\u{feff}');
    let messages = match json_export::messages(conversation) {
        Some(messages) if messages.is_empty() => return None,
        Some(messages) => messages,
        None => plain_text::messages(conversation),
    };
    let mut found = Vec::new();
    let mut context = String::new();
    let mut is_private = false;
    for message in messages {
        is_private = has_private_tag(&message.text) || (is_private && !message.is_from_person);
        let is_ours = OUR_PROMPTS.iter().any(|words| message.text.contains(words));
        if is_private || is_ours {
            context.clear();
            continue;
        }
        let text = redact(&composed(message.text.trim())).into_owned();
        if !message.is_from_person {
            context = end_of(&text).into();
            continue;
        }
        for piece in pieces(&text) {
            found.push(PersonMessage {
                text: piece.into(),
                context: std::mem::replace(&mut context, end_of(piece).into()),
            });
        }
    }
    Some(found)
}

fn end_of(text: &str) -> &str {
    let start = text.char_indices().nth_back(CONTEXT_CHARACTERS);
    &text[start.map_or(0, |(at, _)| at)..]
}

/// Cuts at the end of a line where there is one.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some((limit, _)) = text.char_indices().nth(LONGEST_PIECE) {
        let cut = text[..limit].rfind('\n').map_or(limit, |at| at + 1);
        pieces.push(&text[..cut]);
        text = &text[cut..];
    }
    pieces.push(text);
    pieces.retain(|piece| !piece.trim().is_empty());
    pieces
}
