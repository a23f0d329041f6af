//! What causes a notice, and that each cause is notified once.

mod buttons;
mod chat_commands;
mod sending;

use serde_json::Value;

use crate::flows::{SAY, default_flow, subflow};
use crate::support::{NO_JUDGE, Workspace, assert_has, chat::Chat, column, node};

const KINDS: [&str; 5] = ["telegram", "ntfy", "slack", "discord", "webhook"];
const STALE: &str = "- [ ] T001 Old plan\n- [x] T002 New plan supersedes:T001\n";

/// A workspace that notifies each of `kinds` at a stand-in. `more` follows the last `[[notify]]`
/// table.
fn notifying(tasks: &str, config: &str, kinds: &[&str], more: &str) -> (Workspace, Chat) {
    let workspace = Workspace::new(tasks, "");
    let chat = Chat::start();
    let tables: String = kinds
        .iter()
        .map(|kind| chat.table(&workspace, kind))
        .collect();
    workspace.configure(&format!("{config}{tables}{more}"));
    (workspace, chat)
}

/// The config of a node on which every task fails at its only attempt.
fn failing() -> String {
    format!("{NO_JUDGE}[retry]\nattempts = 1\n{}", node(1, "exit 1"))
}

/// Each notice that the webhook has received, as `topic task`.
fn sent_notices(chat: &Chat) -> Vec<String> {
    chat.accepted("webhook")
        .iter()
        .flat_map(|message| column(&message["notices"], &["topic", "task"]))
        .collect()
}

/// A message's text, in whichever field its service has it.
fn text(message: &Value) -> &str {
    ["text", "message", "content"]
        .iter()
        .find_map(|&field| message[field].as_str())
        .unwrap()
}

#[test]
fn an_alert_is_told_once_across_restarts_and_again_when_it_happens_again() {
    let (workspace, chat) = notifying(
        "- [ ] T001 Break\n- [ ] T002 Secret #private\n",
        &failing(),
        &["webhook"],
        "",
    );
    workspace.once();
    workspace.once();
    workspace.replace("T001 Break", "T001 Break it");
    workspace.once();
    assert_eq!(sent_notices(&chat), ["failed T001"]);
    workspace.output(&["retry", "T001"]);
    assert_eq!(sent_notices(&chat), ["failed T001", "failed T001"]);
}

#[test]
fn setting_the_clock_back_tells_nothing_again() {
    let (workspace, chat) = notifying("- [ ] T001 ~~Old~~\n", NO_JUDGE, &["webhook"], "");
    workspace.once();
    let database =
        rusqlite::Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap();
    let ahead =
        "UPDATE settings SET value = json_set(value, '$.latest', strftime('%FT%TZ', 'now', \
         '+1 hour'))
        WHERE name = 'clock'";
    database.execute(ahead, []).unwrap();
    assert_has(workspace.once(), "the clock has been set back");
    assert_eq!(sent_notices(&chat), ["closed T001"]);
}

#[test]
fn a_private_text_that_closes_a_task_is_not_quoted() {
    let tasks = "- [ ] T001 Old\n- [ ] T002 Older\n- [x] T003 Diary supersedes:T001 #private\n\
                 - [ ] T004 Diary supersedes:T002 #private\n";
    let (workspace, chat) = notifying(tasks, NO_JUDGE, &["webhook"], "");
    workspace.once();
    assert_eq!(sent_notices(&chat), ["closed T001", "closed T002"]);
    assert!(
        !Value::from(chat.accepted("webhook"))
            .to_string()
            .contains("Diary")
    );
}

#[test]
fn hundreds_of_closes_are_one_message_and_dry_runs_send_none() {
    let tasks: String = (100..400)
        .map(|id| format!("- [ ] T{id} ~~Idea {id}~~\n"))
        .collect();
    let (workspace, chat) = notifying(&tasks, NO_JUDGE, &["discord"], "");
    workspace.scan();
    workspace.run(&["run", "--once", "--dry-run"]);
    assert_eq!(chat.tries(), 0);
    workspace.once();
    assert_eq!(chat.tries(), 1);
    assert_has(
        text(&chat.accepted("discord")[0]),
        "Closed as stale: 290 more",
    );
}

