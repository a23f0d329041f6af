//! What one try sends and yields, whatever the kind of judge.

use serde_json::Value;

use super::failure::AttemptFailure;
use crate::model::Prompt;

/// The user's part of a prompt, for judges that take our instructions apart from it.
pub(super) fn material(prompt: &Prompt) -> String {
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
    Reported(Bill),
}

pub(super) struct Bill {
    pub input: u64,
    pub output: u64,
    /// The input in tokens at the full price, after a cache's discounts and surcharges.
    pub charged_input: f64,
    /// The provider's or program's own figure.
    pub cost_usd: Option<f64>,
}

impl Bill {
    pub fn plain(input: u64, output: u64) -> Self {
        Self {
            input,
            output,
            charged_input: input as f64,
            cost_usd: None,
        }
    }

    /// A bill from two counts in a reply, if it has them. Some servers fill in zeros for counts they do not keep.
    pub fn of(input: &Value, output: &Value) -> Option<Self> {
        Some(Self::plain(
            count(input).filter(|&tokens| tokens > 0)?,
            count(output)?,
        ))
    }

    pub fn costing(self, cost_usd: &Value) -> Self {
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
    pub fn read(text: Result<String, AttemptFailure>, bill: Option<Bill>) -> Self {
        Self {
            text,
            spent: bill.map_or(AttemptUsage::Unknown, AttemptUsage::Reported),
        }
    }

    /// A try that failed, and cost nothing unless it came with a bill.
    pub fn failed(fault: AttemptFailure, bill: Option<Bill>) -> Self {
        Self {
            text: Err(fault),
            spent: bill.map_or(AttemptUsage::Nothing, AttemptUsage::Reported),
        }
    }
}

impl From<AttemptFailure> for Attempt {
    fn from(fault: AttemptFailure) -> Self {
        Self::failed(fault, None)
    }
}
