//! What a project's check says about one commit.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Passed,
    /// The check or the setup command failed on this commit, or passed its deadline.
    Failed {
        /// One line that says what went wrong.
        error: String,
        /// The end of the output, without secrets.
        output: String,
    },
    /// Nothing was learnt about the commit, as when a program is missing or the node is down.
    NotRun {
        cause: String,
    },
}