#[test]
fn done_is_told_only_after_its_check_and_with_a_warning_if_the_list_cannot_show_it() {
    // While an archive can't be read no list is edited, whatever the permissions of whoever runs
    // this test.
    let check =
        r"case $AUTOPILOT_TASK_ID in T001) false;; T003) printf '\377\000' >>done.md;; esac";
    let verify = format!(
        "[verify]\ncommand = ['sh', '-c', {}]\n[retry]\nattempts = 1\n",
        toml::Value::from(check)
    );
    let config = format!("{NO_JUDGE}{verify}{}", node(1, ""));
    let (workspace, chat) = notifying(
        "- [ ] T001 Bad\n- [ ] T002 Good\n",
        &config,
        &["webhook"],
        "on = ['done']",
    );
    workspace.once();
    assert_eq!(sent_notices(&chat), ["done T002"]);
    assert!(!chat.accepted("webhook")[0].to_string().contains("Warning"));

    workspace.append("tasks.md", "- [ ] T003 Unrecorded\n");
    workspace.once();
    assert_has(workspace.line("T003"), "[~]");
    assert_has(
        text(&chat.accepted("webhook")[1]),
        "tasks.md does not show this yet",
    );
}

#[test]
fn what_blocks_every_task_is_told_once() {
    let judge = "[[judge]]\nkind = 'command'\ncommand = ['false']\nexam = false\n";
    let (workspace, chat) = notifying(
        "- [ ] T001 Wait\n",
        &format!("{judge}{}", node(1, "")),
        &["webhook"],
        "",
    );
    workspace.once();
    workspace.once();
    assert_eq!(sent_notices(&chat), ["blocked null"]);
    assert_has(
        text(&chat.accepted("webhook")[0]),
        "Dispatch is blocked: the judges",
    );
}

#[test]
fn the_digest_and_status_since_set_what_was_opened_against_what_was_closed() {
    let tasks = "- [x] T001 Long done\n- [ ] T002 Old plan HOLD\n- [ ] T003 Dropped HOLD\n";
    let (workspace, chat) = notifying(
        tasks,
        &format!("{NO_JUDGE}{}", node(1, "")),
        &["webhook"],
        "on = ['digest']",
    );
    workspace.once();
    workspace.replace("Old plan HOLD", "Old plan");
    workspace.replace("[ ] T003", "[-] T003");
    workspace.append(
        "tasks.md",
        "- [ ] T004 새 계획 supersedes:T002\n- [ ] T005 Diary #private\n",
    );
    workspace.once();
    let balance = "2 tasks opened, 3 closed (1 done, 1 stale, 1 cancelled)";
    assert_has(workspace.run(&["status", "--since", "1h"]), balance);
    assert_eq!(
        column(
            &workspace.json(&["status", "--since", "2020-01-01"])["stale"]["tasks"],
            &["id"]
        ),
        ["T002"]
    );
    assert_eq!(
        (
            workspace
                .output(&["status", "--since", "soon"])
                .status
                .code(),
            chat.tries()
        ),
        (Some(2), 0)
    );

    // This imitates a machine that has slept through several mornings.
    let mut store = autopilot::store::Store::open(&workspace.state().unwrap()).unwrap();
    store
        .write(|tx| {
            tx.update_channel_state("webhook", |route| {
                route.digested = Some(chrono::Utc::now() - chrono::Days::new(3))
            })
        })
        .unwrap();
    workspace.once();
    workspace.once();
    assert_eq!(sent_notices(&chat), ["digest null"]);
    let digest = chat.accepted("webhook").remove(0);
    assert_has(text(&digest), balance);
    assert_has(text(&digest), "Opened: T004 새 계획");
    assert!(!text(&digest).contains("Diary"));
}

