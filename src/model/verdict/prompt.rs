//! The prompt that is sent to a judge, and what it costs.

use std::{ops::AddAssign, sync::Arc};

use serde::{Deserialize, Serialize};

/// One question for a judge. The parts are ordered from the most stable to the least, so that
/// providers can cache a prefix.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    /// Our own words, which describe the reply's JSON too. They hold none of the user's text.
    pub instructions: &'static str,
    /// A page of records. Several prompts may share it.
    pub records: Arc<str>,
    /// The tasks to be judged.
    pub tasks: Arc<str>,
    /// A JSON Schema for the reply, within what strict structured output accepts everywhere.
    pub schema: &'static serde_json::Value,
    /// Room for the reply itself, without any reasoning.
    pub reply_tokens: u32,
}

impl Prompt {
    /// The whole prompt, for judges that take one text.
    pub fn text(&self) -> String {
        [self.instructions, &self.records, &self.tasks].join("\n")
    }

    pub fn estimated_tokens(&self) -> u64 {
        [self.instructions, &self.records, &self.tasks]
            .into_iter()
            .map(estimate_tokens)
            .sum()
    }
}

/// Estimates the tokens of a text without a tokenizer, erring high: one for three ASCII bytes, and
/// one for each other character.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii.div_ceil(3) + text.chars().count() - ascii) as u64
}

/// What judge calls have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The cost in US dollars, or 0 if no price is known.
    pub cost_usd: f64,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cost_usd += other.cost_usd;
    }
}
