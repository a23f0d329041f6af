//! `[retry]`: how often failed work is tried again, and after how long.

use std::{num::NonZeroU32, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::values;

/// `[retry]`: how often failed work is tried again, and after how long.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    pub attempts: NonZeroU32,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub backoff: Duration,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub max_backoff: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        let attempts = const { NonZeroU32::new(3).expect("3 is not zero") };
        Self {
            attempts,
            backoff: Duration::from_secs(5),
            max_backoff: Duration::from_mins(10),
        }
    }
}
