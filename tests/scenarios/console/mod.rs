//! The JSON API.

mod access;
pub mod browser;
mod browser_actions;
mod browser_navigation;
mod browser_runs;
mod browser_state;
mod faults;
mod stale_views;

use serde_json::{Value, json};

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, http::Http, judge::StandIn, node,
    wait_until,
};

#[test]
fn runs_are_paged_filtered_and_searched_and_read_as_in_the_terminal() {
    let tasks =
        "- [ ] T-1 결제를 고치기\n- [ ] T-2 Repair the exporter\n- [ ] T-3 결제 문서 쓰기\n";
    let config = format!(
        "{NO_JUDGE}[retry]\nattempts = 1\n{}",
        node(1, "[ $AUTOPILOT_TASK_ID != T-2 ]")
    );
    let workspace = Workspace::new(tasks, &config);
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let found = |query: &str| {
        column(
            &http.get(&format!("/api/runs?{query}")).json()["runs"],
            &["task"],
        )
        .join(" ")
    };
    let first = http.get("/api/runs?limit=2").json();
    assert_eq!(
        (column(&first["runs"], &["task"]).join(" "), &first["total"]),
        ("T-3 T-2".into(), &json!(3))
    );
    assert_eq!(first["runs"][0], workspace.json(&["runs"])["runs"][2]);
    assert_eq!(found(&format!("before={}", first["next"])), "T-1");
    for (query, expected) in [
        ("q=결제", "T-3 T-1"),
        ("q=결제+문", "T-3"),
        ("q=EXPORT", "T-2"),
        ("q=t-1", "T-1"),
        ("status=failed", "T-2"),
        ("status=running", ""),
        ("type=check", ""),
        ("q=%22+OR+status:failed+(*%00", ""),
    ] {
        assert_eq!(found(query), expected, "{query}");
    }
    for (path, status) in [
        ("runs?limit=0", 400),
        ("runs?status=odd", 400),
        ("runs/r9", 404),
        ("days?days=91", 400),
    ] {
        assert_eq!(http.get(&format!("/api/{path}")).status, status, "{path}");
    }
    assert_has(
        http.get("/metrics").body,
        "autopilot_runs{status=\"failed\"} 1\n",
    );
    assert_eq!(http.get("/api/days?days=1").json()["days"][0]["done"], 2);
}

#[test]
fn gate_passes_and_probes_stand_in_the_timeline_in_the_form_of_runs() {
    let probe = "[[probe]]\nname = 'db'\ndescription = 'The database is up'\n\
                 command = ['sh', '-c', 'exit 7']\n";
    let judge = StandIn::new(&[]);
    let workspace = Workspace::new(
        "- [ ] T-1 work\n",
        &format!("{probe}{}{}", judge.config(), node(1, "true")),
    );
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let timeline = http.get("/api/timeline").json()["runs"].take();
    assert_eq!(
        column(&timeline, &["type", "status"]),
        ["work completed", "gate completed", "probe failed"]
    );
    assert!(
        timeline[2]
            .as_object()
            .unwrap()
            .keys()
            .all(|field| timeline[0].get(field).is_some())
    );
    assert_eq!(
        http.get(&format!(
            "/api/runs/{}",
            timeline[2]["id"].as_str().unwrap()
        ))
        .json(),
        timeline[2]
    );
    assert_eq!(http.get("/api/runs").json()["total"], 1);
    assert_eq!(workspace.json(&["timeline"])["runs"], timeline);
    assert_has(workspace.run(&["timeline", "db"]), "probe   failed");
}

