//! Reads how many tokens Codex has used.

use serde_json::Value;

use crate::agent::Tokens;

/// Codex counts only when its turn completes, so a turn that fails or is stopped gives nothing.
pub(super) fn tokens(events: &[Value]) -> Option<Tokens> {
    let end = events
        .iter()
        .rfind(|event| event["type"] == "turn.completed")?;
    let count = |field: &str| end["usage"][field].as_u64();
    Some(Tokens {
        input: count("input_tokens")?,
        cached_input: count("cached_input_tokens").unwrap_or(0),
        output: count("output_tokens")?,
    })
}
