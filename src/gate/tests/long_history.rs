//! What a new task is read against when many records are older than it.

use insta::assert_snapshot;

use super::check;

/// Checks a fixture that begins with T-1, opened on 1 March, and these records from a month before.
fn check_after_history(rest: &str) -> String {
    let history = "
        - [ ] T-1 Paint the hall turquoise
        task T-1 opened=2026-03-01
        decision D-1 date=2026-02-01: From now on every wall stays white
        decision D-2 date=2026-02-01: Lunch was at noon
        done F-1 date=2026-02-01: Gave the ladders away
        done F-2 date=2026-02-01: Bought turquoise cushions
        commit c-1 date=2026-02-01: Drop the colour picker
        commit c-2 date=2026-02-01: Mend the hall door
    ";
    check(&format!("{history}{rest}"))
}

#[test]
fn a_long_history_is_cut_to_its_rules_the_most_alike_and_the_newest() {
    let rest = "
        chores 100 date=2026-02-02
        done F-3 date=2026-03-02: Swept the yard
        noted all
        noted D-1: Walls stay white
        noted F-1: No ladders
        noted c-1: No colour picker
        scan
    ";
    assert_snapshot!(check_after_history(rest), @r#"sweep T-1 against F-2, H-86..H-100, F-3 (rules: "Walls stay white", "No ladders", "No colour picker")"#);
}

#[test]
fn a_short_history_is_read_in_full_but_for_its_commits() {
    let rest = "
        noted all
        noted D-1: Walls stay white
        noted c-1: No colour picker
        scan
    ";
    assert_snapshot!(check_after_history(rest), @r#"sweep T-1 against D-1, D-2, F-1, F-2 (rules: "No colour picker")"#);
}

#[test]
fn no_record_is_cut_before_a_judge_on_the_panel_has_noted_it() {
    let rest = "
        chores 100 date=2026-02-02
        noted all
        judges 1 new-model
        scan
    ";
    assert_snapshot!(check_after_history(rest), @"sweep T-1 against D-1, D-2, F-1, F-2, c-1, c-2, H-1..H-100");
}

#[test]
fn a_rule_without_a_summary_is_read_in_full() {
    let rest = "
        chores 100 date=2026-02-02
        noted all
        noted D-1 as=not_summarised
        scan
    ";
    assert_snapshot!(check_after_history(rest), @"sweep T-1 against D-1, F-2, H-86..H-100");
}

#[test]
fn a_judge_that_notes_no_rules_reads_a_much_longer_history_in_full() {
    let rest = "
        chores 100 date=2026-02-02
        noted all as=unknown
        scan
    ";
    assert_snapshot!(check_after_history(rest), @"sweep T-1 against D-1, D-2, F-1, F-2, H-1..H-100");
}

#[test]
fn beyond_that_it_reads_each_decision_and_what_sounds_like_a_rule() {
    let rest = "
        done F-3 date=2026-02-01: Sold the van, we never deliver again
        chores 150 times=10 date=2026-02-02
        noted all as=unknown
        scan
    ";
    assert_snapshot!(check_after_history(rest), @"sweep T-1 against D-1, D-2, F-2, F-3, H-149, H-150");
}

#[test]
fn an_opening_date_that_is_learnt_late_has_what_was_skipped_read() {
    let fixture = "
        chores 100 date=2026-02-02
        noted all
        ---
        tasks 1
        scan
        ---
        task T-1 opened=2026-01-01
    ";
    assert_snapshot!(check(fixture), @"
    nothing to ask
    ---
    sweep T-1 against H-86..H-100
    ---
    sweep T-1 against H-1..H-100
    ");
}

#[test]
fn a_launch_does_not_wait_for_what_only_older_tasks_must_read() {
    let fixture = "
        tasks 2
        task T-1 opened=2026-01-01
        task T-2 opened=2026-03-01
        chores 250 date=2026-02-02
        noted all
        offered T-2
        scan
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-2 against H-236..H-250 (other open tasks: T-1)
    sweep T-1 against H-1..H-250 (other open tasks: T-2)
    ");
}

#[test]
fn the_history_is_read_in_full_for_one_batch_while_the_others_wait() {
    let fixture = "
        tasks 81
        task all opened=2026-03-01
        chores 250 date=2026-02-02
        scan
    ";
    assert_snapshot!(check(fixture), @"
    sweep T-1..T-80 against H-1..H-200 | H-201..H-250 (other open tasks: T-81)
    then sweep T-81 against H-236..H-250 (other open tasks: T-1..T-80)
    ");
}
