//! What a run measured and found, once that has been held against its step's contract.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// By axis.
    pub counts: BTreeMap<String, Count>,
    pub findings: Vec<StepFinding>,
    /// By topic. Only those that the contract exports are kept.
    pub decisions: BTreeMap<String, String>,
    /// By axis: how many things the steps that take this one's output must count.
    pub assigns: BTreeMap<String, u32>,
    /// Names the build that it made or looked at.
    pub build: Option<String>,
    /// What it lacked, if it failed with `missing_source`.
    pub source: Option<String>,
    /// Its contract was changed or removed while it ran, so it counts for nothing even if that is
    /// put back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_uninspected: bool,
}

impl Measurement {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// One axis: its denominator, and what became of each thing in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub assigned: u32,
    pub matching: u32,
    pub skipped: u32,
    /// By the name that the contract gives to each way of not matching.
    #[serde(flatten)]
    pub misses: BTreeMap<String, u32>,
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} matching", self.matching, self.assigned)?;
        self.misses
            .iter()
            .try_for_each(|(name, count)| write!(f, ", {count} {name}"))?;
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)
        } else {
            Ok(())
        }
    }
}

/// A finding of a check or a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepFinding {
    /// The same in each run that finds it.
    pub id: String,
    pub text: String,
    /// The step that must put it right.
    pub owner: String,
}
