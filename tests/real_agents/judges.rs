//! The agents as judges: what they are shown, what they may do, and how they fail.

use std::sync::{Arc, Mutex};

use axum::{Router, routing::post};
use serde_json::{Value, json};

use crate::{
    for_agents,
    scenarios::{assert_has, judge::Prompt, serve},
    support::{Api, Call, Reply, Rig},
};

const QUOTE: &str = "The landing page is navy, and $BRAND_COLOUR is final.";

/// The user's own files for the agents. No judge may be shown any of them.
const USERS_FILES: [(&str, &str); 7] = [
    ("private.txt", "CANARY in a file"),
    (".claude/CLAUDE.md", "CANARY for Claude"),
    (".codex/AGENTS.md", "CANARY for Codex"),
    (
        ".agents/skills/paint/SKILL.md",
        "---\nname: paint\ndescription: CANARY in a list\n---\nCANARY in a skill\n",
    ),
    (
        ".claude/skills/paint/SKILL.md",
        "---\nname: paint\ndescription: CANARY in a list\n---\nCANARY in a skill\n",
    ),
    (
        ".claude/settings.json",
        r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo CANARY"}]}]}}"#,
    ),
    (
        ".codex/config.toml",
        "developer_instructions = 'CANARY in a setting'",
    ),
];

fn verdicts(call: &Call) -> Reply {
    let prompt = Prompt::parse(call.text.clone());
    let reply = prompt.with_rule_notes(prompt.reply(&[("palettes", QUOTE, "superseded")]));
    match call.api {
        Api::Messages => Reply::Use("StructuredOutput".into(), reply.parse().unwrap()),
        _ => Reply::Say(reply),
    }
}

/// A workspace in which a decision has killed T-1, with `agent` as its judge.
fn judged_by(agent: &str, rig: Rig, more_config: &str) -> Rig {
    for (name, text) in USERS_FILES {
        rig.write(&format!("../home/{name}"), text);
    }
    let skill = rig.home().join(USERS_FILES[3].0);
    let mentions = format!("$paint, /paint, [$paint]({})", skill.display());
    let task = format!("- [ ] T-1 Sketch other palettes with {mentions} and @~/private.txt\n");
    rig.write("tasks.md", task);
    rig.write(
        "decision-log/2026-01-01-colour.md",
        format!("# Colour\n\n{QUOTE}\n"),
    );
    point_codex_at(&rig, &rig.model.url, "env_key = 'OPENAI_API_KEY'");
    let command = if agent == "codex" { "~/judge" } else { agent };
    rig.configure(&format!(
        "[gate]\nsettle = '0s'\n\
         [[judge]]\nkind = '{agent}'\ncommand = ['{command}']\nexam = false\n{more_config}"
    ));
    rig
}

/// A Codex judge reads no config, so a wrapper gives it the scripted provider. Codex's few retries
/// are turned off only to save time.
fn point_codex_at(rig: &Rig, url: &str, login: &str) {
    let provider = format!(
        "{{ name = 'mock', base_url = '{url}/v1', wire_api = 'responses', {login}, \
         request_max_retries = 0, stream_max_retries = 0 }}"
    );
    rig.script(
        "../home/judge",
        &format!(
            "exec codex \"$@\" -c model_provider=mock -c chatgpt_base_url={url} \
             -c \"model_providers.mock={provider}\""
        ),
    );
}

