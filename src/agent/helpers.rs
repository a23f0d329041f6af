//! Small functions that the agents' files share, for reading events and arguments.

use serde_json::Value;

use crate::model::{
    secrets::redact,
    text::{excerpt, shell_quoted},
};

/// How much of a tool's input or output a transcript shows.
const LONGEST_DETAIL: usize = 200;

/// A JSON string, or the empty string for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array, or no items for any other value.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Shortens a tool's input or output. Secrets are removed first, since one that is cut short may
/// not be recognised.
pub(super) fn detail(text: &str) -> String {
    excerpt(&redact(text), LONGEST_DETAIL)
}

/// Whether the user's arguments hold one of `flags`, alone or as `--flag=value`.
pub(super) fn has_flag(arguments: &[String], flags: &[&str]) -> bool {
    let mut names = arguments.iter().filter_map(|word| word.split('=').next());
    names.any(|name| flags.contains(&name))
}

/// Removes each `flag VALUE` and `flag=VALUE` from the user's arguments, and gives the values.
pub(super) fn take_values(arguments: &mut Vec<String>, flag: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut words = std::mem::take(arguments).into_iter();
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if name == flag => values.push(value.to_owned()),
            None if word == flag => values.extend(words.next()),
            _ => arguments.push(word),
        }
    }
    values
}

/// A command as the agent would type it.
pub(super) fn command_line(command: &[String]) -> String {
    let is_bare = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./=:@+".contains(c))
    };
    let quoted = |word: &String| {
        if is_bare(word) {
            word.clone()
        } else {
            shell_quoted(word)
        }
    };
    command.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// A use of a tool, by its name and the first of the `subjects` that its input has.
pub(super) fn tool_use(name: &Value, input: &Value, subjects: &[&str]) -> String {
    let subject = subjects.iter().find_map(|&field| input[field].as_str());
    detail(&format!("{} {}", text(name), subject.unwrap_or_default()))
}
