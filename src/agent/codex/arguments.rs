//! The command line of Codex, which says what it may do.

use super::sandbox;
use crate::agent::{
    Permissions,
    directive::{Action, Condition, Place, When},
    helpers::{has_flag, take_values},
    permissions::on_node,
    refusals,
};

/// The arguments for a stream of events.
pub const STREAMING: [&str; 3] = ["exec", "--json", "--skip-git-repo-check"];

pub(super) const DIRECTIONS: &str = "\nThe work is in the folder that the environment variable \
    AUTOPILOT_WORK names. You can read it, and not change it.\n";

/// Each of these chooses a sandbox.
const SANDBOX_FLAGS: &[&str] = &["--sandbox", "-s"];
/// Each of these also chooses who approves.
const APPROVAL_FLAGS: &[&str] = &[
    "--approve-for-me",
    "--yolo",
    "--dangerously-bypass-approvals-and-sandbox",
];
/// Each of these settings chooses a sandbox.
const SANDBOX_KEYS: &[&str] = &["sandbox_mode", "default_permissions"];
const OPEN_NETWORK: &str = "sandbox_workspace_write.network_access=true";

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = STREAMING.map(String::from).to_vec();
    // Otherwise Codex waits for a dead network until the run's deadline.
    words.extend(["-c", "features.unbounded_connection_retries=false"].map(String::from));
    if !has_flag(extra, APPROVAL_FLAGS) {
        words.extend(["-c", "approval_policy=\"never\""].map(String::from));
    }
    words.extend(sandbox_choice(permissions, extra));
    words.extend(without_project_settings());

    let always = When::always();
    words.push(always.directive(Action::Prompt, &permissions.instructions()));
    words.push(always.directive(Action::SearchCodexLog, &refusals::phrases().join("\n")));
    words.extend_from_slice(extra);
    words.push("-".into());
    words
}

/// Our profile, unless the user has chosen a sandbox or the node's paths can't be put in one.
fn sandbox_choice(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let always = When::always();
    let settings = users_settings(extra);
    if has_flag(extra, SANDBOX_FLAGS)
        || has_flag(extra, APPROVAL_FLAGS)
        || has_flag(&settings, SANDBOX_KEYS)
    {
        return workspace_folders(permissions, extra, &always);
    }
    let mut words = Vec::new();
    let mut without_profile = always.clone();
    let sets_up_workspace =
        |text: &String| text.starts_with("sandbox_workspace_write") && text != OPEN_NETWORK;
    if !settings.iter().any(sets_up_workspace) {
        let has_open_network = settings.iter().any(|text| text == OPEN_NETWORK);
        let with_profile = always.and(Condition::PlainPaths);
        words = sandbox::directives(permissions, has_open_network, &with_profile);
        without_profile = always.unless(Condition::PlainPaths);
    }
    words.extend(without_profile.option("--sandbox", "workspace-write"));
    words.extend(workspace_folders(permissions, extra, &without_profile));
    words
}

/// The `KEY=VALUE` settings among the user's arguments, without their spaces.
fn users_settings(extra: &[String]) -> Vec<String> {
    let mut words = extra.to_vec();
    let settings = ["-c", "--config"].map(|flag| take_values(&mut words, flag));
    let settings = settings.iter().flatten();
    settings.map(|text| text.replace(' ', "")).collect()
}

/// Without a profile, Codex can write to its working folder and to those that are added. So a run
/// that may not edit starts in the run's folder, which makes the work read-only.
fn workspace_folders(permissions: &Permissions, extra: &[String], when: &When) -> Vec<String> {
    let flag = if permissions.may_edit || has_flag(extra, &["--cd", "-C"]) {
        "--add-dir"
    } else {
        "--cd"
    };
    let mut words = when.option(flag, &Place::Run.text()).to_vec();
    for folder in permissions.writable {
        words.extend(when.option("--add-dir", &on_node(folder)));
    }
    words
}

/// The settings of a trusted project can widen the sandbox and start programs outside it, and an
/// agent may have written them. Distrust also keeps Codex from reading `AGENTS.md` by itself, so it
/// is only for a project that has such settings.
fn without_project_settings() -> Vec<String> {
    let when = When::always().and(Condition::CodexFolder);
    let work = Place::Work.quoted();
    let setting = format!(r#"projects={{"{work}"={{trust_level="untrusted"}}}}"#);
    let mut words = when.option("-c", &setting).to_vec();
    let text = "Before you begin, read the project's AGENTS.md if it has one, and follow it.";
    words.push(when.directive(Action::Prompt, text));
    words
}
