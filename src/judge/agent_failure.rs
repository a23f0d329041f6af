//! Says what a coding agent's failure means for a judge. Only `agent` knows each program's wordings.

use super::{
    failure::{AttemptFailure, CallFailureKind, RetryAdvice},
    rejection,
};
use crate::{
    agent::{Agent, SessionEnd, login},
    clock, config,
    model::{NodeTrouble, NodeTroubleKind},
};

/// A turn of an agent that ended in an error.
pub(super) struct FailedTurn<'a> {
    pub agent: Agent,
    /// All that the agent printed.
    pub output: &'a str,
    pub message: &'a str,
    pub http_status: Option<u64>,
}

impl FailedTurn<'_> {
    pub fn failure(&self, config: &config::Judge) -> AttemptFailure {
        let who = format!("`{}`", self.agent.program());
        // An agent passes on many of its provider's errors word for word. It has made its own
        // retries.
        let of_provider = rejection::classify(&who, self.http_status, &self.message.into())
            .retry_advice(RetryAdvice::Lasting);
        let now = clock::local(clock::now()).fixed_offset();
        match self.agent.read(self.output, now).end {
            SessionEnd::Trouble(trouble) => with_trouble(of_provider, trouble, config),
            _ => of_provider,
        }
    }
}

/// A judge must know of an overlong prompt and of spent credit, which a node does not tell from
/// other trouble. For the rest, the agent's own reading counts.
fn with_trouble(
    of_provider: AttemptFailure,
    trouble: NodeTrouble,
    config: &config::Judge,
) -> AttemptFailure {
    let failure = |kind| AttemptFailure::new(kind, &trouble.message);
    match trouble.kind {
        NodeTroubleKind::LoggedOut => {
            let advice = login::advice(!config.key_files.is_empty(), cfg!(target_os = "macos"));
            failure(CallFailureKind::Setup)
                .next_step(advice.unwrap_or("log in to it, or check its key"))
        }
        NodeTroubleKind::Refused => failure(CallFailureKind::Refused),
        NodeTroubleKind::Limit if trouble.until.is_some() => AttemptFailure::usage_limit(trouble),
        _ if matches!(
            of_provider.kind,
            CallFailureKind::TooLong | CallFailureKind::OutOfCredit
        ) =>
        {
            of_provider
        }
        NodeTroubleKind::Limit => AttemptFailure::usage_limit(trouble),
        NodeTroubleKind::Unfit => failure(CallFailureKind::Setup),
        _ => of_provider,
    }
}