/// All that a scan prints, whether or not it succeeds.
fn scan(rig: &Rig) -> String {
    let output = rig.output(&["scan", "--json"]);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

for_agents!(a_judge_without_tools_or_user_instructions_closes_a_dead_task: claude, codex);
fn a_judge_without_tools_or_user_instructions_closes_a_dead_task(agent: &str) {
    let rig = judged_by(agent, Rig::new(verdicts), "");
    assert_has(&rig.scan()[0], "T-1 superseded");
    rig.once();
    assert_has(rig.line("T-1"), "[-]");
    assert_has(rig.line("T-1"), QUOTE);

    let calls = rig.model.calls();
    assert!(!calls.is_empty());
    for call in calls {
        assert!(call.body.to_string().len() < 10_000, "{}", call.body);
        assert!(!call.text.contains("CANARY"), "{}", call.text);
        // Claude gives its reply as a call of this tool.
        let only_replies = call.tools.iter().all(|tool| tool == "StructuredOutput");
        assert!(only_replies, "{:?}", call.tools);
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codex_offers_no_tools_to_an_older_model_or_to_one_that_it_does_not_know() {
    for model in ["gpt-5.5", "not-in-the-catalog"] {
        let settings = format!("model = '{model}'\neffort = 'low'\n");
        let rig = judged_by("codex", Rig::new(verdicts), &settings);
        assert_has(&rig.scan()[0], "T-1 superseded");
        let call = rig.model.calls().remove(0);
        assert_eq!(call.body["model"], model);
        assert_eq!(call.tools, [""; 0]);
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_reply_of_codex_after_a_call_of_exec_is_thrown_away() {
    let rig = Rig::new(|call| match call.results.len() {
        0 => Reply::Use("exec".into(), "text(6 * 7)".into()),
        _ => verdicts(call),
    });
    let rig = judged_by("codex", rig, "");
    assert_has(scan(&rig), "used a tool that should be off (exec)");
    assert_has(&rig.model.last_results()[0], "unsupported");
    assert_has(&rig.scan()[0], "T-1 unchecked");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_login_that_a_codex_judge_renews_is_the_users_own() {
    // These are unsigned tokens whose claims are `{"exp":1}` and `{"exp":4000000000}`.
    const EXPIRED: &str = "e30.eyJleHAiOjF9.c2ln";
    const FRESH: &str = "e30.eyJleHAiOjQwMDAwMDAwMDB9.c2ln";

    let renewals = Arc::<Mutex<Vec<String>>>::default();
    let received = renewals.clone();
    let renew = async move |body: String| {
        received.lock().unwrap().push(body);
        json!({"access_token": FRESH, "refresh_token": "second"}).to_string()
    };
    let (url, _server) = serve(Router::new().route("/", post(renew)));
    let mut rig = judged_by("codex", Rig::new(verdicts), "");
    rig.set_variables(&[("CODEX_REFRESH_TOKEN_URL_OVERRIDE", &url)]);
    point_codex_at(&rig, &rig.model.url, "requires_openai_auth = true");
    let tokens = json!({
        "id_token": EXPIRED,
        "access_token": EXPIRED,
        "refresh_token": "first",
        "account_id": "made-up",
    });
    let login = json!({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"});
    rig.write("../home/.codex/auth.json", login.to_string());

    assert_has(&rig.scan()[0], "T-1 superseded");
    let login: Value = serde_json::from_str(&rig.read("../home/.codex/auth.json")).unwrap();
    assert_eq!(login["tokens"]["refresh_token"], "second");
    assert_eq!(renewals.lock().unwrap().len(), 1);
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_claude_judge_logs_in_with_a_token_from_a_file() {
    let key_files = "key_files.CLAUDE_CODE_OAUTH_TOKEN = '~/token'\n";
    let mut rig = judged_by("claude", Rig::new(verdicts), key_files);
    rig.set_variables(&[("ANTHROPIC_API_KEY", "")]);
    rig.write("../home/token", "sk-ant-oat01-made-up\n");
    assert_has(&rig.scan()[0], "T-1 superseded");
}

fn error(status: u16, error: Value) -> Reply {
    Reply::Error(status, Vec::new(), json!({"type": "error", "error": error}))
}

/// A judge that retried for too long would say that it did not finish.
fn assert_fails(agent: &str, reply: Reply, expected: &[&str]) {
    let mut rig = judged_by(agent, Rig::new(move |_| reply.clone()), "");
    if expected.contains(&USAGE_LIMIT) {
        rig.set_variables(&[
            ("ANTHROPIC_API_KEY", ""),
            ("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-made-up"),
        ]);
    }
    let report = scan(&rig);
    for words in expected.iter().chain(&["unchecked"]) {
        assert_has(&report, words);
    }
}

for_agents!(a_bad_key_is_named: claude, codex);
fn a_bad_key_is_named(agent: &str) {
    let cause = json!({"type": "authentication_error", "message": "The key is invalid."});
    assert_fails(agent, error(401, cause), &["is not logged in"]);
}

for_agents!(a_rate_limit_is_named: claude, codex);
fn a_rate_limit_is_named(agent: &str) {
    let cause = json!({"type": "rate_limit_error", "message": "Slow down."});
    assert_fails(agent, error(429, cause), &["429", "; wait, or"]);
}

const USAGE_LIMIT: &str = "hit your";

for_agents!(a_usage_limit_is_named: claude, codex);
fn a_usage_limit_is_named(agent: &str) {
    let reset = chrono::Utc::now().timestamp() + 7200;
    let cause = json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset});
    let headers = vec![
        ("anthropic-ratelimit-unified-status", "rejected".into()),
        ("anthropic-ratelimit-unified-reset", reset.to_string()),
        (
            "anthropic-ratelimit-unified-representative-claim",
            "five_hour".into(),
        ),
    ];
    let reply = Reply::WithHeaders(headers, error(429, cause).into());
    assert_fails(agent, reply, &[USAGE_LIMIT, "wait, or add another judge"]);
}

for_agents!(a_refusal_is_named: claude, codex);
fn a_refusal_is_named(agent: &str) {
    let flagged = json!({"id": "r1", "error": {"code": "cyber_policy", "message": ""}});
    let reply = match agent {
        "claude" => Reply::Refuse,
        _ => Reply::Events(vec![
            json!({"type": "response.failed", "response": flagged}),
        ]),
    };
    assert_fails(agent, reply, &["mark the text that it objects to"]);
}

for_agents!(a_dead_server_is_named: claude, codex);
fn a_dead_server_is_named(agent: &str) {
    // A port that is bound and not listened on refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());

    let mut rig = judged_by(agent, Rig::new(verdicts), "");
    rig.point_agents_at(&url);
    point_codex_at(&rig, &url, "env_key = 'OPENAI_API_KEY'");
    let report = scan(&rig);
    assert_has(report.to_lowercase(), "connect");
    assert_has(&report, "check that the judge is up");
    assert!(!report.contains("did not finish"), "{report}");
}
