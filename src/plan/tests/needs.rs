//! Tasks that wait for a person after a job.

use insta::assert_snapshot;

use super::check;

#[test]
fn each_ending_asks_for_its_own_kind_of_reply() {
    let fixture = "
        - [?] T-1 Paint the hall (autopilot 2026-03-04 needs you: cut short)
        - [?] T-2 Sand the floor (autopilot 2026-03-04 needs you: cut short)
        - [?] T-3 Wax the stairs (autopilot 2026-03-04 needs you: cut short)
        - [?] T-4 Patch the roof (autopilot 2026-03-04 needs you: cut short)
        - [?] T-5 Mow the lawn (autopilot 2026-03-04 needs you: cut short)
        - [?] T-6 Mend the gate (autopilot 2026-02-01 needs you: from another machine)
        ended T-1 as=needs_input: which colour?
        ended T-2 as=failed code=worker_failed: failed after 3 attempts
        ended T-3 as=failed code=manual.review: the reviewers disagree
        ended T-4 as=cancelled: you cancelled it
        ended T-5 as=premise_false: there is no lawn
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: its worker asks: which colour? [needs an answer]
    T-2 fresh, hold: failed after 3 attempts [needs a look at its failure]
    T-3 fresh, hold: the reviewers disagree [needs a review]
    T-4 fresh, hold: you cancelled it [needs a word after its stop]
    T-5 fresh, hold: its worker found its premise false: there is no lawn [needs a look at its premise]
    T-6 unchecked, hold: from another machine [needs what its marker waits for]
    ");
}

#[test]
fn finished_work_waits_for_its_merge_and_is_then_ticked() {
    let fixture = "
        - [?] T-1 Paint the hall (autopilot 2026-03-04 needs you: merge it)
        ended T-1 as=done
        branch T-1
        judged all
        ---
        branch T-1 merged
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: merge it [needs a merge or approval of its work]
    ---
    T-1 fresh, wait: its work has been merged, and it is yet to be ticked
    => tick T-1 as merged
    ");
}

#[test]
fn a_deleted_branch_changes_the_note() {
    let fixture = "
        - [?] T-1 Paint the hall (autopilot 2026-03-04 needs you: merge it)
        ended T-1 as=done
        branch T-1 deleted
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: its branch was deleted unmerged; `git branch autopilot/T-1 abc1234` on here brings it back [needs a merge or approval of its work]
    => have T-1 wait with its branch
    ");
}

#[test]
fn a_verdict_against_a_waiting_task_closes_nothing() {
    let fixture = "
        - [?] T-1 Paint the hall (autopilot 2026-03-04 needs you: which colour?)
        ended T-1 as=needs_input: which colour?
        decision D-1: No more painting
        judged T-1 against=D-1 votes=superseded: painting is off
    ";
    assert_snapshot!(check(fixture), @"T-1 superseded, hold: it may be dead now: painting is off. Before that: its worker asks: which colour? [needs keep or close, after its job]");
}

#[test]
fn a_task_whose_waiting_marker_was_lost_still_waits() {
    let fixture = "
        tasks 2
        ended T-1 as=done
        branch T-1
        ended T-2 as=failed code=worker_failed: failed after 3 attempts
        judged all
    ";
    assert_snapshot!(check(fixture), @r"
    T-1 fresh, hold: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0) [needs a merge or approval of its work]
    T-2 fresh, hold: failed after 3 attempts [needs a look at its failure]
    ");
}

#[test]
fn new_words_let_a_failed_task_run_again() {
    let fixture = "
        tasks 1
        ended T-1 as=failed code=worker_failed: failed after 3 attempts
        judged all
        ---
        - [ ] T-1 Paint room 1 with the long ladder
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: failed after 3 attempts [needs a look at its failure]
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}
