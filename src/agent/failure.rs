//! Tells a node's trouble from a task's failure, by an HTTP status and the agent's error message.

use super::{
    session::SessionEnd,
    wording::{FILTERED, NO_SUCH_MODEL, OUT_OF_CREDIT, RATE_LIMITED, says},
};
use crate::model::{
    NodeTrouble,
    NodeTroubleKind::{self, Limit, LoggedOut, Outage, Refused, Unfit},
};

/// Where an error could mean several kinds of trouble, the first of these is taken.
const KINDS: [NodeTroubleKind; 5] = [LoggedOut, Limit, Refused, Unfit, Outage];

/// An error that ended an agent's turn.
#[derive(Clone, Copy)]
pub(super) struct AgentError<'a> {
    pub program: &'a str,
    pub message: &'a str,
}

impl AgentError<'_> {
    /// `is_worded_as` says whether the message is this agent's own way to report a kind of
    /// trouble. The providers' ways are known for every agent.
    pub fn classify(
        self,
        http_status: Option<u64>,
        is_worded_as: impl Fn(NodeTroubleKind) -> bool,
    ) -> SessionEnd {
        let by_status = match http_status {
            Some(401) => Some(LoggedOut),
            Some(402 | 429) => Some(Limit),
            Some(403 | 404) => Some(Unfit),
            Some(408 | 500..) => Some(Outage),
            _ => None,
        };
        let applies = |&kind: &NodeTroubleKind| {
            by_status == Some(kind) || self.quotes_provider(kind) || is_worded_as(kind)
        };
        match KINDS.into_iter().find(applies) {
            Some(kind) => SessionEnd::Trouble(self.trouble(kind)),
            None => SessionEnd::Failed(self.description()),
        }
    }

    /// Classifies an error after which the agent was still retrying when its run ended. That is
    /// never the task's failure.
    pub fn classify_retry(self, http_status: Option<u64>) -> SessionEnd {
        self.classify(http_status, |kind| kind == Outage)
    }

    fn quotes_provider(self, kind: NodeTroubleKind) -> bool {
        match kind {
            Limit => says(self.message, OUT_OF_CREDIT) || says(self.message, RATE_LIMITED),
            Refused => says(self.message, FILTERED),
            Unfit => says(self.message, NO_SUCH_MODEL),
            _ => false,
        }
    }

    pub fn trouble(self, kind: NodeTroubleKind) -> NodeTrouble {
        // Providers quote part of a rejected key, so their message is left out.
        let message = if kind == LoggedOut {
            format!("`{}` is not logged in", self.program)
        } else {
            self.description()
        };
        NodeTrouble::new(kind, message)
    }

    fn description(self) -> String {
        format!("`{}` failed: {}", self.program, self.message)
    }
}
