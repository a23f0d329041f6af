//! Declared flows with agents, worktrees, a shared list and a config that changes.

use crate::{
    flows::{SAY, check, default_flow, made, steps, subflow},
    support::{NO_JUDGE, UNTIL_RELEASED, Workspace, agent::claude, assert_has, node, wait_until},
};

/// Each run of `make` changes a file and decides something, and a review passes it.
fn reviewed_on_a_branch() -> Workspace {
    let script = format!(
        r#"{SAY}case $AUTOPILOT_STEP in
        make) echo $AUTOPILOT_RUN_ID >made; say '{{"outcome": "done", "decisions": {{"db": "Use '$AUTOPILOT_RUN_ID'"}}}}' ;;
        *) test -e made && say '{{"outcome": "done", "findings": []}}' ;;
        esac
        {}"#,
        claude(serde_json::json!({}))
    );
    let flow = default_flow(&["make", "review"]) + &subflow("make", &["task"], "exports = ['db']");
    let flow = flow + &subflow("review", &["task", "make"], "returns_to = 'make'");
    let workspace = Workspace::with_claude("- [ ] T001 Build the shop\n", &script, &flow).in_git();
    workspace.once();
    workspace
}

fn decision_headings(workspace: &Workspace) -> Vec<String> {
    let files = std::fs::read_dir(workspace.path("decision-log"))
        .into_iter()
        .flatten();
    files
        .map(|file| {
            std::fs::read_to_string(file.unwrap().path())
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .into()
        })
        .collect()
}

#[test]
fn a_reviewing_agent_is_told_where_its_inputs_are_and_not_to_do_the_task() {
    let workspace = reviewed_on_a_branch();
    assert_eq!(
        steps(&workspace),
        [
            "make 1 completed",
            "review 1 completed",
            "review 1 completed"
        ]
    );
    assert_has(workspace.read("../home/arguments"), "runs/r3/inputs");
    assert_has(
        workspace.read("../home/arguments"),
        "--permission-mode\ndontAsk\n",
    );
    assert!(
        workspace.prompt("r1").contains("Do this task")
            && !workspace.prompt("r3").contains("Do this task")
    );
}

#[test]
fn work_that_is_sent_back_exports_nothing_and_approved_work_does() {
    let workspace = reviewed_on_a_branch();
    assert_has(
        workspace.run(&["inbox"]),
        "`autopilot reject T001 --reason TEXT`",
    );
    workspace.run(&["reject", "T001", "--reason", "think again"]);
    workspace.once();
    assert!(decision_headings(&workspace).is_empty());
    workspace.run(&["approve", "T001"]);
    assert_eq!(decision_headings(&workspace), ["# Use r4"]);
}

