//! `[verify]`: the check that work must pass.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::config::values::{self, CommandLine};

/// `[verify]`: the check that work must pass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    #[schemars(with = "CommandLine")]
    pub command: Spanned<CommandLine>,
    #[serde(
        default = "Verify::usual_timeout",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
}

impl Verify {
    pub fn usual_timeout() -> Duration {
        Duration::from_mins(30)
    }
}
