//! The reading of agents' events, where no recording has the case. See
//! `tests/scenarios/dispatch/recordings.rs`.

use serde_json::json;

use super::*;

fn now() -> DateTime<FixedOffset> {
    "2026-01-04T15:00:00+09:00".parse().unwrap()
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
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
fn a_limit_of_turns_is_the_tasks_failure() {
    let result = json!({"type": "result", "subtype": "error_max_turns"});
    let end = Agent::Claude.read(&stream(&[result]), now()).end;
    assert_eq!(
        end,
        SessionEnd::Failed("`claude` failed: error_max_turns".into())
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
