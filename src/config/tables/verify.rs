//! `[verify]`: the check that work must pass.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::config::{
    Config, Project,
    values::{self, CommandLine},
};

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

impl Config {
    /// The command and the timeout of a project's own check, or else of `[verify]`.
    pub fn check_of<'a>(
        &'a self,
        project: Option<&'a Project>,
    ) -> Option<(&'a [String], Duration)> {
        let verify = self.verify.as_ref();
        let own_command = project.and_then(|project| project.verify.as_ref());
        let command = own_command.or(verify.map(|verify| verify.command.get_ref()))?;
        let timeout = verify.map_or(Verify::usual_timeout(), |verify| verify.timeout);
        Some((command.words(), timeout))
    }
}
