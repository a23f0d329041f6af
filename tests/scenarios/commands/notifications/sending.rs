//! How a notice reaches each service, and what happens when the service fails or refuses it.

use serde_json::{Value, json};

use super::{KINDS, STALE, failing, notifying, sent_notices, text};
use crate::support::{NO_JUDGE, Workspace, assert_has, chat::SECRET, node, wait_until};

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
    wait_until("the failure is told", || {
        sent_notices(&chat) == ["failed T001"]
    });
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
