//! Jobs in declared flows, and runs that wait for a source.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_run_that_lacked_a_source_waits_for_its_probe() {
    let fixture = "
        tasks 1
        probe paint says=no: the paint has come
        judged all
        ---
        now 12:00:30
        end r1 exit=1 lacks=paint: no paint
        ---
        now 12:02
        ---
        probe paint says=yes: the paint has come
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:30
    first retry at 12:01:30
    plan again at 12:01:30
    ---
    T-1 fresh, wait: its source is missing; it goes on when the probe `paint` says yes
    => ask the probe paint
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 3
    ");
}

#[test]
fn independent_steps_run_side_by_side() {
    let fixture = "
        - [ ] T-1 Paint the hall flow:both
        node here slots=2
        step walls
        step ceiling
        flow both
        judged all
        ---
        end r1
        ---
        end r2
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `walls`
    => start T-1 on here: work `ceiling`
    ---
    T-1 fresh, wait: running as r2 on here
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as done
    ");
}

#[test]
fn a_check_has_its_jobs_worktree_to_itself() {
    let fixture = "
        - [ ] T-1 Paint the hall flow:both
        node here slots=3 worktrees=first
        step walls
        step measure kind=check input=walls
        step ceiling
        flow both
        judged all
        ---
        end r1 commits
        ---
        end r2
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `walls`
    => start T-1 on here: work `ceiling`
    ---
    T-1 fresh, wait: running as r2 on here
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: check `measure`
    ");
}

#[test]
fn a_review_must_find_nothing_twice() {
    let fixture = "
        - [ ] T-1 Paint the hall flow:reviewed
        step paint
        step look kind=review input=paint
        flow reviewed
        judged all
        ---
        end r1
        ---
        end r2
        ---
        end r3
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `paint`
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: review `look`
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: review `look`
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as done
    ");
}

#[test]
fn a_job_whose_flow_is_gone_goes_to_a_person_once_its_run_ends() {
    let fixture = "
        - [ ] T-1 Paint the hall flow:odd
        step paint
        flow odd
        judged all
        ---
        remove-flows
        ---
        end r1
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `paint`
    ---
    T-1 fresh, wait: running as r1 on here
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-1 as failed (manual.review): no flow is named `odd` any more; put it back before you answer, or retry
    ---
    T-1 fresh, hold: no flow is named `odd` any more; put it back before you answer, or retry [needs a review]
    ");
}
