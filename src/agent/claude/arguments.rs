//! The command line of Claude Code, which says what it may do.

use crate::{
    agent::{Permissions, helpers::has_flag},
    model::text::shell_quoted,
};

/// The flags for a stream of events. Only that format says when a usage limit resets.
pub const STREAMING: [&str; 4] = ["--print", "--output-format", "stream-json", "--verbose"];

/// The tools that every run may use. Reading its own folder needs no rule, and nor do git's
/// read-only commands. A rule for `git diff` would also let `--output` write anywhere. With
/// `{run_dir}` filled in, `//` begins an absolute path.
const ALLOWED: &[&str] = &[
    "Read(/{run_dir}/**)",
    "Edit(/{run_dir}/result.json)",
    "Edit(/{run_dir}/progress)",
    "Edit(/{run_dir}/outputs/**)",
    "Bash(ls:*)",
];

/// Claude's file tools can't read the environment, so the variables are spelled out for it.
const SYSTEM_PROMPT: &str = "No one is watching this session, and a tool that needs approval is \
    refused. AUTOPILOT_RESULT is {run_dir}/result.json: write it with your file tool before you \
    stop. AUTOPILOT_RUN_DIR is {run_dir}, AUTOPILOT_INPUTS is {run_dir}/inputs, and \
    AUTOPILOT_OUTPUTS is {run_dir}/outputs.";

const BUDGET_FLAG: &str = "--max-budget-usd";

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let (mode, instruction) = if permissions.may_edit {
        ("acceptEdits", "Leave your changes uncommitted.")
    } else {
        ("dontAsk", "You may write nowhere else.")
    };
    let mut words = STREAMING.map(String::from).to_vec();
    if !has_flag(
        extra,
        &["--permission-mode", "--dangerously-skip-permissions"],
    ) {
        words.extend(["--permission-mode", mode].map(String::from));
    }
    words.push("--allowedTools".into());
    words.extend(ALLOWED.iter().map(|&rule| rule.to_owned()));
    let mut system_prompt = format!("{SYSTEM_PROMPT} {instruction}");
    for check in &permissions.checks {
        let check = command_line(check);
        // A parenthesis would end the rule early, and a star would widen it.
        if !check.contains(['(', ')', '*']) {
            words.push(format!("Bash({check}:*)"));
            system_prompt.push_str(&format!(" You may run `{check}`."));
        }
    }
    words.extend(["--append-system-prompt".into(), system_prompt]);
    words.extend_from_slice(extra);
    // Claude obeys the last budget flag, so ours is added only if it is lower than the user's.
    if let Some(allowance) = permissions.allowance
        && users_limit(extra).is_none_or(|limit| allowance < limit)
    {
        words.extend([BUDGET_FLAG.into(), format!("{:.2}", allowance.max(0.01))]);
    }
    words
}

pub(super) fn users_limit(extra: &[String]) -> Option<f64> {
    let mut words = extra.iter().flat_map(|word| word.split('='));
    words.find(|&word| word == BUDGET_FLAG)?;
    words.next()?.parse().ok()
}

/// A command as the agent would type it.
fn command_line(command: &[String]) -> String {
    let is_bare = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./=:@+".contains(c))
    };
    let quoted = |word: &String| {
        if is_bare(word) {
            word.clone()
        } else {
            shell_quoted(word)
        }
    };
    command.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
