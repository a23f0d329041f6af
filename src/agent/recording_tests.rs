//! What is read from the streams that real agents printed. `tests/real_agents/record` renews them.

use std::{fs, path::PathBuf};

use regex::Regex;

use super::{Agent, SessionEnd};

fn folder(agent: Agent) -> PathBuf {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agents");
    PathBuf::from(fixtures).join(agent.program())
}

pub(super) fn recording(agent: Agent, case: &str) -> String {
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
    let now = "2026-01-04T06:00:00Z".parse().unwrap();
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder(agent)).unwrap() {
        let path = entry.unwrap().path();
        let case = path.file_stem().unwrap().to_str().unwrap();
        let output = recording(agent, case);
        let summary = agent.read(&output, now);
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
    deadline-before-acting: CutShort, no final event
    deadline-while-reconnecting: Outage, no final event
    deadline: CutShort, has acted, no final event
    done: Finished, has acted
    extra-usage: CutShort, has acted, no final event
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
