//! Hours, daily budgets, and nodes that are in trouble.

use insta::assert_snapshot;

use super::check;

#[test]
fn nothing_starts_outside_working_hours_on_the_users_clock() {
    let fixture = "
        tasks 1
        now 21:00 zone=+09:00
        set hours=22:00-07:00
        judged all
        ---
        now 22:00
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: here: outside working hours until 22:00:00
    all that is queued waits on purpose
    here takes no new job: outside working hours until 22:00:00
    plan again at 22:00:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ");
}

#[test]
fn a_node_has_hours_of_its_own() {
    let fixture = "
        tasks 2
        node night hours=22:00-07:00
        node day hours=09:00-18:00
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on day
    T-2 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on day: work
    queue: T-1, T-2
    night takes no new job: outside working hours until 22:00:00
    plan again at 22:00:00
    ");
}

#[test]
fn the_starts_of_one_plan_count_against_the_days_jobs() {
    let fixture = "
        tasks 3
        node here slots=3 daily_jobs=10
        spent here jobs=8
        judged all
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    T-3 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work
    => start T-2 on here: work
    queue: T-1, T-2, T-3
    ---
    T-1 fresh, wait: running as r1 on here
    T-2 fresh, wait: running as r2 on here
    T-3 fresh, wait: here: today's budget of 10 jobs is used up (`daily_jobs`)
    all that is queued waits on purpose
    here takes no new job: today's budget of 10 jobs is used up (`daily_jobs`)
    ");
}

#[test]
fn a_retry_is_a_run_but_no_new_job() {
    let fixture = "
        tasks 1
        node here daily_jobs=1
        set daily_runs=2
        judged all
        ---
        end r1 exit=1: no paint
        ---
        now 12:01
        ---
        end r2 exit=1: no paint
        ---
        now 12:03
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:00
    here takes no new job: today's budget of 1 job is used up (`daily_jobs`)
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, attempt 2 of 3
    here takes no new job: today's budget of 1 job is used up (`daily_jobs`)
    ---
    T-1 fresh, wait: attempt 3 of 3 follows at 12:02:30
    here takes no new job: today's budget of 2 runs is used up (`daily_runs`)
    first retry at 12:02:30
    plan again at 12:02:30
    ---
    T-1 fresh, wait: here: today's budget of 2 runs is used up (`daily_runs`)
    all that is queued waits on purpose
    here takes no new job: today's budget of 2 runs is used up (`daily_runs`)
    ");
}

#[test]
fn dispatch_overrides_hours_and_counts_but_not_money() {
    let fixture = "
        tasks 2
        node here slots=2 daily_jobs=1
        set hours=22:00-07:00 daily_runs=1 daily_usd=5
        spent here jobs=1 runs=1
        judged all
        dispatch T-1
        ---
        spent here usd=5
        dispatch T-2
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, wait: here: today's budget of 1 run is used up (`daily_runs`)
    => start T-1 on here: work, with $5.00
    queue: T-1, T-2
    here takes no new job: today's budget of 1 run is used up (`daily_runs`)
    ---
    T-1 fresh, wait: running as r1 on here
    T-2 fresh, wait: here: today's budget of $5.00 is used up (`daily_usd`)
    all that is queued waits on purpose
    here takes no new job: today's budget of $5.00 is used up (`daily_usd`)
    ");
}

#[test]
fn a_check_runs_whatever_the_hours_and_budgets_say() {
    let fixture = "
        tasks 1
        set verify=yes hours=09:00-13:00 daily_runs=1 daily_usd=5
        judged all
        ---
        now 14:00
        spent here runs=1 usd=5
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: work, with $5.00
    ---
    T-1 fresh, dispatch: next to start, on here
    => start T-1 on here: check
    here takes no new job: today's budget of $5.00 is used up (`daily_usd`)
    ");
}

#[test]
fn the_days_money_is_shared_among_the_slots() {
    let fixture = "
        tasks 2
        node here slots=2 metered daily_usd=30
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    => start T-1 on here: work, with $15.00
    => start T-2 on here: work, with $15.00
    queue: T-1, T-2
    ");
}

