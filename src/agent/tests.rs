//! Agents' command lines, and the reading of their event streams.

use serde_json::json;

use super::*;
use crate::model::NodeTroubleKind;

fn now() -> DateTime<FixedOffset> {
    "2026-01-04T15:00:00+09:00".parse().unwrap()
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn trouble(agent: Agent, events: &[Value]) -> Option<NodeTroubleKind> {
    if let SessionEnd::Trouble(trouble) = agent.read(&stream(events), now()).end {
        Some(trouble.kind)
    } else {
        None
    }
}

#[test]
fn the_config_spells_each_agent_as_its_program() {
    for &agent in Agent::ALL {
        assert_eq!(json!(agent), agent.program());
    }
}

#[test]
fn a_reset_is_read_in_every_stated_form_and_in_the_workers_zone() {
    let minutes =
        |message| stated_reset(message, now()).map(|reset| (reset - now().to_utc()).num_minutes());
    assert_eq!(minutes("Upgrade or try again at 3:45 PM."), Some(46));
    assert_eq!(
        minutes("try again at Jan 5th, 2026 3:45 pm."),
        Some(24 * 60 + 46)
    );
    assert_eq!(
        minutes("You've hit your session limit · resets 9:10am (Asia/Seoul)"),
        Some(18 * 60 + 11)
    );
    assert_eq!(
        minutes("You've hit your limit · resets 12am"),
        Some(9 * 60 + 1)
    );
    assert_eq!(
        minutes("weekly limit · resets Jan 6 at 4pm"),
        Some(49 * 60 + 1)
    );
    assert_eq!(
        minutes("Claude AI usage limit reached|1767510000"),
        Some(60)
    );
    assert_eq!(
        [
            minutes("try again later."),
            minutes("resets Feb 31 at 4pm"),
            minutes("resets 9:99am")
        ],
        [None; 3]
    );
}

#[test]
fn what_a_tool_printed_or_the_agent_wrote_is_never_a_limit() {
    let words = "You've hit your usage limit · resets 9am. Please run /login";
    let claude = [
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": words}]}}),
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "allowed_warning"}}),
        json!({"type": "result", "subtype": "success", "is_error": false, "result": words}),
    ];
    let codex = [
        json!({"type": "error", "message": "Reconnecting... 1/5"}),
        json!({"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": words}}),
        json!({"type": "turn.completed"}),
    ];
    assert_eq!(
        Agent::Claude.read(&stream(&claude), now()).end,
        SessionEnd::Finished
    );
    assert_eq!(
        Agent::Codex.read(&stream(&codex), now()).end,
        SessionEnd::Finished
    );
}

#[test]
fn the_nodes_trouble_is_told_apart_from_the_tasks_failure() {
    use NodeTroubleKind::*;
    let claude = |message: &str, status: Option<u32>| {
        let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": message, "api_error_status": status});
        trouble(Agent::Claude, &[result])
    };
    assert_eq!(claude("You've hit your weekly limit", None), Some(Limit));
    assert_eq!(
        claude("Words that no one has seen yet", Some(429)),
        Some(Limit)
    );
    assert_eq!(
        claude("Not logged in · Please run /login", None),
        Some(LoggedOut)
    );
    assert_eq!(claude("API Error: Overloaded", Some(529)), Some(Outage));
    assert_eq!(claude("Request timed out", None), Some(Outage));
    assert_eq!(
        claude(
            "API Error: 400 This organization has been disabled.",
            Some(400)
        ),
        Some(Unfit)
    );
    for (error, expected) in [
        ("authentication_failed", LoggedOut),
        ("billing_error", Limit),
        ("server_error", Outage),
    ] {
        let events = [
            json!({"type": "assistant", "error": error}),
            json!({"type": "result", "is_error": true}),
        ];
        assert_eq!(trouble(Agent::Claude, &events), Some(expected));
    }
    assert_eq!(claude("Prompt is too long", Some(400)), None);
    assert_eq!(
        trouble(
            Agent::Claude,
            &[json!({"type": "result", "stop_reason": "refusal"})]
        ),
        Some(Refused)
    );
    assert_eq!(
        trouble(
            Agent::Claude,
            &[json!({"type": "result", "subtype": "error_max_turns"})]
        ),
        None
    );

    let codex = |message: &str| {
        trouble(
            Agent::Codex,
            &[json!({"type": "turn.failed", "error": {"message": message}})],
        )
    };
    assert_eq!(
        codex("You've hit your usage limit. Try again later."),
        Some(Limit)
    );
    assert_eq!(codex("Quota exceeded. Check your plan."), Some(Limit));
    assert_eq!(codex("unexpected status 401 Unauthorized"), Some(LoggedOut));
    assert_eq!(codex("stream disconnected before completion"), Some(Outage));
    assert_eq!(
        codex("Your workspace is out of credits. Add credits to continue."),
        Some(Limit)
    );
    assert_eq!(
        codex("You hit your spend cap set in your workspace."),
        Some(Limit)
    );
    assert_eq!(
        codex("Selected model is at capacity. Please try a different model."),
        Some(Outage)
    );
    assert_eq!(codex("request timed out"), Some(Outage));
    assert_eq!(
        codex("To use Codex with your ChatGPT plan, upgrade to Plus"),
        Some(Unfit)
    );
    assert_eq!(
        codex("This content was flagged for possible cybersecurity risk."),
        Some(Refused)
    );
    assert_eq!(
        codex("Codex ran out of room in the model's context window."),
        None
    );
}

#[test]
fn a_session_gives_its_id_cost_questions_denials_and_a_transcript() {
    let ask = json!({"questions": [{"question": "어느 DB?"}]});
    let output = stream(&[
        json!({"type": "system", "subtype": "init", "session_id": "s-1"}),
        json!({"type": "assistant", "message": {"content": [
            {"type": "thinking", "thinking": "hm"},
            {"type": "text", "text": "Looking."},
            {"type": "tool_use", "name": "AskUserQuestion", "input": ask},
        ]}}),
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "is_error": true, "content": "no"}]}}),
        json!({"type": "result", "subtype": "success", "result": "Stuck.", "total_cost_usd": 0.25, "permission_denials": [
            {"tool_name": "AskUserQuestion", "tool_input": ask},
            {"tool_name": "Bash", "tool_input": {"command": "npm install"}},
        ]}),
    ]) + "a warning\n";
    let summary = Agent::Claude.read(&output, now());
    assert_eq!(
        (summary.session.as_deref(), summary.cost_usd),
        (Some("s-1"), Some(0.25))
    );
    assert_eq!(
        [summary.questions, summary.denied],
        [["어느 DB?"], ["Bash npm install"]]
    );
    assert_eq!(
        Agent::Claude.transcript(&output),
        "[session s-1]\nLooking.\n> AskUserQuestion 어느 DB?\n  error: no\n[denied: Bash npm install]\n\
         [finished, $0.25]\na warning\n"
    );
}

#[test]
fn a_negative_cost_gives_nothing_back_to_the_budget() {
    let result = json!({"type": "result", "subtype": "success", "total_cost_usd": -1});
    assert_eq!(Agent::Claude.read(&stream(&[result]), now()).cost_usd, None);
}
