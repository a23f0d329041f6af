//! A command acts on what its sender saw, passes their words on unchanged, and reports only what it
//! did.

use serde_json::{Value, json};

use crate::{
    dispatch::running::unjudged,
    support::{
        NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, http::Http, judge::StandIn, node,
        wait_until,
    },
};

/// Each run asks the same words, so only the run tells one question from the next.
pub const ASK: &str =
    r#"echo '{"outcome": "needs_input", "summary": "Shall I go on?"}' >"$AUTOPILOT_RESULT""#;
pub const CODE: &str = "set max_token=200000, read it with token = getToken()";
pub const FAMILY: &str =
    "- [ ] T-1 draft colour schemes\n  - [ ] T-2 warm\n  - [ ] T-3 cold\n- [ ] T-4 write docs\n";
const CHANGED: &str = "has changed since you looked";

fn first_token(workspace: &Workspace) -> String {
    column(&workspace.json(&["inbox"])["items"], &["token"]).remove(0)
}

#[test]
fn no_command_acts_on_a_later_question_or_failure_with_an_earlier_ones_token() {
    for worker in [ASK, "exit 1"] {
        let workspace = unjudged("- [ ] T001 Migrate\n", 1, worker, "[retry]\nattempts = 1\n");
        workspace.once();
        let seen = first_token(&workspace);
        workspace.run(&["answer", "T001", "Yes", "--token", &seen]);
        workspace.once();
        let list = workspace.read("tasks.md");
        assert_has(
            workspace.error(&["answer", "T001", "Yes", "--token", &seen]),
            CHANGED,
        );
        for command in ["close", "keep", "retry", "recover", "reject", "approve"] {
            assert_has(
                workspace.error(&[command, "T001", "--token", &seen]),
                CHANGED,
            );
        }
        let _daemon = workspace.daemon();
        let http = Http::console(&workspace);
        assert_has(
            http.post(
                "/api/answer",
                json!({"id": "T001", "token": seen, "text": "Yes"}),
            )
            .body,
            CHANGED,
        );
        for command in ["close", "keep", "retry", "recover", "reject", "approve"] {
            assert_has(
                http.post(
                    &format!("/api/{command}"),
                    json!({"id": "T001", "token": seen}),
                )
                .body,
                CHANGED,
            );
        }
        assert_eq!(
            (workspace.read("tasks.md"), workspace.started().len()),
            (list, 2)
        );
    }
}

#[test]
fn a_token_outlasts_edits_to_other_tasks_but_not_a_use_of_its_approval() {
    let config = "[approval]\nwords = ['deploy']\n[retry]\nattempts = 1\n";
    let workspace = unjudged("- [ ] T001 Deploy\n", 1, "exit 1", config);
    let seen = first_token(&workspace);
    workspace.replace("- [ ] T001", "- [ ] T002 Later HOLD\n- [ ] T001");
    workspace.run(&["approve", "T001", "--token", &seen]);
    workspace.once();
    workspace.output(&["retry", "T001"]);
    assert_has(
        workspace.error(&["approve", "T001", "--token", &seen]),
        CHANGED,
    );
}

