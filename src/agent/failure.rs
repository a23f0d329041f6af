//! Tells a node's trouble from a task's failure, by a failed call's HTTP status and its agent's own wording.

use super::{Agent, SessionEnd};
use crate::model::{
    NodeTrouble,
    NodeTroubleKind::{self, Limit, LoggedOut, Outage, Refused, Unfit},
};

/// Where a complaint could mean several troubles, the first of these is taken.
const KINDS: [NodeTroubleKind; 5] = [LoggedOut, Limit, Refused, Unfit, Outage];

impl Agent {
    pub(super) fn failure(
        self,
        said: &str,
        status: Option<u64>,
        is_worded_as: impl Fn(NodeTroubleKind) -> bool,
    ) -> SessionEnd {
        let by_status = status.and_then(|status| match status {
            401 => Some(LoggedOut),
            402 | 429 => Some(Limit),
            403 | 404 => Some(Unfit),
            408 | 500.. => Some(Outage),
            _ => None,
        });
        match KINDS
            .into_iter()
            .find(|&kind| by_status == Some(kind) || is_worded_as(kind))
        {
            Some(kind) => SessionEnd::Trouble(self.trouble(kind, said)),
            None => SessionEnd::Failed(self.failed(said)),
        }
    }

    pub(super) fn trouble(self, kind: NodeTroubleKind, said: &str) -> NodeTrouble {
        // Providers quote part of a rejected key, so those words are left out.
        let message = if kind == LoggedOut {
            format!("`{}` is not logged in", self.program())
        } else {
            self.failed(said)
        };
        NodeTrouble::new(kind, message)
    }

    fn failed(self, said: &str) -> String {
        format!("`{}` failed: {said}", self.program())
    }
}
