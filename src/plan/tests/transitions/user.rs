//! What follows from a tick, an approval or a request to start.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_tick_between_attempts_ends_the_job() {
    let fixture = "
        - [ ] T-1 Paint the hall
        judged all
        ---
        end r1 exit=1
        ---
        - [x] T-1 Paint the hall
        ticked T-1 was=in_progress
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint the hall
    = T-1: open, running as r1
    ---
    nothing is stored
    ---
    T-1 job: end as withdrawn
    T-1 event stopped: you ticked it between attempts
    = T-1: job ended as withdrawn
    ");
}

#[test]
fn a_tick_during_a_run_changes_nothing() {
    let fixture = "
        - [ ] T-1 Paint the hall
        judged all
        ---
        - [x] T-1 Paint the hall
        ticked T-1 was=in_progress
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint the hall
    = T-1: open, running as r1
    ---
    nothing is stored
    ");
}

#[test]
fn a_tick_replaces_our_cancellation_unless_it_may_be_our_own() {
    let fixture = "
        tasks 2
        closed all
        ---
        - [x] T-1 Paint the hall (autopilot 2026-03-04 closed: it was dropped)
        - [x] T-2 Sand the floor (autopilot 2026-03-04 closed: it was dropped)
        ticked T-1 was=cancelled
        ticked T-2 was=open
    ";
    assert_snapshot!(check(fixture), @"
    nothing is stored
    ---
    = T-1: open
    ");
}

#[test]
fn a_start_uses_up_its_approval_which_then_covers_the_retries_of_its_job() {
    let fixture = "
        - [ ] T-1 Deploy the site
        set approval_words=deploy
        judged all
        pause
        ---
        approve T-1
        ---
        resume
        ---
        end r1 exit=1
        ---
        now 12:05
    ";
    assert_snapshot!(check(fixture), @"
    nothing is stored
    ---
    T-1 event command: approved
    = T-1: open, has an unused approval
    ---
    T-1 marker: in_progress
    T-1 event started: on here: Deploy the site
    = T-1: open, running as r1, on an approval of its start
    ---
    nothing is stored
    ---
    T-1 marker: in_progress
    T-1 event started: on here: attempt 2 of 3
    = T-1: open, running as r2, on an approval of its start
    ");
}

#[test]
fn the_approval_of_a_step_allows_one_run() {
    let fixture = "
        - [ ] T-1 Paint the hall flow:paint
        step coat approve
        flow paint
        judged all
        ---
        approve T-1
        ---
        end r1 exit=1
        ---
        now 12:05
    ";
    assert_snapshot!(check(fixture), @"
    nothing is stored
    ---
    T-1 event command: approved
    T-1 marker: in_progress
    T-1 event started: on here: coat, round 1
    = T-1: open, running as r1, on an approval of its step
    ---
    nothing is stored
    ---
    nothing is stored
    ");
}

#[test]
fn a_request_ends_an_idle_job_and_lasts_until_the_next_begins() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 exit=1
        pause
        dispatch T-1
        ---
        resume
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: end as withdrawn
    T-1 marker: open
    T-1 event command: asked to start now
    = T-1: open, requested
    ---
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r2
    ");
}
