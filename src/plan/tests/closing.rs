//! When a stale task is closed, and when its close is left to a person.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_cancelled_parent_takes_its_subtasks_along_except_held_ones() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Redo the door
            - [ ] T-3 Paint the frame
          - [ ] T-4 Paint the ceiling HOLD
        decision D-1 supersedes=T-1: The hall stays as it is
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    T-2 superseded, close: its parent T-1 is cancelled
    T-3 superseded, close: its parent T-2 is cancelled
    T-4 unchecked, hold: it is marked HOLD
    => close T-1 as superseded, by rule, citing D-1
    => close T-2 as superseded, by parent, citing T-1
    => close T-3 as superseded, by parent, citing T-2
    ");
}

#[test]
fn the_subtasks_of_a_parent_that_is_found_done_are_held_and_then_left_behind() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Paint the door
        decision D-1 closes=T-1: The hall is finished
        judged all
        pause
        ---
        - [x] T-1 Redo the hall (autopilot 2026-03-04 closed: D-1 closes it)
          - [ ] T-2 Paint the door
        resume
    ";
    assert_snapshot!(check(fixture), @"
    T-1 done, close: D-1 closes it
    T-2 fresh, hold: its parent T-1 is stale
    => close T-1 as done, by rule, citing D-1
    ---
    T-2 unchecked, skip: under a finished task (line 1)
    ");
}

#[test]
fn a_subtask_does_not_start_while_its_parents_tick_is_on_its_way_to_the_file() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Redo the door
            - [ ] T-3 Paint the frame
        decision D-1 closes=T-1: The hall is finished
        judged all
        ---
        now 12:00:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 done, close: D-1 closes it
    T-2 fresh, hold: its parent T-1 is stale
    T-3 fresh, hold: its parent T-2 is stale
    => close T-1 as done, by rule, citing D-1
    ---
    T-2 fresh, wait: its parent T-1 is being ticked
    T-3 fresh, wait: its parent T-2 is waiting or under way
    ");
}

#[test]
fn on_stale_hold_leaves_every_close_to_a_person() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Paint the door
        set on_stale=hold
        decision D-1 supersedes=T-1: The hall stays as it is
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, hold: D-1 supersedes it; `autopilot close T-1` accepts that [needs approval to close]
    T-2 fresh, hold: its parent T-1 is stale
    ");
}

#[test]
fn an_exported_decision_closes_nothing_by_itself() {
    let fixture = "
        tasks 1
        decision D-1: No more painting. Exported by autopilot run r9 (task T-9, step plan, topic scope).
        judged T-1 against=D-1 votes=superseded: painting is off
    ";
    assert_snapshot!(check(fixture), @"T-1 superseded, hold: painting is off; a flow exported that decision, so `autopilot approve T-1` must close it [needs approval of an exported decision]");
}

#[test]
fn a_close_waits_for_the_decision_to_settle() {
    let fixture = "
        tasks 1
        decision D-1 typed=11:59:58 supersedes=T-1: The room stays as it is
        ---
        now 12:00:08
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: D-1 supersedes it
    plan again at 12:00:08
    ---
    T-1 superseded, close: D-1 supersedes it
    => close T-1 as superseded, by rule, citing D-1
    ");
}

#[test]
fn the_judges_closes_wait_until_the_judges_have_finished() {
    let fixture = "
        tasks 2
        decision D-1 supersedes=T-2: No more painting
        judged T-1 against=D-1 votes=superseded: painting is off
        judging
        ---
        now 12:00:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, close: painting is off
    T-2 superseded, close: D-1 supersedes it
    => close T-2 as superseded, by rule, citing D-1
    ---
    T-1 superseded, close: painting is off
    => close T-1 as superseded, by judge, citing D-1
    ");
}