#[test]
fn every_view_shows_the_same_progress_and_the_log_is_read_on_from_where_it_stopped() {
    let worker = format!(
        r#"echo '3/10 resizing' >"$AUTOPILOT_RUN_DIR/progress"; {UNTIL_RELEASED}; echo end"#
    );
    let workspace = Workspace::new(
        "- [ ] T-1 work\n",
        &format!("{NO_JUDGE}{}", node(2, &worker)),
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    let http = Http::console(&workspace);
    let progress = json!({"current": 3, "total": 10, "label": "resizing"});
    wait_until("it has printed", || {
        http.get("/api/runs/r1/log").json()["output"] != ""
    });
    assert_eq!(http.get("/api/runs/r1").json()["progress"], progress);
    assert_eq!(
        workspace.json(&["status"])["running"][0]["progress"],
        progress
    );
    assert_eq!(
        http.get("/api/status").json()["nodes"],
        workspace.json(&["status"])["nodes"]
    );
    assert_has(
        http.get("/nodes").body,
        "None of 1 open task is ready for it",
    );

    let start = http.get("/api/runs/r1/log?from=0").json();
    workspace.release();
    workspace.wait_for_line("[x] T-1");
    let rest = http
        .get(&format!("/api/runs/r1/log?from={}", start["next"]))
        .json();
    let text = |log: &Value| log["output"].as_str().unwrap().to_owned();
    assert_eq!(
        text(&start) + &text(&rest),
        workspace.run(&["logs", "r1", "-n", "100000"])
    );
    assert_eq!(
        (&start["more"], &rest["more"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn an_approval_is_for_the_words_that_were_shown_and_is_used_once() {
    let judge = StandIn::new(&[("drop", "", "risky")]);
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}",
        judge.config(),
        node(1, "true")
    );
    let workspace = Workspace::new("- [ ] T-1 drop the test table\n", &config);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let waiting = |words: &str| {
        let mut item = Value::Null;
        wait_until("it waits for approval", || {
            item = http.get("/api/inbox").json()["items"][0].clone();
            item["title"]
                .as_str()
                .is_some_and(|title| title.contains(words))
        });
        item
    };
    let seen = waiting("test");
    workspace.replace("test table", "orders table");
    let current = waiting("orders");
    assert_eq!(http.post("/api/approve", json!({"id": "T-1"})).status, 422);
    assert_eq!(
        http.post("/api/approve", json!({"id": "T-1", "token": seen["token"]}))
            .status,
        409
    );
    let stale_close = http.post(
        "/api/close",
        json!({"id": format!("T-1@{}", seen["revision"].as_str().unwrap())}),
    );
    assert_has(stale_close.body, "has been edited since you saw it");
    assert!(workspace.started().is_empty());

    let approve = || {
        http.post(
            "/api/approve",
            json!({"id": "T-1", "token": current["token"]}),
        )
        .status
    };
    assert_eq!(approve(), 200);
    workspace.wait_for_line("[x] T-1");
    assert_eq!((approve(), workspace.started().len()), (409, 1));
}

#[test]
fn a_preview_leaves_no_trace_but_its_cost_and_the_decision_then_does_what_it_showed() {
    let judge = StandIn::new(&[("colour schemes", "dark blue", "superseded")]);
    let tasks = "- [ ] T-1 draft colour schemes\n- [ ] T-2 write the changelog\n";
    let workspace = Workspace::new(tasks, &format!("[gate]\nsettle = '0s'\n{}", judge.config()));
    workspace.scan();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let words = json!({"text": "The page is dark blue, final."});
    let before = http.get("/api/tasks").json();
    let calls = judge.calls();
    let preview = http.post("/api/preview", words.clone()).json();
    assert_eq!(
        column(&preview["tasks"], &["id", "verdict"]),
        ["T-1 superseded"]
    );
    assert_eq!(
        preview["tasks"][0]["evidence"][0]["record"],
        "this decision"
    );
    assert_eq!(
        (http.get("/api/tasks").json(), workspace.read("tasks.md")),
        (before, tasks.into())
    );
    assert!(!workspace.path("decision-log").exists() && judge.calls() > calls);
    assert_eq!(
        http.get("/api/status").json()["judges"]["today"]["calls"],
        judge.calls()
    );

    assert_eq!(
        column(&http.post("/api/decide", words).json()["tasks"], &["id"]),
        ["T-1"]
    );
    workspace.wait_for_line("[-] T-1");
    let cited = http.get("/api/tasks?closed=true").json()["tasks"][0]["records"][0].take();
    assert_eq!(cited["before"], "The page is ");
    let stale = || http.get("/api/days?days=1").json()["days"][0]["stale"].take();
    assert_eq!(stale(), 1);
    http.post("/api/keep", json!({"id": "T-1"})).json();
    assert_eq!(stale(), 0);
}

#[test]
fn the_console_follows_the_daemon_to_a_new_config() {
    let workspace = Workspace::new("- [ ] T-1 work HOLD\n", NO_JUDGE);
    let daemon = workspace.daemon();
    let http = Http::console(&workspace);
    assert_has(http.get("/").body, "closes stale tasks");
    workspace.configure(&format!("{NO_JUDGE}on_stale = 'hold'\n"));
    daemon.wait_for("reloaded");
    assert_has(http.get("/").body, "holds stale tasks");
}

#[test]
fn a_task_is_claimed_renewed_and_reported_on_once() {
    let config = format!("{NO_JUDGE}[[node]]\nname = 'agent'\nkind = 'pull'\n");
    let workspace = Workspace::new("- [ ] T-1 write the changelog\n", &config);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let claim = http.post("/api/claim", json!({})).json()["claim"].take();
    assert_has(claim["prompt"].as_str().unwrap(), "write the changelog");
    assert_eq!(http.get("/api/nodes").json()["nodes"][0]["busy"], 1);
    assert_eq!(
        http.post("/api/claim", json!({"node": "agent"})).json()["claim"],
        Value::Null
    );
    http.post("/api/renew", json!({"run": claim["run"]})).json();
    let report = || {
        http.post(
            "/api/report",
            json!({"run": claim["run"], "result": {"outcome": "done"}}),
        )
        .status
    };
    assert_eq!((report(), report()), (200, 409));
    workspace.wait_for_line("[x] T-1");
}
