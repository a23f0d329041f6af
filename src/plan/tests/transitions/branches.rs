//! What becomes of finished work on a branch.

use insta::assert_snapshot;

use super::check;

#[test]
fn work_waits_is_ticked_when_merged_and_waits_again_when_that_is_undone() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 commits
        ---
        branch T-1 merged
        ---
        branch T-1 undone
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
    T-1 marker: done
    T-1 event done: its work has been merged
    = T-1: merged
    ---
    T-1 marker: waiting (needs_you: its merge was undone; merge autopilot/T-1 on here (1 commit, 1 file, +2 -0))
    T-1 event needs_you: its merge was undone; merge autopilot/T-1 on here (1 commit, 1 file, +2 -0)
    = T-1: unmerged
    ");
}

#[test]
fn approved_work_is_ticked_unmerged() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 commits
        ---
        approve-work T-1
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
    T-1 marker: done
    T-1 event done: you approved its work
    = T-1: unmerged
    ");
}

#[test]
fn the_reason_for_sending_work_back_stands_until_a_job_has_passed() {
    let fixture = "
        tasks 1
        judged all
        ---
        end r1 commits
        ---
        send-back T-1: Use the blue tin
        ---
        end r2 says=needs_input commits: Which blue?
        ---
        dispatch T-1
        ---
        end r3 commits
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
    T-1 marker: open
    T-1 event command: sent back: Use the blue tin
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, sent back (Use the blue tin), running as r2
    ---
    T-1 job: end as needs_input
    T-1 marker: waiting (needs_you: its worker asks: Which blue?)
    T-1 event needs_you: its worker asks: Which blue?
    = T-1: job ended as needs_input, sent back (Use the blue tin)
    ---
    T-1 marker: open
    T-1 event command: asked to start now
    T-1 marker: in_progress
    T-1 event started: on here: Paint room 1
    = T-1: open, sent back (Use the blue tin), running as r3
    ---
    T-1 job: end as done
    T-1 marker: waiting (needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0))
    T-1 event needs_you: merge autopilot/T-1 on here (1 commit, 1 file, +2 -0)
    = T-1: unmerged
    ");
}
