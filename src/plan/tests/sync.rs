//! A list that has an upstream, and may be shared with other dispatchers.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_start_waits_for_a_sync_that_began_after_its_offer() {
    let fixture = "
        tasks 1
        judged all
        upstream synced=11:59:59
        ---
        now 12:00:01
        upstream synced=12:00:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    a slot is kept for T-1
    sync with the upstream
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_close_waits_for_a_recent_sync() {
    let fixture = "
        tasks 1
        decision D-1 supersedes=T-1: The room stays as it is
        upstream synced=11:59:55
        ---
        upstream synced=11:59:56
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    sync with the upstream
    ---
    T-1 superseded, close: D-1 supersedes it
    => close T-1 as superseded, by rule, citing D-1
    ");
}

#[test]
fn a_fetched_commit_is_judged_before_the_start() {
    let fixture = "
        tasks 1
        judged all
        upstream
        ---
        upstream synced=12:00
        commit c-1: Mend the door
        ---
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    a slot is kept for T-1
    sync with the upstream
    ---
    T-1 unchecked, hold: the judge has yet to read it
    a slot is kept for T-1
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_task_is_claimed_before_it_starts() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        upstream we-are=desk
        ---
        upstream we-are=desk synced=12:00 claimed=T-1 refused=T-2: it has changed upstream
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    queue: T-1, T-2
    a slot is kept for T-1, T-2
    sync with the upstream
    claim T-1, T-2 upstream
    ---
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, hold: it has changed upstream
    => start T-1 on here: work
    ");
}

#[test]
fn another_dispatchers_claim_never_lapses() {
    let fixture = "
        - [~] T-1 Paint the hall (autopilot 2026-03-04 claimed: laptop)
        judged all
        upstream we-are=desk
        ---
        now 2026-03-05T10:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: the dispatcher laptop has claimed it; if that machine is gone for good, untick the task and push
    plan again at 2026-03-05 10:00
    ---
    T-1 fresh, hold: the dispatcher laptop has claimed it; if that machine is gone for good, untick the task and push [needs a look at an old claim]
    ");
}

#[test]
fn our_own_claim_is_taken_up_at_once() {
    let fixture = "
        - [~] T-1 Paint the hall (autopilot 2026-03-04 claimed: desk)
        judged all
        upstream we-are=desk synced=12:00 claimed=T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}
