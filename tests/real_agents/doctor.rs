//! `doctor --run`, which must find what would keep a service from using an agent.

use serde_json::{Value, json};

use crate::{
    for_agents,
    scenarios::{assert_has, column},
    support::{Reply, Rig, done},
};

/// What the doctor says of the node's job, as `health message`.
fn job_report(rig: &Rig) -> String {
    let output = rig.output(&["doctor", "--run", "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = column(&report["checks"], &["subject", "health", "message"]);
    let job = checks
        .iter()
        .find_map(|line| line.strip_prefix("job on here "));
    job.unwrap_or_else(|| panic!("{checks:#?}")).to_owned()
}

/// A rig with no task, so that its daemon starts nothing.
fn without_tasks(rig: Rig) -> Rig {
    rig.write("tasks.md", "- [x] T-1 Done long ago\n");
    rig
}

/// A rig whose agents find the scripted model without the terminal's variables.
fn with_provider_in_settings() -> Rig {
    let rig = Rig::playing(vec![done()]);
    let settings = json!({"env": {
        "ANTHROPIC_BASE_URL": rig.model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }});
    rig.write("../home/.claude/settings.json", settings.to_string());
    rig
}

for_agents!(a_key_that_only_the_terminal_has_is_pointed_out: claude, codex);
fn a_key_that_only_the_terminal_has_is_pointed_out(agent: &str) {
    let rig = with_provider_in_settings().begin(agent, "");
    let report = job_report(&rig);
    assert_has(&report, "warning it did a small job");
    assert_has(&report, "only with this terminal's variables");
}

for_agents!(a_key_in_a_file_serves_a_service: claude, codex);
fn a_key_in_a_file_serves_a_service(agent: &str) {
    let rig = with_provider_in_settings();
    rig.write("../home/key", "sk-ant-oat01-made-up\n");
    let variable = match agent {
        "claude" => "CLAUDE_CODE_OAUTH_TOKEN",
        _ => "OPENAI_API_KEY",
    };
    let rig = rig.begin(agent, &format!("key_files.{variable} = '~/key'\n"));
    assert_has(job_report(&rig), "ok it did a small job");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn the_daemons_lack_of_a_login_is_found_though_the_terminal_has_one() {
    let rig = without_tasks(Rig::playing(vec![done()])).begin("claude", "");
    let mut run = rig.command(&["run"]);
    run.env_remove("ANTHROPIC_API_KEY");
    let daemon = rig.spawn("daemon.log", run);
    daemon.wait_for("started, version");
    assert_has(job_report(&rig), "problem `claude` is not logged in");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_bad_key_is_found_without_claudes_minutes_of_retries() {
    let error = json!({"type": "authentication_error", "message": "The key is invalid."});
    let body = json!({"type": "error", "error": error});
    let rig = Rig::new(move |_| Reply::Error(401, Vec::new(), body.clone()));
    let rig = without_tasks(rig).begin("claude", "");
    let _daemon = rig.daemon();
    assert_has(job_report(&rig), "problem `claude` is not logged in");
    let calls = rig.model.calls();
    let tries = calls.iter().filter(|call| !call.tools.is_empty()).count();
    assert!((1..=3).contains(&tries), "{tries}");
}
