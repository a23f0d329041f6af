//! Plans as people write them run in the right units and in the right order.

use serde_json::json;

use crate::support::{NO_JUDGE, Workspace, assert_has, column, judge::StandIn, node, wait_until};

const PLAN: &str = "# Mail login\n\n### Task 1: The form\n- [x] sketch it\n- [ ] add the field\n\
    - [ ] run the tests\n\n### Task 2: Wrap up\n- [ ] file this plan\n";
/// Two jobs of this worker conflict, unless one builds on the other.
const APPEND: &str = "echo $AUTOPILOT_TASK_ID >>made";

fn in_worktrees(tasks: &str, more: &str) -> Workspace {
    let config = format!("{more}{}worktree = true\n", node(2, APPEND));
    Workspace::new(tasks, &config).in_git()
}

fn judged(tasks: &str, judge: &StandIn) -> Workspace {
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}",
        judge.config(),
        node(2, "true")
    );
    Workspace::new(tasks, &config)
}

#[test]
fn a_heading_with_steps_is_one_job_whose_steps_are_ticked_when_it_is_merged() {
    let workspace = in_worktrees(PLAN, NO_JUDGE);
    workspace.once();
    assert_eq!(workspace.started().len(), 2);
    assert_has(
        workspace.prompt("r1"),
        "- [ ] add the field\n- [ ] run the tests",
    );
    assert_has(workspace.line("Task 1"), "needs you");
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.read("tasks.md"), PLAN.replace("[ ]", "[x]"));
    assert_eq!(
        workspace.read("made").lines().collect::<Vec<_>>(),
        workspace.started()
    );
}

#[test]
fn finished_work_stays_when_a_step_is_ticked_and_waits_when_one_is_added() {
    let workspace = in_worktrees("## Task 1\n- [ ] call it\n- [ ] log it\n", NO_JUDGE);
    workspace.once();
    workspace.replace("[?] call it", "[x] call it");
    workspace.once();
    workspace.append("tasks.md", "- [ ] limit it\n");
    workspace.once();
    assert_eq!(workspace.started().len(), 1);
    assert_has(workspace.error(&["merge", "--all"]), "reworded");
}

#[test]
fn a_backlog_parent_waits_for_its_subtask() {
    let workspace = Workspace::new("", &format!("[files]\ntasks = ['b/*.md']\n{NO_JUDGE}"));
    let file = |id, more| format!("---\nid: {id}\ntitle: Do {id}\nstatus: To Do\n{more}---\n");
    workspace.write("b/1.md", file("task-4", ""));
    workspace.write("b/2.md", file("task-4.1", "parent_task_id: task-4\n"));
    assert_eq!(workspace.reason("task-4"), "it comes after task-4.1");
}

#[test]
fn undoing_a_close_leaves_the_steps_that_were_ticked_before_it() {
    let judge = StandIn::new(&[("The form", "The form is built", "done")]);
    let workspace = Workspace::new(PLAN, &format!("[gate]\nsettle = '0s'\n{}", judge.config()));
    workspace.write(
        "decision-log/form.md",
        "# Form\n\nThe form is built already.\n",
    );
    workspace.once();
    assert_has(workspace.line("add the field"), "[x]");
    workspace.run(&["keep", "tasks.md:3"]);
    assert_eq!(workspace.read("tasks.md"), PLAN);
}

#[test]
fn rows_and_backlog_files_run_in_order_and_are_written_back() {
    let table = "| ID | Task | Status | Depends on |\n|--|--|--|--|\n| A-2 | Paint | TODO | A-1 |\n\
        | A-1 | Sand | TODO | |\n";
    let file = "---\nid: task-7\ntitle: Dry it once A-2 lands\nstatus: To Do\n---\n";
    let files = format!("[files]\ntasks = ['tasks.md', 'backlog/*.md']\n{NO_JUDGE}");
    let workspace = Workspace::new(
        table,
        &format!("{files}{}worktree = true\n", node(2, APPEND)),
    );
    workspace.write("backlog/task-7.md", file);
    let workspace = workspace.in_git();
    workspace.once();
    assert_has(
        workspace.read("backlog/task-7.md"),
        "status: In Progress # (autopilot ",
    );
    workspace.run(&["merge", "--all"]);
    assert_eq!(workspace.read("made"), "A-1\nA-2\ntask-7\n");
    assert_eq!(workspace.read("tasks.md"), table.replace("TODO", "DONE"));
    assert_eq!(
        workspace.read("backlog/task-7.md"),
        file.replace("To Do", "Done")
    );
}

