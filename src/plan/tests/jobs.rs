//! A job from its first run to its end: checks, retries, backoff and rework.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_job_runs_and_ends() {
    let fixture = "
        tasks 1
        judged all
        ---
        now 12:05
        ---
        end r1: two coats
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: running as r1 on here
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as done: two coats
    ");
}

#[test]
fn a_failure_is_retried_after_a_doubling_backoff_until_the_attempts_run_out() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 exit=1: no paint
        ---
        now 12:01
        ---
        end r2 exit=1: no paint
        ---
        now 12:02:30
        ---
        end r3 exit=1: still no paint
        ---
        now 12:03
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 3
    ---
    T-1 fresh, wait: attempt 3 of 3 follows at 12:02:30
    first retry at 12:02:30
    plan again at 12:02:30
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 3 of 3
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as failed (worker_failed): failed after 3 attempts; the worker exited 1: still no paint
    ---
    T-1 fresh, hold: failed after 3 attempts; the worker exited 1: still no paint [needs a look at its failure]
    ");
}

#[test]
fn a_lost_run_and_a_missed_deadline_each_spend_an_attempt() {
    let fixture = "
        tasks 1
        set attempts=2
        judged all
        ---
        end r1 exit=lost
        ---
        now 12:01
        ---
        end r2 exit=timeout
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: attempt 2 of 2 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 2
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as failed (deadline_exceeded): failed after 2 attempts; the worker passed its deadline
    ");
}

#[test]
fn a_run_that_never_started_spends_no_attempt() {
    let fixture = "
        tasks 1
        set attempts=1
        judged all
        ---
        end r1 exit=never-started
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_run_that_its_nodes_trouble_interrupted_spends_no_attempt_and_may_move() {
    let fixture = "
        tasks 1
        set attempts=1
        node one
        node two
        judged all
        ---
        end r1 exit=1 trouble=logged_out: it is logged out
        trouble one kind=logged_out: it is logged out
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work
    ---
    T-1 fresh, dispatch: next to start, on two
    => start T-1 on two: work
    one takes no new job: resting until 12:01:00 because it is logged out
    plan again at 12:01:00
    ");
}

#[test]
fn an_answer_gives_a_job_a_fresh_budget() {
    let fixture = "
        tasks 1
        set attempts=2
        judged all
        ---
        end r1 exit=1: no paint
        ---
        now 12:01
        ---
        end r2 exit=1 answered: no paint
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: attempt 2 of 2 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 2
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 3 of 4
    ");
}

#[test]
fn what_a_worker_says_ends_its_job_without_a_retry() {
    let fixture = "
        tasks 3
        node here slots=3
        judged all
        ---
        end r1 says=already_done: it is painted
        end r2 says=premise_false: there is no such room
        end r3 says=needs_input: which colour?
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2, T-3 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    => start T-2 on here: work
    => start T-3 on here: work
    queue: T-1, T-2, T-3
    ---
    T-1, T-2, T-3 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as already_done: it is painted
    => end the job of T-2 as premise_false: there is no such room
    => end the job of T-3 as needs_input: which colour?
    ");
}

#[test]
fn a_failed_check_sends_the_work_back() {
    let fixture = "
        tasks 1
        set verify=yes
        judged all
        ---
        end r1
        ---
        end r2 exit=1: a patch was missed
        ---
        end r3
        ---
        end r4
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: check
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: rework, attempt 2 of 3, round 2
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: check, attempt 2 of 3, round 2
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as done
    ");
}

#[test]
fn a_check_that_keeps_failing_ends_the_job() {
    let fixture = "
        tasks 1
        set verify=yes attempts=1
        judged all
        ---
        end r1
        ---
        end r2 exit=1: a patch was missed
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: check
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as failed (verification_failed): failed after 1 attempt; the check exited 1: a patch was missed
    ");
}

#[test]
fn a_retry_passes_the_gate_again() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 exit=1: no paint
        now 12:01
        decision D-1: We use oil paint
        ---
        judged T-1 against=D-1 votes=unsure: it may be the wrong paint
        ---
        keep T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 unchecked, hold: the judge has yet to read it
    a slot is kept for T-1
    ---
    T-1 unsure, hold: it may be the wrong paint [needs keep or close]
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 3
    ");
}

#[test]
fn a_check_does_not_wait_for_the_judge() {
    let fixture = "
        tasks 1
        set verify=yes
        judged all
        ---
        end r1
        decision D-1: We use oil paint
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 unchecked, dispatch: next to start, on here
    => start T-1 on here: check
    ");
}

#[test]
fn the_trouble_of_a_node_is_told_beside_its_run() {
    let fixture = "
        tasks 1
        judged all
        ---
        unreachable here: here has not answered for a minute
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: running as r1 on here; here has not answered for a minute
    here takes no new job: here has not answered for a minute
    ");
}
