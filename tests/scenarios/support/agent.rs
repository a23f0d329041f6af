//! Stand-ins for coding agents, which replay what the real programs print.
//!
//! `tests/real_agents/record` renews the recordings.

use serde_json::{Value, json};

use super::{NO_JUDGE, Workspace};

/// A shell command that prints these events.
pub fn replay(events: &[Value]) -> String {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    format!("cat <<'EVENTS'\n{lines}EVENTS\n")
}

/// The events that a real agent printed in the case with this name, such as `codex/done`. The id of
/// their session is `s-1`.
pub fn recorded(case: &str) -> Vec<Value> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agents");
    events_in(&std::fs::read_to_string(format!("{folder}/{case}.jsonl")).unwrap())
}

fn events_in(output: &str) -> Vec<Value> {
    autopilot::agent::events(&output.replace("00000000-0000-0000-0000-000000000000", "s-1"))
}

/// A shell command that prints a recording, and fails as the real agent did.
pub fn failing_as(case: &str) -> String {
    replay(&recorded(case)) + "exit 1\n"
}

/// A shell command that prints Claude's events for a turn with one message. These fields replace
/// those of its result, which otherwise has no text and costs nothing.
pub fn claude(result: Value) -> String {
    // The tests of real agents use this too, as a user who can't read the fixtures.
    let events = events_in(include_str!("../../fixtures/agents/claude/done.jsonl"));
    let first = |kind: &str| {
        events
            .iter()
            .find(|event| event["type"] == kind)
            .unwrap()
            .clone()
    };
    let mut message = first("assistant");
    message["message"]["content"] = json!([
        {"type": "text", "text": "고치겠습니다."},
        {"type": "tool_use", "name": "Edit", "input": {"file_path": "notes.txt"}},
    ]);
    let mut last = first("result");
    last["result"] = json!("");
    last["total_cost_usd"] = json!(0);
    for (name, value) in result.as_object().unwrap() {
        last[name] = value.clone();
    }
    replay(&[first("system"), message, last])
}

/// A shell command that prints a recording of Claude, without its answer to the signal that stopped it.
pub fn until_stopped(case: &str) -> String {
    let mut events = recorded(case);
    events.retain(|event| event["type"] != "result");
    replay(&events)
}

/// A stand-in's script that begins its work, and never ends.
pub fn working_for_ever() -> String {
    until_stopped("claude/deadline") + "sleep 600"
}

/// A stand-in's script that runs `work`, reports that it is done, and costs 25 cents.
pub fn finishing(work: &str) -> String {
    let report = r#"echo '{"outcome": "done", "summary": "Did it."}' >"$AUTOPILOT_RESULT""#;
    format!(
        "{work}\n{report}\n{}",
        claude(json!({"result": "Done.", "total_cost_usd": 0.25}))
    )
}

impl Workspace {
    /// A `[[node]]` whose agent notes its start, its prompt and its arguments, then runs `script`.
    pub fn agent(&self, name: &str, agent: &str, script: &str) -> String {
        let notes =
            r#"cat >"$HOME/$AUTOPILOT_RUN_ID.prompt"; printf '%s\n' "$@" >"$HOME/arguments""#;
        self.script(
            &format!("../home/{name}"),
            &format!("{notes}\necho $AUTOPILOT_TASK_ID >>\"$HOME/started\"\n{script}"),
        );
        format!("[[node]]\nname = '{name}'\nagent = '{agent}'\ncommand = ['~/{name}']\n")
    }

    /// A workspace with one node, where a stand-in for Claude runs `script`. `more_config` is
    /// appended to the node's table.
    pub fn with_claude(tasks: &str, script: &str, more_config: &str) -> Self {
        let workspace = Self::new(tasks, "");
        workspace.configure(&format!(
            "{NO_JUDGE}{}{more_config}",
            workspace.agent("mini", "claude", script)
        ));
        workspace
    }

    /// The run at this index of `autopilot runs --json`.
    pub fn run_view(&self, index: usize) -> Value {
        self.json(&["runs"])["runs"][index].take()
    }
}
