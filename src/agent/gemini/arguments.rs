//! The command line of Gemini CLI, and the policy that it has on a node without a sandbox.
//!
//! Its own sandbox is not used. On Linux that is a container, and the one for single commands can
//! be turned on only in the user's settings.

use crate::agent::{
    Permissions,
    confined::{confined, directives, unconfined},
    directive::{Action, Place, When},
    helpers::{command_line, has_flag},
};

const POLICY_FILE: &str = "policy.toml";

/// It reads its settings before `--skip-trust` takes effect, so the first of these leaves out the
/// project's, with their hooks and servers. A container of its own would lack the run's folder.
const VARIABLES: [&str; 2] = ["GEMINI_CLI_TRUST_WORKSPACE=false", "GEMINI_SANDBOX=false"];

/// Each of these chooses which tools need approval.
const APPROVAL_FLAGS: &[&str] = &["--approval-mode", "--yolo", "-y"];

/// Without a terminal, no policy lets its file tools write such a file.
const BUILD_FILES: &str = "Change a build file, such as package.json, with a shell command.";

/// The priorities are the lowest, so that the user's own policies come first. Without a terminal,
/// leaving plan mode would approve every tool from then on.
const DENIALS: &str = r#"
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch", "enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 0
"#;

/// The file tools keep to the workspace by themselves, and out of `.git` and `.env`.
const EDITS: &str = r#"
[[rule]]
toolName = ["write_file", "replace"]
decision = "allow"
priority = 1

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '(?i)\x00"file_path":"([^"]*/)?\.gemini[/"]'
decision = "deny"
priority = 2
"#;

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let always = When::always();
    let mut words = ["--output-format", "stream-json", "--skip-trust"]
        .map(String::from)
        .to_vec();
    words.extend(always.option("--include-directories", &Place::Run.text()));
    words.extend(VARIABLES.map(|text| always.directive(Action::Export, text)));
    words.extend(directives(permissions, &[".gemini"]));
    if permissions.may_edit {
        words.push(confined().directive(Action::Prompt, BUILD_FILES));
    }
    if !has_flag(extra, APPROVAL_FLAGS) {
        words.extend(confined().option("--approval-mode", "yolo"));
        words.extend(narrow_rights(permissions, &unconfined()));
    }
    words.extend_from_slice(extra);
    words
}

fn narrow_rights(permissions: &Permissions, when: &When) -> Vec<String> {
    let file = format!("{POLICY_FILE}={}", narrow_policy(permissions));
    let mut words = vec![when.directive(Action::WriteFile, &file)];
    words.extend(when.option("--approval-mode", "default"));
    words.extend(when.option("--policy", &format!("{}/{POLICY_FILE}", Place::Run.text())));
    // Naming a policy would otherwise drop the user's own. Gemini CLI expands the tilde.
    words.extend(when.option("--policy", "~/.gemini/policies"));
    words
}

/// The rule by which every run may report. No name under `outputs` may begin with a dot.
fn report_rule() -> String {
    let folder = Place::Run.quoted();
    format!(
        r#"
[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '''\x00"file_path":"\Q{folder}\E/(result\.json|progress|outputs(/[^./%"][^/%"]*)+)"'''
decision = "allow"
priority = 3
"#
    )
}

fn narrow_policy(permissions: &Permissions) -> String {
    let mut policy = [DENIALS, &report_rule()].concat();
    if permissions.may_edit {
        policy.push_str(EDITS);
    }
    for check in &permissions.checks {
        let prefix = toml::Value::from(command_line(check));
        policy.push_str(&format!(
            "\n[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = {prefix}\n\
             decision = \"allow\"\npriority = 1\n"
        ));
    }
    policy
}
