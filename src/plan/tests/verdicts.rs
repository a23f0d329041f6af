//! Each verdict, where it comes from, and the action that it leads to.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_task_is_fresh_once_the_judge_has_read_every_decision() {
    let fixture = "
        tasks 2
        decision D-1: We use oil paint
        judged T-1
        pause
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    T-2 unchecked, wait: dispatch is paused; `autopilot resume` lifts that
    ");
}

#[test]
fn the_judge_closes_a_task_with_each_stale_verdict() {
    let fixture = "
        tasks 4
        decision D-1: We have moved out
        judged T-1 against=D-1 votes=superseded: the house is sold
        judged T-2 against=D-1 votes=done: it was painted for the sale
        judged T-3 against=D-1 votes=premise_false: there is no such room
        judged T-4 against=D-1 votes=unsure: it may be the new house
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: the house is sold
    T-2 done, close: it was painted for the sale
    T-3 premise_false, close: there is no such room
    T-4 unsure, hold: it may be the new house [needs keep or close]
    => close T-1 as superseded, by judge, citing D-1
    => close T-2 as done, by judge, citing D-1
    => close T-3 as premise_false, by judge, citing D-1
    ");
}

#[test]
fn a_suspect_is_unchecked_until_it_is_confirmed() {
    let fixture = "
        tasks 1
        decision D-1: No more blue
        judged T-1 against=D-1
        ---
        judged T-1 against=D-1 votes=fresh: this room is to be green
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: the judge has yet to read it
    a slot is kept for T-1
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn links_and_struck_out_text_close_without_a_judge() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-2 Sand the floor
        - [ ] T-3 ~~Wax the stairs~~
        - [ ] T-4 Patch the roof
        - [ ] T-5 Replace the roof supersedes:T-4 HOLD
        - [x] T-6 Lay a new floor closes:T-2
        judges 0
        decision D-1 supersedes=T-1: The hall stays as it is
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    T-2 done, close: T-6 closes it
    T-3 superseded, close: its text is struck out
    T-4 superseded, close: T-5 supersedes it
    T-5 unchecked, hold: it is marked HOLD
    => close T-1 as superseded, by rule, citing D-1
    => close T-2 as done, by rule, citing T-6
    => close T-3 as superseded, by rule, citing T-3
    => close T-4 as superseded, by rule, citing T-5
    ");
}

#[test]
fn a_link_that_is_no_proof_only_holds() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-2 Sand the floor
        - [ ] T-3 Wax the stairs
        - [-] T-4 Lay a carpet supersedes:T-3
        task T-1 opened=2026-03-01
        decision D-1 date=2026-02-01 supersedes=T-1: The hall stays as it is
        decision D-2 status=Proposed supersedes=T-2: The floor stays as it is
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unsure, hold: D-1 supersedes it, but it is older than the task [needs keep or close]
    T-2 unsure, hold: D-2 supersedes it, but its status says that it is not in force [needs keep or close]
    T-3 unsure, hold: T-4 supersedes it, but it was cancelled [needs keep or close]
    ");
}

#[test]
fn an_older_record_and_a_workers_word_hold_but_do_not_close() {
    let fixture = "
        tasks 2
        task T-1 opened=2026-03-01
        decision D-1 date=2026-02-01: No painting this year
        report R-1: I painted the second room as well
        judged T-1 against=D-1 votes=superseded: painting is off
        judged T-2 against=R-1 votes=done: it has been painted
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unsure, hold: painting is off, but that is older than the task [needs keep or close]
    T-2 unsure, hold: it has been painted, but that is only a worker's word [needs keep or close]
    ");
}

#[test]
fn a_close_needs_a_quorum_and_a_pass_needs_no_dissent() {
    let fixture = "
        tasks 4
        judges 3 quorum=2
        decision D-1: We have moved out
        judged T-1 against=D-1 votes=done,superseded,fresh: the house is sold
        judged T-2 against=D-1 votes=superseded,fresh,fresh: the house is sold
        judged T-3 against=D-1 votes=fresh,fresh: it is the new house
        judged T-4 against=D-1 votes=superseded: the house is sold
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: the house is sold
    T-2 unsure, hold: the judges are split, 1 of 3 for closing; one says: the house is sold [needs keep or close]
    T-3 fresh, dispatch: next to start, on here
    T-4 unchecked, hold: the judge has yet to read it
    => close T-1 as superseded, by judge, citing D-1
    queue: T-3, T-4
    then start T-3 on here: work
    ");
}

