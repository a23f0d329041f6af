//! What one try sends and yields, whatever the kind of judge.

use serde_json::Value;

use super::failure::AttemptFailure;
use crate::model::Prompt;

/// The user's part of a prompt, for judges that take our instructions apart from it.
pub(super) fn user_message(prompt: &Prompt) -> String {
    [&*prompt.records, &prompt.tasks].join("\n")
}

pub(super) struct Attempt {
    pub text: Result<String, AttemptFailure>,
    pub spent: AttemptUsage,
}

pub(super) enum AttemptUsage {
    /// The prompt reached no model.
    Nothing,
    /// A model may have read it, but nobody gave a count.
    Unknown,
    Reported(TokenCounts),
}

/// What one try used, for working out its cost.
pub(super) struct TokenCounts {
    pub input: u64,
    pub output: u64,
    /// The input in tokens at the full price, after a cache's discounts and surcharges.
    pub charged_input: f64,
    /// The cost that the provider or program itself reported.
    pub cost_usd: Option<f64>,
}

impl TokenCounts {
    pub fn plain(input: u64, output: u64) -> Self {
        Self {
            input,
            output,
            charged_input: input as f64,
            cost_usd: None,
        }
    }

    /// Reads the two counts of a reply, if it has them. Some servers fill in zeros for counts they
    /// do not keep.
    pub fn of(input: &Value, output: &Value) -> Option<Self> {
        Some(Self::plain(
            count(input).filter(|&tokens| tokens > 0)?,
            count(output)?,
        ))
    }

    pub fn with_cost(self, cost_usd: &Value) -> Self {
        Self {
            cost_usd: cost_usd.as_f64().filter(|&cost| cost >= 0.0),
            ..self
        }
    }
}

/// A count of tokens, unless it is so absurd that sums of such counts could overflow.
pub(super) fn count(tokens: &Value) -> Option<u64> {
    tokens.as_u64().filter(|&tokens| tokens <= u32::MAX.into())
}

impl Attempt {
    /// A try in which the model read the prompt.
    pub fn read(text: Result<String, AttemptFailure>, counts: Option<TokenCounts>) -> Self {
        Self {
            text,
            spent: counts.map_or(AttemptUsage::Unknown, AttemptUsage::Reported),
        }
    }

    /// A try that failed, and cost nothing unless it came with counts.
    pub fn failed(failure: AttemptFailure, counts: Option<TokenCounts>) -> Self {
        Self {
            text: Err(failure),
            spent: counts.map_or(AttemptUsage::Nothing, AttemptUsage::Reported),
        }
    }
}

impl From<AttemptFailure> for Attempt {
    fn from(failure: AttemptFailure) -> Self {
        Self::failed(failure, None)
    }
}