#[test]
fn a_close_on_an_old_answer_asks_the_probe_again_first() {
    let fixture = "
        - [ ] T-1 Restart the printer premise:printer
        probe printer says=no asked=11:50: the printer answers
    ";
    assert_snapshot!(check(fixture), @"
    T-1 premise_false, close: it is false that the printer answers, says the probe `printer`
    => ask the probe printer
    then close T-1 as premise_false, by probe, citing printer
    ");
}

#[test]
fn a_file_that_cannot_be_read_stops_closes_and_starts() {
    let fixture = "
        tasks 2
        decision D-1 supersedes=T-1: The first room stays as it is
        judged all
        blocker garden.md: it has conflict markers
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, hold: garden.md: it has conflict markers
    T-2 fresh, hold: garden.md: it has conflict markers
    ");
}

#[test]
fn five_closes_are_never_too_many() {
    let fixture = "
        tasks 5
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
    ";
    assert_snapshot!(check(fixture), @"
    T-1..T-5 superseded, close: painting is off
    => close T-1 as superseded, by judge, citing D-1
    => close T-2 as superseded, by judge, citing D-1
    => close T-3 as superseded, by judge, citing D-1
    => close T-4 as superseded, by judge, citing D-1
    => close T-5 as superseded, by judge, citing D-1
    ");
}

#[test]
fn half_of_the_judged_tasks_are_not_too_many() {
    let fixture = "
        tasks 12
        pause
        decision D-1: No more painting upstairs
        judged all
        judged T-1..T-6 against=D-1 votes=superseded: painting is off
    ";
    assert_snapshot!(check(fixture), @"
    T-1..T-6 superseded, close: painting is off
    T-7..T-12 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    => close T-1 as superseded, by judge, citing D-1
    => close T-2 as superseded, by judge, citing D-1
    => close T-3 as superseded, by judge, citing D-1
    => close T-4 as superseded, by judge, citing D-1
    => close T-5 as superseded, by judge, citing D-1
    => close T-6 as superseded, by judge, citing D-1
    ");
}

#[test]
fn too_many_closes_are_held_and_stay_held_however_few_remain() {
    let fixture = "
        tasks 6
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
        judging
        ---
        now 12:00:01
        ---
        pause
        keep T-1..T-4
    ";
    assert_snapshot!(check(fixture), @"
    T-1..T-6 superseded, hold: painting is off; the judge would close 6 of 6 tasks within a day; `autopilot approve --batch` allows it [needs approval to close]
    ---
    T-1..T-6 superseded, hold: painting is off; the judge would close 6 of 6 tasks within a day; `autopilot approve --batch` allows it [needs approval to close]
    => leave the close of T-1 to a person
    => leave the close of T-2 to a person
    => leave the close of T-3 to a person
    => leave the close of T-4 to a person
    => leave the close of T-5 to a person
    => leave the close of T-6 to a person
    ---
    T-1..T-4 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    T-5, T-6 superseded, hold: painting is off; the judge would have closed it with unusually many others; `autopilot approve --batch` allows it [needs approval to close]
    ");
}

#[test]
fn the_closes_of_the_last_day_count_too() {
    let fixture = "
        tasks 6
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
        closed T-1..T-5 at=2026-03-03T12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-6 superseded, hold: painting is off; the judge would close 6 of 6 tasks within a day; `autopilot approve --batch` allows it [needs approval to close]
    => leave the close of T-6 to a person
    ");
}

#[test]
fn a_closed_task_that_comes_back_open_is_counted_once() {
    let fixture = "
        tasks 7
        pause
        decision D-1: No more painting
        judged all
        judged T-1..T-6 against=D-1 votes=superseded: painting is off
        closed T-1..T-5 at=11:30 by=D-1 unticked
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, hold: it was closed on 2026-03-04, and it is open again; `autopilot keep T-1` lets it run [needs a word on why it is open again]
    T-2 superseded, hold: it was closed on 2026-03-04, and it is open again; `autopilot keep T-2` lets it run [needs a word on why it is open again]
    T-3 superseded, hold: it was closed on 2026-03-04, and it is open again; `autopilot keep T-3` lets it run [needs a word on why it is open again]
    T-4 superseded, hold: it was closed on 2026-03-04, and it is open again; `autopilot keep T-4` lets it run [needs a word on why it is open again]
    T-5 superseded, hold: it was closed on 2026-03-04, and it is open again; `autopilot keep T-5` lets it run [needs a word on why it is open again]
    T-6 superseded, hold: painting is off; the judge would close 6 of 7 tasks within a day; `autopilot approve --batch` allows it [needs approval to close]
    T-7 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    => leave the close of T-6 to a person
    ");
}

#[test]
fn closes_that_are_a_day_old_do_not_count() {
    let fixture = "
        tasks 6
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
        closed T-1..T-5 at=2026-03-03T12:00
    ";
    assert_snapshot!(check(fixture), @"
    T-6 superseded, close: painting is off
    => close T-6 as superseded, by judge, citing D-1
    ");
}

#[test]
fn the_count_begins_again_at_an_approval() {
    let fixture = "
        tasks 7
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
        closed T-1..T-5 at=09:00
        closed T-6 at=10:00 approved
    ";
    assert_snapshot!(check(fixture), @"
    T-7 superseded, close: painting is off
    => close T-7 as superseded, by judge, citing D-1
    ");
}

#[test]
fn closes_by_links_are_never_too_many() {
    let fixture = "
        tasks 6
        decision D-1 supersedes=T-1,T-2,T-3,T-4,T-5,T-6: No more painting
    ";
    assert_snapshot!(check(fixture), @"
    T-1..T-6 superseded, close: D-1 supersedes it
    => close T-1 as superseded, by rule, citing D-1
    => close T-2 as superseded, by rule, citing D-1
    => close T-3 as superseded, by rule, citing D-1
    => close T-4 as superseded, by rule, citing D-1
    => close T-5 as superseded, by rule, citing D-1
    => close T-6 as superseded, by rule, citing D-1
    ");
}