#[test]
fn a_merge_exports_the_decisions_that_waited_with_the_branch() {
    let workspace = reviewed_on_a_branch();
    workspace.git(&[
        "merge",
        workspace.run_view(0)["outputs"]
            .as_array()
            .unwrap()
            .iter()
            .find_map(|item| item["branch"].as_str())
            .unwrap(),
    ]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_eq!(decision_headings(&workspace), ["# Use r1"]);
}

#[test]
fn a_first_step_with_a_command_of_its_own_needs_the_gate_and_the_claim() {
    let command = r#"command = ['sh', '-c', 'git show @{upstream}:tasks.md >"$HOME/seen"']"#;
    let config = node(1, "")
        + "[git]\nsync = true\n"
        + &default_flow(&["make"])
        + &subflow("make", &["task"], command);
    let workspace = Workspace::new("- [ ] T001 Build\n", &config)
        .in_git()
        .published();
    workspace.once();
    assert!(steps(&workspace).is_empty());
    workspace.configure(&format!("{NO_JUDGE}{config}"));
    workspace.once();
    assert_has(workspace.read("../home/seen"), "claimed: ");
}

#[test]
fn a_run_that_ends_while_its_contract_is_changed_does_not_pass_when_that_is_put_back() {
    let axis = "axes.screens = ['mismatching']";
    let workspace = made("", &["look"], &check("look", UNTIL_RELEASED, axis));
    let strict = workspace.read("config/autopilot.toml");
    let daemon = workspace.daemon();
    wait_until("the check runs", || steps(&workspace).len() == 2);
    workspace.configure(&strict.replace(axis, "approve = true"));
    daemon.wait_for("changed while a job worked in this folder");
    workspace.trust_first();
    daemon.wait_for("reloaded");
    workspace.release();
    wait_until("the check has ended", || {
        steps(&workspace)[1] == "look 1 completed"
    });
    workspace.configure(&strict);
    workspace.wait_for_line("no count was reported");
}

#[test]
fn doctor_finds_a_step_without_its_program_or_its_node() {
    let others = subflow(
        "lint",
        &["make"],
        "returns_to = 'make'\ncommand = ['no-such-linter']",
    ) + &check("train", "", "node = 'gpu'")
        + &check("test", "", "");
    let output = made("", &["lint", "train", "test"], &others).output(&["doctor"]);
    let said = String::from_utf8(output.stdout).unwrap();
    let problems: Vec<_> = said
        .lines()
        .filter(|line| line.starts_with("problem"))
        .collect();
    assert_eq!(
        (output.status.code(), problems.len()),
        (Some(1), 2),
        "{said}"
    );
    assert_has(problems[0], "no-such-linter");
    assert_has(problems[1], "no node has the name or tag `gpu`");
}

#[test]
fn a_flow_that_a_keyword_selects_is_checked_too_unless_it_opts_out() {
    let verify = "[verify]\ncommand = ['test', '-e', 'mended']\n";
    let project = "[[project]]\nname = 'shop'\npath = '.'\nverify = ['test', '-e', 'mended']\n";
    let checked = [
        "make 1 completed",
        "[verify] 1 failed",
        "make 2 completed",
        "[verify] 2 completed",
    ];
    for (check, more, expected) in [
        (verify, "", &checked[..]),
        (project, "", &checked),
        (project, "verify = false", &checked[..1]),
    ] {
        let flow =
            format!("[[flow]]\nname = 'quick'\nkeywords = 'typo'\nsteps = ['make']\n{more}\n");
        let worker = node(1, "[ $AUTOPILOT_ROUND = 1 ] || touch mended");
        let config = format!(
            "{NO_JUDGE}{worker}{check}{flow}{}",
            subflow("make", &["task"], "")
        );
        let workspace = Workspace::new("- [ ] T001 Mend a typo in the shop\n", &config);
        workspace.once();
        assert_eq!(steps(&workspace), expected);
    }
}

#[test]
fn a_decision_waits_out_the_users_merge_and_is_logged_before_the_next_task_starts() {
    let decide = r#"say '{"decisions": {"db": "Use SQLite"}}'"#;
    let worker = format!(
        "{SAY}if [ $AUTOPILOT_TASK_ID = T001 ]; then {UNTIL_RELEASED}; {decide}; \
         else ls decision-log; fi"
    );
    let flow = default_flow(&["make"]) + &subflow("make", &["task"], "exports = 'db'");
    let tasks = "- [ ] T001 Pick a database\n- [ ] T002 Fill it after:T001\n";
    let workspace =
        Workspace::new(tasks, &format!("{NO_JUDGE}{}{flow}", node(1, &worker))).in_git();
    let daemon = workspace.daemon();
    workspace.wait_for_line("[~] T001");
    workspace.write(".git/MERGE_HEAD", workspace.git(&["rev-parse", "HEAD"]));
    workspace.release();
    wait_until("the decision waits", || {
        workspace.run(&["status"]).contains("waits to be written")
    });
    drop(daemon);
    std::fs::remove_file(workspace.path(".git/MERGE_HEAD")).unwrap();
    workspace.once();
    assert_eq!(decision_headings(&workspace), ["# Use SQLite"]);
    assert_eq!(workspace.runs(), ["T001 completed", "T002 completed"]);
    assert_has(workspace.line("T001"), "[x]");
}
