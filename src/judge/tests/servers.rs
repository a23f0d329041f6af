//! What each API is sent, and how its successes are read.

use super::{
    loopback::{KEY, Loopback, Request, reply},
    *,
};
use crate::config::Secret;

const PRICES: &str = "input_price = 2; output_price = 10";

pub fn completion(content: &str, finish_reason: &str) -> Value {
    json!({
        "choices": [{
            "message": {"content": content, "refusal": null},
            "finish_reason": finish_reason,
        }],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50},
    })
}

fn message(stop_reason: &str) -> Value {
    json!({
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "{}"}],
        "stop_reason": stop_reason,
        "usage": {
            "input_tokens": 100, "cache_creation_input_tokens": 400,
            "cache_read_input_tokens": 4000,
            "output_tokens": 50,
        },
    })
}

fn chat(done_reason: &str) -> Value {
    json!({
        "message": {"content": "{}"}, "done": true, "done_reason": done_reason,
        "prompt_eval_count": 1000, "eval_count": 50,
    })
}

async fn exchange(kind: &str, more: &str, body: Value) -> (JudgeReply, Request) {
    let server = Loopback::start([reply(200, &[], body)]).await;
    let answer = server.judge(kind, more).ask(&prompt()).await;
    let Ok([request]) = <[_; 1]>::try_from(server.requests()) else {
        panic!("there must be one request")
    };
    (answer, request)
}

fn answered(input_tokens: u64, output_tokens: u64, cost_usd: f64) -> JudgeReply {
    JudgeReply {
        text: Ok("{}".into()),
        usage: Usage {
            calls: 1,
            input_tokens,
            output_tokens,
            cost_usd,
        },
    }
}

/// The server that a table describes, which is never contacted.
fn described(table: &str) -> Server {
    let Transport::Server(server) = judge(&format!("model = 'm'; {table}")).transport else {
        panic!("{table}")
    };
    *server
}

#[tokio::test]
async fn openai_gets_a_nested_strict_schema_and_the_stable_text_first() {
    let (answer, request) = exchange("openai", PRICES, completion("{}", "stop")).await;
    assert_eq!(answer, answered(1000, 50, 0.0025));
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    let expected = json!({
        "model": "m",
        "messages": [
            {"role": "system", "content": "Judge the tasks."},
            {"role": "user", "content": "R1 색상은 남색으로 확정\nT1 draft `$(colours)` @notes.md"},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": true, "schema": *SCHEMA},
        },
        "max_tokens": 100,
        "temperature": 0.0,
        "chat_template_kwargs": {"enable_thinking": false},
    });
    assert_eq!(request.body, expected);
}

#[tokio::test]
async fn anthropic_caches_the_records_and_its_cached_tokens_are_counted_and_priced() {
    let (answer, request) = exchange(
        "anthropic",
        &format!("{PRICES}; effort = 'low'"),
        message("end_turn"),
    )
    .await;
    assert_eq!(answer, answered(4500, 50, 0.0025));
    assert_eq!(request.path, "/v1/messages");
    assert_eq!(request.headers["x-api-key"], KEY);
    assert_eq!(request.headers["anthropic-version"], "2023-06-01");
    let prompt = prompt();
    let mark = json!({"type": "ephemeral"});
    let expected = json!({
        "model": "m",
        "max_tokens": 100 + 16_384,
        "system": [{"type": "text", "text": prompt.instructions, "cache_control": mark}],
        "messages": [{"role": "user", "content": [
            {"type": "text", "text": prompt.records, "cache_control": mark},
            {"type": "text", "text": prompt.tasks},
        ]}],
        "output_config": {"format": {"type": "json_schema", "schema": *SCHEMA}, "effort": "low"},
    });
    assert_eq!(request.body, expected);
}

#[test]
fn anthropic_is_sent_no_blank_block() {
    let table = "kind = 'anthropic'; model = 'm'";
    let body = (anthropic::API.request)(
        &config(table),
        described("kind = 'anthropic'").provider,
        &long_prompt(0),
    );
    assert_eq!(
        body["messages"][0]["content"],
        json!([{"type": "text", "text": prompt().tasks}])
    );
}

