//! Notices, from what causes them to their receipt.

use serde_json::{Value, json};

use crate::flows::{SAY, default_flow, subflow};
use crate::support::{
    NO_JUDGE, Workspace, assert_has,
    chat::{Chat, SECRET, USER},
    column,
    judge::StandIn,
    node, wait_until,
};

const KINDS: [&str; 5] = ["telegram", "ntfy", "slack", "discord", "webhook"];
const STALE: &str = "- [ ] T001 Old plan\n- [x] T002 New plan supersedes:T001\n";

/// `more` follows the last `[[notify]]` table.
fn notifying(tasks: &str, config: &str, kinds: &[&str], more: &str) -> (Workspace, Chat) {
    let (workspace, chat) = (Workspace::new(tasks, ""), Chat::start());
    let tables: String = kinds
        .iter()
        .map(|kind| chat.table(&workspace, kind))
        .collect();
    workspace.configure(&format!("{config}{tables}{more}"));
    (workspace, chat)
}

fn failing() -> String {
    format!("{NO_JUDGE}[retry]\nattempts = 1\n{}", node(1, "exit 1"))
}

fn told(chat: &Chat) -> Vec<String> {
    chat.accepted("webhook")
        .iter()
        .flat_map(|message| column(&message["notices"], &["topic", "task"]))
        .collect()
}

fn text(message: &Value) -> &str {
    ["text", "message", "content"]
        .iter()
        .find_map(|&field| message[field].as_str())
        .unwrap()
}

#[test]
fn each_service_gets_text_that_fits_calls_no_one_and_holds_no_secret() {
    let title = format!(
        "<!channel> @everyone **굵게** [a](b) ghp_{} {}",
        "a1".repeat(12),
        "한글😀".repeat(2000)
    );
    let (workspace, chat) = notifying(&format!("- [ ] T001 {title}\n"), &failing(), &KINDS, "");
    workspace.once();
    let [telegram, ntfy, slack, discord, webhook] =
        KINDS.map(|kind| chat.accepted(kind).pop().expect(kind));
    for message in [&telegram, &ntfy, &slack, &discord, &webhook] {
        assert_has(text(message), "Failed for good: T001");
        assert_has(text(message), "…\n");
        assert!(!message.to_string().contains("ghp"), "{message}");
    }
    assert!(telegram.get("parse_mode").is_none() && !text(&telegram).contains("@everyone"));
    assert_has(text(&slack), "&lt;!channel&gt;");
    assert_has(text(&discord), r"\*\*굵게\*\* \[a\](b)");
    assert_eq!(
        (&slack["mrkdwn"], &discord["allowed_mentions"]),
        (&json!(false), &json!({"parse": []}))
    );
    assert_eq!(chat.tries(), 5);
}

#[test]
fn an_episode_is_told_once_across_restarts_and_again_when_it_happens_again() {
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
    assert_eq!(told(&chat), ["failed T001"]);
    workspace.output(&["retry", "T001"]);
    assert_eq!(told(&chat), ["failed T001", "failed T001"]);
}

#[test]
fn setting_the_clock_back_tells_nothing_again() {
    let (workspace, chat) = notifying("- [ ] T001 ~~Old~~\n", NO_JUDGE, &["webhook"], "");
    workspace.once();
    let database =
        rusqlite::Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap();
    let ahead = "UPDATE settings SET value = json_set(value, '$.latest', strftime('%FT%TZ', 'now', '+1 hour'))
        WHERE name = 'clock'";
    database.execute(ahead, []).unwrap();
    assert_has(workspace.once(), "the clock has been set back");
    assert_eq!(told(&chat), ["closed T001"]);
}

