//! What can keep a node from working, through no fault of a task.

use serde::{Deserialize, Serialize};

use crate::model::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeTrouble {
    pub kind: NodeTroubleKind,
    pub message: String,
    /// When the trouble will end, if the agent said so.
    pub until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeTroubleKind {
    /// The account's usage limit is reached, or its money is spent.
    Limit,
    LoggedOut,
    /// The model declined the prompt.
    Refused,
    /// The agent stopped at what it was allowed to spend.
    Allowance,
    /// The agent could not reach its provider.
    Outage,
    /// The worker's program is missing or can't start, or the node's preflight check says no.
    Unfit,
    /// The project's folder, repository or check can't be used there. Other projects may be fine.
    Checkout,
    /// The agent failed before it had done anything, for a reason that is not recognised.
    Unexplained,
}

impl NodeTrouble {
    pub fn new(kind: NodeTroubleKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            until: None,
        }
    }
}