#[tokio::test]
async fn ollama_is_told_its_context_and_forbidden_to_cut_the_prompt() {
    let (answer, Request { path, body, .. }) =
        exchange("ollama", "context = 9000", chat("stop")).await;
    assert_eq!(answer, answered(1000, 50, 0.0));
    assert_eq!(path, "/api/chat");
    assert_eq!(
        ["stream", "think", "truncate", "shift"].map(|field| body[field].as_bool()),
        [Some(false); 4]
    );
    assert_eq!(body["format"], *SCHEMA);
    assert_eq!(
        body["options"],
        json!({"num_ctx": 9000, "num_predict": 100, "temperature": 0.0})
    );
}

#[test]
fn each_provider_gets_the_fields_that_it_accepts() {
    let body = |url: &str, more: &str| {
        let table = format!("kind = 'openai'; url = '{url}'; {more}");
        (openai::API.request)(&config(&table), described(&table).provider, &prompt())
    };
    let own_fields = |body: &Value| {
        body.as_object()
            .unwrap()
            .keys()
            .skip(2)
            .cloned()
            .collect::<Vec<_>>()
    };

    for url in [
        "https://api.openai.com/v1",
        "https://eu.api.openai.com/v1",
        "https://a.openai.azure.com/openai/v1",
    ] {
        assert_eq!(
            own_fields(&body(url, "")),
            ["max_completion_tokens"],
            "{url}"
        );
    }
    assert_eq!(
        own_fields(&body(
            "https://generativelanguage.googleapis.com/v1beta/openai/",
            ""
        )),
        ["max_tokens"]
    );
    assert_eq!(
        own_fields(&body("https://models.example/v1", "")),
        ["max_tokens"]
    );
    assert_eq!(
        body("https://openrouter.ai/api/v1", "")["plugins"][0]["enabled"],
        false
    );

    let deepseek = body("https://api.deepseek.com", "");
    assert_eq!(deepseek["response_format"], json!({"type": "json_object"}));
    assert_eq!(deepseek["thinking"], json!({"type": "disabled"}));
    assert_eq!(
        body("https://api.deepseek.com", "effort = 'none'"),
        deepseek
    );
    let instructions = deepseek["messages"][0]["content"].as_str().unwrap();
    assert!(instructions.contains("json") && instructions.contains(&SCHEMA.to_string()));

    let thinking = body("http://box", "effort = 'high'");
    assert_eq!(
        own_fields(&thinking),
        ["max_tokens", "reasoning_effort", "temperature"]
    );
    assert_eq!(thinking["max_tokens"], 100 + 16_384);
}

#[test]
fn an_address_works_with_or_without_its_version_and_endpoint() {
    for (kind, paths, expected) in [
        (
            "openai",
            &["", "/v1", "/v1/", "/v1/chat/completions"][..],
            "/v1/chat/completions",
        ),
        (
            "openai",
            &["/v1beta/openai/"],
            "/v1beta/openai/chat/completions",
        ),
        ("anthropic", &["/", "/v1", "/v1/messages"], "/v1/messages"),
        ("ollama", &["", "/v1", "/api", "/api/chat"], "/api/chat"),
    ] {
        for path in paths {
            let endpoint =
                described(&format!("kind = '{kind}'; url = 'http://box{path}'")).endpoint;
            assert_eq!(endpoint.path(), expected, "{kind} {path}");
        }
    }
}

#[test]
fn a_providers_usual_key_goes_only_to_its_own_address() {
    assert_eq!(
        described("kind = 'openai'").key,
        Some(Secret::in_variable("api_key", "OPENAI_API_KEY"))
    );
    assert_eq!(
        described("kind = 'openai'; api_key_env = 'MINE'").key,
        Some(Secret::in_variable("api_key", "MINE"))
    );
    for url in [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example/v1",
        "https://a.openai.azure.com/openai/v1",
        "https://proxy.example/api.openai.com",
        "http://127.0.0.1:8080",
    ] {
        assert_eq!(
            described(&format!("kind = 'openai'; url = '{url}'")).key,
            None,
            "{url}"
        );
    }
}

