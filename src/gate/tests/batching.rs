//! How tasks and records are divided into questions, and what limits those.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_sweep_has_at_most_eighty_tasks_and_the_urgent_come_first() {
    let fixture = "
        tasks 100
        judged all
        decision D-1: We use oil paint
        offered T-100
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-100, T-1..T-79 against D-1
    sweep T-80..T-99 against D-1
    ");
}

#[test]
fn a_confirmation_has_at_most_sixteen_tasks() {
    let fixture = "
        tasks 20
        decision D-1: No more blue
        judged all against=D-1
    ";
    assert_snapshot!(check(fixture), @"
    confirm T-1..T-16 against D-1
    confirm T-17..T-20 against D-1
    ");
}

#[test]
fn new_tasks_are_swept_apart_from_those_that_only_catch_up() {
    let fixture = "
        tasks 3
        decision D-1: We use oil paint
        judged T-1
        decision D-2: No more blue
        judged T-2
        decision D-3: Two coats everywhere
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1, T-2 against D-2, D-3
    sweep T-3 against D-1, D-2, D-3 (other open tasks: T-1, T-2)
    ");
}

#[test]
fn tasks_that_spoiled_a_reply_are_asked_about_in_smaller_batches() {
    let fixture = "
        tasks 12
        judged all
        decision D-1: We use oil paint
        judge-failed T-1..T-7 times=2 until=11:00: its reply left this task out
        judge-failed T-8,T-9 times=4 until=11:00: its reply left this task out
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-8 against D-1
    sweep T-9 against D-1
    sweep T-1..T-5 against D-1
    sweep T-6, T-7, T-10, T-11, T-12 against D-1
    ");
}

#[test]
fn a_long_log_is_read_in_pages_four_at_a_time() {
    let fixture = "
        tasks 1
        judges 1 context=4000
        decision D-1 times=150: The first long story.
        decision D-2 times=150: The second long story.
        decision D-3 times=150: The third long story.
        decision D-4 times=150: The fourth long story.
        decision D-5 times=150: The fifth long story.
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1 against D-1 | D-2 | D-3 | D-4
    then sweep T-1 against D-5
    ");
}

#[test]
fn a_task_that_is_too_long_for_the_judge_is_not_asked_about() {
    let fixture = "
        tasks 1
        judges 1 context=500
        scan
    ";
    assert_snapshot!(check(fixture), @"nothing to ask");
}

#[test]
fn only_urgent_questions_pass_the_limit_on_questions() {
    let fixture = "
        tasks 2
        judged all
        commit c-1: Mend the door
        judge-failed T-1 times=4 until=11:00: its reply left this task out
        limit questions=0
        scan
        ---
        offered T-2
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-2 against c-1
    ");
}

#[test]
fn a_question_that_would_overspend_is_not_asked_even_if_urgent() {
    let fixture = "
        tasks 1
        offered T-1
        limit tokens=100
        ---
        limit tokens=10000
    ";
    assert_snapshot!(check(fixture), @"
    the next question is over the budget
    ---
    sweep T-1 against no record
    ");
}

#[test]
fn the_backlog_leaves_the_end_of_the_budget_to_launches() {
    let fixture = "
        tasks 100
        judged all
        decision D-1: We use oil paint
        limit tokens=5000 reserve=4000
        ---
        offered T-7
    ";
    assert_snapshot!(check(fixture), @"
    the rest of the budget is kept for launches
    ---
    sweep T-7 against D-1
    then the rest of the budget is kept for launches
    ");
}