#[test]
fn the_newer_of_two_duplicates_is_held() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-2 Give the hall a coat of paint
        judged all
        judged T-2 same-as=T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    T-2 duplicate, hold: T-1 at line 1 asks for the same work [needs keep or close]
    => start T-1 on here: work
    ");
}

#[test]
fn a_premise_closes_when_false_and_holds_when_unknown() {
    let fixture = "
        - [ ] T-1 Restart the printer premise:printer
        - [ ] T-2 Buy a printer premise:!printer
        - [ ] T-3 Clean the scanner premise:scanner
        - [ ] T-4 Unplug the fax premise:fax
        - [ ] T-5 Oil the shredder premise:shredder
        judges 0
        set without_judge=dispatch
        probe printer says=no: the printer answers
        probe scanner says=unknown: the scanner answers
        probe fax: the fax answers
    ";
    assert_snapshot!(check(fixture), @"
    T-1 premise_false, close: it is false that the printer answers, says the probe `printer`
    T-2 unchecked, dispatch: next to start, on here
    T-3 unchecked, hold: the probe `scanner` could not tell: it exited 2
    T-4 unchecked, hold: the probe `fax` has not answered yet
    T-5 unchecked, hold: no probe is named `shredder`; add it to the config as a [[probe]]
    => close T-1 as premise_false, by probe, citing printer
    then start T-2 on here: work
    ");
}

#[test]
fn without_a_judge_tasks_are_held_unless_the_config_says_otherwise() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-2 Sand the floor
        judges 0
        decision D-1: Forget about T-2
        ---
        set without_judge=dispatch
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: no judge is configured
    T-2 unsure, hold: D-1 mentions it [needs keep or close]
    ---
    T-1 unchecked, dispatch: next to start, on here
    T-2 unsure, hold: D-1 mentions it [needs keep or close]
    => start T-1 on here: work
    ");
}

#[test]
fn a_failing_judge_holds_a_task_whatever_without_judge_says() {
    let fixture = "
        tasks 1
        set without_judge=dispatch
        judge-failed until=12:00:30: the judge timed out
        ---
        now 12:00:30
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: the judge timed out
    plan again at 12:00:30
    ---
    T-1 unchecked, hold: the judge timed out
    a slot is kept for T-1
    ");
}

#[test]
fn a_task_that_is_too_long_for_the_judge_is_held() {
    let fixture = "
        tasks 1
        judges 1 context=500
    ";
    assert_snapshot!(check(fixture), @"T-1 unchecked, hold: its 4 tokens are too many for the judge; shorten it, or raise the judge's `context`");
}

#[test]
fn a_kept_task_is_closed_only_by_new_evidence() {
    let fixture = "
        tasks 1
        pause
        decision D-1: No more painting
        judged T-1 against=D-1 votes=superseded: painting is off
        keep T-1
        ---
        decision D-2: Really, no more painting
        judged T-1 against=D-1,D-2 votes=superseded: painting is off again
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    ---
    T-1 superseded, close: painting is off again
    => close T-1 as superseded, by judge, citing D-2
    ");
}

#[test]
fn a_verdict_does_not_outlast_an_edit_or_a_move() {
    let fixture = "
        tasks 3
        pause
        judged all
        ---
        - [ ] T-1 Paint room 1 twice
        - [ ] T-2 Paint room 2
        - [ ] T-3 Paint room 3
        task T-2 moved
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2, T-3 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    ---
    T-1, T-2 unchecked, wait: dispatch is paused; `autopilot resume` lifts that
    T-3 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    ");
}

#[test]
fn what_git_changed_holds_a_task_and_closes_none() {
    let fixture = "
        tasks 2
        decision D-1 supersedes=T-1: The first room stays as it is
        only-on-branch D-1
        untrusted T-2: git removed its hold word
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unsure, hold: D-1 supersedes it, but only on the branch that is checked out [needs keep or close]
    T-2 fresh, hold: git removed its hold word
    ");
}