#[tokio::test]
async fn a_missing_or_garbled_key_is_named_and_nothing_is_sent() {
    let server = Loopback::start([]).await;
    let workspace = tempfile::tempdir().unwrap();
    std::fs::write(workspace.path().join("two-lines"), format!("{KEY}\n{KEY}")).unwrap();
    for (setting, expected) in [
        (
            "api_key_env = 'AUTOPILOT_UNSET'",
            "the variable AUTOPILOT_UNSET is empty",
        ),
        (
            "api_key_file = 'absent'",
            "`api_key_file` names can't be read",
        ),
        ("api_key_file = 'two-lines'", "holds more than the secret"),
    ] {
        let judge = Judge::new(
            &config(&format!(
                "kind = 'openai'; url = '{}'; {setting}",
                server.url
            )),
            workspace.path(),
        );
        let JudgeReply { text, usage } = judge.ask(&prompt()).await;
        let failure = text.unwrap_err();
        assert!(
            failure.message.contains(expected) && !failure.message.contains(KEY),
            "{failure}"
        );
        assert_eq!(
            (failure.kind, usage),
            (
                CallFailureKind::Setup,
                Usage {
                    calls: 1,
                    ..Usage::default()
                }
            )
        );
        assert_eq!(judge.preflight(), Err(failure.message));
    }
    assert_eq!(server.judge("openai", "").preflight(), Ok(()));
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn an_unfinished_reply_is_a_failure_that_is_paid_for_and_not_retried() {
    let mut refusal = completion("", "stop");
    refusal["choices"][0]["message"] =
        json!({"content": null, "refusal": "I can't help with that."});
    for (kind, body, expected) in [
        ("openai", completion("{", "length"), CallFailureKind::CutOff),
        (
            "openai",
            completion("{}", "content_filter"),
            CallFailureKind::Refused,
        ),
        ("openai", refusal, CallFailureKind::Refused),
        ("openai", completion(" \n", "stop"), CallFailureKind::Empty),
        ("anthropic", message("max_tokens"), CallFailureKind::CutOff),
        ("anthropic", message("refusal"), CallFailureKind::Refused),
        (
            "anthropic",
            message("model_context_window_exceeded"),
            CallFailureKind::TooLong,
        ),
        (
            "anthropic",
            message("schema_enforcement_failed"),
            CallFailureKind::Empty,
        ),
        ("ollama", chat("length"), CallFailureKind::CutOff),
    ] {
        let (JudgeReply { text, usage }, _) = exchange(kind, "", body.clone()).await;
        assert_eq!(
            (text.unwrap_err().kind, usage.output_tokens),
            (expected, 50),
            "{body}"
        );
    }
}

#[tokio::test]
async fn usage_is_the_servers_own_figure_or_else_an_estimate() {
    let mut body = completion("{}", "stop");
    body["usage"] =
        json!({"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1300, "cost": 0.25});
    assert_eq!(
        exchange("openai", "", body.clone()).await.0,
        answered(1000, 300, 0.25)
    );
    for tokens in [Value::Null, 0.into(), u64::MAX.into()] {
        body["usage"] = json!({"prompt_tokens": tokens, "completion_tokens": tokens});
        assert_eq!(
            exchange("openai", "", body.clone()).await.0,
            answered(prompt().estimated_tokens(), 1, 0.0)
        );
    }
}

#[tokio::test]
async fn a_reply_to_a_prompt_that_the_server_cut_is_not_used() {
    let mut body = completion("{}", "stop");
    body["usage"]["prompt_tokens"] = 4096.into();
    let server = Loopback::start([reply(200, &[], body)]).await;
    let judge = server.judge("openai", "");
    assert_eq!(
        judge.ask(&long_prompt(20_000)).await.text.unwrap_err().kind,
        CallFailureKind::TooLong
    );
    assert_eq!(judge.context_tokens(), 4096);
}
