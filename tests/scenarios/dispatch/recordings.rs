//! What is read from the streams that real agents printed. `tests/real_agents/record` renews them.

use std::{fs, path::PathBuf};

use autopilot::{
    agent::{Agent, SessionEnd, events},
    model::{NodeTrouble, NodeTroubleKind},
};
use chrono::{DateTime, FixedOffset};
use regex::Regex;
use serde_json::Value;

/// The time that the recordings are normalised to.
fn now() -> DateTime<FixedOffset> {
    "2026-01-04T06:00:00Z".parse().unwrap()
}

fn folder(agent: Agent) -> PathBuf {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agents");
    PathBuf::from(fixtures).join(agent.program())
}

fn recording(agent: Agent, case: &str) -> String {
    fs::read_to_string(folder(agent).join(format!("{case}.jsonl"))).unwrap()
}

/// Whether a node would find the agent's last turn to be over.
fn is_turn_over(agent: Agent, output: &str) -> bool {
    let patterns = agent.turn_patterns().unwrap();
    let [any_event, final_event] =
        [patterns.any_event, patterns.final_event].map(|pattern| Regex::new(pattern).unwrap());
    let last = output.lines().rfind(|line| any_event.is_match(line));
    last.is_some_and(|line| final_event.is_match(line))
}

/// One line for each of an agent's recordings, with what is read from it.
fn readings(agent: Agent) -> String {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder(agent)).unwrap() {
        let path = entry.unwrap().path();
        let case = path.file_stem().unwrap().to_str().unwrap();
        let output = recording(agent, case);
        let summary = agent.read(&output, now());
        let mut parts = vec![match &summary.end {
            SessionEnd::Trouble(trouble) => match trouble.until {
                Some(until) => format!("{:?} until {until}", trouble.kind),
                None => format!("{:?}", trouble.kind),
            },
            SessionEnd::Failed(_) => "Failed".into(),
            end => format!("{end:?}"),
        }];
        if summary.has_acted {
            parts.push("has acted".into());
        }
        if !is_turn_over(agent, &output) {
            parts.push("no final event".into());
        }
        lines.push(format!("{case}: {}", parts.join(", ")));
    }
    lines.sort();
    lines.join("\n")
}

