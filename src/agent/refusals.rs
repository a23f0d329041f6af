//! Finds what a sandbox has refused. No agent has an event for that, so it is recognised by the
//! errors that commands print. It is only shown to a person, and decides nothing.

use serde_json::Value;

use super::helpers::{detail, list, text};

/// Claude adds such a line for a refused host, whether or not the command fails by it.
const REFUSED_HOST: &str = "deny network-outbound";

/// How Codex words its own refusals.
const REFUSALS: &[&str] = &[
    "domain is not on the allowlist",
    "cannot ask for escalated permissions",
    "patch rejected",
];

/// The system's error for a refused write on Linux, as C, Node, Go and Python word it. Little but
/// a sandbox causes it.
const READ_ONLY: &[&str] = &[
    ": Read-only file system",
    ": read-only file system",
    "] Read-only file system",
];

/// Its other errors for a refusal, which have many other causes.
const ERRORS: &[&str] = &[
    ": Operation not permitted",
    ": operation not permitted",
    "] Operation not permitted",
    ": Permission denied",
    ": permission denied",
    "] Permission denied",
];

/// On Linux a hidden folder seems to be empty. So a search for these files in it finds nothing.
const HIDDEN_FILES: &[&str] = &["/console-token", "/autopilot.db"];

/// What an entry of Codex's session log must hold to be of interest.
pub(super) fn phrases() -> Vec<&'static str> {
    [REFUSALS, READ_ONLY, ERRORS, HIDDEN_FILES].concat()
}

/// What Claude's sandbox has refused. Its own refusals of a tool are in its result instead.
pub(super) fn of_claude(events: &[Value]) -> Vec<String> {
    let blocks = events
        .iter()
        .flat_map(|event| list(&event["message"]["content"]));
    let results = blocks.filter(|block| block["type"] == "tool_result");
    in_outputs(results.map(|block| (text(&block["content"]), block["is_error"] == true)))
}

/// What Codex has refused. It has no event for a command that is refused at once, so the run
/// wrapper adds such entries of its session log to the output.
pub(super) fn of_codex(events: &[Value]) -> Vec<String> {
    let mut found = Vec::new();
    for event in events {
        let item = &event["item"];
        let has_failed = item["status"] == "failed";
        found.extend(refusal(text(&item["aggregated_output"]), has_failed));

        let output = &event["payload"]["output"];
        let parts = list(output).iter().map(|part| text(&part["text"]));
        found.extend(parts.chain(output.as_str()).filter_map(logged_refusal));
    }
    without_repeats(found.into_iter())
}

/// What a sandbox has refused, from each command's output and whether it has failed.
pub(super) fn in_outputs<'a>(outputs: impl Iterator<Item = (&'a str, bool)>) -> Vec<String> {
    without_repeats(outputs.filter_map(|(output, has_failed)| refusal(output, has_failed)))
}

/// The model's script may have printed a command's whole result, or only some text.
fn logged_refusal(printed: &str) -> Option<String> {
    match serde_json::from_str::<Value>(printed) {
        Ok(result) => refusal(text(&result["output"]), result["exit_code"] != 0),
        Err(_) => refusal(printed, true),
    }
}

/// The first line of a command's output that tells of a refusal. A command that has succeeded may
/// have hidden a failure in a pipe, or only have shown a file that quotes an error. So there only the
/// surest signs count.
fn refusal(output: &str, has_failed: bool) -> Option<String> {
    let is_refusal = |line: &&str| {
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let is_hidden = has_any(HIDDEN_FILES) && line.contains("o such file");
        line.starts_with(REFUSED_HOST)
            || has_any(READ_ONLY)
            || has_failed && (has_any(REFUSALS) || has_any(ERRORS) || is_hidden)
    };
    output.lines().find(is_refusal).map(detail)
}

fn without_repeats(refusals: impl Iterator<Item = String>) -> Vec<String> {
    let mut distinct = Vec::new();
    for refusal in refusals {
        if !distinct.contains(&refusal) {
            distinct.push(refusal);
        }
    }
    distinct
}
