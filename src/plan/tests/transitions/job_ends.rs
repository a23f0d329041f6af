//! The marker, the note and the state that each end of a job gives its task.

use insta::assert_snapshot;

use super::check;

#[test]
fn finished_work_with_no_branch_is_ticked() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: end as done
    T-1 marker: done
    T-1 event done: finished
    = T-1: job ended as done
    ");
}

#[test]
fn a_question_and_a_last_failure_wait_for_a_person() {
    let fixture = "
        tasks 2
        node here slots=2
        set attempts=1
        judged all
        ---
        end r1 says=needs_input: Which colour?
        end r2 exit=1: no brush
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    T-2 marker: in_progress
    T-2 event started: on here: Paint room 2
    = T-1: open, running as r1
    = T-2: open, running as r2
    ---
    T-1 job: end as needs_input
    T-1 marker: waiting (needs_you: its worker asks: Which colour?)
    T-1 event needs_you: its worker asks: Which colour?
    T-2 job: end as failed
    T-2 marker: waiting (needs_you: failed after 1 attempt; the worker exited 1: no brush)
    T-2 event needs_you: failed after 1 attempt; the worker exited 1: no brush
    = T-1: job ended as needs_input
    = T-2: job ended as failed
    ");
}

#[test]
fn a_workers_word_closes_a_task_that_is_done_already_or_pointless() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        ---
        end r1 says=already_done: it is painted
        end r2 says=premise_false: there is no such room
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    T-2 marker: in_progress
    T-2 event started: on here: Paint room 2
    = T-1: open, running as r1
    = T-2: open, running as r2
    ---
    T-1 job: end as already_done
    T-1 marker: done (closed: its worker found it done already: it is painted), unless it is reworded
    T-1 event closed: its worker found it done already: it is painted
    T-2 job: end as premise_false
    T-2 marker: cancelled (closed: its worker found its premise false: there is no such room), unless it is reworded
    T-2 event closed: its worker found its premise false: there is no such room
    = T-1: closed by worker
    = T-2: closed by worker
    ");
}

#[test]
fn on_stale_hold_leaves_a_false_premise_to_a_person() {
    let fixture = "
        set on_stale=hold
        tasks 1
        judged all
        ---
        end r1 says=premise_false: there is no such room
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: end as premise_false
    T-1 marker: waiting (needs_you: its worker found its premise false: there is no such room)
    T-1 event needs_you: its worker found its premise false: there is no such room
    = T-1: job ended as premise_false
    ");
}

#[test]
fn commits_outweigh_a_workers_word_that_there_was_nothing_to_do() {
    let fixture = "
        tasks 2
        node here slots=2
        judged all
        ---
        end r1 says=already_done commits: it is painted
        end r2 says=premise_false commits: there is no such room
    ";
    assert_snapshot!(check(fixture), @r"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    T-2 marker: in_progress
    T-2 event started: on here: Paint room 2
    = T-1: open, running as r1
    = T-2: open, running as r2
    ---
    T-1 job: end as done
    T-1 marker: waiting (needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0))
    T-1 event needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0)
    T-2 job: end as premise_false
    T-2 marker: waiting (needs_you: its worker found its premise false: autopilot/T-2 on here is not merged, and may be why. there is no such room)
    T-2 event needs_you: its worker found its premise false: autopilot/T-2 on here is not merged, and may be why. there is no such room
    = T-1: unmerged
    = T-2: job ended as premise_false
    ");
}

#[test]
fn a_task_that_changed_while_it_ran_is_ticked_with_a_note() {
    let fixture = "
        - [ ] T-1 Paint the hall
        - [ ] T-2 Sand the floor
        node here slots=2
        judged all
        ---
        - [~] T-1 Paint the hall blue
        - [~] T-2 Sand the floor
        task T-2 moved
        end r1
        end r2
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint the hall
    T-2 marker: in_progress
    T-2 event started: on here: Sand the floor
    = T-1: open, running as r1
    = T-2: open, running as r2
    ---
    T-1 job: end as done
    T-1 marker: done (closed: finished as it first read; its words changed while it ran), unless it is reworded
    T-1 event done: finished
    T-2 job: end as done
    T-2 marker: done (closed: finished as it first read; its place changed while it ran), unless it is reworded
    T-2 event done: finished
    = T-1: job ended as done
    = T-2: job ended as done
    ");
}

#[test]
fn the_tick_of_a_missing_line_waits_for_the_same_words() {
    let fixture = "
        - [ ] T-1 Paint the hall
        judged all
        ---
        - [x] T-2 Sand the floor
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint the hall
    = T-1: open, running as r1
    ---
    T-1 job: end as done
    T-1 marker: done, unless it is reworded
    T-1 event done: finished
    = T-1: job ended as done
    ");
}

#[test]
fn the_end_of_a_job_does_not_undo_a_close() {
    let fixture = "
        tasks 1
        judged all
        ---
        close T-1
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: stop as withdrawn
    T-1 marker: cancelled (closed: by you), unless it is reworded
    T-1 event closed: by you
    = T-1: closed by person, running as r1
    ---
    T-1 job: end as done
    T-1 event done: finished
    = T-1: closed by person
    ");
}

#[test]
fn no_retry_follows_an_expired_lease() {
    let fixture = "
        tasks 1
        judged all
        ---
        lease-expired r1
        end r1 exit=lost
        ---
        now 13:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, running as r1
    ---
    T-1 job: stop as cancelled
    T-1 job: end as cancelled
    T-1 marker: waiting (needs_you: the lease of r1 on here ran out with no report; was the work done?)
    T-1 event needs_you: the lease of r1 on here ran out with no report; was the work done?
    = T-1: job ended as cancelled
    ---
    nothing is stored
    ");
}
