//! `merge` and `diff` through the API and the console.

use reqwest::Method;
use serde_json::json;

use super::{OWN_FILE, chain, project};
use crate::support::{assert_has, http::Http, wait_until};

#[test]
fn work_is_shown_and_merged_as_in_the_terminal() {
    let workspace = project(&chain(4), 1, OWN_FILE, "true");
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let diff = |query: &str| http.get(&format!("/api/diff?{query}")).json();
    assert_eq!(diff(""), workspace.json(&["diff"]));
    assert_eq!(
        diff("id=T002&own=true&stat=true"),
        workspace.json(&["diff", "T002", "--own", "--stat"])
    );
    assert_has(http.get("/inbox").body, "<form data-command=\"merge\">");

    let token = &http.get("/api/inbox").json()["items"][1]["token"];
    let merge = |body| http.post("/api/merge", body);
    let stale = merge(json!({"id": "T001", "token": token}));
    assert_eq!(stale.status, 409);
    assert_has(stale.body, "stale_token");
    let merged = merge(json!({"id": "T002", "token": token})).json();
    assert_eq!(merged["tasks"], json!(["T001", "T002"]));
    assert_eq!(
        merge(json!({"ids": ["T003"]})).json()["tasks"],
        json!(["T003"])
    );
    assert_eq!(merge(json!({"all": true})).json()["tasks"], json!(["T004"]));
    assert_eq!(workspace.tasks_on("main").len(), 4);
    workspace.wait_for_line("[x] T004");
    assert_has(merge(json!({"all": true})).body, "nothing_to_merge");
}

#[test]
fn a_request_that_is_unclear_or_not_signed_merges_nothing() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    for (body, status) in [
        (json!({}), 400),
        (json!({"ids": []}), 400),
        (json!({"id": "T001", "all": true}), 400),
        (json!({"all": true, "token": "a"}), 400),
        (json!({"ids": ["T001", "T002"], "token": "a"}), 400),
        (json!({"all": true, "force": true}), 422),
        (json!({"id": "T009"}), 404),
    ] {
        assert_eq!(
            http.post("/api/merge", body.clone()).status,
            status,
            "{body}"
        );
    }
    let unsigned = http.bare(Method::POST, "/api/merge");
    assert_eq!(http.send(unsigned.json(&json!({"all": true}))).status, 401);
    assert_eq!(http.send(http.bare(Method::GET, "/api/diff")).status, 401);
    assert_eq!(http.get("/api/diff?own=true").status, 400);
    assert!(workspace.tasks_on("main").is_empty());
}

#[test]
fn other_requests_are_answered_while_a_merge_waits_for_its_check() {
    let check = "if [ -e T003.txt ] && [ -e T001.txt ] && [ ! -e T002.txt ]; then touch ~/waiting; \
        until [ -e ~/go ]; do sleep 0.05; done; fi";
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let workspace = project(tasks, 1, OWN_FILE, check);
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let other = Http::console(&workspace);
    let merge =
        std::thread::spawn(move || other.post("/api/merge", json!({"ids": ["T001", "T003"]})));
    wait_until("the check runs", || {
        workspace.home().join("waiting").exists()
    });
    assert_eq!(http.get("/api/status").json()["inbox"], 3);
    workspace.write("../home/go", "");
    assert_eq!(
        merge.join().unwrap().json()["tasks"],
        json!(["T001", "T003"])
    );
}
