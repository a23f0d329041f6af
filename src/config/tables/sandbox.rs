//! `[sandbox]`: what an agent's commands may reach, besides their worktree and their run's folder.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::config::values;

/// `[sandbox]`: what an agent's commands may reach, besides their worktree and their run's folder.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// The hosts that a work step may reach, such as `registry.npmjs.org` or `*.crates.io`.
    #[serde(deserialize_with = "hosts")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub hosts: Vec<String>,
    /// More folders that a work step or a check may write to. Each begins with `/` or `~/`.
    #[serde(deserialize_with = "folders")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub writable: Vec<String>,
    /// With `false`, checks, steps and setup commands run an agent's code outside any sandbox.
    confine_checks: Option<bool>,
}

impl Sandbox {
    pub fn confines_checks(&self) -> bool {
        self.confine_checks != Some(false)
    }
}

fn hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let hosts = values::strings(deserializer)?;
    match hosts.iter().find(|host| !is_host(host)) {
        Some(host) => Err(D::Error::custom(format!(
            "`hosts` takes names with no scheme, port or path, such as \"registry.npmjs.org\" or \
             \"*.crates.io\", and {host:?} is not one"
        ))),
        None => Ok(hosts),
    }
}

fn is_host(host: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match host.strip_prefix("*.") {
        Some(domain) => domain.contains('.') && domain.split('.').all(is_label),
        None => host.split('.').all(is_label),
    }
}

/// Folders on a node. A leading `~/` is kept, since it stands for that node's home folder.
fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let folders = values::strings(deserializer)?;
    match folders.iter().find(|folder| !is_plain_folder(folder)) {
        Some(folder) => Err(D::Error::custom(format!(
            "`writable` takes folders that begin with / or ~/ and have no wildcard, such as \
             \"~/.cache/bazel\", and {folder:?} is not one"
        ))),
        None => Ok(folders),
    }
}

fn is_plain_folder(folder: &str) -> bool {
    (folder.starts_with('/') || folder.starts_with("~/"))
        && !folder.contains(|c: char| c.is_control() || "*?[]".contains(c))
}
