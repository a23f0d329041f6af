//! Reads the events of opencode. None of them ends a session: each call of the model is a step.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::errors::{LOGGED, end_while_waiting, end_with, message_of};
use crate::agent::{
    SessionEnd, SessionSummary,
    helpers::{detail, text, tool_use},
    refusals,
};

/// The inputs that say what a tool is used on.
const SUBJECTS: &[&str] = &["command", "filePath", "pattern", "url", "query"];

/// How the error of a tool that was not allowed begins.
const REFUSALS: &[&str] = &[
    "The user has specified a rule",
    "The user rejected permission",
    "Model tried to call unavailable tool",
];

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let session = events.iter().find_map(|event| event["sessionID"].as_str());
    let answer = parts(events, "text").next_back();
    let refused = parts(events, "tool_use").filter(|part| is_refused(part));
    let costs = parts(events, "step_finish").filter_map(|step| step["cost"].as_f64());
    SessionSummary {
        end: session_end(events, now),
        // A tool's use is told only once it has ended. A step begins when the model answers.
        has_acted: parts(events, "step_start").next().is_some(),
        session: session.map(String::from),
        // It gives a cost of zero for a model whose prices it does not know.
        cost_usd: Some(costs.sum()).filter(|&cost: &f64| cost > 0.0),
        answer: answer.map_or("", |part| text(&part["text"])).to_owned(),
        denied: refused
            .map(call)
            .chain(refused_by_sandbox(events))
            .collect(),
        ..SessionSummary::default()
    }
}

fn parts<'a>(events: &'a [Value], kind: &'a str) -> impl DoubleEndedIterator<Item = &'a Value> {
    let of_kind = events.iter().filter(move |event| event["type"] == kind);
    of_kind.map(|event| &event["part"])
}

/// The last event decides, since opencode goes on after some errors, such as a full context.
fn session_end(events: &[Value], now: DateTime<FixedOffset>) -> SessionEnd {
    let logged = events.iter().rfind(|event| event["type"] == LOGGED);
    let last = events.iter().rfind(|event| event["type"] != LOGGED);
    let is_waiting = |event: &&Value| event["is_of_provider"] == true;
    match last {
        Some(last) if last["type"] == "error" => end_with(&last["error"], logged, now.to_utc()),
        Some(last) if is_last_step(last) => SessionEnd::Finished,
        _ => (events.last().filter(is_waiting)).map_or(SessionEnd::CutShort, end_while_waiting),
    }
}

fn is_last_step(event: &Value) -> bool {
    event["type"] == "step_finish" && matches!(text(&event["part"]["reason"]), "stop" | "length")
}

fn refused_by_sandbox(events: &[Value]) -> Vec<String> {
    let commands = parts(events, "tool_use").filter(|part| part["tool"] == "bash");
    let states = commands.map(|part| &part["state"]);
    refusals::in_outputs(
        states.map(|state| (text(&state["output"]), state["metadata"]["exit"] != 0)),
    )
}

fn is_refused(part: &Value) -> bool {
    let error = text(&part["state"]["error"]);
    REFUSALS.iter().any(|start| error.starts_with(start))
}

fn call(part: &Value) -> String {
    tool_use(&part["tool"], &part["state"]["input"], SUBJECTS)
}

pub(super) fn transcribe(event: &Value) -> Vec<String> {
    let part = &event["part"];
    match text(&event["type"]) {
        "text" => vec![text(&part["text"]).to_owned()],
        "tool_use" => {
            let result = match part["state"]["error"].as_str() {
                Some(_) if is_refused(part) => "error: it is not allowed".into(),
                Some(error) => format!("error: {}", detail(error)),
                None => detail(text(&part["state"]["output"])),
            };
            vec![format!("> {}", call(part)), format!("  {result}")]
        }
        "step_finish" if is_last_step(event) => {
            vec![format!("[finished session {}]", text(&event["sessionID"]))]
        }
        "error" => vec![format!("[failed: {}]", message_of(&event["error"]))],
        LOGGED => vec![format!("[{}]", text(&event["message"]))],
        _ => Vec::new(),
    }
}