#[test]
fn claude_codes_streams_are_read() {
    insta::assert_snapshot!(readings(Agent::Claude), @r"
    background-command: Finished, has acted
    bad-flag: Silent, no final event
    dead-server: Outage
    deadline-before-acting: CutShort
    deadline-while-reconnecting: Outage
    deadline: CutShort, has acted
    done: Finished, has acted
    extra-usage: CutShort, has acted
    no-credit: Limit
    no-login: LoggedOut
    overload: Outage, has acted
    prompt-too-long: Failed
    rate-limit-in-stream: Limit
    refusal: Refused, has acted
    rejected-key: LoggedOut
    retired-model: Unfit, has acted
    spend-cap: Limit
    status-429: Limit
    subscription-limit: Limit until 2026-01-06 12:00:00 UTC
    unknown-after-acting: Failed, has acted
    unknown-before-acting: Failed
    ");
}

#[test]
fn codexs_streams_are_read() {
    insta::assert_snapshot!(readings(Agent::Codex), @r"
    background-command: Finished, has acted
    bad-flag: Silent, no final event
    cyber-flag: Refused, has acted
    dead-server: Outage
    deadline-before-acting: CutShort, no final event
    deadline-while-reconnecting: Outage, no final event
    deadline: CutShort, has acted, no final event
    done: Finished, has acted
    no-credit: Limit
    no-login: Unfit
    overload: Outage, has acted
    prompt-too-long: Failed
    rate-limit-in-stream: Limit
    refusal: Refused, has acted
    rejected-key: LoggedOut
    retired-model: Unfit, has acted
    spend-cap: Limit
    status-429: Limit
    subscription-limit: Limit until 2026-01-06 12:01:00 UTC
    unknown-after-acting: Failed, has acted
    unknown-before-acting: Failed
    ");
}

#[test]
fn gemini_clis_streams_are_read() {
    insta::assert_snapshot!(readings(Agent::Gemini), @r"
    bad-flag: Unfit, no final event
    daily-quota: Limit until 2026-01-04 08:00:00 UTC, has acted
    dead-server: Outage
    deadline: CutShort, has acted, no final event
    done: Finished, has acted
    no-login: LoggedOut, no final event
    overload: Outage, has acted
    refusal: Refused, has acted
    rejected-key: LoggedOut, has acted
    retired-model: Unfit, has acted
    status-429: Limit, has acted
    unknown-after-acting: Failed, has acted
    unknown-before-acting: Failed
    ");
}

#[test]
fn opencodes_streams_are_read() {
    insta::assert_snapshot!(readings(Agent::Opencode), @r"
    deadline-in-first-command: CutShort, has acted, no final event
    deadline-while-limited: Limit, has acted, no final event
    deadline-while-reconnecting: Outage, no final event
    deadline: CutShort, has acted, no final event
    done: Finished, has acted
    no-credit: Limit, has acted, no final event
    overload: Outage, has acted, no final event
    refusal: Refused, has acted, no final event
    rejected-key: LoggedOut, has acted, no final event
    status-429: Limit, has acted, no final event
    unknown-after-acting: Failed, has acted, no final event
    unknown-before-acting: Failed, no final event
    unknown-model: Unfit, no final event
    ");
}

fn trouble(agent: Agent, events: &[Value]) -> Option<NodeTrouble> {
    let output: String = events.iter().map(|event| format!("{event}\n")).collect();
    match agent.read(&output, now()).end {
        SessionEnd::Trouble(trouble) => Some(trouble),
        _ => None,
    }
}

/// The trouble in a recorded failure, once its message is replaced with another.
fn trouble_worded(agent: Agent, message: &str) -> Option<NodeTroubleKind> {
    let output = recording(agent, "unknown-after-acting");
    let mut events = events(&output);
    let last = events.last_mut().unwrap();
    let field = last
        .pointer("/result")
        .map_or("/error/message", |_| "/result");
    *last.pointer_mut(field).unwrap() = message.into();
    trouble(agent, &events).map(|trouble| trouble.kind)
}

#[test]
fn wordings_that_users_have_reported_are_recognised() {
    use Agent::{Claude, Codex};
    use NodeTroubleKind::*;

    for (agent, message, kind) in [
        (Claude, "You're out of extra usage · resets 4:20am", Limit),
        (Claude, "Claude AI usage limit reached|1767510000", Limit),
        (Claude, "Request timed out", Outage),
        (Claude, "This organization has been disabled.", Unfit),
        (Claude, "It appears to violate our Usage Policy", Refused),
        (Codex, "Your workspace is out of credits.", Limit),
        (Codex, "stream disconnected before completion", Outage),
        (Codex, "request timed out", Outage),
        (Codex, "Please log out and sign in again.", LoggedOut),
        (Codex, "To use Codex with your plan, upgrade to Plus", Unfit),
        (Codex, "The requested model 'old' does not exist.", Unfit),
        (
            Codex,
            "This content was flagged for possible risk.",
            Refused,
        ),
    ] {
        assert_eq!(trouble_worded(agent, message), Some(kind), "{message}");
    }
}

#[test]
fn a_run_that_waited_for_a_limit_until_its_deadline_has_a_reason() {
    let mut events = events(&recording(Agent::Claude, "subscription-limit"));
    events.retain(|event| event["type"] == "rate_limit_event");
    let trouble = trouble(Agent::Claude, &events).unwrap();
    assert_eq!(
        trouble.message,
        "`claude` failed: its usage limit is reached"
    );
    assert_eq!(trouble.until, "2026-01-06T12:00:00Z".parse().ok());
}

#[test]
fn a_reconnection_that_was_followed_by_work_is_no_outage() {
    for agent in [Agent::Claude, Agent::Codex] {
        let [waiting, working] =
            ["deadline-while-reconnecting", "deadline"].map(|case| recording(agent, case));
        assert_eq!(
            agent.read(&(waiting + &working), now()).end,
            SessionEnd::CutShort
        );
    }
}
