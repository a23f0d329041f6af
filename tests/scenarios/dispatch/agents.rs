//! Agents: their permissions, results, questions and transcripts, and the troubles that are not a
//! task's fault.

use serde_json::json;

use crate::support::{
    NO_JUDGE, Workspace,
    agent::{claude, failing_as, finishing, recorded, replay},
    assert_has, column, node,
};

const ONE: &str = "- [ ] T001 Fix the cart\n";

#[test]
fn an_agent_needs_no_flags_and_leaves_its_cost_session_files_and_transcript() {
    let work = finishing("echo 1 >\"$AUTOPILOT_OUTPUTS/report.txt\"");
    let workspace = Workspace::with_claude(ONE, &work, "[verify]\ncommand = ['test', '-d', '/']\n");
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    let arguments = std::fs::read_to_string(workspace.home().join("arguments")).unwrap();
    let result = workspace.state().unwrap().join("runs/r1/result.json");
    for words in [
        "stream-json\n--verbose",
        "acceptEdits",
        "Bash(test -d /:*)",
        &format!("Edit(/{})", result.display()),
    ] {
        assert_has(&arguments, words);
    }
    let run = workspace.run_view(0);
    assert_eq!(
        [&run["cost_usd"], &run["session"]],
        [&json!(0.25), &json!("s-1")]
    );
    assert_eq!(
        run["outputs"],
        json!([{"type": "file", "path": "report.txt"}])
    );
    assert_eq!(
        workspace.run(&["logs", "T001"]),
        "[session s-1]\n고치겠습니다.\n> Edit notes.txt\n[finished, $0.25]\n"
    );
}

#[test]
fn an_agent_that_exits_zero_without_a_result_waits_for_a_person_and_is_not_sent_again() {
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "npm install"}});
    let asking = claude(json!({"result": "Which cart?", "permission_denials": [denial]}));
    let workspace = Workspace::with_claude(ONE, &asking, "[verify]\ncommand = ['true']\n");
    workspace.once();
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
    assert_has(
        workspace.line("[?] T001"),
        "Which cart? (The agent stopped there, without saying whether it is done.) It was not allowed: Bash npm install",
    );
}

#[test]
fn any_other_agent_must_give_a_result_too() {
    let workspace = Workspace::new(
        ONE,
        &format!(
            "{NO_JUDGE}{}agent = 'other'\n",
            node(1, "echo 'Shall I begin?'")
        ),
    );
    workspace.once();
    assert_has(workspace.line("[?] T001"), "Shall I begin?");
}

#[test]
fn a_usage_limit_suspends_the_whole_account_until_its_reset_and_the_task_goes_elsewhere() {
    let reset = chrono::Utc::now() + chrono::TimeDelta::days(2);
    let limited = failing_as("claude/subscription-limit")
        .replace("1767700800", &reset.timestamp().to_string());
    let workspace = Workspace::new(ONE, "");
    let [first, second] =
        ["a", "b"].map(|name| workspace.agent(name, "claude", &limited) + "account = 'me'\n");
    let codex = replay(&recorded("codex/done"));
    let other = workspace.agent(
        "c",
        "codex",
        &format!("{codex}echo '{{\"outcome\":\"done\"}}' >\"$AUTOPILOT_RESULT\""),
    );
    workspace.configure(&format!(
        "{NO_JUDGE}{first}{second}{other}[retry]\nattempts = 1\n"
    ));
    workspace.once();
    workspace.append("tasks.md", "- [ ] T002 Another\n");
    workspace.once();
    let runs = column(
        &workspace.json(&["runs"])["runs"],
        &["task", "node", "attempt", "status", "session"],
    );
    assert_eq!(
        runs,
        [
            "T001 a 1 failed s-1",
            "T001 c 1 completed s-1",
            "T002 c 1 completed s-1"
        ]
    );
    let idle = column(&workspace.json(&["status"])["nodes"], &["idle_because"]);
    assert_has(
        &idle[1],
        &format!(
            "resting until {}",
            reset.with_timezone(&chrono::Local).format("%Y-%m-")
        ),
    );
    assert_eq!(idle[0], idle[1]);
}

