//! What differs between the servers that speak one API, as data.

use url::Url;

use crate::config::{self, JudgeKind};

/// Room for reasoning once the user has asked for some. It is paid for only if it is used.
const REASONING_TOKENS: u32 = 16_384;

pub(super) struct Provider {
    /// Its own address, and the variable that holds its key by convention. That key goes to no
    /// other address.
    pub home: Option<(&'static str, &'static str)>,
    pub context: u32,
    pub concurrency: usize,
    /// Room for the reasoning that its models do unasked.
    pub reasoning_tokens: u32,
    pub temperature: Option<f64>,
    /// The field of a chat completion request that caps the reply.
    pub cap_field: &'static str,
    /// Whether it takes a JSON Schema, and not only a request for some JSON.
    pub takes_schema: bool,
    /// Fields of every chat completion request, as JSON.
    pub always: &'static str,
    /// Fields that stop a model from reasoning, as JSON.
    pub without_reasoning: &'static str,
}

/// An https address that we do not know. It may reject any field that is not standard.
const HOSTED: Provider = Provider {
    home: None,
    context: 64_000,
    concurrency: 4,
    reasoning_tokens: 8192,
    temperature: None,
    cap_field: "max_tokens",
    takes_schema: true,
    always: "{}",
    without_reasoning: "{}",
};

/// A plain http address: llama-server, vLLM and the like. Calls that queued there would use up
/// their timeouts.
const SELF_HOSTED: Provider = Provider {
    context: 32_768,
    concurrency: 1,
    reasoning_tokens: 0,
    temperature: Some(0.0),
    without_reasoning: r#"{"chat_template_kwargs": {"enable_thinking": false}}"#,
    ..HOSTED
};

/// Ollama sets memory aside for as much context as it is asked for.
const OLLAMA: Provider = Provider {
    context: 16_384,
    ..SELF_HOSTED
};

/// These models take more, but they read a very long prompt less well, and some charge more for it.
const LARGE: Provider = Provider {
    context: 100_000,
    ..HOSTED
};

/// OpenAI's models refuse `max_tokens` wherever they are served, which is also under these domains.
const OPENAI: Provider = Provider {
    cap_field: "max_completion_tokens",
    ..LARGE
};
const OPENAI_DOMAINS: [&str; 2] = [".api.openai.com", ".openai.azure.com"];

const KNOWN: &[Provider] = &[
    Provider {
        home: Some(("https://api.openai.com", "OPENAI_API_KEY")),
        ..OPENAI
    },
    Provider {
        home: Some(("https://api.anthropic.com", "ANTHROPIC_API_KEY")),
        reasoning_tokens: REASONING_TOKENS,
        ..LARGE
    },
    Provider {
        home: Some((
            "https://generativelanguage.googleapis.com",
            "GEMINI_API_KEY",
        )),
        ..LARGE
    },
    Provider {
        home: Some(("https://api.deepseek.com", "DEEPSEEK_API_KEY")),
        reasoning_tokens: 0,
        temperature: Some(0.0),
        takes_schema: false,
        // Its chat completions have no effort named `none`.
        without_reasoning: r#"{"thinking": {"type": "disabled"}, "reasoning_effort": null}"#,
        ..LARGE
    },
    Provider {
        home: Some(("https://openrouter.ai", "OPENROUTER_API_KEY")),
        // Otherwise it may cut the middle out of a prompt, or choose a host that ignores the
        // schema.
        always: r#"{
            "plugins": [{"id": "context-compression", "enabled": false}],
            "provider": {"require_parameters": true}
        }"#,
        ..LARGE
    },
];

impl Provider {
    pub fn at(url: &Url, kind: JudgeKind) -> &'static Self {
        let origin = url.origin().ascii_serialization();
        let is_home =
            |provider: &&Self| provider.home.is_some_and(|(address, _)| address == origin);
        if let Some(provider) = KNOWN.iter().find(is_home) {
            provider
        } else if kind == JudgeKind::Ollama {
            &OLLAMA
        } else if OPENAI_DOMAINS.iter().any(|domain| origin.ends_with(domain)) {
            &OPENAI
        } else if url.scheme() == "http" {
            &SELF_HOSTED
        } else {
            &HOSTED
        }
    }

    /// Reasoning spends the same allowance as the reply, so the cap on output must leave room for
    /// it.
    pub fn reasoning_room(&self, config: &config::Judge) -> u32 {
        match config.effort.as_deref() {
            None => self.reasoning_tokens,
            Some("none") => 0,
            Some(_) => REASONING_TOKENS,
        }
    }
}
