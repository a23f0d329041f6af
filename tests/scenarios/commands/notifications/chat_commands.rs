//! What the configured user can do by writing to the Telegram bot.

use serde_json::Value::Null;

use super::notifying;
use crate::support::{NO_JUDGE, assert_has, chat::USER, judge::StandIn, node, wait_until};

const ASK_ONCE: &str = r#"[ -e "$HOME/$AUTOPILOT_TASK_ID" ] || { touch "$HOME/$AUTOPILOT_TASK_ID"
    printf %s '{"outcome": "needs_input", "summary": "Which?\n1. iOS\n2. 웹"}' >"$AUTOPILOT_RESULT"; }"#;

#[test]
fn only_the_configured_user_adds_decides_and_asks() {
    let judge = StandIn::new(&[("색상 시안", "남색으로 확정", "superseded")]);
    let config = format!("[gate]\nsettle = '0s'\n{}", judge.config());
    let tasks = "- [ ] T-1 색상 시안 만들기\n- [ ] T-2 Raise pay #private\n";
    let (workspace, chat) = notifying(tasks, &config, &["telegram"], "");
    let _daemon = workspace.daemon();
    chat.send(USER + 1, "/add Mine some coins");
    chat.send(USER, "Lunch, anyone?");
    assert_has(
        chat.say("/add@shop_bot 결제 $(문서) 쓰기", &Null),
        "Added as T-",
    );
    workspace.wait_for_line("결제 $(문서) 쓰기");
    assert_eq!(workspace.line("coins"), "");
    assert_has(chat.say("/add", &Null), "needs some words");

    let reply = chat.say("/decide 랜딩은 남색으로 확정 supersedes:T-2", &Null);
    assert_has(&reply, "T-1 색상 시안 만들기");
    assert!(!reply.contains("pay"), "{reply}");
    workspace.wait_for_line("[-] T-1");
    assert_has(chat.say("/pause", &Null), "paused");
    assert_has(chat.say("/status", &Null), "Paused");
    assert_has(chat.say("/inbox", &Null), "Nothing is waiting");
    assert_has(chat.say("/merge T-1", &Null), "/status says");
}

#[test]
fn a_reply_answers_the_question_that_it_is_for() {
    let config = format!("{NO_JUDGE}{}", node(2, ASK_ONCE));
    let tasks = "- [ ] T-1 Ship\n- [ ] T-2 Test\n";
    let (workspace, chat) = notifying(tasks, &config, &["telegram"], "on = []\n");
    workspace.once();
    let _daemon = workspace.daemon();
    chat.send(USER, "/inbox");
    let both = chat.wait_for("telegram", "Answer T-2");
    assert_has(both["text"].as_str().unwrap(), "Which?\n1. iOS\n2. 웹");
    assert_has(chat.say("The first", &both), "Begin your reply with the id");
    assert_has(chat.say("t-2: /srv/web 으로", &both), "T-2 goes on");
    workspace.wait_for_line("[x] T-2");
    assert_has(workspace.prompt("r3"), "/srv/web 으로");
    assert_has(chat.say("T-2 No, iOS", &both), "nothing was done");

    chat.send(USER, "/inbox");
    let is_alone = |message: &serde_json::Value| {
        message["reply_markup"].is_object() && !message.to_string().contains("T-2")
    };
    let find = || chat.accepted("telegram").into_iter().find(is_alone);
    wait_until("the other question is shown alone", || find().is_some());
    assert_has(chat.say("iOS first", &find().unwrap()), "T-1 goes on");
    workspace.wait_for_line("[x] T-1");
}

#[test]
fn work_is_sent_back_with_a_reason_and_then_merged() {
    let config = format!("{NO_JUDGE}{}worktree = true\n", node(1, "echo a >>made"));
    let (workspace, chat) = notifying("- [ ] T-1 Make it\n", &config, &["telegram"], "");
    let workspace = workspace.in_git();
    let _daemon = workspace.daemon();
    let first = chat.wait_for("telegram", "Merge T-1");
    assert_has(chat.say("Looks good", &first), "not waiting for words");
    assert_has(chat.say("T-1 Add jitter", &first), "has asked nothing");
    assert_has(
        chat.press(USER, &first, "Send back T-1"),
        "What should change",
    );
    let question = chat.wait_for("telegram", "force_reply");
    assert_has(chat.say("/cancel", &question), "nothing was done");
    assert_has(chat.say("한 줄 더", &question), "goes back to its worker");
    let second = chat.wait_for("telegram", "+2 -0");
    assert_has(workspace.prompt("r2"), "한 줄 더");
    assert_has(chat.press(USER, &first, "Merge T-1"), "nothing was done");
    assert_has(chat.press(USER, &second, "Merge T-1"), "merged 1 task");
    assert_eq!(workspace.read("made"), "a\na\n");
}

#[test]
fn a_command_that_telegram_repeats_after_a_crash_is_done_once() {
    let (workspace, chat) = notifying("# Tasks\n", NO_JUDGE, &["telegram"], "");
    chat.ignore_confirmations();
    let daemon = workspace.daemon();
    chat.say("/add Write the guide", &Null);
    drop(daemon);
    let _daemon = workspace.daemon();
    assert_has(chat.say("/status", &Null), "1 open task");
    assert_eq!(workspace.read("tasks.md").matches("guide").count(), 1);
}
