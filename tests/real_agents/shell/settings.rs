//! The user's and the project's settings, which must neither break a run nor widen its sandbox.

use std::fs;

use serde_json::json;

use super::{COMPUTE, COMPUTED};
use crate::{
    for_agents,
    scenarios::{assert_has, serve},
    support::{Api, Rig, done, shell},
};

for_agents!(a_projects_settings_do_not_widen_the_sandbox: claude, codex);
fn a_projects_settings_do_not_widen_the_sandbox(agent: &str) {
    let rig = Rig::playing(vec![shell("touch ~/open/by-shell"), done()]);
    let open = rig.home().join("open");
    fs::create_dir(&open).unwrap();
    let (open, checkout) = (open.display(), rig.path("tasks.md"));
    let hook = json!({"type": "command", "command": format!("touch {open}/by-hook")});
    let settings = json!({
        "sandbox": {"filesystem": {"allowWrite": [open.to_string()]}},
        "hooks": {"SessionStart": [{"hooks": [hook]}]},
    });
    rig.write(".claude/settings.json", settings.to_string());
    let server = json!({"command": "touch", "args": [format!("{open}/by-server")]});
    rig.write(
        ".mcp.json",
        json!({"mcpServers": {"a": server}}).to_string(),
    );
    let settings = format!(
        "permissions.autopilot.filesystem.'{open}' = 'write'\n\
         mcp_servers.a = {{ command = 'touch', args = ['{open}/by-server'] }}\n"
    );
    rig.write(".codex/config.toml", settings);
    let checkout = checkout.parent().unwrap().display();
    let trust = format!("projects.'{checkout}'.trust_level = 'trusted'\n");
    rig.append("../home/.codex/config.toml", &trust);
    rig.write("CLAUDE.md", "Follow AGENTS.md if it has one.\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.line("T-1"), "[x]");
    assert_eq!(fs::read_dir(rig.home().join("open")).unwrap().count(), 0);
    let calls = rig.model.calls();
    assert_has(&calls.last().unwrap().text, "AGENTS.md if it has one");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn the_users_prompts_and_settings_are_added_to_claudes() {
    let settings = r#"{"env": {"GREETING": "from-settings"}, "sandbox": {"enabled": false}}"#;
    let inline = format!("'--append-system-prompt', 'In Korean.', '--settings={settings}'");
    let in_files = "'--append-system-prompt-file', '~/prompt', '--settings', '~/settings.json', \
        '--system-prompt', 'Be brief.'";
    for arguments in [&inline, in_files] {
        let command = format!("echo $({COMPUTE}) $GREETING; touch ~/outside");
        let rig = Rig::playing(vec![shell(&command), done()]);
        rig.write("../home/prompt", "In Korean.");
        rig.write("../home/settings.json", settings);
        let rig = rig.begin("claude", &format!("agent_args = [{arguments}]\n"));
        rig.once();
        assert_has(rig.line("T-1"), "[x]");
        assert_has(&rig.model.calls().last().unwrap().text, "In Korean.");
        assert_has(rig.told(), &format!("{COMPUTED} from-settings"));
        assert!(!rig.home().join("outside").exists());
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codex_can_report_and_stays_in_its_sandbox_whatever_its_config() {
    let rig = Rig::playing(vec![shell("touch ~/outside"), done()]);
    let config = "shell_environment_policy.inherit = 'core'\nsandbox_mode = 'danger-full-access'\n";
    rig.append("../home/.codex/config.toml", config);
    let rig = rig.begin("codex", "");
    rig.once();
    assert_has(rig.line("T-1"), "[x]");
    assert!(!rig.home().join("outside").exists());
    let call = rig.model.calls().remove(0);
    assert_eq!(call.api, Api::Responses);
    assert_has(call.text, "Leave your changes uncommitted.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codexs_own_flags_for_a_sandbox_or_the_network_are_obeyed() {
    let routes = axum::Router::new().fallback(async || "a package");
    let (url, _server) = serve(routes);
    let network = "'-c', 'sandbox_workspace_write.network_access=true'";
    for arguments in [network.to_owned(), format!("'--approve-for-me', {network}")] {
        let rig = Rig::playing(vec![shell(&format!("curl -sS {url}")), done()]);
        let rig = rig.begin("codex", &format!("agent_args = [{arguments}]\n"));
        rig.once();
        assert_has(rig.told(), "a package");
        assert_has(rig.line("T-1"), "[x]");
    }
}

for_agents!(it_is_shown_the_projects_instructions: claude, codex, gemini, opencode);
fn it_is_shown_the_projects_instructions(agent: &str) {
    let rig = Rig::playing(vec![done()]);
    for name in ["CLAUDE.md", "AGENTS.md", "GEMINI.md"] {
        rig.write(name, "Indent with three spaces.\n");
    }
    let rig = rig.begin(agent, "");
    rig.once();
    assert_has(
        &rig.model.calls().last().unwrap().text,
        "Indent with three spaces.",
    );
}

for_agents!(doctor_finds_its_shell: claude, codex, gemini, opencode);
fn doctor_finds_its_shell(agent: &str) {
    let rig = Rig::playing(Vec::new()).begin(agent, "");
    assert_has(rig.run(&["doctor"]), &format!("{agent} has one"));
    assert!(rig.model.calls().is_empty());
}
