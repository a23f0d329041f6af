//! Jobs that end early: cancelled, killed by a record, or left without a task.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_cancelled_job_ends_when_its_run_has_stopped() {
    let fixture = "
        tasks 1
        judged all
        ---
        cancel T-1
        ---
        end r1 exit=cancelled
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: being stopped: you cancelled it
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as cancelled: you cancelled it
    ---
    T-1 fresh, hold: you cancelled it [needs a word after its stop]
    ");
}

#[test]
fn work_that_finished_before_it_could_be_stopped_is_done() {
    let fixture = "
        tasks 1
        judged all
        ---
        cancel T-1
        end r1: two coats
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as done: two coats
    ");
}

#[test]
fn a_settled_decision_stops_the_run_and_then_closes_the_task() {
    let fixture = "
        tasks 1
        judged all
        ---
        decision D-1 typed=12:00 supersedes=T-1: The room stays as it is
        ---
        now 12:00:10
        ---
        end r1 exit=cancelled
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 superseded, wait: running as r1 on here
    plan again at 12:00:10
    ---
    T-1 superseded, wait: being stopped: D-1 supersedes it
    => stop the job of T-1 as withdrawn: D-1 supersedes it
    ---
    T-1 superseded, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as withdrawn: D-1 supersedes it
    then close T-1 as superseded, by rule, citing D-1
    ");
}

#[test]
fn doubt_and_an_exported_decision_stop_no_run() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        ---
        decision D-1: Perhaps no more painting
        decision D-2: No more painting. Exported by autopilot run r9 (task T-9, step plan, topic scope).
        judged T-1 against=D-1 votes=unsure: painting may be off
        judged T-2 against=D-2 votes=superseded: painting is off
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    => start T-2 on here: work
    queue: T-1, T-2
    ---
    T-1 unsure, wait: running as r1 on here
    T-2 superseded, wait: running as r2 on here
    ");
}

#[test]
fn a_jobs_own_commit_does_not_stop_it() {
    let fixture = "
        tasks 1
        judged all
        ---
        commit c-1: Paint the first room
        judged T-1 against=c-1 votes=done: it has been painted
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: running as r1 on here
    ");
}

#[test]
fn cancelling_the_box_stops_the_run_but_ticking_it_does_not() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        ---
        - [-] T-1 Paint room 1
        - [x] T-2 Paint room 2
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    => start T-2 on here: work
    queue: T-1, T-2
    ---
    T-1 unchecked, wait: being stopped: it was marked as cancelled
    T-2 unchecked, wait: running as r2 on here
    => stop the job of T-1 as withdrawn: it was marked as cancelled
    ");
}

#[test]
fn a_tick_before_any_work_began_withdraws_the_job() {
    let fixture = "
        tasks 1
        judged all
        ---
        - [x] T-1 Paint room 1
        end r1 exit=never-started
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 unchecked, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as withdrawn: it was ticked before any work began
    ");
}

#[test]
fn a_job_whose_line_is_gone_is_withdrawn_after_an_hour() {
    let fixture = "
        tasks 1
        judged all
        ---
        # Tasks
        end r1 exit=1: no paint
        ---
        now 13:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    plan again at 13:00:00
    ---
    => end the job of T-1 as withdrawn: its line was removed
    ");
}

#[test]
fn a_task_that_is_no_longer_ours_gets_no_retry() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        ---
        - [~] T-1 Paint room 1 #private
        - [~] T-2 Paint room 2 HOLD
        end r1 exit=never-started
        end r2 exit=never-started
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    => start T-2 on here: work
    queue: T-1, T-2
    ---
    T-1 unchecked, hold: it is private; `autopilot cancel T-1` ends its job
    T-2 unchecked, hold: it is marked HOLD
    ");
}
