//! Claude Code, run as `claude --print`.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{
    Agent, Permissions, SessionEnd, SessionSummary, detail, list, names, stated_reset, text,
};
use crate::model::{NodeTrouble, NodeTroubleKind, text::shell_quoted};

/// Only the stream says when a usage limit resets.
pub const STREAMING: [&str; 4] = ["--print", "--output-format", "stream-json", "--verbose"];

/// Reading its own folder needs no rule, and nor do git's read-only commands. A rule for `git diff` would also let
/// `--output` write anywhere. With `{run_dir}` filled in, `//` begins an absolute path.
const ALLOWED: &[&str] = &[
    "Read(/{run_dir}/**)",
    "Edit(/{run_dir}/result.json)",
    "Edit(/{run_dir}/progress)",
    "Edit(/{run_dir}/outputs/**)",
    "Bash(ls:*)",
];

/// Its file tools can't read the environment.
const BEARINGS: &str = "No one is watching this session, and a tool that needs approval is refused. AUTOPILOT_RESULT \
    is {run_dir}/result.json: write it with your file tool before you stop. AUTOPILOT_RUN_DIR is {run_dir}, \
    AUTOPILOT_INPUTS is {run_dir}/inputs, and AUTOPILOT_OUTPUTS is {run_dir}/outputs.";

const BUDGET_FLAG: &str = "--max-budget-usd";

const QUESTION_TOOL: &str = "AskUserQuestion";

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let (mode, conduct) = match permissions.may_edit {
        true => ("acceptEdits", "Leave your changes uncommitted."),
        false => ("dontAsk", "You may write nowhere else."),
    };
    let mut words = STREAMING.map(String::from).to_vec();
    if !names(
        extra,
        &["--permission-mode", "--dangerously-skip-permissions"],
    ) {
        words.extend(["--permission-mode", mode].map(String::from));
    }
    // A parenthesis would end the rule early, and a star would widen it.
    let checks = permissions
        .checks
        .iter()
        .map(|check| typed(check))
        .filter(|check| !check.contains(['(', ')', '*']));
    let checks: Vec<_> = checks.collect();
    words.push("--allowedTools".into());
    words.extend(ALLOWED.iter().map(|&rule| rule.to_owned()));
    words.extend(checks.iter().map(|check| format!("Bash({check}:*)")));
    let may_run: String = checks
        .iter()
        .map(|check| format!(" You may run `{check}`."))
        .collect();
    words.extend([
        "--append-system-prompt".into(),
        format!("{BEARINGS} {conduct}{may_run}"),
    ]);
    words.extend_from_slice(extra);
    // The last one counts, so ours must not raise the user's own.
    if let Some(allowance) = permissions
        .allowance
        .filter(|&ours| stated_budget(extra).is_none_or(|theirs| ours < theirs))
    {
        words.extend([BUDGET_FLAG.into(), format!("{:.2}", allowance.max(0.01))]);
    }
    words
}

pub(super) fn stated_budget(extra: &[String]) -> Option<f64> {
    let mut words = extra.iter().flat_map(|word| word.split('='));
    words.find(|&word| word == BUDGET_FLAG)?;
    words.next()?.parse().ok()
}

