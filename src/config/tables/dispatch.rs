//! `[dispatch]`: when work may start, and how much.

use std::{num::NonZeroUsize, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    config::{Config, Node, values},
    plan::Window,
};

/// Limits on all the nodes together.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dispatch {
    #[serde(deserialize_with = "values::hours")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub hours: Vec<Window>,
    pub daily_runs: Option<usize>,
    #[serde(deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
    pub breaker: NonZeroUsize,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub alert_after: Duration,
}

impl Default for Dispatch {
    fn default() -> Self {
        let breaker = const { NonZeroUsize::new(5).expect("5 is not zero") };
        Self {
            hours: Vec::new(),
            daily_runs: None,
            daily_usd: None,
            breaker,
            alert_after: Duration::from_hours(1),
        }
    }
}

impl Config {
    /// Whether anything depends on what has been spent today.
    pub fn has_budgets(&self) -> bool {
        let is_limited = |node: &Node| node.daily_jobs().is_some() || node.daily_usd.is_some();
        self.dispatch.daily_runs.is_some()
            || self.dispatch.daily_usd.is_some()
            || self.nodes().any(is_limited)
    }
}
