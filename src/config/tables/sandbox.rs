//! `[sandbox]`: what an agent's commands may reach, besides their worktree and their run's folder.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::config::values;

/// `[sandbox]`: what an agent's commands may reach, besides their worktree and their run's folder.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// More folders that a work step may write to. Each begins with `/` or `~/`.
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