#[test]
fn undoing_one_close_does_not_undo_a_later_one() {
    let workspace = Workspace::new("- [ ] T001 Old HOLD\n", NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    workspace.run(&["close", "T001"]);
    let undo = json!({
        "id": "T001",
        "token": http.get("/api/tasks?closed=true").json()["tasks"][0]["token"],
    });
    http.post("/api/keep", undo.clone()).json();
    workspace.run(&["close", "T001"]);
    assert_has(http.post("/api/keep", undo).body, CHANGED);
}

#[test]
fn a_batch_is_approved_only_as_it_was_listed() {
    let workspace = Workspace::new(
        "- [ ] T001 ~~One~~\n",
        &format!("{NO_JUDGE}on_stale = 'hold'\n"),
    );
    let token = || {
        workspace.json(&["inbox"])["batch_token"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let seen = token();
    assert_has(
        workspace.run(&["inbox"]),
        &format!("`autopilot approve --batch --token {seen}`"),
    );
    workspace.append("tasks.md", "- [ ] T002 ~~Two~~\n");
    assert_has(
        workspace.error(&["approve", "--batch", "--token", &seen]),
        CHANGED,
    );
    assert_eq!(
        workspace.json(&["approve", "--batch", "--token", &token()])["tasks"],
        json!(["T001", "T002"])
    );
}

#[test]
fn cancel_names_only_its_own_task_while_another_is_being_stopped() {
    let worker = format!("trap '' TERM; echo >$AUTOPILOT_TASK_ID.ready; {UNTIL_RELEASED}");
    let workspace = unjudged("- [ ] T001 A\n- [ ] T002 B\n", 2, &worker, "");
    let _daemon = workspace.daemon();
    wait_until("both ignore the signal", || {
        ["T001.ready", "T002.ready"]
            .iter()
            .all(|name| workspace.path(name).exists())
    });
    assert_eq!(
        workspace.json(&["cancel", "T001"])["tasks"],
        json!(["T001"])
    );
    assert_eq!(
        workspace.json(&["cancel", "T002"])["tasks"],
        json!(["T002"])
    );
}

#[test]
fn a_persons_words_reach_their_worker_unchanged_and_stay_out_of_the_log_and_the_judges_prompts() {
    let judge = StandIn::new(&[("client", "retry_token", "revives")]);
    let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ASK));
    let workspace = Workspace::new("- [ ] T001 Give the client a retry_token\n", &config);
    workspace.run(&["decide", "The client takes retry_token = nextToken()"]);
    workspace.once();
    workspace.run(&["answer", "T001", CODE]);
    workspace.once();
    assert_has(workspace.prompt("r2"), CODE);
    assert_has(workspace.prompt("r2"), "retry_token = nextToken()");
    let prompts: String = judge.take().into_iter().map(|asked| asked.text).collect();
    for text in [prompts, workspace.run(&["logs"])] {
        assert!(
            text.contains("[redacted]") && !text.contains("Token()"),
            "{text}"
        );
    }
}

#[test]
fn an_output_file_is_shown_as_it_is_and_a_log_without_its_secrets() {
    let result = json!({"outcome": "done", "outputs": [{"type": "log", "path": "build.log"}]});
    let worker = format!(
        r#"cd "$AUTOPILOT_OUTPUTS"; printf '{CODE}\033[8m\n' >a.js; echo password=hunter22 >build.log
        echo '{result}' >"$AUTOPILOT_RESULT""#
    );
    let workspace = unjudged("- [ ] T001 A\n", 1, &worker, "");
    workspace.once();
    let _daemon = workspace.daemon();
    let page = Http::console(&workspace).get("/runs/r1").body;
    assert_has(&page, &format!("{CODE}␛[8m"));
    assert_has(&page, "password=[redacted]");
}

#[test]
fn a_decision_counts_the_subtasks_that_fall_with_their_parent() {
    let judge = StandIn::new(&[("colour schemes", "dark blue", "superseded")]);
    for (setting, has_daemon, action) in [
        ("", false, "close"),
        ("", true, "close"),
        ("on_stale = 'hold'", false, "hold"),
    ] {
        let workspace = Workspace::new(
            FAMILY,
            &format!("[gate]\nsettle = '0s'\n{setting}\n{}", judge.config()),
        );
        workspace.scan();
        let _daemon = if has_daemon {
            Some(workspace.daemon())
        } else {
            None
        };
        let decided = workspace.json(&["decide", "The page is dark blue, final."]);
        let expected = ["T-1", "T-2", "T-3"].map(|id| format!("{id} {action}"));
        assert_eq!(
            column(&decided["tasks"], &["id", "action"]),
            expected,
            "{setting} {has_daemon}"
        );
        assert_eq!(decided["unchecked_because"], Value::Null);
    }
}

#[test]
fn a_decision_that_no_judge_could_read_is_not_said_to_kill_nothing() {
    let judge = StandIn::tampering(&[], |_, _| "I would rather not".into());
    let workspace = Workspace::new(FAMILY, &judge.config());
    let printed = workspace.run(&["decide", "The page is dark blue, final."]);
    assert_has(
        &printed,
        "What it kills is not known.\nNo judge has compared it with 4 open tasks: the judge",
    );
    assert!(!printed.contains("0 tasks"), "{printed}");
}