/// A command as the agent would type it.
fn typed(command: &[String]) -> String {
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

pub fn result(events: &[Value]) -> Option<&Value> {
    events.iter().rfind(|event| event["type"] == "result")
}

/// Why a result is a failure, if it is one. A failed API call still has the subtype `success`.
pub fn complaint(result: &Value) -> Option<&str> {
    let said = [&result["result"], &result["errors"][0], &result["subtype"]]
        .into_iter()
        .find_map(Value::as_str);
    (result["is_error"] == true || result["subtype"] != "success")
        .then(|| said.unwrap_or("no reason given"))
}

/// The usage limit or logout behind a complaint.
pub fn lockout(said: &str, events: &[Value], now: DateTime<FixedOffset>) -> Option<NodeTrouble> {
    let limit = events
        .iter()
        .rfind(|event| event["type"] == "rate_limit_event")
        .map(|event| &event["rate_limit_info"]);
    let limit = limit.filter(|limit| limit["status"] == "rejected");
    if limit.is_some() || said.contains("hit your") || said.contains("usage limit reached") {
        let reset =
            limit.and_then(|limit| DateTime::from_timestamp(limit["resetsAt"].as_i64()?, 0));
        let until = reset.or_else(|| stated_reset(said, now));
        return Some(NodeTrouble {
            until,
            ..Agent::Claude.trouble(NodeTroubleKind::Limit, said)
        });
    }
    (said.contains("/login") || api_error(events) == "authentication_failed")
        .then(|| Agent::Claude.trouble(NodeTroubleKind::LoggedOut, said))
}

/// Its own name for the failed API call that its last message reports, if it reports one.
fn api_error(events: &[Value]) -> &str {
    events
        .iter()
        .rfind(|event| event["type"] == "assistant")
        .map_or("", |event| text(&event["error"]))
}

fn end(result: &Value, events: &[Value], now: DateTime<FixedOffset>) -> SessionEnd {
    if result["stop_reason"] == "refusal" {
        return SessionEnd::Trouble(NodeTrouble::new(
            NodeTroubleKind::Refused,
            "`claude` declined the task",
        ));
    }
    if result["subtype"] == "error_max_budget_usd" {
        return SessionEnd::Trouble(NodeTrouble::new(
            NodeTroubleKind::Allowance,
            "`claude` stopped at what it may spend in one run",
        ));
    }
    let Some(said) = complaint(result) else {
        return SessionEnd::Finished;
    };
    if let Some(trouble) = lockout(said, events, now) {
        return SessionEnd::Trouble(trouble);
    }
    let (lower, status, named) = (
        said.to_lowercase(),
        result["api_error_status"].as_u64(),
        api_error(events),
    );
    let has_no_connection =
        status.is_none() && lower.starts_with("api error") && lower.contains("connect");
    Agent::Claude.failure(said, status, |kind| match kind {
        NodeTroubleKind::Limit => {
            lower.contains("credit balance") || matches!(named, "billing_error" | "rate_limit")
        }
        NodeTroubleKind::Refused => lower.contains("usage policy"),
        NodeTroubleKind::Unfit => lower.contains("organization has been disabled"),
        NodeTroubleKind::Outage => {
            named == "server_error" || lower.contains("request timed out") || has_no_connection
        }
        _ => false,
    })
}

pub(super) fn summarize(events: &[Value], now: DateTime<FixedOffset>) -> SessionSummary {
    let session = events
        .iter()
        .rev()
        .find_map(|event| event["session_id"].as_str())
        .map(String::from);
    let Some(result) = result(events) else {
        // It may have sat out a limit until its deadline.
        return SessionSummary {
            end: lockout("", events, now).map_or(SessionEnd::CutShort, SessionEnd::Trouble),
            session,
            ..SessionSummary::default()
        };
    };
    let uses = events
        .iter()
        .filter(|event| event["type"] == "assistant")
        .flat_map(blocks);
    let asked = uses
        .filter(|block| block["name"] == QUESTION_TOOL)
        .flat_map(|block| list(&block["input"]["questions"]));
    SessionSummary {
        end: end(result, events, now),
        session,
        cost_usd: result["total_cost_usd"]
            .as_f64()
            .filter(|&cost| cost >= 0.0),
        answer: text(&result["result"]).to_owned(),
        questions: asked
            .map(|question| text(&question["question"]).to_owned())
            .collect(),
        denied: denied(result).collect(),
    }
}

fn denied(result: &Value) -> impl Iterator<Item = String> {
    let denials = list(&result["permission_denials"])
        .iter()
        .filter(|denial| denial["tool_name"] != QUESTION_TOOL);
    denials.map(|denial| tool_use(&denial["tool_name"], &denial["tool_input"]))
}

fn blocks(event: &Value) -> &[Value] {
    list(&event["message"]["content"])
}

fn tool_use(name: &Value, input: &Value) -> String {
    let subject = [
        "command",
        "file_path",
        "pattern",
        "url",
        "query",
        "description",
    ]
    .map(|field| &input[field]);
    let subject = subject
        .into_iter()
        .chain([&input["questions"][0]["question"]])
        .find_map(Value::as_str);
    detail(&format!("{} {}", text(name), subject.unwrap_or_default()))
}

pub(super) fn tell(event: &Value) -> Vec<String> {
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => {
            vec![format!("[session {}]", text(&event["session_id"]))]
        }
        "assistant" | "user" => blocks(event).iter().filter_map(tell_block).collect(),
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            vec!["[usage limit reached]".into()]
        }
        "result" => {
            let how = complaint(event).map_or("finished".into(), |said| format!("failed: {said}"));
            let cost = event["total_cost_usd"]
                .as_f64()
                .map(|cost| format!(", ${cost:.2}"))
                .unwrap_or_default();
            denied(event)
                .map(|tool| format!("[denied: {tool}]"))
                .chain([format!("[{how}{cost}]")])
                .collect()
        }
        _ => Vec::new(),
    }
}

fn tell_block(block: &Value) -> Option<String> {
    match text(&block["type"]) {
        "text" => Some(text(&block["text"]).to_owned()),
        "tool_use" => Some(format!("> {}", tool_use(&block["name"], &block["input"]))),
        "tool_result" => {
            let said = block["content"]
                .as_str()
                .unwrap_or_else(|| text(&block["content"][0]["text"]));
            Some(format!(
                "  {}{}",
                if block["is_error"] == true {
                    "error: "
                } else {
                    ""
                },
                detail(said)
            ))
        }
        _ => None,
    }
}
