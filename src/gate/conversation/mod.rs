//! Asks a judge which decisions a person made in a conversation, and checks its quotes.

mod json_export;
mod messages;
mod plain_text;
#[cfg(test)]
mod tests;
mod turn;

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

pub use self::messages::{PersonMessage, person_messages};
use super::{
    prompt::{Room, array, object},
    quote, reply,
};
use crate::model::{
    Prompt, Proposal, ProposalId, estimate_tokens,
    secrets::redact,
    text::{composed, excerpt},
};

const INSTRUCTIONS: &str = include_str!("prompt.txt");
const REPLY_TOKENS: u32 = 2_000;
/// How many of the decisions that already wait are shown, the newest.
const MOST_EARLIER: usize = 40;
const LONGEST_QUOTE: usize = 300;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let decision = json!({"decision": text, "quote": text, "replaces": array(text.clone())});
    object(json!({"decisions": array(object(decision))}))
});

/// A question about as many messages as fit in one prompt.
pub struct Page<'a> {
    pub messages: &'a [PersonMessage],
    pub prompt: Prompt,
    earlier: Vec<ProposalId>,
}

/// A decision whose quote is in a person's message.
#[derive(Debug, PartialEq)]
pub struct FoundDecision {
    pub text: String,
    pub quote: String,
    /// The earlier proposals that it takes the place of.
    pub replaces: Vec<ProposalId>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    pub decisions: Vec<FoundDecision>,
    /// How many others the judge named, with a quote that no person said.
    pub unquoted: usize,
}

#[derive(Deserialize)]
struct Reply {
    decisions: Vec<StatedDecision>,
}

#[derive(Deserialize)]
struct StatedDecision {
    decision: String,
    quote: String,
    #[serde(default)]
    replaces: Vec<String>,
}

impl<'a> Page<'a> {
    /// Takes messages from the start of `unread`, and always at least one. `waiting` are the
    /// proposals in the inbox, which a later message may take back.
    pub fn first_of(
        unread: &'a [PersonMessage],
        waiting: &[(ProposalId, Proposal)],
        context_tokens: u64,
    ) -> Self {
        let mut room = Room::within(context_tokens).page;
        let mut rows = String::from("MESSAGES\n");
        let mut count = 0;
        for message in unread {
            let previous = unread[..count].last();
            let row = message.rows(previous);
            match room.checked_sub(estimate_tokens(&row)) {
                Some(left) => room = left,
                None if count > 0 => break,
                None => room = 0,
            }
            rows += &row;
            count += 1;
        }

        let spoken = waiting.iter().filter(|(_, it)| it.quote().is_some());
        let spoken: Vec<_> = spoken.collect();
        let earlier = &spoken[spoken.len().saturating_sub(MOST_EARLIER)..];
        let mut found = String::from("FOUND SO FAR\n");
        for (number, (_, proposal)) in (1..).zip(earlier) {
            found += &format!("{}\n", json!([format!("P{number}"), proposal.text]));
        }
        Self {
            messages: &unread[..count],
            earlier: earlier.iter().map(|(id, _)| *id).collect(),
            prompt: Prompt {
                instructions: INSTRUCTIONS,
                records: found.into(),
                tasks: rows.into(),
                schema: &SCHEMA,
                reply_tokens: REPLY_TOKENS,
            },
        }
    }

    /// Fails if the reply is not what was asked for.
    pub fn read(&self, reply: &str) -> Result<Findings, String> {
        let mut findings = Findings::default();
        for stated in reply::parse::<Reply>(reply)?.decisions {
            let text = excerpt(&redact(&composed(&stated.decision)), Proposal::LONGEST_TEXT);
            if text.is_empty() || !self.has_quote(&stated.quote) {
                findings.unquoted += 1;
                continue;
            }
            let index_of = |name: &String| reply::reference('P', name, self.earlier.len());
            let replaced = stated.replaces.iter().filter_map(index_of);
            findings.decisions.push(FoundDecision {
                text,
                quote: excerpt(&stated.quote, LONGEST_QUOTE),
                replaces: replaced.map(|index| self.earlier[index]).collect(),
            });
        }
        Ok(findings)
    }

    /// A bare "yes" counts only if it is all that the person said.
    fn has_quote(&self, words: &str) -> bool {
        self.messages.iter().any(|message| {
            message.text.trim() == words.trim() || quote::is_evidence(&message.text, "", words)
        })
    }
}
