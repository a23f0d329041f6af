//! `[[probe]]`: a command that tests a premise of a task.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::config::values::{self, CommandLine, seconds};

/// `[[probe]]`: a read-only command whose exit status says whether its description is true.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    pub description: String,
    #[schemars(with = "CommandLine")]
    pub command: Spanned<CommandLine>,
    #[serde(
        default = "seconds::<10>",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
    #[serde(
        default = "seconds::<600>",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub every: Duration,
}
