//! Why a judge gave no reply.

use std::time::Duration;

use crate::{
    clock,
    model::{NodeTrouble, text::excerpt},
};

/// How much of a cause is shown. Servers and programs can say a great deal.
const CAUSE_LIMIT: usize = 400;
/// The longest usage limit is weekly. A longer wait is a mistake, and could overflow a date.
const LONGEST_WAIT: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CallFailure {
    pub kind: CallFailureKind,
    /// One line: the cause, then the next step.
    pub message: String,
    /// How long the judge asked to be left alone, up to a week.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFailureKind {
    /// It could not be reached, failed or timed out.
    Unavailable,
    /// A rate or usage limit, which passes by itself.
    RateLimited,
    /// The account's money or quota is spent.
    OutOfCredit,
    /// The key, program, address, model or another setting is wrong.
    Setup,
    /// The prompt does not fit the model's context.
    TooLong,
    /// The model or its filter declined.
    Refused,
    /// The reply ran out of room.
    CutOff,
    Empty,
    /// The caller took the prompt back before it was sent.
    Withdrawn,
}

impl CallFailureKind {
    /// Whether the trouble lies with the judge, so that another prompt would fare no better.
    pub fn is_outage(self) -> bool {
        matches!(
            self,
            Self::Unavailable | Self::RateLimited | Self::OutOfCredit | Self::Setup
        )
    }

    fn next_step(self) -> &'static str {
        match self {
            Self::Unavailable => "check that the judge is up",
            Self::RateLimited => "wait, or lower the judge's `concurrency`",
            Self::OutOfCredit => "add credit or raise the account's limit",
            Self::Setup => "check the judge's settings",
            Self::TooLong => "set the judge's `context` to what its model takes",
            Self::Refused => "mark the text that it objects to #private, or use another judge",
            Self::CutOff => {
                "if the model thinks before it answers, set the judge's `effort` to \"low\""
            }
            Self::Empty => "if this keeps happening, use another judge",
            Self::Withdrawn => "",
        }
    }
}

/// A [`CallFailure`] of one try, with what the retry policy needs to know.
#[derive(Debug)]
pub(super) struct AttemptFailure {
    pub kind: CallFailureKind,
    pub cause: String,
    /// What the user should do. It is empty where the cause already says so.
    pub next_step: &'static str,
    pub retry_advice: RetryAdvice,
    pub retry_after: Option<Duration>,
    pub overflow: Option<Overflow>,
}

/// What trying again would bring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RetryAdvice {
    /// The same failure.
    Lasting,
    /// Perhaps a reply, since the trouble may be gone in a moment.
    Passing,
    /// Another long wait.
    TimedOut,
    /// The program has no reply to this prompt yet, but may have one to the next.
    Deferred,
}

/// What a model said of a prompt that was too long, in its own tokens.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Overflow {
    pub limit: Option<u64>,
    pub counted: Option<u64>,
}

impl AttemptFailure {
    pub fn new(kind: CallFailureKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            next_step: kind.next_step(),
            retry_advice: RetryAdvice::Lasting,
            retry_after: None,
            overflow: None,
        }
    }

    pub fn timed_out(cause: impl Into<String>) -> Self {
        let failure =
            Self::new(CallFailureKind::Unavailable, cause).retry_advice(RetryAdvice::TimedOut);
        failure.next_step("check that the judge is up, or raise its `timeout`")
    }

    pub fn overflowed(cause: impl Into<String>, overflow: Overflow) -> Self {
        Self {
            overflow: Some(overflow),
            ..Self::new(CallFailureKind::TooLong, cause)
        }
    }

    /// A subscription's usage limit.
    pub fn usage_limit(limit: NodeTrouble) -> Self {
        let retry_after = limit
            .until
            .and_then(|reset| (reset - clock::now()).to_std().ok());
        Self {
            retry_after,
            ..Self::new(CallFailureKind::RateLimited, limit.message)
        }
        .next_step("wait, or add another judge")
    }

    pub fn cut_off() -> Self {
        Self::new(
            CallFailureKind::CutOff,
            "the reply ran out of room before it ended",
        )
    }

    pub fn refused() -> Self {
        Self::new(CallFailureKind::Refused, "the model declined to answer")
    }

    pub fn next_step(self, next_step: &'static str) -> Self {
        Self { next_step, ..self }
    }

    pub fn retry_advice(self, retry_advice: RetryAdvice) -> Self {
        Self {
            retry_advice,
            ..self
        }
    }
}

impl From<AttemptFailure> for CallFailure {
    fn from(failure: AttemptFailure) -> Self {
        let cause = excerpt(&failure.cause, CAUSE_LIMIT);
        let message = match failure.next_step {
            "" => cause,
            next_step => format!("{}; {next_step}", cause.trim_end_matches('.')),
        };
        Self {
            kind: failure.kind,
            message,
            retry_after: failure.retry_after.map(|wait| wait.min(LONGEST_WAIT)),
        }
    }
}
