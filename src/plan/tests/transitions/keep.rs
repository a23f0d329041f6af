//! What `keep` overrules, and what it reopens.

use insta::assert_snapshot;

use super::check;

#[test]
fn a_keep_undoes_a_close_and_overrules_its_evidence() {
    let fixture = "
        tasks 1
        decision D-1: No more painting
        judged all against=D-1 votes=superseded: painting is off
        pause
        ---
        keep T-1
    ";
    assert_snapshot!(check(fixture), @r#"
    T-1 marker: cancelled (closed: superseded by D-1: "No more painting"), unless it is reworded
    T-1 event closed: superseded by D-1: "No more painting"
    = T-1: closed by judge
    ---
    T-1 marker: open
    T-1 event kept: kept, until new evidence comes
    T-1 the user's verdict: Alive
    = T-1: open, kept against [D-1]
    "#);
}

#[test]
fn a_close_on_a_persons_own_word_leaves_nothing_to_overrule() {
    let fixture = "
        tasks 1
        judged all
        pause
        close T-1
        ---
        keep T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 job: stop as withdrawn
    T-1 marker: cancelled (closed: by you), unless it is reworded
    T-1 event closed: by you
    = T-1: closed by person
    ---
    T-1 marker: open
    T-1 event kept: kept
    = T-1: open
    ");
}

#[test]
fn subtasks_come_back_with_their_parent() {
    let fixture = "
        - [ ] T-1 Redo the hall
          - [ ] T-2 Redo the door
            - [ ] T-3 Paint the frame
        decision D-1 supersedes=T-1: The hall stays as it is
        judged all
        pause
        ---
        keep T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: cancelled (closed: D-1 supersedes it), unless it is reworded
    T-1 event closed: D-1 supersedes it
    T-2 marker: cancelled (closed: its parent T-1 is cancelled), unless it is reworded
    T-2 event closed: its parent T-1 is cancelled
    T-3 marker: cancelled (closed: its parent T-2 is cancelled), unless it is reworded
    T-3 event closed: its parent T-2 is cancelled
    = T-1: closed by rule
    = T-2: closed by parent
    = T-3: closed by parent
    ---
    T-1 marker: open
    T-1 event kept: kept, until new evidence comes
    T-1 the user's verdict: Alive
    T-2 marker: open
    T-2 event kept: reopened with its parent
    T-3 marker: open
    T-3 event kept: reopened with its parent
    = T-1: open, kept against [D-1]
    = T-2: open
    = T-3: open
    ");
}

#[test]
fn a_task_that_was_closed_with_finished_work_waits_with_it_again() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 commits
        ---
        close T-1
        ---
        keep T-1
    ";
    assert_snapshot!(check(fixture), @r"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: end as done
    T-1 marker: waiting (needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0))
    T-1 event needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0)
    = T-1: unmerged
    ---
    T-1 job: stop as withdrawn
    T-1 marker: cancelled (closed: by you), unless it is reworded
    T-1 event closed: by you
    = T-1: closed by person
    ---
    T-1 marker: waiting (needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0))
    T-1 event kept: kept
    = T-1: unmerged
    ");
}
