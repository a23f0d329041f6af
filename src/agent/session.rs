//! What an agent's events say of its session, in terms that are the same for all agents.

use super::tokens::Tokens;
use crate::model::NodeTrouble;

/// What an agent's events say of its session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionSummary {
    pub end: SessionEnd,
    /// The model has said something or used a tool. Until then, a failure that is not recognised
    /// counts against the node.
    pub has_acted: bool,
    /// The id to resume it by.
    pub session: Option<String>,
    pub cost_usd: Option<f64>,
    /// Given by an agent whose `CostReport` is `Tokens`, if it got as far as counting them.
    pub tokens: Option<Tokens>,
    /// The agent's last message.
    pub answer: String,
    /// What the agent tried to ask a person.
    pub questions: Vec<String>,
    /// The uses of tools that the agent was not allowed.
    pub denied: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum SessionEnd {
    /// The agent printed no event at all.
    #[default]
    Silent,
    /// This kind of agent has no events that we can read.
    Unknown,
    /// The events end without a result.
    CutShort,
    /// The turn ended without an error, which does not prove that any work was done.
    Finished,
    /// The turn failed, and the task may be the cause.
    Failed(String),
    /// The turn failed because of the node or its account, as with a usage limit.
    Trouble(NodeTrouble),
}
