//! The form of a judge's answer about the code, and the checks on it.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{excerpts::Excerpts, library::Library, lines};
use crate::{
    gate::prompt::{array, object, reply_schema},
    model::{CodeQuote, Digest, Lookup, Verdict, secrets::redact, text::excerpt},
};

pub(super) const INSTRUCTIONS: &str = include_str!("prompt.txt");
/// The most look-ups that are made for one task in one round.
const MOST_LOOKUPS: usize = 4;
const MOST_QUOTES: usize = 6;
const LONGEST_QUOTE: usize = 300;
const LONGEST_REASON: usize = 400;

pub(super) static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
    let verdicts = [
        "look",
        "done",
        "premise_false",
        "unsure",
        "partial",
        "fresh",
    ];
    let lookup = json!({
        "op": one_of(&["search", "read", "list"]),
        "path": text,
        "text": text,
        "line": {"type": "integer"},
    });
    reply_schema(json!({
        "task": text,
        "reason": text,
        "verdict": one_of(&verdicts),
        "evidence": array(object(json!({"path": text, "quote": text}))),
        "look": array(object(lookup)),
    }))
});

/// The digest of the prompt's wording. Answers to another wording are not relied on.
pub(super) fn prompt_version() -> Digest {
    static VERSION: LazyLock<Digest> = LazyLock::new(|| Digest::of([INSTRUCTIONS]));
    *VERSION
}

#[derive(Deserialize)]
pub(super) struct Answer {
    verdict: Choice,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    evidence: Vec<Citation>,
    #[serde(default)]
    look: Vec<Lookup>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Look,
    Done,
    PremiseFalse,
    Unsure,
    Partial,
    Fresh,
}

#[derive(Deserialize)]
struct Citation {
    path: String,
    quote: String,
}

/// An answer with only those quotes that are really in their files.
#[derive(Clone, Default)]
pub(super) struct CheckedAnswer {
    /// Absent if the judge wants to see more first.
    pub verdict: Option<Verdict>,
    pub reason: String,
    pub quotes: Vec<CodeQuote>,
    pub lookups: Vec<Lookup>,
}

impl Answer {
    pub fn check(self, library: &Library, excerpts: &Excerpts) -> Result<CheckedAnswer, String> {
        let mut quotes: Vec<_> = self
            .evidence
            .iter()
            .filter_map(|citation| citation.verify(library, excerpts))
            .collect();
        let are_all_found = quotes.len() == self.evidence.len();
        quotes.truncate(MOST_QUOTES);
        let mut reason = excerpt(
            redact(&self.reason).trim_end_matches(['.', ' ']),
            LONGEST_REASON,
        );
        if reason.is_empty() {
            reason = "the judge gave no reason".into();
        }

        let mut verdict = match self.verdict {
            Choice::Look => None,
            Choice::Done => Some(Verdict::Done),
            Choice::PremiseFalse => Some(Verdict::PremiseFalse),
            Choice::Unsure => Some(Verdict::Unsure),
            Choice::Partial | Choice::Fresh => Some(Verdict::Fresh),
        };
        if let Some(stale) = verdict.filter(|verdict| verdict.is_stale()) {
            if quotes.is_empty() {
                return Err(format!(
                    "it says {}, but quoted no words that are in the code and say something",
                    stale.label()
                ));
            }
            // Each quote stands for a part of the goal, so without one the whole is not shown.
            if !are_all_found {
                verdict = Some(Verdict::Unsure);
                reason += ", but not all of its quotes are evidence from the code";
            }
        }
        if self.verdict == Choice::Fresh {
            quotes.clear();
        }
        Ok(CheckedAnswer {
            verdict,
            reason,
            quotes,
            lookups: self.look.into_iter().take(MOST_LOOKUPS).map(tidy).collect(),
        })
    }
}

/// A look-up is shown to the judge again and is stored, so its size is bounded.
fn tidy(lookup: Lookup) -> Lookup {
    Lookup {
        path: lookup.path.chars().take(300).collect(),
        text: excerpt(&lookup.text, 300),
        ..lookup
    }
}

impl Citation {
    /// Where the words occur more than once, the place that was shown is taken.
    fn verify(&self, library: &Library, excerpts: &Excerpts) -> Option<CodeQuote> {
        let places = lines::find_quote(library.lines(&self.path)?, &self.quote);
        let shown = places
            .iter()
            .find(|place| excerpts.shows(&self.path, *place.start()));
        let place = shown.or(places.first())?;
        Some(CodeQuote {
            path: self.path.clone(),
            first_line: place.start() + 1,
            last_line: place.end() + 1,
            words: excerpt(&self.quote, LONGEST_QUOTE),
            is_newer_than_task: false,
        })
    }
}
