//! Pull nodes: `claim` and `report`.

use crate::support::{NO_JUDGE, Workspace, assert_has, wait_until};

fn with_pull_node(tasks: &str, more: &str) -> Workspace {
    Workspace::new(
        tasks,
        &format!("{NO_JUDGE}[[node]]\nname = 'desk'\nkind = 'pull'\n{more}"),
    )
}

/// Runs a `claim` that must find no work, and returns what it printed.
fn claim_nothing(workspace: &Workspace) -> String {
    let output = workspace.output(&["claim"]);
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_claim_passes_the_gate_and_a_report_ends_it_with_no_daemon() {
    let tasks = "- [ ] T001 Old way\n- [x] T002 New way supersedes:T001\n- [ ] T003 Later HOLD\n\
                 - [ ] T004 한글 작업\n";
    let workspace = with_pull_node(tasks, "");
    assert_eq!(workspace.reason("T004"), "ready for `autopilot claim`");
    assert_has(workspace.run(&["status"]), "it waits for `autopilot claim`");
    let claim = &workspace.json(&["claim"])["claim"];
    assert_eq!([&claim["task"], &claim["run"]], ["T004", "r1"]);
    assert_has(claim["prompt"].as_str().unwrap(), "한글 작업");
    assert_has(workspace.line("T001"), "[-]");
    assert_has(workspace.line("T004"), "[~]");
    assert_has(
        claim_nothing(&workspace),
        "every slot of desk is taken, by r1",
    );

    assert_has(
        workspace.error(&["report", "r1", "done", "--node", "laptop"]),
        "claimed on desk, not on laptop",
    );
    workspace.write("bad.json", "Done!");
    assert_has(
        workspace.error(&["report", "r1", "--result", "bad.json"]),
        "the claim stands",
    );
    workspace.run(&["report", "r1", "done", "all", "good"]);
    assert_eq!(workspace.line("T004"), "- [x] T004 한글 작업");
    assert_has(
        workspace.error(&["report", "r1", "failed"]),
        "reported on already",
    );
    assert_has(claim_nothing(&workspace), "T003: it is marked HOLD");
}

#[test]
fn claims_made_at_once_beside_a_daemon_never_get_one_task() {
    let workspace = with_pull_node("- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n", "slots = 9\n");
    let _daemon = workspace.daemon();
    let claims: Vec<_> = (0..6)
        .map(|at| workspace.spawn(&format!("claim{at}"), workspace.command(&["claim"])))
        .collect();
    assert_eq!(
        claims
            .into_iter()
            .map(|claim| usize::from(claim.finish()))
            .sum::<usize>(),
        3
    );
    assert_eq!(
        workspace.runs(),
        ["T001 running", "T002 running", "T003 running"]
    );
}

#[test]
fn an_expired_lease_waits_for_a_person_and_its_report_counts_until_the_task_is_given_out_again() {
    let workspace = with_pull_node(
        "- [ ] T001 A\n- [ ] T002 B\n",
        "slots = 2\ntimeout = '1s'\n",
    );
    let daemon = workspace.daemon();
    workspace.run(&["claim"]);
    workspace.run(&["claim"]);
    wait_until("both have run out", || {
        workspace
            .read("tasks.md")
            .matches("ran out with no report")
            .count()
            == 2
    });
    assert_has(claim_nothing(&workspace), "ran out");
    workspace.run(&["report", "r1", "done"]);
    workspace.wait_for_line("[x] T001");
    drop(daemon);

    workspace.configure(&workspace.read("config/autopilot.toml").replace("1s", "1h"));
    workspace.run(&["keep", "T002"]);
    assert_has(workspace.run(&["claim"]), "T002 is yours as r3");
    assert_has(
        workspace.error(&["report", "r2", "done"]),
        "given out again as r3",
    );
    assert_has(
        workspace.run(&["claim", "--renew", "r3"]),
        "T002 is yours until",
    );
    assert_eq!(
        workspace.runs(),
        ["T001 completed", "T002 failed", "T002 running"]
    );
}

#[test]
fn claimed_work_is_checked_here_and_its_rework_is_claimed_in_turn() {
    let workspace = with_pull_node(
        "- [ ] T001 A\n",
        "[verify]\ncommand = ['sh', '-c', 'echo 2 tests fail; test -e fixed']\n",
    );
    workspace.run(&["claim"]);
    workspace.run(&["report", "r1", "done"]);
    assert_has(workspace.run(&["claim"]), "2 tests fail");
    workspace.write("fixed", "");
    workspace.run(&["report", "r3", "done"]);
    assert_eq!(workspace.read("tasks.md"), "- [x] T001 A\n");
}

#[test]
fn a_cancelled_claim_takes_no_report_and_a_pause_allows_none() {
    let workspace = with_pull_node("- [ ] T001 A\n- [ ] T002 B\n", "");
    workspace.run(&["claim"]);
    workspace.run(&["cancel", "T001"]);
    assert_has(
        workspace.error(&["report", "r1", "done"]),
        "r1 no longer holds T001",
    );
    workspace.run(&["pause"]);
    claim_nothing(&workspace);
    assert_eq!(workspace.runs(), ["T001 cancelled"]);
}

#[test]
fn a_claim_hands_out_nothing_that_no_judge_has_read() {
    let judge = "[[judge]]\nkind = 'command'\ncommand = ['false']\n";
    let workspace = with_pull_node("- [ ] T001 A\n- [x] T002 B\n", judge);
    assert_has(claim_nothing(&workspace), "failed");
    assert!(workspace.runs().is_empty());
}

#[test]
fn a_claim_on_a_list_with_an_upstream_fetches_first() {
    let desk = with_pull_node("- [ ] T001 A\n- [ ] T002 B\n", "slots = 2\n")
        .in_git()
        .published();
    assert_has(desk.run(&["claim"]), "T001 is yours");
    let laptop = desk.another_clone();
    laptop.write("done.md", "- [x] T009 Not B supersedes:T002\n");
    laptop.push("Decide");
    assert_has(claim_nothing(&desk), "origin/main has changes to done.md");
}

#[test]
fn claims_and_reports_on_a_synced_list_are_pushed_with_or_without_a_daemon() {
    let desk = with_pull_node("- [ ] T001 A\n- [ ] T002 B\n", "[git]\nsync = true\n")
        .in_git()
        .published();
    let laptop = desk.another_clone();
    assert_has(desk.run(&["claim"]), "T001 is yours");
    assert_has(desk.upstream("tasks.md"), "[~] T001");
    let _daemon = laptop.daemon();
    assert_has(laptop.run(&["claim"]), "T002 is yours");
    desk.run(&["report", "r1", "done"]);
    assert_has(desk.upstream("tasks.md"), "[x] T001");
    laptop.run(&["report", "r1", "done"]);
    wait_until("both are pushed", || {
        desk.upstream("tasks.md") == "- [x] T001 A\n- [x] T002 B\n"
    });
}

#[test]
fn a_claim_with_no_daemon_gets_over_a_failed_fetch_and_finds_tasks_that_were_added_upstream() {
    let desk = with_pull_node("- [ ] T001 A HOLD\n", "[git]\nsync = true\n")
        .in_git()
        .published();
    let laptop = desk.another_clone();
    laptop.append("tasks.md", "- [ ] T002 B\n");
    laptop.push("Add");
    std::fs::rename(desk.path("../hub"), desk.path("../away")).unwrap();
    claim_nothing(&desk);
    assert_has(desk.run(&["status"]), "can't be synced");
    std::fs::rename(desk.path("../away"), desk.path("../hub")).unwrap();
    assert_has(desk.run(&["claim"]), "T002 is yours");
}
