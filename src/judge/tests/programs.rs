//! Stand-in scripts for a `command` judge and for the agents. No real agent is ever started.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::judge::CallFailureKind::*;

/// A judge whose program is a shell script. Its `HOME` is also the workspace.
struct StandIn {
    home: TempDir,
    judge: Judge,
}

impl StandIn {
    fn new(kind: &str, more: &str, script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().display();
        fs::write(home.path().join("script"), script).unwrap();
        let command = format!(
            "['/usr/bin/env', 'PATH=/usr/bin:/bin', 'HOME={path}', '/bin/sh', '{path}/script']"
        );
        let judge = Judge::new(
            &config(&format!("kind = '{kind}'; command = {command}; {more}")),
            home.path(),
        );
        Self { home, judge }
    }

    /// An agent that notes how it was called and prints these events.
    fn agent(kind: &str, more: &str, events: &[Value]) -> Self {
        let script = r#"
            if [ "$1" = debug ]; then cat ~/models; exit; fi
            if [ -e ~/record ]; then mkdir "$CODEX_HOME/sessions"; cp ~/record "$CODEX_HOME/sessions"; fi
            printf %s "$CLAUDE_CODE_DISABLE_ATTACHMENTS $CLAUDE_CODE_MAX_RETRIES $TEST_KEY" >~/variables
            printf '[%s]' "$@" >~/arguments; cat >~/input; ls -A >~/listing; printf %s "$PWD" >~/folder
            for argument; do case $argument in /*.json) cp "$argument" ~/schema; esac; done
            echo 'A new version is available.'; cat ~/events
        "#;
        let stand_in = Self::new(kind, more, script);
        let lines: Vec<_> = events.iter().map(Value::to_string).collect();
        stand_in.write("events", &lines.join("\n"));
        stand_in.write("models", r#"{"models": [{"slug": "m"}]}"#);
        stand_in
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join(name), text).unwrap();
    }

    async fn ask(&self) -> JudgeReply {
        self.judge.ask(&prompt()).await
    }

    fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap()
    }

    fn assert_ran_alone_with(&self, arguments: &[&str]) {
        assert_eq!(self.noted("listing"), "");
        assert!(!Path::new(&self.noted("folder")).exists());
        for expected in arguments {
            assert!(
                self.noted("arguments").contains(expected),
                "{expected} in {}",
                self.noted("arguments")
            );
        }
    }
}

/// A successful result of `claude`, but for these fields.
fn result(fields: Value) -> Value {
    let mut result = json!({"type": "result", "subtype": "success", "is_error": false});
    result
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    result
}

fn item(kind: &str, text: &str) -> Value {
    json!({"type": "item.completed", "item": {"type": kind, "text": text}})
}

fn turn_completed() -> Value {
    let usage = json!({"input_tokens": 900, "cached_input_tokens": 800, "output_tokens": 40});
    json!({"type": "turn.completed", "usage": usage})
}

#[tokio::test]
async fn a_command_runs_in_the_workspace_and_gets_the_whole_prompt() {
    let stand_in = StandIn::new("command", "", "cat >input; printf '{}'");
    let usage = Usage {
        calls: 1,
        input_tokens: prompt().estimated_tokens(),
        output_tokens: 1,
        cost_usd: 0.0,
    };
    assert_eq!(
        stand_in.ask().await,
        JudgeReply {
            text: Ok("{}".into()),
            usage
        }
    );
    assert_eq!(stand_in.noted("input"), prompt().text());
    assert_eq!(stand_in.judge.preflight(), Ok(()));
}

#[tokio::test]
async fn a_failing_command_is_run_once_and_its_last_words_are_shown() {
    let script = r"echo '{}'; printf 'starting\nout of memory\n\n' >&2; exit 3";
    let JudgeReply { text, usage } = StandIn::new("command", "", script).ask().await;
    let expected =
        "`/usr/bin/env` gave no reply (exit status: 3): out of memory; run it yourself to see why";
    assert_eq!(text.unwrap_err().message, expected);
    assert_eq!(
        usage,
        Usage {
            calls: 1,
            ..Usage::default()
        }
    );
}

#[tokio::test]
async fn a_silent_hanging_or_deferring_command_gives_no_text() {
    use crate::judge::failure::RetryAdvice::*;
    for (more, script, expected) in [
        ("", "echo", (Empty, Lasting)),
        (
            "timeout = '50ms'",
            "echo '{}'; sleep 600",
            (Unavailable, TimedOut),
        ),
        ("", "exit 75", (Unavailable, Deferred)),
    ] {
        let fault = StandIn::new("command", more, script)
            .judge
            .attempt(&prompt())
            .await
            .0
            .unwrap_err();
        assert_eq!((fault.kind, fault.retry_advice), expected, "{script}");
    }
}

#[tokio::test]
async fn a_relative_program_is_sought_from_the_workspace() {
    let workspace = tempfile::tempdir().unwrap();
    let judge = Judge::new(
        &config("kind = 'command'; command = ['./judge']"),
        workspace.path(),
    );
    let failure = judge.ask(&prompt()).await.text.unwrap_err();
    assert_eq!(
        failure.message,
        "the program `./judge` was not found; install it, or give its full path"
    );
    assert_eq!(
        (failure.kind, judge.preflight()),
        (Setup, Err(failure.message))
    );

    std::os::unix::fs::symlink("/bin/sh", workspace.path().join("judge")).unwrap();
    assert_eq!(judge.preflight(), Ok(()));
}

#[tokio::test]
async fn claude_runs_without_tools_in_an_empty_folder() {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 800, "output_tokens": 40});
    let end = json!({
        "result": "Done.",
        "structured_output": {"a": 1},
        "total_cost_usd": 0.5,
        "usage": usage,
    });
    let warning =
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "allowed_warning"}});
    let claude = StandIn::agent(
        "claude",
        "model = 'm'; effort = 'low'",
        &[warning, result(end)],
    );

    let usage = Usage {
        calls: 1,
        input_tokens: 900,
        output_tokens: 40,
        cost_usd: 0.5,
    };
    assert_eq!(
        claude.ask().await,
        JudgeReply {
            text: Ok(r#"{"a":1}"#.into()),
            usage
        }
    );
    assert_eq!(
        claude.noted("input"),
        format!("{}\n{}", prompt().records, prompt().tasks)
    );
    claude.assert_ran_alone_with(&[
        "[--tools][][--strict-mcp-config][--safe-mode]",
        "[--system-prompt][Judge the tasks.]",
        &format!("[--json-schema][{}]", *SCHEMA),
        "[--model][m][--effort][low]",
    ]);
}

#[tokio::test]
async fn claude_attaches_no_file_retries_little_and_gets_its_key_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("key");
    let key_files = format!("key_files.TEST_KEY = '{}'", key.display());
    let claude = StandIn::agent("claude", &key_files, &[result(json!({"result": "{}"}))]);
    let problem = claude.judge.preflight().unwrap_err();
    assert!(problem.contains("for TEST_KEY can't be read"), "{problem}");

    fs::write(key, "hush\n").unwrap();
    claude.ask().await.text.unwrap();
    assert_eq!(claude.noted("variables"), "1 2 hush");
}

#[tokio::test]
async fn an_error_that_claude_shapes_like_a_reply_is_never_taken_for_one() {
    for (fields, expected) in [
        (
            json!({"is_error": true, "result": "Invalid API key · Please run /login"}),
            Setup,
        ),
        (
            json!({
                "is_error": true,
                "result": "You've hit your weekly limit · resets Apr 23 at 4pm",
            }),
            RateLimited,
        ),
        (
            json!({
                "is_error": true,
                "result": "Credit balance is too low",
                "api_error_status": 400,
            }),
            OutOfCredit,
        ),
        (
            json!({"is_error": true, "result": "Prompt is too long"}),
            TooLong,
        ),
        (
            json!({"is_error": true, "result": "Overloaded", "api_error_status": 529}),
            Unavailable,
        ),
        (
            json!({"subtype": "error_during_execution", "errors": ["It broke."]}),
            Unavailable,
        ),
        (
            json!({"subtype": "error_max_structured_output_retries", "is_error": true}),
            Empty,
        ),
        (json!({"result": "No.", "stop_reason": "refusal"}), Refused),
        (json!({"result": "{", "stop_reason": "max_tokens"}), CutOff),
        (json!({"type": "assistant", "result": "{}"}), Unavailable),
    ] {
        let JudgeReply { text, usage } = StandIn::agent("claude", "", &[result(fields.clone())])
            .ask()
            .await;
        assert_eq!(
            (text.unwrap_err().kind, usage.calls),
            (expected, 1),
            "{fields}"
        );
    }
}

#[tokio::test]
async fn claudes_usage_limit_comes_with_the_time_until_its_reset() {
    let limit = json!({"status": "rejected", "resetsAt": crate::clock::now().timestamp() + 9000});
    let events = [
        json!({"type": "rate_limit_event", "rate_limit_info": limit}),
        result(json!({"is_error": true, "api_error_status": 429})),
    ];
    let JudgeReply { text, usage } = StandIn::agent("claude", "", &events).ask().await;
    let failure = text.unwrap_err();
    assert_eq!(
        (
            failure.kind,
            failure.retry_after.unwrap().as_secs() / 3600,
            usage.tokens()
        ),
        (RateLimited, 2, 0)
    );
}

#[tokio::test]
async fn codex_runs_without_tools_in_an_empty_folder_and_its_last_message_counts() {
    let reconnecting = json!({"type": "error", "message": "Reconnecting... 1/5"});
    let events = [
        reconnecting,
        item("agent_message", "Hm."),
        item("agent_message", "{}"),
        turn_completed(),
    ];
    let codex = StandIn::agent("codex", "effort = 'low'", &events);

    let usage = Usage {
        calls: 1,
        input_tokens: 900,
        output_tokens: 40,
        cost_usd: 0.0,
    };
    assert_eq!(
        codex.ask().await,
        JudgeReply {
            text: Ok("{}".into()),
            usage
        }
    );
    assert_eq!(
        (codex.noted("input"), codex.noted("schema")),
        (prompt().text(), SCHEMA.to_string())
    );
    codex.assert_ran_alone_with(&[
        "[--sandbox][read-only][--ignore-user-config][-c][features.shell_tool=false]",
        "[-c][features.hooks=false]",
        "[-c][model_catalog_json=",
        "[-c][model_reasoning_effort=low]",
    ]);
}

#[tokio::test]
async fn only_a_completed_turn_of_codex_without_tools_is_a_reply() {
    let failed = |message| vec![json!({"type": "turn.failed", "error": {"message": message}})];
    for (events, expected) in [
        (
            failed("You've hit your usage limit. Try again later."),
            RateLimited,
        ),
        (failed("Quota exceeded. Check your plan."), OutOfCredit),
        (failed("Your workspace is out of credits."), OutOfCredit),
        (
            failed("This content was flagged for possible cybersecurity risk."),
            Refused,
        ),
        (failed("unexpected status 401 Unauthorized"), Setup),
        (
            failed("exceeded retry limit, last status: 429 Too Many Requests"),
            RateLimited,
        ),
        (
            failed("Codex ran out of room in the model's context window."),
            TooLong,
        ),
        (failed("stream disconnected before completion"), Unavailable),
        (vec![item("agent_message", "{}")], Unavailable),
        (vec![turn_completed()], Empty),
        (
            vec![
                item("collab_tool_call", ""),
                item("agent_message", "{}"),
                turn_completed(),
            ],
            Setup,
        ),
        (
            vec![
                item("command_execution", ""),
                item("agent_message", "{}"),
                turn_completed(),
            ],
            Setup,
        ),
    ] {
        let JudgeReply { text, usage } = StandIn::agent("codex", "", &events).ask().await;
        assert_eq!(
            (text.unwrap_err().kind, usage.calls),
            (expected, 1),
            "{events:?}"
        );
    }
}

#[tokio::test]
async fn a_codex_that_keeps_its_tools_counts_only_if_its_record_shows_no_call() {
    let codex = StandIn::agent(
        "codex",
        "",
        &[item("agent_message", "{}"), turn_completed()],
    );
    codex.write("models", "error: unrecognized subcommand");
    let failure = codex.ask().await.text.unwrap_err();
    assert!(failure.message.contains("neither lists"), "{failure}");

    let record = |item| json!({"type": "response_item", "payload": item}).to_string();
    codex.write("record", &record(json!({"type": "message"})));
    assert_eq!(codex.ask().await.text.as_deref(), Ok("{}"));

    let call = json!({"type": "custom_tool_call", "name": "exec"});
    codex.write("record", &record(call));
    let failure = codex.ask().await.text.unwrap_err();
    assert!(
        failure.message.contains("should be off (exec)"),
        "{failure}"
    );
}
