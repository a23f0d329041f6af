//! Tasks that come after others, subtasks, and earlier work that is not merged.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_task_waits_until_what_it_comes_after_is_done() {
    let fixture = "
        - [ ] T-1 Sand the floor
        - [ ] T-2 Varnish the floor after:T-1
        node here slots=2
        judged all
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, wait: it comes after T-1
    => start T-1 on here: work
    ---
    T-1 fresh, wait: its job has ended, and the result is yet to be recorded
    T-2 fresh, wait: it comes after T-1
    => end the job of T-1 as done
    then start T-2 on here: work
    ");
}

#[test]
fn a_dependency_that_cannot_be_met_holds() {
    let fixture = "
        - [-] T-1 Sand the floor
        - [ ] T-2 Varnish the floor after:T-1
        - [ ] T-3 Wax the stairs after:T-99
        - [ ] T-4 Paint the hall after:T-5
        - [ ] T-5 Paper the hall after:T-4
        - [ ] T-6 Hang the mirror after:T-5
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-2 fresh, hold: it comes after T-1, which was cancelled [needs a word on what it comes after]
    T-3 fresh, hold: it comes after T-99, and no task has that id
    T-4, T-5, T-6 fresh, hold: it waits for tasks that wait for each other; remove one of their dependencies
    ");
}

#[test]
fn a_shared_id_means_the_task_in_the_same_file_and_no_task_elsewhere() {
    let fixture = "
        - [ ] T-1 Paint
        - [ ] T-2 Varnish after:T-1
        file garden.md
        - [ ] T-1 Dig
        - [ ] T-3 Pave supersedes:T-1
        file shed.md
        - [ ] T-4 Sweep after:T-1
        judges 0
        set without_judge=dispatch
        pause
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, wait: dispatch is paused; `autopilot resume` lifts that
    T-2 unchecked, wait: it comes after T-1
    T-1 superseded, close: T-3 supersedes it
    T-3 unchecked, wait: dispatch is paused; `autopilot resume` lifts that
    T-4 unchecked, hold: it comes after T-1, and several tasks have that id
    => close T-1 as superseded, by rule, citing T-3
    ");
}

#[test]
fn in_an_ordered_list_each_task_comes_after_the_one_before() {
    let fixture = "
        ## Phase 1: Setup
        - [ ] T001 Create the project
        - [ ] T002 [P] Add the linter
        - [ ] T003 [P] Add the formatter
        - [ ] T004 Write the first page
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T001 fresh, dispatch: next to start, on here
    T002, T003 fresh, wait: it comes after T001
    T004 fresh, wait: it comes after T002
    => start T001 on here: work
    ");
}

#[test]
fn a_parent_waits_for_its_subtasks() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [x] T-2 Sand the door
          - [ ] T-3 Paint the door
        judged all
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: it comes after its 1 open subtask
    T-3 fresh, dispatch: next to start, on here
    => start T-3 on here: work
    ---
    T-1 fresh, wait: it comes after its 1 open subtask
    T-3 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-3 as done
    then start T-1 on here: work
    ");
}

#[test]
fn what_keeps_a_parent_back_keeps_its_subtasks_back() {
    let fixture = "
        - [ ] T-1 Call the builder
          - [ ] T-2 Find the number
        - [?] T-3 Redo the kitchen
          - [ ] T-4 Paint the shelves
        - [~] T-5 Redo the attic
          - [ ] T-6 Paint the beams
        - [ ] T-7 Paint the hall blue
          - [ ] T-8 Buy the paint
        - [ ] T-9 Wipe the disk
          - [ ] T-10 Unmount it
        - [ ] T-11 Restart the printer premise:printer
          - [ ] T-12 Unplug it
        - [ ] T-13 Redo the garden
          - [ ] T-14 Mow the lawn
        node here slots=7
        decision D-1: Perhaps no more blue
        probe printer says=unknown: the printer answers
        judged all
        judged T-1 work=person
        judged T-7 against=D-1 votes=unsure: blue may be out
        judged T-9 work=risky
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, skip: it is an errand for a person
    T-2 fresh, skip: its parent T-1 is skipped
    T-3 unchecked, hold: it is marked as waiting for a person [needs what its marker waits for]
    T-4 fresh, hold: its parent T-3 is held
    T-5 fresh, wait: someone is at work on it; taken over at 2026-03-05 10:00 if unchanged
    T-6 fresh, wait: its parent T-5 is waiting or under way
    T-7 unsure, hold: blue may be out [needs keep or close]
    T-8 fresh, hold: its parent T-7 is held
    T-9 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-9` allows it [needs approval to start]
    T-10 fresh, hold: its parent T-9 is held
    T-11 unchecked, hold: the probe `printer` could not tell: it exited 2
    T-12 fresh, hold: its parent T-11 is held
    T-13 fresh, wait: it comes after its 1 open subtask
    T-14 fresh, dispatch: next to start, on here
    => start T-14 on here: work
    plan again at 2026-03-05 10:00
    ---
    T-1 fresh, skip: it is an errand for a person
    T-2 fresh, skip: its parent T-1 is skipped
    T-3 unchecked, hold: it is marked as waiting for a person [needs what its marker waits for]
    T-4 fresh, hold: its parent T-3 is held
    T-5 fresh, wait: someone is at work on it; taken over at 2026-03-05 10:00 if unchanged
    T-6 fresh, wait: its parent T-5 is waiting or under way
    T-7 unsure, hold: blue may be out [needs keep or close]
    T-8 fresh, hold: its parent T-7 is held
    T-9 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-9` allows it [needs approval to start]
    T-10 fresh, hold: its parent T-9 is held
    T-11 unchecked, hold: the probe `printer` could not tell: it exited 2
    T-12 fresh, hold: its parent T-11 is held
    T-13 fresh, wait: it comes after its 1 open subtask
    T-14 fresh, wait: its job has ended, and the result is yet to be recorded
    => end the job of T-14 as done
    plan again at 2026-03-05 10:00
    then start T-13 on here: work
    ");
}

#[test]
fn a_subtask_starts_only_when_its_parent_has_been_judged_too() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Paint the door
        judged T-2
        ---
        judged T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 unchecked, wait: it comes after its 1 open subtask
    T-2 fresh, dispatch: next to start, on here
    a slot is kept for T-1, T-2
    ---
    T-1 fresh, wait: it comes after its 1 open subtask
    T-2 fresh, dispatch: next to start, on here
    => start T-2 on here: work
    ");
}

#[test]
fn a_task_waits_while_the_merge_of_earlier_work_is_in_doubt() {
    let fixture = "
        - [x] T-1 Sand the floor
        - [ ] T-2 Varnish the floor after:T-1
        ended T-1 as=done
        branch T-1 merged
        judged all
        unchecked-merge T-1
        ---
        branch T-1 undone
    ";
    assert_snapshot!(check(fixture), @"
    T-2 fresh, wait: it comes after T-1, whose work is being looked for in the main branch
    check the merges
    ---
    T-2 fresh, wait: it comes after T-1, whose merge has been undone
    => have T-1 wait with its branch
    ");
}
