//! `decide --from`, and the decisions that it proposes.

use serde_json::Value;

use crate::support::{
    Workspace, assert_has, column,
    judge::{Rule, StandIn},
    node,
};

const CHAT: &str = "Claude: Shall we drop the CSV export?\nUser: 아니. 랜딩은 남색으로 가자\n";
const RULES: &[Rule] = &[
    ("랜딩은 남색으로 확정한다", "남색으로 가자", "said"),
    ("The CSV export is dropped", "drop the CSV export", "said"),
    ("Instead, the colour is open", "다시 생각해 보자", "said"),
    ("색상 시안", "남색으로 확정", "superseded"),
    ("CSV export", "CSV export is dropped", "superseded"),
];

fn after_the_chat(judge: &StandIn) -> (Workspace, Value) {
    let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ""));
    let tasks = "- [ ] T-1 색상 시안 만들기\n- [ ] T-2 Fix the CSV export\n";
    let workspace = Workspace::new(tasks, &config);
    workspace.write("../chat.md", CHAT);
    let proposed = workspace.json(&["decide", "--from", "../chat.md"]);
    (workspace, proposed)
}

#[test]
fn a_proposal_holds_what_it_would_kill_and_closes_it_only_once_accepted() {
    let judge = StandIn::new(RULES);
    let (workspace, proposed) = after_the_chat(&judge);
    assert_eq!(proposed["unquoted"], 1);
    assert_eq!(column(&proposed["proposals"], &["id"]), ["proposal-1"]);
    assert_eq!(column(&proposed["proposals"][0]["holds"], &["id"]), ["T-1"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T-2"]);
    assert!(!workspace.prompt("r1").contains("남색"));
    assert_has(workspace.line("T-1"), "[ ]");
    assert!(!workspace.path("decision-log").exists());
    let inbox = workspace.run(&["inbox"]);
    assert_has(&inbox, "in chat.md: \"남색으로 가자\"\n  it holds T-1");
    assert!(!inbox.contains("DOUBT"));

    workspace.run(&["approve", "proposal-1"]);
    workspace.once();
    assert_has(workspace.line("[-] T-1"), "decision-log/");
    assert_eq!(workspace.started(), ["T-2"]);
}

#[test]
fn a_dismissed_proposal_lets_its_tasks_run_and_its_message_is_not_paid_for_again() {
    let judge = StandIn::new(RULES);
    let (workspace, _) = after_the_chat(&judge);
    assert_has(
        workspace.run(&["reject", "proposal-1"]),
        "no longer holds 1",
    );
    let mut again = workspace.command(&["decide", "--from", "-"]);
    again.stdin(std::fs::File::open(workspace.path("../chat.md")).unwrap());
    let printed = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert_has(printed, "(0 of them not read before). Judge: 0 calls");
    workspace.once();
    assert_eq!(workspace.started(), ["T-1", "T-2"]);
}

#[test]
fn a_later_message_takes_a_proposal_back() {
    let judge = StandIn::new(RULES);
    let (workspace, _) = after_the_chat(&judge);
    workspace.append("../chat.md", "Claude: OK\nUser: 색은 다시 생각해 보자\n");
    let proposed = workspace.json(&["decide", "--from", "../chat.md"]);
    assert_eq!(proposed["new_messages"], 1);
    let items = workspace.json(&["inbox"])["items"].take();
    assert_eq!(column(&items, &["title"]), ["Instead, the colour is open"]);
    assert_eq!(workspace.scan()[0], "T-1 fresh dispatch");
}

#[test]
fn a_proposal_revives_no_task_that_a_recorded_decision_has_killed() {
    let judge = StandIn::new(&[
        ("The export is back", "bring it back", "said"),
        ("CSV export", "is dropped", "superseded"),
        ("CSV export", "is back", "revives"),
    ]);
    let (workspace, _) = after_the_chat(&judge);
    workspace.write("decision-log/export.md", "# The export is dropped\n");
    workspace.write("../chat.md", "Let us bring it back");
    workspace.run(&["decide", "--from", "../chat.md"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T-1"]);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause_and_is_read_later() {
    let workspace = Workspace::new("- [ ] T-1 색상 시안 만들기\n", "");
    let error = || workspace.error(&["decide", "--from", "chat"]);
    assert_has(error(), "chat: No such file");
    workspace.write("chat", r#"{"name": "shop"}"#);
    assert_has(error(), "no messages were found");
    workspace.write("chat", CHAT);
    assert_has(error(), "no judge is configured");
    let judge = StandIn::new(RULES);
    workspace.configure(&format!("[gate]\ndaily_tokens = 10\n{}", judge.config()));
    assert_has(error(), "daily_tokens");
    workspace.configure("[[judge]]\nkind = 'command'\ncommand = ['echo', 'No']\nexam = false\n");
    assert_has(error(), "not the JSON");
    workspace.configure(&judge.config());
    assert_has(workspace.run(&["decide", "--from", "chat"]), "it holds T-1");
}
