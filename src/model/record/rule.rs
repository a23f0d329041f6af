//! The standing rule that a record states, as a judge noted it when it first read that record.

use serde::{Deserialize, Serialize};

use crate::model::Digest;

/// What a record settles for tasks that are written after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StandingRule {
    /// It states a rule, of which this is the judge's summary.
    Stated(String),
    /// It may state a rule, but there is no summary that could be shown in its place.
    NotSummarised,
    /// It states no rule.
    Absent,
    /// The judge that read it does not note rules.
    Unknown,
}

impl StandingRule {
    /// Whether a judge has found a rule in the record, or has failed to say that there is none.
    pub fn may_be_stated(&self) -> bool {
        matches!(self, Self::Stated(_) | Self::NotSummarised)
    }
}

/// One judge's note on one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleNote {
    /// The judge's model and prompt version.
    pub judge: Digest,
    pub rule: StandingRule,
}
