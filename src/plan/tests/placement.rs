//! Which node a run goes to, and which project a task belongs to.

use insta::assert_snapshot;

use super::check;

#[test]
fn each_run_goes_to_the_node_with_the_most_free_slots() {
    let fixture = "
        tasks 4
        node small
        node large slots=2
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on large
    T-2 fresh, dispatch: next to start, on small
    T-3 fresh, dispatch: next to start, on large
    T-4 fresh, dispatch: ready, and waiting for a free slot
    => start T-1 on large: work
    => start T-2 on small: work
    => start T-3 on large: work
    queue: T-1..T-4
    ");
}

#[test]
fn a_node_word_names_a_node_or_a_tag() {
    let fixture = "
        - [ ] T-1 Build the app node:ios
        - [ ] T-2 Build the site node:large
        - [ ] T-3 Train the model node:gpu
        node large slots=3
        node mini tags=ios
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on mini
    T-2 fresh, dispatch: next to start, on large
    T-3 fresh, hold: no node has the name or tag `gpu`
    => start T-1 on mini: work
    => start T-2 on large: work
    queue: T-1, T-2
    ");
}

#[test]
fn a_badge_pins_a_task_only_if_it_is_an_alias() {
    let fixture = "
        - [ ] 🖥 T-1 Paint the hall
        - [ ] 🖥️ T-2 Sand the floor
        - [ ] 🔥 T-3 Wax the stairs
        node here slots=3
        node desk slots=2 aliases=🖥️
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1, T-2 fresh, dispatch: next to start, on desk
    T-3 fresh, dispatch: next to start, on here
    => start T-1 on desk: work
    => start T-2 on desk: work
    => start T-3 on here: work
    queue: T-1, T-2, T-3
    ");
}

#[test]
fn a_task_that_belongs_to_no_one_project_is_held() {
    let fixture = "
        - [ ] T-1 Tidy the workshop
        - [ ] T-2 Stock the store
        - [ ] T-3 Link the blog and the shop
        ## Blog
        - [ ] T-4 Link to the shop
        - [ ] T-5 Write a page project:wiki
        project shop match=store
        project blog
        node here slots=5
        judged all
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, hold: it matches no project; add project:NAME to it
    T-2 fresh, dispatch: next to start, on here
    T-3 fresh, hold: it matches both shop and blog; add project:NAME to it
    T-4 fresh, dispatch: next to start, on here
    T-5 fresh, hold: no project is named `wiki`
    => start T-2 on here: work
    => start T-4 on here: work
    queue: T-2, T-4
    ");
}

#[test]
fn a_check_prefers_the_node_that_did_the_work() {
    let fixture = "
        tasks 1
        set verify=yes
        node one worktrees=first repository=shop
        judged all
        ---
        node two slots=5 worktrees=second repository=shop
        end r1 commits
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work
    ---
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: check
    ");
}

#[test]
fn a_retry_prefers_the_node_that_has_its_commits() {
    let fixture = "
        tasks 1
        node one worktrees=first repository=shop
        judged all
        ---
        node two slots=5 worktrees=second repository=shop
        end r1 exit=1 commits: half done
        ---
        now 12:01
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work
    ---
    T-1 fresh, wait: attempt 2 of 3 follows at 12:01:00
    first retry at 12:01:00
    plan again at 12:01:00
    ---
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work, attempt 2 of 3
    ");
}

#[test]
fn a_step_that_needs_the_commits_of_two_nodes_runs_if_they_have_one_repository() {
    let fixture = "
        - [ ] T-1 Build the app flow:split
        set verify=yes
        node one worktrees=first repository=shop
        node two worktrees=second repository=fork
        step server node=one
        step client node=two
        flow split
        judged all
        ---
        end r1 commits
        end r2 commits
        ---
        node two worktrees=second repository=shop
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on two
    => start T-1 on one: work `server`
    => start T-1 on two: work `client`
    ---
    T-1 fresh, hold: its next step has no node: two and one use different repositories on this machine, so two would lack autopilot/T-1; give them one `path`
    ---
    T-1 fresh, dispatch: next to start, on two
    => start T-1 on two: check `[verify]`
    ");
}

#[test]
fn a_check_goes_to_another_node_while_the_one_with_the_worktree_has_no_slot() {
    let fixture = "
        tasks 1
        set verify=yes
        node one worktrees=first repository=shop
        judged all
        ---
        node one worktrees=first repository=shop slots=0
        node two worktrees=second repository=shop
        end r1 commits
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work
    ---
    T-1 fresh, dispatch: next to start, on two
    => start T-1 on two: check
    ");
}

#[test]
fn a_step_that_would_not_see_the_commits_is_held() {
    let fixture = "
        - [ ] T-1 Build the app flow:tested
        node one worktrees=first repository=shop
        node mini tags=ios worktrees=second
        step build node=one
        step test kind=check input=build node=ios
        flow tested
        judged all
        ---
        end r1 commits
        ---
        node mini tags=ios worktrees=second repository=shop
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work `build`
    ---
    T-1 fresh, hold: its next step has no node: mini is sent no commits, so it would lack autopilot/T-1
    ---
    T-1 fresh, dispatch: next to start, on mini
    => start T-1 on mini: check `test`
    ");
}

#[test]
fn work_in_a_checkout_is_not_checked_in_a_worktree() {
    let fixture = "
        - [ ] T-1 Build the app flow:tested
        node one
        node mini tags=ios worktrees=second
        step build node=one
        step test kind=check input=build node=ios
        flow tested
        judged all
        ---
        end r1
    ";
    assert_snapshot!(check(fixture), @"
    T-1 fresh, dispatch: next to start, on one
    => start T-1 on one: work `build`
    ---
    T-1 fresh, hold: one worked in its checkout, which a worktree on mini would not show; remove the step's `node`, or set `worktree = false` on mini
    ");
}

#[test]
fn a_task_follows_the_unmerged_work_that_it_comes_after_to_its_repository() {
    let fixture = "
        - [x] T-1 Sand the floor
        - [ ] T-2 Varnish the floor after:T-1
        - [ ] T-3 Lay the rug after:T-1 node:two
        node one worktrees=first repository=shop
        node two slots=5 worktrees=second repository=fork
        ended T-1 as=done
        branch T-1 node=one
        judged all
        ---
        branch T-1 node=one merged
    ";
    assert_snapshot!(check(fixture), @"
    T-2 fresh, dispatch: next to start, on one
    T-3 fresh, hold: it comes after T-1, which must be merged first: two and one use different repositories on this machine, so two would lack autopilot/T-1; give them one `path`
    => start T-2 on one: work
    ---
    T-2 fresh, wait: running as r1 on one
    T-3 fresh, dispatch: next to start, on two
    => start T-3 on two: work
    ");
}
