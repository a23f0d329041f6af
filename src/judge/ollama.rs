//! Ollama's own chat API. Only here can it be told the context to use, and not to cut the prompt.

use serde_json::{Value, json};

use super::{
    attempt::{Attempt, TokenCounts},
    failure::AttemptFailure,
    openai::messages,
    provider::Provider,
    server::Api,
};
use crate::{config, http::bearer, model::Prompt};

pub(super) const API: Api = Api {
    default_url: "http://127.0.0.1:11434",
    path,
    headers: bearer,
    request,
    read,
};

fn path(base: &str) -> String {
    let root = base
        .trim_end_matches("/chat")
        .trim_end_matches("/api")
        .trim_end_matches("/v1");
    format!("{root}/api/chat")
}

fn request(config: &config::Judge, provider: &Provider, prompt: &Prompt) -> Value {
    let level = config.effort.as_deref().filter(|&effort| effort != "none");
    json!({
        "model": config.model,
        "messages": messages(prompt.instructions, prompt),
        "format": prompt.schema,
        "stream": false,
        "think": level.map_or(json!(false), Value::from),
        "truncate": false,
        "shift": false,
        "options": {
            // It is the same for every prompt, since a change makes Ollama load the model again.
            "num_ctx": config.context.unwrap_or(provider.context),
            "num_predict": prompt.reply_tokens + provider.reasoning_room(config),
            "temperature": config.temperature.or(provider.temperature),
        },
    })
}

fn read(body: &Value, _: &Prompt) -> Option<Attempt> {
    let content = body["message"]["content"].as_str()?;
    let is_cut_off = body["done_reason"] == "length" || body["done"] == false;
    let text = if is_cut_off {
        Err(AttemptFailure::cut_off())
    } else {
        Ok(content.to_owned())
    };
    Some(Attempt::read(
        text,
        TokenCounts::of(&body["prompt_eval_count"], &body["eval_count"]),
    ))
}