#[test]
fn a_private_text_that_closes_a_task_is_not_quoted() {
    let tasks = "- [ ] T001 Old\n- [ ] T002 Older\n- [x] T003 Diary supersedes:T001 #private\n- [ ] T004 Diary supersedes:T002 #private\n";
    let (workspace, chat) = notifying(tasks, NO_JUDGE, &["webhook"], "");
    workspace.once();
    assert_eq!(told(&chat), ["closed T001", "closed T002"]);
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
fn a_notice_is_kept_until_its_receipt_and_no_error_shows_the_address() {
    let (workspace, chat) = notifying(STALE, NO_JUDGE, &["slack"], "");
    chat.script(500, "", format!("no route for /slack/{SECRET}"));
    chat.script(200, "", "<html>Sign in to the network</html>");
    let printed =
        [(); 2].map(|()| String::from_utf8(workspace.output(&["run", "--once"]).stderr).unwrap());
    assert_has(&printed[0], "answered 500");
    let doctor = String::from_utf8(workspace.output(&["doctor"]).stdout).unwrap();
    assert_has(
        &doctor,
        "gave no receipt; check the `kind` and the address; 1 notice waiting",
    );
    assert_eq!(chat.tries(), 2);

    workspace.once();
    workspace.once();
    assert_eq!((chat.tries(), chat.accepted("slack").len()), (3, 1));
    let log = workspace.run(&["logs"]);
    assert_eq!(
        (
            log.matches("notices are kept").count(),
            log.matches("delivering again").count()
        ),
        (1, 1)
    );
    assert!(![printed.concat(), doctor, log].concat().contains(SECRET));
}

#[test]
fn a_429_is_obeyed_in_each_services_form_and_across_restarts() {
    for (kind, header, body) in [
        (
            "telegram",
            "",
            json!({"ok": false, "parameters": {"retry_after": 3600}}),
        ),
        ("discord", "", json!({"retry_after": 3600.5})),
        ("slack", "3600", json!("rate_limited")),
        ("ntfy", "", json!({"code": 42901})),
    ] {
        let (workspace, chat) = notifying(STALE, NO_JUDGE, &[kind], "");
        chat.script(429, header, body);
        workspace.once();
        workspace.once();
        assert_eq!(chat.tries(), 1, "{kind}");
    }
    let (workspace, chat) = notifying(STALE, NO_JUDGE, &["discord"], "");
    chat.script(429, "", json!({"retry_after": 0.25}));
    workspace.once();
    assert_eq!((chat.tries(), chat.accepted("discord").len()), (2, 1));
}

#[test]
fn a_message_that_is_refused_goes_without_its_text_and_holds_up_no_other() {
    let (workspace, chat) = notifying(STALE, NO_JUDGE, &["discord"], "");
    chat.script(400, "", json!({"message": "Message was blocked"}));
    workspace.once();
    assert_has(
        text(&chat.accepted("discord")[0]),
        "Closed as stale (the text was refused)",
    );
}

#[test]
fn a_service_that_never_answers_holds_up_no_task() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (workspace, _) = notifying(
        STALE,
        &format!("{NO_JUDGE}{}", node(1, "")),
        &["webhook"],
        "",
    );
    workspace.write(
        "webhook.secret",
        format!("http://{}/", silent.local_addr().unwrap()),
    );
    let daemon = workspace.daemon();
    let _open = silent.accept().unwrap();
    workspace.append("tasks.md", "- [ ] T003 Go on\n");
    workspace.wait_for_line("[x] T003");
    assert!(
        !daemon.printed().contains("can't be reached"),
        "the request had ended before the task ran"
    );
    assert!(daemon.terminate());
}

#[test]
fn done_is_told_only_after_its_check_and_with_a_warning_if_the_list_cannot_show_it() {
    // While an archive can't be read no list is edited, whatever the permissions of whoever runs this test.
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
    assert_eq!(told(&chat), ["done T002"]);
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
    assert_eq!(told(&chat), ["blocked null"]);
    assert_has(
        text(&chat.accepted("webhook")[0]),
        "Dispatch is blocked: the judges",
    );
}