#[test]
fn a_logout_spends_neither_an_attempt_nor_the_days_jobs() {
    let logged_out = failing_as("claude/no-login");
    let script = format!(
        "if [ ! -e \"$HOME/login\" ]; then\n{logged_out}fi\n{}",
        finishing("")
    );
    let workspace = Workspace::with_claude(ONE, &script, "daily_jobs = 1\n[retry]\nattempts = 1\n");
    assert_has(workspace.once(), "`claude` is not logged in");
    assert_eq!(workspace.run_view(0)["error"]["code"], "node_trouble");
    workspace.write("../home/login", "");
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn a_prompt_that_is_refused_everywhere_ends_with_a_person() {
    let workspace = Workspace::new(ONE, "");
    let refusal = failing_as("claude/refusal");
    let nodes = ["a", "b", "c", "d", "e"].map(|name| workspace.agent(name, "claude", &refusal));
    workspace.configure(&format!("{NO_JUDGE}{}", nodes.concat()));
    workspace.once();
    assert_eq!(
        column(&workspace.json(&["runs"])["runs"], &["node", "attempt"]),
        ["a 1", "b 1", "c 1"]
    );
    assert_has(workspace.line("[?] T001"), "refused 3 times");
}

#[test]
fn a_program_that_cannot_start_is_the_nodes_trouble() {
    let workspace = Workspace::new(ONE, "");
    let old = workspace.agent(
        "old",
        "claude",
        "echo \"error: unknown option '--verbose'\"; exit 1",
    );
    workspace.script("broken", "");
    std::fs::write(workspace.path("broken"), "#!/no/such/interpreter\n").unwrap();
    let others = "[[node]]\nname = 'gone'\nagent = 'codex'\ncommand = ['./gone']\n[[node]]\n\
                  name = 'broken'\ncommand = ['./broken']\n";
    workspace.configure(&format!(
        "{NO_JUDGE}{old}{others}{}[retry]\nattempts = 1\n",
        node(1, "")
    ));
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    let idle = column(&workspace.json(&["status"])["nodes"], &["idle_because"]);
    for (reason, words) in idle
        .iter()
        .zip(["unknown option", "was not found", "can't be run"])
    {
        assert_has(reason, words);
    }
}

#[test]
fn the_users_own_phrases_tell_a_limit_only_in_the_last_words_of_a_failure() {
    let script = "echo 'Quota gone, resets 11pm'; [ $AUTOPILOT_TASK_ID = T001 ]";
    let config = format!(
        "{NO_JUDGE}{}limit_patterns = ['quota gone']\n[retry]\nattempts = 1\n",
        node(1, script)
    );
    let workspace = Workspace::new("- [ ] T001 A\n- [ ] T002 B\n", &config);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_has(workspace.reason("T002"), "23:01");
    workspace.run(&["resume"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T001", "T002", "T002"]);
}

#[test]
fn doctor_tries_a_real_job_with_the_daemons_path_and_leaves_no_branch() {
    let workspace = Workspace::new("", "");
    let good = workspace
        .agent("claude", "claude", &finishing(""))
        .replace("command = ['~/claude']\n", "");
    let bad = workspace.agent("out", "claude", &failing_as("claude/no-login"));
    workspace.configure(&format!("{NO_JUDGE}{good}{bad}"));
    let workspace = workspace.in_git();
    let mut run = workspace.command(&["run"]);
    run.env(
        "PATH",
        format!("{}:/usr/bin:/bin", workspace.home().display()),
    );
    assert!(!workspace.output(&["status", "--check"]).status.success());
    let daemon = workspace.spawn("daemon.log", run);
    daemon.wait_for("started, version");
    assert_has(
        workspace.run(&["status", "--check"]),
        env!("CARGO_PKG_VERSION"),
    );
    let report: serde_json::Value =
        serde_json::from_slice(&workspace.output(&["doctor", "--run", "--json"]).stdout).unwrap();
    let checks = column(&report["checks"], &["subject", "health", "message"]).join("\n");
    assert_has(&checks, "job on claude ok it did a small job");
    assert_has(&checks, "job on out problem `claude` is not logged in");
    assert_eq!(
        (workspace.git(&["branch"]).as_str(), workspace.runs().len()),
        ("* main\n", 0)
    );
}