#[test]
fn a_node_that_cannot_work_is_told_once_and_so_is_the_work_that_it_starves() {
    let other = "[[node]]\nname = 'desktop'\ncommand = ['no-such-worker']\n[dispatch]\n\
                 alert_after = '200ms'\n";
    let config = format!("{NO_JUDGE}{}{other}", node(1, ""));
    let (workspace, chat) = notifying("- [ ] T001 Train node:desktop\n", &config, &["webhook"], "");
    workspace.once();
    workspace.once();
    assert_eq!(sent_notices(&chat), ["node_lost null"]);
    assert_has(text(&chat.accepted("webhook")[0]), "Node lost: desktop");

    let _daemon = workspace.daemon();
    assert_has(text(&chat.wait_for("webhook", "Work is waiting")), "T001: ");
    assert_eq!(sent_notices(&chat), ["node_lost null", "starved null"]);
}

#[test]
fn each_question_is_told_once_with_the_command_that_answers_it() {
    let asks = format!(r#"{SAY}say '{{"outcome": "needs_input", "summary": "Which bucket?"}}'"#);
    let (workspace, chat) = notifying(
        "- [ ] T001 Upload\n",
        &format!("{NO_JUDGE}{}", node(1, &asks)),
        &["webhook"],
        "",
    );
    workspace.once();
    workspace.once();
    assert_has(
        text(&chat.accepted("webhook")[0]),
        "Which bucket?\n`autopilot answer T001 TEXT`",
    );
    workspace.run(&["answer", "T001", "the blue one"]);
    workspace.once();
    assert_eq!(sent_notices(&chat), ["question T001"; 2]);
}

#[test]
fn a_tripped_breaker_is_told_once() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";
    let config = failing() + "[dispatch]\nbreaker = 2\n";
    let (workspace, chat) = notifying(
        tasks,
        &config,
        &["webhook"],
        "on = ['node_lost', 'blocked']",
    );
    workspace.once();
    workspace.once();
    let messages = chat.accepted("webhook");
    assert_eq!(messages.len(), 1);
    assert_has(text(&messages[0]), "2 tasks failed in a row");
}

#[test]
fn the_notice_for_a_steps_approval_shows_what_the_step_would_be_given() {
    let worker = format!(
        r#"{SAY}echo 1 >"$AUTOPILOT_OUTPUTS/site.zip"; say '{{"summary": "Built 3 pages"}}'"#
    );
    let flow = default_flow(&["make", "ship"])
        + &subflow(
            "make",
            &["task"],
            "outputs = ['site.zip']\nwaiver = 'a person looks'",
        )
        + &subflow("ship", &["make"], "approve = true");
    let config = format!("{NO_JUDGE}{}{flow}", node(1, &worker));
    let (workspace, chat) = notifying("- [ ] T001 Release\n", &config, &["ntfy"], "");
    workspace.once();
    assert_has(
        text(&chat.accepted("ntfy")[0]),
        "Input: make (r1) Built 3 pages\nIt left: site.zip",
    );
}

#[test]
fn a_doubt_about_work_that_waits_for_a_reply_is_told_once() {
    let ask = r#"echo '{"outcome": "needs_input"}' >"$AUTOPILOT_RESULT""#;
    let (workspace, chat) = notifying(
        "- [ ] T001 Old plan\n",
        &format!("{NO_JUDGE}{}", node(1, ask)),
        &["webhook"],
        "",
    );
    workspace.once();
    workspace.append("tasks.md", "- [x] T002 New plan supersedes:T001\n");
    workspace.once();
    workspace.once();
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(sent_notices(&chat), ["question T001"; 2]);
    let doubt = chat.accepted("webhook").remove(1);
    for words in ["it may be dead now", "New plan", "`autopilot close T001`"] {
        assert_has(text(&doubt), words);
    }
}

#[test]
fn a_task_that_the_gate_doubts_is_told_once_with_its_commands() {
    let tasks = "- [ ] T-260501-01 Sketch alternative palettes\n\
                 - [x] T-260603-30 Drop the alternative palettes\n";
    let (workspace, chat) = notifying(tasks, NO_JUDGE, &["webhook"], "");
    workspace.once();
    workspace.once();
    assert_eq!(sent_notices(&chat), ["question T-260501-01"]);
    assert_has(
        text(&chat.accepted("webhook")[0]),
        "`autopilot keep T-260501-01` lets it go on",
    );
}
