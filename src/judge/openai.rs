//! OpenAI's chat completions, which most other providers and servers speak too.

use serde_json::{Map, Value, json};

use super::{
    attempt::{Attempt, TokenCounts, count, user_message},
    failure::{AttemptFailure, CallFailureKind, Overflow, RetryAdvice},
    provider::Provider,
    server::Api,
};
use crate::{config, http::bearer, model::Prompt};

pub(super) const API: Api = Api {
    default_url: "https://api.openai.com/v1",
    path,
    headers: bearer,
    request,
    read,
};

fn path(base: &str) -> String {
    let base = if base.is_empty() {
        "/v1"
    } else {
        base.trim_end_matches("/chat/completions")
    };
    format!("{base}/chat/completions")
}

/// A system and a user message. Servers cache the longest prefix that they have seen, with no
/// marks.
pub(super) fn messages(instructions: &str, prompt: &Prompt) -> Value {
    json!([
        {"role": "system", "content": instructions},
        {"role": "user", "content": user_message(prompt)},
    ])
}

/// Drops the fields that are not set, since servers may refuse a `null`.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn request(config: &config::Judge, provider: &Provider, prompt: &Prompt) -> Value {
    let (messages, format) = if provider.takes_schema {
        let schema = json!({"name": "reply", "strict": true, "schema": prompt.schema});
        (
            messages(prompt.instructions, prompt),
            json!({"type": "json_schema", "json_schema": schema}),
        )
    } else {
        let instructions = format!(
            "{}\nReply with json that fits this schema: {}",
            prompt.instructions, prompt.schema
        );
        (
            messages(&instructions, prompt),
            json!({"type": "json_object"}),
        )
    };
    let reasoning_room = provider.reasoning_room(config);
    let mut body = json!({
        "model": config.model,
        "messages": messages,
        "response_format": format,
        provider.cap_field: prompt.reply_tokens + reasoning_room,
        "reasoning_effort": config.effort,
        "temperature": config.temperature.or(provider.temperature),
    });
    set_fields(&mut body, provider.always);
    if reasoning_room == 0 {
        set_fields(&mut body, provider.without_reasoning);
    }
    without_nulls(body)
}

/// Copies the fields of a JSON object into the body of a request.
fn set_fields(body: &mut Value, fields: &str) {
    let fields: Map<_, _> =
        serde_json::from_str(fields).expect("a provider's fields are a valid constant");
    for (name, value) in fields {
        body[name] = value;
    }
}

fn token_counts(usage: &Value) -> Option<TokenCounts> {
    let mut counts = TokenCounts::of(&usage["prompt_tokens"], &usage["completion_tokens"])?;
    // Gemini counts reasoning, which is paid for, only in the total.
    let total = count(&usage["total_tokens"]).unwrap_or(0);
    counts.output = counts.output.max(total.saturating_sub(counts.input));
    Some(counts.with_cost(&usage["cost"]))
}

fn reply_text(choice: &Value) -> Result<String, AttemptFailure> {
    let message = &choice["message"];
    if !message["refusal"].as_str().unwrap_or("").is_empty() {
        return Err(AttemptFailure::refused());
    }
    match choice["finish_reason"].as_str() {
        Some("content_filter") => Err(AttemptFailure::refused()),
        Some("length") => Err(AttemptFailure::cut_off()),
        Some(reason @ ("error" | "insufficient_system_resource")) => {
            let cause = format!("the model stopped early: {reason}");
            let failure = AttemptFailure::new(CallFailureKind::Unavailable, cause);
            Err(failure.retry_advice(RetryAdvice::Passing))
        }
        _ => Ok(message["content"].as_str().unwrap_or("").to_owned()),
    }
}

fn read(body: &Value, prompt: &Prompt) -> Option<Attempt> {
    let text = reply_text(body["choices"].get(0)?);
    let counts = token_counts(&body["usage"]);
    let truncation = counts
        .as_ref()
        .and_then(|counts| truncation(counts.input, prompt.estimated_tokens()));
    Some(Attempt::read(truncation.map_or(text, Err), counts))
}

/// This API has no way to forbid a server to cut the prompt, but a deep cut shows in the count of
/// tokens read.
fn truncation(read: u64, estimated: u64) -> Option<AttemptFailure> {
    /// No server's context is smaller, so a lower count is a poor count and not a cut.
    const SMALLEST_CONTEXT: u64 = 2000;
    /// Our estimate errs high, but not by this factor.
    const MARGIN: u64 = 3;

    if !(SMALLEST_CONTEXT..estimated / MARGIN).contains(&read) {
        return None;
    }
    let cause = format!("the server read only {read} tokens of a prompt of about {estimated}");
    let overflow = Overflow {
        limit: Some(read),
        counted: None,
    };
    Some(AttemptFailure::overflowed(cause, overflow))
}
