//! `[dispatch]`, and the settings of a node that concern its agent and its schedule.

use std::{num::NonZeroUsize, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use toml::Spanned;

use super::{CommandLine, Config, Node, values};
use crate::{agent::Agent, model::Diagnostic, plan::Window};

/// A subscription lasts about this long, and a person can review about this many branches.
const AGENT_JOBS_A_DAY: usize = 10;

/// Limits on all the nodes together.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dispatch {
    #[serde(deserialize_with = "hours")]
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
        Self { hours: Vec::new(), daily_runs: None, daily_usd: None, breaker, alert_after: Duration::from_hours(1) }
    }
}

pub(super) fn hours<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Window>, D::Error> {
    values::strings(deserializer)?.iter().map(|window| window.parse().map_err(D::Error::custom)).collect()
}

impl Node {
    pub fn daily_jobs(&self) -> Option<usize> {
        self.daily_jobs.or(self.agent.map(|_| AGENT_JOBS_A_DAY))
    }

    pub fn uses_worktrees(&self) -> bool {
        self.worktree.unwrap_or(self.agent.is_some())
    }

    fn check_terms(&self) -> Result<(), &'static str> {
        match self.agent {
            None if !self.agent_args.is_empty() => Err("`agent_args` needs an `agent`; or put them in `command`"),
            Some(Agent::Other) if self.command.is_none() => Err("this agent needs its `command`"),
            Some(Agent::Codex) if self.daily_usd.is_some() => Err("codex reports no cost; limit it with `daily_jobs`"),
            _ if self.limit_patterns.iter().any(|phrase| phrase.trim().is_empty()) => {
                Err("an empty phrase in `limit_patterns` would match every failure")
            }
            _ => Ok(()),
        }
    }
}

impl Config {
    /// Checks these settings, infers what they leave out, and gives each agent without a `command` its usual program.
    pub(super) fn complete_nodes(&mut self) -> Result<(), Diagnostic> {
        let has_projects = self.projects().next().is_some();
        for table in &mut self.node {
            let (span, node) = (table.span(), table.get_mut());
            node.infer(has_projects);
            node.check_terms().map_err(|problem| self.source.problem(span.clone(), problem))?;
            if let (None, Some(agent)) = (&node.command, node.agent) {
                let program = CommandLine::try_from(toml::Value::from(vec![agent.program()]));
                node.command = program.ok().map(|program| Spanned::new(span, program));
            }
        }
        Ok(())
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes().find(|node| node.name == name)
    }

    /// Whether anything depends on what has been spent today.
    pub fn has_budgets(&self) -> bool {
        let is_limited = |node: &Node| node.daily_jobs().is_some() || node.daily_usd.is_some();
        self.dispatch.daily_runs.is_some() || self.dispatch.daily_usd.is_some() || self.nodes().any(is_limited)
    }
}
