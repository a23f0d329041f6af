//! `[git]`: what is taken from the workspace's repository, and what is given back.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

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
    /// The remote that branches are pushed to, where no project is configured.
    pub push: Option<String>,
    /// Whether finished work is merged without asking, unless its project says otherwise.
    #[schemars(with = "Option<MergeMode>")]
    pub merge: Option<Spanned<MergeMode>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeMode {
    /// Work waits until a person merges it.
    #[default]
    Ask,
    /// Work is merged once it has passed the gate and the check.
    Auto,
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
            push: None,
            merge: None,
        }
    }
}