#[test]
fn a_button_works_for_the_configured_user_once_and_for_the_words_that_were_shown() {
    let judge = StandIn::new(&[("Wipe", "", "risky")]);
    let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ""));
    let (workspace, chat) = notifying(
        "- [ ] T001 Wipe staging\n- [ ] T002 Wipe logs\n",
        &config,
        &["telegram"],
        "",
    );
    let _daemon = workspace.daemon();
    let (first, other) = (
        chat.wait_for("telegram", "Approve T001"),
        chat.wait_for("telegram", "Reject T002"),
    );
    assert_has(
        chat.press(USER + 1, &first, "Approve T001"),
        "Only the configured user",
    );

    workspace.replace("staging", "production");
    assert_has(chat.press(USER, &first, "Approve T001"), "has changed");
    assert!(workspace.started().is_empty());

    let second = chat.wait_for("telegram", "Wipe production");
    assert_has(chat.press(USER, &second, "Approve T001"), "T001");
    workspace.wait_for_line("[x] T001");
    assert_has(chat.press(USER, &second, "Reject T001"), "nothing was done");
    chat.stay_quiet_for_a_week();
    chat.press(USER, &other, "Reject T002");
    workspace.wait_for_line("[-] T002");
    assert_eq!(workspace.started(), ["T001"]);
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

    // As if the machine had slept through several mornings.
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
    assert_eq!(told(&chat), ["digest null"]);
    let digest = chat.accepted("webhook").remove(0);
    assert_has(text(&digest), balance);
    assert_has(text(&digest), "Opened: T004 새 계획");
    assert!(!text(&digest).contains("Diary"));
}

