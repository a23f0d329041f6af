//! Turns and retries, on a paused clock.

use std::{cell::RefCell, time::Duration};

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;
use crate::judge::{CallFailureKind::*, failure::RetryAdvice};

fn failing(kind: CallFailureKind, retry_advice: RetryAdvice) -> Result<String, AttemptFailure> {
    Err(AttemptFailure::new(kind, "no").retry_advice(retry_advice))
}

/// Queues `calls` calls at once, each try of which takes `millis`. Gives each try's call and start,
/// in milliseconds.
async fn run(
    queue: &Queue,
    calls: usize,
    millis: u64,
    outcome: impl Fn(usize) -> Result<String, AttemptFailure>,
) -> (Vec<JudgeReply>, Vec<(usize, u128)>) {
    let start = Instant::now();
    let tries = RefCell::new(Vec::new());
    let attempt = async |call| {
        tries.borrow_mut().push((call, start.elapsed().as_millis()));
        sleep(Duration::from_millis(millis)).await;
        (
            outcome(call),
            Usage {
                calls: 1,
                ..Usage::default()
            },
        )
    };
    let attempt = &attempt;
    let answers = join_all((0..calls).map(|call| queue.call(move || attempt(call)))).await;
    (answers, tries.take())
}

#[tokio::test(start_paused = true)]
async fn calls_take_their_turns_in_order() {
    let (_, tries) = run(&Queue::new(2), 5, 100, |_| Ok("yes".into())).await;
    assert_eq!(tries, [(0, 0), (1, 0), (2, 100), (3, 100), (4, 200)]);
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_and_none_begins_after_six_seconds() {
    let (answers, tries) = run(&Queue::new(1), 1, 0, |_| {
        failing(Unavailable, RetryAdvice::Passing)
    })
    .await;
    assert_eq!(tries, [(0, 0), (0, 500), (0, 1500), (0, 3500)]);
    assert_eq!(answers[0].usage.calls, 4);
}

#[tokio::test(start_paused = true)]
async fn a_short_wait_is_served_and_a_long_one_is_handed_back() {
    for (wait, expected_tries) in [
        (Duration::from_secs(4), &[(0, 0), (0, 4000)][..]),
        (Duration::MAX, &[(0, 0)]),
    ] {
        let limited = |_| {
            Err(AttemptFailure {
                retry_after: Some(wait),
                ..AttemptFailure::new(CallFailureKind::RateLimited, "no")
            }
            .retry_advice(RetryAdvice::Passing))
        };
        let (answers, tries) = run(&Queue::new(1), 1, 0, limited).await;
        assert_eq!(tries, expected_tries);
        assert_eq!(
            answers[0].text.clone().unwrap_err().retry_after,
            Some(wait.min(Duration::from_hours(7 * 24)))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn however_a_judge_is_dead_no_queued_try_begins_after_six_seconds() {
    for concurrency in [1, 4] {
        for millis in [0, 900, 2900, 5900, 100_000] {
            for (kind, retry_advice) in [
                (Unavailable, RetryAdvice::Passing),
                (Unavailable, RetryAdvice::Lasting),
                (RateLimited, RetryAdvice::Passing),
                (OutOfCredit, RetryAdvice::Lasting),
                (Setup, RetryAdvice::Lasting),
            ] {
                let (answers, tries) = run(&Queue::new(concurrency), 100, millis, |_| {
                    failing(kind, retry_advice)
                })
                .await;
                assert!(
                    tries.len() <= 24 && tries.iter().all(|&(_, start)| start <= 6000),
                    "{tries:?}"
                );
                assert!(answers.iter().all(|answer| answer.text == answers[0].text));
                assert_eq!(
                    answers.iter().map(|answer| answer.usage.calls).sum::<u64>(),
                    tries.len() as u64
                );
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_timeout_turns_the_waiting_calls_away_but_not_later_ones() {
    let queue = Queue::new(1);
    assert_eq!(
        run(&queue, 100, 50, |_| failing(
            Unavailable,
            RetryAdvice::TimedOut
        ))
        .await
        .1,
        [(0, 0)]
    );
    assert!(
        run(&queue, 3, 50, |_| Ok("yes".into()))
            .await
            .0
            .iter()
            .all(|answer| answer.text.is_ok())
    );
}

#[tokio::test(start_paused = true)]
async fn an_old_failure_does_not_cost_a_later_call_its_retries() {
    let queue = Queue::new(1);
    run(&queue, 1, 0, |_| failing(Setup, RetryAdvice::Lasting)).await;
    sleep(Duration::from_secs(3600)).await;
    assert_eq!(
        run(&queue, 1, 0, |_| failing(Unavailable, RetryAdvice::Passing))
            .await
            .1
            .len(),
        4
    );
}

#[tokio::test(start_paused = true)]
async fn trouble_with_some_prompts_stops_no_others() {
    let some_fail = |call| {
        if call % 3 == 2 {
            Ok("yes".into())
        } else {
            failing(Unavailable, RetryAdvice::Lasting)
        }
    };
    assert_eq!(run(&Queue::new(1), 30, 10, some_fail).await.1.len(), 30);
    for kind in [TooLong, Refused, CutOff, Empty] {
        assert_eq!(
            run(&Queue::new(1), 30, 9000, |_| failing(
                kind,
                RetryAdvice::Lasting
            ))
            .await
            .1
            .len(),
            30
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_program_that_defers_at_once_gets_every_prompt_but_a_slow_one_does_not() {
    let deferred = |_| failing(Unavailable, RetryAdvice::Deferred);
    assert_eq!(run(&Queue::new(1), 100, 200, deferred).await.1.len(), 100);
    assert_eq!(run(&Queue::new(1), 100, 30_000, deferred).await.1.len(), 1);
}
