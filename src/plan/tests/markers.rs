//! What a task's marker and words do, apart from the gate.

use insta::assert_snapshot;

use super::check;

#[test]
fn boxes_that_are_not_a_workers_are_skipped() {
    let fixture = "
        - [ ] T-1 Paint the hall #private
        - [ ] T-2 Call the landlord
        - [x] T-3 Buy brushes
        ## Someday
        - [ ] T-4 Build a sauna
        judged all
        judged T-2 work=person
        ---
        dispatch T-2
    ";
    assert_snapshot!(check(fixture), @r#"
    T-1 unchecked, skip: it is private
    T-2 fresh, skip: it is an errand for a person
    T-4 unchecked, skip: put off until later, under "Someday"
    ---
    T-1 unchecked, skip: it is private
    T-2 fresh, dispatch: next to start, on here
    T-4 unchecked, skip: put off until later, under "Someday"
    => start T-2 on here: work
    "#);
}

#[test]
fn markers_that_wait_for_a_person_or_a_date() {
    let fixture = "
        - [?] T-1 Choose a colour
        - [o] T-2 Watch the damp patch until:2026-03-04
        - [o] T-3 Watch the crack until:2026-03-03
        - [o] T-4 Watch the gutter
        - [%] T-5 Paint the hall
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: it is marked as waiting for a person [needs what its marker waits for]
    T-2 unchecked, wait: under observation until 2026-03-04
    T-3 unchecked, hold: its until: date, 2026-03-03, has passed; close it or give it a new one
    T-4 unchecked, hold: under observation with no end; give it an until: date
    T-5 unchecked, hold: the meaning of its marker can't be told
    ");
}

#[test]
fn words_that_keep_a_task_back() {
    let fixture = "
        - [ ] T-1 Paint the hall HOLD
        - [ ] T-2 Sand the floor (@kim)
        - [ ] T-3 Wax the stairs not-before:2026-03-05
        - [ ] T-4 Patch the roof not-before:01/02/2027
        - [ ] T-5 Clear the gutter until:2026-03-03
        - [ ] T-6 Mend the gate flow:nonesuch
        - [ ] T-7 Mow the lawn not-before:2026-03-04
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, hold: it is marked HOLD
    T-2 fresh, wait: @kim has it
    T-3 fresh, wait: not before 2026-03-05
    T-4 fresh, hold: `not-before:01/02/2027` is not a clear date; write it as not-before:YYYY-MM-DD
    T-5 fresh, hold: its until: date, 2026-03-03, has passed; close it or give it a new one
    T-6 fresh, hold: no flow is named `nonesuch`; write one of `work`
    T-7 fresh, dispatch: next to start, on here
    => start T-7 on here: work
    ");
}

#[test]
fn the_day_is_that_of_the_users_zone() {
    let fixture = "
        - [ ] T-1 Wax the stairs not-before:2026-03-05
        judged all
        now 23:00
        ---
        now 08:00 zone=+09:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: not before 2026-03-05
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn work_in_progress_is_taken_over_when_it_has_lain_untouched() {
    let fixture = "
        - [~] T-1 Paint the hall
        judged all
        ---
        now 2026-03-05T10:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: someone is at work on it; taken over at 2026-03-05 10:00 if unchanged
    plan again at 2026-03-05 10:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn dispatch_overrides_an_owner_but_no_hold_word_or_date() {
    let fixture = "
        - [ ] T-1 Paint the hall (@kim)
        - [~] T-2 Sand the floor
        - [ ] T-3 Wax the stairs HOLD
        - [ ] T-4 Patch the roof not-before:2026-03-05
        node here slots=4
        judged all
        dispatch T-1
        dispatch T-2
        dispatch T-3
        dispatch T-4
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    T-3 unchecked, hold: it is marked HOLD
    T-4 fresh, wait: not before 2026-03-05
    => start T-1 on here: work
    => start T-2 on here: work
    queue: T-1, T-2
    ");
}

#[test]
fn new_text_must_settle() {
    let fixture = "
        tasks 1
        task T-1 typed=11:59:55
        judged all
        ---
        now 12:00:05
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: its text has just changed
    plan again at 12:00:05
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn two_tasks_with_one_id_in_one_file_are_held() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-1 Sand the floor
        - [ ] T-2 Wax the stairs
        file garden.md
        - [ ] T-2 Mow the lawn
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: two tasks have the id T-1, at tasks.md:1 and tasks.md:2; change or remove one
    T-1 fresh, hold: two tasks have the id T-1, at tasks.md:2 and tasks.md:1; change or remove one
    T-2 fresh, dispatch: next to start, on here
    T-2 fresh, dispatch: ready, and waiting for a free slot
    => start T-2 on here: work
    queue: T-2, T-2
    ");
}

#[test]
fn unticking_a_task_that_we_closed_keeps_it() {
    let fixture = "
        - [ ] T-1 Paint the hall (autopilot 2026-03-04 closed: D-1 supersedes it)
        decision D-1 supersedes=T-1: The hall stays as it is
        judged all
        closed T-1 by=D-1 unticked
    ";
    assert_snapshot!(check(fixture), @"
    T-1 superseded, wait: you have reopened it, so it is kept
    => keep T-1
    then start T-1 on here: work
    ");
}

#[test]
fn a_task_that_comes_back_without_our_note_is_held() {
    let fixture = "
        tasks 3
        ended T-1 as=done
        closed T-2 at=2026-03-03T09:00 unticked
        task T-3 was-closed=2026-03-02T09:00
        judged all
        ---
        keep all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: a job finished it on 2026-03-04, and it is open again; `autopilot keep T-1` lets it run [needs a word on why it is open again]
    T-2 fresh, hold: it was closed on 2026-03-03, and it is open again; `autopilot keep T-2` lets it run [needs a word on why it is open again]
    T-3 fresh, hold: it was closed on 2026-03-02, and it is open again; `autopilot keep T-3` lets it run [needs a word on why it is open again]
    ---
    T-1 fresh, dispatch: next to start, on here
    T-2, T-3 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work
    queue: T-1, T-2, T-3
    ");
}

#[test]
fn a_finished_task_that_comes_back_beside_its_archived_copy_is_held() {
    let fixture = "
        file done.md
        - [x] T-1 Paint the hall
        ended T-1 as=done
        commit c-1: Paint the hall
        ---
        - [ ] T-1 Paint the hall
          Use the blue tin.
        file done.md
        - [x] T-1 Paint the hall
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    nothing to do
    ---
    T-1 fresh, hold: a job finished it on 2026-03-04, and it is open again; `autopilot keep T-1` lets it run [needs a word on why it is open again]
    ");
}
