//! Codex, run as `codex exec`. Its errors are prose only, and it reports no cost.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{
    Agent, Permissions, SessionEnd, SessionSummary, detail, list, names, stated_reset, text,
};
use crate::model::{NodeTrouble, NodeTroubleKind};

pub const STREAMING: [&str; 3] = ["exec", "--json", "--skip-git-repo-check"];

/// How it says, in lower case, that its provider could not be reached or could not answer.
const OUTAGES: &[&str] = &[
    "stream disconnected",
    "error sending request",
    "connection failed",
    "reading the server response",
    "request timed out",
    "high demand",
    "at capacity",
];

pub(super) const DIRECTIONS: &str = "\nThe work is in the folder that the environment variable AUTOPILOT_WORK names. You can read it, and not change it.\n";

/// The sandbox lets it run any command, but write only to its folder and the run's, with no network. In the read-only
/// sandbox it could not report, so one that may not edit has the run's folder as its own.
pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = STREAMING.to_vec();
    if !names(
        extra,
        &[
            "--sandbox",
            "-s",
            "--full-auto",
            "--yolo",
            "--dangerously-bypass-approvals-and-sandbox",
        ],
    ) {
        words.extend(["--sandbox", "workspace-write"]);
    }
    let stays_with_the_work = permissions.may_edit || names(extra, &["--cd", "-C"]);
    words.extend([
        if stays_with_the_work {
            "--add-dir"
        } else {
            "--cd"
        },
        "{run_dir}",
    ]);
    words
        .into_iter()
        .chain(extra.iter().map(String::as_str))
        .chain(["-"])
        .map(String::from)
        .collect()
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

/// The usage limit behind a complaint.
pub fn limit(said: &str, now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    let trouble = Agent::Codex.trouble(NodeTroubleKind::Limit, said);
    said.to_lowercase()
        .contains("hit your usage limit")
        .then(|| NodeTrouble {
            until: stated_reset(said, now),
            ..trouble
        })
}

pub fn is_out_of_credit(said: &str) -> bool {
    let said = said.to_lowercase();
    ["quota exceeded", "out of credits", "spend cap"]
        .iter()
        .any(|phrase| said.contains(phrase))
}

/// The HTTP status that a complaint quotes.
pub fn status(said: &str) -> Option<u64> {
    said.to_lowercase()
        .split_once("status")?
        .1
        .trim_start_matches([':', ' '])
        .get(..3)?
        .parse()
        .ok()
}

fn failure(said: &str, now: DateTime<FixedOffset>) -> SessionEnd {
    if let Some(trouble) = limit(said, now) {
        return SessionEnd::Trouble(trouble);
    }
    let lower = said.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    Agent::Codex.failure(said, status(said), |kind| match kind {
        NodeTroubleKind::LoggedOut => says(&["sign in again", "not logged in"]),
        NodeTroubleKind::Limit => is_out_of_credit(said),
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

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let declined = items(events).filter(|item| item["status"] == "declined");
    SessionSummary {
        end: result(events).map_or(SessionEnd::CutShort, |end| {
            end.map_or_else(|said| failure(said, now), |_| SessionEnd::Finished)
        }),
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

pub(super) fn tell(event: &Value) -> Option<String> {
    let item = &event["item"];
    Some(match (text(&event["type"]), text(&item["type"])) {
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
        _ => return None,
    })
}