#[test]
fn the_allowances_of_the_runs_in_flight_stay_within_the_days_money() {
    let fixture = "
        tasks 4
        node here slots=4 metered daily_usd=13
        judged all
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @r"
    T-1, T-2, T-3 fresh, dispatch: next to start, on here
    T-4 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work, with $5.00
    => start T-2 on here: work, with $5.00
    => start T-3 on here: work, with $3.00
    queue: T-1..T-4
    ---
    T-1 fresh, wait: running as r1 on here
    T-2 fresh, wait: running as r2 on here
    T-3 fresh, wait: running as r3 on here
    T-4 fresh, wait: here: the rest of today's budget is reserved for the runs in progress (`daily_usd`)
    all that is queued waits on purpose
    here takes no new job: the rest of today's budget is reserved for the runs in progress (`daily_usd`)
    ");
}

#[test]
fn a_worker_that_takes_no_limit_has_its_likely_cost_set_aside() {
    let fixture = "
        tasks 4
        node here slots=4 daily_usd=10
        spent here usd=4 costliest=2.5
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on here
    T-3, T-4 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work, with $2.50
    => start T-2 on here: work, with $2.50
    queue: T-1..T-4
    ");
}

#[test]
fn a_share_leaves_room_for_other_paid_nodes_but_not_for_free_ones() {
    let fixture = "
        tasks 3
        set daily_usd=30
        node claude metered
        node paid
        node free
        spent free costliest=0
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on claude
    T-2 fresh, dispatch: next to start, on paid
    T-3 fresh, dispatch: next to start, on free
    => start T-1 on claude: work, with $15.00
    => start T-2 on paid: work, with $5.00
    => start T-3 on free: work
    queue: T-1, T-2, T-3
    ");
}

#[test]
fn a_usage_limit_stops_every_node_of_the_account() {
    let fixture = "
        tasks 1
        node one account=personal
        node two account=personal
        trouble one kind=limit account=personal: its usage limit is reached
        judged all
        ---
        now 12:15
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, wait: two: resting until 12:15:00 because its usage limit is reached
    one takes no new job: resting until 12:15:00 because its usage limit is reached
    two takes no new job: resting until 12:15:00 because its usage limit is reached
    plan again at 12:15:00
    ---
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work
    ");
}

#[test]
fn trouble_that_needs_a_repair_holds() {
    let fixture = "
        - [ ] T-1 Paint the hall node:one
        - [ ] T-2 Sand the floor node:two
        - [ ] T-3 Wax the stairs
        node one
        node two
        node three
        trouble one kind=logged_out: it is logged out
        unreachable two: two has not answered
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: one: resting until 12:01:00 because it is logged out
    T-2 fresh, hold: two has not answered
    T-3 fresh, dispatch: next to start, on three
    => start T-3 on three: work
    queue: T-1, T-2, T-3
    one takes no new job: resting until 12:01:00 because it is logged out
    two takes no new job: two has not answered
    plan again at 12:01:00
    ");
}

#[test]
fn a_broken_checkout_stops_only_its_project() {
    let fixture = "
        - [ ] T-1 Open the shop
        - [ ] T-2 Write the blog
        project shop
        project blog
        trouble here kind=checkout project=shop: its folder does not exist
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: here: resting until 12:01:00 because its folder does not exist
    T-2 fresh, dispatch: next to start, on here
    => start T-2 on here: work
    queue: T-1, T-2
    here takes no new job: resting until 12:01:00 because its folder does not exist
    plan again at 12:01:00
    ");
}

#[test]
fn a_missing_program_stops_only_its_step() {
    let fixture = "
        - [ ] T-1 Draw the plans flow:drawn
        - [ ] T-2 Paint the hall
        step render
        flow drawn
        trouble here kind=unfit step=render: there is no renderer
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: here: resting until 12:01:00 because there is no renderer
    T-2 fresh, dispatch: next to start, on here
    => start T-2 on here: work
    queue: T-1, T-2
    plan again at 12:01:00
    ");
}

#[test]
fn after_a_breaker_one_run_at_a_time_is_tried() {
    let fixture = "
        tasks 2
        node here slots=2
        breaker here: the worker exited 1
        judged all
        ---
        now 12:05
        ---
        now 12:06
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, wait: here: resting until 12:05:00 because 5 tasks failed in a row, the last as the worker exited 1
    queue: T-1, T-2
    here takes no new job: resting until 12:05:00 because 5 tasks failed in a row, the last as the worker exited 1
    plan again at 12:05:00
    ---
    T-1 fresh, dispatch: next to start, on here
    T-2 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on here: work
    queue: T-1, T-2
    ---
    T-1 fresh, wait: running as r1 on here
    T-2 fresh, wait: here: after many failures, one run at a time is tried
    here takes no new job: after many failures, one run at a time is tried
    ");
}
