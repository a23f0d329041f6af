//! The phrases and codes by which providers name a failure. Agents pass them on, so workers and
//! judges read them alike. Each is in lower case.

/// The money or the day's quota is gone.
pub const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_",
    "usage_limit_exceeded",
    "credit balance",
    "usage limits",
    "perday",
    "credits are depleted",
    "out of credits",
    "spending cap",
    "spend cap",
];

/// The provider asks for fewer calls. Inside a stream, this comes with no HTTP status.
pub const RATE_LIMITED: &[&str] = &["rate limit exceeded", "rate_limit_exceeded"];

/// The prompt or the conversation is more than the model takes.
pub const TOO_LONG: &[&str] = &[
    "context length",
    "context_length_exceeded",
    "context window",
    "context limit",
    "available context size",
    "exceed_context_size_error",
    "prompt is too long",
    "maximum number of tokens allowed",
    // The prompt alone is more than the account may send in a minute, so waiting would not help.
    "request too large",
];

/// A filter has refused the prompt.
pub const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "flagged_input",
    "was flagged",
    "been flagged",
    "usage policy",
];

/// The model has been retired, or the account may not use it.
pub const NO_SUCH_MODEL: &[&str] = &[
    "model_not_found",
    "model is not supported",
    "the requested model",
];

/// Whether a message holds one of these phrases, in any letter case.
pub fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}
