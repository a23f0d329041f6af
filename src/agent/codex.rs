//! Codex, run as `codex exec`. Its errors are prose only, and it reports no cost.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{
    definition::{CostReport, Definition, EventReader, Permissions, SessionEnd, SessionSummary},
    failure::AgentError,
    helpers::{detail, has_flag, list, text},
    reset::stated_reset,
};
use crate::model::{NodeTrouble, NodeTroubleKind};

pub(super) const DEFINITION: Definition = Definition {
    program: "codex",
    needs_command: false,
    key_variables: &["OPENAI_API_KEY", "CODEX_API_KEY"],
    arguments,
    directions_to_the_work: Some(DIRECTIONS),
    cost: CostReport::Never,
    events: Some(EventReader {
        summarize,
        transcribe,
    }),
};

/// The arguments for a stream of events.
pub const STREAMING: [&str; 3] = ["exec", "--json", "--skip-git-repo-check"];

/// How Codex says, in lower case, that its provider could not be reached or could not answer.
const OUTAGES: &[&str] = &[
    "stream disconnected",
    "error sending request",
    "connection failed",
    "reading the server response",
    "request timed out",
    "high demand",
    "at capacity",
];

const DIRECTIONS: &str = "\nThe work is in the folder that the environment variable \
    AUTOPILOT_WORK names. You can read it, and not change it.\n";

/// Each of these chooses a sandbox.
const SANDBOX_FLAGS: &[&str] = &[
    "--sandbox",
    "-s",
    "--full-auto",
    "--yolo",
    "--dangerously-bypass-approvals-and-sandbox",
];

/// The sandbox lets Codex run any command, with no network, but write only to its working folder
/// and the run's folder. In the read-only sandbox it could not write its result. So a run that may
/// not edit starts in the run's folder, which makes the work read-only.
fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = STREAMING.to_vec();
    if !has_flag(extra, SANDBOX_FLAGS) {
        words.extend(["--sandbox", "workspace-write"]);
    }
    if permissions.may_edit || has_flag(extra, &["--cd", "-C"]) {
        words.extend(["--add-dir", "{run_dir}"]);
    } else {
        words.extend(["--cd", "{run_dir}"]);
    }
    words.extend(extra.iter().map(String::as_str));
    words.push("-");
    words.into_iter().map(String::from).collect()
}

/// The turn's last event, or why it failed. `error` events, such as reconnections, decide nothing.
pub fn result(events: &[Value]) -> Option<Result<&Value, &str>> {
    let end = events
        .iter()
        .rfind(|event| event["type"] == "turn.completed" || event["type"] == "turn.failed")?;
    Some(if end["type"] == "turn.failed" {
        Err(complaint(end))
    } else {
        Ok(end)
    })
}

fn complaint(event: &Value) -> &str {
    event["error"]["message"]
        .as_str()
        .unwrap_or("no reason given")
}

/// The items that were completed.
pub fn items(events: &[Value]) -> impl DoubleEndedIterator<Item = &Value> {
    events
        .iter()
        .filter(|event| event["type"] == "item.completed")
        .map(|event| &event["item"])
}

pub fn answer(events: &[Value]) -> &str {
    items(events)
        .rfind(|item| item["type"] == "agent_message")
        .map_or("", |item| text(&item["text"]))
}

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: DEFINITION.program,
        message,
    }
}

/// The usage limit behind an error message, if that is its cause.
pub fn limit(message: &str, now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    let is_limit = message.to_lowercase().contains("hit your usage limit");
    is_limit.then(|| NodeTrouble {
        until: stated_reset(message, now),
        ..error(message).trouble(NodeTroubleKind::Limit)
    })
}

pub fn is_out_of_credit(message: &str) -> bool {
    let message = message.to_lowercase();
    ["quota exceeded", "out of credits", "spend cap"]
        .iter()
        .any(|phrase| message.contains(phrase))
}

/// The HTTP status that an error message quotes.
pub fn status(message: &str) -> Option<u64> {
    let lower = message.to_lowercase();
    let (_, rest) = lower.split_once("status")?;
    let digits = rest.trim_start_matches([':', ' ']).get(..3)?;
    digits.parse().ok()
}

fn failure(message: &str, now: DateTime<FixedOffset>) -> SessionEnd {
    if let Some(trouble) = limit(message, now) {
        return SessionEnd::Trouble(trouble);
    }
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    error(message).classify(status(message), |kind| match kind {
        NodeTroubleKind::LoggedOut => says(&["sign in again", "not logged in"]),
        NodeTroubleKind::Limit => is_out_of_credit(message),
        NodeTroubleKind::Refused => says(&[
            "usage policy",
            "invalid_prompt",
            "content_filter",
            "was flagged",
        ]),
        NodeTroubleKind::Unfit => says(&["upgrade to plus", "missing environment variable"]),
        NodeTroubleKind::Outage => says(OUTAGES),
        _ => false,
    })
}

fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let declined = items(events).filter(|item| item["status"] == "declined");
    SessionSummary {
        end: match result(events) {
            None => SessionEnd::CutShort,
            Some(Ok(_)) => SessionEnd::Finished,
            Some(Err(message)) => failure(message, now),
        },
        session: events
            .iter()
            .find_map(|event| event["thread_id"].as_str())
            .map(String::from),
        answer: answer(events).to_owned(),
        denied: declined
            .map(|item| detail(text(&item["command"])))
            .collect(),
        ..SessionSummary::default()
    }
}

fn transcribe(event: &Value) -> Vec<String> {
    let item = &event["item"];
    let line = match (text(&event["type"]), text(&item["type"])) {
        ("thread.started", _) => format!("[session {}]", text(&event["thread_id"])),
        ("item.started", "command_execution") => format!("> {}", detail(text(&item["command"]))),
        ("item.completed", "command_execution") => {
            let how = if item["status"] == "completed" {
                String::new()
            } else {
                format!("{}: ", text(&item["status"]))
            };
            format!("  {how}{}", detail(text(&item["aggregated_output"])))
        }
        ("item.completed", "agent_message") => text(&item["text"]).to_owned(),
        ("item.completed", "file_change") => {
            let paths: Vec<_> = list(&item["changes"])
                .iter()
                .map(|change| text(&change["path"]))
                .collect();
            format!("> edit {}", detail(&paths.join(", ")))
        }
        ("item.completed", "mcp_tool_call") => {
            format!("> {} {}", text(&item["server"]), text(&item["tool"]))
        }
        ("item.completed", "web_search") => format!("> search {}", detail(text(&item["query"]))),
        ("error", _) => format!("[{}]", text(&event["message"])),
        ("turn.completed", _) => "[finished]".into(),
        ("turn.failed", _) => format!("[failed: {}]", complaint(event)),
        _ => return Vec::new(),
    };
    vec![line]
}
