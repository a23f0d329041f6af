//! What a run measured and found, after that has been checked against its step's contract.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// The counts, by the name of their axis.
    pub counts: BTreeMap<String, Count>,
    pub findings: Vec<StepFinding>,
    /// The decisions, by topic. Only those that the contract exports are kept.
    pub decisions: BTreeMap<String, String>,
    /// For each axis, how many things the steps that use this step's output must count.
    pub assigns: BTreeMap<String, u32>,
    /// The name of the build that the run made or looked at.
    pub build: Option<String>,
    /// What it lacked, if it failed with `missing_source`.
    pub source: Option<String>,
    /// Its contract was changed or removed while it ran, so it counts for nothing even if that is
    /// put back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_uninspected: bool,
    /// The check fails in the same way on this commit, which lacks the job's work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_base: Option<String>,
}

impl Measurement {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The result for one axis: how many things were assigned, and what became of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub assigned: u32,
    pub matching: u32,
    pub skipped: u32,
    /// How many did not match, by the name that the contract gives to each way of not matching.
    #[serde(flatten)]
    pub misses: BTreeMap<String, u32>,
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} matching", self.matching, self.assigned)?;
        for (name, count) in &self.misses {
            write!(f, ", {count} {name}")?;
        }
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

/// A finding of a check or a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepFinding {
    /// The id is the same in each run that finds it.
    pub id: String,
    pub text: String,
    /// The step that must fix it.
    pub owner: String,
}
