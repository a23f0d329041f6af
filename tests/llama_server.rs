//! The `openai` and `anthropic` judges against a real llama-server with a context of 8192 tokens,
//! and the `ollama` judge against a real Ollama with the same model:
//!
//!     .ci/llama-server cargo test --test llama_server -- --ignored

use std::{path::Path, sync::LazyLock};

use autopilot::{
    judge::{CallFailureKind, Judge, JudgeReply},
    model::Prompt,
};
use serde_json::{Value, json};

const KINDS: [&str; 2] = ["openai", "anthropic"];

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "type": "object",
        "properties": {"verdict": {"type": "string", "enum": ["stale", "fresh"]}},
        "required": ["verdict"],
        "additionalProperties": false,
    })
});

fn judge(kind: &str) -> Judge {
    let variable = if kind == "ollama" {
        "OLLAMA_URL"
    } else {
        "LLAMA_SERVER_URL"
    };
    let url = std::env::var(variable).expect("run this test through .ci/llama-server");
    let config = toml::from_str(&format!("kind = '{kind}'\nurl = '{url}'\nmodel = 'tiny'"))
        .expect("the table is valid");
    Judge::new(&config, Path::new("."))
}

fn prompt(records: &str, tasks: &str) -> Prompt {
    let instructions = "You are a helpful assistant.";
    Prompt {
        instructions,
        records: records.into(),
        tasks: tasks.into(),
        schema: &SCHEMA,
        reply_tokens: 40,
    }
}

/// Asks twice, since the second prompt comes from the server's cache and must still be counted
/// whole.
async fn assert_conforms_and_is_counted(kind: &str, prompt: &Prompt) {
    let judge = judge(kind);
    let mut counts = Vec::new();
    for _ in 0..2 {
        let JudgeReply { text, usage } = judge.ask(prompt).await;
        let text = text.expect("there is a whole reply");
        let reply: Value = serde_json::from_str(&text).expect(&text);
        assert!(
            [json!({"verdict": "stale"}), json!({"verdict": "fresh"})].contains(&reply),
            "{reply}"
        );
        assert!(
            usage.calls == 1 && usage.input_tokens > 20 && usage.output_tokens > 0,
            "{usage:?}"
        );
        assert_ne!(
            usage.input_tokens,
            prompt.estimated_tokens(),
            "the count must be the server's own"
        );
        counts.push(usage.input_tokens);
    }
    assert_eq!(counts[0], counts[1]);
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn openai_has_the_schema_enforced_though_the_prompt_never_mentions_it() {
    assert_conforms_and_is_counted(
        "openai",
        &prompt("The colour is dark blue.", "Should we draft others?"),
    )
    .await;
}

/// llama-server ignores the schema in this API, so the prompt has to show the reply.
#[tokio::test]
#[ignore = "needs llama-server"]
async fn anthropic_returns_the_json_that_the_prompt_asks_for() {
    let prompt = prompt(
        "Repeat this JSON exactly, with no other text:",
        r#"{"verdict": "stale"}"#,
    );
    assert_conforms_and_is_counted("anthropic", &prompt).await;
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn ollama_enforces_the_schema_and_refuses_a_prompt_that_it_would_have_to_cut() {
    assert_conforms_and_is_counted(
        "ollama",
        &prompt("The colour is dark blue.", "Should we draft others?"),
    )
    .await;
    let judge = judge("ollama");
    let long = prompt(&"word ".repeat(9000), "Is it stale?");
    assert_eq!(
        judge.ask(&long).await.text.unwrap_err().kind,
        CallFailureKind::TooLong
    );
    assert!(u64::from(judge.context_tokens()) < long.estimated_tokens());
}

#[tokio::test]
#[ignore = "needs llama-server and Ollama"]
async fn a_reply_without_room_is_cut_off() {
    for kind in KINDS.into_iter().chain(["ollama"]) {
        let answer = judge(kind)
            .ask(&Prompt {
                reply_tokens: 2,
                ..prompt("", "Tell a long story.")
            })
            .await;
        assert_eq!(
            (answer.text.unwrap_err().kind, answer.usage.output_tokens),
            (CallFailureKind::CutOff, 2),
            "{kind}"
        );
    }
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn an_overflow_is_too_long_and_lowers_the_context() {
    // This model spends about twice our estimate on Korean, so less of that fits.
    let cases = [
        ("word ".repeat(9000), 8192..8193),
        ("색상은 남색으로 확정 ".repeat(600), 2000..6000),
    ];
    for kind in KINDS {
        for (records, expected) in &cases {
            let judge = judge(kind);
            assert!(judge.context_tokens() > 8192);
            let answer = judge.ask(&prompt(records, "Is it stale?")).await;
            assert_eq!(
                (answer.text.unwrap_err().kind, answer.usage.tokens()),
                (CallFailureKind::TooLong, 0),
                "{kind}"
            );
            assert!(
                expected.contains(&judge.context_tokens()),
                "{kind}: {}",
                judge.context_tokens()
            );
        }
    }
}
