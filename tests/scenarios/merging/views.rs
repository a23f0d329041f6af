//! What the inbox, `status`, `why` and the commands say about finished work.

use serde_json::json;

use super::{NEXT, OWN_FILE, chain, project};
use crate::support::{
    NO_JUDGE, Workspace, assert_has, chat::Chat, column, http::Http, node, wait_until,
};

#[test]
fn each_view_leads_to_the_merge() {
    let workspace = project(&chain(2), 1, OWN_FILE, "true");
    let ending = "autopilot/next holds 2 of 2 finished tasks.\n`autopilot merge --all` merges them, or `autopilot review` shows them first.\n";
    let report = workspace.once();
    assert!(report.ends_with(ending), "{report}");
    assert_has(
        workspace.run(&["status"]),
        "Next     autopilot/next holds 2 of 2 finished tasks\n",
    );
    assert_eq!(
        column(
            &workspace.json(&["inbox"])["items"],
            &["commands", "builds_on", "is_on_next"]
        ),
        [
            r#"["merge","approve","reject","close"] [] true"#,
            r#"["merge","approve","reject","close"] ["T001"] true"#
        ]
    );
    assert_has(workspace.run(&["why", "T002"]), "it builds on T001");
    assert_has(
        workspace.run(&["approve", "T001"]),
        "its work is NOT merged; `autopilot merge T001` merges it",
    );
    workspace.run(&["merge", "T001"]);
    assert_eq!(workspace.json(&["why", "T002"])["builds_on"], json!([]));
    let next = &workspace.json(&["status"])["next"];
    assert_eq!(column(next, &["tasks", "finished"]), [r#"["T002"] 1"#]);
}

#[test]
fn dropped_work_leaves_at_once_with_no_daemon_no_agent_and_no_check() {
    let tasks = format!("{}- [ ] T004 Apart\n- [ ] T005 Alone\n", chain(3));
    let workspace = project(&tasks, 1, OWN_FILE, "true");
    workspace.once();
    workspace.append("tasks.md", "- [ ] T006 Later\n");
    let spent = || (workspace.started().len(), workspace.checks());
    let before = spent();

    let closed = workspace.run(&["close", "T001"]);
    assert_has(&closed, "The finished work of T002, T003 was built on it");
    assert_has(&closed, "autopilot/next is without T001, T002, T003, T005;");
    assert_eq!(workspace.tasks_on(NEXT), ["T004"]);
    assert_has(
        workspace.run(&["status"]),
        "holds 1 of 4 finished tasks; a check is due",
    );
    let items = workspace.json(&["inbox"])["items"].take();
    let mut items = items.as_array().unwrap().iter();
    let item = items.find(|item| item["id"] == "T002").unwrap();
    assert_eq!(item["commands"], json!(["approve", "reject", "close"]));
    assert!(item["merge"].is_null());

    workspace.run(&["keep", "T001"]);
    assert_eq!(workspace.tasks_on(NEXT).len(), 5);
    let rejected = workspace.run(&["reject", "T002", "--reason", "More"]);
    assert_has(rejected, "The finished work of T003 was built on it");
    let left = workspace.tasks_on(NEXT).join(" ");
    assert!(
        left.starts_with("T001") && !left.contains("T002") && !left.contains("T003"),
        "{left}"
    );
    workspace.run(&["decide", "No first step supersedes:T001"]);
    assert!(!workspace.tasks_on(NEXT).contains(&"T001".into()));
    assert_eq!(spent(), before);
}

#[test]
fn a_branch_that_cannot_be_moved_is_warned_of() {
    let workspace = project(&chain(1), 1, OWN_FILE, "true");
    workspace.once();
    workspace.git(&["worktree", "add", "../look", NEXT]);
    let closed = workspace.run(&["close", "T001"]);
    assert_has(&closed, "Do not merge autopilot/next, which still has T001");
    assert_has(&closed, "is checked out in");
    assert_has(workspace.run(&["status"]), "still the dropped T001");
}

#[test]
fn work_whose_merge_was_undone_offers_keep() {
    let workspace = project(&chain(1), 1, OWN_FILE, "true");
    workspace.once();
    workspace.run(&["merge", "--all"]);
    workspace.git(&["revert", "--no-edit", "-m", "1", "main"]);
    workspace.once();
    assert_has(
        workspace.run(&["inbox"]),
        "next: `autopilot keep T001` lets",
    );
    workspace.run(&["keep", "T001"]);
    assert_has(workspace.run(&["inbox"]), "next: `autopilot merge T001`");
}

#[test]
fn a_red_main_branch_is_one_item_and_one_notice() {
    let chat = Chat::start();
    let check = "if [ -e broken ]; then echo 'Error: broken'; echo 'Node.js v20'; exit 1; fi";
    let work = format!("{OWN_FILE}; [ $AUTOPILOT_TASK_ID != T004 ] || rm broken");
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let workspace = project(tasks, 3, &work, check);
    workspace.append("config/autopilot.toml", &chat.table(&workspace, "webhook"));
    workspace.commit_file("broken", "");
    workspace.once();
    workspace.once();
    let inbox = workspace.json(&["inbox"]);
    assert_eq!(column(&inbox["red_main"], &["error"]), ["Error: broken"]);
    assert_eq!(inbox["items"], json!([]));
    assert_eq!(workspace.json(&["status"])["inbox"], 1);
    assert_has(workspace.run(&["inbox"]), "`autopilot dispatch ID`");
    assert_eq!(chat.accepted("webhook").len(), 1);
    chat.wait_for("webhook", "fails its check: Error: broken");

    workspace.append("tasks.md", "- [ ] T004 Fix the build\n");
    workspace.once();
    let red = &workspace.json(&["inbox"])["red_main"][0];
    assert_eq!(red["repair"], "T004");
    let notices = json!(chat.accepted("webhook")).to_string();
    assert_eq!(notices.matches("\"blocked\"").count(), 1, "{notices}");
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    // A daemon that starts checks the main branch again.
    wait_until("the console names the repair", || {
        let page = http.get("/inbox").body;
        page.contains("mends it, so run <code>autopilot merge T004</code>")
    });
    workspace.run(&["merge", "T004"]);
    wait_until("the item has gone", || {
        workspace.json(&["inbox"])["red_main"] == json!([])
    });
}

#[test]
fn a_task_that_comes_after_a_cancelled_one_is_in_the_inbox() {
    let workspace = Workspace::new(&chain(3), &format!("{NO_JUDGE}{}", node(1, "true")));
    workspace.run(&["close", "T001"]);
    let items = || column(&workspace.json(&["inbox"])["items"], &["id", "kind"]);
    assert_eq!(items(), ["T002 dependency"]);
    assert_has(
        workspace.run(&["inbox"]),
        "`autopilot keep T001` brings T001 back; or `autopilot close T002`",
    );
    workspace.replace(" after:T001", "");
    assert!(items().is_empty());
}

#[test]
fn doctor_finds_a_git_that_is_too_old() {
    let workspace = project(&chain(1), 1, OWN_FILE, "true");
    let doctor = || String::from_utf8(workspace.output(&["doctor"]).stdout).unwrap();
    assert!(!doctor().contains("too old"));
    workspace.script(
        "../home/bin/git",
        "[ \"$1\" = version ] || PATH=/usr/bin:/bin exec git \"$@\"\n\
         echo 'git version 2.37.1 (Apple Git-137.1)'",
    );
    assert_has(doctor(), "version 2.37 is too old");
}
