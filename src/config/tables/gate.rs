//! `[gate]`: how tasks are checked before they start.

use std::{num::NonZeroUsize, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::{config::values, schedule::Schedule};

/// `[gate]`: how tasks are checked before they start.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub on_stale: OnStale,
    pub without_judge: WithoutJudge,
    /// Whether the judges are shown source code. By default they are only if they run on this
    /// machine, or if their provider's agent already works on the project.
    pub read_code: Option<bool>,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub steal_after: Duration,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub settle: Duration,
    /// When every open task is brought up to date.
    #[schemars(with = "String")]
    pub schedule: Schedule,
    #[schemars(with = "NonZeroUsize")]
    pub quorum: Spanned<NonZeroUsize>,
    #[serde(deserialize_with = "values::share")]
    pub max_close_share: f64,
    pub daily_tokens: u64,
    #[serde(deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            on_stale: OnStale::Close,
            without_judge: WithoutJudge::Hold,
            read_code: None,
            steal_after: Duration::from_hours(24),
            settle: Duration::from_secs(15),
            schedule: "0 */6 * * *"
                .parse()
                .expect("the default schedule is valid"),
            quorum: Spanned::new(0..0, NonZeroUsize::MIN),
            max_close_share: 0.5,
            daily_tokens: 2_000_000,
            daily_usd: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnStale {
    Close,
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WithoutJudge {
    Hold,
    Dispatch,
}
