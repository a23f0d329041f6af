//! `[[node]]`: a place to run work.

use std::{collections::BTreeMap, num::NonZeroUsize, time::Duration};

use serde::Deserialize;
use toml::Spanned;

use super::{
    sections::seconds,
    values::{self, CommandLine},
};
use crate::{agent::Agent, plan::Window};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    #[serde(default)]
    pub kind: NodeKind,
    pub command: Option<Spanned<CommandLine>>,
    /// Where its runs begin, as the node itself reads it.
    pub path: Option<String>,
    #[serde(default = "one")]
    pub slots: NonZeroUsize,
    #[serde(default, deserialize_with = "values::strings")]
    pub tags: Vec<String>,
    #[serde(default = "seconds::<3600>", deserialize_with = "values::nonzero_duration")]
    pub timeout: Duration,
    pub agent: Option<Agent>,
    #[serde(default)]
    pub agent_args: Vec<String>,
    pub worktree: Option<bool>,
    /// By project name.
    #[serde(default)]
    pub paths: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "values::strings")]
    pub aliases: Vec<String>,
    pub account: Option<String>,
    pub preflight: Option<CommandLine>,
    #[serde(default, deserialize_with = "super::dispatch::hours")]
    pub hours: Vec<Window>,
    pub(super) daily_jobs: Option<usize>,
    #[serde(default, deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
    #[serde(default, deserialize_with = "values::strings")]
    pub limit_patterns: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    #[default]
    Local,
}

impl NodeKind {
    /// Whether its programs and folders are on another machine.
    pub fn is_remote(self) -> bool {
        self != Self::Local
    }
}

impl Node {
    /// The folder that runs begin in, unless they name their own.
    pub fn directory(&self) -> &str {
        self.path.as_deref().unwrap_or(if self.kind.is_remote() { "~/" } else { "." })
    }

    /// Its command, if that is a program on this machine.
    pub fn local_command(&self) -> Option<&Spanned<CommandLine>> {
        self.command.as_ref().filter(|_| !self.kind.is_remote())
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.command.is_none() {
            return Err("this node needs a `command` or an `agent`".into());
        }
        Ok(())
    }
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}
