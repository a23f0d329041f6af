//! The sandbox of Claude Code, which holds its shell. Its file tools obey the rules instead.

use serde_json::{Value, json};

use crate::agent::{
    Permissions,
    directive::{Action, Condition, JSON_FILE, Place, When},
    permissions::{NO_UPDATE_CHECKS, on_node},
};

/// The directives that turn the sandbox on where it works. Claude reads only one `--settings`, so
/// the `users_settings` are joined with ours.
pub(super) fn directives(permissions: &Permissions, users_settings: Option<&str>) -> Vec<String> {
    let sandboxed = When::always().and(Condition::Sandbox);
    let mut words = permissions.for_each_folder(&sandboxed, Action::MakeFolder);
    for (name, value) in NO_UPDATE_CHECKS {
        words.push(sandboxed.directive(Action::Export, &format!("{name}={value}")));
    }
    if let Some(settings) = users_settings {
        let settings = on_node(settings);
        let narrow = When::always().unless(Condition::Sandbox);
        words.extend(narrow.option("--settings", &settings));
        words.push(sandboxed.directive(Action::BaseJson, &settings));
    }
    words.push(sandboxed.argument("--settings"));
    let file = |when: When, checkouts| {
        let fields = format!("\"sandbox\":{}", settings(permissions, checkouts));
        when.directive(Action::JsonFile, &fields)
    };
    // A writable folder may hold a checkout. But a denial would also close an exception inside one.
    let checkouts = permissions.deniable_checkouts();
    let checkouts = checkouts.filter(|checkout| !permissions.has_exception_in(checkout));
    words.push(file(
        sandboxed.and(Condition::Worktree),
        checkouts.cloned().collect(),
    ));
    words.push(file(sandboxed.unless(Condition::Worktree), Vec::new()));

    // Without this rule Claude refuses what it can't analyse, such as `$(...)`, even in the
    // sandbox. But the rule would also approve a command that other settings exempt from it.
    let without_exceptions = sandboxed.unless(Condition::ClaudeExceptions);
    words.extend(without_exceptions.option("--allowedTools", "Bash"));
    words
}

fn settings(permissions: &Permissions, checkouts: Vec<String>) -> Value {
    let mut writable = permissions.writable_folders();
    let mut read_only = permissions.read_only_files();
    read_only.extend(checkouts);
    // Claude would open the git folder of a worktree's repository, with all of its branches.
    read_only.push(Place::Git.quoted());
    read_only.push(format!("{}/{JSON_FILE}", Place::Run.quoted()));
    if permissions.may_edit {
        writable.push(Place::Work.quoted());
    } else {
        read_only.push(Place::Work.quoted());
    }
    let hidden_variables: Vec<_> = permissions
        .hidden_variables
        .iter()
        .map(|name| json!({"name": name, "mode": "deny"}))
        .collect();
    json!({
        "enabled": true,
        "failIfUnavailable": true,
        "allowUnsandboxedCommands": false,
        "autoAllowBashIfSandboxed": true,
        "network": {"allowLocalBinding": true, "allowedDomains": permissions.hosts},
        "filesystem": {
            "allowWrite": writable,
            "denyWrite": read_only,
            "denyRead": permissions.hidden_paths(),
            "allowRead": [Place::Run.quoted(), Place::Work.quoted()],
        },
        "credentials": {"envVars": hidden_variables},
    })
}
