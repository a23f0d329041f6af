//! `[approval]`: which tasks wait for a person before they start.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::values;

/// `[approval]`: which tasks wait for a person before they start.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    /// A task that has one of these words needs approval.
    #[serde(deserialize_with = "values::words")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub words: Vec<String>,
    #[serde(deserialize_with = "values::nonzero_duration")]
    #[schemars(with = "String")]
    pub expires: Duration,
}

impl Default for Approval {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            expires: Duration::from_hours(24),
        }
    }
}