#[test]
fn a_box_that_is_no_task_is_skipped_and_holds_nothing_back() {
    let tasks = "1. [ ] T-1 Sand\n2. [ ] T-2 It looks smooth\n3. [ ] T-3 Paint\n";
    let judge = StandIn::new(&[
        ("looks smooth", "", "none"),
        ("looks smooth", "Paint", "twin"),
    ]);
    let workspace = in_worktrees(tasks, &format!("[gate]\nsettle = '0s'\n{}", judge.config()));
    workspace.once();
    assert_has(workspace.reason("T-2"), "finds no task in it");
    workspace.run(&["merge", "T-3"]);
    assert_eq!(workspace.read("made"), "T-1\nT-3\n");
    workspace.run(&["dispatch", "T-2"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T-1", "T-3", "T-2"]);
}

#[test]
fn a_vague_task_is_asked_about_at_once_and_starts_with_the_answer() {
    let judge = StandIn::new(&[
        ("가격 조정", "얼마로 할까요?", "vague"),
        ("가격 조정", "", "risky"),
    ]);
    let workspace = judged("# Tasks\n", &judge);
    workspace.write("decision-log/a.md", "# Paint\n\nWe use oil paint.\n");
    workspace.run(&["pause"]);
    let _daemon = workspace.daemon();
    workspace.append("tasks.md", "- [ ] T-1 가격 조정, 얼마로 할지는 미정\n");
    let kinds = || column(&workspace.json(&["inbox"])["items"], &["kind"]);
    wait_until("it is in the inbox", || kinds() == ["vague"]);
    assert_has(workspace.run(&["inbox"]), "얼마로 할까요?");
    assert_eq!(
        judge.take()[0].records,
        [],
        "the first look reads no record"
    );

    workspace.run(&["answer", "T-1", "9,900원"]);
    assert_eq!(kinds(), ["start"], "an answer is no approval");
    workspace.run(&["approve", "T-1"]);
    workspace.run(&["resume"]);
    workspace.wait_for_line("[x] T-1");
    assert_has(workspace.prompt("r1"), "9,900원");
}

#[test]
fn a_later_decision_settles_a_vague_task() {
    let judge = StandIn::new(&[
        ("price", "Which price?", "vague"),
        ("price", "costs 9", "revives"),
    ]);
    let workspace = judged("- [ ] T-1 Change the price\n", &judge);
    assert_eq!(workspace.scan(), ["T-1 fresh hold"]);
    workspace.run(&["decide", "It costs 9 dollars"]);
    assert_eq!(workspace.scan(), ["T-1 fresh dispatch"]);
}

#[test]
fn the_judges_order_delays_a_task_which_then_builds_on_the_earlier_work() {
    let judge = StandIn::new(&[("Paint", "Sand", "after")]);
    let tasks = "- [ ] T-1 Paint\n- [ ] T-2 Sand\n";
    let workspace = in_worktrees(tasks, &format!("[gate]\nsettle = '0s'\n{}", judge.config()));
    workspace.scan();
    assert_has(
        workspace.run(&["why", "T-1"]),
        "the judge puts it after T-2",
    );
    workspace.once();
    workspace.run(&["merge", "T-1"]);
    assert_eq!(workspace.read("made"), "T-2\nT-1\n");
}

#[test]
fn the_judges_order_can_be_overruled_and_never_makes_a_circle() {
    let judge = StandIn::new(&[("Paint", "Sand", "after"), ("Sand", "Paint", "after")]);
    let workspace = judged(
        "- [ ] T-1 Sand\n- [ ] T-2 Paint\n- [ ] T-3 Sand the door after:none\n",
        &judge,
    );
    let actions = || column(&workspace.json(&["scan"])["tasks"], &["action"]);
    assert_eq!(actions(), ["dispatch", "wait", "dispatch"]);
    workspace.run(&["close", "T-3"]);
    workspace.run(&["dispatch", "T-2"]);
    assert_eq!(workspace.started(), ["T-2"]);
}

#[test]
fn scan_ends_with_the_order_and_what_fits_in_the_budget() {
    let tasks = "## Phase 1\n- [ ] T-1 Sand\n- [ ] T-2 Tape\n## Phase 2\n- [ ] T-3 Paint\n\
        ## Other\n- [ ] T-4 Buy HOLD\n- [ ] T-5 Hang after:T-4\n";
    let config = format!("{NO_JUDGE}{}daily_jobs = 2\n", node(2, "true"));
    let scan = Workspace::new(tasks, &config).run(&["scan"]);
    insta::assert_snapshot!(scan.split_once("Tonight: ").unwrap().1, @"
    3 tasks can run, up to 2 at a time.
      first  T-1 Sand
      first  T-2 Tape
      then   T-3 Paint (after T-2 and 1 more)
    1 later task can't run before you settle:
      T-4 Buy HOLD: it is marked HOLD
    Today's `daily_jobs` has room for 2 of them, and starts afresh at midnight.
    ");
}

#[test]
fn tonights_money_is_reckoned_from_what_recent_jobs_cost() {
    let report = r#"echo '{"outcome":"done","summary":"ok","cost_usd":3}' >$AUTOPILOT_RESULT"#;
    let config = format!("{NO_JUDGE}{}daily_usd = 10\n", node(1, report));
    let workspace = Workspace::new("- [ ] T-1 a\n", &config);
    assert_has(workspace.run(&["scan"]), "No job has had a cost yet");
    workspace.once();
    workspace.append("tasks.md", "- [ ] T-2 b\n- [ ] T-3 c\n- [ ] T-4 d\n");
    let tonight = &workspace.json(&["scan"])["tonight"];
    assert_eq!(
        json!([tonight["room"], tonight["limited_by"]]),
        json!([2, "daily_usd"])
    );
}

#[test]
fn with_a_tag_no_other_task_is_judged_changed_or_started() {
    let judge = StandIn::new(&[("Sand", "No sanding", "superseded")]);
    let workspace = judged("- [ ] T-1 Sand\n- [ ] T-2 Paint #night\n", &judge);
    workspace.append("config/autopilot.toml", "[files]\nonly_tag = '#night'\n");
    workspace.write("decision-log/a.md", "# Sanding\n\nNo sanding.\n");
    workspace.once();
    assert_eq!(
        workspace.read("tasks.md"),
        "- [ ] T-1 Sand\n- [x] T-2 Paint #night\n"
    );
    assert!(
        judge
            .take()
            .iter()
            .all(|prompt| !prompt.text.contains("T-1 Sand"))
    );
}

#[test]
fn init_finds_the_list_and_the_decisions_under_their_usual_names() {
    let backlog = "---\nid: task-1\ntitle: Paint\nstatus: To Do\n---\n";
    for (name, text) in [
        ("TODO.md", "- [ ] Paint\n"),
        ("할일.md", "- [ ] Paint\n"),
        ("docs/plans/a.md", "- [ ] Paint\n"),
        ("backlog/tasks/task-1.md", backlog),
    ] {
        let workspace = Workspace::new("", "");
        std::fs::remove_file(workspace.path("tasks.md")).unwrap();
        workspace.write("PLAN.md", "- [x] An old plan\n");
        workspace.write("docs/adr/1.md", "# Rust\n");
        workspace.write(name, text);
        workspace.run(&["init"]);
        assert_eq!(
            column(&workspace.json(&["scan"])["tasks"], &["title"]),
            ["Paint"]
        );
        assert_has(workspace.read("config/autopilot.toml"), "docs/adr");
        assert_eq!(workspace.path("tasks.md").exists(), text == backlog);
        workspace.run(&["add", "Sand"]);
    }
}

#[test]
fn a_list_without_a_task_is_named_by_scan_and_doctor() {
    let workspace = Workspace::new("# Plan\n\n- fix the login\n", NO_JUDGE);
    for command in ["scan", "doctor"] {
        let output = workspace.output(&[command]);
        assert_has(
            String::from_utf8_lossy(&output.stdout),
            "tasks.md: no task was found",
        );
    }
}
