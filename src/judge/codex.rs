//! The `codex` program as a judge, for people who have a subscription and no API key.

use std::{io, path::Path, time::Duration};

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use serde_json::Value;
use tokio::process::Command;

use super::{
    attempt::{Attempt, Bill},
    failure::{FailureKind, Fault, Outlook},
    program::Agent,
    rejection,
};
use crate::{clock, config, model::Prompt};

pub(super) const AGENT: Agent = Agent { prepare, read };

/// There is no one switch for tools. Unlike `--disable`, a setting that a version does not know is no error.
const WITHOUT_TOOLS: &[&str] = &[
    "features.shell_tool=false",
    "features.unified_exec=false",
    "features.view_image=false",
    "features.apps=false",
    "features.plugins=false",
    "features.browser_use=false",
    "features.computer_use=false",
    "features.multi_agent=false",
    r#"web_search="disabled""#,
];

/// The items that would show that a tool was on all the same.
const TOOL_ITEMS: &[&str] = &["command_execution", "file_change", "mcp_tool_call", "web_search"];

fn prepare(command: &mut Command, config: &config::Judge, prompt: &Prompt, files: &Path) -> io::Result<String> {
    let schema = files.join("schema.json");
    std::fs::write(&schema, prompt.schema.to_string())?;
    command.args(["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]);
    // The user's config could bring MCP servers and hooks. The login is kept elsewhere.
    command.arg("--ignore-user-config").args(WITHOUT_TOOLS.iter().flat_map(|setting| ["-c", setting]));
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    if let Some(effort) = &config.effort {
        command.arg("-c").arg(format!("model_reasoning_effort={effort}"));
    }
    command.arg("--output-schema").arg(schema).arg("-");
    Ok(prompt.text())
}

fn read(events: &[Value]) -> Option<Attempt> {
    // `error` events, such as reconnections, decide nothing.
    let end = events.iter().rfind(|event| event["type"] == "turn.completed" || event["type"] == "turn.failed")?;
    if end["type"] == "turn.failed" {
        return Some(fault(end["error"]["message"].as_str().unwrap_or("no reason given")).into());
    }
    let mut items = events.iter().filter(|event| event["type"] == "item.completed").map(|event| &event["item"]);
    let text = match TOOL_ITEMS.iter().find(|&&tool| items.clone().any(|item| item["type"] == tool)) {
        Some(tool) => Err(Fault::new(FailureKind::Setup, format!("`codex` used a tool that should be off ({tool})"))
            .next_step("update `codex`, or use another judge")),
        None => {
            let reply = items.rfind(|item| item["type"] == "agent_message").and_then(|item| item["text"].as_str());
            Ok(reply.unwrap_or("").to_owned())
        }
    };
    Some(Attempt::read(text, Bill::of(&end["usage"]["input_tokens"], &end["usage"]["output_tokens"])))
}

/// Its errors are prose only.
fn fault(said: &str) -> Fault {
    let (cause, lower) = (format!("`codex` failed: {said}"), said.to_lowercase());
    if lower.contains("hit your usage limit") {
        return Fault::used_up(cause, until_reset(&lower, clock::local(clock::now()).naive_local()));
    }
    if lower.contains("quota exceeded") {
        return Fault::new(FailureKind::OutOfCredit, cause);
    }
    let status = lower.split_once("status").and_then(|(_, rest)| rest.trim_start_matches([':', ' ']).get(..3));
    // The program has made its own retries.
    rejection::classify("`codex`", status.and_then(|code| code.parse().ok()), &said.into()).outlook(Outlook::Lasting)
}

/// Reads "try again at 3:45 pm" or "try again at jan 5th, 2026 3:45 pm", which are in local time.
fn until_reset(said: &str, now: NaiveDateTime) -> Option<Duration> {
    let (_, when) = said.split_once("try again at ")?;
    let when = ["st,", "nd,", "rd,", "th,"].into_iter().fold(when.to_owned(), |when, suffix| when.replace(suffix, ","));
    let reset = NaiveDateTime::parse_and_remainder(&when, "%b %d, %Y %I:%M %p")
        .map(|(reset, _)| reset)
        .or_else(|_| NaiveTime::parse_and_remainder(&when, "%I:%M %p").map(|(time, _)| now.date().and_time(time)));
    // The seconds are not shown, so the limit may last to the end of that minute.
    (reset.ok()? + TimeDelta::minutes(1) - now).to_std().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_with_or_without_its_date() {
        let now = "2026-01-04T15:00:00".parse().unwrap();
        let minutes = |said| until_reset(said, now).map(|wait| wait.as_secs() / 60);
        assert_eq!(minutes("upgrade or try again at 3:45 pm."), Some(46));
        assert_eq!(minutes("try again at jan 5th, 2026 3:45 pm."), Some(24 * 60 + 46));
        assert_eq!(minutes("try again at 9:10 am."), None);
        assert_eq!(minutes("try again later."), None);
    }
}
