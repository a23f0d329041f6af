//! Limits the calls to a judge, retries them, and stops asking a judge that is down.
//!
//! Once a judge starts failing, no try for a waiting call begins later than [`RETRY_WINDOW`] after
//! that. So a queue of any length empties within that time plus one timeout.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use chrono::TimeDelta;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep},
};

use super::{
    JudgeReply,
    failure::{AttemptFailure, CallFailure, RetryAdvice},
};
use crate::model::{Backoff, Usage};

const RETRY_WINDOW: Duration = Duration::from_secs(6);
/// The pauses between the tries of one call. [`RETRY_WINDOW`] ends them, so they need no cap.
const RETRY_BACKOFF: Backoff = Backoff::doubling(TimeDelta::milliseconds(500), TimeDelta::MAX);
/// One failed call may be its prompt's fault. This many in a row are the judge's.
const FAILURES_IN_A_ROW: u32 = 3;
/// A program that takes longer than this to defer a prompt is simply failing.
const AT_ONCE: Duration = Duration::from_secs(2);

pub(super) struct Queue {
    pub concurrency: usize,
    turns: Semaphore,
    health: Mutex<QueueHealth>,
}

#[derive(Default)]
struct QueueHealth {
    streak: Option<Streak>,
    /// How often the waiting calls have been turned away, and why they last were.
    outages: u64,
    last_outage: Option<CallFailure>,
}

/// Calls that failed one after another.
#[derive(Clone, Copy)]
struct Streak {
    began: Instant,
    calls: u32,
}

impl Queue {
    pub fn new(concurrency: usize) -> Self {
        Self {
            concurrency,
            turns: Semaphore::new(concurrency),
            health: Mutex::default(),
        }
    }

    pub async fn call<F>(&self, attempt: impl Fn() -> F) -> JudgeReply
    where
        F: Future<Output = (Result<String, AttemptFailure>, Usage)>,
    {
        let mut usage = Usage::default();
        let outages_before = self.note_arrival();
        // Acquiring fails only if the semaphore is closed, which it never is.
        let _turn = self.turns.acquire().await;
        if let Some(failure) = self.health().outage_since(outages_before) {
            return JudgeReply {
                text: Err(failure),
                usage,
            };
        }

        let began = Instant::now();
        let mut retries = 0;
        loop {
            let (text, used) = attempt().await;
            usage += used;
            let pause = RETRY_BACKOFF.duration(retries);
            let wait = match &text {
                Ok(_) => None,
                Err(failure) => self.health().wait_before_retry(failure, began, pause),
            };
            let Some(wait) = wait else {
                let text = self.health().record(text, began);
                return JudgeReply { text, usage };
            };
            sleep(wait).await;
            retries += 1;
        }
    }

    /// Notes that a call has come to the queue. Returns how many outages there have been so far.
    fn note_arrival(&self) -> u64 {
        let mut health = self.health();
        if self.turns.available_permits() == self.concurrency {
            // The judge has been idle, so its earlier failures say nothing about now.
            health.streak = None;
        }
        health.outages
    }

    fn health(&self) -> MutexGuard<'_, QueueHealth> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl QueueHealth {
    /// The cause of the latest outage, if there have been more than this many.
    fn outage_since(&self, outages: u64) -> Option<CallFailure> {
        if self.outages > outages {
            self.last_outage.clone()
        } else {
            None
        }
    }

    /// When the trouble began, for a failing call that itself began at `began`.
    fn failing_since(&self, began: Instant) -> Instant {
        self.streak.map_or(began, |streak| streak.began.min(began))
    }

    fn wait_before_retry(
        &self,
        failure: &AttemptFailure,
        began: Instant,
        pause: Duration,
    ) -> Option<Duration> {
        let wait = pause.max(failure.retry_after.unwrap_or_default());
        let is_in_time = self.failing_since(began).elapsed().saturating_add(wait) <= RETRY_WINDOW;
        (failure.retry_advice == RetryAdvice::Passing && is_in_time).then_some(wait)
    }

    /// Notes how a call ended, and declares an outage if the judge now counts as down.
    fn record(
        &mut self,
        text: Result<String, AttemptFailure>,
        began: Instant,
    ) -> Result<String, CallFailure> {
        let is_deferred = |failure: &AttemptFailure| {
            failure.retry_advice == RetryAdvice::Deferred && began.elapsed() < AT_ONCE
        };
        let failure = match text {
            Err(failure) if failure.kind.is_outage() && !is_deferred(&failure) => failure,
            text => {
                self.streak = None;
                return text.map_err(CallFailure::from);
            }
        };
        let calls = self.streak.map_or(0, |streak| streak.calls) + 1;
        let began = self.failing_since(began);
        let is_down = failure.retry_advice == RetryAdvice::TimedOut
            || calls >= FAILURES_IN_A_ROW
            || began.elapsed() > RETRY_WINDOW;
        let failure = CallFailure::from(failure);
        if is_down {
            self.streak = None;
            self.outages += 1;
            self.last_outage = Some(failure.clone());
        } else {
            self.streak = Some(Streak { began, calls });
        }
        Err(failure)
    }
}
