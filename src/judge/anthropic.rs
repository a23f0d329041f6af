//! Anthropic's messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    attempt::{Attempt, TokenCounts, count},
    failure::{AttemptFailure, CallFailureKind, Overflow},
    openai::without_nulls,
    provider::Provider,
    server::Api,
};
use crate::{config, model::Prompt};

pub(super) const API: Api = Api {
    default_url: "https://api.anthropic.com",
    path,
    headers,
    request,
    read,
};

/// What a token costs, against the input price, when it is written to the cache and when it is read
/// from it.
const CACHE_WRITE_RATE: f64 = 1.25;
const CACHE_READ_RATE: f64 = 0.1;

fn path(base: &str) -> String {
    format!(
        "{}/v1/messages",
        base.trim_end_matches("/messages").trim_end_matches("/v1")
    )
}

fn headers(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    let request = request.header("anthropic-version", "2023-06-01");
    match key {
        Some(key) => request.header("x-api-key", key),
        None => request,
    }
}

fn request(config: &config::Judge, provider: &Provider, prompt: &Prompt) -> Value {
    let cached =
        |text: &str| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let mut content = vec![
        cached(&prompt.records),
        json!({"type": "text", "text": prompt.tasks}),
    ];
    // A blank block is an error.
    content.retain(|block| {
        block["text"]
            .as_str()
            .is_some_and(|text| !text.trim().is_empty())
    });
    let output = json!({
        "format": {"type": "json_schema", "schema": prompt.schema},
        "effort": config.effort,
    });
    without_nulls(json!({
        "model": config.model,
        "max_tokens": prompt.reply_tokens + provider.reasoning_room(config),
        "system": [cached(prompt.instructions)],
        "messages": [{"role": "user", "content": content}],
        "output_config": without_nulls(output),
    }))
}

fn read(body: &Value, _: &Prompt) -> Option<Attempt> {
    let blocks = body["content"]
        .as_array()?
        .iter()
        .filter(|block| block["type"] == "text");
    let text = match body["stop_reason"].as_str().unwrap_or("no reason given") {
        "end_turn" => Ok(blocks.filter_map(|block| block["text"].as_str()).collect()),
        "refusal" => Err(AttemptFailure::refused()),
        "max_tokens" => Err(AttemptFailure::cut_off()),
        "model_context_window_exceeded" => Err(AttemptFailure::overflowed(
            "the reply filled the model's context",
            Overflow::default(),
        )),
        reason => Err(AttemptFailure::new(
            CallFailureKind::Empty,
            format!("the model stopped without a whole reply: {reason}"),
        )),
    };
    Some(Attempt::read(text, token_counts(&body["usage"])))
}

/// Reads a `usage` object, in which cached input is counted apart from the rest.
pub(super) fn token_counts(usage: &Value) -> Option<TokenCounts> {
    let count = |field: &str| count(&usage[field]).unwrap_or(0);
    let fresh = count("input_tokens");
    let written = count("cache_creation_input_tokens");
    let read = count("cache_read_input_tokens");
    let input = fresh + written + read;
    let charged_input =
        fresh as f64 + written as f64 * CACHE_WRITE_RATE + read as f64 * CACHE_READ_RATE;
    (input > 0).then(|| TokenCounts {
        charged_input,
        ..TokenCounts::plain(input, count("output_tokens"))
    })
}
