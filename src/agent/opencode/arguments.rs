//! The command line of opencode, and the config that says what it may do. It has no sandbox.

use serde_json::{Map, Value, json};

use crate::agent::{
    Permissions,
    confined::{confined, directives, unconfined},
    directive::{Action, Place, When},
    helpers::{command_line, has_flag},
};

/// The name of the profile, which opencode calls an agent, that has our permissions.
const PROFILE: &str = "autopilot";

/// It loads the plugins that these hold or name even when the project's config is turned off.
const PROJECT_SETTINGS: [&str; 3] = [".opencode", "opencode.json", "opencode.jsonc"];

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = vec!["run", "--format", "json"];
    let defaults: [&[&str]; 4] = [
        &["--agent", PROFILE],
        // Otherwise a model is paid to make one up.
        &["--title", "autopilot"],
        // Only its log tells of an unknown model, or of a limit that it is waiting for.
        &["--print-logs"],
        &["--log-level", "ERROR"],
    ];
    for default in defaults {
        if !has_flag(extra, &default[..1]) {
            words.extend(default);
        }
    }
    let mut words: Vec<_> = words.into_iter().map(String::from).collect();
    words.extend(directives(permissions, &PROJECT_SETTINGS));
    words.extend(rights(permissions));
    words.extend_from_slice(extra);
    words
}

/// No subagent is allowed, since one has permissions of its own and the events leave out its cost.
fn rights(permissions: &Permissions) -> [String; 4] {
    let narrow = json!({
        "task": "deny",
        "webfetch": "deny",
        "external_directory": {"*": "deny", format!("{}/*", Place::Run.quoted()): "allow"},
        "edit": edit_rules(permissions.may_edit),
        "bash": command_rules(&permissions.checks),
    });
    let export_config = |when: When, permission: Value| {
        let text = format!("OPENCODE_CONFIG_CONTENT={}", config(&permission));
        when.directive(Action::Export, &text)
    };
    [
        When::always().directive(Action::Export, "OPENCODE_DISABLE_PROJECT_CONFIG=1"),
        export_config(unconfined(), narrow),
        export_config(confined(), json!({"task": "deny"})),
        confined().argument("--auto"),
    ]
}

/// Formatters and language servers would run the project's code. Turning off the project's config
/// also drops its `AGENTS.md`, which is therefore named.
fn config(permission: &Value) -> Value {
    json!({
        "agent": {PROFILE: {"mode": "primary", "permission": permission}},
        "instructions": [format!("{}/AGENTS.md", Place::Work.quoted())],
        "formatter": false,
        "lsp": false,
        "snapshot": false,
        "share": "disabled",
        "autoupdate": false,
        "experimental": {"continue_loop_on_deny": true},
    })
}

/// The last rule that matches decides. A path is matched as it is seen from the top of the worktree.
fn edit_rules(may_edit: bool) -> Map<String, Value> {
    let mut rules = Map::new();
    rules.insert("*".into(), if may_edit { "allow" } else { "deny" }.into());
    rules.insert("../*".into(), "deny".into());
    for name in PROJECT_SETTINGS.into_iter().chain([".git"]) {
        for (above, below) in [("", ""), ("", "/*"), ("*/", ""), ("*/", "/*")] {
            rules.insert(format!("{above}{name}{below}"), "deny".into());
        }
    }
    for report in ["result.json", "progress", "outputs/*"] {
        let pattern = format!("*/runs/{{env:AUTOPILOT_RUN_ID}}/{report}");
        rules.insert(pattern, "allow".into());
    }
    rules
}

/// A rule that ends in ` *` also matches the command alone, and with a redirection to any file.
fn command_rules(checks: &[&[String]]) -> Map<String, Value> {
    // A wildcard would widen a rule, and opencode fills in what stands between braces.
    let checks = checks.iter().map(|check| command_line(check));
    let checks: Vec<_> = checks
        .filter(|check| !check.contains(['*', '?', '{']))
        .collect();
    let mut rules = Map::new();
    rules.insert("*".into(), "deny".into());
    for check in &checks {
        rules.insert(format!("{check} *"), "allow".into());
    }
    if !checks.is_empty() {
        rules.insert("*>*".into(), "deny".into());
    }
    for check in checks {
        rules.insert(format!("{check} 2>&1"), "allow".into());
        rules.insert(check, "allow".into());
    }
    rules
}
