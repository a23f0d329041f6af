//! What needs a person's approval, and how far an approval reaches.

use insta::assert_snapshot;

use super::check;

#[test]
fn risk_a_listed_word_and_a_guarded_flow_need_approval() {
    let fixture = "
        - [ ] T-1 Wipe the disk
        - [ ] T-2 Deploy the site
          - [ ] T-3 Copy the pages
        - [ ] T-4 Paint the hall flow:guarded
        set approval_words=deploy
        step paint
        flow guarded approve
        judged all
        judged T-1 work=risky
        ---
        approve T-1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    T-2 fresh, hold: the word `deploy` needs approval; `autopilot approve T-2` allows it [needs approval to start]
    T-3 fresh, hold: the word `deploy` needs approval; `autopilot approve T-3` allows it [needs approval to start]
    T-4 fresh, hold: the flow `guarded` needs approval; `autopilot approve T-4` allows it [needs approval to start]
    ---
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, hold: the word `deploy` needs approval; `autopilot approve T-2` allows it [needs approval to start]
    T-3 fresh, hold: the word `deploy` needs approval; `autopilot approve T-3` allows it [needs approval to start]
    T-4 fresh, hold: the flow `guarded` needs approval; `autopilot approve T-4` allows it [needs approval to start]
    => start T-1 on here: work
    plan again at 13:00:00
    ");
}

#[test]
fn an_approval_expires() {
    let fixture = "
        - [ ] T-1 Wipe the disk
        judged T-1 work=risky
        pause
        ---
        approve T-1
        ---
        now 13:00
        resume
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    ---
    T-1 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    plan again at 13:00:00
    ---
    T-1 fresh, hold: it may destroy data, spend money or publish, and the last approval has expired; `autopilot approve T-1` allows it [needs approval to start]
    ");
}

#[test]
fn an_approval_is_for_the_words_and_the_place_that_were_seen() {
    let fixture = "
        - [ ] T-1 Wipe the spare disk
        - [ ] T-2 Wipe the database
        judged all work=risky
        pause
        ---
        approve T-1
        approve T-2
        ---
        - [ ] T-1 Wipe every disk
        - [ ] T-2 Wipe the database
        task T-2 moved
        judged all work=risky
        resume
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    T-2 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-2` allows it [needs approval to start]
    ---
    T-1, T-2 fresh, wait: dispatch is paused; `autopilot resume` lifts that
    plan again at 13:00:00
    ---
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    T-2 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-2` allows it [needs approval to start]
    ");
}

#[test]
fn one_approval_covers_the_retries_until_the_words_change() {
    let fixture = "
        - [ ] T-1 Wipe the spare disk
        judged T-1 work=risky
        ---
        approve T-1
        ---
        end r1 exit=1: it is busy
        ---
        now 12:01
        ---
        - [~] T-1 Wipe every disk
        end r2 exit=never-started
        judged T-1 work=risky
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    plan again at 13:00:00
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 3
    ---
    T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]
    ");
}

#[test]
fn dispatch_is_no_approval() {
    let fixture = "
        - [ ] T-1 Wipe the disk
        judged T-1 work=risky
        dispatch T-1
    ";
    assert_snapshot!(check(fixture), @"T-1 fresh, hold: it may destroy data, spend money or publish; `autopilot approve T-1` allows it [needs approval to start]");
}

#[test]
fn each_run_of_a_guarded_step_needs_its_own_approval() {
    let fixture = "
        - [ ] T-1 Bring out the book flow:release
        step print
        step ship input=print approve
        flow release
        judged all
        ---
        end r1
        ---
        approve T-1
        ---
        end r2 exit=1: the van broke down
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `print`
    ---
    T-1 fresh, hold: its step `ship` needs approval; `autopilot approve T-1` allows it [needs approval of a step]
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work `ship`
    plan again at 13:00:00
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, hold: its step `ship` needs approval; `autopilot approve T-1` allows it [needs approval of a step]
    ");
}