#[test]
fn doctor_sends_nothing_and_notify_sends_a_test_by_each_channel() {
    let (workspace, chat) = notifying("", NO_JUDGE, &KINDS, "token_env = 'HOOK_TOKEN'");
    assert_has(
        String::from_utf8(workspace.output(&["doctor"]).stdout).unwrap(),
        "the variable HOOK_TOKEN is empty",
    );
    assert_eq!(chat.tries(), 0);
    assert_eq!(
        (workspace.output(&["notify"]).status.code(), chat.tries()),
        (Some(1), 4)
    );
    assert!(
        workspace
            .command(&["notify", "webhook"])
            .env("HOOK_TOKEN", "abc")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(chat.last_header("authorization"), "Bearer abc");
    assert_has(
        workspace.error(&["notify", "pager"]),
        "no [[notify]] named `pager`",
    );
}

#[test]
fn a_channel_that_is_added_to_a_running_daemon_is_used() {
    let (workspace, chat) = notifying("- [ ] T001 Break\n", &failing(), &[], "");
    let _daemon = workspace.daemon();
    workspace.wait_for_line("[?] T001");
    workspace.configure(&(failing() + &chat.table(&workspace, "webhook")));
    wait_until("the failure is told", || told(&chat) == ["failed T001"]);
}

#[test]
fn a_node_that_cannot_work_is_told_once_and_so_is_the_work_that_it_starves() {
    let other = "[[node]]\nname = 'desktop'\ncommand = ['no-such-worker']\n[dispatch]\nalert_after = '200ms'\n";
    let config = format!("{NO_JUDGE}{}{other}", node(1, ""));
    let (workspace, chat) = notifying("- [ ] T001 Train node:desktop\n", &config, &["webhook"], "");
    workspace.once();
    workspace.once();
    assert_eq!(told(&chat), ["node_lost null"]);
    assert_has(text(&chat.accepted("webhook")[0]), "Node lost: desktop");

    let _daemon = workspace.daemon();
    assert_has(text(&chat.wait_for("webhook", "Work is waiting")), "T001: ");
    assert_eq!(told(&chat), ["node_lost null", "starved null"]);
}

#[test]
#[ignore = "needs ntfy, named by NTFY"]
fn a_real_ntfy_server_takes_a_burst_of_long_korean_notices_as_text() {
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let tasks: String = (100..114)
        .map(|id| format!("- [ ] T{id} ~~{}~~\n", "한글😀".repeat(100)))
        .collect();
    let table =
        format!("[[notify]]\nkind = 'ntfy'\nserver = 'http://{address}'\ntopic_file = 'topic'\n");
    let workspace = Workspace::new(&tasks, &format!("{NO_JUDGE}{table}"));
    workspace.write("topic", SECRET);
    let ntfy = |arguments: &[&str]| {
        let mut command = std::process::Command::new(std::env::var("NTFY").unwrap());
        command
            .env_clear()
            .env("HOME", workspace.home())
            .args(arguments);
        command
    };
    let _server = workspace.spawn("ntfy.log", ntfy(&["serve", "--listen-http", &address]));
    wait_until("ntfy listens", || {
        std::net::TcpStream::connect(&address).is_ok()
    });
    workspace.once();

    let polled = ntfy(&["subscribe", "--poll", &format!("http://{address}/{SECRET}")])
        .output()
        .unwrap()
        .stdout;
    let messages: Vec<Value> = serde_json::Deserializer::from_slice(&polled)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    assert!(
        messages.len() > 1
            && messages
                .iter()
                .all(|message| message.get("attachment").is_none()),
        "{messages:?}"
    );
    assert_eq!(
        messages
            .iter()
            .map(|message| text(message).matches("Closed as stale: T1").count())
            .sum::<usize>(),
        14
    );
}

#[test]
fn buttons_settle_a_held_close_a_step_and_unmerged_work() {
    let flow = default_flow(&["ship"]) + &subflow("ship", &["task"], "approve = true");
    let config = format!(
        "{NO_JUDGE}on_stale = 'hold'\n{}worktree = true\n{flow}",
        node(1, "echo a >made")
    );
    let (workspace, chat) = notifying(
        &format!("{STALE}- [ ] T003 Release\n"),
        &config,
        &["telegram"],
        "",
    );
    let workspace = workspace.in_git();
    let _daemon = workspace.daemon();
    assert_has(
        chat.press(
            USER,
            &chat.wait_for("telegram", "Approve T001"),
            "Approve T001",
        ),
        "is closed",
    );
    let step = chat.wait_for("telegram", "its step `ship`");
    assert_has(chat.press(USER, &step, "Approve T003"), "may run once");
    let work = chat.wait_for("telegram", "merge autopilot/T003");
    assert_has(chat.press(USER, &step, "Approve T003"), "nothing was done");
    assert_has(chat.press(USER, &work, "Reject T003"), "--reason");
    workspace.run(&["decide", "No release supersedes:T003"]);
    assert_has(chat.press(USER, &work, "Approve T003"), "nothing was done");
    workspace.run(&["keep", "T003"]);
    assert_has(chat.press(USER, &work, "Approve T003"), "is done");
    workspace.wait_for_line("[x] T003");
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
    assert_eq!(told(&chat), ["question T001"; 2]);
}

#[test]
fn a_tripped_breaker_is_told_once() {
    let (tasks, config) = (
        "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n",
        failing() + "[dispatch]\nbreaker = 2\n",
    );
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
    assert_eq!(told(&chat), ["question T001"; 2]);
    let doubt = chat.accepted("webhook").remove(1);
    for words in ["it may be dead now", "New plan", "`autopilot close T001`"] {
        assert_has(text(&doubt), words);
    }
}

#[test]
fn a_task_that_the_gate_doubts_is_told_once_with_its_commands() {
    let tasks = "- [ ] T-260501-01 Sketch alternative palettes\n- [x] T-260603-30 Drop the alternative palettes\n";
    let (workspace, chat) = notifying(tasks, NO_JUDGE, &["webhook"], "");
    workspace.once();
    workspace.once();
    assert_eq!(told(&chat), ["question T-260501-01"]);
    assert_has(
        text(&chat.accepted("webhook")[0]),
        "`autopilot keep T-260501-01` lets it go on",
    );
}

#[test]
fn the_button_for_one_run_of_a_step_does_not_approve_the_next() {
    let flow = default_flow(&["ship"]) + &subflow("ship", &["task"], "approve = true");
    let config = format!("{NO_JUDGE}{}{flow}", node(1, "exit 1"));
    let (workspace, chat) = notifying("- [ ] T001 Release\n", &config, &["telegram"], "");
    let _daemon = workspace.daemon();
    let first = chat.wait_for("telegram", "Approve T001");
    assert_has(chat.press(USER, &first, "Approve T001"), "may run once");
    wait_until("the second run is asked about", || {
        chat.accepted("telegram").len() == 2
    });
    assert_has(chat.press(USER, &first, "Approve T001"), "nothing was done");
    assert_eq!(workspace.started().len(), 1);
}
