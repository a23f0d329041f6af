//! Judges against loopback servers and stand-in programs.

mod loopback;
mod programs;
mod queue;
mod rejections;
mod servers;

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::*;

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| json!({"type": "object", "additionalProperties": false}));

fn prompt() -> Prompt {
    Prompt {
        instructions: "Judge the tasks.",
        records: "R1 색상은 남색으로 확정".into(),
        tasks: "T1 draft `$(colours)` @notes.md".into(),
        schema: &SCHEMA,
        reply_tokens: 100,
    }
}

/// A prompt of about this many tokens.
fn long_prompt(tokens: usize) -> Prompt {
    Prompt {
        records: "가".repeat(tokens).into(),
        ..prompt()
    }
}

/// A valid table, whose lines are separated by `; `.
fn config(table: &str) -> config::Judge {
    let config: config::Judge = toml::from_str(&table.replace("; ", "\n")).unwrap();
    config.check().unwrap();
    config
}

fn judge(table: &str) -> Judge {
    Judge::new(&config(table), Path::new("/"))
}

#[test]
fn a_judge_can_be_shared_with_spawned_tasks() {
    fn spawnable(_: impl Future + Send + 'static) {}
    let judge = std::sync::Arc::new(judge("kind = 'command'; command = ['unused']"));
    spawnable(async move { judge.ask(&prompt()).await });
}

#[test]
fn identity_follows_who_answers_and_nothing_else() {
    let identity =
        |more: &str| judge(&format!("kind = 'openai'; url = 'http://box'; {more}")).identity();
    let same = "name = 'n'; timeout = '1s'; api_key_env = 'K'; \
        input_price = 1; output_price = 2; context = 5000";
    assert_eq!(identity(same), identity(""));
    let elsewhere = Judge::new(
        &config("kind = 'command'; command = ['a']"),
        Path::new("/elsewhere"),
    );
    assert_eq!(
        elsewhere.identity(),
        judge("kind = 'command'; command = ['a']").identity()
    );

    let different = [
        identity(""),
        identity("model = 'low'"),
        identity("effort = 'low'"),
        identity("temperature = 1"),
        judge("kind = 'anthropic'; url = 'http://box'").identity(),
        judge("kind = 'openai'; url = 'http://other'").identity(),
        judge("kind = 'command'; command = ['a', 'b']").identity(),
        elsewhere.identity(),
    ];
    assert_eq!(
        std::collections::HashSet::from(different).len(),
        different.len()
    );
}

#[test]
fn the_name_is_the_given_one_else_the_model_else_the_kind() {
    assert_eq!(judge("kind = 'codex'; model = 'm'; name = 'n'").name(), "n");
    assert_eq!(judge("kind = 'codex'; model = 'm'").name(), "m");
    assert_eq!(judge("kind = 'codex'").name(), "codex");
}

#[test]
fn after_an_overflow_the_same_prompt_no_longer_fits() {
    let room = |limit, counted| room_after(&Overflow { limit, counted }, 9000, 1000);
    assert_eq!(room(Some(8192), Some(8500)), 8192);
    assert_eq!(
        room(Some(16_000), Some(18_000)),
        8000,
        "the model counts twice what we do"
    );
    assert_eq!(
        room(Some(16_000), None),
        7500,
        "the named limit does not explain it"
    );
    assert_eq!(room(None, None), 7500);
    assert_eq!(room(Some(0), None), 1024);
}

#[tokio::test]
async fn a_prompt_past_the_context_is_refused_without_a_call() {
    let answer = judge("kind = 'command'; command = ['unused']; context = 4096")
        .ask(&long_prompt(5000))
        .await;
    assert_eq!(
        (answer.text.unwrap_err().kind, answer.usage),
        (CallFailureKind::TooLong, Usage::default())
    );
}

#[test]
fn each_discovered_table_is_valid_and_uses_the_key_that_was_found() {
    let parse = |table: &str| config(table.strip_prefix("[[judge]]\n").unwrap());
    let kinds: Vec<_> = discover(|_| true, |_| false)
        .iter()
        .map(|table| parse(table).kind)
        .collect();
    assert_eq!(
        kinds,
        [JudgeKind::Claude, JudgeKind::Codex, JudgeKind::Ollama]
    );

    for variable in [
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "DEEPSEEK_API_KEY",
        "OPENROUTER_API_KEY",
    ] {
        let [table] = discover(|_| false, |name| name == variable)
            .try_into()
            .unwrap();
        let Transport::Server(server) = Judge::new(&parse(&table), Path::new("/")).transport else {
            panic!("{table}")
        };
        assert_eq!(
            server.key,
            Some(config::Secret::in_variable("api_key", variable))
        );
    }
}
