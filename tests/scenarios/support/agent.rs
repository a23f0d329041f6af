//! Stand-ins for coding agents, which replay their documented event streams.

use serde_json::{Value, json};

use super::{NO_JUDGE, Workspace};

/// A shell command that prints these events.
pub fn replay(events: &[Value]) -> String {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    format!("cat <<'EVENTS'\n{lines}EVENTS\n")
}

/// A shell command that prints Claude's events for a turn whose result has these fields.
pub fn claude(result: Value) -> String {
    let mut last =
        json!({"type": "result", "subtype": "success", "is_error": false, "session_id": "s-1"});
    last.as_object_mut()
        .unwrap()
        .extend(result.as_object().unwrap().clone());
    let edit = json!({"type": "tool_use", "name": "Edit", "input": {"file_path": "notes.txt"}});
    let text = json!({"type": "text", "text": "고치겠습니다."});
    replay(&[
        json!({"type": "system", "subtype": "init", "session_id": "s-1"}),
        json!({"type": "assistant", "message": {"content": [text, edit]}}),
        last,
    ])
}

/// A stand-in's script that begins its work, and never ends.
pub fn working_for_ever() -> String {
    let text = json!({"type": "text", "text": "Looking."});
    replay(&[json!({"type": "assistant", "message": {"content": [text]}})]) + "sleep 600"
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
