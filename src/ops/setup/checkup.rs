//! The result of one check, as `doctor` and `notify` report it.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub subject: String,
    pub health: CheckStatus,
    pub message: String,
}
