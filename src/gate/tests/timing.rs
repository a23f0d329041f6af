//! When a task is put to the judges.

use insta::assert_snapshot;

use super::check;

#[test]
fn without_a_judge_nothing_is_asked() {
    let fixture = "
        tasks 2
        judges 0
        scan
    ";
    assert_snapshot!(check(fixture), @"nothing to ask");
}

#[test]
fn a_new_task_gets_a_first_look_at_once_and_is_read_against_the_records_in_a_scan() {
    let fixture = "
        tasks 2
        commit c-1: Mend the door
        ---
        scan
        ---
        scan
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1, T-2 against no record
    ---
    sweep T-1, T-2 against c-1
    ---
    nothing to ask
    ");
}

#[test]
fn a_task_that_is_offered_a_slot_takes_other_new_tasks_along() {
    let fixture = "
        tasks 3
        offered T-2
    ";
    assert_snapshot!(check(fixture), @"sweep T-2, T-1, T-3 against no record");
}

#[test]
fn a_command_for_one_task_asks_about_no_other() {
    let fixture = "
        tasks 3
        decision D-1: We use oil paint
        offered T-2 only
    ";
    assert_snapshot!(check(fixture), @"sweep T-2 against D-1 (other open tasks: T-1, T-3)");
}

#[test]
fn a_decision_is_read_against_every_task_once_it_has_settled() {
    let fixture = "
        tasks 2
        decision D-1: We use oil paint
        judged all
        decision D-2 typed=12:00: No more blue
        ---
        now 12:00:10
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1, T-2 against D-2
    ");
}

#[test]
fn a_task_that_a_person_closes_counts_as_a_decision() {
    let fixture = "
        tasks 2
        judged all
        ---
        - [ ] T-1 Paint room 1
        - [x] T-2 Paint room 2
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1 against T-2
    ");
}

#[test]
fn a_task_that_is_newer_than_the_last_decision_is_not_read_against_it_yet() {
    let fixture = "
        tasks 1
        decision D-1 typed=09:00: We use oil paint
    ";
    assert_snapshot!(check(fixture), @"sweep T-1 against no record");
}

#[test]
fn a_commit_is_read_at_once_only_against_running_tasks() {
    let fixture = "
        tasks 3
        judged all
        running T-1
        commit c-1: Mend the door
        ---
        offered T-2
        ---
        scan
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1 against c-1
    ---
    sweep T-2 against c-1
    ---
    sweep T-3 against c-1
    ");
}

#[test]
fn a_task_is_not_judged_while_it_is_being_typed() {
    let fixture = "
        tasks 2
        task T-2 typed=11:59:55
        scan
        ---
        now 12:00:05
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1 against no record (other open tasks: T-2)
    ---
    sweep T-2 against no record (other open tasks: T-1)
    ");
}

#[test]
fn a_task_is_not_asked_about_twice_at_once() {
    let fixture = "
        tasks 2
        in-flight T-1
        scan
    ";
    assert_snapshot!(check(fixture), @"sweep T-2 against no record (other open tasks: T-1)");
}

#[test]
fn a_failure_is_waited_out() {
    let fixture = "
        tasks 2
        judge-failed until=12:00:30: the judge timed out
        judge-failed T-2 until=12:01: its reply left this task out
        scan
        ---
        now 12:00:30
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1 against no record (other open tasks: T-2)
    ---
    sweep T-2 against no record (other open tasks: T-1)
    ");
}

#[test]
fn only_open_work_and_what_waits_after_a_job_is_judged() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [~] T-2 Sand the floor
        - [?] T-3 Wax the stairs
        - [?] T-4 Choose a colour
        - [ ] T-5 Patch the roof HOLD
        - [ ] T-6 Hide the key #private
        - [ ] T-7 ~~Mow the lawn~~
        ended T-3 as=needs_input: which wax?
        scan
    ";
    assert_snapshot!(check(fixture), @"sweep T-1, T-2, T-3 against no record (other open tasks: T-7)");
}

#[test]
fn an_edit_a_move_and_a_new_model_have_a_task_judged_afresh() {
    let fixture = "
        tasks 3
        decision D-1: We use oil paint
        judged all
        ---
        - [ ] T-1 Paint room 1 twice
        - [ ] T-2 Paint room 2
        - [ ] T-3 Paint room 3
        task T-2 moved
        ---
        judges 1 new-model
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1, T-2 against D-1 (other open tasks: T-3)
    ---
    sweep T-1, T-2, T-3 against D-1
    ");
}

#[test]
fn removing_a_record_reopens_only_the_verdicts_that_rested_on_it() {
    let fixture = "
        tasks 2
        decision D-1: We use oil paint
        decision D-2: Painting goes on after all
        judged T-1 backing=D-2
        judged T-2
        remove D-2
    ";
    assert_snapshot!(check(fixture), @"sweep T-1 against D-1 (other open tasks: T-2)");
}

#[test]
fn suspects_are_confirmed_after_the_sweeps_unless_they_are_urgent() {
    let fixture = "
        tasks 3
        decision D-1: No more blue
        judged T-1,T-2 against=D-1
        offered T-2
    ";
    assert_snapshot!(check(fixture), @"
    confirm T-2 against D-1
    sweep T-3 against D-1 (other open tasks: T-1, T-2)
    then confirm T-1 against D-1
    ");
}

#[test]
fn a_later_decision_has_a_close_confirmed_again_but_not_a_pass() {
    let fixture = "
        tasks 2
        decision D-1: No more blue
        judged T-1 against=D-1 votes=superseded: it is blue
        judged T-2 against=D-1 votes=fresh: it is green
        ---
        decision D-2: Any shade will do
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1, T-2 against D-2
    then confirm T-1 against D-1
    ");
}

#[test]
fn a_suspect_that_a_person_overruled_is_not_confirmed() {
    let fixture = "
        tasks 1
        decision D-1: No more blue
        judged T-1 against=D-1
        keep T-1
    ";
    assert_snapshot!(check(fixture), @"nothing to ask");
}

#[test]
fn too_few_votes_decide_nothing() {
    let fixture = "
        tasks 1
        judges 2 quorum=2
        decision D-1: No more blue
        judged T-1 against=D-1 votes=superseded: it is blue
    ";
    assert_snapshot!(check(fixture), @"confirm T-1 against D-1");
}
