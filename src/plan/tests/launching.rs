//! Who gets a slot, and what the gate must have checked before a start.

use insta::assert_snapshot;

use super::check;

#[test]
fn slots_go_by_request_then_priority_then_file_order() {
    let fixture = "
        - [ ] T-1 Paint the hall p3
        - [ ] T-2 Sand the floor
        - [ ] T-3 Wax the stairs
        - [ ] T-4 Patch the roof p0
        - [ ] T-5 Mow the lawn p3
        node here slots=3
        judged all
        dispatch T-5
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: ready, and waiting for a free slot
    T-2 fresh, dispatch: next to start, on here
    T-3 fresh, dispatch: ready, and waiting for a free slot
    T-4, T-5 fresh, dispatch: next to start, on here
    => start T-5 on here: work
    => start T-4 on here: work
    => start T-2 on here: work
    queue: T-5, T-4, T-2, T-3, T-1
    ");
}

#[test]
fn priority_does_not_lift_a_task_over_what_it_comes_after() {
    let fixture = "
        - [ ] T-1 Paint the hall after:T-3 p0
        - [ ] T-2 Sand the floor
        - [ ] T-3 Wax the stairs p3
        - [ ] T-4 Patch the roof p1
        - [ ] T-5 Mow the lawn
        judged all
        ---
        end r1
        ---
        end r2
        ---
        end r3
        ---
        end r4
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: it comes after T-3
    T-2, T-3 fresh, dispatch: ready, and waiting for a free slot
    T-4 fresh, dispatch: next to start, on here
    T-5 fresh, dispatch: ready, and waiting for a free slot
    => start T-4 on here: work
    queue: T-4, T-2, T-5, T-3
    ---
    T-1 fresh, wait: it comes after T-3
    T-2 fresh, dispatch: next to start, on here
    T-3 fresh, dispatch: ready, and waiting for a free slot
    T-4 fresh, wait: its job has ended, and the result is yet to be recorded
    T-5 fresh, dispatch: ready, and waiting for a free slot
    => end the job of T-4 as done
    queue: T-2, T-5, T-3
    then start T-2 on here: work
    ---
    T-1 fresh, wait: it comes after T-3
    T-2 fresh, wait: its job has ended, and the result is yet to be recorded
    T-3 fresh, dispatch: ready, and waiting for a free slot
    T-5 fresh, dispatch: next to start, on here
    => end the job of T-2 as done
    queue: T-5, T-3
    then start T-5 on here: work
    ---
    T-1 fresh, wait: it comes after T-3
    T-3 fresh, dispatch: next to start, on here
    T-5 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-5 as done
    then start T-3 on here: work
    ---
    T-1 fresh, wait: it comes after T-3
    T-3 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-3 as done
    then start T-1 on here: work
    ");
}

#[test]
fn a_job_that_has_begun_goes_before_an_urgent_task() {
    let fixture = "
        - [ ] T-1 Paint the hall p3
        judged all
        ---
        - [ ] T-2 Patch the roof p0
        - [~] T-1 Paint the hall p3
        judged all
        end r1 exit=never-started
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-2 fresh, dispatch: ready, and waiting for a free slot
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    queue: T-1, T-2
    ");
}

#[test]
fn a_slot_is_kept_until_the_judge_has_read_the_newest_commit() {
    let fixture = "
        tasks 2
        judged all
        commit c-1: Mend the door
        ---
        judged T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, dispatch: ready, and waiting for a free slot
    queue: T-1, T-2
    a slot is kept for T-1
    ---
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work
    queue: T-1, T-2
    ");
}

