//! `[git]`: what is taken from the workspace's repository, and what is given back.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::values;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Git {
    /// With `false`, the workspace is treated as if it were in no repository.
    pub enabled: bool,
    pub branch: Option<String>,
    /// How many of each repository's newest commits are records.
    pub commits: u16,
    pub fetch: bool,
    #[serde(deserialize_with = "values::nonzero_duration")]
    #[schemars(with = "String")]
    pub fetch_every: Duration,
    /// How long after the last successful fetch tasks may still start while fetches fail.
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub max_age: Duration,
    /// Whether to also fast-forward the branch, and push our edits and claims.
    pub sync: bool,
    #[serde(deserialize_with = "values::nonzero_duration")]
    #[schemars(with = "String")]
    pub timeout: Duration,
}

impl Default for Git {
    fn default() -> Self {
        Self {
            enabled: true,
            branch: None,
            commits: 500,
            fetch: true,
            fetch_every: Duration::from_mins(1),
            max_age: Duration::from_mins(15),
            sync: false,
            timeout: Duration::from_secs(30),
        }
    }
}
