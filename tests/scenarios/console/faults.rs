//! The console and the API with bad text, damaged files and untidy workers.

use serde_json::{Value, json};

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, http::Http, node, wait_until,
};

const TASK: &str = "- [ ] T-1 work\n";

fn with_worker(script: &str) -> Workspace {
    Workspace::new(
        TASK,
        &format!("{NO_JUDGE}[retry]\nattempts = 1\n{}", node(1, script)),
    )
}

#[test]
fn text_that_would_damage_a_file_is_refused_as_a_bad_request() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    for command in ["/api/add", "/api/decide", "/api/preview"] {
        for text in [
            "a\0b",
            "a\u{1b}[2Jb",
            "a\rb",
            "a\n<<<<<<< HEAD\nb",
            "a\n>>>>>>> main",
            " ",
        ] {
            assert_eq!(
                http.post(command, json!({"text": text})).status,
                400,
                "{command} {text:?}"
            );
        }
        assert_eq!(http.post(command, json!(["words"])).status, 400);
    }
    assert_has(workspace.error(&["add", "a\u{7}b"]), "U+0007");
    assert!(workspace.read("tasks.md") == TASK && !workspace.path("decision-log").exists());
    http.post("/api/add", json!({"text": "shift a << b\r\nand\tmore"}))
        .json();
    assert_has(http.get("/?status=x").body, "bad parameter: status");
    assert_has(http.get("/api/runs/r9/log").body, "`autopilot runs`");
}

#[test]
fn a_refusal_has_its_own_reason_and_a_hint() {
    let workspace = Workspace::new("- [x] T-1 work\n", NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let error = |command: &str, body: Value| {
        let answer = http.post(command, body);
        let reply: Value = serde_json::from_str(&answer.body).unwrap();
        (answer.status, reply["error"].clone())
    };

    let closed = json!({
        "code": "refused",
        "reason": "task_closed",
        "message": "T-1 is closed; `autopilot keep T-1` reopens it",
        "hint": "`autopilot keep T-1` reopens it",
    });
    assert_eq!(error("/api/retry", json!({"id": "T-1"})), (409, closed));

    let empty = json!({
        "code": "bad_request",
        "reason": "empty_text",
        "message": "a task needs some words",
        "hint": "give some words",
    });
    assert_eq!(error("/api/add", json!({"text": " "})), (400, empty));

    let (status, unknown) = error("/api/keep", json!({"id": "T-9"}));
    assert_eq!(status, 404);
    assert_eq!(unknown["code"], "not_found");
    assert_eq!(unknown["reason"], "unknown_id");

    let (_, malformed) = error("/api/keep", json!({"name": "T-1"}));
    assert_eq!(malformed["code"], "bad_request");
    assert_eq!(malformed.get("reason"), Some(&Value::Null));
    assert_eq!(malformed.get("hint"), Some(&Value::Null));
}

#[test]
fn a_link_or_a_pipe_in_a_runs_folder_is_neither_read_nor_waited_on() {
    for plant in [r#"ln -s "$HOME/outside""#, "mkfifo"] {
        let names = "output earlier cut progress facts result.json exit stopped lease route lock";
        let script = format!(
            r#"(cd "$AUTOPILOT_RUN_DIR"; for name in {names}; do rm -f $name; {plant} $name; done)
            echo >planted; {UNTIL_RELEASED}"#
        );
        let workspace = with_worker(&script);
        let outside = "1/2 elsewhere\n";
        std::fs::write(workspace.home().join("outside"), outside).unwrap();
        let _daemon = workspace.daemon();
        wait_until("they are in place", || workspace.path("planted").exists());
        let http = Http::console(&workspace);
        assert_eq!(http.get("/api/runs/r1/log").json()["output"], "");
        assert!(!http.get("/runs/r1").body.contains("elsewhere"));
        workspace.release();
        workspace.wait_for_line("[?] T-1");
        assert_has(
            workspace.reason("T-1"),
            "`result.json` is not a regular file",
        );
        assert_eq!(
            std::fs::read_to_string(workspace.home().join("outside")).unwrap(),
            outside
        );
    }
}

#[test]
fn an_unreadable_list_is_named_as_the_cause_and_a_job_can_still_be_cancelled() {
    let workspace = with_worker(UNTIL_RELEASED);
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    workspace.wait_for_line("[~] T-1");
    workspace.append("tasks.md", "\0");
    let http = Http::console(&workspace);
    for command in ["close", "keep", "retry", "recover", "reject"] {
        let answer = http.post(&format!("/api/{command}"), json!({"id": "T-1"}));
        assert!(
            answer.status == 409 && answer.body.contains("bad_file") && answer.body.contains("NUL"),
            "{answer:?}"
        );
    }
    let page = http.get("/gate").body;
    assert!(page.contains(">Blocked<") && page.contains("No task can be shown"));
    http.post("/api/cancel", json!({"id": "T-1"})).json();
    wait_until("it has stopped", || workspace.runs() == ["T-1 cancelled"]);
}

#[test]
fn a_run_shows_the_approval_that_let_it_start_everywhere() {
    let config = format!(
        "{NO_JUDGE}[approval]\nwords = ['work']\n{}",
        node(1, "true")
    );
    let workspace = Workspace::new(&format!("{TASK}- [ ] T-2 rest\n"), &config);
    workspace.once();
    workspace.run(&["approve", "T-1"]);
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let runs = workspace.json(&["runs"])["runs"].take();
    assert_eq!(runs[0]["approvals"], json!([]));
    assert_eq!(column(&runs[1]["approvals"], &["kind"]), ["start"]);
    assert_eq!(
        http.get("/api/runs/r2").json()["approvals"],
        runs[1]["approvals"]
    );
    assert_eq!(
        http.get("/api/runs").json()["runs"][0]["approvals"],
        runs[1]["approvals"]
    );
    assert_has(http.get("/runs/r2").body, "Approved");
}

#[test]
fn what_a_run_left_is_shown_in_its_own_words_beside_a_file_that_is_too_large() {
    let result = json!({
        "outcome": "needs_input",
        "summary": "Is Vec<T> right?",
        "outputs": [{"type": "log", "path": "long"}],
        "decisions": {"db": "Use SQLite"},
    });
    let workspace = with_worker(&format!(
        r#"cd "$AUTOPILOT_OUTPUTS"; head -c 17000000 /dev/zero >big; seq 20000 >long; echo '{result}' >"$AUTOPILOT_RESULT""#
    ));
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let run: Value = http.get("/api/runs/r1").json();
    assert_eq!(
        (&run["files"], &run["files_refused"]),
        (&json!(["long"]), &json!(["big"]))
    );
    assert_eq!(
        ["long", "big"].map(|name| http.get(&format!("/api/runs/r1/files/{name}")).status),
        [200, 409]
    );
    for words in ["db: Use SQLite", "19999\n20000", "Not offered"] {
        assert_has(http.get("/runs/r1").body, words);
    }
    assert_eq!(http.get("/api/inbox").json()["items"][0]["run"], "r1");
    assert_has(http.get("/inbox").body, "href=\"/runs/r1\"");
    assert_eq!(workspace.reason("T-1"), "its worker asks: Is Vec<T> right?");
}