#[test]
fn a_later_commit_does_not_delay_a_launch_but_a_later_decision_does() {
    let fixture = "
        tasks 1
        ---
        judged T-1
        commit c-1: Mend the door
        decision D-1: We use oil paint
        ---
        judged T-1
        commit c-2: Mend the window
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: the judge has yet to read it
    a slot is kept for T-1
    ---
    T-1 unchecked, hold: the judge has yet to read it
    a slot is kept for T-1
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_tick_delays_a_launch_only_in_its_first_minute() {
    let fixture = "
        - [ ] T-1 Paint the hall
        judged all
        upstream
        ---
        - [ ] T-1 Paint the hall
        - [x] T-2 Sand the floor
        now 12:00:59
        upstream synced=12:00:59
        ---
        judged T-1
        upstream
        ---
        - [ ] T-1 Paint the hall
        - [x] T-2 Sand the floor
        - [x] T-3 Wax the stairs
        now 12:01
        upstream synced=12:01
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
    a slot is kept for T-1
    sync with the upstream
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_launch_waits_for_a_new_decision_to_settle() {
    let fixture = "
        tasks 1
        decision D-1 typed=11:59:55: We use oil paint
        judged all
        ---
        now 12:00:05
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    a slot is kept for T-1
    plan again at 12:00:05
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn the_probes_are_asked_again_before_a_start() {
    let fixture = "
        tasks 1
        probe printer says=yes asked=11:59:59: the printer answers
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => ask the probe printer
    a slot is kept for T-1
    then start T-1 on here: work
    ");
}

#[test]
fn nothing_starts_in_the_plan_that_closes_a_task() {
    let fixture = "
        tasks 2
        decision D-1 supersedes=T-1: The first room stays as it is
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    T-2 fresh, dispatch: next to start, on here
    => close T-1 as superseded, by rule, citing D-1
    then start T-2 on here: work
    ");
}

#[test]
fn tasks_with_one_target_take_turns() {
    let fixture = "
        - [ ] T-1 Add a column target:db
        - [ ] T-2 Add an index target:db
        - [ ] T-3 Paint the hall
        node here slots=3
        judged all
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, wait: T-1 has the same target
    T-3 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    => start T-3 on here: work
    queue: T-1, T-2, T-3
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    T-2 fresh, wait: T-1 has the same target
    T-3 fresh, wait: running as r2 on here
    => end the job of T-1 as done
    then start T-2 on here: work
    ");
}

#[test]
fn a_pause_stops_starts_but_not_closes() {
    let fixture = "
        tasks 2
        decision D-1 supersedes=T-1: The first room stays as it is
        judged all
        pause
        ---
        resume
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    T-2 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    => close T-1 as superseded, by rule, citing D-1
    ---
    T-2 fresh, dispatch: next to start, on here
    => start T-2 on here: work
    ");
}

#[test]
fn a_plan_for_one_task_acts_on_no_other() {
    let fixture = "
        tasks 3
        decision D-1 supersedes=T-1: The first room stays as it is
        judged all
        only T-3
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    T-2 fresh, dispatch: ready, and waiting for a free slot
    T-3 fresh, dispatch: next to start, on here
    => start T-3 on here: work
    queue: T-2, T-3
    ");
}

#[test]
fn with_no_node_a_task_is_only_ready() {
    let fixture = "
        tasks 1
        set nodes=none
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: ready, but no node is configured
    all that is queued waits on purpose
    ");
}

#[test]
fn a_pull_node_gets_one_run_for_each_claim() {
    let fixture = "
        tasks 2
        node laptop pull
        judged all
        ---
        claim laptop
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: ready for `autopilot claim`
    queue: T-1, T-2
    all that is queued waits on purpose
    ---
    T-1 fresh, dispatch: next to start, on laptop
    T-2 fresh, dispatch: ready for `autopilot claim`
    => start T-1 on laptop: work
    queue: T-1, T-2
    all that is queued waits on purpose
    ");
}

#[test]
fn a_queued_run_may_begin_only_while_it_would_pass_the_gate() {
    let fixture = "
        tasks 1
        judged all
        ---
        queued r1
        ---
        decision D-1: We use oil paint
        ---
        judged all
        ---
        pause
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: sent to here as r1, which has yet to acknowledge it
    the queued run r1 may still begin
    ---
    T-1 unchecked, wait: sent to here as r1, which has yet to acknowledge it
    ---
    T-1 fresh, wait: sent to here as r1, which has yet to acknowledge it
    the queued run r1 may still begin
    ---
    T-1 fresh, wait: sent to here as r1, which has yet to acknowledge it
    ");
}
