//! Keeps Codex from taking `$name` in the user's text for a call of the skill of that name.
//!
//! A prompt holds the user's text only in JSON strings, where an escape means the same as the sign.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const ESCAPED_DOLLAR: &str = r"\u0024";

/// A dollar sign before a name. A price has no letter, and stays as it is.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$([0-9_:-]*[A-Za-z])").expect("the pattern is a valid constant")
});

pub(super) fn escape(prompt: &str) -> String {
    let escaped = |found: &Captures| format!("{ESCAPED_DOLLAR}{}", &found[1]);
    MENTION.replace_all(prompt, escaped).into_owned()
}

/// A model may escape the escape when it quotes, and the quote would then match no record.
pub(super) fn unescape(reply: &str) -> String {
    reply.replace(&format!(r"\{ESCAPED_DOLLAR}"), "$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_row_names_no_skill_and_holds_the_same_text() {
        let text = r"Pay $5.50 for $deploy, [$3d-print](a/SKILL.md) and \$HOME";
        let row = escape(&serde_json::to_string(text).unwrap());
        assert_eq!(row.matches('$').count(), 1);
        assert_eq!(serde_json::from_str::<String>(&row).unwrap(), text);
    }

    #[test]
    fn a_quote_reads_the_same_however_the_model_spells_the_sign() {
        for quote in [r#""$HOME""#, r#""\u0024HOME""#, r#""\\u0024HOME""#] {
            let read: String = serde_json::from_str(&unescape(quote)).unwrap();
            assert_eq!(read, "$HOME");
        }
    }
}
